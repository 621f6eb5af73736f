//! `ARB_vertex_program` and `ARB_fragment_program`: the parsed form of a program, and its translation to IR.

mod binding;
mod cursor;
mod lexer;
mod opcode;
mod parser;
mod translate;

use std::collections::{BTreeMap, BTreeSet};

use vitriol_ir::state_token::{AssemblyStage, StateToken};

use crate::{FogMode, TextureUse, Varying};
use opcode::Opcode;

/// The limits of vertex and fragment programs.
pub mod limits {
    pub const INSTRUCTIONS: u32 = 16384;
    pub const TEMPORARIES: u32 = 256;
    pub const ADDRESS_REGISTERS: u32 = 1;
    pub const ATTRIBUTES: u32 = 16;
    pub const PARAMETERS: u32 = 1024;
    /// The number of environment parameters, and of local parameters.
    pub const STORED_PARAMETERS: u32 = 1024;
    pub const DRAW_BUFFERS: u32 = 8;
}

/// An error that makes a program fail to load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, char {column}: error: {message}")]
pub struct ParseError {
    /// The byte offset, for `GL_PROGRAM_ERROR_POSITION_ARB`.
    pub offset: usize,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub position_invariant: bool,
    pub fog: Option<FogMode>,
    shadow: bool,
    draw_buffers: bool,
    origin_upper_left: bool,
    pixel_center_integer: bool,
}

/// The resources that a program uses, as `glGetProgramivARB` reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub alu_instructions: u32,
    pub texture_instructions: u32,
    pub texture_indirections: u32,
    pub temporaries: u32,
    pub address_registers: u32,
    pub attributes: u32,
    pub parameters: u32,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub stage: AssemblyStage,
    pub options: Options,
    pub counts: Counts,
    /// The texture target and shadow mode of each sampled texture image unit.
    pub textures: BTreeMap<u8, TextureUse>,
    /// The attributes that instructions read.
    pub inputs: BTreeSet<Input>,
    instructions: Vec<Instruction>,
    arrays: Vec<Vec<Parameter>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    Position,
    Weight,
    Normal,
    Color,
    SecondaryColor,
    FogCoord,
    TexCoord(u8),
    Generic(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Output {
    Varying(Varying),
    FragmentColor(u8),
    Depth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Parameter {
    /// The bits of four floats.
    Constant([u32; 4]),
    State(StateToken),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Register {
    Temporary(u32),
    Input(Input),
    Parameter(Parameter),
    /// `array[address.x + offset]`
    Relative {
        array: usize,
        offset: i32,
    },
}

/// The source of one component of a swizzled operand.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Selector {
    Component(u8),
    Zero,
    One,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Source {
    register: Register,
    swizzle: [Selector; 4],
    negate: [bool; 4],
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Destination {
    Temporary(u32),
    Output(Output),
    Address,
    None,
}

#[derive(Clone, Debug)]
struct Instruction {
    opcode: Opcode,
    saturate: bool,
    destination: Destination,
    write_mask: [bool; 4],
    sources: smallvec::SmallVec<[Source; 3]>,
    texture_unit: u8,
}

impl Program {
    /// Parses and validates `text`. `texture_units` is the number of available texture image units.
    pub fn parse(
        text: &[u8],
        stage: AssemblyStage,
        texture_units: u32,
    ) -> Result<Self, ParseError> {
        parser::parse_program(text, stage, texture_units)
    }
}
