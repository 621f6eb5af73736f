//! Records fixed-function state, one value at a time and only where it has changed.

use ash::vk;
use smallvec::SmallVec;
use vitriol_pipe::*;

use super::GraphicsState;
use super::emulation::{DeviceDepthBias, LineRasterization, PolygonOffset};
use crate::command::{Dirty, Encoder};
use crate::device::{ShaderPath, get_sample_position};
use crate::pipeline::{ExtendedState, VariantPointer, iterate_vertex_bindings};
use crate::resource::image::View;
use crate::shader::PushConstants;
use crate::util::convert;

/// The state that every Vulkan 1.3 device sets dynamically.
#[derive(Default)]
struct CoreState {
    topology: Topology,
    restart: bool,
    viewports: Vec<[f32; 6]>,
    scissors: Vec<vk::Rect2D>,
    blend_constant: [f32; 4],
    depth_test: bool,
    depth_write: bool,
    depth_compare: CompareFunction,
    depth_bounds: Option<[f32; 2]>,
    stencil_test: bool,
    stencil: [StencilFace; 2],
    discard: bool,
    cull: CullMode,
    counter_clockwise: bool,
    bias_enabled: bool,
    bias: DeviceDepthBias,
    line_width: f32,
    stipple: (u16, u16),
    /// With the sample count that they are for.
    sample_locations: Option<(SampleLocations, u32)>,
}

/// The state that was last recorded in the command buffer.
#[derive(Default)]
pub struct EmittedState {
    /// False until the batch's first draw has recorded all state.
    pub is_valid: bool,
    core: CoreState,
    pub extended: ExtendedState,
    pub push_constants: Option<PushConstants>,
    /// A bit for each stage of the last program.
    pub stages: u8,
    /// The variant whose shader objects are bound.
    pub variant: Option<VariantPointer>,
    pub pipeline: vk::Pipeline,
    pub compute_pipeline: vk::Pipeline,
}

impl EmittedState {
    pub fn invalidate(&mut self) {
        self.is_valid = false;
        self.push_constants = None;
        self.variant = None;
        self.pipeline = vk::Pipeline::null();
        self.compute_pipeline = vk::Pipeline::null();
    }
}

/// Stores a value in the emitted state, and returns true if it must be recorded.
macro_rules! changed {
    ($emitted:ident.$group:ident.$field:ident = $value:expr) => {{
        let value = $value;
        let differs = !$emitted.is_valid || $emitted.$group.$field != value;
        if differs {
            $emitted.$group.$field = value;
        }
        differs
    }};
}

/// Like `changed`, for state that is static in monolithic pipelines.
macro_rules! changed_extended {
    ($encoder:ident, $emitted:ident.$field:ident = $value:expr) => {
        changed!($emitted.extended.$field = $value) && is_extended_state_dynamic($encoder)
    };
}

/// Returns false, and requests a new pipeline, if pipelines contain the extended state.
fn is_extended_state_dynamic(encoder: &mut Encoder) -> bool {
    let is_dynamic = encoder.device.path != ShaderPath::Pipelines;
    if !is_dynamic {
        encoder.dirty |= Dirty::SHADERS;
    }
    is_dynamic
}

/// Stores `value` in `element`, and returns true if that changed it.
#[inline(always)]
fn store_if_changed<T: PartialEq>(element: &mut T, value: T) -> bool {
    let differs = *element != value;
    if differs {
        *element = value;
    }
    differs
}

/// Resizes `list` to `length`, and returns true if that changed it.
#[inline(always)]
fn resize_if_changed<T: Clone + Default>(list: &mut Vec<T>, length: usize) -> bool {
    let differs = list.len() != length;
    if differs {
        list.resize(length, T::default());
    }
    differs
}

