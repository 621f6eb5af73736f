//! Copies of the color attachments that a fragment shader cannot read in place.
//!
//! No descriptor may view the slices of a 3D image as layers, and NVIDIA reads zeros from a 1D input attachment.
//! A render pass that reads such an attachment draws to a 2D array instead, which is copied from the
//! attachment before the pass and back to it afterwards.

use vitriol_pipe::*;

use super::textures::{Texels, copy_texels};
use crate::command::{Dirty, Encoder};
use crate::resource::image::{Image, View};

#[derive(Clone)]
struct StagedAttachment {
    original: TextureView,
    staging: TextureView,
}

#[cold]
fn copy_view(encoder: &mut Encoder, source: &TextureView, destination: &TextureView) {
    let View { image, desc, .. } = View::of(source);
    let [width, height, _] = image.desc.level_size(desc.first_level);
    let source = Texels {
        image,
        region: &Region {
            level: desc.first_level,
            origin: [0, 0, desc.first_layer],
            size: [width, height, desc.layers],
        },
        aspect: Aspect::Color,
    };
    let View { image, desc, .. } = View::of(destination);
    let result = copy_texels(
        encoder,
        source,
        image,
        desc.first_level,
        [0, 0, desc.first_layer],
    );
    encoder.record_result(result);
}

/// The staged attachments that the bound program reads.
#[derive(Default)]
pub struct StagedAttachments(Vec<StagedAttachment>);

impl StagedAttachments {
    fn find_staging_view(&self, original: &TextureView) -> Option<&TextureView> {
        let staged = self.0.iter().find(|staged| staged.original == *original)?;
        Some(&staged.staging)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The staging view that render passes draw to in place of `original`, from the next one on.
    pub fn stage_attachment(
        &mut self,
        encoder: &mut Encoder,
        original: &TextureView,
    ) -> Result<TextureView> {
        if let Some(staging) = self.find_staging_view(original) {
            return Ok(staging.clone());
        }
        let View { image, desc, .. } = View::of(original);
        let [width, height, _] = image.desc.level_size(desc.first_level);
        let kind = TextureKind::D2Array;
        let image_desc = TextureDesc {
            kind,
            layers: desc.layers,
            ..TextureDesc::new_2d(desc.format, width, height, 1)
        };
        let view_desc = ViewDesc {
            kind,
            first_level: 0,
            first_layer: 0,
            ..*desc
        };
        let staging = Image::new(encoder.device, &image_desc)?.get_view(&view_desc)?;
        let staged = StagedAttachment {
            original: original.clone(),
            staging: staging.clone(),
        };
        self.0.push(staged);
        encoder.dirty |= Dirty::PASS;
        Ok(staging)
    }

    /// Fills the staging images for the render pass that begins next, and returns the framebuffer with them. Returns
    /// `None` if no attachment of `framebuffer` is staged.
    #[inline]
    pub fn load_attachments(
        &mut self,
        encoder: &mut Encoder,
        framebuffer: &Framebuffer,
    ) -> Option<Framebuffer> {
        let colors = &framebuffer.colors;
        self.0
            .retain(|staged| colors.iter().flatten().any(|view| *view == staged.original));
        if self.0.is_empty() {
            return None;
        }
        encoder.end_pass();
        for staged in &self.0 {
            copy_view(encoder, &staged.original, &staged.staging);
        }
        let mut framebuffer = framebuffer.clone();
        for view in framebuffer.colors.iter_mut().flatten() {
            *view = self.find_staging_view(view).unwrap_or(view).clone();
        }
        Some(framebuffer)
    }

    /// Copies what the open render pass draws to the attachments themselves, when it ends.
    #[inline]
    pub fn store_after_pass(&self, encoder: &mut Encoder) {
        for attachment in &self.0 {
            let StagedAttachment { original, staging } = attachment.clone();
            encoder.defer_until_pass_ends(move |encoder| copy_view(encoder, &staging, &original));
        }
    }
}
