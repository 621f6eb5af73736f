//! Framebuffer configs and visuals.

use std::cmp::Reverse;

use super::enums::*;
use super::errors::*;
use super::{DISPLAYS, Display, XDisplay, XVisualInfo};
use crate::config::Match::{AtLeast, Exact, Ignored, Mask};
use crate::config::{
    self, Attribute, ColorFormat, ComponentType, Config, Criteria, R11F_G11F_B10F, RGBA16F, RGBA32F,
};
use crate::device::Gpu;
use crate::x11::Connection;
use crate::{Attributes, Handle, Result, ensure, error, fail};

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new(FBCONFIG_ID, Exact, DONT_CARE, |config| config.id),
    Attribute::new(BUFFER_SIZE, AtLeast, 0, |config| config.color.total_bits()),
    Attribute::new(LEVEL, Exact, 0, |_| 0),
    Attribute::new(DOUBLEBUFFER, Exact, DONT_CARE, |config| {
        config.double_buffered.into()
    }),
    Attribute::new(STEREO, Exact, 0, |_| 0),
    Attribute::new(AUX_BUFFERS, AtLeast, 0, |_| 0),
    Attribute::new(RED_SIZE, AtLeast, 0, |config| config.color.bits[0]),
    Attribute::new(GREEN_SIZE, AtLeast, 0, |config| config.color.bits[1]),
    Attribute::new(BLUE_SIZE, AtLeast, 0, |config| config.color.bits[2]),
    Attribute::new(ALPHA_SIZE, AtLeast, 0, |config| config.color.bits[3]),
    Attribute::new(DEPTH_SIZE, AtLeast, 0, |config| config.depth),
    Attribute::new(STENCIL_SIZE, AtLeast, 0, |config| config.stencil),
    Attribute::new(ACCUM_RED_SIZE, AtLeast, 0, get_accum_size),
    Attribute::new(ACCUM_GREEN_SIZE, AtLeast, 0, get_accum_size),
    Attribute::new(ACCUM_BLUE_SIZE, AtLeast, 0, get_accum_size),
    Attribute::new(ACCUM_ALPHA_SIZE, AtLeast, 0, get_accum_size),
    Attribute::new(SAMPLE_BUFFERS, AtLeast, 0, |config| config.samples.min(1)),
    Attribute::new(SAMPLES, AtLeast, 0, |config| config.samples),
    Attribute::new(RENDER_TYPE, Mask, RGBA_BIT, |config| {
        match config.color.component_type {
            ComponentType::Fixed => RGBA_BIT,
            ComponentType::Float => RGBA_FLOAT_BIT_ARB,
            ComponentType::UnsignedFloat => RGBA_UNSIGNED_FLOAT_BIT_EXT,
        }
    }),
    Attribute::new(DRAWABLE_TYPE, Mask, WINDOW_BIT, |config| {
        (i32::from(config.supports_windows) * WINDOW_BIT)
            | PBUFFER_BIT
            | (i32::from(config.supports_pixmaps()) * PIXMAP_BIT)
    }),
    Attribute::new(X_RENDERABLE, Exact, DONT_CARE, |config| {
        config.visual.is_some().into()
    }),
    Attribute::new(X_VISUAL_TYPE, Exact, DONT_CARE, |config| {
        config.visual.map_or(NONE, |_| TRUE_COLOR)
    }),
    Attribute::new(CONFIG_CAVEAT, Exact, DONT_CARE, |_| NONE),
    Attribute::new(TRANSPARENT_TYPE, Exact, NONE, |_| NONE),
    Attribute::new(TRANSPARENT_INDEX_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_RED_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_GREEN_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_BLUE_VALUE, Ignored, 0, |_| 0),
    Attribute::new(TRANSPARENT_ALPHA_VALUE, Ignored, 0, |_| 0),
    Attribute::new(MAX_PBUFFER_WIDTH, Ignored, 0, |config| config.max_size),
    Attribute::new(MAX_PBUFFER_HEIGHT, Ignored, 0, |config| config.max_size),
    Attribute::new(MAX_PBUFFER_PIXELS, Ignored, 0, Config::max_pixels),
    Attribute::new(OPTIMAL_PBUFFER_WIDTH_SGIX, Ignored, 0, |_| 0),
    Attribute::new(OPTIMAL_PBUFFER_HEIGHT_SGIX, Ignored, 0, |_| 0),
    Attribute::new(VISUAL_ID, Ignored, 0, |config| {
        config.visual.map_or(0, |visual| visual.id as i32)
    }),
    Attribute::new(SCREEN, Ignored, 0, |config| get_screen_index(config) as i32),
    Attribute::new(USE_GL, Ignored, 0, |_| 1),
    Attribute::new(RGBA, Ignored, 0, |_| 1),
    Attribute::new(BIND_TO_TEXTURE_RGB_EXT, Exact, DONT_CARE, |config| {
        config.supports_pixmaps().into()
    }),
    Attribute::new(BIND_TO_TEXTURE_RGBA_EXT, Exact, DONT_CARE, |config| {
        (config.supports_pixmaps() && config.color.bits[3] > 0).into()
    }),
    Attribute::new(BIND_TO_MIPMAP_TEXTURE_EXT, Exact, DONT_CARE, |_| 0),
    Attribute::new(BIND_TO_TEXTURE_TARGETS_EXT, Mask, DONT_CARE, |config| {
        i32::from(config.supports_pixmaps()) * (TEXTURE_2D_BIT_EXT | TEXTURE_RECTANGLE_BIT_EXT)
    }),
    Attribute::new(Y_INVERTED_EXT, Exact, DONT_CARE, |_| 1),
    Attribute::new(FRAMEBUFFER_SRGB_CAPABLE_ARB, Exact, DONT_CARE, |config| {
        config.srgb.into()
    }),
];

