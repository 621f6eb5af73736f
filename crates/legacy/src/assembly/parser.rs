//! Parses the statements of an assembly program, and checks the semantic restrictions and limits.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use vitriol_ir::state_token::AssemblyStage;

use super::cursor::{Cursor, ParseResult};
use super::lexer::Token;
use super::opcode::{self, Operands};
use super::{
    Destination, Input, Instruction, Output, Parameter, Program, Register, Selector, Source, limits,
};
use crate::{FogMode, TextureTarget, TextureUse};

#[derive(Clone, Copy)]
enum Symbol {
    Register(Register),
    Array(usize),
    Output(Output),
    Address,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    program: Program,
    texture_units: u32,
    symbols: HashMap<&'a str, Symbol>,
    /// Attributes count as bound once declared, whether or not an instruction reads them.
    bound_inputs: HashSet<Input>,
    bound_parameters: HashSet<Parameter>,
    relative_arrays: HashSet<usize>,
    relative_parameters: HashSet<Parameter>,
    array_elements: usize,
}

pub fn parse_program(
    text: &[u8],
    stage: AssemblyStage,
    texture_units: u32,
) -> ParseResult<Program> {
    let header = match stage {
        AssemblyStage::Vertex => "!!ARBvp1.0",
        AssemblyStage::Fragment => "!!ARBfp1.0",
    };
    let body = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let Some(body) = body.strip_prefix(header.as_bytes()) else {
        return Cursor::new(text, 0)
            .error_at(0, format!("the program does not start with {header}"));
    };
    let mut parser = Parser {
        cursor: Cursor::new(text, text.len() - body.len()),
        program: Program {
            stage,
            options: Default::default(),
            counts: Default::default(),
            textures: Default::default(),
            inputs: Default::default(),
            instructions: Vec::new(),
            arrays: Vec::new(),
        },
        texture_units,
        symbols: Default::default(),
        bound_inputs: Default::default(),
        bound_parameters: Default::default(),
        relative_arrays: Default::default(),
        relative_parameters: Default::default(),
        array_elements: 0,
    };
    parser.parse_options()?;
    while parser.cursor.token != Token::Word("END") {
        parser.parse_statement()?;
        parser.cursor.expect(b';')?;
        parser.check_limits(text.len())?;
    }
    parser.program.counts.texture_indirections = count_texture_indirections(&parser.program);
    Ok(parser.program)
}

/// Counts the nodes of the texture dependency chain. A texture instruction whose coordinate was written in the current
/// node starts a new node.
fn count_texture_indirections(program: &Program) -> u32 {
    let mut nodes = u32::from(program.stage == AssemblyStage::Fragment);
    let mut written = HashSet::default();
    for instruction in &program.instructions {
        let is_texture_instruction = matches!(
            instruction.opcode,
            opcode::Opcode::Tex | opcode::Opcode::Txb | opcode::Opcode::Txp
        );
        if is_texture_instruction
            && matches!(instruction.sources[0].register, Register::Temporary(index) if written.contains(&index))
        {
            nodes += 1;
            written.clear();
        }
        if let Destination::Temporary(index) = instruction.destination {
            written.insert(index);
        }
    }
    nodes
}

/// Returns the index of the generic attribute that `input` aliases. A program cannot bind both.
fn get_aliased_generic_index(input: Input) -> u8 {
    match input {
        Input::Position => 0,
        Input::Weight => 1,
        Input::Normal => 2,
        Input::Color => 3,
        Input::SecondaryColor => 4,
        Input::FogCoord => 5,
        Input::TexCoord(unit) => 8 + unit,
        Input::Generic(index) => index,
    }
}

fn parse_texture_target(word: &str, shadow_allowed: bool) -> Option<TextureUse> {
    let shadowed = word.strip_prefix("SHADOW").filter(|_| shadow_allowed);
    let target = match shadowed.unwrap_or(word) {
        "1D" => TextureTarget::D1,
        "2D" => TextureTarget::D2,
        "RECT" => TextureTarget::Rectangle,
        "3D" if shadowed.is_none() => TextureTarget::D3,
        "CUBE" if shadowed.is_none() => TextureTarget::Cube,
        _ => return None,
    };
    Some(TextureUse {
        target,
        shadow: shadowed.is_some(),
    })
}