fn record_depth_bias(encoder: &mut Encoder, bias: DeviceDepthBias) {
    if !bias.is_absolute {
        // SAFETY: core dynamic state, which refers to no object.
        return unsafe {
            record!(
                encoder,
                raw.cmd_set_depth_bias(bias.constant, bias.clamp, bias.slope)
            )
        };
    }
    encoder.batch.main.push(move |executor| {
        let mut representation = vk::DepthBiasRepresentationInfoEXT::default()
            .depth_bias_representation(vk::DepthBiasRepresentationEXT::FLOAT);
        let info = vk::DepthBiasInfoEXT::default()
            .depth_bias_constant_factor(bias.constant)
            .depth_bias_clamp(bias.clamp)
            .depth_bias_slope_factor(bias.slope)
            .push_next(&mut representation);
        // SAFETY: a bias is absolute only if the device has `floatRepresentation`.
        unsafe {
            (executor.device.depth_bias.fp().cmd_set_depth_bias2_ext)(executor.commands, &info)
        };
    });
}

fn record_depth_bounds(encoder: &mut Encoder, bounds: Option<[f32; 2]>) {
    // SAFETY: core dynamic state, which refers to no object.
    unsafe {
        record!(
            encoder,
            raw.cmd_set_depth_bounds_test_enable(bounds.is_some())
        )
    };
    if let Some([min, max]) = bounds.map(|bounds| bounds.map(convert::clamp_depth)) {
        // SAFETY: core dynamic state, which refers to no object.
        unsafe { record!(encoder, raw.cmd_set_depth_bounds(min, max)) };
    }
}

fn record_sample_locations(encoder: &mut Encoder, locations: Option<(SampleLocations, u32)>) {
    if !(encoder.device.capabilities.features).contains(Features::SAMPLE_LOCATIONS) {
        return;
    }
    // SAFETY: with this feature the state is dynamic, and it refers to no object.
    unsafe {
        record!(
            encoder,
            dynamic.cmd_set_sample_locations_enable(locations.is_some())
        )
    };
    let Some((SampleLocations { grid, offsets }, sample_count)) = locations else {
        return;
    };
    encoder.batch.main.push(move |executor| {
        let [width, height] = grid.map(u32::from);
        let locations = offsets.map(|offset| {
            let [x, y] = offset.map(|steps| f32::from(steps) / SampleLocations::STEP_COUNT);
            vk::SampleLocationEXT { x, y }
        });
        let info = vk::SampleLocationsInfoEXT::default()
            .sample_locations_per_pixel(convert::samples(sample_count))
            .sample_location_grid_size(vk::Extent2D { width, height })
            .sample_locations(&locations[..(width * height * sample_count) as usize]);
        let functions = executor.device.sample_locations.fp();
        // SAFETY: the device has the extension, and the grid divides its maximum for the sample count.
        unsafe { (functions.cmd_set_sample_locations_ext)(executor.commands, &info) };
    });
}

/// The distance in pixels from the pixel center to the isolated sample.
fn get_viewport_offset(state: &GraphicsState) -> [f32; 2] {
    let Some(sample) = state.isolated_sample else {
        return [0.0; 2];
    };
    get_sample_position(state.framebuffer.samples, sample).map(|coordinate| coordinate - 0.5)
}

