//! Configs: their attributes, and `eglChooseConfig`.

use std::cmp::Reverse;

use super::display::{self, DisplayState, Platform};
use super::enums::*;
use crate::config::Match::{AtLeast, Exact, Ignored, Mask};
use crate::config::{
    self, Attribute, ColorFormat, ComponentType, Config, Criteria, DONT_CARE, RGB8, RGB565, RGBA8,
    RGBA16F,
};
use crate::device::Gpu;
use crate::present::SWAP_INTERVAL_LIMIT;
use crate::x11::Target;
use crate::{Attributes, Handle, Result, ensure, error, fail};

const APIS: i32 = OPENGL_BIT | OPENGL_ES_BIT | OPENGL_ES2_BIT | OPENGL_ES3_BIT;
const X_TRUE_COLOR: i32 = 4;

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new(BUFFER_SIZE, AtLeast, 0, |config| config.color.total_bits()),
    Attribute::new(RED_SIZE, AtLeast, 0, |config| config.color.bits[0]),
    Attribute::new(GREEN_SIZE, AtLeast, 0, |config| config.color.bits[1]),
    Attribute::new(BLUE_SIZE, AtLeast, 0, |config| config.color.bits[2]),
    Attribute::new(ALPHA_SIZE, AtLeast, 0, |config| config.color.bits[3]),
    Attribute::new(LUMINANCE_SIZE, AtLeast, 0, |_| 0),
    Attribute::new(ALPHA_MASK_SIZE, AtLeast, 0, |_| 0),
    Attribute::new(BIND_TO_TEXTURE_RGB, Exact, DONT_CARE, |config| {
        config.supports_textures().into()
    }),
    Attribute::new(BIND_TO_TEXTURE_RGBA, Exact, DONT_CARE, |config| {
        config.supports_textures().into()
    }),
    Attribute::new(COLOR_BUFFER_TYPE, Exact, RGB_BUFFER, |_| RGB_BUFFER),
    Attribute::new(
        COLOR_COMPONENT_TYPE_EXT,
        Exact,
        COLOR_COMPONENT_TYPE_FIXED_EXT,
        get_component_type,
    ),
    Attribute::new(CONFIG_CAVEAT, Exact, DONT_CARE, |_| NONE),
    Attribute::new(CONFIG_ID, Exact, DONT_CARE, |config| config.id),
    Attribute::new(CONFORMANT, Mask, 0, |_| APIS),
    Attribute::new(DEPTH_SIZE, AtLeast, 0, |config| config.depth),
    Attribute::new(STENCIL_SIZE, AtLeast, 0, |config| config.stencil),
    Attribute::new(LEVEL, Exact, 0, |_| 0),
    Attribute::new(MAX_PBUFFER_WIDTH, Ignored, 0, |config| config.max_size),
    Attribute::new(MAX_PBUFFER_HEIGHT, Ignored, 0, |config| config.max_size),
    Attribute::new(MAX_PBUFFER_PIXELS, Ignored, 0, Config::max_pixels),
    Attribute::new(MAX_SWAP_INTERVAL, Exact, DONT_CARE, |_| {
        SWAP_INTERVAL_LIMIT as i32
    }),
    Attribute::new(MIN_SWAP_INTERVAL, Exact, DONT_CARE, |_| 0),
    Attribute::new(NATIVE_RENDERABLE, Exact, DONT_CARE, |config| {
        config.supports_pixmaps().into()
    }),
    Attribute::new(NATIVE_VISUAL_ID, Ignored, 0, |config| {
        config.visual.map_or(0, |visual| visual.id as i32)
    }),
    Attribute::new(NATIVE_VISUAL_TYPE, Exact, DONT_CARE, |config| {
        config.visual.map_or(NONE, |_| X_TRUE_COLOR)
    }),
    Attribute::new(RENDERABLE_TYPE, Mask, OPENGL_ES_BIT, |_| APIS),
    Attribute::new(SAMPLE_BUFFERS, AtLeast, 0, |config| config.samples.min(1)),
    Attribute::new(SAMPLES, AtLeast, 0, |config| config.samples),
    Attribute::new(SURFACE_TYPE, Mask, WINDOW_BIT, get_surface_types),
    Attribute::new(TRANSPARENT_TYPE, Exact, NONE, |_| NONE),
    Attribute::new(Y_INVERTED_NOK, Exact, DONT_CARE, |_| TRUE),
    // These apply only to transparent configs, and there are none.
    Attribute::new(TRANSPARENT_RED_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_GREEN_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_BLUE_VALUE, Ignored, 0, |_| 0),
];

fn get_component_type(config: &Config) -> i32 {
    match config.color.component_type {
        ComponentType::Fixed => COLOR_COMPONENT_TYPE_FIXED_EXT,
        ComponentType::Float | ComponentType::UnsignedFloat => COLOR_COMPONENT_TYPE_FLOAT_EXT,
    }
}

fn get_surface_types(config: &Config) -> i32 {
    let native = (i32::from(config.supports_windows) * WINDOW_BIT)
        | (i32::from(config.supports_pixmaps()) * PIXMAP_BIT);
    native | PBUFFER_BIT | SWAP_BEHAVIOR_PRESERVED_BIT
}

