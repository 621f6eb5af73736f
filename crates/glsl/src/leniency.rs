//! Applies the compatibility options that accept invalid GLSL, and finds those that would accept a rejected shader.
//!
//! These options also reserve more names, so they apply only to a shader that fails to compile without them.

use vitriol_ir::{Module, Stage};
use vitriol_options::ShaderOptions;

use crate::diagnostic::{Location, Log};
use crate::{Compilation, Includes, Options, parse, preprocess};

/// The options that change the meaning of valid shaders, and so apply to every attempt.
const SEMANTIC_OPTIONS: ShaderOptions = ShaderOptions::END_COMMENTS_AT_LINE_END
    .union(ShaderOptions::ABSOLUTE_SQRT)
    .union(ShaderOptions::KEEP_DERIVATIVES_AFTER_DISCARD);

/// The versions that `ALLOW_LATER_GLSL_FEATURES` tries before the highest one.
const FALLBACK_VERSIONS: [u16; 5] = [120, 130, 150, 330, 420];

/// The deviations from the specification in one attempt to compile.
#[derive(Clone, Copy)]
pub(crate) struct Leniency {
    pub options: ShaderOptions,
    /// With `ALLOW_LATER_GLSL_FEATURES`, the version as which a desktop shader of a lower version is compiled.
    pub min_version: u16,
}

struct Attempt {
    leniency: Leniency,
    /// The module, or the location of the error.
    result: Result<Module, Location>,
    log: String,
}

impl Attempt {
    /// Returns a key that is greater for a later error, and greatest for success.
    fn get_progress(&self) -> [u32; 3] {
        match &self.result {
            Ok(_) => [u32::MAX; 3],
            Err(location) => [location.source, location.line, location.column],
        }
    }
}

pub(crate) struct CompilationUnit<'a> {
    pub source: &'a [u8],
    pub stage: Stage,
    pub options: &'a Options,
    pub includes: Includes<'a>,
}

impl CompilationUnit<'_> {
    pub fn compile(&self) -> Compilation {
        let enabled = self.options.shader_options;
        let mut attempt = self.compile_once(Leniency {
            options: enabled & SEMANTIC_OPTIONS,
            min_version: 0,
        });
        if attempt.result.is_err() && !SEMANTIC_OPTIONS.contains(enabled) {
            attempt = self
                .retry_with_options(enabled, &attempt)
                .unwrap_or(attempt);
        }
        let accepting_options = match attempt.result {
            Ok(_) => ShaderOptions::empty(),
            Err(_) => self.find_accepting_options(&attempt),
        };
        if !accepting_options.is_empty() {
            attempt.log += &format!(
                "note: {}\n",
                vitriol_options::format_hint(accepting_options)
            );
        }
        Compilation {
            module: attempt.result.ok(),
            log: attempt.log,
            accepting_options,
        }
    }

    fn compile_once(&self, leniency: Leniency) -> Attempt {
        let mut log = Log::default();
        let result = preprocess::preprocess(
            self.source,
            self.stage,
            self.options,
            leniency,
            self.includes,
            &mut log,
        )
        .and_then(|tokens| parse::parse_shader(tokens, &self.options.limits, &mut log))
        .map_err(|error| {
            let location = error.location();
            log.add_error(error);
            location
        });
        Attempt {
            leniency,
            result,
            log: log.text,
        }
    }

    /// Returns the attempt with the lowest version and the fewest extensions that succeeds with `options`, or else the
    /// one with the latest error. Returns `None` if no attempt gets past the error of `failure`.
    fn retry_with_options(&self, options: ShaderOptions, failure: &Attempt) -> Option<Attempt> {
        let max_version = self.options.max_version;
        // Most errors are unaffected by any option, which one attempt shows.
        let most_lenient = self.compile_once(Leniency {
            options,
            min_version: max_version,
        });
        if most_lenient.get_progress() == failure.get_progress() {
            return None;
        }
        let mut versions = vec![0];
        if options.contains(ShaderOptions::ALLOW_LATER_GLSL_FEATURES) {
            versions.extend(
                FALLBACK_VERSIONS
                    .iter()
                    .filter(|&&version| version < max_version),
            );
            versions.push(max_version);
        }
        let mut option_sets = vec![
            options - ShaderOptions::ALLOW_EXTENSIONS_WITHOUT_DIRECTIVE,
            options,
        ];
        option_sets.dedup();
        let mut best = most_lenient;
        for min_version in versions {
            for &options in &option_sets {
                let attempt = self.compile_once(Leniency {
                    options,
                    min_version,
                });
                if attempt.result.is_ok() {
                    return Some(attempt);
                }
                if attempt.get_progress() > best.get_progress() {
                    best = attempt;
                }
            }
        }
        (best.get_progress() > failure.get_progress()).then_some(best)
    }

    /// Returns a minimal set of further options with which the shader compiles, or the empty set if there is none.
    fn find_accepting_options(&self, failure: &Attempt) -> ShaderOptions {
        let enabled = self.options.shader_options;
        if enabled.is_all() {
            return ShaderOptions::empty();
        }
        let Some(Attempt {
            mut leniency,
            result: Ok(_),
            ..
        }) = self.retry_with_options(ShaderOptions::all(), failure)
        else {
            return ShaderOptions::empty();
        };
        for option in (leniency.options - enabled).iter() {
            let reduced = Leniency {
                options: leniency.options - option,
                ..leniency
            };
            if self.compile_once(reduced).result.is_ok() {
                leniency = reduced;
            }
        }
        leniency.options - enabled
    }
}
