//! `glGet*` and its indexed forms, answered from each state group's `PARAMETERS` table.

pub mod value;

use std::sync::LazyLock;

use crate::api::get::value::Value;
use crate::api::vertex::query::get_legacy_pointer;
use crate::api::{debug, enable, selector};
use crate::context::Context;
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::{DataPointer, Feature, GlResult};
use crate::objects::Shared;

/// One entry of a `parameters!` table.
pub struct Parameter {
    pub name: GLenum,
    /// The entry applies to contexts that have any of these features.
    pub features: &'static [Feature],
    /// The number of valid indices, if the entry is for the indexed queries.
    pub count: Option<fn(&Context) -> usize>,
    pub get: fn(&mut Context, &mut Shared, usize) -> GlResult<Value>,
}

/// Builds a `PARAMETERS` table. A value is anything that converts to [`Value`], and may use `?`. An entry with `for
/// COUNT` answers only the indexed queries. If a name has several entries, the first applicable one is used.
///
/// ```text
/// pub static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
///     LINE_WIDTH [GL ES] => ctx.raster.line.width;
///     VIEWPORT [GL41 OES_viewport_array] for ctx.limits.viewports => ctx.raster.viewports[index];
/// };
/// ```
macro_rules! parameters {
    (@count $ctx:ident) => { None };
    (@count $ctx:ident $count:expr) => { Some(|#[allow(unused_variables)] $ctx| $count as usize) };
    (|$ctx:ident, $shared:ident, $index:ident| $($name:ident [$($feature:ident)+] $(for $count:expr)? => $value:expr;)*) => {
        &[$($crate::api::get::Parameter {
            name: $crate::core::gl::$name,
            features: &[$($crate::core::Feature::$feature),+],
            count: parameters!(@count $ctx $($count)?),
            #[allow(unused_variables, clippy::useless_conversion)]
            get: |$ctx, $shared, $index| Ok($crate::api::get::value::Value::from($value)),
        }),*]
    };
}

/// The `PARAMETERS` tables of all state groups.
static PARAMETER_TABLES: &[&[Parameter]] = &[
    super::limits::PARAMETERS,
    super::attrib_stack::PARAMETERS,
    super::buffer::PARAMETERS,
    super::debug::PARAMETERS,
    super::draw::PARAMETERS,
    super::transform_feedback::PARAMETERS,
    super::fixed_function::tables::PARAMETERS,
    super::framebuffer::query::PARAMETERS,
    super::info::PARAMETERS,
    super::display_list::PARAMETERS,
    super::pixel::PARAMETERS,
    super::program::PARAMETERS,
    super::query::PARAMETERS,
    super::raster::tables::PARAMETERS,
    super::sync::PARAMETERS,
    super::texture::PARAMETERS,
    super::vertex::query::PARAMETERS,
];

/// The entries of all state groups, indexed by name.
struct ParameterIndex {
    /// Sorted by name.
    entries: Vec<&'static Parameter>,
    /// For each name, the index of its first entry. An unknown name has the index of another name's entry.
    first_entries: Vec<u16>,
}

static PARAMETER_INDEX: LazyLock<ParameterIndex> = LazyLock::new(|| {
    let mut entries: Vec<_> = PARAMETER_TABLES.iter().copied().flatten().collect();
    entries.sort_by_key(|entry| entry.name);
    let mut first_entries = vec![0; entries.last().map_or(0, |last| last.name as usize + 1)];
    for (index, entry) in entries.iter().enumerate().rev() {
        first_entries[entry.name as usize] = index as u16;
    }
    ParameterIndex {
        entries,
        first_entries,
    }
});

#[inline(always)]
fn find_parameter(ctx: &Context, name: GLenum, indexed: bool) -> Option<&'static Parameter> {
    let index = &*PARAMETER_INDEX;
    let first = *index.first_entries.get(name as usize)?;
    (index.entries[first.into()..].iter().copied())
        .take_while(|entry| entry.name == name)
        .find(|entry| entry.count.is_some() == indexed && ctx.has_any(entry.features))
}

pub fn get_state(ctx: &mut Context, shared: &mut Shared, pname: GLenum) -> GlResult<Value> {
    match find_parameter(ctx, pname, false) {
        Some(entry) => (entry.get)(ctx, shared, 0),
        None => enable::is_enabled(ctx, pname).map(Value::from),
    }
}

pub fn get_state_indexed(
    ctx: &mut Context,
    shared: &mut Shared,
    pname: GLenum,
    index: GLuint,
) -> GlResult<Value> {
    let Some(entry) = find_parameter(ctx, pname, true) else {
        let direct = ctx
            .has(Feature::EXT_direct_state_access)
            .then(|| selector::get_indexed(ctx, shared, pname, index));
        return direct
            .flatten()
            .unwrap_or_else(|| enable::is_enabled_indexed(ctx, pname, index).map(Value::from));
    };
    let count = entry.count.map_or(0, |get_count| get_count(ctx));
    ensure!(
        (index as usize) < count,
        INVALID_VALUE,
        "index {} is not below {} for {}",
        index,
        count,
        gl::EnumName(pname)
    );
    (entry.get)(ctx, shared, index as usize)
}

/// `glGetPointerv`.
pub fn get_pointer(ctx: &Context, pname: GLenum) -> GlResult<*mut std::ffi::c_void> {
    let legacy = || {
        get_legacy_pointer(ctx, pname)
            .or(ctx.fixed.render.get_pointer(pname))
            .filter(|_| ctx.has(Feature::COMPAT))
            .map(DataPointer::as_ptr)
    };
    debug::get_pointer(ctx, pname)
        .or_else(legacy)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)))
}

#[cfg(test)]
mod tests {
    use super::PARAMETER_INDEX;

    #[test]
    fn parameter_index_has_at_most_128_kib() {
        assert!(size_of_val(&PARAMETER_INDEX.first_entries[..]) <= 128 << 10);
    }
}
