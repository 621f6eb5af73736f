//! `Dirty::REBOUND_TEXTURES`: the texture units whose texture or sampler binding has changed.

use vitriol_format::Swizzle;

use crate::atoms::bindless;
use crate::context::Context;
use crate::context::texture::sampling::{cache_binding, convert_external_texture, get_binding_key};
use crate::core::{ChangedBindings, GlResult};
use crate::objects::Shared;
use crate::objects::texture::sampling::{BindingKey, CachedBinding, get_numeric_type};
use crate::objects::texture::target::Target;

pub(crate) fn update_rebound_textures(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let mut index = 0;
    while let Some(&used) = ctx.program.samplers.get(index) {
        if !ctx.texture.rebound.contains(used.unit as usize) {
            index += 1;
            continue;
        }
        let unit = used.unit as usize;
        let target = used.target;
        let handle = ctx.texture.get_bound_texture(unit, target);
        let texture = &shared.texture.textures[handle];
        if target == Target::Buffer {
            let format = texture.buffer_range.format.and_then(|format| {
                format
                    .sized
                    .native
                    .with_sampled_type(get_numeric_type(used.image))
            });
            let texels = format.and_then(|format| {
                Some((
                    texture.buffer_range.get_buffer_range(ctx, shared, format)?,
                    format,
                ))
            });
            let swizzle = texture
                .buffer_range
                .format
                .map_or(Swizzle::IDENTITY, |format| format.sample_swizzle());
            ctx.pipe
                .bind_texel_buffer(used.stage, used.slot, texels, swizzle);
        } else {
            if target == Target::External {
                convert_external_texture(ctx, shared, unit);
            }
            let key = BindingKey {
                is_fetched: used.is_fetched,
                ..get_binding_key(ctx, shared, unit, used.class)
            };
            let Some(CachedBinding { binding, .. }) = texture
                .cached_bindings
                .iter()
                .find(|cached| cached.key == key)
            else {
                cache_binding(ctx, shared, unit, handle, key)?;
                continue;
            };
            ctx.pipe
                .bind_texture(used.stage, used.slot, Some((&binding.0, &binding.1)));
        }
        index += 1;
    }
    ctx.texture.rebound = ChangedBindings::default();
    bindless::update_handles(ctx, shared)
}
