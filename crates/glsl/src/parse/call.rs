//! Function calls and overload resolution.

use super::Parser;
use super::conversion::is_same_type;
use super::function::Prototype;
use super::scope::Declaration;
use super::value::{Operand, Value};
use crate::builtin::function::{self as built_in, Overload};
use crate::diagnostic::{Error, Result, bail, ensure, error};
use crate::feature;
use crate::token::{Punct, Symbol, TokenKind};
use smallvec::SmallVec;
use vitriol_ir::overload::{ArgumentMatch, Candidate, Conversions, Resolution, select_candidate};
use vitriol_ir::{Callee, Direction, Expr, Memory, Operands, Stage, Stages, Stmt, Type};

/// A parameter of a user-defined or built-in function, for overload resolution.
#[derive(Clone, Copy)]
struct FormalParameter<'a> {
    ty: &'a Type,
    direction: Direction,
    /// The function accesses the argument's storage instead of a copy.
    by_reference: bool,
}

type FormalParameters<'a> = SmallVec<[FormalParameter<'a>; 4]>;

fn get_user_parameters(prototype: &Prototype) -> FormalParameters<'_> {
    prototype
        .parameters
        .iter()
        .map(|parameter| FormalParameter {
            ty: &parameter.ty,
            direction: parameter.direction,
            by_reference: false,
        })
        .collect()
}

fn get_built_in_parameters(overload: &Overload) -> FormalParameters<'_> {
    overload
        .parameters
        .iter()
        .map(|parameter| FormalParameter {
            ty: &parameter.ty,
            direction: parameter.direction,
            by_reference: parameter.by_reference,
        })
        .collect()
}

/// Evaluated and converted call arguments.
struct LoweredArguments {
    exprs: Operands,
    /// For each output argument that requires a conversion: its l-value, and the temporary that is passed instead.
    write_backs: Vec<(Expr, Expr)>,
}

