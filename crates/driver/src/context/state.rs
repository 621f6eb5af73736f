//! The graphics state that the caller has set, and the facts that follow from it.

use vitriol_pipe::*;

use crate::resource::image::View;
use crate::shader::{PrimitiveClass, ProgramInfo};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct InputAssembly {
    pub topology: Topology,
    pub primitive_restart: bool,
}

#[derive(Clone, Default)]
pub struct GraphicsState {
    pub framebuffer: Framebuffer,
    pub viewports: Vec<Viewport>,
    pub blend: BlendState,
    pub depth_stencil: DepthStencilState,
    pub rasterizer: RasterizerState,
    pub multisample: MultisampleState,
    pub shading: ShadingState,
    pub clip_planes: ClipPlanes,
    pub polygon_stipple: [u32; 32],
    pub patch: PatchState,
    pub attributes: Vec<VertexAttribute>,
    pub steps: Vec<VertexStep>,
    /// The facts about the bound graphics program.
    pub program_info: ProgramInfo,
    /// The topology and restart setting of the last draw.
    pub assembly: InputAssembly,
    /// At least one attribute has an instance divisor.
    pub has_divisors: bool,
    /// The last draw did not need the first instance, so it can hold block indices.
    pub allows_indexing: bool,
    /// The only sample that draws write, while a center-sampled draw is recorded.
    pub isolated_sample: Option<u32>,
    /// An active query needs rasterization, so empty scissors replace rasterizer discard.
    pub emulates_discard: bool,
}

impl GraphicsState {
    pub fn is_multisampled(&self) -> bool {
        self.multisample.enabled && self.framebuffer.samples > 1
    }

    /// Whether the framebuffer has several samples, and the pixel center decides the coverage of them all.
    pub fn is_center_sampled(&self) -> bool {
        !self.multisample.enabled && self.framebuffer.samples > 1
    }

    /// Returns the color attachments up to the last bound one.
    pub fn color_attachments(&self) -> &[Option<TextureView>] {
        let colors = &self.framebuffer.colors;
        &colors[..colors
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1)]
    }

    pub fn framebuffer_rect(&self) -> Rect {
        Rect::from_size(self.framebuffer.width, self.framebuffer.height)
    }

    /// Converts a viewport and its scissor from window coordinates to image rows.
    #[inline]
    pub fn orient_viewport(&self, viewport: &Viewport) -> Viewport {
        if !self.framebuffer.is_flipped {
            return *viewport;
        }
        Viewport {
            y: self.framebuffer.height as f32 - viewport.y,
            height: -viewport.height,
            scissor: viewport
                .scissor
                .map(|scissor| self.framebuffer.orient_rect(scissor)),
            ..*viewport
        }
    }

    /// Returns the polygon stipple pattern, indexed by image row.
    pub fn orient_stipple(&self) -> [u32; 32] {
        if !self.framebuffer.is_flipped {
            return self.polygon_stipple;
        }
        let last_row = (self.framebuffer.height as usize).wrapping_sub(1);
        std::array::from_fn(|row| self.polygon_stipple[last_row.wrapping_sub(row) % 32])
    }

    /// Returns the programmable sample locations, if draws use them. An external depth image cannot.
    #[inline]
    pub fn get_sample_locations(&self) -> Option<&SampleLocations> {
        let locations = self.framebuffer.sample_locations.as_deref()?;
        let accepts_locations = |view: &TextureView| {
            View::of(view)
                .image
                .get_backing()
                .supports_sample_locations()
        };
        let depth = self.framebuffer.depth_stencil.as_ref();
        (self.is_multisampled() && depth.is_none_or(accepts_locations)).then_some(locations)
    }

    pub fn get_primitive_class(&self) -> PrimitiveClass {
        self.program_info
            .primitive_class
            .unwrap_or(match self.assembly.topology {
                Topology::Points => PrimitiveClass::Points,
                Topology::Lines
                | Topology::LineStrip
                | Topology::LinesAdjacency
                | Topology::LineStripAdjacency => PrimitiveClass::Lines,
                _ => PrimitiveClass::Polygons,
            })
    }

    /// The polygon mode of the faces that are not culled.
    pub fn get_polygon_mode(&self) -> PolygonMode {
        let state = &self.rasterizer;
        match self.get_primitive_class() {
            PrimitiveClass::Polygons => {
                state.polygon_mode[usize::from(state.cull == CullMode::Front)]
            }
            _ => PolygonMode::Fill,
        }
    }

    pub fn blends_in_shader(&self) -> bool {
        let blend = &self.blend;
        self.program_info.has_advanced_blend
            && blend.advanced.is_some()
            && blend.targets[0].enabled
            && self.framebuffer.colors[0].is_some()
    }

    pub fn writes_depth_stencil(&self) -> bool {
        let DepthStencilState {
            depth_test,
            depth_write,
            stencil,
            ..
        } = &self.depth_stencil;
        let writes_stencil = |face: &StencilFace| {
            face.write_mask != 0
                && [face.fail, face.depth_fail, face.pass] != [StencilOperation::Keep; 3]
        };
        depth_test.is_some() && *depth_write || stencil.iter().flatten().any(writes_stencil)
    }
}
