//! The commands of `ATI_fragment_shader`.

use vitriol_ir::MAX_TEXTURE_COORDS;
use vitriol_legacy::ati::{
    Argument, CONSTANTS, Instruction, Operation, Program, REGISTERS, Route, Source,
};

use crate::context::Context;
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::{Dirty, GlError, GlResult};
use crate::objects::Shared;

/// The maximum `range` of `glGenFragmentShadersATI`.
const MAX_NAME_RANGE: GLuint = 1 << 16;

fn validate_outside_definition(ctx: &Context) -> GlResult {
    ensure!(
        ctx.fixed.ati.definition.is_none(),
        INVALID_OPERATION,
        "called between glBeginFragmentShaderATI and glEndFragmentShaderATI"
    );
    Ok(())
}

const NO_DEFINITION_ERROR: GlError = error!(
    INVALID_OPERATION,
    "called without a preceding glBeginFragmentShaderATI"
);

fn get_definition(ctx: &mut Context) -> GlResult<&mut Program> {
    ctx.fixed.ati.definition.as_mut().ok_or(NO_DEFINITION_ERROR)
}

pub fn gen_fragment_shaders(ctx: &Context, shared: &mut Shared, range: GLuint) -> GlResult<GLuint> {
    ensure!(range > 0, INVALID_VALUE, "range is 0");
    validate_outside_definition(ctx)?;
    ensure!(
        range <= MAX_NAME_RANGE,
        OUT_OF_MEMORY,
        "range {} exceeds the maximum {}",
        range,
        MAX_NAME_RANGE
    );
    let shaders = &mut shared.fixed.ati_shaders;
    let mut first = 1;
    while let Some(used) = (first..first + range).rfind(|&name| shaders.is_used(name)) {
        first = used + 1;
    }
    for name in first..first + range {
        shaders.insert(name, None);
    }
    Ok(first)
}

pub fn bind_fragment_shader(ctx: &mut Context, shared: &mut Shared, name: GLuint) -> GlResult {
    validate_outside_definition(ctx)?;
    let shaders = &mut shared.fixed.ati_shaders;
    let handle = if name == 0 {
        ctx.fixed.ati.default
    } else {
        shaders
            .lookup(name)
            .unwrap_or_else(|| shaders.insert(name, None))
    };
    shaders.retain(handle);
    shaders.release(std::mem::replace(&mut ctx.fixed.ati.bound, handle));
    ctx.dirty |= Dirty::FIXED_PROGRAM;
    Ok(())
}

pub fn delete_fragment_shader(ctx: &mut Context, shared: &mut Shared, name: GLuint) -> GlResult {
    validate_outside_definition(ctx)?;
    let Some(handle) = shared.fixed.ati_shaders.remove_name(name) else {
        return Ok(());
    };
    shared.fixed.ati_shaders.release(handle);
    if ctx.fixed.ati.bound == handle {
        bind_fragment_shader(ctx, shared, 0)
    } else {
        Ok(())
    }
}

pub fn begin_fragment_shader(ctx: &mut Context) -> GlResult {
    validate_outside_definition(ctx)?;
    ctx.fixed.ati.definition = Some(Program::default());
    Ok(())
}

/// Ends the definition, even if the shader is invalid and an error is generated.
pub fn end_fragment_shader(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let program = ctx.fixed.ati.definition.take().ok_or(NO_DEFINITION_ERROR)?;
    let result = program.validate_complete();
    shared.fixed.ati_definitions += 1;
    shared.fixed.ati_shaders[ctx.fixed.ati.bound] = result
        .is_ok()
        .then_some((program.into(), shared.fixed.ati_definitions));
    ctx.mark_shared_dirty(shared, Dirty::FIXED_PROGRAM);
    result.map_err(|reason| {
        let name = shared.fixed.ati_shaders.name(ctx.fixed.ati.bound);
        error!(
            INVALID_OPERATION,
            "fragment shader {} is invalid: {}", name, reason
        )
    })
}

/// Returns the index of `value` among the `count` consecutive enums that start at `first`.
fn get_enum_index(value: GLenum, first: GLenum, count: usize) -> Option<u8> {
    Some(value.wrapping_sub(first))
        .filter(|&index| (index as usize) < count)
        .map(|index| index as u8)
}

fn parse_register(parameter_name: &'static str, value: GLenum) -> GlResult<u8> {
    get_enum_index(value, gl::REG_0_ATI, REGISTERS).ok_or_else(|| {
        error!(
            INVALID_ENUM,
            "invalid {} {}",
            parameter_name,
            gl::EnumName(value)
        )
    })
}

/// `glSampleMapATI` if `samples` is true, and otherwise `glPassTexCoordATI`.
pub fn add_routing_instruction(
    ctx: &mut Context,
    samples: bool,
    destination: GLenum,
    source: GLenum,
    swizzle: GLenum,
) -> GlResult {
    let program = get_definition(ctx)?;
    let source_name = if samples { "interp" } else { "coord" };
    let register = parse_register("dst", destination)?;
    let route_source = match get_enum_index(source, gl::TEXTURE0, MAX_TEXTURE_COORDS) {
        Some(set) => Source::TexCoord(set),
        None => Source::Register(parse_register(source_name, source)?),
    };
    let swizzle_index = get_enum_index(swizzle, gl::SWIZZLE_STR_ATI, 4)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid swizzle {}", gl::EnumName(swizzle)))?;
    let route = Route {
        source: route_source,
        is_sample: samples,
        uses_q: swizzle_index & 1 != 0,
        is_projective: swizzle_index & 2 != 0,
    };
    program.add_route(register, route).map_err(|reason| {
        error!(
            INVALID_OPERATION,
            "dst {}, {} {}, swizzle {}: {}",
            gl::EnumName(destination),
            source_name,
            gl::EnumName(source),
            gl::EnumName(swizzle),
            reason
        )
    })
}

