//! Decorations, indexed by their target id and member.

use super::{Instruction, Reader};
use crate::table::{self, lookup_reverse};
use foldhash::{HashMap, HashSet};
use rspirv::dr;
use rspirv::spirv::{Decoration, Op, Word};
use vitriol_ir::{Memory, Qualifiers};

/// An id, or a member of a structure type.
type Target = (Word, Option<u32>);

/// Each decoration is stored with its first argument, or 0 if it has none.
#[derive(Default)]
pub(super) struct Decorations(HashMap<Target, Vec<(Decoration, u32)>>);

impl Decorations {
    pub fn new(source: &dr::Module) -> Self {
        let mut decorations = Self::default();
        for instruction in source.annotations.iter().map(Instruction::from) {
            match (instruction.op, &instruction.words[..]) {
                (Op::Decorate, [id, rest @ ..]) => decorations.add_from_words((*id, None), rest),
                (Op::MemberDecorate, [id, member, rest @ ..]) => {
                    decorations.add_from_words((*id, Some(*member)), rest)
                }
                (Op::GroupDecorate, [group, ids @ ..]) => {
                    decorations.apply_group(*group, ids.iter().map(|&id| (id, None)))
                }
                (Op::GroupMemberDecorate, [group, pairs @ ..]) => {
                    decorations.apply_group(
                        *group,
                        pairs.chunks_exact(2).map(|pair| (pair[0], Some(pair[1]))),
                    );
                }
                _ => {}
            }
        }
        decorations
    }

    fn add_from_words(&mut self, target: Target, words: &[Word]) {
        let Some(decoration) = words.first().copied().and_then(Decoration::from_u32) else {
            return;
        };
        self.set_decoration(target, decoration, words.get(1).copied().unwrap_or(0));
    }

    fn set_decoration(&mut self, target: Target, decoration: Decoration, argument: u32) {
        let list = self.0.entry(target).or_default();
        list.retain(|entry| entry.0 != decoration);
        list.push((decoration, argument));
    }

    fn apply_group(&mut self, group: Word, targets: impl Iterator<Item = Target>) {
        let list = self.get_all((group, None)).to_vec();
        targets.for_each(|target| {
            list.iter()
                .for_each(|entry| self.set_decoration(target, entry.0, entry.1))
        });
    }

    fn get_all(&self, target: Target) -> &[(Decoration, u32)] {
        self.0.get(&target).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, id: Word, decoration: Decoration) -> Option<u32> {
        table::lookup_forward(self.get_all((id, None)), decoration)
    }

    pub fn spec_ids(&self) -> HashSet<u32> {
        self.0
            .values()
            .filter_map(|list| table::lookup_forward(list, Decoration::SpecId))
            .collect()
    }

    /// Converts the decorations of `target` to qualifiers. `XfbStride` has no qualifier, so it is stored in `align`
    /// until the variable is declared.
    pub fn get_qualifiers(&self, target: Target) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        for &(decoration, argument) in self.get_all(target) {
            qualifiers.memory |=
                lookup_reverse(table::MEMORY, decoration).unwrap_or(Memory::empty());
            qualifiers.interpolation =
                lookup_reverse(table::INTERPOLATIONS, decoration).or(qualifiers.interpolation);
            qualifiers.sampling =
                lookup_reverse(table::SAMPLINGS, decoration).unwrap_or(qualifiers.sampling);
            match decoration {
                Decoration::BuiltIn => qualifiers.built_in = Reader::decode_built_in(argument),
                Decoration::Patch => qualifiers.patch = true,
                Decoration::Invariant => qualifiers.invariant = true,
                Decoration::RowMajor | Decoration::ColMajor => {
                    qualifiers.row_major = Some(decoration == Decoration::RowMajor)
                }
                Decoration::Location => qualifiers.location = Some(argument),
                Decoration::Component => qualifiers.component = Some(argument),
                Decoration::Index => qualifiers.index = Some(argument),
                Decoration::Binding => qualifiers.binding = Some(argument),
                Decoration::Offset => qualifiers.offset = Some(argument),
                Decoration::MatrixStride => qualifiers.matrix_stride = Some(argument),
                Decoration::Stream => qualifiers.stream = Some(argument),
                Decoration::XfbBuffer => qualifiers.xfb_buffer = Some(argument),
                Decoration::XfbStride => qualifiers.align = Some(argument),
                _ => {}
            }
        }
        qualifiers
    }
}
