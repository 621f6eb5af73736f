//! Seeded random sequences of every GL command, with invalid enums, sizes, offsets and names, must not lose the context.
//!
//! Debug messages guide the fuzzer: arguments that reach a new error cause, or no error, are stored and mutated.
//! `RANDOM_CALLS` and `RANDOM_SEED` give a longer or another run, and `RANDOM_TRACE` prints each call.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use vitriol_registry::{Command, Enum, Parameter, Provider, Registry, Source};

use crate::harness::*;

const IS_I386: bool = cfg!(target_arch = "x86");
const SMALL: [i64; 12] = [-1, 0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 8];
const HUGE: [i64; 7] = [
    255,
    65_536,
    i32::MAX as i64,
    i32::MIN as i64,
    u32::MAX as i64,
    i64::MAX,
    i64::MIN,
];
const FLOATS: [f64; 9] = [
    0.0,
    1.0,
    -1.0,
    0.5,
    3.0,
    1e30,
    -1e30,
    f64::INFINITY,
    f64::NAN,
];
/// More than any command reads or writes when its sizes are small.
const MEMORY_WORDS: usize = 1 << 17;

/// Commands that would call an invalid function pointer, or close the process's file descriptors.
const EXCLUDED_COMMANDS: [&str; 2] = ["DebugMessageCallback", "FdEXT"];
/// Commands whose sizes legitimately cost time, or describe the size of client memory.
const SMALL_SIZE_COMMANDS: [&str; 12] = [
    "Draw",
    "Dispatch",
    "EvalMesh",
    "GenLists",
    "PixelStore",
    "ArrayElement",
    "Binding",
    "Format",
    "VertexBuffer",
    "PointSize",
    "LineWidth",
    "Commitment",
];

/// Initial values for parameters that are valid only in combination.
const SEED_ENUMS: [(&str, &[u32]); 5] = [
    (
        "target",
        &[
            gl::TEXTURE_2D,
            gl::TEXTURE_3D,
            gl::TEXTURE_2D_ARRAY,
            gl::TEXTURE_CUBE_MAP_POSITIVE_X,
            gl::TEXTURE_2D_MULTISAMPLE,
            gl::ARRAY_BUFFER,
            gl::PIXEL_UNPACK_BUFFER,
            gl::UNIFORM_BUFFER,
            gl::FRAMEBUFFER,
            gl::RENDERBUFFER,
            gl::SAMPLES_PASSED,
        ],
    ),
    (
        "internalformat",
        &[
            gl::RGBA8,
            gl::RGB,
            gl::R16F,
            gl::RGBA32UI,
            gl::DEPTH24_STENCIL8,
            gl::COMPRESSED_RGB8_ETC2,
        ],
    ),
    (
        "format",
        &[gl::RGBA, gl::RGB, gl::RGBA_INTEGER, gl::DEPTH_STENCIL],
    ),
    (
        "type",
        &[
            gl::UNSIGNED_BYTE,
            gl::UNSIGNED_INT,
            gl::FLOAT,
            gl::UNSIGNED_INT_24_8,
        ],
    ),
    ("attachment", &[gl::COLOR_ATTACHMENT0, gl::DEPTH_ATTACHMENT]),
];

struct FuzzTarget<'a> {
    command: &'a Command,
    address: *const c_void,
    has_small_sizes: bool,
    /// For each outcome, the latest arguments that gave it.
    corpus: BTreeMap<Vec<u8>, Vec<u64>>,
}

struct Fuzzer {
    random: Random,
    enums: Vec<u32>,
    /// By parameter name, the enums that some command has accepted.
    accepted: BTreeMap<String, Vec<u32>>,
    memory: Vec<u64>,
}

fn is_float(parameter: &Parameter) -> bool {
    parameter.ty.pointers.is_empty()
        && ["GLfloat", "GLdouble", "GLclampf", "GLclampd"].contains(&&*parameter.ty.base)
}

