//! Image formats: a GL internal format together with the device format that stores it.

use vitriol_format::{Format, Layout, Numeric, Swizzle, Swizzles};
use vitriol_pipe::{self as pipe, Aspect, FormatUses};

use crate::core::gl::{self, EnumName, GLenum};
use crate::core::limits::get_max_sample_count;
use crate::core::{ContextProperties, GlResult, Version};
use crate::objects::texture::format_table::{
    self, BaseFormat, FormatEntry, InternalFormatKind, SizedFormat,
};

#[derive(Clone, Copy, Debug)]
pub struct ImageFormat {
    /// The internal format enum that the application specified.
    pub name: GLenum,
    pub kind: InternalFormatKind,
    pub sized: &'static SizedFormat,
    pub storage: Format,
}

/// Formats are equal if they resolve to the same sized internal format.
impl PartialEq for ImageFormat {
    fn eq(&self, other: &Self) -> bool {
        self.sized.name == other.sized.name
    }
}

impl ImageFormat {
    fn from_entry(
        screen: &dyn pipe::Screen,
        name: GLenum,
        FormatEntry { sized, kind, .. }: FormatEntry,
    ) -> Self {
        Self {
            name,
            kind,
            sized,
            storage: choose_storage_format(screen, sized),
        }
    }

    /// Replaces the effective sized format, and keeps `name`.
    pub(crate) fn with_sized(self, screen: &dyn pipe::Screen, sized: &'static SizedFormat) -> Self {
        Self {
            sized,
            storage: choose_storage_format(screen, sized),
            ..self
        }
    }

    /// Returns the format for a texture in imported memory, which must be stored as its exporter stores it.
    pub(crate) fn for_imported_memory(self, screen: &dyn pipe::Screen) -> Self {
        let native = self.sized.native;
        let uses = screen.get_format_support(native).uses;
        if !uses.contains(FormatUses::ONLY_IMPORTED | FormatUses::SAMPLED) {
            return self;
        }
        Self {
            storage: native,
            ..self
        }
    }

    /// Looks up an internal format, regardless of the API and extensions.
    pub fn from_any_enum(screen: &dyn pipe::Screen, name: GLenum) -> Option<Self> {
        format_table::lookup_format(name).map(|entry| Self::from_entry(screen, name, entry))
    }

    /// Looks up a sized internal format that the state tracker chose. Panics if `name` is not in the format table.
    pub fn from_sized_enum(screen: &dyn pipe::Screen, name: GLenum) -> Self {
        let sized = format_table::get_sized_format(name);
        Self {
            name,
            kind: InternalFormatKind::Exact,
            sized,
            storage: choose_storage_format(screen, sized),
        }
    }

    /// Looks up an internal format that the context supports.
    pub fn new(properties: &ContextProperties, name: GLenum) -> Option<Self> {
        let entry =
            format_table::lookup_format(name).filter(|entry| properties.has_any(entry.features))?;
        Some(Self::from_entry(&*properties.screen, name, entry))
    }

    /// Validates the internal format of a renderbuffer or multisample texture.
    pub fn from_renderable_enum(properties: &ContextProperties, name: GLenum) -> GlResult<Self> {
        let is_accepted = |format: &Self| match format.kind {
            InternalFormatKind::Exact => true,
            InternalFormatKind::Rounded | InternalFormatKind::Unsized => {
                !properties.is_es() || name == gl::BGRA
            }
            InternalFormatKind::GenericCompressed => false,
        };
        let format = Self::new(properties, name)
            .filter(|format| is_accepted(format) && properties.has_any(format.sized.renderable));
        format.ok_or_else(|| {
            error!(
                INVALID_ENUM,
                "internalformat {} is not color-, depth- or stencil-renderable",
                EnumName(name)
            )
        })
    }

    pub fn is_renderable(&self, properties: &ContextProperties) -> bool {
        let is_allowed = self.kind != InternalFormatKind::GenericCompressed
            && properties.has_any(self.sized.renderable);
        // In ES, these formats are renderable only if they are specified by their sized enums.
        let needs_size = matches!(
            self.sized.name,
            gl::RGBA32F | gl::R11F_G11F_B10F | gl::RGB10_A2
        );
        let lacks_size =
            needs_size && self.kind == InternalFormatKind::Unsized && properties.is_es();
        is_allowed
            && !lacks_size
            && self
                .get_supported_uses(properties)
                .contains(FormatUses::ATTACHMENT)
    }

    pub fn get_supported_uses(&self, properties: &ContextProperties) -> FormatUses {
        properties.screen.get_format_support(self.storage).uses
    }

