//! The `Format` enum and its property queries.

use crate::describe::{Description, describe_format};
use crate::{Codec, Field, Layout, Numeric};

macro_rules! define_formats {
    ($($name:ident)*) => {
        /// A pixel or vertex format, with Vulkan's name and memory layout.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[repr(u8)]
        pub enum Format { $($name),* }

        impl Format {
            /// Every format, indexed by `format as usize`.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$name),*];
            pub const COUNT: usize = [$(Self::$name),*].len();
        }

        static TABLE: [Description; Format::COUNT] = [$(describe_format(stringify!($name))),*];
    };
}
crate::for_all_formats!(define_formats);

impl Format {
    const fn description(self) -> &'static Description {
        &TABLE[self as usize]
    }

    /// Finds the uncompressed color format that has `layout`.
    pub fn from_layout(layout: Layout) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|format| !format.is_compressed() && format.layout() == layout)
    }

    /// The layout of an uncompressed color format.
    pub const fn layout(self) -> Layout {
        self.description().layout
    }

    /// The layout of the depth aspect in a buffer copy. 24-bit depth is stored in the low bits of four bytes.
    pub const fn depth_layout(self) -> Layout {
        let bits = self.description().depth_bits;
        let fields = [
            Field { shift: 0, bits },
            Field::NONE,
            Field::NONE,
            Field::NONE,
        ];
        Layout {
            bytes: if bits == 16 { 2 } else { 4 },
            fields,
            numeric: self.numeric(),
        }
    }

    /// Bytes in one pixel, vertex element or compressed block.
    pub const fn block_bytes(self) -> u32 {
        self.layout().bytes as u32
    }

    /// Width and height of a block in pixels: 1 by 1 unless compressed.
    pub const fn block_extent(self) -> [u32; 2] {
        let [width, height] = self.description().block;
        [width as u32, height as u32]
    }

    /// Bytes in a tightly packed image.
    pub const fn image_bytes(self, [width, height, depth]: [u32; 3]) -> u64 {
        let [block_width, block_height] = self.block_extent();
        let blocks = width.div_ceil(block_width) as u64 * height.div_ceil(block_height) as u64;
        blocks
            .saturating_mul(depth as u64)
            .saturating_mul(self.block_bytes() as u64)
    }

    /// Bits of red, green, blue and alpha.
    pub fn channel_bits(self) -> [u32; 4] {
        self.layout().fields.map(|field| field.bits.into())
    }

    pub fn channel_count(self) -> u32 {
        self.layout()
            .fields
            .iter()
            .filter(|field| field.bits > 0)
            .count() as u32
    }

    pub const fn has_alpha(self) -> bool {
        self.layout().fields[3].bits > 0
    }

    /// The numeric format of the color channels, or else of depth, or else of stencil.
    pub const fn numeric(self) -> Numeric {
        self.layout().numeric
    }

    pub const fn is_integer(self) -> bool {
        self.numeric().is_integer()
    }

    pub const fn depth_bits(self) -> u32 {
        self.description().depth_bits as u32
    }

    pub const fn stencil_bits(self) -> u32 {
        self.description().stencil_bits as u32
    }

    pub const fn has_depth(self) -> bool {
        self.depth_bits() > 0
    }

    pub const fn has_stencil(self) -> bool {
        self.stencil_bits() > 0
    }

    pub const fn is_color(self) -> bool {
        !self.has_depth() && !self.has_stencil()
    }

    pub const fn codec(self) -> Option<Codec> {
        self.description().codec
    }

    pub const fn is_compressed(self) -> bool {
        self.codec().is_some()
    }

    pub const fn is_srgb(self) -> bool {
        matches!(self.numeric(), Numeric::Srgb)
    }

    /// The distance in [`Self::ALL`] from a linear format to its sRGB counterpart.
    const fn srgb_offset(self) -> usize {
        if self.is_compressed() { 1 } else { 6 }
    }

    /// The format with the same layout, without the sRGB transfer function.
    pub const fn to_linear(self) -> Self {
        if self.is_srgb() {
            Self::ALL[self as usize - self.srgb_offset()]
        } else {
            self
        }
    }

    /// Whether shaders read this format with the same component type as `numeric`: signed integer, unsigned integer or
    /// float.
    #[inline]
    pub fn has_sampled_type(self, numeric: Numeric) -> bool {
        self.numeric() == numeric || !self.is_integer() && !numeric.is_integer()
    }

    /// The format with the same layout that shaders read with the component type of `numeric`, if there is one.
    #[inline]
    pub fn with_sampled_type(self, numeric: Numeric) -> Option<Self> {
        if self.has_sampled_type(numeric) {
            return Some(self);
        }
        let layout = (self.is_color() && !self.is_compressed()).then(|| self.layout())?;
        let numeric = if numeric.is_integer() || layout.fields[0].bits > 10 {
            numeric
        } else {
            Numeric::Unorm
        };
        Self::from_layout(Layout { numeric, ..layout })
    }

    /// The format with the same layout and the sRGB transfer function, if there is one.
    pub fn to_srgb(self) -> Option<Self> {
        let linear = self.to_linear();
        let candidate = Self::ALL.get(linear as usize + self.srgb_offset()).copied();
        candidate.filter(|candidate| candidate.is_srgb() && candidate.to_linear() == linear)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_are_parsed_from_names() {
        let shifts = |format: Format| format.layout().fields.map(|field| field.shift);
        assert_eq!(shifts(Format::B8G8R8A8_UNORM), [16, 8, 0, 24]);
        assert_eq!(shifts(Format::A1R5G5B5_UNORM_PACK16), [10, 5, 0, 15]);
        assert_eq!(shifts(Format::E5B9G9R9_UFLOAT_PACK32), [0, 9, 18, 0]);
        assert_eq!(Format::R64G64B64A64_SFLOAT.block_bytes(), 32);
        assert_eq!(Format::X8_D24_UNORM_PACK32.block_bytes(), 4);
        assert_eq!(Format::ASTC_12X10_SRGB_BLOCK.block_extent(), [12, 10]);
        let format = Format::D32_SFLOAT_S8_UINT;
        assert_eq!(format.depth_bits(), 32);
        assert_eq!(format.stencil_bits(), 8);
        assert_eq!(format.numeric(), Numeric::Sfloat);
    }

    #[test]
    fn srgb_and_linear_formats_map_to_each_other() {
        for format in Format::ALL.into_iter().filter(|format| format.is_srgb()) {
            assert_eq!(
                format!("{:?}", format.to_linear()),
                format!("{format:?}").replace("SRGB", "UNORM")
            );
            assert_eq!(format.to_linear().to_srgb(), Some(format));
        }
        assert_eq!(Format::R16_UNORM.to_srgb(), None);
    }
}
