//! Pipelines and pipeline libraries, for compute and for devices without shader objects.

use std::sync::Arc;

use ash::vk;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use vitriol_pipe::*;

use super::stage::CompiledStage;
use super::{Layout, PipelineDevice, cached};
use crate::device::ShaderPath;
use crate::util::once::OnceMap;
use crate::util::{convert, raw_enum};

/// The state that only extensions make dynamic.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ExtendedState {
    pub attributes: Vec<VertexAttribute>,
    /// Indexed by vertex buffer slot.
    pub steps: Vec<VertexStep>,
    pub patch_vertices: u32,
    pub polygon_mode: PolygonMode,
    pub depth_clamp: bool,
    pub depth_zero_to_one: bool,
    #[serde(with = "raw_enum")]
    pub provoking_vertex: vk::ProvokingVertexModeEXT,
    #[serde(with = "raw_enum")]
    pub line_mode: vk::LineRasterizationModeEXT,
    pub line_stipple: bool,
    pub samples: u32,
    pub sample_mask: u32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub logic: Option<LogicOperation>,
    /// For each color attachment.
    pub blend_enables: Vec<vk::Bool32>,
    pub blend_equations: Vec<[BlendEquation; 2]>,
    #[serde(with = "raw_enum")]
    pub write_masks: Vec<vk::ColorComponentFlags>,
}

/// A bit for each slot that some attribute reads.
pub fn get_used_slot_mask(attributes: &[VertexAttribute]) -> u32 {
    attributes
        .iter()
        .fold(0, |slots, attribute| slots | 1 << attribute.buffer)
}

/// Iterates over the used slots, each with its stride and divisor.
pub fn iterate_vertex_bindings(
    attributes: &[VertexAttribute],
    steps: &[VertexStep],
) -> impl Iterator<Item = (u32, VertexStep)> {
    let used = get_used_slot_mask(attributes);
    (0..)
        .zip(steps.iter().copied())
        .filter(move |(slot, _)| used & 1 << slot != 0)
}

impl ExtendedState {
    pub fn get_input_rate(step: VertexStep) -> vk::VertexInputRate {
        if step.divisor == 0 {
            vk::VertexInputRate::VERTEX
        } else {
            vk::VertexInputRate::INSTANCE
        }
    }