    /// Returns the supported sample counts above 1, as a bit mask.
    pub fn get_sample_counts(&self, properties: &ContextProperties) -> u32 {
        let limit = match self.base().is_color() {
            // ES 3.0 has no multisampled integer formats.
            true if self.is_integer()
                && properties.is_es()
                && properties.version < Version(3, 1) =>
            {
                1
            }
            true if self.is_integer() => properties.limits.integer_samples,
            true => properties.limits.color_texture_samples,
            false => properties.limits.depth_texture_samples,
        };
        let support = properties.screen.get_format_support(self.storage);
        let counts_up_to_limit = limit * 2 - 1;
        support.sample_counts & counts_up_to_limit & !1
    }

    /// Returns the smallest supported sample count that is at least `samples`, or 0 if `samples` is 0.
    pub fn validate_samples(&self, properties: &ContextProperties, samples: i32) -> GlResult<u32> {
        ensure_non_negative!(samples);
        let requested = samples as u32;
        let counts = self.get_sample_counts(properties);
        if requested == 0 || requested == 1 && counts == 0 && !properties.is_es() {
            return Ok(0);
        }
        ensure!(
            counts != 0,
            INVALID_OPERATION,
            "samples {} is not 0, but internal format {} does not support multisampling",
            samples,
            EnumName(self.name)
        );
        ensure!(
            requested <= get_max_sample_count(counts),
            INVALID_OPERATION,
            "samples {} exceeds the maximum {} for internal format {}",
            samples,
            get_max_sample_count(counts),
            EnumName(self.name)
        );
        let sufficient_counts = counts & !(requested.next_power_of_two() - 1);
        Ok(1 << sufficient_counts.trailing_zeros())
    }

    pub fn base(&self) -> BaseFormat {
        self.sized.base
    }

    /// Returns true for a sized internal format.
    pub fn is_sized(&self) -> bool {
        matches!(
            self.kind,
            InternalFormatKind::Exact | InternalFormatKind::Rounded
        )
    }

    pub fn is_compressed(&self) -> bool {
        self.sized.native.is_compressed()
    }

    /// Returns true for a compressed format that the device stores decompressed.
    pub fn is_stored_decompressed(&self) -> bool {
        self.is_compressed() && !self.storage.is_compressed()
    }

    /// Returns true for an integer color format.
    pub fn is_integer(&self) -> bool {
        self.base().is_color() && self.sized.native.is_integer()
    }

    pub fn is_srgb(&self) -> bool {
        self.sized.native.is_srgb()
    }

    pub fn numeric(&self) -> Numeric {
        self.sized.native.numeric()
    }

