//! Reads one entry point of an `ARB_gl_spirv` module as IR.
//!
//! Debug names are dropped, because GL must not depend on them. Each result gets a local variable, and pointers become
//! places. Every expression is type-checked before it is built, so a malformed module results in an error.

/// Returns [`ReadError::Invalid`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::ReadError::Invalid(format!($($reason)+))),
        }
    };
}

mod control;
mod declaration;
mod decoration;
mod instruction;
mod operation;
mod rules;
mod subgroup;
mod texture;

use crate::table::{self, lookup_reverse};
use foldhash::{HashMap, HashSet};
use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::spirv::{self, ExecutionMode, Op as Spv, Word};
use std::cell::Cell;
use vitriol_ir::limit::MAX_VISITS;
use vitriol_ir::*;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the module has no entry point with this name for this stage")]
    NoEntryPoint,
    #[error("the module has no specialization constant with SpecId {0}")]
    UnknownConstant(u32),
    #[error("invalid or unsupported SPIR-V: {0}")]
    Invalid(String),
}

impl From<ValidationError> for ReadError {
    fn from(invalid: ValidationError) -> Self {
        Self::Invalid(invalid.0)
    }
}

type Result<T, E = ReadError> = std::result::Result<T, E>;

fn invalid_module(reason: impl Into<String>) -> ReadError {
    ReadError::Invalid(reason.into())
}

/// An instruction with its operands as words. A missing result id or result type is 0, which is never a valid id.
struct Instruction {
    op: Spv,
    ty: Word,
    id: Word,
    words: Vec<Word>,
}

impl From<&dr::Instruction> for Instruction {
    fn from(instruction: &dr::Instruction) -> Self {
        Self {
            op: instruction.class.opcode,
            ty: instruction.result_type.unwrap_or(0),
            id: instruction.result_id.unwrap_or(0),
            words: instruction
                .operands
                .iter()
                .flat_map(Assemble::assemble)
                .collect(),
        }
    }
}

impl Instruction {
    fn get_word(&self, index: usize) -> Result<Word> {
        self.words.get(index).copied().ok_or_else(|| {
            invalid_module(format!("Op{:?} has no operand at index {index}", self.op))
        })
    }

    fn words_from(&self, index: usize) -> &[Word] {
        self.words.get(index..).unwrap_or_default()
    }

    fn unsupported_error(&self) -> ReadError {
        invalid_module(format!("Op{:?} is invalid or unsupported here", self.op))
    }
}

/// The meaning of a module-scope id.
#[derive(Clone)]
enum Item {
    /// A pointer type is represented by its pointee. `format` is set for an image type or an array of images.
    Type {
        ty: Type,
        format: Option<ImageFormat>,
        is_pointer: bool,
    },
    Constant(Constant, Type),
    Global(GlobalId),
    /// A block of built-ins, split into one global for each member.
    BuiltIns(Vec<GlobalId>),
}

struct Reader<'a> {
    b: Builder<'a>,
    /// Specialization constant values by `SpecId`. If the application specifies a constant twice, the last value is
    /// used.
    specializations: HashMap<u32, u32>,
    decorations: decoration::Decorations,
    /// The entry point's inputs and outputs.
    interface: HashSet<Word>,
    /// Whether the entry point has the `Xfb` execution mode.
    has_xfb_mode: bool,
    /// The id of `GLSL.std.450`.
    extended_set: Option<Word>,
    items: HashMap<Word, Item>,
    type_sizes: HashMap<Word, declaration::TypeSize>,
    constant_scalars: Cell<u64>,
    /// The work counted against [`MAX_VISITS`].
    visit_count: Cell<u64>,
    /// The structure types decorated `BufferBlock`, and the array and pointer types that wrap them.
    buffer_blocks: HashSet<Word>,
    definitions: HashMap<Word, &'a dr::Function>,
    functions: HashMap<Word, FunctionId>,
    /// Functions that are called but not yet read.
    pending: Vec<Word>,
    /// The results in the current function, by id. A pointer maps to its place.
    values: HashMap<Word, Expr>,
}

/// Converts a module in either byte order to words. Returns `None` if `binary` is not SPIR-V.
pub fn decode_words(binary: &[u8]) -> Option<Vec<u32>> {
    let (words @ [first, ..], []) = binary.as_chunks::<4>() else {
        return None;
    };
    let mut orders = [u32::from_le_bytes, u32::from_be_bytes].into_iter();
    Some(
        words
            .iter()
            .copied()
            .map(orders.find(|order| order(*first) == spirv::MAGIC_NUMBER)?)
            .collect(),
    )
}