impl<'a> Parser<'a> {
    fn is_vertex(&self) -> bool {
        self.program.stage == AssemblyStage::Vertex
    }

    fn input_keyword(&self) -> &'static str {
        if self.is_vertex() {
            "vertex"
        } else {
            "fragment"
        }
    }

    fn parse_options(&mut self) -> ParseResult<()> {
        let is_vertex = self.is_vertex();
        let mut nicest = None;
        while self.cursor.eat_token(Token::Word("OPTION")) {
            let options = &mut self.program.options;
            let set = |flag: &mut bool| {
                *flag = true;
                true
            };
            self.cursor.parse_word(
                "a supported option that does not conflict with an earlier option",
                |name| {
                    let mut fog = |mode| *options.fog.get_or_insert(mode) == mode;
                    let accepted = match name {
                        "ARB_position_invariant" if is_vertex => {
                            set(&mut options.position_invariant)
                        }
                        _ if is_vertex => false,
                        "ARB_fog_linear" => fog(FogMode::Linear),
                        "ARB_fog_exp" => fog(FogMode::Exp),
                        "ARB_fog_exp2" => fog(FogMode::Exp2),
                        "ARB_precision_hint_nicest" => *nicest.get_or_insert(true),
                        "ARB_precision_hint_fastest" => !*nicest.get_or_insert(false),
                        "ARB_fragment_program_shadow" => set(&mut options.shadow),
                        "ARB_draw_buffers" | "ATI_draw_buffers" => set(&mut options.draw_buffers),
                        "ARB_fragment_coord_origin_upper_left" => {
                            set(&mut options.origin_upper_left)
                        }
                        "ARB_fragment_coord_pixel_center_integer" => {
                            set(&mut options.pixel_center_integer)
                        }
                        _ => false,
                    };
                    accepted.then_some(())
                },
            )?;
            self.cursor.expect(b';')?;
        }
        Ok(())
    }

    /// Checks the resource limits. An error that depends on the whole program is reported at offset `end`.
    fn check_limits(&mut self, end: usize) -> ParseResult<()> {
        let counts = &mut self.program.counts;
        counts.attributes = self.bound_inputs.len() as u32;
        counts.parameters = self.bound_parameters.len() as u32;
        let usages = [
            (
                "instructions",
                counts.alu_instructions + counts.texture_instructions,
                limits::INSTRUCTIONS,
            ),
            ("temporaries", counts.temporaries, limits::TEMPORARIES),
            (
                "address registers",
                counts.address_registers,
                limits::ADDRESS_REGISTERS,
            ),
            ("parameters", counts.parameters, limits::PARAMETERS),
        ];
        match usages.iter().find(|(_, used, limit)| used > limit) {
            Some((resource, _, limit)) => self.cursor.error_at(
                end,
                format!("the program uses more than {limit} {resource}"),
            ),
            None => Ok(()),
        }
    }

    fn parse_statement(&mut self) -> ParseResult<()> {
        let stage = self.program.stage;
        let offset = self.cursor.offset;
        match self.cursor.parse_word("a statement or END", Some)? {
            "TEMP" => self.declare_list(|counts| {
                counts.temporaries += 1;
                Symbol::Register(Register::Temporary(counts.temporaries - 1))
            }),
            "ADDRESS" if self.is_vertex() => self.declare_list(|counts| {
                counts.address_registers += 1;
                Symbol::Address
            }),
            "PARAM" => self.declare_parameter(),
            "ATTRIB" => self.declare_symbol(|parser| {
                parser.expect_keyword(parser.input_keyword())?;
                Ok(Symbol::Register(Register::Input(parser.bind_input()?)))
            }),
            "OUTPUT" => self.declare_symbol(|parser| {
                parser.expect_keyword("result")?;
                Ok(Symbol::Output(
                    parser
                        .cursor
                        .parse_result_binding(stage, &parser.program.options)?,
                ))
            }),
            "ALIAS" => self.declare_symbol(Self::parse_symbol),
            word => match opcode::find_opcode(word, stage) {
                Some((opcode, operands, saturate)) => {
                    self.parse_instruction(opcode, operands, saturate)
                }
                None => self
                    .cursor
                    .error_at(offset, format!("unknown instruction '{word}'")),
            },
        }
    }

    fn expect_keyword(&mut self, keyword: &str) -> ParseResult<()> {
        self.cursor
            .parse_word(keyword, |word| (word == keyword).then_some(()))
    }

    fn is_reserved(&self, word: &str) -> bool {
        let stage_keywords = if self.is_vertex() {
            ["ADDRESS", "vertex"]
        } else {
            ["texture", "fragment"]
        };
        stage_keywords.contains(&word)
            || [
                "ALIAS", "ATTRIB", "END", "OPTION", "OUTPUT", "PARAM", "TEMP", "program", "result",
                "state",
            ]
            .contains(&word)
            || word.starts_with(|first: char| first.is_ascii_digit())
            || opcode::find_opcode(word, self.program.stage).is_some()
    }

    fn parse_new_name(&mut self) -> ParseResult<&'a str> {
        match self.cursor.token {
            Token::Word(word) if self.is_reserved(word) => {
                self.cursor.error_at_token(format!("'{word}' is reserved"))
            }
            Token::Word(word) if self.symbols.contains_key(word) => self
                .cursor
                .error_at_token(format!("'{word}' is redeclared")),
            _ => self.cursor.parse_word("a name", Some),
        }
    }

    fn parse_symbol(&mut self) -> ParseResult<Symbol> {
        self.cursor
            .parse_word("a declared name", |word| self.symbols.get(word).copied())
    }

    fn declare_symbol(
        &mut self,
        value: impl FnOnce(&mut Self) -> ParseResult<Symbol>,
    ) -> ParseResult<()> {
        let name = self.parse_new_name()?;
        self.define_symbol(name, value)
    }

    fn define_symbol(
        &mut self,
        name: &'a str,
        value: impl FnOnce(&mut Self) -> ParseResult<Symbol>,
    ) -> ParseResult<()> {
        self.cursor.expect(b'=')?;
        let symbol = value(self)?;
        self.symbols.insert(name, symbol);
        Ok(())
    }

    fn declare_list(&mut self, allocate: fn(&mut super::Counts) -> Symbol) -> ParseResult<()> {
        loop {
            let name = self.parse_new_name()?;
            self.symbols
                .insert(name, allocate(&mut self.program.counts));
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    fn declare_parameter(&mut self) -> ParseResult<()> {
        let name = self.parse_new_name()?;
        if !self.cursor.eat(b'[') {
            return self.define_symbol(name, |parser| {
                Ok(Symbol::Register(parser.bind_parameter()?))
            });
        }
        let sized = self.cursor.token != Token::Symbol(b']');
        let size = sized
            .then(|| self.cursor.parse_integer(limits::PARAMETERS + 1))
            .transpose()?;
        self.cursor.expect(b']')?;
        self.define_symbol(name, |parser| parser.parse_parameter_array(size))
    }

    fn parse_parameter_array(&mut self, size: Option<u32>) -> ParseResult<Symbol> {
        self.cursor.expect(b'{')?;
        let mut elements = Vec::new();
        loop {
            elements.extend(
                self.cursor
                    .parse_parameter_binding(self.program.stage, true)?,
            );
            // Arrays can bind the same parameters, but each array has separate storage, so the total is limited.
            let limit = 4 * limits::PARAMETERS as usize;
            if self.array_elements + elements.len() > limit {
                return self.cursor.error_at_token(format!(
                    "too many array elements: the limit for all arrays is {limit}"
                ));
            }
            if !self.cursor.eat(b',') {
                break;
            }
        }
        if let Some(size) = size.filter(|&size| size as usize != elements.len()) {
            return self.cursor.error_at_token(format!(
                "the array has size {size}, but {} bindings",
                elements.len()
            ));
        }
        self.cursor.expect(b'}')?;
        self.array_elements += elements.len();
        self.bound_parameters.extend(&elements);
        self.program.arrays.push(elements);
        Ok(Symbol::Array(self.program.arrays.len() - 1))
    }

    fn bind_parameter(&mut self) -> ParseResult<Register> {
        let parameter = self
            .cursor
            .parse_parameter_binding(self.program.stage, false)?[0];
        self.bound_parameters.insert(parameter);
        Ok(Register::Parameter(parameter))
    }

    fn bind_input(&mut self) -> ParseResult<Input> {
        let input = self.cursor.parse_attribute_binding(self.program.stage)?;
        let is_alias = |&other: &Input| {
            other != input && get_aliased_generic_index(other) == get_aliased_generic_index(input)
        };
        if self.bound_inputs.iter().any(is_alias) {
            let index = get_aliased_generic_index(input);
            return self.cursor.error_at_token(format!(
                "'vertex.attrib[{index}]' and its conventional alias are both bound"
            ));
        }
        self.bound_inputs.insert(input);
        Ok(input)
    }

    fn parse_instruction(
        &mut self,
        opcode: opcode::Opcode,
        operands: Operands,
        saturate: bool,
    ) -> ParseResult<()> {
        let (destination, write_mask) = match operands {
            Operands::Kill => (Destination::None, [false; 4]),
            Operands::Address => self
                .parse_address_register()
                .map(|()| (Destination::Address, [true; 4]))?,
            _ => self.parse_destination()?,
        };
        let count = if let Operands::Vectors(count) | Operands::Scalars(count) = operands {
            count
        } else {
            1
        };
        let mut sources = SmallVec::new();
        for _ in 0..count {
            if operands != Operands::Kill {
                self.cursor.expect(b',')?;
            }
            sources.push(match operands {
                Operands::ExtendedSwizzle => self.parse_extended_swizzle_source()?,
                _ => {
                    self.parse_source(matches!(operands, Operands::Scalars(_) | Operands::Address))?
                }
            });
        }
        let texture_unit = if operands == Operands::Sample {
            self.parse_texture_operands()?
        } else {
            0
        };
        match operands {
            Operands::Sample | Operands::Kill => self.program.counts.texture_instructions += 1,
            _ => self.program.counts.alu_instructions += 1,
        }
        self.program.instructions.push(Instruction {
            opcode,
            saturate,
            destination,
            write_mask,
            sources,
            texture_unit,
        });
        Ok(())
    }

    fn parse_texture_operands(&mut self) -> ParseResult<u8> {
        self.cursor.expect(b',')?;
        self.expect_keyword("texture")?;
        let unit = self
            .cursor
            .parse_optional_index(self.texture_units as usize)?;
        self.cursor.expect(b',')?;
        let offset = self.cursor.offset;
        let usage = self.cursor.parse_word("a texture target", |word| {
            parse_texture_target(word, self.program.options.shadow)
        })?;
        if *self.program.textures.entry(unit).or_insert(usage) != usage {
            return self.cursor.error_at(
                offset,
                format!("texture image unit {unit} is sampled with two targets"),
            );
        }
        Ok(unit)
    }

    fn parse_address_register(&mut self) -> ParseResult<()> {
        let is_address =
            |word| matches!(self.symbols.get(word), Some(Symbol::Address)).then_some(());
        self.cursor.parse_word("an address register", is_address)?;
        self.cursor.parse_member(&[("x", ())])
    }

    /// Returns the component indices in `word`, which cannot mix `xyzw` and `rgba`. Vertex programs have only `xyzw`.
    fn parse_components(word: &str, is_vertex: bool) -> Option<SmallVec<[u8; 4]>> {
        let parse_with = |names: &str| {
            word.chars()
                .map(|letter| names.find(letter).map(|index| index as u8))
                .collect()
        };
        let positional: Option<_> = parse_with("xyzw");
        positional.or_else(|| if is_vertex { None } else { parse_with("rgba") })
    }

    fn parse_destination(&mut self) -> ParseResult<(Destination, [bool; 4])> {
        let offset = self.cursor.offset;
        let destination = if self.cursor.eat_token(Token::Word("result")) {
            Destination::Output(
                self.cursor
                    .parse_result_binding(self.program.stage, &self.program.options)?,
            )
        } else {
            match self.parse_symbol()? {
                Symbol::Register(Register::Temporary(index)) => Destination::Temporary(index),
                Symbol::Output(output) => Destination::Output(output),
                _ => {
                    return self
                        .cursor
                        .error_at(offset, "only temporaries and results can be written");
                }
            }
        };
        if !self.cursor.eat(b'.') {
            return Ok((destination, [true; 4]));
        }
        let is_vertex = self.is_vertex();
        let ascending = |word| {
            Self::parse_components(word, is_vertex).filter(|mask| mask.is_sorted_by(|a, b| a < b))
        };
        let mask = self.cursor.parse_word("a write mask", ascending)?;
        Ok((
            destination,
            [0, 1, 2, 3].map(|component| mask.contains(&component)),
        ))
    }

    fn parse_source_register(&mut self) -> ParseResult<Register> {
        let offset = self.cursor.offset;
        let register = match self.cursor.token {
            Token::Word(word) if word == self.input_keyword() => {
                self.cursor.advance();
                Register::Input(self.bind_input()?)
            }
            Token::Word("state" | "program") | Token::Number(..) | Token::Symbol(b'{') => {
                self.bind_parameter()?
            }
            _ => match self.parse_symbol()? {
                Symbol::Register(register) => register,
                Symbol::Array(array) => self.parse_array_element(array)?,
                _ => {
                    return self
                        .cursor
                        .error_at(offset, "results and address registers cannot be read");
                }
            },
        };
        if let Register::Input(input) = register {
            self.program.inputs.insert(input);
        }
        Ok(register)
    }

    fn parse_array_element(&mut self, array: usize) -> ParseResult<Register> {
        self.cursor.expect(b'[')?;
        let register = if let Token::Word(_) = self.cursor.token {
            self.parse_address_register()?;
            let offset = match self.cursor.token {
                Token::Symbol(b']') => 0,
                Token::Symbol(b'+' | b'-') => {
                    let sign = if self.cursor.parse_sign() { -1 } else { 1 };
                    sign * self.cursor.parse_integer(limits::PARAMETERS)? as i32
                }
                _ => return self.cursor.error_at_token("expected an offset"),
            };
            self.record_relative_addressing(array)?;
            Register::Relative { array, offset }
        } else {
            let elements = &self.program.arrays[array];
            Register::Parameter(
                elements[self.cursor.parse_integer(elements.len() as u32)? as usize],
            )
        };
        self.cursor.expect(b']')?;
        Ok(register)
    }

    fn record_relative_addressing(&mut self, array: usize) -> ParseResult<()> {
        if self.relative_arrays.insert(array) {
            for &parameter in &self.program.arrays[array] {
                if !matches!(parameter, Parameter::State(_)) {
                    continue;
                }
                if !self.relative_parameters.insert(parameter) {
                    return self.cursor.error_at_token(
                        "a state vector is bound twice in relatively addressed arrays",
                    );
                }
            }
        }
        Ok(())
    }

    fn parse_source(&mut self, is_scalar: bool) -> ParseResult<Source> {
        let negate = [self.cursor.parse_sign(); 4];
        let register = self.parse_source_register()?;
        let is_vertex = self.is_vertex();
        let swizzle = if self.cursor.eat(b'.') {
            self.cursor.parse_word("a swizzle", |word| {
                match *Self::parse_components(word, is_vertex)? {
                    [all] => Some([all; 4]),
                    [x, y, z, w] if !is_scalar => Some([x, y, z, w]),
                    _ => None,
                }
            })?
        } else if is_scalar {
            return self
                .cursor
                .error_at_token("a scalar operand requires a component selector");
        } else {
            [0, 1, 2, 3]
        };
        Ok(Source {
            register,
            swizzle: swizzle.map(Selector::Component),
            negate,
        })
    }

    fn parse_extended_swizzle_source(&mut self) -> ParseResult<Source> {
        let mut source = Source {
            register: self.parse_source_register()?,
            swizzle: [Selector::Zero; 4],
            negate: [false; 4],
        };
        let is_vertex = self.is_vertex();
        let mut letters = String::new();
        for (selector, negate) in source.swizzle.iter_mut().zip(&mut source.negate) {
            self.cursor.expect(b',')?;
            *negate = self.cursor.parse_sign();
            *selector = match self.cursor.token {
                Token::Number(..) => {
                    [Selector::Zero, Selector::One][self.cursor.parse_integer(2)? as usize]
                }
                _ => self.cursor.parse_word("0, 1 or a component", |word| {
                    letters.push_str(word);
                    Self::parse_components(&letters, is_vertex)
                        .filter(|_| word.len() == 1)?
                        .pop()
                        .map(Selector::Component)
                })?,
            };
        }
        Ok(source)
    }
}
