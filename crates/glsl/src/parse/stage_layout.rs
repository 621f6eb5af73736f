//! Layout declarations without a variable, such as `layout(triangles) in;`, and the sizing of per-vertex arrays.

use super::Parser;
use super::conversion::is_unsized;
use super::layout::{Layout, LayoutKeys};
use super::qualifier::Qualifier;
use crate::diagnostic::{Result, bail, ensure};
use crate::keyword::QualifierFlags;
use foldhash::HashMap;
use std::ops::RangeInclusive;
use vitriol_ir::{Global, Packing, Primitive, Stage, Storage, Type};

#[derive(Clone, Copy)]
pub(super) struct BlockDefaults {
    pub packing: Packing,
    pub row_major: bool,
}

/// The defaults that earlier declarations set for later declarations.
pub(super) struct Defaults {
    uniform: BlockDefaults,
    buffer: BlockDefaults,
    pub stream: Option<u32>,
    pub xfb_buffer: Option<u32>,
    pub all_invariant: bool,
    /// The next atomic counter offset of each binding.
    pub counter_offsets: HashMap<u32, u32>,
    /// The common size of geometry shader inputs or tessellation control outputs, once a layout or an array declares it.
    per_vertex_array_size: Option<u32>,
}

impl Defaults {
    pub fn new(all_invariant: bool) -> Self {
        let block = BlockDefaults {
            packing: Packing::Shared,
            row_major: false,
        };
        let counter_offsets = HashMap::default();
        Self {
            uniform: block,
            buffer: block,
            stream: None,
            xfb_buffer: None,
            all_invariant,
            counter_offsets,
            per_vertex_array_size: None,
        }
    }

    pub fn block_defaults_mut(&mut self, storage: Storage) -> &mut BlockDefaults {
        if storage == Storage::Buffer {
            &mut self.buffer
        } else {
            &mut self.uniform
        }
    }
}

/// Returns the layout qualifiers and primitive types that are allowed in a default declaration for `storage`.
fn get_allowed_default_layout(
    stage: Stage,
    storage: Storage,
) -> (LayoutKeys, &'static [Primitive]) {
    use Primitive::*;
    let blocks = LayoutKeys::BLOCK_PACKING | LayoutKeys::MATRIX_ORDER;
    let xfb = LayoutKeys::XFB_BUFFER | LayoutKeys::XFB_STRIDE;
    match (stage, storage) {
        (_, Storage::Buffer) => (blocks, &[]),
        (_, Storage::Uniform) => (
            blocks | LayoutKeys::BINDLESS_SAMPLER | LayoutKeys::BINDLESS_IMAGE,
            &[],
        ),
        (Stage::Vertex, Storage::Input) => (LayoutKeys::NUM_VIEWS, &[]),
        (Stage::Vertex | Stage::TessEvaluation, Storage::Output) => (xfb, &[]),
        (Stage::TessControl, Storage::Output) => (xfb | LayoutKeys::VERTICES, &[]),
        (Stage::TessEvaluation, Storage::Input) => (
            LayoutKeys::PRIMITIVE_TYPE
                | LayoutKeys::VERTEX_SPACING
                | LayoutKeys::VERTEX_ORDER
                | LayoutKeys::POINT_MODE,
            &[Triangles, Quads, Isolines],
        ),
        (Stage::Geometry, Storage::Input) => (
            LayoutKeys::PRIMITIVE_TYPE | LayoutKeys::INVOCATIONS,
            &[Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency],
        ),
        (Stage::Geometry, Storage::Output) => (
            xfb | LayoutKeys::PRIMITIVE_TYPE | LayoutKeys::MAX_VERTICES | LayoutKeys::STREAM,
            &[Points, LineStrip, TriangleStrip],
        ),
        (Stage::Fragment, Storage::Input) => (
            LayoutKeys::EARLY_FRAGMENT_TESTS
                | LayoutKeys::POST_DEPTH_COVERAGE
                | LayoutKeys::INTERLOCK,
            &[],
        ),
        (Stage::Fragment, Storage::Output) => (LayoutKeys::BLEND_SUPPORT, &[]),
        (Stage::Compute, Storage::Input) => (
            LayoutKeys::LOCAL_SIZE | LayoutKeys::LOCAL_SIZE_VARIABLE,
            &[],
        ),
        _ => (LayoutKeys::empty(), &[]),
    }
}