/// Reads `entry_point` as a module for `stage`. `constants` pairs each `SpecId` with the bits of its value.
pub fn read_module(
    words: &[u32],
    stage: Stage,
    entry_point: &str,
    constants: &[(u32, u32)],
) -> Result<Module> {
    // The rspirv parser does not bounds-check the word count of an instruction that has a string operand.
    let mut offset = HEADER_WORDS;
    while let Some(length @ 1..) = words.get(offset).map(|first| *first as usize >> 16) {
        offset += length;
    }
    ensure!(
        offset <= words.len(),
        "an instruction ends at word {offset}, but the module has {} words",
        words.len()
    );
    let source = dr::load_words(words).map_err(|error| invalid_module(error.to_string()))?;
    let (main, interface) =
        find_entry_point(&source, stage, entry_point).ok_or(ReadError::NoEntryPoint)?;
    let decorations = decoration::Decorations::new(&source);
    let spec_ids = decorations.spec_ids();
    if let Some(&(unknown, _)) = constants
        .iter()
        .find(|constant| !spec_ids.contains(&constant.0))
    {
        return Err(ReadError::UnknownConstant(unknown));
    }
    let mut module = Module::new(stage);
    let modes = source
        .execution_modes
        .iter()
        .map(Instruction::from)
        .filter(|mode| mode.get_word(0) == Ok(main));
    let modes: Vec<_> = modes
        .filter_map(|mode| Some((ExecutionMode::from_u32(mode.get_word(1).ok()?)?, mode)))
        .collect();
    modes.iter().try_for_each(|(mode, instruction)| {
        apply_execution_mode(&mut module.info, *mode, instruction)
    })?;

    // Specialization constant operations are folded in a scratch function, which is never called.
    let scratch = module.functions.push(Function::new("", Type::Void));
    let extended_set = source
        .ext_inst_imports
        .iter()
        .find(|import| import.operands == ["GLSL.std.450".into()]);
    let mut reader = Reader {
        b: Builder::new(&mut module, scratch),
        specializations: constants.iter().copied().collect(),
        decorations,
        interface,
        has_xfb_mode: modes.iter().any(|mode| mode.0 == ExecutionMode::Xfb),
        extended_set: extended_set.and_then(|import| import.result_id),
        items: HashMap::default(),
        type_sizes: HashMap::default(),
        constant_scalars: Cell::new(0),
        visit_count: Cell::new(0),
        buffer_blocks: HashSet::default(),
        definitions: source
            .functions
            .iter()
            .filter_map(|function| Some((function.def_id()?, function)))
            .collect(),
        functions: HashMap::default(),
        pending: Vec::new(),
        values: HashMap::default(),
    };
    source
        .types_global_values
        .iter()
        .try_for_each(|instruction| reader.read_declaration(&instruction.into()))?;
    let main = reader.get_or_declare_function(main)?;
    while let Some(function) = reader.pending.pop() {
        reader.read_function(function)?;
    }
    module.main = Some(main);
    finish_module(module)
}

fn find_entry_point(
    source: &dr::Module,
    stage: Stage,
    entry_point_name: &str,
) -> Option<(Word, HashSet<Word>)> {
    use dr::Operand::{ExecutionModel, IdRef, LiteralString};
    source
        .entry_points
        .iter()
        .find_map(|entry_point| match &entry_point.operands[..] {
            [
                ExecutionModel(model),
                IdRef(main),
                LiteralString(name),
                interface @ ..,
            ] if name == entry_point_name => {
                let interface = interface
                    .iter()
                    .filter_map(dr::Operand::id_ref_any)
                    .collect();
                (lookup_reverse(table::STAGES, *model) == Some(stage)).then_some((*main, interface))
            }
            _ => None,
        })
}

fn apply_execution_mode(
    info: &mut StageInfo,
    mode: ExecutionMode,
    instruction: &Instruction,
) -> Result<()> {
    info.input_primitive = lookup_reverse(table::INPUT_PRIMITIVES, mode).or(info.input_primitive);
    info.output_primitive =
        lookup_reverse(table::OUTPUT_PRIMITIVES, mode).or(info.output_primitive);
    info.spacing = lookup_reverse(table::SPACINGS, mode).or(info.spacing);
    info.winding = lookup_reverse(table::WINDINGS, mode).or(info.winding);
    info.depth_layout = lookup_reverse(table::DEPTH_LAYOUTS, mode).or(info.depth_layout);
    match mode {
        ExecutionMode::OutputVertices => info.output_vertices = Some(instruction.get_word(2)?),
        ExecutionMode::Invocations => info.invocations = Some(instruction.get_word(2)?),
        ExecutionMode::LocalSize => info.local_size = instruction.words_from(2).try_into().ok(),
        ExecutionMode::PointMode => info.point_mode = true,
        ExecutionMode::EarlyFragmentTests => info.early_fragment_tests = true,
        ExecutionMode::PostDepthCoverage => info.post_depth_coverage = true,
        ExecutionMode::OriginUpperLeft => {
            info.frag_coord.get_or_insert_default().origin_upper_left = true
        }
        ExecutionMode::PixelCenterInteger => {
            info.frag_coord.get_or_insert_default().pixel_center_integer = true
        }
        _ => {}
    }
    Ok(())
}

