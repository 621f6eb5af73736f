//! `Dirty::REBOUND_IMAGES`: the image units whose binding has changed.

use crate::atoms::bindless;
use crate::context::Context;
use crate::core::{ChangedBindings, GlResult};
use crate::objects::Shared;
use crate::objects::texture::sampling::get_numeric_type;
use crate::objects::texture::target::Target;

pub(crate) fn update_rebound_images(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    for used in ctx
        .program
        .images
        .iter()
        .filter(|used| ctx.texture.rebound_images.contains(used.unit as usize))
    {
        let unit = &ctx.texture.image_units[used.unit as usize];
        let declared = Target::from_image_type(used.image);
        // If the shader's component type differs from the format's, the access is undefined in GL and invalid in
        // Vulkan.
        let types_match = unit
            .format
            .native
            .has_sampled_type(get_numeric_type(used.image));
        if declared == Target::Buffer {
            let texels = unit.get_texel_buffer(ctx, shared).filter(|_| types_match);
            ctx.pipe.bind_image_buffer(used.stage, used.slot, texels);
        } else {
            let view = unit
                .get_or_create_view(ctx, shared, declared)?
                .filter(|_| types_match);
            ctx.pipe.bind_image(used.stage, used.slot, view);
        }
    }
    ctx.texture.rebound_images = ChangedBindings::default();
    bindless::update_handles(ctx, shared)
}
