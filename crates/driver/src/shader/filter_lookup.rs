//! The level of detail and the filter of a texture lookup, for the passes that compute part of its result.

use vitriol_ir::*;
use vitriol_pipe::Filter;

use super::FilterKey;
use super::lower_sampler_state::get_gradients;

/// One lookup, whose `texture` has no projector.
pub struct FilterLookup<'a, 'm> {
    pub b: &'a Builder<'m>,
    pub texture: &'a Texture,
    pub image: ImageType,
    /// The texture coordinate, without the layer.
    pub coordinate: Expr,
    pub key: &'a FilterKey,
    /// A bit for each coordinate with `GL_CLAMP`, whose nearest texel is never a border texel.
    pub clamped: u8,
}

#[derive(Clone, Copy)]
pub enum Levels {
    /// `None` is the base level.
    One(Option<Expr>),
    /// The two levels around this one are interpolated.
    Between(Expr),
}

#[derive(Clone, Copy)]
pub struct FilterSelection {
    pub levels: Levels,
    /// The filter within a level is linear.
    pub is_linear: Expr,
}

impl FilterLookup<'_, '_> {
    pub fn select_filter(&self) -> FilterSelection {
        let b = self.b;
        let key = self.key;
        let lod = self.compute_lod();
        let [min_is_linear, mag_is_linear] =
            [key.min_filter, key.mag_filter].map(|filter| b.bool(filter == Filter::Linear));
        let is_linear = if key.min_filter == key.mag_filter {
            min_is_linear
        } else {
            b.select(self.is_positive(lod), min_is_linear, mag_is_linear)
        };
        let levels = match key.mip_filter {
            None => Levels::One(None),
            Some(Filter::Nearest) => {
                let nearest = b.op(Op::Ceil, &[b.sub(self.clamp_level(lod), b.float(0.5))]);
                Levels::One(Some(b.op(Op::Max, &[nearest, b.float(0.0)])))
            }
            Some(Filter::Linear) => Levels::Between(self.clamp_level(lod)),
        };
        FilterSelection { levels, is_linear }
    }

    pub fn is_positive(&self, value: Expr) -> Expr {
        self.b.op(Op::Greater, &[value, self.b.float(0.0)])
    }

    /// Returns the lookup's operands for the Vulkan sampler, changed to read `level`. `None` is the base level.
    pub fn select_level(&self, level: Option<Expr>) -> Texture {
        let b = self.b;
        let Some(level) = level else {
            return self.texture.clone();
        };
        // The sampler adds its bias to an explicit level too.
        let bias = b.float(f32::from_bits(self.key.lod_bias_bits));
        Texture {
            bias: None,
            gradients: None,
            min_lod: None,
            lod: Some(b.sub(level, bias)),
            ..self.texture.clone()
        }
    }

    /// Returns the size of `level` as floats. `None` is the base level.
    pub fn get_level_size(&self, level: Option<Expr>) -> Expr {
        let b = self.b;
        let size = b.texture(Texture::new(TextureOp::Size, self.texture.sampler, None));
        let mut size = b.truncate(size, self.image.dimension.coordinate_count());
        if let Some(level) = level {
            let shifted = b.op(Op::ShiftRight, &[size, b.convert(level, Scalar::Int)]);
            size = b.op(Op::Max, &[shifted, b.int(1)]);
        }
        b.convert(size, Scalar::Float)
    }

    /// Scales a coordinate or its derivative to the texels of an image of `size`.
    pub fn scale_to_texels(&self, value: Expr, size: Expr) -> Expr {
        match self.image.dimension {
            Dimension::Rect => value,
            _ => self.b.mul(value, size),
        }
    }

    /// Returns the level of detail after the biases and the sampler's range.
    fn compute_lod(&self) -> Expr {
        let b = self.b;
        let size = self.get_level_size(None);
        let from_gradients = |gradients: [Expr; 2]| {
            let lengths =
                gradients.map(|gradient| b.op(Op::Length, &[self.scale_to_texels(gradient, size)]));
            let anisotropy = b.float(f32::from_bits(self.key.max_anisotropy_bits).max(1.0));
            let major = b.div(b.op(Op::Max, &lengths), anisotropy);
            let scale = b.op(Op::Max, &[major, b.op(Op::Min, &lengths)]);
            // The logarithm of zero is undefined.
            b.op(Op::Log2, &[b.op(Op::Max, &[scale, b.float(1e-20)])])
        };
        let base_lod = get_gradients(b, self.texture, self.coordinate).map(from_gradients);
        let terms = [base_lod, self.texture.lod, self.texture.bias];
        let sampler_bias = b.float(f32::from_bits(self.key.lod_bias_bits));
        let lod = terms
            .into_iter()
            .flatten()
            .fold(sampler_bias, |sum, term| b.add(sum, term));
        let [min_lod, max_lod] = self
            .key
            .lod_range_bits
            .map(|bits| b.float(f32::from_bits(bits)));
        let lod = (self.texture.min_lod).map_or(lod, |clamp| b.op(Op::Max, &[lod, clamp]));
        b.op(Op::Clamp, &[lod, min_lod, max_lod])
    }

    fn clamp_level(&self, lod: Expr) -> Expr {
        let b = self.b;
        let level_count = b.texture(Texture::new(TextureOp::Levels, self.texture.sampler, None));
        let last_level = b.convert(b.sub(level_count, b.int(1)), Scalar::Float);
        b.op(Op::Clamp, &[lod, b.float(0.0), last_level])
    }
}
