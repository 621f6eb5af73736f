//! Texture targets, and the dimensions and size limits of their images.

use vitriol_pipe::TextureKind;

use crate::core::gl::{self, GLenum};
use crate::core::{ContextProperties, Feature};

macro_rules! targets {
    ($($target:ident $name:ident $proxy:ident $kind:ident $dimensions:literal $features:tt;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Target { $($target),* }

        impl Target {
            pub const ALL: [Self; Self::COUNT] = [$(Self::$target),*];
            pub const COUNT: usize = [$(Self::$target),*].len();

            /// Returns the target for `name`, if the context supports it.
            #[inline]
            pub fn from_enum(properties: &ContextProperties, name: GLenum) -> Option<Self> {
                match name {
                    $(gl::$name if properties.has_any(features!$features) => Some(Self::$target),)*
                    _ => None,
                }
            }

            pub fn name(self) -> GLenum {
                [$(gl::$name),*][self as usize]
            }

            fn proxy_name(self) -> GLenum {
                [$(gl::$proxy),*][self as usize]
            }

            pub fn kind(self) -> TextureKind {
                [$(TextureKind::$kind),*][self as usize]
            }

            /// The number of size arguments of the commands that specify an image of this target.
            pub fn dimensions(self) -> usize {
                [$($dimensions),*][self as usize]
            }
        }
    };
}

targets! {
    D1 TEXTURE_1D PROXY_TEXTURE_1D D1 1 [GL];
    D2 TEXTURE_2D PROXY_TEXTURE_2D D2 2 [GL ES];
    D3 TEXTURE_3D PROXY_TEXTURE_3D D3 3 [GL OES_texture_3D];
    Cube TEXTURE_CUBE_MAP PROXY_TEXTURE_CUBE_MAP Cube 2 [GL ES];
    Rectangle TEXTURE_RECTANGLE PROXY_TEXTURE_RECTANGLE D2 2 [GL];
    D1Array TEXTURE_1D_ARRAY PROXY_TEXTURE_1D_ARRAY D1Array 2 [GL];
    D2Array TEXTURE_2D_ARRAY PROXY_TEXTURE_2D_ARRAY D2Array 3 [GL ES30];
    CubeArray TEXTURE_CUBE_MAP_ARRAY PROXY_TEXTURE_CUBE_MAP_ARRAY CubeArray 3
        [ARB_texture_cube_map_array OES_texture_cube_map_array];
    Buffer TEXTURE_BUFFER NONE D1 1 [ARB_texture_buffer_object OES_texture_buffer];
    D2Multisample TEXTURE_2D_MULTISAMPLE PROXY_TEXTURE_2D_MULTISAMPLE D2 2 [ARB_texture_multisample ES31];
    D2MultisampleArray TEXTURE_2D_MULTISAMPLE_ARRAY PROXY_TEXTURE_2D_MULTISAMPLE_ARRAY D2Array 3
        [ARB_texture_multisample OES_texture_storage_multisample_2d_array];
    External TEXTURE_EXTERNAL_OES NONE D2 2 [OES_EGL_image_external];
}

impl Target {
    /// Like [`Self::from_enum`], but also accepts a cube map face target and returns its face index.
    pub fn from_image_enum(
        properties: &ContextProperties,
        name: GLenum,
    ) -> Option<(Self, Option<u32>)> {
        match name.wrapping_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X) {
            face @ 0..6 => Some((Self::Cube, Some(face))),
            _ => Self::from_enum(properties, name).map(|target| (target, None)),
        }
    }

    /// Returns the target that corresponds to a proxy target.
    pub fn from_proxy_enum(properties: &ContextProperties, name: GLenum) -> Option<Self> {
        let target = Self::ALL
            .into_iter()
            .find(|target| name != gl::NONE && target.proxy_name() == name)?;
        Self::from_enum(properties, target.name()).filter(|_| properties.has(Feature::GL))
    }

    pub fn is_multisample(self) -> bool {
        matches!(self, Self::D2Multisample | Self::D2MultisampleArray)
    }

    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub fn is_array(self) -> bool {
        matches!(
            self,
            Self::D1Array | Self::D2Array | Self::CubeArray | Self::D2MultisampleArray
        )
    }

    /// Returns true if a level has layers, faces or slices.
    pub fn is_layered(self) -> bool {
        self.is_array() || matches!(self, Self::D3 | Self::Cube)
    }

    pub fn has_mipmaps(self) -> bool {
        !self.is_multisample() && !matches!(self, Self::Rectangle | Self::Buffer | Self::External)
    }

    /// Returns true if the application can upload and download the texels with pixel transfer commands.
    pub fn supports_pixel_transfer(self) -> bool {
        self.has_mipmaps() || self == Self::Rectangle
    }

    /// The number of images in one level.
    pub fn face_count(self) -> u32 {
        if self == Self::Cube { 6 } else { 1 }
    }

    /// The number of dimensions that are minified from level to level and can have a border.
    pub fn spatial_dimensions(self) -> usize {
        self.dimensions() - usize::from(self.is_array())
    }

    pub fn max_size(self, properties: &ContextProperties) -> u32 {
        match self {
            Self::D3 => properties.limits.device.texture_size_3d,
            Self::Cube | Self::CubeArray => properties.limits.device.cube_size,
            _ => properties.limits.device.texture_size,
        }
    }

    pub fn max_levels(self, properties: &ContextProperties) -> u32 {
        self.get_mipmap_level_count([self.max_size(properties); 3])
    }

    /// The number of levels in a full mipmap chain for an image of `size`.
    pub fn get_mipmap_level_count(self, size: [u32; 3]) -> u32 {
        let largest = size[..self.spatial_dimensions()]
            .iter()
            .fold(1, |largest, extent| largest.max(*extent));
        if self.has_mipmaps() {
            largest.ilog2() + 1
        } else {
            1
        }
    }

    /// Returns the size of the image that is `levels` levels below an image of `size`.
    pub fn minify(self, mut size: [u32; 3], levels: u32) -> [u32; 3] {
        size[..self.spatial_dimensions()]
            .iter_mut()
            .for_each(|extent| *extent = extent.unbounded_shr(levels).max(1));
        size
    }

    /// Converts between GL and `pipe` coordinates, in either direction. GL uses y for the layers of a 1D array, and
    /// `pipe` uses z.
    pub fn swap_1d_array_axes<T>(self, [x, y, z]: [T; 3]) -> [T; 3] {
        if self == Self::D1Array {
            [x, z, y]
        } else {
            [x, y, z]
        }
    }
}