fn parse_argument(&[source, replication, modifiers]: &[GLenum; 3]) -> GlResult<Argument> {
    let source = match (source, get_enum_index(source, gl::CON_0_ATI, CONSTANTS)) {
        (_, Some(index)) => Source::Constant(index),
        (gl::ZERO, _) => Source::Zero,
        (gl::ONE, _) => Source::One,
        (gl::PRIMARY_COLOR, _) => Source::Primary,
        (gl::SECONDARY_INTERPOLATOR_ATI, _) => Source::Secondary,
        _ => Source::Register(parse_register("arg", source)?),
    };
    let replicated = get_enum_index(replication, gl::RED, 4);
    ensure!(
        replicated.is_some() || replication == gl::NONE,
        INVALID_ENUM,
        "invalid argRep {}",
        gl::EnumName(replication)
    );
    let [complement, bias, double, negate] = [
        gl::COMP_BIT_ATI,
        gl::BIAS_BIT_ATI,
        gl::_2X_BIT_ATI,
        gl::NEGATE_BIT_ATI,
    ]
    .map(|bit| modifiers & bit != 0);
    Ok(Argument {
        source,
        replicated,
        complement,
        bias,
        double,
        negate,
    })
}

/// `glColorFragmentOp*ATI`, or `glAlphaFragmentOp*ATI` if `color_mask` is `None`. `arguments` has
/// three values for each argument: source, replication and modifiers.
pub fn fragment_op(
    ctx: &mut Context,
    op: GLenum,
    destination: GLenum,
    color_mask: Option<GLuint>,
    modifiers: GLuint,
    arguments: &[GLenum],
) -> GlResult {
    let program = get_definition(ctx)?;
    let register = parse_register("dst", destination)?;
    let argument_enums = arguments.as_chunks().0;
    let arguments = argument_enums
        .iter()
        .map(parse_argument)
        .collect::<GlResult<Vec<_>>>()?;
    let operation = match (op, arguments.len()) {
        (gl::MOV_ATI, 1) => Operation::Move,
        (gl::ADD_ATI, 2) => Operation::Add,
        (gl::SUB_ATI, 2) => Operation::Subtract,
        (gl::MUL_ATI, 2) => Operation::Multiply,
        (gl::DOT3_ATI, 2) => Operation::Dot3,
        (gl::DOT4_ATI, 2) => Operation::Dot4,
        (gl::MAD_ATI, 3) => Operation::MultiplyAdd,
        (gl::LERP_ATI, 3) => Operation::Lerp,
        (gl::CND_ATI, 3) => Operation::Conditional,
        (gl::CND0_ATI, 3) => Operation::ConditionalZero,
        (gl::DOT2_ADD_ATI, 3) => Operation::Dot2Add,
        _ => fail!(
            INVALID_ENUM,
            "invalid op {} for {} arguments",
            gl::EnumName(op),
            arguments.len()
        ),
    };
    let scale = match modifiers & !gl::SATURATE_BIT_ATI {
        gl::NONE => 1.0,
        gl::_2X_BIT_ATI => 2.0,
        gl::_4X_BIT_ATI => 4.0,
        gl::_8X_BIT_ATI => 8.0,
        gl::HALF_BIT_ATI => 0.5,
        gl::QUARTER_BIT_ATI => 0.25,
        gl::EIGHTH_BIT_ATI => 0.125,
        _ => fail!(INVALID_ENUM, "invalid dstMod {:#x}", modifiers),
    };
    let bits = color_mask.map_or(0b1000, |mask| {
        if mask == gl::NONE {
            0b111
        } else {
            mask & 0b111
        }
    });
    let write_mask = [0, 1, 2, 3].map(|bit| bits >> bit & 1 != 0);
    let saturate = modifiers & gl::SATURATE_BIT_ATI != 0;
    program
        .add_instruction(Instruction {
            operation,
            register,
            write_mask,
            scale,
            saturate,
            arguments,
        })
        .map_err(|reason| {
            let sources: Vec<_> = argument_enums
                .iter()
                .map(|[source, ..]| gl::EnumName(*source).to_string())
                .collect();
            error!(
                INVALID_OPERATION,
                "op {}, dst {}, args {}: {}",
                gl::EnumName(op),
                gl::EnumName(destination),
                sources.join(", "),
                reason
            )
        })
}

pub fn set_fragment_shader_constant(ctx: &mut Context, dst: GLenum, value: [f32; 4]) -> GlResult {
    let index = get_enum_index(dst, gl::CON_0_ATI, CONSTANTS)
        .ok_or_else(|| error!(INVALID_ENUM, "invalid dst {}", gl::EnumName(dst)))?;
    let index = usize::from(index);
    match &mut ctx.fixed.ati.definition {
        Some(program) => program.constants[index] = Some(value),
        None => ctx.fixed.ati.constants[index] = value.into(),
    }
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    Ok(())
}