fn get_accum_size(config: &Config) -> i32 {
    16 * i32::from(config.accum)
}

pub(super) fn get_screen_index(config: &Config) -> usize {
    config.visual.map_or(config.screen, |visual| visual.screen)
}

pub(super) fn create_configs(gpu: &Gpu, connection: &Connection) -> Vec<Config> {
    let mut all = Vec::new();
    for screen in 0..connection.screen_count() {
        let server_visuals =
            super::visuals::parse_visual_configs(&connection.query_glx_visuals(screen));
        let mut visuals: Vec<_> = connection.get_visuals(screen).collect();
        // Windows of depth 32 are translucent, so their configs sort last among otherwise equal configs.
        visuals.sort_by_key(|visual| visual.depth);
        for group in visuals.chunk_by(|a, b| a.depth == b.depth) {
            let colors = ColorFormat::for_depth(group[0].depth).iter();
            let base: Vec<_> = colors
                .flat_map(|&color| Config::enumerate_combinations(gpu, color, Some(group[0])))
                .collect();
            let single_buffered = base.iter().map(|&config| Config {
                double_buffered: false,
                ..config
            });
            let mut configs: Vec<_> = base.iter().copied().chain(single_buffered).collect();
            let accum = configs
                .iter()
                .filter(|config| config.samples == 0 && group[0].depth != 32);
            let accum: Vec<_> = accum
                .map(|&config| Config {
                    accum: true,
                    ..config
                })
                .collect();
            configs.extend(accum);
            let srgb = base.iter().filter(|config| config.color.can_be_srgb());
            configs.extend(srgb.map(|&config| Config {
                srgb: true,
                ..config
            }));
            all.extend(super::visuals::assign_visuals(
                &configs,
                group,
                &server_visuals,
            ));
        }
    }
    for screen in 0..connection.screen_count() {
        let float_configs = [RGBA16F, RGBA32F, R11F_G11F_B10F]
            .into_iter()
            .flat_map(|color| Config::enumerate_float_combinations(gpu, color));
        all.extend(float_configs.flat_map(|config| {
            [true, false].map(|double_buffered| Config {
                screen,
                double_buffered,
                ..config
            })
        }));
    }
    config::assign_ids(all.into_iter())
}

/// A config is valid on any connection, as it would be if the server owned the configs.
pub(super) fn get_config(handle: Handle) -> Result<Config> {
    let displays = DISPLAYS.get_all();
    let found = displays
        .iter()
        .flat_map(|(_, display)| &display.configs)
        .find(|config| config.handle == handle);
    found
        .copied()
        .ok_or_else(|| error!(GLX_BAD_FB_CONFIG, "invalid config {handle:#x}"))
}

impl Display {
    pub(super) fn get_visual_config(&self, visual: u64) -> Option<Config> {
        self.visual_configs
            .lock()
            .get(&u32::try_from(visual).ok()?)
            .copied()
    }

    fn get_screen_configs(&self, screen: i32) -> Vec<Config> {
        self.configs
            .iter()
            .filter(|config| get_screen_index(config) as i32 == screen)
            .copied()
            .collect()
    }

