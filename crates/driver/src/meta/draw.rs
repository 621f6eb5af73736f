//! The driver's internal draws, for the clears and blits that Vulkan has no command for.

use std::sync::Arc;

use vitriol_format::Numeric;
use vitriol_pipe::*;

use crate::command::{CommandDevice, Dirty, Encoder};
use crate::context::{Context, GraphicsState};
use crate::pipeline::{InternalProgramKey, build_program};
use crate::resource::image::View;

const VERTEX_SOURCE: &str = include_str!("draw.vert");
const FRAGMENT_SOURCE: &str = include_str!("draw.frag");

/// The value of `SOURCE` in the fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MetaSource {
    Constant,
    Line,
    Plane,
    Volume,
    /// The average of the samples, or sample 0 unless they are floating-point colors.
    Resolved,
    EachSample,
    /// The texture is luma, and the caller binds the chroma components to the next two slots.
    Yuv,
}

/// The value of `NUMERIC_TYPE` in the fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum NumericType {
    Float,
    Signed,
    Unsigned,
}

/// The fragment shader's uniform block.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MetaParameters {
    pub value: [u32; 4],
    pub origin: [f32; 2],
    pub start: [f32; 2],
    pub step: [f32; 2],
    pub size: [f32; 2],
    pub slice: f32,
    pub samples: u32,
    pub stencil_bit: u32,
    pub filtered: u32,
    pub chroma_scale: [f32; 2],
    pub chroma_offset: [f32; 2],
    pub rgb_matrix: [[f32; 4]; 3],
}

/// The value that a draw writes to the stencil bits in `write_mask`.
#[derive(Clone, Copy, Default)]
pub struct StencilWrite {
    pub reference: u8,
    pub write_mask: u8,
}

/// A draw that covers a rectangle of one layer.
pub struct MetaDraw<'a> {
    pub target: &'a TextureView,
    pub rect: Rect,
    pub aspect: Aspect,
    pub source: MetaSource,
    pub texture: Option<(&'a TextureView, &'a Sampler)>,
    pub parameters: MetaParameters,
    pub color_mask: ColorMask,
    pub stencil: StencilWrite,
    /// The draw writes `aspect` of every pixel of `target`, so the earlier contents need not be loaded.
    pub overwrites_target: bool,
}

/// The framebuffer of a draw, and the index of its target among the color attachments, or 0.
struct MetaFramebuffer {
    framebuffer: Framebuffer,
    location: usize,
}

fn get_draw_program(
    device: &'static CommandDevice,
    source: MetaSource,
    numeric_type: NumericType,
    aspect: Aspect,
    location: usize,
) -> Result<Program> {
    let values = [
        source as u8,
        numeric_type as u8,
        aspect as u8,
        location as u8,
    ];
    let [source, numeric_type, aspect, location] = values;
    device.internal_programs.get_or_try_init(&InternalProgramKey::MetaDraw(values), || {
        let header = format!(
            "#version 400\n#define SOURCE {source}\n#define NUMERIC_TYPE {numeric_type}\n#define ASPECT {aspect}\n\
             #define LOCATION {location}"
        );
        build_program(device, &header, &[(Stage::Vertex, VERTEX_SOURCE), (Stage::Fragment, FRAGMENT_SOURCE)])
    })
}

/// Returns the bound framebuffer if `draw` can render to it, which lets the draw share a render pass with the caller's.
fn find_target_in_framebuffer(bound: &Framebuffer, draw: &MetaDraw) -> Option<MetaFramebuffer> {
    let target = View::of(draw.target);
    let attachments = || bound.colors.iter().chain([&bound.depth_stencil]);
    let index = attachments().position(|view| {
        view.as_ref()
            .map(View::of)
            .is_some_and(|view| Arc::ptr_eq(&view.image, &target.image) && view.desc == target.desc)
    })?;
    let samples_attachment = draw.texture.is_some_and(|(source, _)| {
        let mut views = attachments().flatten().map(View::of);
        views.any(|view| Arc::ptr_eq(&view.image, &View::of(source).image))
    });
    let is_compatible = !samples_attachment
        && bound.layers <= 1
        && bound.samples == target.image.desc.samples
        && Rect::from_size(bound.width, bound.height).intersect(draw.rect) == draw.rect;
    is_compatible.then(|| MetaFramebuffer {
        framebuffer: Framebuffer {
            // The draw's values are already in the storage format.
            swizzles: Default::default(),
            // Its rectangle is in image rows.
            is_flipped: false,
            ..bound.clone()
        },
        location: if draw.aspect == Aspect::Color {
            index
        } else {
            0
        },
    })
}

fn create_target_framebuffer(draw: &MetaDraw) -> MetaFramebuffer {
    let view = View::of(draw.target);
    let [width, height, _] = view.image.desc.level_size(view.desc.first_level);
    let mut framebuffer = Framebuffer {
        width,
        height,
        layers: 1,
        samples: view.image.desc.samples,
        ..Framebuffer::default()
    };
    let attachment = if draw.aspect == Aspect::Color {
        &mut framebuffer.colors[0]
    } else {
        &mut framebuffer.depth_stencil
    };
    *attachment = Some(draw.target.clone());
    MetaFramebuffer {
        framebuffer,
        location: 0,
    }
}

