//! Lowers fragment shader inputs: coordinate origins, shading models, point sprites and polygon
//! stipple.

use vitriol_ir::*;

use super::{
    KeyFlags, PushConstant, Tables, VariantKey, adjust_input, get_pixel_coord, point_coord,
    sample_id,
};

const COLORS: [(BuiltIn, BuiltIn); 2] = [
    (BuiltIn::FrontColor, BuiltIn::BackColor),
    (BuiltIn::FrontSecondaryColor, BuiltIn::BackSecondaryColor),
];

/// With either flag, the shader runs for each sample and its inputs are interpolated at the sample.
const SAMPLE_RATE: KeyFlags = KeyFlags::PER_SAMPLE.union(KeyFlags::CENTER_SAMPLED);

pub fn lower(module: &mut Module, key: &VariantKey) {
    choose_interpolation(module, key.flags);
    let layout = module.info.frag_coord.unwrap_or_default();
    if layout.origin_upper_left != key.flags.contains(KeyFlags::FLIPPED) {
        adjust_input(module, BuiltIn::FragCoord, |b, coord| {
            let top = b.sub(
                PushConstant::FramebufferHeight.read(b),
                b.float(if layout.pixel_center_integer {
                    1.0
                } else {
                    0.0
                }),
            );
            b.store(
                b.index_constant(coord, 1),
                b.sub(top, b.index_constant(coord, 1)),
            );
        });
    }
    if !module.info.es {
        adjust_input(module, BuiltIn::PrimitiveId, |b, id| {
            b.store(
                id,
                b.op(Op::ShiftRight, &[id, PushConstant::PrimitiveShift.read(b)]),
            );
        });
    }
    // With multisampling disabled, the shader must see one sample per pixel, whatever the
    // framebuffer's sample count.
    let is_single = |b: &Builder| {
        b.op(
            Op::NotEqual,
            &[PushConstant::ForcedSampleMask.read(b), b.int(0)],
        )
    };
    adjust_input(module, BuiltIn::SampleId, |b, id| {
        b.store(id, b.select(is_single(b), b.int(0), id))
    });
    adjust_input(module, BuiltIn::SampleMask, |b, masks| {
        b.store(
            b.index_constant(masks, 0),
            b.select(is_single(b), b.int(1), b.index_constant(masks, 0)),
        );
    });
    adjust_input(module, BuiltIn::SamplePosition, |b, position| {
        b.store(
            position,
            b.select(is_single(b), b.float_vector(&[0.5; 2]), position),
        );
    });
    adjust_input(module, BuiltIn::PointCoord, |b, coord| {
        b.store(coord, orient_point_coord(b, coord))
    });
    if key.sprite_coordinates != 0 {
        adjust_input(module, BuiltIn::TexCoord, |b, sets| {
            for set in (0..b.type_of(sets).part_count().min(8))
                .filter(|set| key.sprite_coordinates & 1 << set != 0)
            {
                b.store(
                    b.index_constant(sets, set),
                    b.construct_vector(&[
                        orient_point_coord(b, point_coord(b)),
                        b.float_vector(&[0.0, 1.0]),
                    ]),
                );
            }
        });
    }
    for (front, back) in COLORS
        .into_iter()
        .filter(|_| key.flags.contains(KeyFlags::TWO_SIDED))
    {
        let Some(back) = module.find_built_in(back, Storage::Input) else {
            continue;
        };
        adjust_input(module, front, |b, color| {
            let is_front = b.built_in(
                BuiltIn::FrontFacing,
                Storage::Input,
                "gl_FrontFacing",
                Type::BOOL,
            );
            b.store(color, b.select(is_front, color, b.global(back)));
        });
    }
    if key.flags.contains(KeyFlags::CENTER_SAMPLED) {
        treat_sample_as_center(module);
    }
    if key.flags.intersects(SAMPLE_RATE) {
        // Reading the sample ID forces per-sample shading.
        pass::prepend_to_main(module, |b| {
            b.new_variable(sample_id(b));
        });
    }
    if key.flags.contains(KeyFlags::POLYGON_STIPPLE) {
        pass::prepend_to_main(module, apply_stipple);
    }
}

/// The geometry was moved so that the pixel center lies on the sample that is shaded.
fn treat_sample_as_center(module: &mut Module) {
    adjust_input(module, BuiltIn::FragCoord, |b, coord| {
        for axis in [0, 1] {
            b.store(
                b.index_constant(coord, axis),
                b.add(
                    b.op(Op::Floor, &[b.index_constant(coord, axis)]),
                    b.float(0.5),
                ),
            );
        }
    });
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Op(Op::InterpolateAtCentroid | Op::InterpolateAtSample, operands) => {
            Some(operands[0])
        }
        ExprKind::Op(Op::InterpolateAtOffset, operands) => {
            // Adding the sample's offset to the operand could exceed `maxInterpolationOffset`.
            let interpolate = |offset| b.op(Op::InterpolateAtOffset, &[operands[0], offset]);
            let change = b.sub(
                interpolate(operands[1]),
                interpolate(b.float_vector(&[0.0; 2])),
            );
            Some(b.add(operands[0], change))
        }
        _ => None,
    });
}

fn choose_interpolation(module: &mut Module, flags: KeyFlags) {
    for global in module
        .globals
        .iter_mut()
        .filter(|global| global.storage == Storage::Input)
    {
        let qualifiers = &mut global.qualifiers;
        let is_color = COLORS
            .iter()
            .any(|&(front, back)| [Some(front), Some(back)].contains(&qualifiers.built_in));
        if is_color && flags.contains(KeyFlags::FLAT_SHADE) {
            qualifiers.interpolation.get_or_insert(Interpolation::Flat);
        }
        let varies =
            qualifiers.location.is_some() && qualifiers.interpolation != Some(Interpolation::Flat);
        if varies && flags.intersects(SAMPLE_RATE) {
            qualifiers.sampling = Sampling::Sample;
        }
    }
}

/// Vulkan's sprite coordinate starts at row 0, which is GL's lower left.
fn orient_point_coord(b: &Builder, coord: Expr) -> Expr {
    let t = b.index_constant(coord, 1);
    b.construct_vector(&[
        b.index_constant(coord, 0),
        b.select(
            PushConstant::FlipPointCoord.has_any_bit(b, 1),
            b.sub(b.float(1.0), t),
            t,
        ),
    ])
}

fn apply_stipple(b: &Builder) {
    let cell = b.new_variable(b.op(Op::And, &[get_pixel_coord(b), b.int(31)]));
    let row = b.op(
        Op::ShiftRight,
        &[
            Tables::stipple_row(b, b.index_constant(cell, 1)),
            b.convert(b.index_constant(cell, 0), Scalar::Uint),
        ],
    );
    b.if_then(
        b.op(Op::Equal, &[b.op(Op::And, &[row, b.uint(1)]), b.uint(0)]),
        || b.push(Stmt::Discard),
    );
}
