//! Chooses how lines, the polygon offset and logic operations are drawn where the device lacks the
//! Vulkan feature for GL's state.

use ash::vk;
use vitriol_pipe::*;

use super::{Context, GraphicsState};
use crate::command::Dirty;
use crate::device::Device;
use crate::resource::image::View;
use crate::shader::{
    KeyFlags, PrimitiveClass, PushConstant, PushConstants, VariantKey, get_logic_op_scalar,
};
use crate::util::convert::clamp_depth;

/// One unit of polygon offset in a 24-bit depth buffer: the largest that Vulkan allows.
const FIXED_POINT_DEPTH_UNIT: f32 = 1.0 / (1 << 23) as f32;

pub struct LineRasterization {
    /// `None` if the device has no mode that follows GL's rules.
    pub mode: Option<vk::LineRasterizationModeEXT>,
    pub width: f32,
    pub stipple: Option<LineStipple>,
    /// The fragment stage computes the coverage of a smooth line.
    computes_coverage: bool,
}

impl LineRasterization {
    pub fn new(device: &Device, state: &GraphicsState) -> Self {
        use vk::LineRasterizationModeEXT as Mode;

        let features = &device.adapter.features;
        let lines = &features.lines;
        let rasterizer = &state.rasterizer;
        let is_multisampled = state.is_multisampled();
        let is_smooth = rasterizer.line_smooth && !is_multisampled;
        // The Bresenham and smooth modes exclude these states.
        let multisample = &state.multisample;
        let needs_rectangle = is_multisampled
            && (multisample.alpha_to_coverage
                || multisample.alpha_to_one
                || multisample.sample_shading);
        let is_stippled = rasterizer.line_stipple.is_some();
        // In order of preference. Many devices stipple only Bresenham lines.
        let candidates = [
            (
                is_smooth,
                Mode::RECTANGULAR_SMOOTH,
                lines.smooth_lines,
                lines.stippled_smooth_lines,
            ),
            (
                is_multisampled || is_smooth && !state.is_center_sampled(),
                Mode::RECTANGULAR,
                lines.rectangular_lines,
                lines.stippled_rectangular_lines,
            ),
            (
                !is_multisampled || is_stippled && !needs_rectangle,
                Mode::BRESENHAM,
                lines.bresenham_lines,
                lines.stippled_bresenham_lines,
            ),
        ];
        let find_mode = |needs_stipple: bool| {
            candidates
                .into_iter()
                .find_map(|(applies, mode, is_supported, has_stipple)| {
                    let is_usable =
                        is_supported == vk::TRUE && (has_stipple == vk::TRUE || !needs_stipple);
                    (applies && is_usable).then_some(mode)
                })
        };
        let stippled_mode = rasterizer.line_stipple.and_then(|_| find_mode(true));
        let mode = stippled_mode.or_else(|| find_mode(false));

        let has_wide_lines = features.core.wide_lines == vk::TRUE;
        let computes_coverage = is_smooth
            && mode != Some(Mode::RECTANGULAR_SMOOTH)
            && has_wide_lines
            && state.draws_lines()
            && state.viewports.len() == 1
            && state.program_info.flags.contains(KeyFlags::SMOOTH_LINES);
        // A pixel is partly covered if its center is within half a pixel of the line.
        let covered_width = rasterizer.line_width + 1.0;
        let width = match mode {
            _ if !has_wide_lines => 1.0,
            Some(Mode::RECTANGULAR) if computes_coverage => covered_width,
            // Other modes may measure the width along the minor axis.
            _ if computes_coverage => (covered_width * std::f32::consts::SQRT_2).ceil(),
            _ if is_multisampled || is_smooth => rasterizer.line_width,
            // GL rounds the width of aliased lines.
            _ => rasterizer.line_width.round().max(1.0),
        };
        let [min_width, max_width] = device.capabilities.limits.line_widths;
        Self {
            mode,
            width: width.max(min_width).min(max_width),
            stipple: stippled_mode.and(rasterizer.line_stipple),
            computes_coverage,
        }
    }
}

