//! The commands of `ARB_vertex_program` and `ARB_fragment_program`.

use std::ffi::CString;

use glam::Vec4;
use vitriol_ir::AssemblyStage;
use vitriol_legacy::assembly::{Counts, Program, limits};

use crate::api::program::prediction;
use crate::compat::scalar_argument::{self, ScalarArgument};
use crate::context::Context;
use crate::context::fixed_function::arb_program::{LastError, get_bound_program, get_target};
use crate::core::gl::{self, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::arb_program::{AssemblyProgram, Parameters, release_program};
use crate::objects::program::executable;

fn parse_target(target: GLenum) -> GlResult<AssemblyStage> {
    match target {
        gl::VERTEX_PROGRAM_ARB => Ok(AssemblyStage::Vertex),
        gl::FRAGMENT_PROGRAM_ARB => Ok(AssemblyStage::Fragment),
        _ => fail!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)),
    }
}

pub fn gen_programs(shared: &mut Shared, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    shared.fixed.programs.generate_names(names);
    Ok(())
}

pub fn delete_programs(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = shared.fixed.programs.remove_name(name) else {
            continue;
        };
        let stage = shared.fixed.programs[handle].stage;
        let target = &ctx.fixed.assembly[stage as usize];
        if target.bound == handle {
            set_bound_program(ctx, shared, stage, target.default);
        }
        release_program(shared, handle);
    }
    Ok(())
}

fn set_bound_program(
    ctx: &mut Context,
    shared: &mut Shared,
    stage: AssemblyStage,
    handle: Handle<AssemblyProgram>,
) {
    shared.fixed.programs.retain(handle);
    release_program(
        shared,
        std::mem::replace(&mut ctx.fixed.assembly[stage as usize].bound, handle),
    );
    ctx.dirty |= Dirty::FIXED_PROGRAM | Dirty::STATE_UNIFORMS;
}

pub fn bind_program(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    name: GLuint,
) -> GlResult {
    let stage = parse_target(target)?;
    let programs = &mut shared.fixed.programs;
    let handle = match name {
        0 => ctx.fixed.assembly[stage as usize].default,
        _ => programs
            .lookup(name)
            .unwrap_or_else(|| programs.insert(name, AssemblyProgram::new(stage))),
    };
    ensure!(
        programs[handle].stage == stage,
        INVALID_OPERATION,
        "program {} has target {}, not {}",
        name,
        gl::EnumName(get_target(programs[handle].stage)),
        gl::EnumName(target)
    );
    set_bound_program(ctx, shared, stage, handle);
    Ok(())
}

pub fn program_string(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    format: GLenum,
    source: &[u8],
) -> GlResult {
    let stage = parse_target(target)?;
    ensure!(
        format == gl::PROGRAM_FORMAT_ASCII_ARB,
        INVALID_ENUM,
        "invalid format {}",
        gl::EnumName(format)
    );
    let parsed = Program::parse(source, stage, ctx.limits.device.samplers).map_err(|error| {
        ctx.fixed.assembly_error = LastError {
            position: error.offset as GLint,
            message: CString::new(error.to_string()).unwrap_or_default(),
        };
        error!(
            INVALID_OPERATION,
            "invalid program string at offset {}: {}", error.offset, &error
        )
    })?;
    let linked = executable::link_generated_stage(shared, parsed.to_module())?;
    ctx.fixed.assembly_error = LastError::default();
    let object = &mut shared.fixed.programs[ctx.fixed.assembly[stage as usize].bound];
    object.source = source.into();
    if let Some((_, replaced)) = object.loaded.replace((parsed, linked)) {
        executable::release_generated_stage(shared, replaced);
    }
    prediction::prewarm_assembly_program(ctx, shared, linked);
    ctx.mark_shared_dirty(shared, Dirty::FIXED_PROGRAM);
    Ok(())
}

pub fn get_program_string<'a>(
    ctx: &Context,
    shared: &'a Shared,
    target: GLenum,
    pname: GLenum,
) -> GlResult<&'a [u8]> {
    let object = get_bound_program(ctx, shared, parse_target(target)?);
    ensure!(
        pname == gl::PROGRAM_STRING_ARB,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    Ok(&object.source)
}

#[derive(Clone, Copy)]
pub enum ParameterScope {
    Environment,
    Local,
}

/// Returns the parameters of `scope` for `target`. `end` is one past the highest index to be
/// accessed.
fn get_parameters_mut<'a>(
    ctx: &'a mut Context,
    shared: &'a mut Shared,
    scope: ParameterScope,
    target: GLenum,
    end: usize,
) -> GlResult<&'a mut Parameters> {
    let target = &mut ctx.fixed.assembly[parse_target(target)? as usize];
    ensure!(
        end <= limits::STORED_PARAMETERS as usize,
        INVALID_VALUE,
        "index {} is not below the maximum parameter count {}",
        end - 1,
        limits::STORED_PARAMETERS
    );
    Ok(match scope {
        ParameterScope::Environment => &mut target.environment,
        ParameterScope::Local => &mut shared.fixed.programs[target.bound].locals,
    })
}

pub fn program_parameters<T: ScalarArgument>(
    ctx: &mut Context,
    shared: &mut Shared,
    scope: ParameterScope,
    target: GLenum,
    first: GLuint,
    count: GLsizei,
    values: &[T],
) -> GlResult {
    ensure_non_negative!(count);
    let range = first as usize..(first as usize).saturating_add(count as usize);
    let Parameters(stored) = get_parameters_mut(ctx, shared, scope, target, range.end)?;
    stored.resize(stored.len().max(range.end), Vec4::ZERO);
    stored[range]
        .iter_mut()
        .zip(values.chunks(4))
        .for_each(|(stored, value)| *stored = scalar_argument::to_homogeneous(value));
    ctx.dirty |= Dirty::STATE_UNIFORMS;
    Ok(())
}