/// Validates the module, and removes built-ins that are declared but unused.
fn finish_module(mut module: Module) -> Result<Module> {
    let order = pass::call_order(&module).map_err(|_| invalid_module("a function is recursive"))?;
    let has_main_signature =
        |main: &Function| main.parameters.is_empty() && main.result == Type::Void;
    ensure!(
        order
            .last()
            .is_some_and(|&main| has_main_signature(&module.functions[main])),
        "the entry point has parameters or a result"
    );
    validate_module(&module)?;
    let usage = pass::global_usage(&module);
    for (global, usage) in module.globals.iter_mut().zip(usage) {
        global.used = usage.is_used();
        global.assigned = usage.written;
    }
    pass::retain_globals(&mut module, |_, global| {
        global.used
            || global.qualifiers.built_in.is_none()
            || global.qualifiers.xfb_offset.is_some()
    });
    rules::check_variables(&module)?;
    Ok(module)
}

impl Reader<'_> {
    /// Counts work that is proportional to the size of a declaration, not to the size of the instruction that refers to
    /// it.
    fn count_visits(&self, count: u64) -> Result<()> {
        self.visit_count.update(|visits| visits + count);
        ensure!(
            self.visit_count.get() <= MAX_VISITS,
            "the shader is too complex: checking it takes over {MAX_VISITS} steps"
        );
        Ok(())
    }

    fn get_type(&self, id: Word) -> Result<Type> {
        self.count_visits(self.get_type_size(id).members - 1)?;
        match self.items.get(&id) {
            Some(Item::Type { ty, .. }) => Ok(ty.clone()),
            _ => Err(invalid_module(format!("%{id} is not a type"))),
        }
    }

    /// Returns the value of `id`, or the place that it points to.
    fn get_value(&self, id: Word) -> Result<Expr> {
        match (self.values.get(&id), self.items.get(&id)) {
            (Some(value), _) => Ok(*value),
            (_, Some(Item::Constant(constant, ty))) => {
                self.count_visits(if ty.is_aggregate() {
                    ty.component_count().into()
                } else {
                    0
                })?;
                Ok(self.b.constant(constant.clone(), ty.clone()))
            }
            (_, Some(Item::Global(global))) => Ok(self.b.global(*global)),
            _ => Err(invalid_module(format!("%{id} is not a value"))),
        }
    }

    fn get_operand(&self, instruction: &Instruction, index: usize) -> Result<Expr> {
        self.get_value(instruction.get_word(index)?)
    }

    fn get_operands_from(&self, instruction: &Instruction, index: usize) -> Result<Operands> {
        instruction
            .words_from(index)
            .iter()
            .map(|&id| self.get_value(id))
            .collect()
    }

    fn get_constant_index(&self, id: Word) -> Result<u32> {
        let value = self.get_value(id)?;
        self.b
            .function()
            .constant_index(value)
            .ok_or_else(|| invalid_module(format!("%{id} must be a non-negative integer constant")))
    }

    /// Type-checks an expression and adds it to the current function.
    fn add_checked_expression(&self, kind: ExprKind, ty: Type) -> Result<Expr> {
        check_expression(&self.b.module(), &self.b.function(), &kind, &ty)?;
        Ok(self.b.add_expression(kind, ty))
    }

    /// Converts an integer `value` to the integer type `scalar`, for operands whose signedness SPIR-V leaves open.
    /// Other values are unchanged.
    fn cast_integer(&self, value: Expr, scalar: Scalar) -> Result<Expr> {
        let ty = self.b.type_of(value);
        let differs = ty
            .scalar()
            .is_some_and(|from| from != scalar && from.is_integer())
            && scalar.is_integer();
        if differs {
            self.add_checked_expression(ExprKind::Convert(value), ty.with_scalar(scalar))
        } else {
            Ok(value)
        }
    }

    fn decode_built_in(word: Word) -> Option<BuiltIn> {
        lookup_reverse(table::BUILT_INS, spirv::BuiltIn::from_u32(word)?)
    }
}
