//! Runs the front ends and the linker, unless the disk cache has their results. No function here needs a context.
//!
//! The cache holds the info log of each source that compiles, and the binary of each program that links. A shader that
//! is known to compile is recompiled only if a program that uses it misses the cache.

use std::borrow::Cow;
use std::sync::Arc;

use vitriol_cache::{Cache, Key};
use vitriol_glsl::{self as glsl, NamedStrings, TreePath};
use vitriol_ir::{Module, Scalar, Stage, Type};
use vitriol_link::{self as link, LinkedProgram};
use vitriol_pipe::{Features, Screen};
use vitriol_spirv::ReadError;

use crate::objects::program::task::Task;

/// Returns the compiler fingerprint, device UUID and shader options, for which compiled code is valid.
pub(crate) fn get_binary_identity(screen: &dyn Screen) -> Vec<u8> {
    [
        env!("COMPILER_FINGERPRINT").as_bytes(),
        &screen.capabilities().device.uuid,
        &vitriol_options::get_options().shader.bits().to_le_bytes(),
    ]
    .concat()
}

/// All inputs of a GLSL shader compilation.
#[derive(Hash)]
pub struct CompileInput {
    pub text: Arc<[u8]>,
    pub stage: Stage,
    pub options: Arc<glsl::Options>,
    pub strings: Arc<NamedStrings>,
    pub search_paths: Vec<TreePath>,
}

impl CompileInput {
    fn compile(&self) -> glsl::Compilation {
        let includes = glsl::Includes {
            strings: &self.strings,
            search_paths: &self.search_paths,
        };
        glsl::compile_with_includes(&self.text, self.stage, &self.options, includes)
    }
}

enum ShaderCode {
    Ready(Box<Module>),
    Deferred(CompileInput),
}

/// The result of compiling or specializing a shader.
pub struct Compilation {
    /// The code and its disk cache key, or `None` if compilation failed.
    code: Option<(ShaderCode, Key)>,
    pub log: String,
}

impl Compilation {
    pub fn from_error_log(log: String) -> Self {
        log::info!("shader compilation failed: {log}");
        Self { code: None, log }
    }

    pub fn is_successful(&self) -> bool {
        self.code.is_some()
    }
}

pub(crate) fn compile_glsl(source: CompileInput) -> Compilation {
    let key = Key::from_inputs((env!("COMPILER_FINGERPRINT"), &source));
    if let Some(log) =
        Cache::active_store().and_then(|cache| String::from_utf8(cache.get(&key)?).ok())
    {
        return Compilation {
            code: Some((ShaderCode::Deferred(source), key)),
            log,
        };
    }
    let glsl::Compilation {
        module,
        log,
        accepting_options,
    } = source.compile();
    let Some(module) = module else {
        vitriol_options::report_hint("a shader failed to compile", accepting_options);
        return Compilation::from_error_log(log);
    };
    Cache::active_store().inspect(|cache| cache.put(&key, log.as_bytes()));
    Compilation {
        code: Some((ShaderCode::Ready(Box::new(module)), key)),
        log,
    }
}

/// `constants` pairs each `SpecId` with the bits of its value.
pub(crate) fn specialize_spirv(
    device_limits: &vitriol_pipe::Limits,
    words: &[u32],
    stage: Stage,
    entry_point: &str,
    constants: &[(u32, u32)],
) -> Result<Compilation, ReadError> {
    let module = Box::new(vitriol_spirv::read_module(
        words,
        stage,
        entry_point,
        constants,
    )?);
    let missing = vitriol_ir::pass::find_subgroup_features(&module)
        - device_limits.subgroup_features[stage as usize];
    if !missing.is_empty() {
        return Err(ReadError::Invalid(format!(
            "{} shaders do not support {missing:?}",
            stage.name()
        )));
    }
    let key = Key::from_inputs((words, stage, entry_point, constants));
    Ok(Compilation {
        code: Some((ShaderCode::Ready(module), key)),
        log: String::new(),
    })
}

/// Returns the linked program, or the info log on failure.
pub(crate) fn link_shaders(
    screen: &dyn Screen,
    shaders: &[Arc<Task<Compilation>>],
    options: &link::Options,
) -> Result<LinkedProgram, String> {
    let code: Option<(Vec<&ShaderCode>, Vec<Key>)> = shaders
        .iter()
        .map(|shader| {
            shader
                .wait_for_result()
                .code
                .as_ref()
                .map(|(code, key)| (code, *key))
        })
        .collect();
    let (code, keys) = code.ok_or(NOT_COMPILED)?;
    let identity = get_binary_identity(screen);
    let entry =
        Cache::active_store().map(|cache| (cache, Key::from_inputs((&identity, keys, options))));
    if let Some(program) =
        entry.and_then(|(cache, key)| LinkedProgram::from_binary(&cache.get(&key)?, &identity))
    {
        return Ok(program);
    }
    let modules = code
        .into_iter()
        .map(get_module)
        .collect::<Option<Vec<_>>>()
        .ok_or(NOT_COMPILED)?;
    if options.spirv {
        modules
            .iter()
            .try_for_each(|module| check_int64_support(screen, module))?;
    }
    let modules = Vec::from_iter(modules.iter().map(Cow::as_ref));
    let shader_options = vitriol_options::get_options().shader;
    let program =
        link::link_with_shader_options(&modules, options, shader_options).map_err(|failure| {
            vitriol_options::report_hint("a program failed to link", failure.accepting_options);
            failure.to_string()
        })?;
    entry.inspect(|(cache, key)| cache.put(key, &program.to_binary(&identity)));
    Ok(program)
}

/// GLSL needs an extension for 64-bit integers, but any SPIR-V module can declare them.
fn check_int64_support(screen: &dyn Screen, module: &Module) -> Result<(), String> {
    let is_int64 = |ty: &Type| matches!(ty.scalar(), Some(Scalar::Int64 | Scalar::Uint64));
    if screen.capabilities().features.contains(Features::INT64) || !module.uses_type(&is_int64) {
        return Ok(());
    }
    Err(format!(
        "error: the {} shader uses 64-bit integers, but GL_ARB_gpu_shader_int64 is not supported",
        module.stage.name()
    ))
}

pub(crate) const NOT_COMPILED: &str = "error: an attached shader is not compiled";

fn get_module(code: &ShaderCode) -> Option<Cow<'_, Module>> {
    match code {
        ShaderCode::Ready(module) => Some(Cow::Borrowed(module)),
        ShaderCode::Deferred(source) => source.compile().module.map(Cow::Owned),
    }
}
