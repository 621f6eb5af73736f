//! Framebuffer configurations, and how an attribute list selects among them.

use vitriol_pipe::FormatUses;
use vitriol_state::DrawableConfig;
use vitriol_state::gl::{self, GLenum};
use vitriol_state::texture::ImageFormat;

use crate::Attributes;
use crate::device::Gpu;
use crate::handle::{self, Handle};
use crate::x11::Visual;

pub const DONT_CARE: i32 = -1;

/// Selections list configs in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ComponentType {
    Fixed,
    Float,
    UnsignedFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorFormat {
    /// Red, green, blue and alpha.
    pub bits: [i32; 4],
    pub component_type: ComponentType,
    linear: GLenum,
    srgb: Option<GLenum>,
}

pub const RGBA8: ColorFormat = ColorFormat {
    bits: [8, 8, 8, 8],
    component_type: ComponentType::Fixed,
    linear: gl::RGBA8,
    srgb: Some(gl::SRGB8_ALPHA8),
};
pub const RGB8: ColorFormat = ColorFormat {
    bits: [8, 8, 8, 0],
    component_type: ComponentType::Fixed,
    linear: gl::RGB8,
    srgb: Some(gl::SRGB8),
};
pub const RGB565: ColorFormat = ColorFormat {
    bits: [5, 6, 5, 0],
    component_type: ComponentType::Fixed,
    linear: gl::RGB565,
    srgb: None,
};
const RGB10_A2: ColorFormat = ColorFormat {
    bits: [10, 10, 10, 2],
    component_type: ComponentType::Fixed,
    linear: gl::RGB10_A2,
    srgb: None,
};
pub const RGBA16F: ColorFormat = ColorFormat {
    bits: [16, 16, 16, 16],
    component_type: ComponentType::Float,
    linear: gl::RGBA16F,
    srgb: None,
};
pub const RGBA32F: ColorFormat = ColorFormat {
    bits: [32, 32, 32, 32],
    component_type: ComponentType::Float,
    linear: gl::RGBA32F,
    srgb: None,
};
pub const R11F_G11F_B10F: ColorFormat = ColorFormat {
    bits: [11, 11, 10, 0],
    component_type: ComponentType::UnsignedFloat,
    linear: gl::R11F_G11F_B10F,
    srgb: None,
};

/// The depth bits, stencil bits and format of each depth/stencil buffer, most commonly requested first.
const DEPTH_STENCIL: [(i32, i32, Option<GLenum>); 4] = [
    (24, 8, Some(gl::DEPTH24_STENCIL8)),
    (24, 0, Some(gl::DEPTH_COMPONENT24)),
    (16, 0, Some(gl::DEPTH_COMPONENT16)),
    (0, 0, None),
];

impl ColorFormat {
    pub fn total_bits(self) -> i32 {
        self.bits.iter().sum()
    }

    /// Returns the formats for X drawables of `depth`, most commonly requested first.
    pub fn for_depth(depth: u8) -> &'static [Self] {
        match depth {
            16 => &[RGB565],
            24 => &[RGBA8, RGB8],
            30 => &[RGB10_A2],
            _ => &[RGBA8],
        }
    }

    pub fn can_be_srgb(self) -> bool {
        self.srgb.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    pub handle: Handle,
    /// Starts at 1 on each display or screen.
    pub id: i32,
    pub color: ColorFormat,
    pub depth: i32,
    pub stencil: i32,
    pub depth_stencil: Option<GLenum>,
    /// 0 unless multisampled.
    pub samples: i32,
    /// In EGL, each surface sets this and `srgb`.
    pub double_buffered: bool,
    pub srgb: bool,
    pub accum: bool,
    /// Makes the compositor ignore alpha, regardless of the format and visual.
    pub forced_opaque: bool,
    /// Whether the config supports window surfaces.
    pub supports_windows: bool,
    pub visual: Option<Visual>,
    /// The X screen of a GLX config that has no visual.
    pub screen: usize,
    /// The maximum width and height of a pbuffer.
    pub max_size: i32,
}

impl Config {
    /// Returns `color` combined with every depth/stencil format and sample count, before [`assign_ids`].
    pub fn enumerate_combinations(
        gpu: &Gpu,
        color: ColorFormat,
        visual: Option<Visual>,
    ) -> impl Iterator<Item = Self> {
        let limits = gpu.get_screen().capabilities().limits;
        let supported = limits.color_sample_counts & limits.depth_sample_counts;
        let counts = [0, 2, 4, 8, 16]
            .into_iter()
            .filter(move |&count| count == 0 || supported & count as u32 != 0);
        counts.flat_map(move |samples| {
            DEPTH_STENCIL.map(|(depth, stencil, depth_stencil)| Self {
                handle: 0,
                id: 0,
                color,
                depth,
                stencil,
                depth_stencil,
                samples,
                double_buffered: true,
                srgb: false,
                accum: false,
                forced_opaque: false,
                supports_windows: visual.is_some(),
                visual,
                screen: 0,
                max_size: limits.framebuffer_size.min(limits.texture_size) as i32,
            })
        })
    }

