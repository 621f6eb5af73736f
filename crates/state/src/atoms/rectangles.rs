//! Binds the vertices and the replacement state for bitmaps and pixel rectangles.

use glam::Vec4;
use vitriol_legacy::pixel_rectangle::{INPUT_COUNT, Input};
use vitriol_pipe::{self as pipe, Format, Stage};

use crate::atoms::{blend, overrides, rasterizer};
use crate::context::fixed_function::RasterPosition;
use crate::context::pixel::rectangles::Rectangle;
use crate::context::{Context, fixed_function};
use crate::core::{Dirty, GlResult};

/// The state that rectangle draws bind themselves.
pub(crate) const OVERRIDDEN_STATE: Dirty = Dirty::DRAW_VALIDITY
    .union(Dirty::VERTICES)
    .union(Dirty::TRANSFORM_FEEDBACK)
    .union(Dirty::VIEWPORT)
    .union(Dirty::RASTERIZER);

/// How fragments reach the framebuffer.
#[derive(Clone, Copy)]
pub enum FragmentPath<'a> {
    /// Through fragment processing and all per-fragment operations.
    FullPipeline,
    /// Directly to the color buffers. Only the scissor test and the write masks apply.
    Color,
    /// Added to the accumulation buffer in `framebuffer`, whose values are first multiplied by `previous_scale`. Only
    /// the scissor test applies.
    Accumulation {
        framebuffer: &'a pipe::Framebuffer,
        previous_scale: f32,
    },
    /// Directly to the depth buffer. Only the scissor test applies.
    Depth,
    /// Directly to the bits `write_mask` of the stencil buffer, as `value` unless the fragment stage exports one. Only
    /// the scissor test applies.
    Stencil { value: u8, write_mask: u8 },
}

/// Binds `rectangles` as instances, and replaces [`OVERRIDDEN_STATE`]. `inputs` is the attribute mask of the vertex stage.
/// `position` supplies the secondary color and the texture coordinates.
pub(crate) fn bind_rectangle_state(
    ctx: &mut Context,
    path: FragmentPath,
    image: Option<&pipe::TextureView>,
    position: &RasterPosition,
    rectangles: &[Rectangle],
    inputs: u32,
) -> GlResult {
    let [width, height] = ctx.framebuffer.draw_info.size.map(|size| size as f32);
    if let Some(view) = image {
        let desc = pipe::SamplerDesc {
            wrap: [pipe::Wrap::ClampToEdge; 3],
            seamless_cube: true,
            ..Default::default()
        };
        ctx.pipe.bind_texture(
            Stage::Fragment,
            0,
            Some((view, &ctx.screen.create_sampler(&desc)?)),
        );
    }
    let scissor = ctx.raster.scissor.get_enabled_box(0);
    ctx.pipe.set_viewports(&[pipe::Viewport {
        x: 0.0,
        y: 0.0,
        width,
        height,
        near: 0.0,
        far: 1.0,
        scissor,
    }]);
    ctx.pipe.set_rasterizer(&pipe::RasterizerState {
        depth_zero_to_one: true,
        ..Default::default()
    });
    ctx.pipe.bind_feedback(None);
    set_fragment_operations(ctx, path);

    let (range, destination) = ctx.pipe.allocate_stream(size_of_val(rectangles), 4)?;
    let to_clip = 2.0 / Vec4::new(width, height, width, height);
    for (rectangle, destination) in rectangles
        .iter()
        .zip(destination.chunks_exact_mut(size_of::<Rectangle>()))
    {
        let edges = (Vec4::from(rectangle.edges) * to_clip - 1.0).to_array();
        destination.copy_from_slice(bytemuck::bytes_of(&Rectangle {
            edges,
            ..*rectangle
        }));
    }
    ctx.pipe
        .bind_vertex_buffer(0, Some(pipe::BufferSource::Stream(range)));

    let common = [position.secondary_color];
    let (range, destination) = ctx
        .pipe
        .allocate_stream(size_of_val(&common) + size_of_val(&position.tex_coords), 16)?;
    for (value, destination) in common
        .iter()
        .chain(&position.tex_coords)
        .zip(destination.chunks_mut(16))
    {
        destination.copy_from_slice(bytemuck::bytes_of(value));
    }
    ctx.pipe
        .bind_vertex_buffer(1, Some(pipe::BufferSource::Stream(range)));

    let attribute = |location: u8| {
        let shared_index = location.checked_sub(Input::SecondaryColor as u8);
        let format = match location {
            _ if location == Input::ImageData as u8 => Format::R32G32B32A32_UINT,
            _ if location == Input::DepthAndFog as u8 => Format::R32G32_SFLOAT,
            _ => Format::R32G32B32A32_SFLOAT,
        };
        let offset = 16 * u16::from(shared_index.unwrap_or(location));
        pipe::VertexAttribute {
            location,
            buffer: shared_index.is_some().into(),
            format,
            offset,
        }
    };
    let attributes: smallvec::SmallVec<[_; INPUT_COUNT]> = (0..INPUT_COUNT as u8)
        .filter(|location| inputs >> location & 1 != 0)
        .map(attribute)
        .collect();
    let steps = [
        pipe::VertexStep {
            stride: size_of::<Rectangle>() as u32,
            divisor: 1,
        },
        pipe::VertexStep::default(),
    ];
    ctx.pipe.set_vertex_layout(&attributes, &steps);
    ctx.immediate.emitted.invalidate_layout();
    Ok(())
}