/// A clear renders to the bound framebuffer, which the next draws use too. A blit does so only to continue its pass.
fn select_framebuffer(context: &mut Context, draw: &MetaDraw) -> Result<MetaFramebuffer> {
    let encoder = &mut context.encoder;
    let is_clear = draw.texture.is_none();
    let writes_depth_stencil = draw.aspect != Aspect::Color;
    if let Some(bound) = find_target_in_framebuffer(&context.state.framebuffer, draw) {
        let continues_pass = encoder.resume_render_pass(&bound.framebuffer, writes_depth_stencil);
        if continues_pass || is_clear {
            return Ok(bound);
        }
    }
    let own = create_target_framebuffer(draw);
    let continues_pass = encoder.resume_render_pass(&own.framebuffer, writes_depth_stencil);
    if draw.overwrites_target && !continues_pass {
        encoder.end_pass();
        encoder.invalidate_view(View::of(draw.target), draw.aspect)?;
    }
    Ok(own)
}

/// Nothing orders the draws of a feedback loop, and GL requires no barrier around a clear or a blit.
fn end_feedback_loop(encoder: &mut Encoder) {
    if encoder.has_feedback_loop() {
        encoder.end_pass();
    }
}

fn create_draw_state(draw: &MetaDraw, target: MetaFramebuffer) -> GraphicsState {
    let viewport = Viewport {
        x: draw.rect.x as f32,
        y: draw.rect.y as f32,
        width: draw.rect.width as f32,
        height: draw.rect.height as f32,
        far: 1.0,
        scissor: Some(draw.rect),
        ..Viewport::default()
    };
    let mut state = GraphicsState {
        framebuffer: target.framebuffer,
        viewports: [viewport].into(),
        ..GraphicsState::default()
    };
    let StencilWrite {
        reference,
        write_mask,
    } = draw.stencil;
    let face = StencilFace {
        pass: StencilOperation::Replace,
        reference,
        write_mask,
        ..StencilFace::default()
    };
    for blend_target in &mut state.blend.targets {
        blend_target.write_mask = ColorMask::empty();
    }
    if draw.aspect == Aspect::Color {
        state.blend.targets[target.location].write_mask = draw.color_mask;
    }
    state.depth_stencil = DepthStencilState {
        depth_test: (draw.aspect == Aspect::Depth).then_some(CompareFunction::Always),
        depth_write: draw.aspect == Aspect::Depth,
        stencil: (draw.aspect == Aspect::Stencil).then_some([face; 2]),
        depth_bounds: None,
    };
    state
}

/// Preserves the caller's state, and invalidates the caller's bindings.
pub fn record_meta_draw(context: &mut Context, draw: &MetaDraw) -> Result<()> {
    let numeric_type = match (draw.aspect, View::of(draw.target).desc.format.numeric()) {
        (Aspect::Stencil, _) | (_, Numeric::Uint) => NumericType::Unsigned,
        (_, Numeric::Sint) => NumericType::Signed,
        _ => NumericType::Float,
    };
    end_feedback_loop(&mut context.encoder);
    let target = select_framebuffer(context, draw)?;
    let program = get_draw_program(
        context.encoder.device,
        draw.source,
        numeric_type,
        draw.aspect,
        target.location,
    )?;
    context.epoch += 1;
    context.bind_any_program(&program);
    let Context {
        encoder,
        slots,
        shading,
        feedback,
        ..
    } = context;
    encoder.end_queries();
    feedback.bind_targets(encoder, None);
    slots.bind_sampled_image(encoder, shading, Stage::Fragment, 0, draw.texture);
    slots.upload_uniforms(
        encoder,
        Stage::Fragment,
        1,
        &[bytemuck::bytes_of(&draw.parameters)],
    )?;

    let state = GraphicsState {
        program_info: context.state.program_info,
        ..create_draw_state(draw, target)
    };
    let saved = std::mem::replace(&mut context.state, state);
    context.encoder.dirty |= Dirty::all() - Dirty::PASS;
    context.queries.paused = true;
    let range = DrawRange {
        count: 3,
        ..DrawRange::default()
    };
    context.draw_ranges(&Draw::new(Topology::Triangles), &[range]);
    end_feedback_loop(&mut context.encoder);
    context.state = saved;
    context.encoder.dirty |= Dirty::all() - Dirty::PASS;
    context.queries.paused = false;
    Ok(())
}

/// Returns an attachment view of one layer of one level of `image`.
pub fn get_attachment_view(
    image: &Arc<crate::resource::image::Image>,
    format: Format,
    level: u32,
    layer: u32,
) -> Result<TextureView> {
    image.get_view(&ViewDesc::single_layer(
        ViewUsage::Attachment,
        format,
        level,
        layer,
    ))
}