pub fn get_program_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    scope: ParameterScope,
    target: GLenum,
    index: GLuint,
) -> GlResult<[f32; 4]> {
    Ok(get_parameters_mut(
        ctx,
        shared,
        scope,
        target,
        (index as usize).saturating_add(1),
    )?
    .get(index as usize)
    .into())
}

/// A program resource that `glGetProgramivARB` reports.
struct Resource {
    /// The queries for usage, native usage, limit and native limit.
    pnames: [GLenum; 4],
    get_usage: fn(&Counts) -> u32,
    limit: u32,
}

macro_rules! resources {
    ($($($pname:ident)+ => $get_usage:expr, $limit:ident;)*) => {
        &[$(Resource { pnames: [$(gl::$pname),+], get_usage: $get_usage, limit: limits::$limit }),*]
    };
}

/// The last three resources exist only for fragment programs.
const RESOURCES: &[Resource] = resources! {
    PROGRAM_INSTRUCTIONS_ARB PROGRAM_NATIVE_INSTRUCTIONS_ARB MAX_PROGRAM_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_INSTRUCTIONS_ARB
        => |counts| counts.alu_instructions + counts.texture_instructions, INSTRUCTIONS;
    PROGRAM_TEMPORARIES_ARB PROGRAM_NATIVE_TEMPORARIES_ARB MAX_PROGRAM_TEMPORARIES_ARB MAX_PROGRAM_NATIVE_TEMPORARIES_ARB
        => |counts| counts.temporaries, TEMPORARIES;
    PROGRAM_PARAMETERS_ARB PROGRAM_NATIVE_PARAMETERS_ARB MAX_PROGRAM_PARAMETERS_ARB MAX_PROGRAM_NATIVE_PARAMETERS_ARB
        => |counts| counts.parameters, PARAMETERS;
    PROGRAM_ATTRIBS_ARB PROGRAM_NATIVE_ATTRIBS_ARB MAX_PROGRAM_ATTRIBS_ARB MAX_PROGRAM_NATIVE_ATTRIBS_ARB
        => |counts| counts.attributes, ATTRIBUTES;
    PROGRAM_ADDRESS_REGISTERS_ARB PROGRAM_NATIVE_ADDRESS_REGISTERS_ARB
        MAX_PROGRAM_ADDRESS_REGISTERS_ARB MAX_PROGRAM_NATIVE_ADDRESS_REGISTERS_ARB
        => |counts| counts.address_registers, ADDRESS_REGISTERS;
    PROGRAM_ALU_INSTRUCTIONS_ARB PROGRAM_NATIVE_ALU_INSTRUCTIONS_ARB
        MAX_PROGRAM_ALU_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_ALU_INSTRUCTIONS_ARB
        => |counts| counts.alu_instructions, INSTRUCTIONS;
    PROGRAM_TEX_INSTRUCTIONS_ARB PROGRAM_NATIVE_TEX_INSTRUCTIONS_ARB
        MAX_PROGRAM_TEX_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_TEX_INSTRUCTIONS_ARB
        => |counts| counts.texture_instructions, INSTRUCTIONS;
    PROGRAM_TEX_INDIRECTIONS_ARB PROGRAM_NATIVE_TEX_INDIRECTIONS_ARB
        MAX_PROGRAM_TEX_INDIRECTIONS_ARB MAX_PROGRAM_NATIVE_TEX_INDIRECTIONS_ARB
        => |counts| counts.texture_indirections, INSTRUCTIONS;
};

pub fn get_program_iv(
    ctx: &Context,
    shared: &Shared,
    target: GLenum,
    pname: GLenum,
) -> GlResult<GLint> {
    let stage = parse_target(target)?;
    let object = get_bound_program(ctx, shared, stage);
    Ok(match pname {
        gl::PROGRAM_LENGTH_ARB => object.source.len() as u32,
        gl::PROGRAM_FORMAT_ARB => gl::PROGRAM_FORMAT_ASCII_ARB,
        gl::PROGRAM_BINDING_ARB => shared
            .fixed
            .programs
            .name(ctx.fixed.assembly[stage as usize].bound),
        gl::PROGRAM_UNDER_NATIVE_LIMITS_ARB => object.loaded.is_some().into(),
        gl::MAX_PROGRAM_LOCAL_PARAMETERS_ARB | gl::MAX_PROGRAM_ENV_PARAMETERS_ARB => {
            limits::STORED_PARAMETERS
        }
        _ => {
            let resources =
                &RESOURCES[..RESOURCES.len() - if stage == AssemblyStage::Vertex { 3 } else { 0 }];
            let resource = resources
                .iter()
                .find(|resource| resource.pnames.contains(&pname));
            let resource = resource.ok_or_else(|| {
                error!(
                    INVALID_ENUM,
                    "invalid pname {} for target {}",
                    gl::EnumName(pname),
                    gl::EnumName(target)
                )
            })?;
            let counts = object
                .loaded
                .as_ref()
                .map(|(program, _)| program.counts)
                .unwrap_or_default();
            if resource.pnames[..2].contains(&pname) {
                (resource.get_usage)(&counts)
            } else {
                resource.limit
            }
        }
    } as GLint)
}
