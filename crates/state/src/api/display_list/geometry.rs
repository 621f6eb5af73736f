//! Replaces the geometry commands of a display list with vertex lists, and executes those.

use vitriol_legacy::fixed::MaterialSet;

use crate::api::display_list::record;
use crate::atoms::update_state;
use crate::compat::display_list::{create_vertex_list, submit_vertex_list};
use crate::compat::immediate;
use crate::context::display_list::{Call, Class, DisplayList, Node, VertexList};
use crate::context::fixed_function::light::reset_vertex_materials;
use crate::context::immediate::MaterialChanges;
use crate::context::immediate::vertex_store::VertexStore;
use crate::context::vertex::{CurrentAttribs, FIRST_MATERIAL_SLOT};
use crate::context::{Mode, UnlockedContext};
use crate::core::{Dirty, GlResult};
use crate::draw::unfilled::replay::retry_on_overflow;

/// Materials between primitives are stored in the vertices if that saves this many draws, and those draws would be
/// small on average.
const MIN_MATERIAL_CHANGES: u32 = 8;
const MAX_VERTICES_PER_MATERIAL: u32 = 32;

impl VertexList {
    #[inline(always)]
    pub(in crate::api) fn draw(&self, ctx: &mut UnlockedContext) -> GlResult {
        record::validate_and_flush(ctx, Class::Ordinary)?;
        let result = ctx.with_shared(|ctx, shared| {
            retry_on_overflow(ctx, |ctx| submit_vertex_list(ctx, shared, self))
        });
        for &(slot, value) in &self.final_values {
            immediate::set_slot(
                ctx,
                slot.into(),
                value,
                self.layout.sizes[usize::from(slot)],
            );
        }
        result
    }

    /// Like [`Self::draw`], for vertices that store materials. Returns false, without drawing, if a stage is the
    /// application's or a primitive is open.
    #[inline(never)]
    pub(in crate::api) fn try_draw_with_materials(
        &self,
        ctx: &mut UnlockedContext,
    ) -> GlResult<bool> {
        if ctx.mode.contains(Mode::INSIDE_BEGIN_END) {
            return Ok(false);
        }
        record::validate_and_flush(ctx, Class::Ordinary)?;
        let stages = Dirty::FRAMEBUFFER | Dirty::FIXED_PROGRAM;
        let result = ctx.with_shared(|ctx, shared| update_state(ctx, shared, stages));
        if result.is_err() || !ctx.fixed.stages.has_only_generated_stages {
            return Ok(false);
        }
        let final_materials = self.final_values.iter().filter_map(|&(slot, value)| {
            Some((usize::from(slot).checked_sub(FIRST_MATERIAL_SLOT)?, value))
        });
        let stored = (final_materials.clone()).fold(0, |set, (index, _)| set | 1 << index);
        let untracked = MaterialSet(stored & !ctx.fixed.lighting.get_tracked_materials().0);
        ctx.fixed.vertex_materials = untracked;
        ctx.dirty |= Dirty::FIXED_PROGRAM | Dirty::STATE_UNIFORMS;
        let result = self.draw(ctx);
        reset_vertex_materials(ctx);
        for (index, value) in final_materials.filter(|(index, _)| untracked.0 >> index & 1 != 0) {
            ctx.fixed.lighting.materials[index] = bytemuck::cast(value);
        }
        result.map(|()| true)
    }
}

/// Executes the geometry commands at the start of `nodes`, until one cannot be compiled. Returns
/// the number of commands executed, and the number up to and including the last `glEnd`.
fn execute_geometry_calls(
    ctx: &mut UnlockedContext,
    words: &[u64],
    nodes: &[Node],
) -> (usize, usize) {
    let mut executed_count = 0;
    let mut complete_count = 0;
    while let Some(call) = nodes.get(executed_count).and_then(as_geometry_call) {
        let was_inside = ctx.mode.contains(Mode::INSIDE_BEGIN_END);
        let begin_count = ctx.immediate.geometry.begin_vertices.len();
        executed_count += 1;
        // SAFETY: `words` holds the recorded arguments, and the copies that they point to are still
        // alive.
        let result = unsafe { (call.command.run)(ctx, &words[call.words.clone()]) };
        if result.is_err() || immediate::needs_list_fallback(ctx) {
            break;
        }
        // `glRect*` both begins and ends a primitive.
        let has_begun = was_inside || ctx.immediate.geometry.begin_vertices.len() > begin_count;
        if has_begun && !ctx.mode.contains(Mode::INSIDE_BEGIN_END) {
            complete_count = executed_count;
        }
    }
    (executed_count, complete_count)
}

fn as_geometry_call(node: &Node) -> Option<&Call> {
    match node {
        Node::Call(call) if call.command.class == Class::Geometry => Some(call),
        _ => None,
    }
}

/// The vertices of the complete primitives at the start of some nodes.
struct CollectedGeometry {
    vertices: VertexStore,
    final_current: CurrentAttribs,
    /// The number of nodes that the vertices replace.
    complete_count: usize,
    /// Also counts the following nodes up to the first that cannot be compiled.
    executed_count: usize,
    material_changes: MaterialChanges,
}

