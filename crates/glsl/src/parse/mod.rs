//! A single-pass recursive descent parser that validates each construct and emits its IR immediately. There is no
//! syntax tree, and the first error ends the compilation.

mod access;
mod bindless;
mod block;
mod block_copy;
mod built_in;
mod call;
mod constructor;
mod conversion;
mod cursor;
mod declaration;
mod expression;
mod function;
mod input_writes;
mod interface;
mod layout;
mod literal;
mod operator;
mod qualifier;
mod resource;
mod scope;
mod stage_layout;
mod statement;
mod type_specifier;
mod value;

use crate::diagnostic::{Location, Log, Result, bail, ensure};
use crate::extension::Extensions;
use crate::feature;
use crate::keyword::IdentifierClass;
use crate::language::{Availability, Language};
use crate::limit::{MAX_NESTING, MAX_VISITS};
use crate::options::Limits;
use crate::preprocess::Preprocessed;
use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};
use foldhash::HashMap;
use std::cell::Cell;
use std::fmt::Display;
use vitriol_ir::overload::Conversions;
use vitriol_ir::pass::{call_order, retain_functions};
use vitriol_ir::{
    Bindless, Builder, ExprKind, Function, FunctionId, Interlock, Module, Stage, Type,
};
use vitriol_options::ShaderOptions;

/// The function that holds the code of non-constant global initializers.
const GLOBAL_INITIALIZER_FUNCTION: FunctionId = FunctionId(0);

struct Parser<'a> {
    tokens: Vec<Token>,
    position: usize,
    /// The source location for diagnostics: that of the last consumed token, unless a caller overrides it.
    location: Location,
    symbols: Symbols,
    /// The class of each identifier, indexed by [`Symbol::index`].
    identifier_classes: Vec<IdentifierClass>,
    language: Language,
    conversions: Conversions,
    limits: &'a Limits,
    log: &'a mut Log,
    b: Builder<'a>,
    scopes: scope::Scopes,
    /// The overloads of the user-defined functions, by name.
    functions: HashMap<Symbol, Vec<function::Signature>>,
    /// The signature of each subroutine type.
    subroutine_types: HashMap<vitriol_ir::Name, function::Prototype>,
    member_index_cache: access::MemberIndexCache,
    built_ins: built_in::BuiltIns,
    defaults: stage_layout::Defaults,
    body: function::FunctionState,
    nesting_depth: usize,
    visit_count: Cell<u64>,
    /// The number of `beginInvocationInterlockARB` and `endInvocationInterlockARB` calls parsed so far.
    interlock_call_count: Cell<usize>,
    /// The token index at which the most recent expression with an unused result starts.
    discarded_expression_start: usize,
    /// The first 64-bit integer literal, if the language has no 64-bit integers.
    unsupported_int64_location: Option<Location>,
}

pub(crate) fn parse_shader(source: Preprocessed, limits: &Limits, log: &mut Log) -> Result<Module> {
    let Preprocessed {
        mut tokens,
        mut symbols,
        language,
        all_invariant,
    } = source;
    if language.extensions.contains(Extensions::EXT_GPU_SHADER4) {
        join_unsigned_int(&mut tokens, &mut symbols);
    }
    let mut module = Module::new(language.stage);
    module.info.version = language.version;
    module.info.es = language.es;
    module.info.compatibility = language.compatibility;
    let conversions = conversion::get_conversions(&language);
    module.info.conversions = conversions;
    module.info.bindable_outputs = language.has_feature(feature::DUAL_SOURCE_ES);
    module
        .info
        .bindless
        .set(Bindless::ENABLED, language.has_feature(feature::BINDLESS));
    module.functions.push(Function::new("", Type::Void));
    let identifier_classes: Vec<IdentifierClass> = symbols
        .iter_texts()
        .map(|text| IdentifierClass::from_identifier(text, &language))
        .collect();
    Parser {
        location: tokens[0].location,
        tokens,
        position: 0,
        scopes: scope::Scopes::new(identifier_classes.len(), &language),
        identifier_classes,
        symbols,
        language,
        conversions,
        limits,
        log,
        b: Builder::new(&mut module, GLOBAL_INITIALIZER_FUNCTION),
        functions: HashMap::default(),
        subroutine_types: HashMap::default(),
        member_index_cache: access::MemberIndexCache::default(),
        built_ins: built_in::BuiltIns::default(),
        defaults: stage_layout::Defaults::new(all_invariant),
        body: function::FunctionState::default(),
        nesting_depth: 0,
        visit_count: Cell::new(0),
        interlock_call_count: Cell::new(0),
        discarded_expression_start: usize::MAX,
        unsupported_int64_location: None,
    }
    .parse_translation_unit()?;
    register_global_initializer(&mut module);
    update_variable_types(&mut module);
    if language.options.contains(ShaderOptions::ALLOW_INPUT_WRITES) {
        input_writes::copy_written_inputs(&mut module);
    }
    Ok(module)
}