fn set_fragment_operations(ctx: &mut Context, path: FragmentPath) {
    let mut shading = pipe::ShadingState::default();
    if let FragmentPath::FullPipeline = path {
        let pipe::ShadingState {
            alpha_test,
            alpha_reference,
            clamp_fragment_color,
            ..
        } = rasterizer::get_shading_state(ctx);
        return ctx.pipe.set_shading(&pipe::ShadingState {
            alpha_test,
            alpha_reference,
            clamp_fragment_color,
            ..shading
        });
    }
    let mut blend = pipe::BlendState::default();
    let mut depth_stencil = pipe::DepthStencilState::default();
    for target in &mut blend.targets {
        target.write_mask = pipe::ColorMask::empty();
    }
    match path {
        FragmentPath::Stencil { value, write_mask } => {
            let face = pipe::StencilFace {
                pass: pipe::StencilOperation::Replace,
                reference: value,
                write_mask,
                ..Default::default()
            };
            depth_stencil.stencil = Some([face; 2]);
        }
        FragmentPath::Accumulation {
            framebuffer,
            previous_scale,
        } => {
            overrides::override_framebuffer(ctx, framebuffer);
            let equation = pipe::BlendEquation {
                source: pipe::BlendFactor::One,
                destination: pipe::BlendFactor::ConstantColor,
                operation: pipe::BlendOperation::Add,
            };
            blend.constant = [previous_scale; 4];
            blend.targets[0] = pipe::TargetBlend {
                enabled: previous_scale != 0.0,
                color: equation,
                alpha: equation,
                write_mask: pipe::ColorMask::all(),
            };
        }
        FragmentPath::Depth => {
            depth_stencil.depth_test = Some(pipe::CompareFunction::Always);
            depth_stencil.depth_write = true;
        }
        _ => {
            shading.clamp_fragment_color = fixed_function::is_fragment_color_clamped(ctx);
            let write_masks = blend::get_attachment_write_masks(ctx);
            for (target, write_mask) in blend.targets.iter_mut().zip(write_masks) {
                target.write_mask = write_mask;
            }
        }
    }
    ctx.pipe.set_shading(&shading);
    ctx.pipe.set_blend(&blend);
    ctx.pipe.set_depth_stencil(&depth_stencil);
    ctx.pipe.set_multisample(&pipe::MultisampleState::default());
}
