//! Reads of the color attachments: `inout` outputs, `gl_LastFragData`, and the destination of advanced blending.

use vitriol_ir::*;
use vitriol_pipe::Swizzle;

use super::{KeyFlags, VariantKey, emulated, get_pixel_coord, sample_id};

pub fn lower(module: &mut Module, key: &VariantKey) {
    if let Some(input) = module.find_built_in(BuiltIn::LastFragData, Storage::Input) {
        let copy = module.globals.push(Global::new(
            "",
            module.globals[input].ty.clone(),
            Storage::Private,
        ));
        pass::replace_global(module, input, |b| b.global(copy));
        pass::prepend_to_main(module, |b| initialize_from_attachments(b, copy, 0, 0, key));
    }
    let fetched: Vec<_> = (module.globals.iter_with_handles().filter(|(_, global)| {
        global.storage == Storage::Output && global.qualifiers.framebuffer_fetch
    }))
    .filter_map(|(id, global)| {
        Some((
            id,
            global.qualifiers.location?,
            global.qualifiers.component.unwrap_or(0),
        ))
    })
    .collect();
    for (output, location, component) in fetched {
        pass::prepend_to_main(module, |b| {
            initialize_from_attachments(b, output, location, component as u8, key)
        });
    }
}

/// Initializes each element of `variable` from the attachment at its location.
fn initialize_from_attachments(
    b: &Builder,
    variable: GlobalId,
    location: u32,
    component: u8,
    key: &VariantKey,
) {
    let variable_expr = b.global(variable);
    for index in 0..b.type_of(variable_expr).flat_length() {
        let lvalue = if b.type_of(variable_expr).is_array() {
            b.index_constant(variable_expr, index)
        } else {
            variable_expr
        };
        let ty = b.type_of(lvalue);
        let components: Vec<_> = (component..component + ty.row_count()).collect();
        b.store(
            lvalue,
            b.swizzle(
                read_attachment(
                    b,
                    location + index,
                    ty.scalar().unwrap_or(Scalar::Float),
                    key,
                ),
                &components,
            ),
        );
    }
}

/// Returns the four channels of `attachment` at this fragment, or zeros if the attachment is not
/// bound.
pub fn read_attachment(b: &Builder, attachment: u32, scalar: Scalar, key: &VariantKey) -> Expr {
    let Some(&(_, swizzle)) = key
        .fetch_attachments
        .iter()
        .find(|entry| u32::from(entry.0) == attachment)
    else {
        return b.zero(Type::Vector(scalar, 4));
    };
    let stored = read_stored_channels(b, attachment, scalar, key.flags);
    let [zero, one] = [0, 1].map(|value| b.convert(b.int(value), scalar));
    let channels = [0, 1, 2, 3].map(|channel| b.index_constant(stored, channel));
    b.construct_vector(&Swizzle::apply(swizzle, channels, zero, one))
}

/// Returns the texel of a bound `attachment` at this fragment, in the channels of its storage format.
pub fn read_stored_channels(b: &Builder, attachment: u32, scalar: Scalar, flags: KeyFlags) -> Expr {
    let image = emulated::declare_fetch_attachment(b, attachment, scalar, flags);
    // Reading the sample ID forces per-sample shading.
    let sample = flags
        .contains(KeyFlags::MULTISAMPLED_FETCH)
        .then(|| sample_id(b));
    b.new_variable(if flags.contains(KeyFlags::SAMPLED_FETCH) {
        let layer = if flags.contains(KeyFlags::LAYERED_FETCH) {
            b.built_in(BuiltIn::Layer, Storage::Input, "gl_Layer", Type::INT)
        } else {
            b.int(0)
        };
        b.texture(Texture {
            sample,
            ..Texture::new(
                TextureOp::Fetch,
                image,
                Some(b.construct_vector(&[get_pixel_coord(b), layer])),
            )
        })
    } else {
        b.texel(image, b.zero(Type::Vector(Scalar::Int, 2)), sample)
    })
}