/// The arguments of Vulkan's depth bias command.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct DeviceDepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
    /// `constant` is a depth value, and not a multiple of the format's resolution.
    pub is_absolute: bool,
}

/// The polygon offset, divided between the device and emulation.
///
/// The unit of a float attachment shrinks with the depth, and that of the 24-bit format which it
/// emulates does not. Without `VK_EXT_depth_bias_control`, the constant term therefore moves the depth
/// range as far as [0, 1] allows, and the vertices by the rest.
#[derive(Default)]
pub struct PolygonOffset {
    pub device_bias: DeviceDepthBias,
    /// The emulated constant term, in window coordinates.
    emulated_constant: f32,
    /// The part of it that moves the vertices, as a fraction of the depth range.
    vertex_fraction: f32,
}

impl PolygonOffset {
    pub fn new(device: &Device, state: &GraphicsState) -> Self {
        let features = &device.adapter.features;
        let bias = &state.rasterizer.depth_bias;
        let mut offset = Self::default();
        let device_bias = &mut offset.device_bias;
        device_bias.constant = bias.units;
        device_bias.slope = bias.factor;
        if features.core.depth_bias_clamp == vk::TRUE {
            device_bias.clamp = bias.clamp;
        }
        if !state.framebuffer.emulates_fixed_point_depth {
            return offset;
        }
        let mut constant = bias.units * FIXED_POINT_DEPTH_UNIT;
        if features.depth_bias.float_representation == vk::TRUE {
            device_bias.constant = constant;
            device_bias.is_absolute = true;
            return offset;
        }
        if !state.has_polygon_offset() || !constant.is_finite() {
            return offset;
        }
        device_bias.constant = 0.0;
        // The clamp limits the sum, so the slope term gets what the constant term leaves of it.
        let clamp = device_bias.clamp;
        if clamp > 0.0 && constant >= clamp || clamp < 0.0 && constant <= clamp {
            constant = clamp;
            *device_bias = DeviceDepthBias::default();
        } else if clamp != 0.0 {
            device_bias.clamp -= constant;
        }
        offset.emulated_constant = constant;
        let [near, far] = get_depth_range(&state.viewports.first().copied().unwrap_or_default());
        if near != far {
            let range_shift = constant.max(-near.min(far)).min(1.0 - near.max(far));
            offset.vertex_fraction = (constant - range_shift) / (far - near);
        }
        offset
    }

    /// Returns the near and far depth of `viewport`, with their part of the offset.
    pub fn shift_depth_range(&self, viewport: &Viewport) -> [f32; 2] {
        let [near, far] = get_depth_range(viewport);
        let shift = self.emulated_constant - self.vertex_fraction * (far - near);
        [near, far].map(|depth| clamp_depth(depth + shift))
    }
}

fn get_depth_range(viewport: &Viewport) -> [f32; 2] {
    [viewport.near, viewport.far].map(clamp_depth)
}

/// Iterates over the attachments to which the fragment stage applies a logic operation.
fn iterate_logic_attachments(
    device: &Device,
    state: &GraphicsState,
) -> impl Iterator<Item = (u8, Format)> {
    let is_emulated = device.adapter.features.core.logic_op == vk::FALSE
        && state
            .blend
            .logic
            .is_some_and(|operation| operation != LogicOperation::Copy);
    let attachment_mask = if is_emulated {
        state.program_info.outputs
    } else {
        0
    };
    crate::util::iterate_set_bits(attachment_mask.into()).filter_map(|attachment| {
        let format = View::of(state.framebuffer.colors[attachment].as_ref()?)
            .desc
            .format;
        get_logic_op_scalar(format).and(Some((attachment as u8, format)))
    })
}