fn has_64_bits(parameter: &Parameter) -> bool {
    let base = &*parameter.ty.base;
    base.contains("int64") || ["GLdouble", "GLclampd"].contains(&base)
}

fn is_enum(parameter: &Parameter) -> bool {
    let has_enum_name =
        ["internalformat", "param"].contains(&&*parameter.name) && !is_float(parameter);
    parameter.ty.pointers.is_empty() && (parameter.ty.base == "GLenum" || has_enum_name)
}

impl Fuzzer {
    fn generate_argument(&mut self, parameter: &Parameter, has_small_sizes: bool) -> u64 {
        let random = &mut self.random;
        let known = self
            .accepted
            .get(&parameter.name)
            .filter(|_| random.next_below(3) > 0);
        match &*parameter.ty.base {
            _ if !parameter.ty.pointers.is_empty() => self.memory.as_mut_ptr() as u64,
            "GLfloat" | "GLclampf" => (random.pick(&FLOATS[..if has_small_sizes { 5 } else { 9 }])
                as f32)
                .to_bits()
                .into(),
            "GLdouble" | "GLclampd" => random.pick(&FLOATS).to_bits(),
            "GLbitfield" => {
                1 << random.next_below(20) | 1 << random.next_below(3) & random.next_below(8) as u64
            }
            "GLboolean" => random.next_below(2) as u64,
            base if is_enum(parameter)
                && (base == "GLenum" || !has_small_sizes || parameter.name != "param") =>
            {
                // Valid enums lie close together.
                (random.pick(known.unwrap_or(&self.enums)) as u64)
                    .wrapping_add_signed(random.pick(&[0, 0, 0, 0, -1, 1]))
            }
            // Allocating gigabytes is legitimately slow, so the sizes are small or impossible.
            "GLsizeiptr" | "GLsizeiptrARB" if !has_small_sizes && random.next_below(4) == 0 => {
                random.pick(&[255, 65_536, 1 << 45, i64::MAX, i64::MIN]) as u64
            }
            _ if !has_small_sizes && random.next_below(4) == 0 => random.pick(&HUGE) as u64,
            _ => random.pick(&SMALL) as u64,
        }
    }

    /// Fills array arguments with names, small numbers and enums, unless they hold pointers or draw sizes.
    fn fill_memory(&mut self, command: &Command) {
        self.memory[..256].fill(0);
        if command.name.contains("Draw")
            || command
                .parameters
                .iter()
                .any(|item| item.ty.pointers.len() > 1)
        {
            return;
        }
        let takes_enums = |item: &Parameter| {
            item.name == "pname" || item.ty.base == "GLenum" && !item.ty.pointers.is_empty()
        };
        let enums = self
            .accepted
            .get(self.random.pick(&["param", "attachment", "pname"]));
        let enums = enums.filter(|_| {
            command.parameters.iter().any(takes_enums) && self.random.next_below(2) == 0
        });
        for word in &mut self.memory[..self.random.next_index(5)] {
            let mut half =
                || enums.map_or(self.random.next_below(5), |enums| self.random.pick(enums));
            *word = u64::from(half()) << 32 | u64::from(half());
        }
    }