    pub fn aspects(&self) -> &'static [Aspect] {
        match self.base() {
            BaseFormat::Depth => &[Aspect::Depth],
            BaseFormat::Stencil => &[Aspect::Stencil],
            BaseFormat::DepthStencil => &[Aspect::Depth, Aspect::Stencil],
            _ => &[Aspect::Color],
        }
    }

    /// Returns the texel layout of `aspect` in uploads and downloads. For a compressed format, this is the decompressed
    /// layout.
    pub fn transfer_layout(&self, aspect: Aspect) -> Layout {
        match aspect {
            Aspect::Color => self.storage.decoded_format().layout(),
            Aspect::Depth => self.storage.depth_layout(),
            Aspect::Stencil => Format::R8_UINT.layout(),
        }
    }

    /// Returns the red, green, blue and alpha sizes in bits. Luminance and intensity count as red.
    pub fn color_bits(&self) -> [u32; 4] {
        let format = if self.is_compressed() {
            self.sized.native
        } else {
            self.storage
        };
        let bits = Swizzle::apply(self.sample_swizzle(), format.channel_bits(), 0, 0);
        std::array::from_fn(|channel| {
            bits[channel] * u32::from(self.base().stored_channels()[channel])
        })
    }

    pub fn depth_bits(&self) -> u32 {
        self.sized.native.depth_bits()
    }

    pub fn stencil_bits(&self) -> u32 {
        self.sized.native.stencil_bits()
    }

    /// Returns the type of the color components, or of depth if there is no color, or of stencil if there is no depth.
    pub fn component_type(&self) -> GLenum {
        match self.numeric() {
            Numeric::Snorm => gl::SIGNED_NORMALIZED,
            Numeric::Sfloat | Numeric::Ufloat => gl::FLOAT,
            Numeric::Sint => gl::INT,
            Numeric::Uint => gl::UNSIGNED_INT,
            _ => gl::UNSIGNED_NORMALIZED,
        }
    }

    /// Maps the stored channels to the RGBA value that a shader samples.
    pub fn sample_swizzle(&self) -> Swizzles {
        use Swizzle::*;
        let has_alpha = self.storage.has_alpha();
        match self.base() {
            BaseFormat::Alpha => [Zero, Zero, Zero, R],
            BaseFormat::Luminance => [R, R, R, One],
            BaseFormat::LuminanceAlpha => [R, R, R, if has_alpha { A } else { G }],
            BaseFormat::Intensity => [R; 4],
            BaseFormat::Red | BaseFormat::Rg | BaseFormat::Rgb if has_alpha => [R, G, B, One],
            _ => Swizzle::IDENTITY,
        }
    }

    /// Maps the stored channels to the RGBA value that is read back, with luminance and intensity in red only.
    pub fn read_swizzle(&self) -> Swizzles {
        use Swizzle::*;
        match self.base() {
            BaseFormat::Luminance | BaseFormat::Intensity => [R, Zero, Zero, One],
            BaseFormat::LuminanceAlpha => [R, Zero, Zero, self.sample_swizzle()[3]],
            // Rendering can overwrite the padding alpha channel of an emulated format, so the swizzle must supply
            // alpha.
            _ => self.sample_swizzle(),
        }
    }

    /// Maps an RGBA value to the stored channels.
    pub fn store_swizzle(&self) -> Swizzles {
        use Swizzle::*;
        match self.base() {
            BaseFormat::Alpha => [A, Zero, Zero, One],
            BaseFormat::Red | BaseFormat::Luminance | BaseFormat::Intensity => [R, Zero, Zero, One],
            BaseFormat::LuminanceAlpha if self.storage.has_alpha() => [R, R, R, A],
            BaseFormat::LuminanceAlpha => [R, A, Zero, One],
            BaseFormat::Rg => [R, G, Zero, One],
            BaseFormat::Rgb => [R, G, B, One],
            _ => Swizzle::IDENTITY,
        }
    }

    pub fn view_class(&self) -> Option<GLenum> {
        self.sized
            .view_class()
            .filter(|_| self.kind != InternalFormatKind::Rounded)
    }

    /// Returns true if a texture view or image copy may reinterpret one format as the other.
    pub fn is_view_compatible(&self, other: &Self) -> bool {
        let is_same =
            self == other && (self.name == other.name || self.view_class() == other.view_class());
        let shares_class = self.view_class().is_some() && self.view_class() == other.view_class();
        is_same || shares_class && self.storage.block_bytes() == other.storage.block_bytes()
    }
}

/// Returns the four-channel format with the same component type, or `format` if there is none.
fn widen_to_rgba(format: Format) -> Format {
    let Layout {
        fields, numeric, ..
    } = format.layout();
    Format::from_layout(Layout::array(4, fields[0].bits.max(8), numeric)).unwrap_or(format)
}

/// Chooses the device format for `sized`. RGB is always stored as RGBA, which devices support better and which keeps
/// view classes consistent. Luminance-alpha is stored as RGBA too, so that it blends correctly.
fn choose_storage_format(screen: &dyn pipe::Screen, sized: &SizedFormat) -> Format {
    use Format::*;
    let native = sized.native;
    let candidates = match native {
        _ if native.is_compressed() => [native, native.decoded_format(), native.decoded_format()],
        X8_D24_UNORM_PACK32 => [native, D24_UNORM_S8_UINT, D32_SFLOAT],
        D24_UNORM_S8_UINT => [native, D32_SFLOAT_S8_UINT, D32_SFLOAT_S8_UINT],
        // Without the native format there is no `ARB_depth_buffer_float`, but pixel rectangles are staged in this one.
        D32_SFLOAT_S8_UINT => [native, D24_UNORM_S8_UINT, D24_UNORM_S8_UINT],
        // On NVIDIA, a stencil-only image reads back as zeros.
        S8_UINT => [D24_UNORM_S8_UINT, D32_SFLOAT_S8_UINT, native],
        R4G4B4A4_UNORM_PACK16 => [native, A4R4G4B4_UNORM_PACK16, R8G8B8A8_UNORM],
        _ if !native.is_color() => [native; 3],
        _ if native.block_bytes().is_multiple_of(3) || sized.base == BaseFormat::LuminanceAlpha => {
            [widen_to_rgba(native); 3]
        }
        _ => [native, widen_to_rgba(native), widen_to_rgba(native)],
    };
    let first_with = |uses| {
        candidates.into_iter().find(|format| {
            let supported = screen.get_format_support(*format).uses;
            supported.contains(uses) && !supported.contains(FormatUses::ONLY_IMPORTED)
        })
    };
    let renderable = if sized.renderable.is_empty() {
        None
    } else {
        first_with(FormatUses::SAMPLED | FormatUses::ATTACHMENT)
    };
    renderable
        .or_else(|| first_with(FormatUses::SAMPLED))
        .unwrap_or(candidates[2])
}
