//! Derives the variant key, push constants and tables from the state that shaders emulate.

use ash::vk;
use vitriol_format::Numeric;
use vitriol_pipe::*;

use super::GraphicsState;
use super::attachment_reads::add_fetch_attachments;
use super::emulation;
use super::slots::Slots;
use crate::command::Encoder;
use crate::device::Device;
use crate::pipeline::{Layout, PUSH_RANGE};
use crate::resource::image::View;
use crate::shader::{
    Binding, KeyFlags, PrimitiveClass, ProgramInfo, PushConstant, PushConstants, SamplerKey,
    Tables, VariantKey,
};

#[derive(Default)]
pub struct ShaderEmulation {
    sampler_keys: [[SamplerKey; MAX_SAMPLERS]; Stage::COUNT],
    /// A bit for each slot whose sampler key is not the default.
    emulated_sampler_mask: [u32; Stage::COUNT],
}

impl ShaderEmulation {
    #[inline(always)]
    pub fn is_sampler_emulated(&self, stage: Stage, slot: u32) -> bool {
        self.emulated_sampler_mask[stage as usize] >> slot & 1 != 0
    }

    /// Returns true if the slot's sampler key changed.
    pub fn set_sampler_key(&mut self, stage: Stage, slot: u32, sampler_key: SamplerKey) -> bool {
        let emulated_sampler_mask = &mut self.emulated_sampler_mask[stage as usize];
        let is_plain = sampler_key == SamplerKey::default();
        *emulated_sampler_mask =
            *emulated_sampler_mask & !(1 << slot) | u32::from(!is_plain) << slot;
        std::mem::replace(
            &mut self.sampler_keys[stage as usize][slot as usize],
            sampler_key,
        ) != sampler_key
    }

    pub fn add_sampler_keys(&self, key: &mut VariantKey, program_info: &ProgramInfo) {
        for (index, stage) in Stage::ALL.into_iter().enumerate() {
            for slot in crate::util::iterate_set_bits(
                (self.emulated_sampler_mask[index] & program_info.samplers[index]).into(),
            ) {
                let mut sampler_key = self.sampler_keys[index][slot];
                let reads_four = program_info.depth_mode_samplers[index] & 1 << slot != 0;
                sampler_key
                    .shadow_swizzle
                    .take_if(|swizzle| !reads_four && swizzle[0] == Swizzle::R);
                key.sampler_keys
                    .extend((sampler_key != SamplerKey::default()).then_some((
                        stage,
                        slot as u8,
                        sampler_key,
                    )));
            }
        }
    }

    pub fn build_variant_key(
        &self,
        device: &Device,
        state: &GraphicsState,
        layout: &Layout,
    ) -> VariantKey {
        let program_info = &state.program_info;
        let shading = &state.shading;
        let rasterizer = &state.rasterizer;
        let primitive_class = state.get_primitive_class();
        let polygons_as = |mode| {
            primitive_class == PrimitiveClass::Polygons && rasterizer.polygon_mode.contains(&mode)
        };
        let points = primitive_class == PrimitiveClass::Points || polygons_as(PolygonMode::Point);
        let clamps = |view: &TextureView| {
            matches!(
                View::of(view).desc.format.numeric(),
                Numeric::Unorm | Numeric::Srgb
            )
        };
        let has_clip_control = device.adapter.features.clip_control.depth_clip_control == vk::TRUE;
        let has_sample_shading = device
            .capabilities
            .features
            .contains(Features::SAMPLE_SHADING);

        let mut key = VariantKey::default();
        let flags = [
            (KeyFlags::USER_CLIP_PLANES, shading.clip_enables != 0),
            (KeyFlags::POINT_SIZE, points),
            (
                KeyFlags::REMAP_DEPTH,
                !has_clip_control && !rasterizer.depth_zero_to_one,
            ),
            (KeyFlags::FLAT_SHADE, shading.flat_shade),
            (KeyFlags::TWO_SIDED, shading.two_sided_color),
            (
                KeyFlags::PER_SAMPLE,
                state.multisample.sample_shading && state.is_multisampled(),
            ),
            (
                KeyFlags::CENTER_SAMPLED,
                state.is_center_sampled()
                    && primitive_class != PrimitiveClass::Lines
                    && has_sample_shading,
            ),
            (
                KeyFlags::ALPHA_TEST,
                shading.alpha_test != CompareFunction::Always,
            ),
            (
                KeyFlags::CLAMP_COLOR,
                shading.clamp_fragment_color
                    && !state.color_attachments().iter().flatten().all(clamps),
            ),
            (
                KeyFlags::POLYGON_STIPPLE,
                shading.polygon_stipple && polygons_as(PolygonMode::Fill),
            ),
            (
                KeyFlags::SMOOTH_POINTS,
                shading.point_smooth
                    && primitive_class == PrimitiveClass::Points
                    && !state.is_multisampled(),
            ),
        ];
        flags
            .into_iter()
            .for_each(|(flag, is_set)| key.flags.set(flag, is_set));
        key.flags
            .set(KeyFlags::FLIPPED, state.framebuffer.is_flipped);
        key.flags.set(
            KeyFlags::SAMPLE_LOCATIONS,
            state.get_sample_locations().is_some(),
        );
        key.flags &= program_info.flags;
        emulation::add_emulation_to_key(&mut key, device, state);
        if program_info.has_advanced_blend || program_info.fetched != 0 {
            add_fetch_attachments(&mut key, state, layout);
        }
        if points && program_info.reads_texture_coordinates {
            key.sprite_coordinates = shading.sprite_coordinates;
        }
        if program_info.broadcasts_color {
            key.last_broadcast = state.color_attachments().len().saturating_sub(1) as u8;
        }
        for (index, swizzle) in state.framebuffer.swizzles.iter().enumerate() {
            key.alpha_to_red |=
                u8::from(matches!(swizzle, Some([Swizzle::Zero, .., Swizzle::R]))) << index;
        }
        if program_info.needs_control_stage {
            key.patch_vertices = state.patch.vertices as u8;
        }
        self.add_sampler_keys(&mut key, program_info);
        key
    }
}

