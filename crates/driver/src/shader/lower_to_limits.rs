//! Lowers operations that GL allows in any shader, but a device supports only in some stages,
//! within a limit, or not at all.

use vitriol_ir::*;

use crate::device::Device;

/// The device limits that affect shader lowering.
#[derive(Clone, Copy)]
pub struct ShaderLimits {
    /// A bit for each stage that has subgroup operations.
    pub subgroup_stages: u32,
    pub texel_offsets: [i32; 2],
    pub gather_offsets: [i32; 2],
    pub max_interpolation_offset: f32,
    pub supports_float64: bool,
    pub uses_1d_images: bool,
    pub supports_draw_parameters: bool,
}

impl ShaderLimits {
    pub fn for_device(device: &Device) -> Self {
        let vitriol_pipe::Limits {
            texel_offsets,
            gather_offsets,
            interpolation_offsets: [_, max_interpolation_offset],
            ..
        } = device.capabilities.limits;
        let subgroup_stages = device
            .adapter
            .properties
            .v11
            .subgroup_supported_stages
            .as_raw();
        Self {
            subgroup_stages,
            texel_offsets,
            gather_offsets,
            max_interpolation_offset,
            supports_draw_parameters: device.adapter.features.v11.shader_draw_parameters != 0,
            uses_1d_images: device.uses_1d_images,
            supports_float64: device.adapter.features.core.shader_float64 != 0,
        }
    }
}

pub fn lower(module: &mut Module, limits: &ShaderLimits) {
    let has = |module: &Module, predicate: fn(&ExprKind) -> bool| {
        module.functions.iter().any(|function| {
            function
                .expressions
                .iter()
                .any(|node| predicate(&node.kind))
        })
    };
    if has(
        module,
        |kind| matches!(kind, ExprKind::Texture(texture) if texture.offset.is_some()),
    ) {
        clamp_offsets(module, limits);
    }
    if limits.max_interpolation_offset < 0.5
        && has(module, |kind| {
            matches!(kind, ExprKind::Op(Op::InterpolateAtOffset, _))
        })
    {
        clamp_interpolation_offsets(module, limits.max_interpolation_offset);
    }
    if limits.subgroup_stages >> module.stage as u32 & 1 == 0 {
        if has(module, |kind| {
            matches!(kind, ExprKind::Op(Op::Subgroup(_), _))
        }) {
            lower_subgroup_operations(module);
        }
        lower_subgroup_inputs(module);
    }
    if !limits.uses_1d_images {
        super::lower_1d_images::lower(module);
    }
    if !limits.supports_float64 {
        super::lower_doubles::lower(module);
    }
}

/// An offset past the limits gives an undefined texel in GL, and an invalid shader in Vulkan.
fn clamp_offsets(module: &mut Module, limits: &ShaderLimits) {
    pass::rewrite_expressions(module, |b, expr| {
        let ExprKind::Texture(mut texture) = b.kind_of(expr) else {
            return None;
        };
        let offset = texture
            .offset
            .filter(|&offset| b.constant_value(offset).is_some())?;
        let is_gather = matches!(texture.op, TextureOp::Gather(_));
        let [min_offset, max_offset] = if is_gather {
            limits.gather_offsets
        } else {
            limits.texel_offsets
        };
        let clamp = |offset| b.op(Op::Clamp, &[offset, b.int(min_offset), b.int(max_offset)]);
        texture.offset = Some(match b.type_of(offset) {
            ty if ty.is_array() => b.construct(
                ty,
                &[0, 1, 2, 3].map(|texel| clamp(b.index_constant(offset, texel))),
            ),
            _ => clamp(offset),
        });
        Some(b.texture(*texture))
    });
}

/// `ARB_gpu_shader5` allows an offset of 0.5, which GL may round, and Vulkan only requires one step less.
fn clamp_interpolation_offsets(module: &mut Module, max_offset: f32) {
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Op(Op::InterpolateAtOffset, operands) => {
            let max_offsets = b.construct_vector(&[b.float(max_offset); 2]);
            let offset = b.op(Op::Min, &[operands[1], max_offsets]);
            Some(b.op(Op::InterpolateAtOffset, &[operands[0], offset]))
        }
        _ => None,
    });
}

/// GL does not specify how invocations are grouped, so each may be the only active invocation of
/// its subgroup.
fn lower_subgroup_operations(module: &mut Module) {
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Op(Op::Subgroup(SubgroupOp::VoteEqual), _) => Some(b.bool(true)),
        ExprKind::Op(Op::Subgroup(SubgroupOp::Ballot), operands) => Some(b.construct_vector(&[
            b.convert(operands[0], Scalar::Uint),
            b.uint(0),
            b.uint(0),
            b.uint(0),
        ])),
        ExprKind::Op(Op::Subgroup(op), operands) if op.is_in_all_stages() => Some(operands[0]),
        _ => None,
    });
}

/// Replaces the subgroup built-in inputs by their values in a subgroup of one invocation.
fn lower_subgroup_inputs(module: &mut Module) {
    use BuiltIn::*;
    let values = [
        (SubgroupSize, 1),
        (SubgroupInvocation, 0),
        (SubgroupEqMask, 1),
        (SubgroupGeMask, 1),
        (SubgroupGtMask, 0),
        (SubgroupLeMask, 1),
        (SubgroupLtMask, 0),
    ];
    for (built_in, value) in values {
        let Some(input) = module.find_built_in(built_in, Storage::Input) else {
            continue;
        };
        let is_mask = module.globals[input].ty.is_vector();
        pass::replace_global(module, input, |b| {
            if is_mask {
                b.construct_vector(&[value, 0, 0, 0].map(|word| b.uint(word)))
            } else {
                b.uint(value)
            }
        });
        module.globals[input] = Global::new("", Type::UINT, Storage::Private);
    }
}
