//! Applies the sampler keys to texture lookups: `GL_CLAMP`, border colors, linear filters, non-seamless
//! cube maps, and the swizzles of shadow lookups and buffer textures.

use vitriol_ir::*;
use vitriol_pipe::Swizzle;

use super::filter_lookup::FilterLookup;
use super::{SamplerKey, VariantKey, lower_cube_seams};

pub fn lower(module: &mut Module, key: &VariantKey) {
    if key.sampler_keys.is_empty() {
        return;
    }
    lower_cube_seams::lower(module, key);
    pass::rewrite_expressions(module, |b, expr| {
        let ExprKind::Texture(texture) = b.kind_of(expr) else {
            return None;
        };
        let global = b.function().root_global(texture.sampler)?;
        let first_slot = b.module().globals[global].slot?;
        let lower_element = |element: u32| {
            let sampler_key = key.find_sampler_key(first_slot + element)?;
            lower_lookup(b, (*texture).clone(), sampler_key)
        };
        let ExprKind::Index(array, index) = b.kind_of(texture.sampler) else {
            return lower_element(0);
        };
        let constant_index = b.function().constant_index(index);
        if let Some(element) = constant_index {
            return lower_element(element);
        }
        // The elements of a dynamically indexed array may have different keys.
        let mut result = expr;
        for element in 0..b.type_of(array).flat_length() {
            if let Some(lowered) = lower_element(element) {
                let is_selected = b.op(
                    Op::Equal,
                    &[b.convert(index, Scalar::Uint), b.uint(element)],
                );
                result = b.select(is_selected, lowered, result);
            }
        }
        Some(result)
    });
}

/// Returns `None` if `sampler_key` does not affect the lookup.
fn lower_lookup(b: &Builder, mut texture: Texture, sampler_key: &SamplerKey) -> Option<Expr> {
    let Type::Sampler(image) = b.type_of(texture.sampler) else {
        return None;
    };
    match texture.op {
        TextureOp::Sample | TextureOp::Gather(_) => {}
        TextureOp::Fetch => {
            let swizzle = sampler_key.fetch_swizzle?;
            let texel = b.texture(texture);
            let [zero, one] = [0.0, 1.0].map(|value| b.convert(b.float(value), image.scalar));
            let channels = [0, 1, 2, 3].map(|channel| b.index_constant(texel, channel));
            return Some(b.construct_vector(&Swizzle::apply(swizzle, channels, zero, one)));
        }
        _ => return None,
    }
    // The depth texture mode `GL_ALPHA` does not zero a scalar result.
    let alpha = [Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::R];
    let swizzle = sampler_key
        .shadow_swizzle
        .filter(|_| texture.op == TextureOp::Sample && texture.reference.is_some())
        .filter(|swizzle| texture.depth_mode || *swizzle != alpha);
    // A cube map that is still bound as one is seamless, and ignores the wrap modes.
    let emulates_wrap = image.dimension != Dimension::Cube
        && (sampler_key.clamped != 0 || sampler_key.filter.is_some());
    if !emulates_wrap && swizzle.is_none() {
        return None;
    }
    if emulates_wrap {
        clamp_coordinate(b, &mut texture, image, sampler_key.clamped);
    }
    let mut result = b.texture(texture.clone());
    if texture.sparse == Some(SparseResult::Residency) {
        return Some(result);
    }
    if let Some(key) = sampler_key.filter.as_ref().filter(|_| emulates_wrap) {
        let lookup = FilterLookup {
            b,
            texture: &texture,
            image,
            coordinate: b.truncate(texture.coordinate?, image.dimension.coordinate_count()),
            key,
            clamped: sampler_key.clamped,
        };
        if key.is_format_unfiltered && texture.op == TextureOp::Sample {
            result = lookup.filter_texels();
        }
        if key.axes != 0 {
            result = lookup.apply_border(result);
        }
    }
    let Some(swizzle) = swizzle else {
        return Some(result);
    };
    let [zero, one] = [0.0, 1.0].map(|value| b.float(value));
    let channels = [b.index_constant(result, 0), zero, zero, one];
    let channels = Swizzle::apply(swizzle, channels, zero, one);
    Some(b.construct_vector(&channels[..b.type_of(result).row_count().into()]))
}

/// Returns the derivatives of `coordinate` that determine the level of detail of `texture`, or
/// `None` if no derivatives do.
pub fn get_gradients(b: &Builder, texture: &Texture, coordinate: Expr) -> Option<[Expr; 2]> {
    let has_implicit_lod = texture.op == TextureOp::Sample
        && texture.lod.is_none()
        && b.module().stage == Stage::Fragment;
    let compute_derivatives = || [Op::Dfdx, Op::Dfdy].map(|op| b.op(op, &[coordinate]));
    texture
        .gradients
        .or_else(|| has_implicit_lod.then(compute_derivatives))
}

/// Applies the projector, and then clamps the coordinates in the mask `clamped`.
fn clamp_coordinate(b: &Builder, texture: &mut Texture, image: ImageType, clamped: u8) {
    let Some(mut coordinate) = texture.coordinate else {
        return;
    };
    if let Some(projector) = texture.projector.take() {
        coordinate = b.div(coordinate, projector);
        texture.reference = texture
            .reference
            .map(|reference| b.div(reference, projector));
    }
    let component = |axis: u8| {
        let value = b.index_constant(coordinate, axis.into());
        if axis >= image.dimension.coordinate_count() || clamped >> axis & 1 == 0 {
            value
        } else if image.dimension == Dimension::Rect {
            let size = b.texture(Texture::new(TextureOp::Size, texture.sampler, None));
            b.op(
                Op::Clamp,
                &[
                    value,
                    b.float(0.0),
                    b.convert(b.index_constant(size, axis.into()), Scalar::Float),
                ],
            )
        } else {
            b.saturate(value)
        }
    };
    let components: Vec<_> = (0..image.coordinate_count()).map(component).collect();
    texture.coordinate = Some(b.construct_vector(&components));
}