/// Replaces `unsigned int`, the spelling in `EXT_gpu_shader4`, with `uint`.
fn join_unsigned_int(tokens: &mut Vec<Token>, symbols: &mut Symbols) {
    let [unsigned, int, uint] =
        ["unsigned", "int", "uint"].map(|word| TokenKind::Identifier(symbols.intern(word)));
    tokens.dedup_by(|second, first| {
        let is_unsigned_int = first.kind == unsigned && second.kind == int;
        if is_unsigned_int {
            first.kind = uint;
        }
        is_unsigned_int
    });
}

/// Registers the global initializer function in `module`, or removes the function if it is empty.
fn register_global_initializer(module: &mut Module) {
    if !module.functions[GLOBAL_INITIALIZER_FUNCTION]
        .body
        .is_empty()
    {
        return module.initializers.push(GLOBAL_INITIALIZER_FUNCTION);
    }
    retain_functions(module, |id| id != GLOBAL_INITIALIZER_FUNCTION);
}

/// Updates the types of expressions that refer to an array that was sized after its use.
fn update_variable_types(module: &mut Module) {
    for function in module.functions.iter_mut() {
        for node in function
            .expressions
            .iter_mut()
            .filter(|node| conversion::is_unsized(&node.ty))
        {
            match node.kind {
                ExprKind::Global(global) => node.ty = module.globals[global].ty.clone(),
                ExprKind::Local(local) => node.ty = function.locals[local].ty.clone(),
                _ => {}
            }
        }
    }
}

impl Parser<'_> {
    fn parse_translation_unit(mut self) -> Result<()> {
        let stage = self.language.stage;
        let availability = match stage {
            Stage::Vertex | Stage::Fragment => Availability::ALWAYS,
            Stage::TessControl | Stage::TessEvaluation => feature::TESSELLATION,
            Stage::Geometry if !self.language.es => Availability::ALWAYS,
            Stage::Geometry => feature::GEOMETRY,
            Stage::Compute => feature::COMPUTE,
        };
        self.require_feature(availability, format_args!("a {} shader", stage.name()))?;
        while self.peek() != TokenKind::End {
            if !self.eat(Punct::Semicolon) {
                self.parse_declaration()?;
            }
        }
        if self.language.es
            && let Err(id) = call_order(&self.b.module())
        {
            bail!(
                self.location,
                "the function `{}` is recursive",
                self.b.module().functions[id].name
            );
        }
        ensure!(
            self.interlock_call_count.get() != 1,
            self.location,
            "`beginInvocationInterlockARB` has no matching `endInvocationInterlockARB`"
        );
        if self.interlock_call_count.get() > 0 {
            self.b.module_mut().info.interlock.get_or_insert(Interlock {
                per_sample: false,
                ordered: true,
            });
        }
        self.check_int64_literals()?;
        self.check_fragment_outputs()?;
        self.check_distance_count()
    }

    fn has_feature(&self, feature: Availability) -> bool {
        self.language.has_feature(feature)
    }

    fn has_option(&self, option: ShaderOptions) -> bool {
        self.language.options.contains(option)
    }

    fn require_feature(&self, feature: Availability, description: impl Display) -> Result<()> {
        ensure!(
            self.has_feature(feature),
            self.location,
            "{description} is {}",
            self.language.describe_unavailable(feature)
        );
        Ok(())
    }

    /// Calls `parse` with the nesting depth incremented. All recursion in the grammar goes through this function.
    fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(
            self.nesting_depth < MAX_NESTING,
            self.location,
            "the code nests deeper than {MAX_NESTING} levels"
        );
        self.nesting_depth += 1;
        let result = parse(self);
        self.nesting_depth -= 1;
        result
    }

    /// Counts `count` steps toward [`MAX_VISITS`]. This bounds work that is proportional to the size of a declaration
    /// instead of the length of the source that refers to it.
    fn count_visits(&self, count: usize) -> Result<()> {
        self.visit_count.set(self.visit_count.get() + count as u64);
        ensure!(
            self.visit_count.get() <= MAX_VISITS,
            self.location,
            "the shader is too complex: semantic analysis exceeds {MAX_VISITS} steps"
        );
        Ok(())
    }
}