/// Returns false if [`ShaderEmulation::build_variant_key`] gives lines and polygons the same key. CAD programs
/// alternate between the two.
pub fn lines_need_own_key(state: &GraphicsState) -> bool {
    state.rasterizer.polygon_mode.contains(&PolygonMode::Point)
        || state.shading.polygon_stipple
        || state.is_center_sampled()
        || state.may_need_emulation()
}

/// Uploads and binds the state that is too large for push constants.
pub fn upload_tables(
    encoder: &mut Encoder,
    state: &GraphicsState,
    slots: &mut Slots,
) -> Result<()> {
    let enabled = |planes: [[f32; 4]; MAX_CLIP_PLANES]| {
        std::array::from_fn(|plane| {
            if state.shading.clip_enables & 1 << plane != 0 {
                planes[plane]
            } else {
                [0.0; 4]
            }
        })
    };
    let eye_planes = enabled(state.clip_planes.eye);
    let clip_planes = enabled(state.clip_planes.clip);
    let tables = Tables {
        sample_locations: Tables::pack_sample_locations(
            state.get_sample_locations(),
            state.framebuffer.samples,
        ),
        eye_planes,
        clip_planes,
        stipple: state.orient_stipple(),
    };
    let limits = &encoder.device.capabilities.limits;
    let alignment = limits
        .uniform_buffer_alignment
        .max(limits.storage_buffer_alignment);
    let slice = encoder.upload_bytes(bytemuck::bytes_of(&tables), alignment.into())?;
    encoder.counters.bytes_uploaded += slice.size;
    let Binding {
        stage, kind, slot, ..
    } = Binding::for_tables(encoder.device.tables_kind);
    slots.set_buffer(stage, kind, slot, slice);
    Ok(())
}

pub fn build_push_constants(device: &Device, state: &GraphicsState) -> PushConstants {
    let [min_limit, max_limit] = device.capabilities.limits.point_sizes;
    let shading = &state.shading;
    let [min_size, max_size] = shading
        .point_size_range
        .map(|size| size.max(min_limit).min(max_limit));
    let values = [
        (
            PushConstant::PointSize,
            shading.point_size.max(min_size).min(max_size).to_bits(),
        ),
        (
            PushConstant::ProgramPointSize,
            shading.program_point_size.into(),
        ),
        (PushConstant::MinPointSize, min_size.to_bits()),
        (PushConstant::MaxPointSize, max_size.to_bits()),
        (PushConstant::ClipEnables, shading.clip_enables.into()),
        (
            PushConstant::ClampVertexColor,
            shading.clamp_vertex_color.into(),
        ),
        (PushConstant::AlphaTest, shading.alpha_test as u32),
        (
            PushConstant::AlphaReference,
            shading.alpha_reference.to_bits(),
        ),
        (
            PushConstant::ClampTestedAlpha,
            shading.clamp_fragment_color.into(),
        ),
        (
            PushConstant::FramebufferHeight,
            (state.framebuffer.height as f32).to_bits(),
        ),
        (
            PushConstant::FlipPointCoord,
            (shading.sprite_origin_upper_left != state.framebuffer.is_flipped).into(),
        ),
        (
            PushConstant::ForcedSampleMask,
            if state.is_multisampled() { 0 } else { u32::MAX },
        ),
    ];
    let mut words = PushConstants::default();
    values
        .into_iter()
        .for_each(|(word, value)| words[word as usize] = value);
    let levels = state
        .patch
        .default_outer
        .iter()
        .chain(&state.patch.default_inner);
    words[PushConstant::OuterLevel0 as usize..]
        .iter_mut()
        .zip(levels)
        .for_each(|(word, level)| *word = level.to_bits());
    if state.may_need_emulation() {
        emulation::write_push_constants(&mut words, device, state);
    }
    words
}

pub fn push_draw_parameters(
    encoder: &mut Encoder,
    layout: &Layout,
    first_draw_id: u32,
    view: u32,
    draw: &Draw,
) {
    let base_vertex_mask = if draw.indexed { u32::MAX } else { 0 };
    push_words(
        encoder,
        layout,
        PushConstant::FirstDrawId,
        &[
            first_draw_id,
            base_vertex_mask,
            draw.primitive_shift.into(),
            view,
        ],
    );
}

pub fn push_words(encoder: &mut Encoder, layout: &Layout, first: PushConstant, words: &[u32]) {
    let layout = layout.pipeline;
    let bytes = bytemuck::cast_slice::<_, u8>(words);
    // SAFETY: the words are within `PUSH_RANGE`, and the device owns the layout.
    unsafe {
        record!(
            encoder,
            raw.cmd_push_constants(layout, PUSH_RANGE.stage_flags, first as u32 * 4, &bytes)
        )
    };
}
