//! The color attachments that a fragment shader reads, for framebuffer fetch and for advanced blending.

use vitriol_pipe::*;

use super::GraphicsState;
use super::slots::Slots;
use super::staged_attachments::StagedAttachments;
use crate::command::Encoder;
use crate::pipeline::{Layout, iterate_attachments};
use crate::resource::image::{Image, View};
use crate::shader::{Binding, KeyFlags, VariantKey};

/// The indices of the attachments that the next draw reads.
fn get_read_attachments(state: &GraphicsState) -> impl Iterator<Item = u32> + use<> {
    iterate_attachments(state.program_info.fetched | u8::from(state.blends_in_shader()))
}

pub fn add_fetch_attachments(key: &mut VariantKey, state: &GraphicsState, layout: &Layout) {
    let framebuffer = &state.framebuffer;
    key.advanced_blend = state.blend.advanced.filter(|_| state.blends_in_shader());
    for attachment in get_read_attachments(state) {
        let Some(view) = &framebuffer.colors[attachment as usize] else {
            continue;
        };
        let swizzle = framebuffer.swizzles[attachment as usize].unwrap_or(Swizzle::IDENTITY);
        key.fetch_attachments.push((attachment as u8, swizzle));
        key.flags.set(
            KeyFlags::MULTISAMPLED_FETCH,
            View::of(view).image.desc.samples > 1,
        );
    }
    if !key.fetch_attachments.is_empty() && layout.samples_attachments {
        key.flags |= KeyFlags::SAMPLED_FETCH;
        key.flags.set(
            KeyFlags::LAYERED_FETCH,
            state.program_info.writes_layer && framebuffer.layers > 1,
        );
    }
}

#[derive(Default)]
pub struct AttachmentReads {
    pub staged: StagedAttachments,
    /// Bound in place of a missing input attachment, whose descriptor must not be null.
    dummy_attachment: Option<TextureView>,
}

impl AttachmentReads {
    pub fn bind_attachments(
        &mut self,
        encoder: &mut Encoder,
        state: &GraphicsState,
        layout: &Layout,
        slots: &mut Slots,
    ) -> Result<()> {
        let program_info = &state.program_info;
        let is_sampled = layout.samples_attachments;
        for attachment in
            iterate_attachments(program_info.fetched | u8::from(program_info.has_advanced_blend))
        {
            let is_read = get_read_attachments(state).any(|index| index == attachment);
            let view = match state.framebuffer.colors[attachment as usize].clone() {
                Some(view) if is_read => Some(self.get_readable_view(encoder, view, is_sampled)?),
                _ if is_sampled => None,
                _ => Some(self.get_dummy_attachment(encoder)?),
            };
            let view = view
                .map(|view| encoder.track_view(View::of(&view)))
                .transpose()?;
            let Binding {
                stage, kind, slot, ..
            } = Binding::for_fetch_attachment(attachment, is_sampled);
            slots.set_image(stage, kind, slot, view, slots.default_sampler.raw);
        }
        Ok(())
    }

    /// The view through which the shader reads `attachment`. A sampled one is always a 2D array.
    fn get_readable_view(
        &mut self,
        encoder: &mut Encoder,
        mut attachment: TextureView,
        is_sampled: bool,
    ) -> Result<TextureView> {
        let image = &View::of(&attachment).image;
        if image.desc.kind == TextureKind::D3 || image.is_1d() {
            attachment = self.staged.stage_attachment(encoder, &attachment)?;
        }
        if !is_sampled {
            return Ok(attachment);
        }
        let view = View::of(&attachment);
        view.image.get_view(&ViewDesc {
            usage: ViewUsage::Sampled(Aspect::Color),
            kind: TextureKind::D2Array,
            ..view.desc
        })
    }

    fn get_dummy_attachment(&mut self, encoder: &Encoder) -> Result<TextureView> {
        if let Some(view) = &self.dummy_attachment {
            return Ok(view.clone());
        }
        let format = Format::R8G8B8A8_UNORM;
        let image = Image::new(encoder.device, &TextureDesc::new_2d(format, 1, 1, 1))?;
        let view = image.get_view(&ViewDesc::single_layer(ViewUsage::Attachment, format, 0, 0))?;
        Ok(self.dummy_attachment.insert(view).clone())
    }
}