impl CollectedGeometry {
    fn new(
        ctx: &mut UnlockedContext,
        words: &[u64],
        nodes: &[Node],
        stores_materials: bool,
    ) -> Self {
        let ((executed_count, complete_count, material_changes), vertices, final_current) =
            immediate::collect_vertices(ctx, |ctx| {
                if let Some(compilation) = &mut ctx.immediate.list_compilation {
                    compilation.material_changes = stores_materials.then(Default::default);
                }
                let (executed_count, complete_count) = execute_geometry_calls(ctx, words, nodes);
                let compilation = ctx.immediate.list_compilation.as_ref();
                let changes = compilation.and_then(|compilation| compilation.material_changes);
                (executed_count, complete_count, changes.unwrap_or_default())
            });
        if 0 < complete_count && complete_count < executed_count {
            return Self {
                executed_count,
                ..Self::new(ctx, words, &nodes[..complete_count], stores_materials)
            };
        }
        Self {
            vertices,
            final_current,
            complete_count,
            executed_count,
            material_changes,
        }
    }

    fn is_worth_storing_materials(&self) -> bool {
        let changes = self.material_changes;
        let saves_small_draws = changes.count >= MIN_MATERIAL_CHANGES
            && self.vertices.vertex_count / changes.count <= MAX_VERTICES_PER_MATERIAL;
        changes.is_inside_primitive || saves_small_draws
    }
}

/// Moves the nodes of a recorded list to a compiled one.
struct ListCompiler<'a> {
    words: &'a [u64],
    nodes: std::vec::IntoIter<Node>,
    compiled: DisplayList,
    /// The last allocation failure.
    result: GlResult,
}

impl ListCompiler<'_> {
    fn copy_nodes(&mut self, count: usize) {
        let list = &mut self.compiled;
        for mut node in self.nodes.by_ref().take(count) {
            if let Node::Call(call) | Node::CallWithUnpackState(call, _) = &mut node {
                let start = list.words.len();
                list.words.extend(&self.words[call.words.clone()]);
                call.words = start..list.words.len();
            }
            list.nodes.push(node);
        }
    }

    fn create_vertex_list(
        &mut self,
        ctx: &mut UnlockedContext,
        geometry: CollectedGeometry,
    ) -> Option<Box<VertexList>> {
        if geometry.complete_count == 0 {
            return None;
        }
        let final_current = Some(&geometry.final_current);
        ctx.with_shared(|ctx, shared| {
            create_vertex_list(ctx, shared, geometry.vertices, final_current)
        })
        .map_err(|error| self.result = Err(error))
        .ok()
    }

    /// Replaces the next nodes with `geometry`, or copies them if that is not possible.
    fn append_geometry(&mut self, ctx: &mut UnlockedContext, geometry: CollectedGeometry) {
        let complete_count = geometry.complete_count;
        let executed_count = geometry.executed_count;
        match self.create_vertex_list(ctx, geometry) {
            Some(vertex_list) => {
                self.compiled.nodes.push(Node::Geometry(vertex_list));
                self.nodes.nth(complete_count - 1);
            }
            None => self.copy_nodes(executed_count),
        }
    }

    /// Compiles the next `count` nodes, which must be geometry commands, and retains their `glMaterial*` calls.
    fn compile_between_materials(&mut self, ctx: &mut UnlockedContext, count: usize) {
        let remaining_count = self.nodes.len() - count;
        while self.nodes.len() > remaining_count {
            let nodes = &self.nodes.as_slice()[..self.nodes.len() - remaining_count];
            let geometry = CollectedGeometry::new(ctx, self.words, nodes, false);
            self.append_geometry(ctx, geometry);
        }
    }

    /// Compiles at least the next node, which must be a geometry command.
    fn compile_geometry(&mut self, ctx: &mut UnlockedContext) {
        let geometry = CollectedGeometry::new(ctx, self.words, self.nodes.as_slice(), true);
        if geometry.material_changes.count == 0 || geometry.complete_count == 0 {
            return self.append_geometry(ctx, geometry);
        }
        let complete_count = geometry.complete_count;
        let vertex_list = match geometry.is_worth_storing_materials() {
            true => self.create_vertex_list(ctx, geometry),
            false => None,
        };
        let start = self.compiled.nodes.len();
        self.compile_between_materials(ctx, complete_count);
        if let Some(vertex_list) = vertex_list {
            let node = Node::MaterialGeometry {
                vertex_list,
                replaced_count: self.compiled.nodes.len() - start,
            };
            self.compiled.nodes.insert(start, node);
        }
    }
}

/// Replaces complete primitives with vertex lists. If an allocation fails, the original commands
/// are retained.
pub(crate) fn compile_vertex_lists(
    ctx: &mut UnlockedContext,
    old: DisplayList,
) -> (DisplayList, GlResult) {
    let DisplayList {
        nodes,
        words,
        mut copies,
    } = old;
    let mut compiler = ListCompiler {
        words: &words,
        nodes: nodes.into_iter(),
        compiled: DisplayList::default(),
        result: Ok(()),
    };
    while let Some(node) = compiler.nodes.as_slice().first() {
        match as_geometry_call(node) {
            Some(_) => compiler.compile_geometry(ctx),
            None => compiler.copy_nodes(1),
        }
    }
    let ListCompiler {
        compiled: list,
        result,
        ..
    } = compiler;
    let addresses: foldhash::HashSet<u64> = list.words.iter().copied().collect();
    copies.retain(|copy| addresses.contains(&(copy.as_ptr() as u64)));
    copies.shrink_to_fit();
    (DisplayList { copies, ..list }, result)
}