impl Parser<'_> {
    /// Returns the function name if the next tokens start a function call.
    pub(super) fn peek_callee(&self) -> Option<Symbol> {
        let name = self
            .peek_name()
            .filter(|_| self.peek_ahead(1) == TokenKind::Punct(Punct::LeftParen))?;
        let is_hidden = matches!(
            self.scopes.find_declaration(name),
            Some(Declaration::Variable(_))
        ) && self.language.version != 110;
        (!is_hidden).then_some(name)
    }

    pub(super) fn parse_arguments(&mut self) -> Result<Vec<Operand>> {
        self.expect(Punct::LeftParen)?;
        if self.eat_empty_list() {
            return Ok(Vec::new());
        }
        self.parse_list_until_right_paren(|parser| parser.parse_operand(Self::parse_assignment))
    }

    pub(super) fn parse_function_call(&mut self, name: Symbol) -> Result<Value> {
        self.advance();
        let location = self.location;
        let arguments = self.parse_arguments()?;
        self.location = location;
        self.call_by_name(name, arguments)
    }

    pub(super) fn parse_subroutine_call(&mut self, selector: Value) -> Result<Value> {
        let selector = self.snapshot_indices(selector);
        let arguments = self.parse_arguments()?;
        self.call_subroutine(selector, arguments)
    }

    fn call_subroutine(&self, selector: Value, arguments: Vec<Operand>) -> Result<Value> {
        let Type::Subroutine(name) = self.type_of(selector) else {
            bail!(
                self.location,
                "a value of type `{}` cannot be called",
                self.type_of(selector)
            )
        };
        let prototype = &self.subroutine_types[&name];
        let types = self.get_argument_types(&arguments);
        match self.resolve_overload([get_user_parameters(prototype)], &types, false) {
            failure @ (Resolution::Ambiguous | Resolution::NoMatch) => {
                Err(self.create_resolution_error(&name, &types, failure))
            }
            _ => self.call_user_function(Callee::Subroutine(selector.expr), prototype, arguments),
        }
    }

    fn get_argument_types(&self, arguments: &[Operand]) -> Vec<Type> {
        arguments
            .iter()
            .map(|argument| self.type_of(argument.value))
            .collect()
    }

    fn call_by_name(&mut self, symbol: Symbol, arguments: Vec<Operand>) -> Result<Value> {
        let user_overloads = self.functions.get(&symbol).map_or(&[][..], Vec::as_slice);
        let name = &self.symbols[symbol];
        if name == "ftransform" && user_overloads.is_empty() && arguments.is_empty() {
            return self.build_ftransform();
        }
        self.count_visits(user_overloads.len() * (1 + arguments.len()))?;
        let types = self.get_argument_types(&arguments);
        let mut resolution = self.resolve_overload(
            user_overloads
                .iter()
                .map(|signature| get_user_parameters(&signature.prototype)),
            &types,
            false,
        );
        // Up to GLSL 1.20, declaring a function hides all built-in functions with the same name.
        let are_built_ins_visible =
            user_overloads.is_empty() || self.language.is_version_at_least(130, 100);
        if are_built_ins_visible && !matches!(resolution, Resolution::Exact(_)) {
            let overloads = built_in::get_overloads(name, &self.language, types.first());
            match (
                self.resolve_overload(overloads.iter().map(get_built_in_parameters), &types, true),
                &resolution,
            ) {
                (Resolution::Exact(index), _)
                | (Resolution::Converted(index), Resolution::NoMatch) => {
                    return self.call_built_in(name, &overloads[index], arguments);
                }
                (Resolution::Ambiguous, Resolution::NoMatch) => resolution = Resolution::Ambiguous,
                _ => {}
            }
        }
        match resolution {
            Resolution::Exact(index) | Resolution::Converted(index) => self.call_user_function(
                Callee::Function(user_overloads[index].id),
                &user_overloads[index].prototype,
                arguments,
            ),
            _ if user_overloads.is_empty()
                && !built_in::is_built_in_function(name, &self.language) =>
            {
                bail!(
                    self.location,
                    "the function `{name}` is not declared in {}",
                    self.language
                )
            }
            failure => Err(self.create_resolution_error(name, &types, failure)),
        }
    }

    fn create_resolution_error(&self, name: &str, types: &[Type], failure: Resolution) -> Error {
        let types = types
            .iter()
            .map(Type::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        let count = if let Resolution::Ambiguous = failure {
            "more than one"
        } else {
            "no"
        };
        error!(
            self.location,
            "{count} function matches the call `{name}({types})`"
        )
    }

    fn match_argument(&self, argument: &Type, parameter: FormalParameter) -> Option<ArgumentMatch> {
        if is_same_type(argument, parameter.ty) {
            Some(ArgumentMatch::Exact)
        } else if parameter.by_reference && parameter.direction == Direction::In {
            None
        } else {
            self.conversions
                .match_argument(argument, parameter.ty, parameter.direction)
        }
    }

    /// Built-in overloads are always ranked, so that enabling an extension makes no call ambiguous.
    fn resolve_overload<'s>(
        &self,
        candidates: impl IntoIterator<Item = FormalParameters<'s>>,
        types: &[Type],
        is_built_in: bool,
    ) -> Resolution {
        let mut viable: Vec<Candidate> = Vec::new();
        for (index, parameters) in candidates
            .into_iter()
            .enumerate()
            .filter(|(_, parameters)| parameters.len() == types.len())
        {
            let arguments = types
                .iter()
                .zip(parameters)
                .map(|(ty, parameter)| self.match_argument(ty, parameter));
            let Some(arguments) = arguments.collect() else {
                continue;
            };
            let candidate = Candidate { index, arguments };
            if candidate.is_exact() {
                return Resolution::Exact(index);
            }
            viable.push(candidate);
        }
        if is_built_in {
            viable.dedup_by(|a, b| a.arguments == b.arguments);
        }
        select_candidate(
            &viable,
            is_built_in || self.conversions == Conversions::Ranked,
        )
    }

    /// Evaluates arguments from left to right, and converts them.
    fn lower_arguments(
        &self,
        parameters: &[FormalParameter],
        arguments: Vec<Operand>,
    ) -> Result<LoweredArguments> {
        let last_side_effect_index = arguments
            .iter()
            .rposition(|argument| !argument.effects.is_empty())
            .unwrap_or(0);
        let mut lowered = LoweredArguments {
            exprs: Operands::new(),
            write_backs: Vec::new(),
        };
        for (index, (parameter, Operand { effects, value })) in
            parameters.iter().zip(arguments).enumerate()
        {
            self.b.extend(effects);
            let precedes_side_effect = index < last_side_effect_index;
            if parameter.direction != Direction::In {
                self.check_and_mark_write(value)?;
            }
            if parameter.direction != Direction::Out {
                self.read_value(Value { depth: 0, ..value })?;
            }
            let value = if parameter.direction == Direction::In && !parameter.by_reference {
                let value = self.convert_components(self.limit_depth(value), parameter.ty.scalar());
                if precedes_side_effect {
                    self.snapshot_value(value)
                } else {
                    value
                }
            } else if !is_same_type(&self.type_of(value), parameter.ty) {
                let temporary = self.b.new_temporary(parameter.ty.clone());
                lowered
                    .write_backs
                    .push((self.snapshot_indices(value).expr, temporary));
                Value::from_temporary(temporary)
            } else {
                if parameter.ty.is_array() {
                    self.require_feature(
                        feature::ARRAY_OUTPUT_ARGUMENTS,
                        "an array as an output argument",
                    )?;
                }
                if precedes_side_effect || !parameter.by_reference {
                    self.snapshot_indices(value)
                } else {
                    value
                }
            };
            lowered.exprs.push(value.expr);
        }
        Ok(lowered)
    }

    fn emit_write_backs(&self, write_backs: Vec<(Expr, Expr)>) {
        for (lvalue, temporary) in write_backs {
            self.b.store(
                lvalue,
                self.convert_components(
                    Value::from_temporary(temporary),
                    self.b.type_of(lvalue).scalar(),
                )
                .expr,
            );
        }
    }

    fn call_user_function(
        &self,
        callee: Callee,
        prototype: &Prototype,
        arguments: Vec<Operand>,
    ) -> Result<Value> {
        for (parameter, argument) in prototype.parameters.iter().zip(&arguments) {
            // Unlike GLSL 4.20, `ARB_shader_image_load_store` does not allow a call to drop `restrict`.
            let droppable = if self.language.is_version_at_least(420, 310) {
                Memory::RESTRICT
            } else {
                Memory::empty()
            };
            let keeps_memory = (parameter.memory | droppable).contains(argument.value.memory);
            let is_image = matches!(parameter.ty.without_arrays(), Type::Image(_));
            ensure!(
                keeps_memory || !is_image,
                self.location,
                "the call drops a memory qualifier of the image `{}`",
                self.get_root_name(argument.value)
            );
        }
        let LoweredArguments { exprs, write_backs } =
            self.lower_arguments(&get_user_parameters(prototype), arguments)?;
        let result = (prototype.result != Type::Void)
            .then(|| self.b.new_temporary(prototype.result.clone()));
        self.b.push(Stmt::Call {
            callee,
            arguments: exprs,
            result,
        });
        self.emit_write_backs(write_backs);
        Ok(result.map_or_else(|| self.create_void_value(), Value::from_temporary))
    }

    fn call_built_in(
        &self,
        name: &str,
        overload: &Overload,
        arguments: Vec<Operand>,
    ) -> Result<Value> {
        let values: SmallVec<[Value; 4]> =
            arguments.iter().map(|argument| argument.value).collect();
        self.check_built_in_use(
            name,
            values.first().map_or(Memory::empty(), |first| first.memory),
        )?;
        let LoweredArguments { exprs, write_backs } =
            self.lower_arguments(&get_built_in_parameters(overload), arguments)?;
        let result = overload.emit_call(&self.b, &self.language, self.limits, &exprs);
        let result = result.map_err(|message| error!(self.location, "{name}: {message}"))?;
        let mut value = result.map_or_else(
            || self.create_void_value(),
            |expr| Value::from_operation(expr, &values),
        );
        value.is_constant &= overload.constant && self.language.is_version_at_least(120, 100);
        // A built-in function can lower to several nested operations.
        value.depth = value.depth.saturating_add(2);
        if result.is_some() && !write_backs.is_empty() {
            value = self.snapshot_value(value);
        }
        self.emit_write_backs(write_backs);
        Ok(value)
    }

    /// Checks the restrictions on a call's position in control flow and on its first argument's `memory` qualifiers.
    fn check_built_in_use(&self, name: &str, memory: Memory) -> Result<()> {
        let forbidden = match name {
            "imageLoad" | "sparseImageLoadARB" => Memory::WRITE_ONLY,
            "imageStore" => Memory::READ_ONLY,
            _ if name.starts_with("imageAtomic") => Memory::READ_ONLY | Memory::WRITE_ONLY,
            _ => Memory::empty(),
        };
        ensure!(
            !memory.intersects(forbidden),
            self.location,
            "the memory qualifiers of the image do not allow `{name}`"
        );
        let interlock = match name {
            "beginInvocationInterlockARB" | "beginInvocationInterlockNV" => Some(0),
            "endInvocationInterlockARB" | "endInvocationInterlockNV" => Some(1),
            _ => None,
        };
        if let Some(expected_call_count) = interlock {
            let call_count = self.interlock_call_count.replace(expected_call_count + 1);
            ensure!(
                call_count == expected_call_count,
                self.location,
                "unexpected `{name}`: the critical section must begin once and then end once"
            );
        }
        if interlock.is_some() || (name == "barrier" && self.language.stage == Stage::TessControl) {
            let is_unconditional =
                self.body.is_main && self.body.control_flow_depth == 0 && !self.body.has_returned;
            ensure!(
                is_unconditional,
                self.location,
                "`{name}` must be in `main`, outside control flow and before any return"
            );
        }
        Ok(())
    }

    fn build_ftransform(&mut self) -> Result<Value> {
        self.require_feature(
            feature::COMPATIBILITY.only_in(Stages::VERTEX),
            "`ftransform`",
        )?;
        let matrix = self.resolve_built_in_variable("gl_ModelViewProjectionMatrix".into())?;
        let vertex = self.resolve_built_in_variable("gl_Vertex".into())?;
        let operands = [matrix, vertex].map(|variable| self.use_variable(variable));
        Ok(Value::from_operation(
            self.b.mul(operands[0].expr, operands[1].expr),
            &operands,
        ))
    }
}
