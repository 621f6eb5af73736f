//! Program binaries.

use vitriol_link::LinkedProgram;

use crate::api::program::{linking, object, validate_buf_size};
use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLuint};
use crate::objects::Shared;
use crate::objects::program::compiler;
use crate::objects::program::executable::ProgramExecutable;

/// The only program binary format. The value is implementation-defined.
pub const FORMAT: GLenum = 0x5654_4c31;

pub(crate) fn serialize_program(ctx: &Context, linked: &ProgramExecutable) -> Vec<u8> {
    LinkedProgram {
        executable: linked.executable.clone(),
        reflection: linked.reflection.clone(),
    }
    .to_binary(&compiler::get_binary_identity(&*ctx.screen))
}

/// Returns the length of the binary.
pub fn get_program_binary(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    buf_size: i32,
    out: &mut [u8],
) -> GlResult<i32> {
    validate_buf_size(buf_size)?;
    let binary = serialize_program(ctx, object::get_linked(shared, name)?);
    let capacity = out.len();
    ensure!(
        capacity >= binary.len(),
        INVALID_OPERATION,
        "bufSize {} is below GL_PROGRAM_BINARY_LENGTH {}",
        capacity,
        binary.len()
    );
    out[..binary.len()].copy_from_slice(&binary);
    Ok(binary.len() as i32)
}

/// A binary that cannot be loaded leaves the program unlinked, and generates no GL error.
pub fn program_binary(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLuint,
    format: GLenum,
    length: i32,
    binary: &[u8],
) -> GlResult {
    ensure_non_negative!(length);
    let program = linking::find_replaceable(ctx, shared, name)?;
    let loaded = LinkedProgram::from_binary(binary, &compiler::get_binary_identity(&*ctx.screen))
        .filter(|_| format == FORMAT);
    if let Some(loaded) = &loaded {
        shared.program.programs[program].separable = loaded.reflection.separable;
    }
    let result = loaded
        .ok_or_else(|| "error: the binary is corrupt, or is for another driver or device".into());
    linking::replace_executable(
        ctx,
        shared,
        program,
        linking::create_link_task(ctx, |_| result),
    )?;
    ensure!(
        format == FORMAT,
        INVALID_ENUM,
        "invalid binaryFormat {}",
        gl::EnumName(format)
    );
    Ok(())
}
