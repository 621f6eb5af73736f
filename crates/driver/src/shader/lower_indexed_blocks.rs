//! Replaces uniform blocks by arrays of their copies, which the draw's first instance indexes.

use std::sync::Arc;

use vitriol_ir::*;
use vitriol_link::{Executable, ResourceKind};

use super::{Binding, INDEX_BITS, find_free_location, find_indexed_blocks};
use crate::device::UBO_ARRAY_RANGE_SIZE;

/// Returns the array blocks, with the bindings of the blocks that they replace.
pub fn lower(module: &mut Module, executable: &Executable) -> Vec<(GlobalId, Binding)> {
    let blocks = find_indexed_blocks(executable);
    let stage = module.stage;
    let varying = |storage| {
        let qualifiers = Qualifiers {
            location: Some(find_free_location(executable)),
            interpolation: Some(Interpolation::Flat),
            ..Qualifiers::default()
        };
        Global::new("", Type::INT, storage).with_qualifiers(qualifiers)
    };
    let fragment_reads_indices = blocks.iter().any(|block| block.stage == Stage::Fragment);
    let indices = match stage {
        Stage::Fragment if fragment_reads_indices => module.globals.push(varying(Storage::Input)),
        Stage::Vertex => {
            let qualifiers = Qualifiers {
                built_in: Some(BuiltIn::BaseInstance),
                ..Qualifiers::default()
            };
            module.globals.push(
                Global::new("gl_BaseInstance", Type::INT, Storage::Input)
                    .with_qualifiers(qualifiers),
            )
        }
        _ => return Vec::new(),
    };
    if stage == Stage::Vertex && fragment_reads_indices {
        pass::prepend_to_main(module, |b| {
            b.store(
                b.global(b.add_global(varying(Storage::Output))),
                b.global(indices),
            )
        });
    }

    let mut array_blocks = Vec::new();
    for (field, block) in (0..).zip(blocks).filter(|(_, block)| block.stage == stage) {
        let original = module.globals[block.global].clone();
        let length = Some((UBO_ARRAY_RANGE_SIZE / block.stride) as u32);
        let stride = Some(block.stride as u32);
        let element = Type::new_struct("", original.ty.members().to_vec());
        let mut copies = Member::new(
            "copies",
            Type::Array(Arc::new(ArrayType {
                element,
                length,
                stride,
            })),
        );
        copies.qualifiers.offset = Some(0);
        let array_block = module.globals.push(Global {
            ty: Type::new_block("gl_VitriolBlockArray", vec![copies]),
            ..original
        });
        pass::replace_global(module, block.global, |b| {
            let shifted = b.op(
                Op::ShiftRight,
                &[b.global(indices), b.int(field * INDEX_BITS as i32)],
            );
            b.index(
                b.member(b.global(array_block), 0),
                b.op(Op::And, &[shifted, b.int((1 << INDEX_BITS) - 1)]),
            )
        });
        module.globals[block.global] = Global::new("", Type::FLOAT, Storage::Private);
        array_blocks.push((
            array_block,
            Binding {
                stage,
                kind: ResourceKind::UniformBuffer,
                slot: block.slot,
                count: 1,
            },
        ));
    }
    array_blocks
}