    /// Returns the configs of the floating-point format `color` that the device can render to. They support only
    /// pbuffers, because no window system displays their range.
    pub fn enumerate_float_combinations(
        gpu: &Gpu,
        color: ColorFormat,
    ) -> impl Iterator<Item = Self> {
        let screen = gpu.get_screen();
        let support =
            screen.get_format_support(ImageFormat::from_sized_enum(&*screen, color.linear).storage);
        let is_renderable = support.uses.contains(FormatUses::ATTACHMENT);
        Self::enumerate_combinations(gpu, color, None).filter(move |config| {
            is_renderable
                && (config.samples == 0 || support.sample_counts & config.samples as u32 != 0)
        })
    }

    pub fn get_drawable_config(&self) -> DrawableConfig {
        DrawableConfig {
            color: self
                .color
                .srgb
                .filter(|_| self.srgb)
                .unwrap_or(self.color.linear),
            depth_stencil: self.depth_stencil,
            accum: self.accum,
            samples: self.samples as u32,
            double_buffered: self.double_buffered,
        }
    }

    /// Whether the compositor must ignore alpha.
    pub fn is_opaque(&self) -> bool {
        self.forced_opaque
            || self.color.bits[3] == 0
            || self.visual.is_some_and(|visual| visual.depth != 32)
    }

    /// Pixmaps are single-sampled.
    pub fn supports_pixmaps(&self) -> bool {
        self.visual.is_some() && self.samples == 0
    }

    /// A pbuffer can be bound to a texture if it is single-sampled and has fixed-point components.
    pub fn supports_textures(&self) -> bool {
        self.samples == 0 && self.color.component_type == ComponentType::Fixed
    }

    pub fn max_pixels(&self) -> i32 {
        self.max_size.saturating_mul(self.max_size)
    }

    /// Returns the size of a new pbuffer, or `None` if `size` is out of range. If `largest` is true, clamps `size`
    /// instead.
    pub fn get_pbuffer_size(&self, size: [i32; 2], largest: bool) -> Option<[u32; 2]> {
        let clamped = size.map(|side| side.clamp(0, self.max_size));
        (largest || clamped == size).then(|| clamped.map(|side| side as u32))
    }
}

/// Assigns each config its handle and ID.
pub fn assign_ids(configs: impl Iterator<Item = Config>) -> Vec<Config> {
    configs
        .zip(1..)
        .map(|(config, id)| Config {
            handle: handle::allocate_handle(),
            id,
            ..config
        })
        .collect()
}

/// How a requested value is compared with a config's value.
#[derive(Clone, Copy)]
pub enum Match {
    AtLeast,
    Exact,
    Mask,
    Ignored,
}

/// A config attribute, with its selection rule.
pub struct Attribute {
    name: i32,
    rule: Match,
    /// The requested value if the attribute list omits `name`.
    default: i32,
    get_value: fn(&Config) -> i32,
}

impl Attribute {
    pub const fn new(name: i32, rule: Match, default: i32, get_value: fn(&Config) -> i32) -> Self {
        Self {
            name,
            rule,
            default,
            get_value,
        }
    }
}

pub fn get_attribute_value(table: &[Attribute], config: &Config, name: i32) -> Option<i32> {
    table
        .iter()
        .find(|attribute| attribute.name == name)
        .map(|attribute| (attribute.get_value)(config))
}

/// The attribute list of a config selection, and the table that interprets it.
pub struct Criteria<'a> {
    pub table: &'a [Attribute],
    pub list: &'a Attributes,
}

impl Criteria<'_> {
    /// Returns the first name in `list` that is not a config attribute.
    pub fn find_unknown_attribute(&self) -> Option<i32> {
        self.list
            .iter()
            .map(|pair| pair.0)
            .find(|&name| self.table.iter().all(|attribute| attribute.name != name))
    }

    pub fn get_requested(&self, name: i32) -> i32 {
        let specified = self
            .list
            .iter()
            .rev()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1 as i32);
        specified
            .or_else(|| {
                Some(
                    self.table
                        .iter()
                        .find(|attribute| attribute.name == name)?
                        .default,
                )
            })
            .unwrap_or(DONT_CARE)
    }

    /// Returns the matching configs in their original order. A requested ID overrides all other attributes.
    pub fn select_configs(&self, configs: &[Config], id_name: i32, skipped: &[i32]) -> Vec<Config> {
        let by_id = self.get_requested(id_name) != DONT_CARE;
        let applies = |name: i32| {
            if by_id {
                name == id_name
            } else {
                !skipped.contains(&name)
            }
        };
        let rules = self
            .table
            .iter()
            .filter(|attribute| applies(attribute.name));
        let rules: Vec<_> = rules
            .map(|rule| (rule, self.get_requested(rule.name)))
            .filter(|pair| pair.1 != DONT_CARE)
            .collect();
        let is_match = |config: &&Config| {
            rules.iter().all(
                |&(
                    Attribute {
                        rule, get_value, ..
                    },
                    requested,
                )| match rule {
                    Match::AtLeast => get_value(config) >= requested,
                    Match::Exact => get_value(config) == requested,
                    Match::Mask => get_value(config) & requested == requested,
                    Match::Ignored => true,
                },
            )
        };
        configs.iter().filter(is_match).copied().collect()
    }

    /// Returns the total size of the color components that were requested. Larger totals sort first.
    pub fn sum_requested_bits(&self, config: &Config, names: [i32; 4]) -> i32 {
        names
            .into_iter()
            .filter(|&name| self.get_requested(name) > 0)
            .filter_map(|name| get_attribute_value(self.table, config, name))
            .sum()
    }
}