/// Adds the emulated state to `key`, whose other flags are final.
pub fn add_emulation_to_key(key: &mut VariantKey, device: &Device, state: &GraphicsState) {
    let program_info = &state.program_info;
    if device.adapter.features.core.shader_clip_distance == vk::FALSE {
        let has_distances =
            program_info.writes_clip_distance || key.flags.contains(KeyFlags::USER_CLIP_PLANES);
        key.flags.set(KeyFlags::FRAGMENT_CLIPPING, has_distances);
    }
    if !state.may_need_emulation() {
        return;
    }
    key.flags.set(
        KeyFlags::SMOOTH_LINES,
        LineRasterization::new(device, state).computes_coverage,
    );
    key.flags.set(
        KeyFlags::DEPTH_OFFSET,
        PolygonOffset::new(device, state).vertex_fraction != 0.0,
    );
    key.logic_attachments
        .extend(iterate_logic_attachments(device, state));
    key.logic_operation = state
        .blend
        .logic
        .filter(|_| !key.logic_attachments.is_empty());
}

/// Writes the push constants that the passes for the polygon offset and smooth lines read.
#[inline(never)]
pub fn write_push_constants(words: &mut PushConstants, device: &Device, state: &GraphicsState) {
    let mut write = |word: PushConstant, value: f32| words[word as usize] = value.to_bits();
    let vertex_fraction = PolygonOffset::new(device, state).vertex_fraction;
    if vertex_fraction != 0.0 {
        let has_clip_control = device.adapter.features.clip_control.depth_clip_control == vk::TRUE;
        let near_plane = if has_clip_control && !state.rasterizer.depth_zero_to_one {
            -1.0
        } else {
            0.0
        };
        write(PushConstant::NearPlane, near_plane);
        write(
            PushConstant::DepthOffset,
            vertex_fraction * (1.0 - near_plane),
        );
    }
    if LineRasterization::new(device, state).computes_coverage {
        let Viewport {
            x,
            y,
            width,
            height,
            ..
        } = state.orient_viewport(&state.viewports[0]);
        write(PushConstant::LineWidth, state.rasterizer.line_width);
        write(PushConstant::ViewportScaleX, width / 2.0);
        write(PushConstant::ViewportScaleY, height / 2.0);
        write(PushConstant::ViewportCenterX, x + width / 2.0);
        write(PushConstant::ViewportCenterY, y + height / 2.0);
    }
}

impl Context {
    /// Emulation makes the variant, push constants and viewports depend on more state. This marks
    /// them dirty while it is active, and once after it ends.
    #[inline(never)]
    pub(super) fn update_emulation(&mut self) -> Result<()> {
        let device = self.encoder.device;
        let state = &self.state;
        let logic_mask = iterate_logic_attachments(device, state)
            .fold(0, |mask, (attachment, _)| mask | 1 << attachment);
        let is_emulating = logic_mask != 0
            || LineRasterization::new(device, state).computes_coverage
            || PolygonOffset::new(device, state).emulated_constant != 0.0;
        if !is_emulating && !self.is_emulating {
            return Ok(());
        }
        self.encoder.dirty |=
            Dirty::KEY | Dirty::PUSH_CONSTANTS | Dirty::VIEWPORTS | Dirty::RASTERIZER;
        if let Some(program) = self.programs.graphics_handle() {
            let program = program.select_for_logic_op(logic_mask)?;
            self.bind_any_program(&Program(program));
        }
        self.is_emulating = is_emulating;
        Ok(())
    }
}

impl GraphicsState {
    /// Whether state is set that some devices must emulate.
    #[inline(always)]
    pub fn may_need_emulation(&self) -> bool {
        self.rasterizer.line_smooth
            || self.framebuffer.emulates_fixed_point_depth
            || self.blend.logic.is_some()
    }

    pub fn draws_lines(&self) -> bool {
        self.get_primitive_class() == PrimitiveClass::Lines
            || self.get_polygon_mode() == PolygonMode::Line
    }

    pub fn has_polygon_offset(&self) -> bool {
        self.get_primitive_class() == PrimitiveClass::Polygons
            && self.rasterizer.depth_bias.enabled[self.get_polygon_mode() as usize]
    }
}
