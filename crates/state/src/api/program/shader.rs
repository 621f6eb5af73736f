//! The commands of shader objects.

use std::sync::Arc;

use vitriol_glsl::TreePath;
use vitriol_ir::Stage;
use vitriol_spirv::ReadError;

use crate::api::program::{
    self, STAGES, get_shader_stage, get_terminated_length, validate_buf_size,
};
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::compiler::{self, Compilation, CompileInput};
use crate::objects::program::task::Task;
use crate::objects::program::{ProgramObjects, Shader, compiler_options, release_shader};

pub(crate) fn find_shader(objects: &ProgramObjects, name: GLuint) -> GlResult<Handle<Shader>> {
    objects
        .shaders
        .lookup(name)
        .ok_or_else(|| match objects.programs.lookup(name) {
            Some(_) => error!(
                INVALID_OPERATION,
                "{} is the name of a program, not a shader", name
            ),
            None => error!(INVALID_VALUE, "{} is not the name of a shader object", name),
        })
}

fn get_shader_mut(shared: &mut Shared, name: GLuint) -> GlResult<&mut Shader> {
    let shader = find_shader(&shared.program, name)?;
    Ok(&mut shared.program.shaders[shader])
}

pub fn create_shader(ctx: &Context, shared: &mut Shared, shader_type: GLenum) -> GlResult<GLuint> {
    let stage = get_shader_stage(ctx, shader_type)?;
    let name = shared.program.programs.reserve_name();
    let shader = Shader {
        stage,
        source: None,
        spirv: None,
        compilation: None,
        deleted: false,
    };
    shared.program.shaders.insert(name, shader);
    Ok(name)
}

/// The shader keeps its name while it is attached.
pub fn delete_shader(shared: &mut Shared, name: GLuint) -> GlResult {
    if name != 0 {
        let shader = find_shader(&shared.program, name)?;
        if !std::mem::replace(&mut shared.program.shaders[shader].deleted, true) {
            release_shader(&mut shared.program, shader);
        }
    }
    Ok(())
}

/// Truncates each string at its first NUL: applications often include the terminator in the length, and some include
/// the rest of their buffer.
pub(crate) fn concatenate_sources(strings: &[&[u8]]) -> Arc<[u8]> {
    strings
        .iter()
        .copied()
        .map(vitriol_glsl::truncate_at_terminator)
        .collect::<Vec<_>>()
        .concat()
        .into()
}

/// `strings` reads client memory, so it is called only after the other arguments are validated.
pub fn shader_source<'a>(
    shared: &mut Shared,
    name: GLuint,
    count: i32,
    strings: impl FnOnce() -> Vec<&'a [u8]>,
) -> GlResult {
    let shader = get_shader_mut(shared, name)?;
    ensure_non_negative!(count);
    let strings = strings();
    ensure!(
        strings.len() == count as usize,
        INVALID_VALUE,
        "string is null, but count is {}",
        count
    );
    shader.source = Some(concatenate_sources(&strings));
    if shader.spirv.take().is_some() {
        shader.compilation = None;
    }
    Ok(())
}

pub(crate) fn create_compile_task(
    ctx: &Context,
    objects: &ProgramObjects,
    text: Arc<[u8]>,
    stage: Stage,
    search_paths: Vec<TreePath>,
) -> Arc<Task<Compilation>> {
    let options = ctx
        .program
        .compiler_options
        .get_or_init(|| Arc::new(compiler_options::get_compiler_options(ctx)))
        .clone();
    let source = CompileInput {
        text,
        stage,
        options,
        strings: objects.named_strings.clone(),
        search_paths,
    };
    Task::new(|| compiler::compile_glsl(source))
}

pub fn compile_shader(
    ctx: &mut UnlockedContext,
    name: GLuint,
    search_paths: Vec<TreePath>,
) -> GlResult {
    let compilation = ctx.with_shared(|ctx, shared| {
        let handle = find_shader(&shared.program, name)?;
        let shader = &shared.program.shaders[handle];
        ensure!(
            shader.spirv.is_none(),
            INVALID_OPERATION,
            "shader {} holds SPIR-V, which needs glSpecializeShader",
            name
        );
        let compilation = match shader.source.clone() {
            Some(text) => {
                create_compile_task(ctx, &shared.program, text, shader.stage, search_paths)
            }
            None => Task::from_result(Compilation::from_error_log(
                "0:0(0): error: the shader has no source\n".into(),
            )),
        };
        Ok(shared.program.shaders[handle]
            .compilation
            .insert(compilation)
            .clone())
    })?;
    program::start_task(ctx, &compilation);
    Ok(())
}

pub(crate) fn get_binary_formats(ctx: &Context) -> &'static [GLenum] {
    if ctx.has(Feature::ARB_gl_spirv) {
        &[gl::SHADER_BINARY_FORMAT_SPIR_V]
    } else {
        &[]
    }
}

