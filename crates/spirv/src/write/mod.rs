//! Writes a linked stage as SPIR-V 1.5 for Vulkan.
//!
//! The writer handles the differences from GL that need no GL state: booleans in buffers, rectangle samplers,
//! out-of-range indices, `gl_InstanceID`, integer pixel centers, and implicit LOD outside the fragment stage.

mod emitter;
mod entry_point;
mod expression;
mod operation;
mod place;
mod statement;
mod subgroup;
mod texture;
mod types;
mod variable;

use emitter::Emitter;
use foldhash::HashMap;
use rspirv::spirv::Word;
use std::cell::RefCell;
use vitriol_ir::*;

/// The descriptor set and binding of a sampler, image or buffer block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub global: GlobalId,
    pub set: u32,
    pub binding: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// One binding for each resource that the module uses.
    pub bindings: &'a [Binding],
    pub debug_names: bool,
    /// The first instance of every draw is 0, so `gl_InstanceID` does not need the `DrawParameters` capability.
    pub assumes_zero_base_instance: bool,
}

/// The module does not meet the preconditions of [`write_module`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot write SPIR-V: {0}")]
pub struct WriteError(String);

/// A result id with its IR type.
#[derive(Clone)]
struct Value {
    id: Word,
    ty: Type,
}

struct Writer<'a> {
    module: &'a Module,
    options: &'a Options<'a>,
    emitter: Emitter,
    types: RefCell<HashMap<types::TypeKey, (Word, Type)>>,
    /// Each global's variable, once it is declared.
    globals: RefCell<Vec<Option<place::Pointer>>>,
    /// The ids of constant arrays and structures, keyed by their address and the id of their type.
    aggregates: RefCell<HashMap<(usize, Word), Word>>,
    /// Variables that hold dynamically indexed constants, keyed by the constant's id.
    constant_variables: RefCell<HashMap<Word, Word>>,
    /// The `BaseInstance` variable, if it is declared only to compute `gl_InstanceID`.
    base_instance: std::cell::OnceCell<Word>,
    /// Every variable at module scope.
    interface: RefCell<Vec<Word>>,
    functions: Vec<Word>,
    /// Whether anything in the module is `precise`. If so, every floating-point operation gets `NoContraction`.
    precise: bool,
    uses_streams: bool,
    uses_demote: bool,
    error: std::cell::OnceCell<WriteError>,
}

impl Writer<'_> {
    /// Records the first error, and returns a placeholder id so that writing can continue.
    fn record_error(&self, reason: String) -> Word {
        self.error.get_or_init(|| WriteError(reason));
        self.emitter.allocate_id()
    }
}

/// Writes `module` with `main` as its entry point.
///
/// Blocks must have explicit layouts, uniforms must be in blocks, and samplers and images must be globals or
/// one-dimensional arrays. Atomic counters, subroutines and initializer functions must be lowered.
pub fn write_module(module: &Module, options: &Options) -> Result<Vec<u32>, WriteError> {
    let main = module
        .main
        .ok_or_else(|| WriteError("the module has no `main`".into()))?;
    let order = pass::call_order(module).map_err(|id| {
        WriteError(format!(
            "function `{}` is recursive",
            module.functions[id].name
        ))
    })?;
    let mut uses_streams = false;
    let mut demotes = false;
    for &function in &order {
        walk_statements(&module.functions[function].body, &mut |stmt| {
            demotes |= *stmt == Stmt::Demote;
            uses_streams |= matches!(
                stmt,
                Stmt::EmitVertex { stream: 1.. } | Stmt::EndPrimitive { stream: 1.. }
            );
        });
    }
    let out = Emitter::new();
    let writer = Writer {
        module,
        options,
        types: RefCell::default(),
        globals: RefCell::new(vec![None; module.globals.len()]),
        aggregates: RefCell::default(),
        constant_variables: RefCell::default(),
        base_instance: Default::default(),
        interface: RefCell::default(),
        functions: module.functions.iter().map(|_| out.allocate_id()).collect(),
        precise: has_precise(module),
        uses_streams,
        uses_demote: demotes,
        error: Default::default(),
        emitter: out,
    };
    writer.declare_interface();
    order
        .into_iter()
        .for_each(|function| statement::write_function(&writer, function));
    writer.write_entry_point(writer.functions[main.index()]);
    writer
        .error
        .into_inner()
        .map_or_else(|| Ok(writer.emitter.assemble()), Err)
}

fn has_precise(module: &Module) -> bool {
    let in_member = |global: &Global| {
        global
            .ty
            .without_arrays()
            .members()
            .iter()
            .any(|member| member.qualifiers.precise)
    };
    module
        .globals
        .iter()
        .any(|global| global.qualifiers.precise || in_member(global))
        || module
            .functions
            .iter()
            .any(|function| function.locals.iter().any(|local| local.precise))
}