    pub fn convert_blend_equation([color, alpha]: [BlendEquation; 2]) -> vk::ColorBlendEquationEXT {
        vk::ColorBlendEquationEXT {
            src_color_blend_factor: convert::blend_factor(color.source),
            dst_color_blend_factor: convert::blend_factor(color.destination),
            color_blend_op: convert::blend_operation(color.operation),
            src_alpha_blend_factor: convert::blend_factor(alpha.source),
            dst_alpha_blend_factor: convert::blend_factor(alpha.destination),
            alpha_blend_op: convert::blend_operation(alpha.operation),
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PipelineKey {
    pub reads_attachments: bool,
    /// Represents every topology of its class.
    pub topology: Topology,
    #[serde(with = "raw_enum")]
    pub colors: SmallVec<[vk::Format; MAX_COLOR_ATTACHMENTS]>,
    pub depth_stencil: Option<Format>,
    /// The default value if this state is dynamic.
    pub state: ExtendedState,
}

/// The libraries that hold vertex input and fragment output, which all programs share.
#[derive(Default)]
pub struct Libraries(OnceMap<PipelineKey, Arc<Pipeline>>);

impl Libraries {
    pub(super) fn get_interface_library(
        &self,
        device: &'static PipelineDevice,
        key: &PipelineKey,
    ) -> Result<vk::Pipeline> {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        let parts = Parts::VERTEX_INPUT_INTERFACE | Parts::FRAGMENT_OUTPUT_INTERFACE;
        let create = || {
            Pipeline::create_graphics_pipeline(
                device,
                vk::PipelineLayout::null(),
                &[],
                key,
                Some(parts),
            )
            .map(Arc::new)
        };
        Ok(self.0.get_or_try_init(key, create)?.raw)
    }
}

fn list_dynamic_states(device: &PipelineDevice) -> Vec<vk::DynamicState> {
    use vk::DynamicState as State;

    let features = &device.adapter.features;
    let mut states = vec![
        State::VIEWPORT_WITH_COUNT,
        State::SCISSOR_WITH_COUNT,
        State::LINE_WIDTH,
        State::DEPTH_BIAS,
        State::DEPTH_BIAS_ENABLE,
        State::BLEND_CONSTANTS,
        State::STENCIL_COMPARE_MASK,
        State::STENCIL_WRITE_MASK,
        State::STENCIL_REFERENCE,
        State::STENCIL_OP,
        State::STENCIL_TEST_ENABLE,
        State::CULL_MODE,
        State::FRONT_FACE,
        State::PRIMITIVE_TOPOLOGY,
        State::PRIMITIVE_RESTART_ENABLE,
        State::DEPTH_TEST_ENABLE,
        State::DEPTH_WRITE_ENABLE,
        State::DEPTH_COMPARE_OP,
        State::DEPTH_BOUNDS_TEST_ENABLE,
        State::DEPTH_BOUNDS,
        State::RASTERIZER_DISCARD_ENABLE,
    ];
    states.extend(
        device
            .has_line_stipple_state
            .then_some(State::LINE_STIPPLE_EXT),
    );
    if device
        .capabilities
        .features
        .contains(Features::SAMPLE_LOCATIONS)
    {
        states.extend([
            State::SAMPLE_LOCATIONS_ENABLE_EXT,
            State::SAMPLE_LOCATIONS_EXT,
        ]);
    }
    if device.declares_feedback_loops() {
        states.push(State::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT);
    }
    if device.path != ShaderPath::Pipelines {
        states.extend([
            State::VERTEX_INPUT_EXT,
            State::PATCH_CONTROL_POINTS_EXT,
            State::POLYGON_MODE_EXT,
            State::DEPTH_CLAMP_ENABLE_EXT,
            State::RASTERIZATION_SAMPLES_EXT,
            State::SAMPLE_MASK_EXT,
            State::ALPHA_TO_COVERAGE_ENABLE_EXT,
            State::LOGIC_OP_ENABLE_EXT,
            State::LOGIC_OP_EXT,
            State::COLOR_BLEND_ENABLE_EXT,
            State::COLOR_BLEND_EQUATION_EXT,
            State::COLOR_WRITE_MASK_EXT,
        ]);
        let optional = [
            (
                State::ALPHA_TO_ONE_ENABLE_EXT,
                features.core.alpha_to_one == vk::TRUE,
            ),
            (
                State::PROVOKING_VERTEX_MODE_EXT,
                features.provoking.provoking_vertex_last == vk::TRUE,
            ),
            (
                State::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT,
                features.clip_control.depth_clip_control == vk::TRUE,
            ),
            (
                State::DEPTH_CLIP_ENABLE_EXT,
                device.path == ShaderPath::Objects
                    && features.depth_clip.depth_clip_enable == vk::TRUE,
            ),
            (State::LINE_RASTERIZATION_MODE_EXT, device.has_line_modes),
            (
                State::LINE_STIPPLE_ENABLE_EXT,
                device.has_line_stipple_state,
            ),
        ];
        states.extend(
            optional
                .into_iter()
                .filter(|state| state.1)
                .map(|state| state.0),
        );
    }
    states
}

pub(super) struct Pipeline {
    device: &'static PipelineDevice,
    pub raw: vk::Pipeline,
}

impl Pipeline {
    fn from_create_result(
        device: &'static PipelineDevice,
        result: std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<Self> {
        Ok(Self {
            device,
            raw: device.check(result.map_err(|(_, error)| error))?[0],
        })
    }

    pub fn create_compute_pipeline(
        device: &'static PipelineDevice,
        layout: &Layout,
        stage: &CompiledStage,
    ) -> Result<Self> {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.create_info())
            .layout(layout.pipeline);
        cached::create_pipeline(device, &stage.digest, |cache| {
            // SAFETY: the module was written for this layout.
            Self::from_create_result(device, unsafe {
                device.raw.create_compute_pipelines(cache, &[info], None)
            })
        })
    }

    pub fn create_shader_library(
        device: &'static PipelineDevice,
        layout: &Layout,
        stages: &[&CompiledStage],
    ) -> Result<Self> {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        let parts = Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER;
        Self::create_graphics_pipeline(
            device,
            layout.pipeline,
            stages,
            &PipelineKey::default(),
            Some(parts),
        )
    }

    pub fn create_monolithic_pipeline(
        device: &'static PipelineDevice,
        layout: &Layout,
        stages: &[&CompiledStage],
        key: &PipelineKey,
    ) -> Result<Self> {
        Self::create_graphics_pipeline(device, layout.pipeline, stages, key, None)
    }

    pub fn link_libraries(
        device: &'static PipelineDevice,
        layout: &Layout,
        libraries: [vk::Pipeline; 2],
        optimize: bool,
    ) -> Result<Self> {
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .layout(layout.pipeline)
            .push_next(&mut libraries);
        if optimize {
            info.flags = vk::PipelineCreateFlags::LINK_TIME_OPTIMIZATION_EXT;
        }
        // SAFETY: both libraries are alive, and together contain all four parts of a pipeline.
        Self::from_create_result(device, unsafe {
            device
                .raw
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        })
    }

    /// Creates a monolithic pipeline if `parts` is `None`, and otherwise a library of those parts.
    fn create_graphics_pipeline(
        device: &'static PipelineDevice,
        layout: vk::PipelineLayout,
        stages: &[&CompiledStage],
        key: &PipelineKey,
        parts: Option<vk::GraphicsPipelineLibraryFlagsEXT>,
    ) -> Result<Self> {
        let features = &device.adapter.features;
        let state = &key.state;
        let digest = cached::compute_key(
            device,
            (
                Vec::from_iter(stages.iter().map(|stage| stage.digest)),
                key,
                parts,
            ),
        );
        let stages: Vec<_> = stages.iter().map(|stage| stage.create_info()).collect();

        let attribute = |attribute: &VertexAttribute| vk::VertexInputAttributeDescription {
            location: attribute.location.into(),
            binding: attribute.buffer.into(),
            format: convert::format(attribute.format),
            offset: attribute.offset.into(),
        };
        let binding = |(binding, step): (u32, VertexStep)| vk::VertexInputBindingDescription {
            binding,
            stride: step.stride,
            input_rate: ExtendedState::get_input_rate(step),
        };
        let attributes: Vec<_> = state.attributes.iter().map(attribute).collect();
        let bindings: Vec<_> = iterate_vertex_bindings(&state.attributes, &state.steps)
            .map(binding)
            .collect();
        let divisors: Vec<_> = (iterate_vertex_bindings(&state.attributes, &state.steps)
            .filter(|(_, step)| step.divisor > 1))
        .map(
            |(binding, step)| vk::VertexInputBindingDivisorDescriptionEXT {
                binding,
                divisor: step.divisor,
            },
        )
        .collect();
        let mut divisor = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default()
            .vertex_binding_divisors(&divisors);
        let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&attributes)
            .vertex_binding_descriptions(&bindings);
        if !divisors.is_empty() {
            vertex_input = vertex_input.push_next(&mut divisor);
        }
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(convert::topology(key.topology));

        let mut origin = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
            .domain_origin(vk::TessellationDomainOrigin::LOWER_LEFT);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(state.patch_vertices.max(1))
            .push_next(&mut origin);

        let mut clip = vk::PipelineViewportDepthClipControlCreateInfoEXT::default()
            .negative_one_to_one(!state.depth_zero_to_one);
        let mut viewport = vk::PipelineViewportStateCreateInfo::default();
        if features.clip_control.depth_clip_control == vk::TRUE {
            viewport = viewport.push_next(&mut clip);
        }

        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(state.provoking_vertex);
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
            .line_rasterization_mode(state.line_mode)
            .stippled_line_enable(state.line_stipple);
        let mut rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(state.depth_clamp)
            .polygon_mode(convert::polygon_mode(state.polygon_mode));
        if features.provoking.provoking_vertex_last == vk::TRUE {
            rasterization = rasterization.push_next(&mut provoking);
        }
        if device.has_line_modes {
            rasterization = rasterization.push_next(&mut lines);
        }

        let sample_mask = [state.sample_mask, u32::MAX];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(convert::samples(state.samples))
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(state.alpha_to_coverage)
            .alpha_to_one_enable(state.alpha_to_one);
        let depth_stencil = vk::PipelineDepthStencilStateCreateInfo::default();

        let target = |index: usize| {
            let equation = ExtendedState::convert_blend_equation(
                state
                    .blend_equations
                    .get(index)
                    .copied()
                    .unwrap_or_default(),
            );
            vk::PipelineColorBlendAttachmentState {
                blend_enable: state.blend_enables.get(index).copied().unwrap_or_default(),
                src_color_blend_factor: equation.src_color_blend_factor,
                dst_color_blend_factor: equation.dst_color_blend_factor,
                color_blend_op: equation.color_blend_op,
                src_alpha_blend_factor: equation.src_alpha_blend_factor,
                dst_alpha_blend_factor: equation.dst_alpha_blend_factor,
                alpha_blend_op: equation.alpha_blend_op,
                color_write_mask: state.write_masks.get(index).copied().unwrap_or_default(),
            }
        };
        let targets: Vec<_> = (0..key.colors.len()).map(target).collect();
        let mut order = vk::PipelineColorBlendStateCreateFlags::empty();
        if key.reads_attachments
            && features
                .read_order
                .rasterization_order_color_attachment_access
                == vk::TRUE
        {
            order =
                vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
        }
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .flags(order)
            .logic_op_enable(state.logic.is_some())
            .logic_op(convert::logic_operation(
                state.logic.unwrap_or(LogicOperation::Copy),
            ))
            .attachments(&targets);

        let format_with = |has: fn(Format) -> bool| {
            key.depth_stencil
                .filter(|&format| has(format))
                .map(convert::format)
        };
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&key.colors)
            .depth_attachment_format(format_with(Format::has_depth).unwrap_or_default())
            .stencil_attachment_format(format_with(Format::has_stencil).unwrap_or_default());
        let states = list_dynamic_states(device);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let mut library =
            vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts.unwrap_or_default());
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .layout(layout)
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .push_next(&mut rendering);
        if parts.is_some() {
            let flags = vk::PipelineCreateFlags::LIBRARY_KHR
                | vk::PipelineCreateFlags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT;
            info = info.flags(flags).push_next(&mut library);
        }
        cached::create_pipeline(device, &digest, |cache| {
            // SAFETY: `info` borrows all that it points to, and uses only enabled features.
            Self::from_create_result(device, unsafe {
                device.raw.create_graphics_pipelines(cache, &[info], None)
            })
        })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: each batch that used the pipeline held its program until it had finished.
        unsafe { self.device.raw.destroy_pipeline(self.raw, None) };
    }
}
