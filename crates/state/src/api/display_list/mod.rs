//! Display lists: name management, compilation and execution.

pub mod geometry;
pub mod pixels;
pub mod record;
mod redundancy;

use std::sync::Arc;

use foldhash::HashMap;

use crate::api::get::Parameter;
use crate::context::attrib_stack::AttribFrame;
use crate::context::display_list::{Call, DisplayList, DisplayListState, Node, SharedDisplayLists};
use crate::context::{Context, Mode, UnlockedContext};
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::limits::LIST_NESTING;
use crate::objects::Shared;

pub use crate::api::display_list::record::{
    CopyArgumentsFn, Recorder, record_or_execute, validate_and_flush,
};
pub use crate::context::display_list::{Class, Command, ExecuteFn};

/// The maximum `range` that `glGenLists` allocates.
const MAX_NAME_RANGE: u32 = 1 << 24;

/// The maximum number of nested calls under one `glCallList`. The count is exponential if each list
/// calls the next twice.
const MAX_CALL_COUNT: u32 = 1 << 26;

/// The amount that a call beyond the nesting limit adds to the call count. This quickly stops a
/// list that calls itself twice.
const NESTING_OVERFLOW_COST: u32 = 1 << 14;

impl DisplayListState {
    /// Returns the list `name`, or `None` if it does not exist or the nesting or call limit is
    /// exceeded.
    #[inline]
    fn lookup_for_call(
        &mut self,
        objects: &SharedDisplayLists,
        name: GLuint,
    ) -> Option<*const DisplayList> {
        if self.depth == 0 && self.cached_generation != objects.generation {
            self.cached_lists = HashMap::default();
            self.cached_generation = objects.generation;
        }
        let list = match self.cached_lists.get(&name) {
            Some(list) => list,
            None => self
                .cached_lists
                .entry(name)
                .or_insert(objects.lists.get(&name)?.clone()),
        };
        let is_too_deep = self.depth >= LIST_NESTING;
        self.call_count = self.call_count.saturating_add(if is_too_deep {
            NESTING_OVERFLOW_COST
        } else {
            1
        });
        Some(Arc::as_ptr(list)).filter(|_| !is_too_deep && self.call_count <= MAX_CALL_COUNT)
    }
}

/// Calls `execute` with list compilation suspended, so that commands issued internally are not
/// recorded.
fn with_compilation_suspended<R>(
    ctx: &mut UnlockedContext,
    execute: impl FnOnce(&mut UnlockedContext) -> R,
) -> R {
    let compiling = ctx.mode & Mode::COMPILING;
    ctx.mode -= compiling;
    let result = execute(ctx);
    ctx.mode |= compiling;
    result
}

/// `glGenLists`. Returns 0 if there are not `range` consecutive unused names.
pub fn gen_lists(ctx: &mut UnlockedContext, range: GLsizei) -> GlResult<GLuint> {
    ensure_non_negative!(range);
    ctx.with_display_lists(|_, _, lists| reserve_names(lists, range as u32))
}

fn reserve_names(objects: &mut SharedDisplayLists, range: u32) -> GlResult<GLuint> {
    let SharedDisplayLists {
        lists,
        last_generated,
        ..
    } = objects;
    let find_range_after = |mut preceding_name: GLuint| loop {
        match (preceding_name.checked_add(1)?..=preceding_name.checked_add(range)?)
            .rfind(|name| lists.contains_key(name))
        {
            Some(used_name) => preceding_name = used_name,
            None => break Some(preceding_name),
        }
    };
    let found = (1..=MAX_NAME_RANGE)
        .contains(&range)
        .then(|| find_range_after(*last_generated).or_else(|| find_range_after(0)));
    let Some(preceding_name) = found.flatten() else {
        return Ok(0);
    };
    lists.try_reserve(range as usize)?;
    let empty = Arc::new(DisplayList::default());
    *last_generated = preceding_name + range;
    lists.extend((preceding_name + 1..=preceding_name + range).map(|name| (name, empty.clone())));
    Ok(preceding_name + 1)
}

pub fn delete_lists(ctx: &mut UnlockedContext, first: GLuint, range: GLsizei) -> GlResult {
    ensure_non_negative!(range);
    ctx.with_display_lists(|_, shared, objects| {
        let lists = &objects.lists;
        let names = u64::from(first)..u64::from(first) + range as u64;
        let deleted_names: Vec<GLuint> = if range as usize <= lists.len() {
            names.filter_map(|name| name.try_into().ok()).collect()
        } else {
            lists
                .keys()
                .copied()
                .filter(|name| names.contains(&u64::from(*name)))
                .collect()
        };
        deleted_names
            .into_iter()
            .for_each(|name| replace_list(shared, objects, name, None));
    });
    Ok(())
}

fn replace_list(
    shared: &mut Shared,
    objects: &mut SharedDisplayLists,
    name: GLuint,
    list: Option<DisplayList>,
) {
    let old = match list {
        Some(list) => objects.lists.insert(name, Arc::new(list)),
        None => {
            objects.labels.remove(&name);
            objects.lists.remove(&name)
        }
    };
    if let Some(old) = old {
        old.release(shared);
        objects.generation += 1;
    }
}

pub fn is_list(ctx: &mut UnlockedContext, name: GLuint) -> bool {
    ctx.with_display_lists(|_, _, objects| objects.lists.contains_key(&name))
}

pub(crate) fn get_label_mut(
    objects: &mut SharedDisplayLists,
    name: GLuint,
) -> Option<&mut Box<[u8]>> {
    objects
        .lists
        .contains_key(&name)
        .then(|| objects.labels.entry(name).or_default())
}

