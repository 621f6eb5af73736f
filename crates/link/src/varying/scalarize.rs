//! Splits varyings into scalars, for interfaces that are within the component limit but do not fit
//! as whole vectors.

use vitriol_ir::{
    Builder, Expr, ExprKind, Global, GlobalId, Interpolation, Module, Scalar, Stage, Storage, Type,
    pass,
};

use super::{demote_to_private, get_per_vertex_type, replace_per_vertex_type};
use crate::access::flatten_to_vectors;
use crate::leaf::count_words;

/// Returns the inputs that the `interpolateAt*` functions read, which must remain inputs.
pub fn find_interpolated_inputs(module: &Module) -> Vec<GlobalId> {
    let mut inputs = Vec::new();
    for function in module.functions.iter() {
        for expr in function.reachable_expressions() {
            if let ExprKind::Op(op, operands) = function.kind_of(expr)
                && op.is_interpolation()
            {
                inputs.extend(function.root_global(operands[0]));
            }
        }
    }
    inputs
}

/// Returns the types that `ty` is split into: its scalars, except that a vector which fills a
/// location is not split.
pub fn split_type(ty: &Type) -> Vec<Type> {
    match ty {
        Type::Scalar(_) => vec![ty.clone()],
        Type::Vector(scalar, 4) if !scalar.is_64_bit() => vec![ty.clone()],
        _ => (0..ty.part_count())
            .flat_map(|part| split_type(&ty.part_type(part)))
            .collect(),
    }
}

/// Assigns consecutive transform feedback offsets to `scalars`, starting at the offset of
/// `original`.
pub fn distribute_xfb_offsets(module: &mut Module, original: &Global, scalars: &[GlobalId]) {
    let mut offset = original.qualifiers.xfb_offset;
    for &scalar in scalars {
        let scalar = &mut module.globals[scalar];
        scalar.qualifiers.xfb_buffer = original.qualifiers.xfb_buffer;
        scalar.qualifiers.xfb_offset = offset;
        offset = offset.map(|offset| offset + 4 * count_words(&scalar.ty));
    }
}

/// Replaces each of `globals`, which all have `storage`, with a private copy and one varying per
/// piece. Returns the new varyings of each global.
pub fn scalarize_varyings(
    module: &mut Module,
    storage: Storage,
    globals: &[GlobalId],
) -> Vec<Vec<GlobalId>> {
    let stage = module.stage;
    let split = |&id: &GlobalId| {
        let original = module.globals[id].clone();
        demote_to_private(&mut module.globals[id]);

        let add = |(index, piece): (usize, Type)| {
            let qualifiers = original.qualifiers.clone();
            // Flat values of any type can share a location when bitcast to `uint`.
            let is_bitcast =
                qualifiers.interpolation == Some(Interpolation::Flat) && count_words(&piece) == 1;
            let ty = replace_per_vertex_type(
                &original,
                stage,
                if is_bitcast { Type::UINT } else { piece },
            );
            module.globals.push(
                Global::new(format!("{}.{index}", original.name), ty, storage)
                    .with_qualifiers(qualifiers),
            )
        };
        let scalars: Vec<_> = split_type(get_per_vertex_type(&original, stage))
            .into_iter()
            .enumerate()
            .map(add)
            .collect();
        distribute_xfb_offsets(module, &original, &scalars);
        SplitVarying::new(id, &original, stage, scalars)
    };
    let splits: Vec<_> = globals.iter().map(split).collect();
    emit_split_copies(module, storage, &splits, |b, vector| {
        match split_type(&b.type_of(vector)).len() as u32 {
            1 => vec![vector],
            count => (0..count)
                .map(|component| b.index_constant(vector, component))
                .collect(),
        }
    });
    splits.into_iter().map(|split| split.pieces).collect()
}

/// A varying that was demoted to a private global, and the varyings that replace it.
pub struct SplitVarying {
    original: GlobalId,
    vertices: Option<u32>,
    pieces: Vec<GlobalId>,
}

impl SplitVarying {
    pub fn new(original: GlobalId, declared: &Global, stage: Stage, pieces: Vec<GlobalId>) -> Self {
        Self {
            original,
            vertices: declared
                .ty
                .length()
                .filter(|_| declared.is_per_vertex(stage)),
            pieces,
        }
    }
}

/// Emits the copies between the private globals and their pieces. `split_vector` must split a
/// vector in the same way as the pieces.
pub fn emit_split_copies(
    module: &mut Module,
    storage: Storage,
    splits: &[SplitVarying],
    split_vector: fn(&Builder, Expr) -> Vec<Expr>,
) {
    let copy = |b: &Builder| {
        for SplitVarying {
            original,
            vertices,
            pieces,
        } in splits
        {
            for vertex in 0..vertices.unwrap_or(1) {
                let access_vertex = |id| {
                    if vertices.is_some() {
                        b.index_constant(b.global(id), vertex)
                    } else {
                        b.global(id)
                    }
                };
                let private = flatten_to_vectors(b, access_vertex(*original))
                    .into_iter()
                    .flat_map(|vector| split_vector(b, vector));
                for (private, piece) in private.zip(pieces.iter().copied().map(access_vertex)) {
                    let (to, from) = if storage == Storage::Input {
                        (private, piece)
                    } else {
                        (piece, private)
                    };
                    b.store(
                        to,
                        b.bitcast(from, b.type_of(to).scalar().unwrap_or(Scalar::Uint)),
                    );
                }
            }
        }
    };
    match storage {
        _ if splits.is_empty() => {}
        Storage::Input => pass::prepend_to_main(module, copy),
        _ => pass::insert_before_each_vertex(module, copy),
    }
}
