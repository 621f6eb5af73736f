//! Lowers default-block uniforms and built-in state to uniform buffer 0, and large arrays to the array buffer.

use foldhash::HashMap;
use vitriol_ir::{
    ExprKind, Global, GlobalId, Member, Module, Qualifiers, SlotKind, Storage, Type, pass,
};

use super::counter::COUNTER_OFFSETS_NAME;
use super::state::{get_state_tokens, is_built_in_state, split_state_uniforms};
use crate::DefaultBlock;
use crate::access::ReferencedGlobals;
use crate::stage::SUBROUTINE_INDICES_NAME;
use vitriol_ir::layout::{LayoutRule, align_up};

/// Uniforms of at most this total size stay in one buffer. Copying them costs less than a second binding.
const MAX_UNSPLIT_BYTES: u32 = 512;
const MIN_LARGE_ARRAY_BYTES: u32 = 256;

#[derive(Debug, Default)]
pub struct LoweredUniforms {
    pub block: DefaultBlock,
    /// The member, with its layout, that replaces each global. Offsets in the array buffer start at `uniforms_size`.
    pub members: Vec<(GlobalId, Member)>,
}

/// The members of one buffer.
#[derive(Default)]
struct BlockBuilder {
    size: u32,
    members: Vec<(GlobalId, Member)>,
}

impl BlockBuilder {
    fn push(&mut self, id: GlobalId, global: &Global, rule: LayoutRule) {
        let laid_out = rule.lay_out(&global.ty, false, None);
        let offset = align_up(self.size, laid_out.alignment);
        let mut member = Member::new(global.name.clone(), laid_out.ty);
        member.qualifiers.offset = Some(offset);
        member.qualifiers.matrix_stride = laid_out.matrix_stride;
        member.qualifiers.row_major = laid_out.matrix_stride.map(|_| false);
        self.members.push((id, member));
        self.size = offset + laid_out.size;
    }

    fn end_section(&mut self) -> u32 {
        self.size = align_up(self.size, 16);
        self.size
    }

    /// Adds the block to `module` at `slot`, in place of the globals of its members.
    fn replace_globals(&self, module: &mut Module, name: &str, slot: Option<u32>) {
        if self.members.is_empty() {
            return;
        }
        let members = self.members.iter().map(|(_, member)| member.clone());
        let ty = Type::new_block(name, members.collect());
        let block = module.globals.push(Global {
            slot,
            ..Global::new("", ty, Storage::Uniform)
        });
        let member_indices: HashMap<_, _> =
            self.members.iter().map(|(id, _)| *id).zip(0..).collect();
        pass::rewrite_expressions(module, |b, expr| {
            let ExprKind::Global(global) = *b.function().kind_of(expr) else {
                return None;
            };
            let member = *member_indices.get(&global)?;
            Some(b.member(b.global(block), member))
        });
    }
}

/// Bindless handles stay in buffer 0, where each draw writes them.
fn contains_handle(ty: &Type, qualifiers: &Qualifiers) -> bool {
    let mut members = ty.without_arrays().members().iter();
    qualifiers.handle.is_some()
        || members.any(|member| contains_handle(&member.ty, &member.qualifiers))
}

/// Collects the referenced default-block uniforms into a block at slot 0, and shifts the
/// application's blocks up by one slot. A stage without such uniforms gets no block, but its first
/// application block still has slot 1. If `array_slot` is given, large arrays may get a block there.
///
/// Returns `None`, and changes nothing, if `module` is already lowered.
pub fn lower_uniforms(
    module: &mut Module,
    padded: bool,
    array_slot: Option<u32>,
) -> Option<LoweredUniforms> {
    if std::mem::replace(&mut module.uniforms_lowered, true) {
        return None;
    }
    for global in module
        .globals
        .iter_mut()
        .filter(|global| global.resource_kind() == Some(SlotKind::UniformBuffer))
    {
        global.slot = global.slot.map(|slot| slot + 1);
    }
    split_state_uniforms(module);

    let referenced = ReferencedGlobals::new(module);
    let is_default_block_uniform = |(id, global): &(GlobalId, &Global)| {
        global.storage == Storage::Uniform
            && global.resource_kind().is_none()
            && referenced.contains(*id)
    };
    let uniforms = module
        .globals
        .iter_with_handles()
        .filter(is_default_block_uniform);
    let (state, uniforms): (Vec<_>, Vec<_>) =
        uniforms.partition(|(_, global)| is_built_in_state(global));
    let (context_uniforms, user_uniforms): (Vec<_>, Vec<_>) =
        uniforms.into_iter().partition(|(_, global)| {
            [SUBROUTINE_INDICES_NAME, COUNTER_OFFSETS_NAME].contains(&&*global.name)
        });

    let rule = if padded {
        LayoutRule::Padded
    } else {
        LayoutRule::Std430
    };
    let get_size = |global: &Global| rule.lay_out(&global.ty, false, None).size;
    let is_large_array = |global: &Global| {
        global.ty.is_array()
            && get_size(global) >= MIN_LARGE_ARRAY_BYTES
            && !contains_handle(&global.ty, &global.qualifiers)
    };
    let sizes = user_uniforms.iter().map(|(_, global)| get_size(global));
    let has_small_values = !state.is_empty()
        || user_uniforms
            .iter()
            .any(|(_, global)| !is_large_array(global));
    let should_split = array_slot.is_some()
        && has_small_values
        && sizes.fold(0, u32::saturating_add) > MAX_UNSPLIT_BYTES;

    let mut buffer = BlockBuilder::default();
    let mut arrays = BlockBuilder::default();
    for (id, global) in user_uniforms {
        if should_split && is_large_array(global) {
            arrays.push(id, global, rule);
        } else {
            buffer.push(id, global, rule);
        }
    }
    let uniforms_size = buffer.end_section();
    let mut push_words = |name: &str| {
        let found = context_uniforms
            .iter()
            .find(|(_, global)| &*global.name == name);
        found
            .inspect(|(id, global)| buffer.push(*id, global, LayoutRule::Std430))
            .map_or(0, |found| found.1.ty.flat_length())
    };
    let subroutine_words = push_words(SUBROUTINE_INDICES_NAME);
    let counter_words = push_words(COUNTER_OFFSETS_NAME);
    buffer.end_section();
    let mut state_tokens = Vec::new();
    for (id, global) in state {
        buffer.push(id, global, LayoutRule::Padded);
        state_tokens.extend(get_state_tokens(global));
    }
    let block = DefaultBlock {
        size: buffer.end_section(),
        uniforms_size,
        arrays_size: arrays.end_section(),
        subroutine_words,
        counter_words,
        state: state_tokens,
    };

    buffer.replace_globals(module, "gl_DefaultBlock", Some(0));
    arrays.replace_globals(module, "gl_DefaultArrays", array_slot);
    let mut members = buffer.members;
    for (id, mut member) in arrays.members {
        member.qualifiers.offset = member
            .qualifiers
            .offset
            .map(|offset| uniforms_size + offset);
        members.push((id, member));
    }
    Some(LoweredUniforms { block, members })
}