impl Parser<'_> {
    pub(super) fn apply_default_layout(&mut self, qualifier: &Qualifier) -> Result<()> {
        let layout = &qualifier.layout;
        let storage = self.get_global_storage(qualifier)?;
        let is_valid =
            self.scopes.is_global() && storage != Storage::Private && qualifier.precision.is_none();
        ensure!(
            is_valid && !layout.keys.is_empty(),
            self.location,
            "a declaration with only qualifiers must be a global storage qualifier with a layout"
        );
        if storage == Storage::Uniform
            && layout.keys == LayoutKeys::BINDING | LayoutKeys::OFFSET
            && !self.language.es
        {
            self.log.add_warning(
                self.location,
                "a default offset has no effect without the type `atomic_uint`",
            );
            return Ok(());
        }
        let (keys, primitives) = get_allowed_default_layout(self.language.stage, storage);
        self.check_allowed_qualifiers(
            qualifier,
            QualifierFlags::STORAGE - QualifierFlags::INOUT,
            keys,
            "this default layout declaration",
        )?;
        if let Some(primitive) = layout
            .primitive
            .filter(|primitive| !primitives.contains(primitive))
        {
            bail!(
                self.location,
                "invalid primitive type {primitive:?} for this interface; expected one of {primitives:?}"
            );
        }
        match storage {
            Storage::Input => self.apply_input_layout(layout),
            Storage::Output => self.apply_output_layout(qualifier),
            _ => {
                self.check_packing(qualifier, storage)?;
                self.b.module_mut().info.bindless |= layout.bindless;
                let defaults = self.defaults.block_defaults_mut(storage);
                defaults.packing = layout.packing.unwrap_or(defaults.packing);
                defaults.row_major = layout.row_major.unwrap_or(defaults.row_major);
                Ok(())
            }
        }
    }

    /// Merges `new` into `slot`. All declarations of the qualifier must have the same value.
    fn merge_qualifier<T: PartialEq + Copy>(
        &self,
        slot: &mut Option<T>,
        new: Option<T>,
        description: &str,
    ) -> Result<()> {
        ensure!(
            slot.zip(new).is_none_or(|(old, new)| old == new),
            self.location,
            "the {description} conflicts with an earlier layout declaration"
        );
        *slot = slot.or(new);
        Ok(())
    }

    fn get_value_in_range(
        &self,
        layout: &Layout,
        key: LayoutKeys,
        range: RangeInclusive<u32>,
    ) -> Result<Option<u32>> {
        match layout.get_value(key) {
            Some(number) if !range.contains(&number) => {
                bail!(
                    self.location,
                    "`{}` is {number}, which is outside the range [{}, {}]",
                    key.get_first_name(),
                    range.start(),
                    range.end()
                )
            }
            number => Ok(number),
        }
    }

    fn get_local_size(&self, layout: &Layout) -> Result<[u32; 3]> {
        let mut size = [1; 3];
        for ((size, key), limit) in size
            .iter_mut()
            .zip(LayoutKeys::LOCAL_SIZE)
            .zip(self.limits.compute_work_group_size)
        {
            *size = self
                .get_value_in_range(layout, key, 1..=limit)?
                .unwrap_or(1);
        }
        let limit = self.limits.compute_work_group_invocations;
        ensure!(
            size.into_iter().fold(1, u32::saturating_mul) <= limit,
            self.location,
            "the local size {size:?} exceeds GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS ({limit})"
        );
        Ok(size)
    }

    fn apply_input_layout(&mut self, layout: &Layout) -> Result<()> {
        {
            let info = &mut self.b.module_mut().info;
            let invocations = self.get_value_in_range(
                layout,
                LayoutKeys::INVOCATIONS,
                1..=self.limits.geometry_invocations,
            )?;
            let local_size = layout
                .keys
                .intersects(LayoutKeys::LOCAL_SIZE)
                .then(|| self.get_local_size(layout))
                .transpose()?;
            self.merge_qualifier(
                &mut info.input_primitive,
                layout.primitive,
                "primitive type",
            )?;
            self.merge_qualifier(&mut info.spacing, layout.spacing, "vertex spacing")?;
            self.merge_qualifier(&mut info.winding, layout.winding, "vertex order")?;
            self.merge_qualifier(&mut info.invocations, invocations, "number of invocations")?;
            self.merge_qualifier(&mut info.local_size, local_size, "local size")?;
            self.merge_qualifier(
                &mut info.view_count,
                self.get_value_in_range(layout, LayoutKeys::NUM_VIEWS, 1..=self.limits.views)?,
                "number of views",
            )?;
            self.merge_qualifier(&mut info.interlock, layout.interlock, "interlock")?;
            info.variable_local_size |= layout.keys.contains(LayoutKeys::LOCAL_SIZE_VARIABLE);
            ensure!(
                !info.variable_local_size || info.local_size.is_none(),
                self.location,
                "`local_size_variable` conflicts with a fixed local size"
            );
            info.point_mode |= layout.keys.contains(LayoutKeys::POINT_MODE);
            info.post_depth_coverage |= layout.keys.contains(LayoutKeys::POST_DEPTH_COVERAGE);
            info.early_fragment_tests |=
                layout.keys.contains(LayoutKeys::EARLY_FRAGMENT_TESTS) || info.post_depth_coverage;
        }
        self.size_previous_per_vertex_arrays(Storage::Input)
    }

    fn apply_output_layout(&mut self, qualifier: &Qualifier) -> Result<()> {
        let layout = &qualifier.layout;
        {
            let info = &mut self.b.module_mut().info;
            let patch_vertices = self.get_value_in_range(
                layout,
                LayoutKeys::VERTICES,
                1..=self.limits.patch_vertices,
            )?;
            let max_vertices = self.get_value_in_range(
                layout,
                LayoutKeys::MAX_VERTICES,
                0..=self.limits.geometry_output_vertices,
            )?;
            self.merge_qualifier(
                &mut info.output_primitive,
                layout.primitive,
                "primitive type",
            )?;
            self.merge_qualifier(
                &mut info.output_vertices,
                patch_vertices.or(max_vertices),
                "number of vertices",
            )?;
            info.advanced_blend |= layout.blend;
        }
        let mut qualifiers = qualifier.to_ir();
        qualifiers.stream = qualifiers.stream.or(self.defaults.stream);
        qualifiers.xfb_buffer = qualifiers.xfb_buffer.or(self.defaults.xfb_buffer);
        self.check_stream_and_xfb(qualifier, &Type::Void, &mut qualifiers)?;
        self.defaults.stream = qualifiers.stream;
        self.defaults.xfb_buffer = qualifiers.xfb_buffer;
        self.size_previous_per_vertex_arrays(Storage::Output)
    }

    /// Returns the size of the per-vertex arrays of `storage` that a layout declaration implies.
    fn get_declared_vertex_count(&self, storage: Storage) -> Option<u32> {
        let info = &self.b.module().info;
        match (self.language.stage, storage) {
            (Stage::Geometry, Storage::Input) => info.input_primitive.map(Primitive::vertex_count),
            (Stage::TessControl, Storage::Output) => info.output_vertices,
            _ => None,
        }
    }

    fn merge_vertex_count(&mut self, vertex_count: u32) -> Result<()> {
        let previous = *self
            .defaults
            .per_vertex_array_size
            .get_or_insert(vertex_count);
        ensure!(
            previous == vertex_count,
            self.location,
            "per-vertex arrays cannot have both {previous} and {vertex_count} elements"
        );
        Ok(())
    }

    fn size_previous_per_vertex_arrays(&mut self, storage: Storage) -> Result<()> {
        let Some(vertex_count) = self.get_declared_vertex_count(storage) else {
            return Ok(());
        };
        self.merge_vertex_count(vertex_count)?;
        self.count_visits(self.b.module().globals.len())?;
        for global in self.b.module_mut().globals.iter_mut() {
            if global.storage == storage
                && global.is_per_vertex(self.language.stage)
                && is_unsized(&global.ty)
            {
                let sized = Type::array(global.ty.part_type(0), vertex_count);
                self.check_array_redeclaration(&global.ty, &sized, global.max_index)?;
                global.ty = sized;
            }
        }
        Ok(())
    }

    /// Validates the outermost dimension of a per-vertex input or output, and sizes it if it is unsized.
    pub(super) fn size_per_vertex_array(&mut self, global: &mut Global) -> Result<()> {
        let stage = self.language.stage;
        if !global.is_per_vertex(stage) {
            return Ok(());
        }
        let Some(array) = global.ty.as_array() else {
            bail!(
                self.location,
                "the per-vertex variable `{}` must be an array",
                global.name
            )
        };
        let vertex_count = if stage != Stage::Geometry && global.storage == Storage::Input {
            let limit = self.limits.patch_vertices;
            ensure!(
                array.length.is_none_or(|length| length == limit),
                self.location,
                "the size of `{}` must be gl_MaxPatchVertices ({limit})",
                global.name
            );
            Some(limit)
        } else {
            array
                .length
                .map_or(Ok(()), |length| self.merge_vertex_count(length))?;
            array
                .length
                .or(self.get_declared_vertex_count(global.storage))
        };
        global.ty = Type::array(array.element.clone(), vertex_count);
        Ok(())
    }
}
