//! Named strings, which shaders read with `#include` (`ARB_shading_language_include`).

use std::sync::Arc;

use vitriol_glsl::TreePath;

use crate::api::program::{shader, validate_buf_size};
use crate::context::UnlockedContext;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::objects::Shared;

fn parse_path(name: &[u8]) -> GlResult<TreePath> {
    TreePath::parse_absolute(name).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "name {:?} is not a valid absolute path",
            String::from_utf8_lossy(name)
        )
    })
}

pub fn named_string(
    shared: &mut Shared,
    type_: GLenum,
    name: &[u8],
    text: Option<&[u8]>,
) -> GlResult {
    ensure!(
        type_ == gl::SHADER_INCLUDE_ARB,
        INVALID_VALUE,
        "invalid type {}",
        gl::EnumName(type_)
    );
    let text = text.ok_or(error!(INVALID_VALUE, "string is null"))?;
    Arc::make_mut(&mut shared.program.named_strings).insert(parse_path(name)?, text.to_vec());
    Ok(())
}

pub fn get_named_string<'a>(shared: &'a Shared, name: &[u8], buf_size: i32) -> GlResult<&'a [u8]> {
    validate_buf_size(buf_size)?;
    let text = shared.program.named_strings.get(&parse_path(name)?);
    text.map(Vec::as_slice).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "no named string has the name {:?}",
            String::from_utf8_lossy(name)
        )
    })
}

pub fn delete_named_string(shared: &mut Shared, name: &[u8]) -> GlResult {
    get_named_string(shared, name, 0)?;
    Arc::make_mut(&mut shared.program.named_strings).remove(&parse_path(name)?);
    Ok(())
}

pub fn get_named_string_parameter(shared: &Shared, name: &[u8], pname: GLenum) -> GlResult<GLint> {
    let text = get_named_string(shared, name, 0)?;
    match pname {
        gl::NAMED_STRING_LENGTH_ARB => Ok(text.len() as GLint + 1),
        gl::NAMED_STRING_TYPE_ARB => Ok(gl::SHADER_INCLUDE_ARB as GLint),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
}

pub fn compile_shader_include(
    ctx: &mut UnlockedContext,
    name: GLuint,
    count: i32,
    paths: &[&[u8]],
) -> GlResult {
    ensure_non_negative!(count);
    let is_shader = ctx.with_shared(|_, shared| shared.program.shaders.lookup(name).is_some());
    ensure!(
        is_shader,
        INVALID_OPERATION,
        "{} is not the name of a shader object",
        name
    );
    ensure!(
        paths.len() == count as usize,
        INVALID_VALUE,
        "path is null, but count is {}",
        count
    );
    let parse_directory = |path: &&[u8]| {
        TreePath::parse_search_path(path).ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "invalid search path {:?}",
                String::from_utf8_lossy(path)
            )
        })
    };
    shader::compile_shader(
        ctx,
        name,
        paths.iter().map(parse_directory).collect::<GlResult<_>>()?,
    )
}