    fn call(&mut self, target: &FuzzTarget, arguments: &[u64]) {
        let mut integers = Vec::new();
        let mut floats = Vec::new();
        let pairs = || {
            target
                .command
                .parameters
                .iter()
                .zip(arguments.iter().copied())
        };
        let is_size = |parameter: &Parameter| {
            parameter.ty.pointers.is_empty() && !is_float(parameter) && !is_enum(parameter)
        };
        // A huge size would overrun `memory`, so such a call gets null pointers.
        let has_huge_size = pairs().any(|(item, value)| {
            is_size(item) && item.ty.base != "GLbitfield" && !SMALL.contains(&(value as i64))
        });
        for (parameter, value) in pairs() {
            match parameter.ty.pointers.len() {
                0 if IS_I386 && has_64_bits(parameter) => {
                    integers.extend([value as usize, (value >> 32) as usize])
                }
                0 if !IS_I386 && is_float(parameter) => floats.push(f64::from_bits(value)),
                1.. if has_huge_size => integers.push(0),
                _ => integers.push(value as usize),
            }
        }
        integers.resize(20, 0);
        floats.resize(8, 0.0);
        self.fill_memory(target.command);
        macro_rules! call {
            (@as $type:ident $_:literal) => { $type };
            ($($float:literal)*; $($integer:literal)*) => {{
                type Any = unsafe extern "C" fn($(call!(@as f64 $float),)* $(call!(@as usize $integer)),*);
                // SAFETY: on the 64-bit Linux ABIs, floats and integers fill their own registers in order, and on i386 all
                // arguments fill stack words. The caller cleans the stack, so this type can call any command. Pointers are
                // valid for small sizes.
                unsafe { std::mem::transmute::<*const c_void, Any>(target.address)($(floats[$float],)* $(integers[$integer]),*) }
            }};

        }
        if IS_I386 {
            call!(; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        } else {
            call!(0 1 2 3 4 5 6 7; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        }
    }

    fn step(&mut self, target: &mut FuzzTarget, is_tracing: bool) {
        let parameters = &target.command.parameters;
        let small = target.has_small_sizes;
        let corpus = target
            .corpus
            .values()
            .nth(self.random.next_index(target.corpus.len().max(1)))
            .cloned();
        let mut arguments = corpus.unwrap_or_else(|| {
            parameters
                .iter()
                .map(|item| self.generate_argument(item, small))
                .collect()
        });
        for _ in 0..self.random.next_index(3).min(parameters.len()) {
            let index = self.random.next_index(parameters.len());
            arguments[index] = self.generate_argument(&parameters[index], small);
        }
        if is_tracing {
            eprintln!("{}{arguments:x?}", target.command.name);
        }
        self.call(target, &arguments);
        let (code, reason) = take_error_and_cause();
        assert!(
            code != gl::CONTEXT_LOST,
            "{}{arguments:x?} lost the context",
            target.command.name
        );
        let enums = parameters
            .iter()
            .zip(&arguments)
            .filter(|(parameter, _)| is_enum(parameter));
        for (parameter, &value) in enums.filter(|_| {
            code != gl::INVALID_ENUM
                && (code == gl::NO_ERROR || !target.corpus.contains_key(&reason))
        }) {
            let accepted = self.accepted.entry(parameter.name.clone()).or_default();
            accepted.extend((!accepted.contains(&(value as u32))).then_some(value as u32));
        }
        target.corpus.insert(reason, arguments);
    }
}

/// Returns the last command's error, and its debug message without the argument values.
fn take_error_and_cause() -> (u32, Vec<u8>) {
    let code = get_error();
    let mut text = [0u8; 512];
    if code != gl::NO_ERROR {
        // SAFETY: the text's size is passed with it.
        unsafe {
            gl::GetDebugMessageLog(
                8,
                512,
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                text.as_mut_ptr().cast(),
            )
        };
        // OpenGL ES 1 has no such log.
        get_error();
    }
    let message = text.split(|byte| *byte == 0).next().unwrap();
    // With the values left in, every new argument would count as a new error cause.
    let is_value = |word: &[u8]| word.starts_with(b"GL_") || word.iter().any(u8::is_ascii_digit);
    let mut words = message.split(|byte| *byte == b' ');
    let mut cause = words.next().unwrap_or_default().to_vec();
    cause.extend(words.filter(|word| !is_value(word)).flatten());
    (code, cause)
}

/// Ends `glBegin` and `glNewList`, in which commands are rejected or only compiled, and restores debug output.
fn reset_modes(api: Api) {
    // SAFETY: the only pointer is null, with a count of zero.
    unsafe {
        if matches!(api, Api::Compatibility(..)) {
            gl::End();
            gl::EndList();
        }
        gl::Enable(gl::DEBUG_OUTPUT);
        gl::DebugMessageControl(
            gl::DONT_CARE,
            gl::DONT_CARE,
            gl::DONT_CARE,
            0,
            std::ptr::null(),
            gl::TRUE,
        );
    }
    take_error_and_cause();
}

fn get_extensions(api: Api) -> BTreeSet<String> {
    if matches!(api, Api::Es(..)) {
        return get_string(gl::EXTENSIONS)
            .split(' ')
            .map(String::from)
            .collect();
    }
    // SAFETY: GL returns a C string for each index below the count.
    let name = |index| unsafe { CStr::from_ptr(gl::GetStringi(gl::EXTENSIONS, index).cast()) };
    (0..get_integer(gl::NUM_EXTENSIONS) as u32)
        .map(|index| name(index).to_string_lossy().into_owned())
        .collect()
}

fn fuzz_api(api: Api) {
    let _gl = create_test_context(api);
    let registry = Registry::load_gl();
    let values = registry
        .enums
        .iter()
        .filter_map(|(name, value)| match *value {
            Enum::Unsigned(value)
                if name
                    .rsplit('_')
                    .next()
                    .is_some_and(|last| !["NV", "SGIX", "ATI", "AMD"].contains(&last)) =>
            {
                Some(value)
            }
            _ => None,
        });
    let mut fuzzer = Fuzzer {
        random: Random::new(0),
        enums: values.collect::<BTreeSet<_>>().into_iter().collect(),
        accepted: SEED_ENUMS
            .iter()
            .map(|(name, enums)| (name.to_string(), enums.to_vec()))
            .collect(),
        memory: vec![0; MEMORY_WORDS],
    };
    let name_contains_any =
        |command: &Command, parts: &[&str]| parts.iter().any(|part| command.name.contains(part));
    let commands = registry
        .commands
        .values()
        .filter(|command| !name_contains_any(command, &EXCLUDED_COMMANDS));
    let mut targets: Vec<_> = commands
        .map(|command| FuzzTarget {
            command,
            address: get_proc_address(&command.name),
            has_small_sizes: name_contains_any(command, &SMALL_SIZE_COMMANDS),
            corpus: BTreeMap::new(),
        })
        .collect();
    let extensions = get_extensions(api);
    let provided = |provider: &Provider| match &provider.source {
        Source::Version(_) => true,
        Source::Extension(name) => extensions.contains(name),
    };
    let profile = match api {
        Api::Compatibility(..) => vitriol_registry::Api::Compatibility,
        Api::Core(..) => vitriol_registry::Api::Core,
        Api::Es(1, _) => vitriol_registry::Api::Es1,
        Api::Es(..) => vitriol_registry::Api::Es,
    };
    targets.retain(|target| {
        target
            .command
            .providers
            .iter()
            .any(|item| item.api == profile && provided(item))
    });
    let has_shaders = profile != vitriol_registry::Api::Es1;
    has_shaders.then(|| {
        create_program(
            "#version 100\nattribute vec4 position; void main() { gl_Position = position; }",
            "#version 100\nvoid main() { gl_FragColor = vec4(1); }",
        )
    });
    let is_tracing = get_env_integer("RANDOM_TRACE", 0) != 0;
    for step in 0..get_env_integer("RANDOM_CALLS", 60_000) {
        if step % 32 == 0 {
            reset_modes(api);
        }
        let index = fuzzer.random.next_index(targets.len());
        fuzzer.step(&mut targets[index], is_tracing);
    }
    let outcomes: usize = targets.iter().map(|target| target.corpus.len()).sum();
    assert!(
        outcomes > targets.len() * 5 / 4 || !has_shaders,
        "the search reached only {outcomes} outcomes"
    );
    reset_modes(api);
}

#[test]
fn compatibility_context_survives_random_calls() {
    fuzz_api(Api::Compatibility(4, 6));
}

#[test]
fn core_context_survives_random_calls() {
    fuzz_api(Api::Core(4, 6));
}

#[test]
fn es_context_survives_random_calls() {
    fuzz_api(Api::Es(3, 2));
}

#[test]
fn es1_context_survives_random_calls() {
    fuzz_api(Api::Es(1, 1));
}