pub fn new_list(ctx: &mut Context, name: GLuint, mode: GLenum) -> GlResult {
    ensure!(name != 0, INVALID_VALUE, "list is 0");
    ensure!(
        matches!(mode, gl::COMPILE | gl::COMPILE_AND_EXECUTE),
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    ensure!(
        ctx.list.name == 0,
        INVALID_OPERATION,
        "list {} is already being compiled",
        ctx.list.name
    );
    ctx.list.name = name;
    ctx.list.is_compile_and_execute = mode == gl::COMPILE_AND_EXECUTE;
    ctx.mode |= Mode::COMPILING;
    Ok(())
}

pub fn end_list(ctx: &mut UnlockedContext) -> GlResult {
    ensure!(
        ctx.list.name != 0,
        INVALID_OPERATION,
        "called without a preceding glNewList"
    );
    ctx.mode -= Mode::COMPILING;
    let name = std::mem::take(&mut ctx.list.name);
    let mut list = std::mem::take(&mut ctx.list.compiling_list);
    redundancy::remove_redundant_calls(&mut list);
    let (list, result) = geometry::compile_vertex_lists(ctx, list);
    ctx.with_display_lists(|_, shared, objects| replace_list(shared, objects, name, Some(list)));
    result
}

/// `glCallList`. Undefined lists and calls beyond `GL_MAX_LIST_NESTING` are ignored.
pub fn call_list(ctx: &mut UnlockedContext, name: GLuint) {
    let Some(list) =
        ctx.with_display_lists(|ctx, _, objects| ctx.list.lookup_for_call(objects, name))
    else {
        return;
    };
    // SAFETY: `cached_lists` keeps the list alive, and is not cleared while `depth` is nonzero.
    let list = unsafe { &*list };
    ctx.list.depth += 1;
    let mut nodes = list.nodes.iter();
    while let Some(node) = nodes.next() {
        match node {
            Node::MaterialGeometry {
                vertex_list,
                replaced_count,
            } => {
                let result = vertex_list.try_draw_with_materials(ctx);
                if !matches!(result, Ok(false)) {
                    nodes = nodes.as_slice()[*replaced_count..].iter();
                }
                if let Err(error) = result {
                    ctx.record_error("glCallList", error);
                }
            }
            Node::Call(call) => list.execute_call(ctx, call),
            Node::Geometry(vertex_list) => vertex_list
                .draw(ctx)
                .unwrap_or_else(|error| ctx.record_error("glCallList", error)),
            Node::CallWithUnpackState(call, unpack) => {
                pixels::with_unpack_state(ctx, **unpack, |ctx| list.execute_call(ctx, call))
            }
        }
    }
    ctx.list.depth -= 1;
    if ctx.list.depth == 0 {
        let call_count = std::mem::take(&mut ctx.list.call_count);
        if call_count > MAX_CALL_COUNT {
            ctx.record_error(
                "glCallList",
                error!(
                    OUT_OF_MEMORY,
                    "list {} exceeds {} nested calls; the rest were skipped", name, MAX_CALL_COUNT
                ),
            );
        }
    }
}

impl DisplayList {
    #[inline]
    fn execute_call(&self, ctx: &mut UnlockedContext, Call { command, words }: &Call) {
        // SAFETY: `words` selects the recorded arguments, whose pointers refer to `copies`.
        let result = record::validate_and_flush(ctx, command.class)
            .and_then(|()| unsafe { (command.run)(ctx, &self.words[words.clone()]) });
        if let Err(error) = result {
            ctx.record_error(command.name, error);
        }
    }
}

/// Returns the byte size of one name for `glCallLists`, or 0 if `type_` is invalid.
pub fn get_name_size(type_: GLenum) -> usize {
    match type_ {
        gl::BYTE | gl::UNSIGNED_BYTE => 1,
        gl::SHORT | gl::UNSIGNED_SHORT | gl::_2_BYTES => 2,
        gl::_3_BYTES => 3,
        gl::INT | gl::UNSIGNED_INT | gl::FLOAT | gl::_4_BYTES => 4,
        _ => 0,
    }
}

pub fn call_lists(ctx: &mut UnlockedContext, n: GLsizei, type_: GLenum, names: &[u8]) -> GlResult {
    ensure!(
        get_name_size(type_) != 0,
        INVALID_ENUM,
        "invalid type {}",
        gl::EnumName(type_)
    );
    ensure_non_negative!(n);
    let base = ctx.list.base;
    for name in names.chunks_exact(get_name_size(type_)) {
        let offset = match type_ {
            gl::BYTE => name[0] as i8 as u32,
            gl::SHORT => bytemuck::pod_read_unaligned::<i16>(name) as u32,
            gl::UNSIGNED_SHORT => bytemuck::pod_read_unaligned::<u16>(name).into(),
            gl::INT | gl::UNSIGNED_INT => bytemuck::pod_read_unaligned(name),
            gl::FLOAT => bytemuck::pod_read_unaligned::<f32>(name) as i32 as u32,
            _ => name
                .iter()
                .fold(0, |offset, byte| offset << 8 | u32::from(*byte)),
        };
        call_list(ctx, base.wrapping_add(offset));
    }
    Ok(())
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    LIST_BASE [COMPAT] => ctx.list.base;
    LIST_INDEX [COMPAT] => ctx.list.name;
    LIST_MODE [COMPAT] => if ctx.list.name == 0 { 0 } else { gl::COMPILE + u32::from(ctx.list.is_compile_and_execute) };
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    if frame.has_any_group(gl::LIST_BIT) {
        let base = ctx.list.base;
        frame.on_pop(move |ctx, _| ctx.list.base = base);
    }
}