impl EmittedState {
    /// Records the state that never changes, but has no default with shader objects.
    pub fn record_fixed_state(encoder: &mut Encoder) {
        if encoder.device.path == ShaderPath::Objects {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_tessellation_domain_origin(
                        vk::TessellationDomainOrigin::LOWER_LEFT
                    )
                )
            };
            if encoder.device.adapter.features.feedback.geometry_streams == vk::TRUE {
                // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
                unsafe { record!(encoder, dynamic.cmd_set_rasterization_stream(0)) };
            }
        }
    }

    pub fn record_assembly(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let topology = state.assembly.topology;
        let restart = state.assembly.primitive_restart;
        if changed!(self.core.topology = topology) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe {
                record!(
                    encoder,
                    raw.cmd_set_primitive_topology(convert::topology(topology))
                )
            };
        }
        if changed!(self.core.restart = restart) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_primitive_restart_enable(restart)) };
        }
        let vertices = state.patch.vertices.max(1);
        if changed_extended!(encoder, self.patch_vertices = vertices) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe { record!(encoder, dynamic.cmd_set_patch_control_points(vertices)) };
        }
    }

    pub fn record_viewports(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let whole = state.framebuffer_rect();
        let [min_bound, max_bound] = encoder.device.capabilities.limits.viewport_bounds;
        let [x_offset, y_offset] = get_viewport_offset(state);
        let polygon_offset = PolygonOffset::new(encoder.device, state);
        let convert_viewport = |viewport: &Viewport| {
            let viewport = &state.orient_viewport(viewport);
            // Vulkan does not allow an empty viewport, so an empty scissor is used instead.
            let is_empty = !(viewport.width > 0.0 && viewport.height.abs() > 0.0);
            if is_empty || state.emulates_discard && state.rasterizer.discard {
                return ([0.0, 0.0, 1.0, 1.0, 0.0, 1.0], vk::Rect2D::default());
            }
            let x = (viewport.x + x_offset)
                .max(min_bound)
                .min(max_bound - viewport.width);
            let y = (viewport.y + y_offset)
                .max(min_bound - viewport.height.min(0.0))
                .min(max_bound - viewport.height.max(0.0));
            let [near, far] = polygon_offset.shift_depth_range(viewport);
            (
                [x, y, viewport.width, viewport.height, near, far],
                convert::rect(whole.intersect(viewport.scissor.unwrap_or(whole))),
            )
        };
        let fallback = [Viewport::default()];
        let viewports_in_use = if state.viewports.is_empty() {
            &fallback
        } else {
            &state.viewports[..]
        };
        let emitted = &mut self.core;
        let is_new = resize_if_changed(&mut emitted.viewports, viewports_in_use.len())
            | resize_if_changed(&mut emitted.scissors, viewports_in_use.len())
            | !self.is_valid;
        let mut new_viewports = is_new;
        let mut new_scissors = is_new;
        for (index, viewport) in viewports_in_use.iter().enumerate() {
            let (viewport, scissor) = convert_viewport(viewport);
            new_viewports |= store_if_changed(&mut emitted.viewports[index], viewport);
            new_scissors |= store_if_changed(&mut emitted.scissors[index], scissor);
        }
        if new_viewports {
            let raw = |&[x, y, width, height, min_depth, max_depth]: &[f32; 6]| vk::Viewport {
                x,
                y,
                width,
                height,
                min_depth,
                max_depth,
            };
            let viewports: SmallVec<[_; 1]> = self.core.viewports.iter().map(raw).collect();
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_viewport_with_count(&viewports)) };
        }
        if new_scissors {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_scissor_with_count(&self.core.scissors)) };
        }
    }

    pub fn record_blend(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let blend = &state.blend;
        let outputs = state.program_info.outputs;
        // A logic operation disables blending, also where the shader applies it.
        let in_shader = state.blends_in_shader() || blend.logic.is_some();
        // Vulkan requires this state for at least one attachment.
        let count = state.color_attachments().len().max(1);
        let emitted = &mut self.extended;
        let is_new = resize_if_changed(&mut emitted.blend_enables, count)
            | resize_if_changed(&mut emitted.blend_equations, count)
            | resize_if_changed(&mut emitted.write_masks, count)
            | !self.is_valid;
        let mut new_enables = is_new;
        let mut new_equations = is_new;
        let mut new_masks = is_new;
        for (index, target) in blend.targets[..count].iter().enumerate() {
            let can_blend = |view: &TextureView| {
                encoder
                    .device
                    .format_supports(View::of(view).desc.format, FormatUses::BLENDED)
            };
            let enabled = target.enabled
                && !in_shader
                && state.framebuffer.colors[index]
                    .as_ref()
                    .is_some_and(can_blend);
            new_enables |= store_if_changed(&mut emitted.blend_enables[index], enabled.into());
            // An unused equation is not updated, which saves a command when blending is enabled
            // again.
            if enabled {
                new_equations |= store_if_changed(
                    &mut emitted.blend_equations[index],
                    [target.color, target.alpha],
                );
            }
            let mask = if outputs & 1 << index != 0 {
                target.write_mask
            } else {
                ColorMask::empty()
            };
            new_masks |=
                store_if_changed(&mut emitted.write_masks[index], convert::color_mask(mask));
        }
        let logic = blend
            .logic
            .filter(|_| encoder.device.adapter.features.core.logic_op == vk::TRUE);
        let constant = blend.constant;
        if new_enables && is_extended_state_dynamic(encoder) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_color_blend_enable(0, &self.extended.blend_enables)
                )
            };
        }
        if new_equations && is_extended_state_dynamic(encoder) {
            let equations: SmallVec<[_; MAX_COLOR_ATTACHMENTS]> = self
                .extended
                .blend_equations
                .iter()
                .copied()
                .map(ExtendedState::convert_blend_equation)
                .collect();
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe { record!(encoder, dynamic.cmd_set_color_blend_equation(0, &equations)) };
        }
        if new_masks && is_extended_state_dynamic(encoder) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_color_write_mask(0, &self.extended.write_masks)
                )
            };
        }
        if changed_extended!(encoder, self.logic = logic) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe { record!(encoder, dynamic.cmd_set_logic_op_enable(logic.is_some())) };
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_logic_op(convert::logic_operation(
                        logic.unwrap_or(LogicOperation::Copy)
                    ))
                )
            };
        }
        if changed!(self.core.blend_constant = constant) {
            // SAFETY: the executor has exclusive access to its command buffer.
            encoder.batch.main.push(move |executor| unsafe {
                executor
                    .device
                    .raw
                    .cmd_set_blend_constants(executor.commands, &constant)
            });
        }
    }

    pub fn record_depth_stencil(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let DepthStencilState {
            depth_test,
            depth_write,
            stencil,
            depth_bounds,
        } = state.depth_stencil;
        if changed!(self.core.depth_bounds = depth_bounds) {
            record_depth_bounds(encoder, depth_bounds);
        }
        if encoder.has_read_only_attachment() {
            encoder.dirty |= Dirty::ATTACHMENTS;
        }
        if changed!(self.core.depth_test = depth_test.is_some()) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_depth_test_enable(depth_test.is_some())) };
        }
        if changed!(self.core.depth_write = depth_write) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_depth_write_enable(depth_write)) };
        }
        if changed!(self.core.depth_compare = depth_test.unwrap_or(self.core.depth_compare)) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe {
                record!(
                    encoder,
                    raw.cmd_set_depth_compare_op(convert::compare(self.core.depth_compare))
                )
            };
        }
        if changed!(self.core.stencil_test = stencil.is_some()) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_stencil_test_enable(stencil.is_some())) };
        }
        if changed!(self.core.stencil = stencil.unwrap_or(self.core.stencil)) {
            for (side, face) in [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]
                .into_iter()
                .zip(self.core.stencil)
            {
                let [fail, pass, depth_fail] =
                    [face.fail, face.pass, face.depth_fail].map(convert::stencil_operation);
                // SAFETY: core dynamic state, which refers to no object.
                unsafe {
                    record!(
                        encoder,
                        raw.cmd_set_stencil_op(
                            side,
                            fail,
                            pass,
                            depth_fail,
                            convert::compare(face.compare)
                        )
                    )
                };
                // SAFETY: core dynamic state, which refers to no object.
                unsafe {
                    record!(
                        encoder,
                        raw.cmd_set_stencil_reference(side, face.reference.into())
                    )
                };
                // SAFETY: core dynamic state, which refers to no object.
                unsafe {
                    record!(
                        encoder,
                        raw.cmd_set_stencil_compare_mask(side, face.compare_mask.into())
                    )
                };
                // SAFETY: core dynamic state, which refers to no object.
                unsafe {
                    record!(
                        encoder,
                        raw.cmd_set_stencil_write_mask(side, face.write_mask.into())
                    )
                };
            }
        }
    }

    pub fn record_rasterizer(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let rasterizer = &state.rasterizer;
        let features = &encoder.device.adapter.features;
        let discard = rasterizer.discard && !state.emulates_discard;
        if changed!(self.core.discard = discard) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_rasterizer_discard_enable(discard)) };
        }
        let counter_clockwise = rasterizer.front_counter_clockwise != state.framebuffer.is_flipped;
        if changed!(self.core.counter_clockwise = counter_clockwise) {
            // Row 0 is the top in Vulkan and the bottom in GL, so the winding is reversed.
            let face = if counter_clockwise {
                vk::FrontFace::CLOCKWISE
            } else {
                vk::FrontFace::COUNTER_CLOCKWISE
            };
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_front_face(face)) };
        }
        self.record_faces(encoder, state);

        if changed!(self.core.bias = PolygonOffset::new(encoder.device, state).device_bias) {
            record_depth_bias(encoder, self.core.bias);
        }
        if changed_extended!(encoder, self.depth_clamp = rasterizer.depth_clamp) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_depth_clamp_enable(rasterizer.depth_clamp)
                )
            };
            // Vulkan clips depth whenever it does not clamp, but lavapipe requires this to be set
            // explicitly with shader objects. The extra command is rare, so it applies to all
            // drivers.
            if encoder.device.path == ShaderPath::Objects
                && features.depth_clip.depth_clip_enable == vk::TRUE
            {
                // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
                unsafe {
                    record!(
                        encoder,
                        dynamic.cmd_set_depth_clip_enable(!rasterizer.depth_clamp)
                    )
                };
            }
        }
        if features.clip_control.depth_clip_control == vk::TRUE
            && changed_extended!(
                encoder,
                self.depth_zero_to_one = rasterizer.depth_zero_to_one
            )
        {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_depth_clip_negative_one_to_one(!rasterizer.depth_zero_to_one)
                )
            };
        }
        if features.provoking.provoking_vertex_last == vk::TRUE {
            let mode =
                vk::ProvokingVertexModeEXT::from_raw(rasterizer.provoking_vertex_last.into());
            let per_pass = encoder
                .device
                .adapter
                .properties
                .provoking
                .provoking_vertex_mode_per_pipeline
                == vk::FALSE;
            if per_pass && self.is_valid && mode != self.extended.provoking_vertex {
                encoder.dirty |= Dirty::PASS;
            }
            if changed_extended!(encoder, self.provoking_vertex = mode) {
                // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
                unsafe { record!(encoder, dynamic.cmd_set_provoking_vertex_mode(mode)) };
            }
        }
        self.record_lines(encoder, state);
    }

    /// Culls faces, and sets the polygon mode of those that remain.
    fn record_faces(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let cull = state.rasterizer.cull;
        let mode = match encoder.device.adapter.features.core.fill_mode_non_solid {
            vk::TRUE => state.get_polygon_mode(),
            _ => PolygonMode::Fill,
        };
        let biased = state.has_polygon_offset();
        if changed!(self.core.cull = cull) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_cull_mode(convert::cull(cull))) };
        }
        if changed_extended!(encoder, self.polygon_mode = mode) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_polygon_mode(convert::polygon_mode(mode))
                )
            };
        }
        if changed!(self.core.bias_enabled = biased) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_depth_bias_enable(biased)) };
        }
    }

    fn record_lines(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let LineRasterization {
            mode,
            width,
            stipple,
            ..
        } = LineRasterization::new(encoder.device, state);
        if changed!(self.core.line_width = width) {
            // SAFETY: core dynamic state, which refers to no object.
            unsafe { record!(encoder, raw.cmd_set_line_width(self.core.line_width)) };
        }
        if !encoder.device.has_line_modes {
            return;
        }
        let mode = mode.unwrap_or_default();
        if changed_extended!(encoder, self.line_mode = mode) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe { record!(encoder, dynamic.cmd_set_line_rasterization_mode(mode)) };
        }
        if !encoder.device.has_line_stipple_state {
            return;
        }
        if changed_extended!(encoder, self.line_stipple = stipple.is_some()) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_line_stipple_enable(stipple.is_some())
                )
            };
        }
        let (factor, pattern) = stipple.map_or((1, u16::MAX), |stipple| {
            (stipple.factor.clamp(1, 256), stipple.pattern)
        });
        if changed!(self.core.stipple = (factor, pattern)) {
            // SAFETY: the device has line rasterization modes, and `factor` is from 1 to 256.
            unsafe {
                record_raw!(
                    encoder,
                    lines.cmd_set_line_stipple_ext(factor.into(), pattern)
                )
            };
        }
    }

    pub fn record_multisample(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let multisample = if state.is_multisampled() {
            state.multisample
        } else {
            MultisampleState::default()
        };
        let samples = state.framebuffer.samples.max(1);
        let new_count = changed_extended!(encoder, self.samples = samples);
        if new_count {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_rasterization_samples(convert::samples(samples))
                )
            };
            if state.color_attachments().is_empty() && state.framebuffer.depth_stencil.is_none() {
                encoder.dirty |= Dirty::PASS;
            }
        }
        if changed!(
            self.core.sample_locations = state
                .get_sample_locations()
                .map(|locations| (*locations, samples))
        ) {
            record_sample_locations(encoder, self.core.sample_locations);
        }
        let sample_mask = state
            .isolated_sample
            .map_or(multisample.sample_mask, |sample| 1 << sample);
        if changed_extended!(encoder, self.sample_mask = sample_mask) || new_count {
            let mask = [sample_mask, u32::MAX];
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_sample_mask(
                        convert::samples(samples),
                        &mask[..samples.div_ceil(32) as usize]
                    )
                )
            };
        }
        if changed_extended!(
            encoder,
            self.alpha_to_coverage = multisample.alpha_to_coverage
        ) {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_alpha_to_coverage_enable(multisample.alpha_to_coverage)
                )
            };
        }
        if encoder.device.adapter.features.core.alpha_to_one == vk::TRUE
            && changed_extended!(encoder, self.alpha_to_one = multisample.alpha_to_one)
        {
            // SAFETY: this state is dynamic on the device's shader path, and refers to no object.
            unsafe {
                record!(
                    encoder,
                    dynamic.cmd_set_alpha_to_one_enable(multisample.alpha_to_one)
                )
            };
        }
    }

    pub fn record_vertex_layout(&mut self, encoder: &mut Encoder, state: &GraphicsState) {
        let is_dynamic = is_extended_state_dynamic(encoder);
        let attributes = &state.attributes;
        let steps = &state.steps;
        if !is_dynamic {
            self.extended.attributes.clone_from(attributes);
            self.extended.steps.clone_from(steps);
            return;
        }
        let binding = |(binding, step): (u32, VertexStep)| {
            let description = vk::VertexInputBindingDescription2EXT::default()
                .binding(binding)
                .stride(step.stride);
            description
                .input_rate(ExtendedState::get_input_rate(step))
                .divisor(step.divisor.max(1))
        };
        let attribute = |attribute: &VertexAttribute| {
            vk::VertexInputAttributeDescription2EXT::default()
                .location(attribute.location.into())
                .binding(attribute.buffer.into())
                .format(convert::format(attribute.format))
                .offset(attribute.offset.into())
        };
        let attributes = encoder.batch.main.push_data(attributes);
        let steps = encoder.batch.main.push_data(steps);
        // SAFETY: both data references belong to this stream.
        encoder.batch.main.push(move |executor| unsafe {
            let attributes = executor.data.get(attributes);
            let steps = executor.data.get(steps);
            let bindings: SmallVec<[_; 16]> = iterate_vertex_bindings(attributes, steps)
                .map(binding)
                .collect();
            let attributes: SmallVec<[_; 16]> = attributes.iter().map(attribute).collect();
            executor
                .device
                .dynamic
                .cmd_set_vertex_input(executor.commands, &bindings, &attributes)
        });
    }
}