pub fn shader_binary(
    ctx: &Context,
    shared: &mut Shared,
    [count, length]: [i32; 2],
    names: &[GLuint],
    format: GLenum,
    binary: &[u8],
) -> GlResult {
    ensure_non_negative!(count, length);
    let shaders = names
        .iter()
        .map(|&name| find_shader(&shared.program, name))
        .collect::<GlResult<Vec<_>>>()?;
    ensure!(
        get_binary_formats(ctx).contains(&format),
        INVALID_ENUM,
        "invalid binaryFormat {}",
        gl::EnumName(format)
    );
    let mut stages: Vec<_> = shaders
        .iter()
        .map(|&shader| shared.program.shaders[shader].stage)
        .collect();
    stages.sort();
    if let Some(pair) = stages.windows(2).find(|pair| pair[0] == pair[1]) {
        fail!(
            INVALID_OPERATION,
            "shaders contains more than one {} shader",
            pair[0].name()
        );
    }

    let words: Arc<[u32]> = vitriol_spirv::decode_words(binary)
        .ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "the binary of length {} is not a SPIR-V module", length
            )
        })?
        .into();
    for shader in shaders {
        let shader = &mut shared.program.shaders[shader];
        shader.source = None;
        shader.spirv = Some(words.clone());
        shader.compilation = None;
    }
    Ok(())
}

pub fn specialize_shader(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    entry_point: &[u8],
    ids: &[GLuint],
    values: &[GLuint],
) -> GlResult {
    let shader = get_shader_mut(shared, name)?;
    let words = shader
        .spirv
        .as_ref()
        .ok_or_else(|| error!(INVALID_OPERATION, "shader {} holds no SPIR-V binary", name))?;
    ensure!(
        !shader.is_compiled(),
        INVALID_OPERATION,
        "shader {} is already specialized",
        name
    );
    let constants: Vec<_> = ids.iter().copied().zip(values.iter().copied()).collect();
    let result = compiler::specialize_spirv(
        &ctx.limits.device,
        words,
        shader.stage,
        &String::from_utf8_lossy(entry_point),
        &constants,
    );
    let error = result.as_ref().err().cloned();
    shader.compilation =
        Some(Task::from_result(result.unwrap_or_else(|error| {
            Compilation::from_error_log(format!("error: {error}\n"))
        })));
    match error {
        Some(ReadError::NoEntryPoint) => fail!(
            INVALID_VALUE,
            "the module has no entry point {:?}",
            String::from_utf8_lossy(entry_point)
        ),
        Some(ReadError::UnknownConstant(id)) => fail!(
            INVALID_VALUE,
            "the module has no specialization constant {}",
            id
        ),
        Some(ReadError::Invalid(_)) | None => Ok(()),
    }
}

/// Waits for the compilation with the share group unlocked, so that a loading thread does not stall a rendering thread.
pub fn get_shader(ctx: &mut UnlockedContext, name: GLuint, pname: GLenum) -> GlResult<GLint> {
    if pname == gl::COMPLETION_STATUS_KHR {
        ctx.program.scheduler.on_status_poll();
    } else if let gl::COMPILE_STATUS | gl::INFO_LOG_LENGTH = pname {
        ctx.program.scheduler.on_status_wait();
        let compilation = ctx.with_shared(|_, shared| {
            get_shader_mut(shared, name).map(|shader| shader.compilation.clone())
        })?;
        compilation.inspect(|compilation| _ = compilation.wait_for_result());
    }
    ctx.with_shared(|ctx, shared| get_shader_parameter(ctx, shared, name, pname))
}

pub(crate) fn get_shader_parameter(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<GLint> {
    let shader = get_shader_mut(shared, name)?;
    Ok(match pname {
        gl::SHADER_TYPE => STAGES[shader.stage as usize].shader as GLint,
        gl::DELETE_STATUS => shader.deleted.into(),
        gl::COMPILE_STATUS => shader.is_compiled().into(),
        gl::INFO_LOG_LENGTH => get_terminated_length(shader.info_log().as_bytes()) as GLint,
        gl::SHADER_SOURCE_LENGTH => shader
            .source
            .as_ref()
            .map_or(0, |source| source.len() as GLint + 1),
        gl::SPIR_V_BINARY if ctx.has(Feature::ARB_gl_spirv) => shader.spirv.is_some().into(),
        gl::COMPLETION_STATUS_KHR if ctx.has(Feature::KHR_parallel_shader_compile) => shader
            .compilation
            .as_ref()
            .is_none_or(|compilation| compilation.is_done())
            .into(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}

pub fn get_shader_info_log(shared: &mut Shared, name: GLuint, buf_size: i32) -> GlResult<&str> {
    validate_buf_size(buf_size)?;
    Ok(get_shader_mut(shared, name)?.info_log())
}

pub fn get_shader_source(shared: &mut Shared, name: GLuint, buf_size: i32) -> GlResult<&[u8]> {
    validate_buf_size(buf_size)?;
    Ok(get_shader_mut(shared, name)?
        .source
        .as_deref()
        .unwrap_or_default())
}

/// Returns the range and the precision. Every precision qualifier is implemented with 32 bits.
pub fn get_shader_precision_format(
    shader_type: GLenum,
    precision_type: GLenum,
) -> GlResult<([GLint; 2], GLint)> {
    ensure!(
        matches!(shader_type, gl::VERTEX_SHADER | gl::FRAGMENT_SHADER),
        INVALID_ENUM,
        "invalid shadertype {}",
        gl::EnumName(shader_type)
    );
    match precision_type {
        gl::LOW_FLOAT | gl::MEDIUM_FLOAT | gl::HIGH_FLOAT => Ok(([127, 127], 23)),
        gl::LOW_INT | gl::MEDIUM_INT | gl::HIGH_INT => Ok(([31, 30], 0)),
        _ => fail!(
            INVALID_ENUM,
            "invalid precisiontype {}",
            gl::EnumName(precision_type)
        ),
    }
}
