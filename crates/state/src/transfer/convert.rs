//! Conversion between client pixels and stored texels.

use vitriol_format::{Conversion, Layout, Numeric, Swizzle, Swizzles, Texel};
use vitriol_pipe::Aspect;

use crate::context::Context;
use crate::objects::client_format::{ClientFormat, PixelClass};
use crate::objects::texture::format::ImageFormat;
use crate::transfer::operations::TransferOperations;

/// The operations applied to a pixel between decoding and encoding, in field order.
#[derive(Clone, Debug, Default)]
pub struct ConversionSteps {
    pub operations: Option<TransferOperations>,
    /// Replaces red by the luminance R + G + B.
    pub compute_luminance: bool,
    /// Clamps each component to [0, 1].
    pub clamp: bool,
    /// The bit mask for an index, which is masked instead of clamped.
    pub mask: Option<i64>,
}

impl ConversionSteps {
    /// The pixel transfer operations for `aspect` of pixels of class `content`.
    pub fn from_pixel_transfer(ctx: &Context, content: PixelClass, aspect: Aspect) -> Self {
        let content = match aspect {
            Aspect::Color => content,
            Aspect::Depth => PixelClass::Depth,
            Aspect::Stencil => PixelClass::Stencil,
        };
        Self {
            operations: TransferOperations::new(ctx, content),
            ..Self::default()
        }
    }

    fn apply(&self, texel: &mut Texel) {
        if let Some(operations) = &self.operations {
            operations.apply(texel);
        }
        if self.clamp {
            *texel = texel.map(|value| value.clamp(0.0, 1.0));
        }
        if self.compute_luminance {
            texel[0] =
                (texel[0] + texel[1] + texel[2]).min(if self.clamp { 1.0 } else { f64::INFINITY });
        }
        if let Some(mask) = self.mask {
            texel[0] = (texel[0] as i64 & mask) as f64;
        }
    }
}

/// Converts arrays of pixels from one layout to another.
pub struct Converter {
    pub source_layout: Layout,
    source_swizzle: Swizzles,
    steps: ConversionSteps,
    destination_swizzle: Swizzles,
    pub destination_layout: Layout,
    /// The fast path, used if `steps` has no effect.
    direct: Option<Conversion>,
}

impl Converter {
    /// `before` maps the source components to RGBA, and `after` maps RGBA to the destination components.
    pub fn new(
        from: Layout,
        before: Swizzles,
        mut steps: ConversionSteps,
        after: Swizzles,
        to: Layout,
    ) -> Self {
        if to.numeric == Numeric::Uint || to.numeric == Numeric::Sint {
            steps.clamp = false;
        }
        let is_unsigned_normalized =
            |layout: Layout| matches!(layout.numeric, Numeric::Unorm | Numeric::Srgb);
        let is_byte = from.numeric == Numeric::Uint && from.fields[0].bits == 8;
        let needs_clamp =
            steps.clamp && !is_unsigned_normalized(from) && !is_unsigned_normalized(to);
        let needs_mask = steps.mask.is_some_and(|mask| !is_byte || mask < 0xff);
        let is_direct =
            steps.operations.is_none() && !steps.compute_luminance && !needs_clamp && !needs_mask;
        let direct = is_direct.then(|| Conversion::new(from, Swizzle::compose(before, after), to));
        Self {
            source_layout: from,
            source_swizzle: before,
            steps,
            destination_swizzle: after,
            destination_layout: to,
            direct,
        }
    }

    /// Creates a converter that unpacks into `aspect` of an image of `format`.
    pub fn for_upload(
        from: Layout,
        before: Swizzles,
        mut steps: ConversionSteps,
        format: &ImageFormat,
        aspect: Aspect,
    ) -> Self {
        steps.clamp = aspect == Aspect::Depth;
        steps.mask = (aspect == Aspect::Stencil).then_some(0xff);
        Self::new(
            from,
            before,
            steps,
            format.store_swizzle(),
            format.transfer_layout(aspect),
        )
    }

    /// Creates a converter that packs `aspect` of an image of `format`. For `GL_DEPTH_STENCIL` pixels, the stencil
    /// aspect is output as one byte per pixel.
    pub fn for_download(
        format: &ImageFormat,
        aspect: Aspect,
        mut steps: ConversionSteps,
        client: &ClientFormat,
    ) -> Self {
        let is_merged = (client.content, aspect) == (PixelClass::DepthStencil, Aspect::Stencil);
        let to = if is_merged {
            format.transfer_layout(aspect)
        } else {
            client.layout
        };
        if aspect == Aspect::Stencil && to.numeric.is_integer() {
            let bits = if client.is_bitmap() {
                1
            } else {
                to.fields[0].bits - u8::from(to.numeric.is_signed())
            };
            steps.mask = Some((1 << bits) - 1);
        }
        Self::new(
            format.transfer_layout(aspect),
            format.read_swizzle(),
            steps,
            Swizzle::IDENTITY,
            to,
        )
    }

    /// Returns the conversion if it changes only the encoding and order of the components.
    pub fn get_direct_conversion(&self) -> Option<&Conversion> {
        self.direct.as_ref()
    }

    /// Returns true if the conversion only clamps single floats, as an upload of depth values does.
    fn is_float_clamp(&self) -> bool {
        let single_float = Layout::array(1, 32, Numeric::Sfloat);
        let steps = &self.steps;
        [self.source_layout, self.destination_layout] == [single_float; 2]
            && [self.source_swizzle[0], self.destination_swizzle[0]] == [Swizzle::R; 2]
            && steps.clamp
            && steps.operations.is_none()
            && !steps.compute_luminance
    }

    /// `source` and `destination` must hold the same number of pixels.
    pub fn convert_pixels(&self, source: &[u8], destination: &mut [u8]) {
        const CHUNK_PIXELS: usize = 64;
        if let Some(conversion) = &self.direct {
            return conversion.convert_pixels(source, destination);
        }
        if self.is_float_clamp() {
            let words = source.as_chunks().0.iter();
            for (word, out) in words.zip(destination.as_chunks_mut().0) {
                *out = f32::from_ne_bytes(*word).clamp(0.0, 1.0).to_ne_bytes();
            }
            return;
        }
        let from_bytes = usize::from(self.source_layout.bytes);
        let to_bytes = usize::from(self.destination_layout.bytes);
        let mut texels: [Texel; CHUNK_PIXELS] = [[0.0; 4]; CHUNK_PIXELS];
        for (source, destination) in source
            .chunks(CHUNK_PIXELS * from_bytes)
            .zip(destination.chunks_mut(CHUNK_PIXELS * to_bytes))
        {
            let texels = &mut texels[..source.len() / from_bytes];
            self.source_layout.unpack_texels(source, texels);
            for texel in texels.iter_mut() {
                *texel = Swizzle::apply(self.source_swizzle, *texel, 0.0, 1.0);
                self.steps.apply(texel);
                *texel = Swizzle::apply(self.destination_swizzle, *texel, 0.0, 1.0);
            }
            self.destination_layout.pack_texels(texels, destination);
        }
    }
}