    fn choose_configs(&self, screen: i32, list: &Attributes) -> Result<Vec<Config>> {
        let criteria = Criteria {
            table: ATTRIBUTES,
            list,
        };
        if let Some(name) = criteria.find_unknown_attribute() {
            fail!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name));
        }
        let skip_visual = criteria.get_requested(DRAWABLE_TYPE) & WINDOW_BIT == 0;
        let skipped = if skip_visual {
            &[X_VISUAL_TYPE][..]
        } else {
            &[]
        };
        let mut configs =
            criteria.select_configs(&self.get_screen_configs(screen), FBCONFIG_ID, skipped);
        // A requested depth size of 0 sorts configs with no depth buffer first. A positive size sorts the deepest
        // first.
        let depth_order = if criteria.get_requested(DEPTH_SIZE) > 0 {
            -1
        } else {
            1
        };
        configs.sort_by_cached_key(|config| {
            let color =
                criteria.sum_requested_bits(config, [RED_SIZE, GREEN_SIZE, BLUE_SIZE, ALPHA_SIZE]);
            let buffers = (
                config.double_buffered,
                config.samples,
                depth_order * config.depth,
                config.stencil,
            );
            (
                config.color.component_type,
                Reverse(color),
                config.color.total_bits(),
                buffers,
                config.accum,
                config.id,
            )
        });
        Ok(configs)
    }
}

pub fn get_fb_configs(display: XDisplay, screen: i32) -> Result<Vec<Handle>> {
    Ok(super::get_display(display)?
        .get_screen_configs(screen)
        .iter()
        .map(|config| config.handle)
        .collect())
}

pub fn choose_fb_config(
    display: XDisplay,
    screen: i32,
    attributes: &Attributes,
) -> Result<Vec<Handle>> {
    Ok(super::get_display(display)?
        .choose_configs(screen, attributes)?
        .iter()
        .map(|config| config.handle)
        .collect())
}

/// Whether an attribute of `glXChooseVisual` is a boolean with no value after it.
pub fn is_flag(name: i32) -> bool {
    matches!(name, USE_GL | RGBA | DOUBLEBUFFER | STEREO)
}

pub fn choose_visual(
    native: XDisplay,
    screen: i32,
    attributes: &Attributes,
) -> Result<*mut XVisualInfo> {
    let display = super::get_display(native)?;
    ensure!(
        attributes.iter().any(|pair| pair.0 == RGBA),
        BAD_ATTRIBUTE,
        "GLX_RGBA is missing, and color index visuals are not supported"
    );
    let list: Vec<_> = [(DOUBLEBUFFER, 0)]
        .iter()
        .chain(attributes)
        .copied()
        .collect();
    let config = *display
        .choose_configs(screen, &list)?
        .first()
        .ok_or_else(|| error!(BAD_VISUAL, "no visual of screen {screen} matches"))?;
    get_visual_from_fb_config(native, config.handle)
}

/// The application frees the result with `XFree`.
pub fn get_visual_from_fb_config(display: XDisplay, config: Handle) -> Result<*mut XVisualInfo> {
    let config = get_config(config)?;
    let visual = config
        .visual
        .ok_or_else(|| error!(BAD_VISUAL, "config {} has no visual", config.id))?;
    // A visual that several configs share maps to the config that it was last returned for.
    super::get_display(display)?
        .visual_configs
        .lock()
        .insert(visual.id, config);
    Ok(display.get_visual_info(visual))
}

/// `glXGetFBConfigFromVisualSGIX`.
pub fn get_fb_config_from_visual(display: XDisplay, visual: u64) -> Result<Handle> {
    let config = super::get_display(display)?.get_visual_config(visual);
    config
        .map(|config| config.handle)
        .ok_or_else(|| error!(BAD_VISUAL, "visual {visual:#x} does not support GL"))
}

/// Fails with the code that `glXGetFBConfigAttrib` returns.
pub fn get_fb_config_attrib(config: Handle, name: i32) -> Result<i32> {
    let config = get_config(config).map_err(|error| error.with_code(BAD_VISUAL))?;
    config::get_attribute_value(ATTRIBUTES, &config, name)
        .ok_or_else(|| error!(BAD_ATTRIBUTE, "invalid attribute {}", EnumName(name)))
}

/// Fails with the code that `glXGetConfig` returns.
pub fn get_visual_attrib(display: XDisplay, visual: u64, name: i32) -> Result<i32> {
    let display = super::get_display(display).map_err(|error| error.with_code(NO_EXTENSION))?;
    match display.get_visual_config(visual) {
        None if name == USE_GL => Ok(0),
        config => get_fb_config_attrib(config.map_or(0, |config| config.handle), name),
    }
}