pub(super) fn create_configs(gpu: &Gpu, platform: &Platform) -> Vec<Config> {
    let mut colors: Vec<(ColorFormat, _)> = Vec::new();
    if let Platform::X11 { connection, screen } = platform {
        let mut visuals: Vec<_> = connection.get_visuals(*screen).collect();
        // Windows of depth 32 are translucent, so their configs sort last among otherwise equal configs.
        visuals.sort_by_key(|visual| visual.depth);
        visuals.dedup_by_key(|visual| visual.depth);
        for visual in visuals {
            colors.extend(
                ColorFormat::for_depth(visual.depth)
                    .iter()
                    .map(|&color| (color, Some(visual))),
            );
        }
    }
    // Pbuffers need no visual, so these formats exist whatever the screen's depths are.
    for color in [RGBA8, RGB8, RGB565] {
        if colors.iter().all(|&(existing, _)| existing != color) {
            colors.push((color, None));
        }
    }
    let configs = colors
        .into_iter()
        .flat_map(|(color, visual)| Config::enumerate_combinations(gpu, color, visual));
    let wayland = matches!(platform, Platform::Wayland { .. });
    let configs = configs.map(|config| Config {
        supports_windows: config.supports_windows || wayland,
        ..config
    });
    config::assign_ids(configs.chain(Config::enumerate_float_combinations(gpu, RGBA16F)))
}

impl DisplayState {
    pub(super) fn get_config(&self, handle: Handle) -> Result<Config> {
        self.configs
            .iter()
            .find(|config| config.handle == handle)
            .copied()
            .ok_or_else(|| error!(BAD_CONFIG, "invalid config {handle:#x}"))
    }

    pub(super) fn get_pixmap_target(&self, pixmap: usize) -> Result<Target> {
        let target = match &self.platform {
            Platform::X11 { connection, .. } => u32::try_from(pixmap)
                .ok()
                .and_then(|id| Target::new(connection, id)),
            _ => None,
        };
        target
            .filter(|target| !target.is_window)
            .ok_or_else(|| error!(BAD_NATIVE_PIXMAP, "invalid pixmap {pixmap:#x}"))
    }
}

pub fn get_configs(display: Handle) -> Result<Vec<Handle>> {
    Ok(display::get_state(display)?
        .configs
        .iter()
        .map(|config| config.handle)
        .collect())
}

pub fn get_config_attrib(display: Handle, config: Handle, name: i32) -> Result<i32> {
    let config = display::get_state(display)?.get_config(config)?;
    config::get_attribute_value(ATTRIBUTES, &config, name)
        .ok_or_else(|| error!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)))
}

fn is_in_range(name: i32, value: i32) -> bool {
    match name {
        LEVEL | MATCH_NATIVE_PIXMAP => value != DONT_CARE,
        _ if value == DONT_CARE => true,
        BIND_TO_TEXTURE_RGB | BIND_TO_TEXTURE_RGBA | NATIVE_RENDERABLE => {
            matches!(value, TRUE | FALSE)
        }
        COLOR_BUFFER_TYPE => matches!(value, RGB_BUFFER | LUMINANCE_BUFFER),
        COLOR_COMPONENT_TYPE_EXT => matches!(
            value,
            COLOR_COMPONENT_TYPE_FIXED_EXT | COLOR_COMPONENT_TYPE_FLOAT_EXT
        ),
        CONFIG_CAVEAT => matches!(value, NONE | SLOW_CONFIG | NON_CONFORMANT_CONFIG),
        TRANSPARENT_TYPE => matches!(value, NONE | TRANSPARENT_RGB),
        MAX_PBUFFER_WIDTH | MAX_PBUFFER_HEIGHT | MAX_PBUFFER_PIXELS | NATIVE_VISUAL_ID
        | NATIVE_VISUAL_TYPE => true,
        _ => value >= 0,
    }
}

pub fn choose_config(display: Handle, attributes: &Attributes) -> Result<Vec<Handle>> {
    let display_state = display::get_state(display)?;
    let (pixmaps, list): (Vec<_>, Vec<_>) = attributes
        .iter()
        .partition(|pair| pair.0 == MATCH_NATIVE_PIXMAP);
    let criteria = Criteria {
        table: ATTRIBUTES,
        list: &list,
    };
    if let Some(name) = criteria.find_unknown_attribute() {
        fail!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name));
    }
    for &(name, value) in attributes {
        let value = value as i32;
        ensure!(
            is_in_range(name, value),
            BAD_ATTRIBUTE,
            "invalid value {} for {}",
            EnumName(value),
            EnumName(name)
        );
    }

    let has_visuals = matches!(display_state.platform, Platform::X11 { .. });
    let skip_visual = !has_visuals || criteria.get_requested(SURFACE_TYPE) & WINDOW_BIT == 0;
    let skipped = if skip_visual {
        &[NATIVE_VISUAL_TYPE][..]
    } else {
        &[]
    };
    let mut configs = criteria.select_configs(&display_state.configs, CONFIG_ID, skipped);
    if let Some(&(_, pixmap)) = pixmaps.last().filter(|pair| pair.1 != NONE as isize) {
        let depth = display_state
            .get_pixmap_target(pixmap as usize)?
            .visual
            .depth;
        configs.retain(|config| {
            config.supports_pixmaps() && config.visual.is_some_and(|visual| visual.depth == depth)
        });
    }
    configs.sort_by_cached_key(|config| {
        let color =
            criteria.sum_requested_bits(config, [RED_SIZE, GREEN_SIZE, BLUE_SIZE, ALPHA_SIZE]);
        (
            config.color.component_type,
            Reverse(color),
            config.color.total_bits(),
            config.samples,
            config.depth,
            config.stencil,
            config.id,
        )
    });
    Ok(configs.iter().map(|config| config.handle).collect())
}
