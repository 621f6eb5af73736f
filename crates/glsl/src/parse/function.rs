//! Function prototypes and definitions, and subroutine types.

use super::conversion::{is_same_type, is_unsized};
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use super::scope::{Declaration, Variable};
use super::{GLOBAL_INITIALIZER_FUNCTION, Parser};
use crate::builtin;
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::QualifierFlags;
use crate::limit::MAX_SUBROUTINES;
use crate::token::{Punct, Symbol, TokenKind};
use foldhash::{HashMap, HashSet};
use vitriol_ir::{Direction, Function, FunctionId, LocalId, Memory, Name, Precision, Type};

#[derive(Clone)]
pub(super) struct Parameter {
    name: Option<Symbol>,
    pub ty: Type,
    pub direction: Direction,
    pub memory: Memory,
    flags: QualifierFlags,
    precision: Option<Precision>,
}

#[derive(Clone)]
pub(super) struct Prototype {
    pub result: Type,
    precision: Option<Precision>,
    pub parameters: Vec<Parameter>,
}

/// One overload of a function that the shader declares.
pub(super) struct Signature {
    pub id: FunctionId,
    pub prototype: Prototype,
    has_prototype: bool,
}

/// The parser's state within a function body.
#[derive(Default)]
pub(super) struct FunctionState {
    pub is_main: bool,
    /// The number of enclosing selection, switch and loop statements.
    pub control_flow_depth: u32,
    pub loop_depth: u32,
    pub switch_depth: u32,
    pub has_returned: bool,
    pub used_locals: HashSet<LocalId>,
    /// The largest constant index into each unsized local array.
    pub max_indices: HashMap<LocalId, Option<u32>>,
}

impl Prototype {
    fn has_parameter_types<'t>(&self, types: impl ExactSizeIterator<Item = &'t Type>) -> bool {
        self.parameters.len() == types.len()
            && self
                .parameters
                .iter()
                .zip(types)
                .all(|(parameter, ty)| is_same_type(&parameter.ty, ty))
    }

    fn has_same_parameter_types(&self, other: &Self) -> bool {
        self.has_parameter_types(other.parameters.iter().map(|parameter| &parameter.ty))
    }

    /// Returns true if two prototypes with the same parameter types also have the same return type and qualifiers.
    fn has_same_result_and_qualifiers(&self, other: &Self) -> bool {
        let qualifiers = |parameter: &Parameter| {
            (
                parameter.direction,
                parameter.memory,
                parameter.flags & QualifierFlags::CONST,
                parameter.precision,
            )
        };
        is_same_type(&self.result, &other.result)
            && self.precision == other.precision
            && self
                .parameters
                .iter()
                .map(qualifiers)
                .eq(other.parameters.iter().map(qualifiers))
    }
}

