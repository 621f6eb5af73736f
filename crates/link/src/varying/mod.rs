//! Links the inputs and outputs between stages.
//!
//! Declarations are first validated as written in GLSL. Blocks are then split into one variable per
//! member, and those variables are matched and assigned locations.

mod connect;
mod declared;
mod liveness;
mod lower_64_bit;
mod matching;
mod pack;
mod scalarize;

pub use connect::{CapturedPart, Linkage, connect_stages, provides_all_inputs};
pub use declared::{InterfaceVariable, reflect_interface, split_blocks};
pub use matching::{check_interface, check_pipeline_interface};
pub use pack::{LocationMap, check_locations};

use vitriol_ir::{BuiltIn, Global, GlobalId, Module, Qualifiers, Stage, Storage, Type};

/// Returns whether Vulkan needs a location for `global`, an input or output between two stages.
fn is_varying(global: &Global) -> bool {
    global.qualifiers.built_in.is_none_or(BuiltIn::is_legacy)
}

fn iter_varyings(module: &Module, storage: Storage) -> impl Iterator<Item = (GlobalId, &Global)> {
    module
        .globals
        .iter_with_handles()
        .filter(move |(_, global)| global.storage == storage && is_varying(global))
}

/// Returns the type of `global` without its per-vertex array dimension.
fn get_per_vertex_type(global: &Global, stage: Stage) -> &Type {
    global
        .ty
        .as_array()
        .filter(|_| global.is_per_vertex(stage))
        .map_or(&global.ty, |array| &array.element)
}

/// Returns `ty`, wrapped in the per-vertex array dimension of `global` if it has one.
fn replace_per_vertex_type(global: &Global, stage: Stage, ty: Type) -> Type {
    if global.is_per_vertex(stage) {
        Type::array(ty, global.ty.length())
    } else {
        ty
    }
}

/// Converts an input or output to a private global.
pub fn demote_to_private(global: &mut Global) {
    global.storage = Storage::Private;
    global.qualifiers = Qualifiers {
        precise: global.qualifiers.precise,
        ..Qualifiers::default()
    };
}
