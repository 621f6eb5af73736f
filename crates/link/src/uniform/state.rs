//! Maps built-in state uniforms, whose values the context supplies, to state tokens.

use foldhash::HashMap;
use vitriol_ir::{Function, Global, GlobalId, Module, StateToken, Storage, Type};

use crate::access::{AccessChain, AccessStep, rewrite_accesses};

pub fn is_built_in_state(global: &Global) -> bool {
    let has_state_name = || {
        global.name.starts_with("gl_")
            && StateToken::for_built_in_uniform(&global.name, 0).is_some()
    };
    global.storage == Storage::Uniform && (!global.state.is_empty() || has_state_name())
}

/// Returns one token per scalar, vector or matrix column in `global`.
pub fn get_state_tokens(global: &Global) -> Vec<StateToken> {
    if !global.state.is_empty() {
        return global.state.clone();
    }
    let elements = 0..global.ty.flat_length() as u8;
    elements
        .filter_map(|element| StateToken::for_built_in_uniform(&global.name, element))
        .flatten()
        .collect()
}

/// Returns the index of the first token that `access` selects, if all its indices are constant.
fn find_first_token(function: &Function, access: &AccessChain, mut ty: Type) -> Option<u32> {
    let mut first = 0;
    for step in &access.steps {
        let part = match *step {
            AccessStep::Member(member) => member,
            AccessStep::Index(index) => function
                .constant_index(index)
                .filter(|index| ty.is_array() && *index < ty.part_count())?,
        };
        first += match step {
            AccessStep::Member(_) => (0..part)
                .map(|earlier| ty.part_type(earlier).location_count())
                .sum(),
            AccessStep::Index(_) => part * ty.part_type(0).location_count(),
        };
        ty = ty.part_type(part);
    }
    Some(first)
}

/// Creates a separate uniform for each value that constant indices select from a state array or
/// structure, so that reading one light's position does not upload every light.
pub fn split_state_uniforms(module: &mut Module) {
    let is_aggregate_state =
        |global: &Global| is_built_in_state(global) && global.ty.shape().is_none();
    let aggregates: HashMap<GlobalId, _> = module
        .globals
        .iter_with_handles()
        .filter(|(_, global)| is_aggregate_state(global))
        .map(|(id, global)| (id, (global.ty.clone(), get_state_tokens(global))))
        .collect();
    if aggregates.is_empty() {
        return;
    }
    let mut split_uniforms = HashMap::default();
    rewrite_accesses(module, |b, access, expr| {
        let (aggregate_type, tokens) = aggregates.get(&access.global)?;
        let ty = b.type_of(expr);
        let first = find_first_token(&b.function(), access, aggregate_type.clone())? as usize;
        let state = tokens
            .get(first..first + usize::from(ty.shape()?.1))?
            .to_vec();
        let add = || {
            b.add_global(Global {
                state,
                ..Global::new("", ty, Storage::Uniform)
            })
        };
        Some(
            b.global(
                *split_uniforms
                    .entry((access.global, first))
                    .or_insert_with(add),
            ),
        )
    });
}