impl Parser<'_> {
    /// Parses a function prototype or definition, starting at the function name.
    pub(super) fn parse_function(&mut self, qualifier: &Qualifier, result: Type) -> Result<()> {
        let name = self.expect_new_name()?;
        let location = self.location;
        let keys = if qualifier.subroutine_types.is_empty() {
            LayoutKeys::empty()
        } else {
            LayoutKeys::INDEX
        };
        self.check_allowed_qualifiers(
            &self.strip_image_qualifiers(qualifier, &result, false),
            QualifierFlags::PRECISE | QualifierFlags::SUBROUTINE,
            keys,
            "a function",
        )?;
        ensure!(
            !self.is_opaque(&result) && !is_unsized(&result),
            location,
            "the function `{}` cannot return `{result}`",
            &self.symbols[name]
        );
        if result.contains(&Type::is_array) && (result.is_array() || self.language.es) {
            self.require_feature(feature::ARRAY_VALUES, "returning an array")?;
        }
        self.check_variable_size(&result)?;
        let precision = self.resolve_precision(qualifier.precision, &result)?;
        let prototype = Prototype {
            result,
            precision,
            parameters: self.parse_parameters()?,
        };
        let is_definition = self.next_is(Punct::LeftBrace);
        self.location = location;
        let may_be_local = self.language.version == 110 && !is_definition;
        ensure!(
            self.scopes.is_global() || may_be_local,
            location,
            "the function `{}` must be declared at global scope",
            &self.symbols[name]
        );
        if qualifier.flags.contains(QualifierFlags::SUBROUTINE)
            && qualifier.subroutine_types.is_empty()
        {
            return self.declare_subroutine_type(name, prototype);
        }
        let id = self.declare_function(name, &prototype, is_definition)?;
        if !qualifier.subroutine_types.is_empty() {
            ensure!(
                is_definition,
                location,
                "the prototype of `{}` cannot have a subroutine type list",
                &self.symbols[name]
            );
            self.declare_subroutine_function(name, id, qualifier, &prototype)?;
        }
        if is_definition {
            self.parse_function_body(id, &prototype)
        } else {
            self.expect(Punct::Semicolon)
        }
    }

    /// Consumes `)` or `void)`, and returns true if either was present.
    pub(super) fn eat_empty_list(&mut self) -> bool {
        if self.peek_ahead(1) == TokenKind::Punct(Punct::RightParen)
            && self.peek_type() == Some(Type::Void)
        {
            self.advance();
        }
        self.eat(Punct::RightParen)
    }

    fn parse_parameters(&mut self) -> Result<Vec<Parameter>> {
        self.expect(Punct::LeftParen)?;
        if self.eat_empty_list() {
            return Ok(Vec::new());
        }
        self.parse_list_until_right_paren(Self::parse_parameter)
    }

    fn parse_parameter(&mut self) -> Result<Parameter> {
        let qualifier = self.parse_qualifiers()?;
        let mut ty = if self.language.is_version_at_least(130, 300) {
            self.parse_named_type()
        } else {
            self.parse_type_specifier()
        }?;
        let name = self
            .peek_name()
            .map(|_| self.expect_new_name())
            .transpose()?;
        if name.is_some() {
            ty = self.parse_array_dimensions(ty)?;
        }
        let flags = qualifier.flags;
        let memory = if let Type::Image(_) = ty.without_arrays() {
            QualifierFlags::MEMORY
        } else {
            QualifierFlags::empty()
        };
        self.check_allowed_qualifiers(
            &qualifier,
            QualifierFlags::CONST | QualifierFlags::DIRECTION | QualifierFlags::PRECISE | memory,
            if memory.is_empty() || !self.has_feature(feature::BINDLESS) {
                LayoutKeys::empty()
            } else {
                LayoutKeys::IMAGE_FORMAT
            },
            "this parameter",
        )?;
        ensure!(
            ty != Type::Void && !is_unsized(&ty),
            self.location,
            "a parameter cannot have type `{ty}`"
        );
        self.check_variable_size(&ty)?;
        let direction = match flags & QualifierFlags::DIRECTION {
            QualifierFlags::OUT => Direction::Out,
            QualifierFlags::INOUT => Direction::InOut,
            _ => Direction::In,
        };
        if direction != Direction::In {
            ensure!(
                !flags.contains(QualifierFlags::CONST),
                self.location,
                "an output parameter cannot be `const`"
            );
            ensure!(
                !self.is_opaque(&ty),
                self.location,
                "an output parameter cannot have type `{ty}`"
            );
            if ty.is_array() {
                self.require_feature(
                    feature::ARRAY_OUTPUT_ARGUMENTS,
                    "an array as an output parameter",
                )?;
            }
        }
        let precision = self.resolve_precision(qualifier.precision, &ty)?;
        Ok(Parameter {
            name,
            ty,
            direction,
            memory: qualifier.get_memory_qualifiers(),
            flags,
            precision,
        })
    }

    /// ESSL 1.00 allows overloading a built-in function but not redefining it. Later ESSL versions allow neither.
    fn check_against_built_ins(&self, name: &str, prototype: &Prototype) -> Result<()> {
        let conflicts = match self.language.version {
            _ if !self.language.es => false,
            100 => builtin::function::get_overloads(name, &self.language, None)
                .iter()
                .any(|overload| {
                    prototype.has_parameter_types(
                        overload.parameters.iter().map(|parameter| &parameter.ty),
                    )
                }),
            _ => builtin::function::is_built_in_function(name, &self.language),
        };
        ensure!(
            !conflicts,
            self.location,
            "the built-in function `{name}` cannot be redeclared in {}",
            self.language
        );
        Ok(())
    }

    fn declare_function(
        &mut self,
        symbol: Symbol,
        prototype: &Prototype,
        is_definition: bool,
    ) -> Result<FunctionId> {
        self.declare_name(symbol, Declaration::Function)?;
        let name = &self.symbols[symbol];
        self.check_against_built_ins(name, prototype)?;
        let is_valid_main = prototype.parameters.is_empty() && prototype.result == Type::Void;
        ensure!(
            name != "main" || is_valid_main,
            self.location,
            "`main` must have no parameters and return `void`"
        );
        self.count_visits(
            self.functions.get(&symbol).map_or(0, Vec::len) * (1 + prototype.parameters.len()),
        )?;
        let mut module = self.b.module_mut();
        let overloads = self.functions.entry(symbol).or_default();
        if let Some(previous) = overloads
            .iter_mut()
            .find(|previous| previous.prototype.has_same_parameter_types(prototype))
        {
            ensure!(
                previous.prototype.has_same_result_and_qualifiers(prototype),
                self.location,
                "`{name}` was previously declared with a different return type or different qualifiers"
            );
            ensure!(
                !is_definition || !module.functions[previous.id].defined,
                self.location,
                "`{name}` is already defined"
            );
            if !is_definition {
                let is_repeated = std::mem::replace(&mut previous.has_prototype, true);
                ensure!(
                    !is_repeated || self.language.version != 100,
                    self.location,
                    "`{name}` already has a prototype"
                );
            }
            return Ok(previous.id);
        }
        let is_subroutine = overloads
            .first()
            .is_some_and(|first| !module.functions[first.id].subroutine_types.is_empty());
        ensure!(
            !is_subroutine,
            self.location,
            "the subroutine `{name}` cannot be overloaded"
        );
        let mut function = Function {
            defined: false,
            ..Function::new(name, prototype.result.clone())
        };
        for parameter in &prototype.parameters {
            function.add_parameter("", parameter.ty.clone(), parameter.direction);
        }
        let id = module.functions.push(function);
        overloads.push(Signature {
            id,
            prototype: prototype.clone(),
            has_prototype: !is_definition,
        });
        Ok(id)
    }

    fn parse_function_body(&mut self, id: FunctionId, prototype: &Prototype) -> Result<()> {
        self.b.set_current_function(id);
        self.b.function_mut().defined = true;
        self.body = FunctionState {
            is_main: *self.b.function().name == *"main",
            ..FunctionState::default()
        };
        if self.body.is_main {
            self.b.module_mut().main = Some(id);
        }
        self.parse_in_new_scope(|parser| {
            parser.declare_parameters(prototype)?;
            parser.advance();
            // Only ESSL 1.00 has separate scopes for the parameters and the body.
            if parser.language.version == 100 {
                parser.parse_in_new_scope(Self::parse_statement_list)
            } else {
                parser.parse_statement_list()
            }
        })?;
        let has_result = self.body.has_returned || prototype.result == Type::Void;
        ensure!(
            has_result,
            self.location,
            "`{}` has no `return` statement",
            self.b.function().name
        );
        for (id, local) in self
            .b
            .function_mut()
            .locals
            .iter_mut_with_handles()
            .filter(|(_, local)| is_unsized(&local.ty))
        {
            let max_index = self.body.max_indices.get(&id).copied().flatten();
            local.ty = Type::array(local.ty.part_type(0), max_index.unwrap_or(0) + 1);
        }
        self.body = FunctionState::default();
        self.b.set_current_function(GLOBAL_INITIALIZER_FUNCTION);
        Ok(())
    }

    fn declare_parameters(&mut self, prototype: &Prototype) -> Result<()> {
        for (index, parameter) in prototype.parameters.iter().enumerate() {
            let Some(name) = parameter.name else {
                bail!(
                    self.location,
                    "parameter {} of the definition of `{}` requires a name",
                    index + 1,
                    self.b.function().name
                )
            };
            let id = self.b.function().parameters[index].local;
            {
                let local = &mut self.b.function_mut().locals[id];
                local.name = self.symbols.get_name(name);
                local.precision = parameter.precision;
                local.precise = parameter.flags.contains(QualifierFlags::PRECISE);
            }
            let is_read_only = parameter.flags.contains(QualifierFlags::CONST);
            self.declare_name(
                name,
                Declaration::Variable(Variable::Local {
                    id,
                    is_read_only,
                    memory: parameter.memory,
                }),
            )?;
        }
        Ok(())
    }

    fn declare_subroutine_type(&mut self, symbol: Symbol, prototype: Prototype) -> Result<()> {
        let name: Name = self.symbols.get_name(symbol);
        self.declare_name(symbol, Declaration::Type(Type::Subroutine(name.clone())))?;
        self.b.module_mut().subroutine_types.push(name.clone());
        self.subroutine_types.insert(name, prototype);
        self.expect(Punct::Semicolon)
    }

    fn declare_subroutine_function(
        &self,
        name: Symbol,
        id: FunctionId,
        qualifier: &Qualifier,
        prototype: &Prototype,
    ) -> Result<()> {
        let text = &self.symbols[name];
        ensure!(
            self.functions[&name].len() == 1,
            self.location,
            "the subroutine `{text}` cannot be overloaded"
        );
        for type_name in &qualifier.subroutine_types {
            let expected = &self.subroutine_types[type_name];
            if !expected.has_same_parameter_types(prototype)
                || !expected.has_same_result_and_qualifiers(prototype)
            {
                bail!(
                    self.location,
                    "`{text}` does not match the signature of the subroutine type `{type_name}`"
                );
            }
        }
        let index = qualifier.layout.get_value(LayoutKeys::INDEX);
        if let Some(index) = index {
            self.require_feature(feature::UNIFORM_LOCATIONS, "`index` on a subroutine")?;
            ensure!(
                index < MAX_SUBROUTINES,
                self.location,
                "the index {index} of the subroutine `{text}` must be less than {MAX_SUBROUTINES}"
            );
        }
        let function = &mut self.b.module_mut().functions[id];
        function.subroutine_types = qualifier.subroutine_types.clone();
        function.subroutine_index = index;
        Ok(())
    }
}
