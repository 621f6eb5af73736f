//! Prints a module in a GLSL-like syntax. Globals are `name@n` and locals `name%n`.

use crate::*;
use std::fmt::{self, Display, Formatter};

/// An expression nested deeper than this is printed on its own line, as `#n`.
const MAX_INLINE_DEPTH: u8 = 8;

fn join_with_commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Uint(value) => write!(f, "{value}u"),
            Self::Int64(value) => write!(f, "{value}l"),
            Self::Uint64(value) => write!(f, "{value}ul"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}lf"),
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.as_scalar(), self) {
            (Some(literal), _) => literal.fmt(f),
            (_, Self::Components(components)) => write!(
                f,
                "{{{}}}",
                join_with_commas(components.iter().map(Literal::to_string))
            ),
            (_, Self::Aggregate(parts)) => write!(
                f,
                "{{{}}}",
                join_with_commas(parts.iter().map(Self::to_string))
            ),
        }
    }
}

/// Prints the qualifiers that are set, each followed by a space.
impl Display for Qualifiers {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        macro_rules! options {
            ($($field:ident)+) => { $(self.$field.iter().try_for_each(|value| write!(f, "{}={value:?} ", stringify!($field)))?;)+ };
        }
        options!(built_in location component index binding offset packing row_major matrix_stride format);
        options!(interpolation stream xfb_buffer xfb_offset);
        let flags = [
            ("centroid", self.sampling == Sampling::Centroid),
            ("sample", self.sampling == Sampling::Sample),
            ("patch", self.patch),
            ("invariant", self.invariant),
            ("precise", self.precise),
        ];
        let names = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0);
        names
            .chain(self.memory.iter_names().map(|flag| flag.0))
            .try_for_each(|name| write!(f, "{name} "))
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "// {} stage", self.stage.name())?;
        for (GlobalId(id), global) in self.globals.iter_with_handles() {
            write!(
                f,
                "{:?} {}{} {}@{id}",
                global.storage, global.qualifiers, global.ty, global.name
            )?;
            global
                .slot
                .iter()
                .try_for_each(|slot| write!(f, " slot={slot}"))?;
            global
                .initializer
                .iter()
                .try_for_each(|value| write!(f, " = {value}"))?;
            writeln!(f)?;
            for member in global.ty.without_arrays().members() {
                writeln!(f, "    {}{} {}", member.qualifiers, member.ty, member.name)?;
            }
        }
        self.functions
            .iter_with_handles()
            .try_for_each(|(id, function)| Printer::new(self, function).write_function(f, id))
    }
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// Whether each expression is printed on its own line, because it is shared or deeply nested.
    numbered: Vec<bool>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let count = function.expressions.len();
        let mut numbered = vec![false; count];
        let mut used = vec![false; count];
        let mut depths = vec![0; count];
        for expr in function.reachable_expressions() {
            let operands = function.kind_of(expr).operands();
            for operand in &operands {
                let is_shared = std::mem::replace(&mut used[operand.index()], true);
                numbered[operand.index()] |= is_shared && depths[operand.index()] > 1;
            }
            let depth = operands
                .iter()
                .map(|operand| depths[operand.index()] + 1)
                .max()
                .unwrap_or(0);
            numbered[expr.index()] = depth > MAX_INLINE_DEPTH;
            depths[expr.index()] = depth % (MAX_INLINE_DEPTH + 1);
        }
        Self {
            module,
            function,
            numbered,
        }
    }

    fn write_function(&self, f: &mut Formatter, FunctionId(id): FunctionId) -> fmt::Result {
        let function = self.function;
        let local = |id: LocalId| {
            format!(
                "{} {}%{}",
                function.locals[id].ty, function.locals[id].name, id.0
            )
        };
        let parameters = function
            .parameters
            .iter()
            .map(|parameter| format!("{:?} {}", parameter.direction, local(parameter.local)));
        writeln!(
            f,
            "\n{} {}@{id}({})",
            function.result,
            function.name,
            join_with_commas(parameters)
        )?;
        for expr in function
            .reachable_expressions()
            .into_iter()
            .filter(|expr| self.numbered[expr.index()])
        {
            writeln!(f, "    #{} is {}", expr.0, self.format_definition(expr))?;
        }
        self.write_block(f, &function.body, 1)
    }

    fn format_expression(&self, expr: Expr) -> String {
        if self.numbered[expr.index()] {
            format!("#{}", expr.0)
        } else {
            self.format_definition(expr)
        }
    }

    fn format_operands(&self, operands: &[Expr]) -> String {
        join_with_commas(
            operands
                .iter()
                .map(|&operand| self.format_expression(operand)),
        )
    }

    fn format_definition(&self, expr: Expr) -> String {
        let ExprNode { kind, ty } = &self.function.expressions[expr];
        let call = |name: String| format!("{name}({})", self.format_operands(&kind.operands()));
        match kind {
            ExprKind::Constant(constant) => constant.to_string(),
            ExprKind::Global(global) => {
                format!("{}@{}", self.module.globals[*global].name, global.0)
            }
            ExprKind::Local(local) => format!("{}%{}", self.function.locals[*local].name, local.0),
            ExprKind::Member(base, member) => {
                match self.function.type_of(*base).members().get(*member as usize) {
                    Some(Member { name, .. }) if !name.is_empty() => {
                        format!("{}.{name}", self.format_expression(*base))
                    }
                    _ => format!("{}.{member}", self.format_expression(*base)),
                }
            }
            ExprKind::Index(base, index) => format!(
                "{}[{}]",
                self.format_expression(*base),
                self.format_expression(*index)
            ),
            ExprKind::Swizzle(base, swizzle) => {
                let letters: String = swizzle
                    .iter()
                    .filter_map(|&component| "xyzw".chars().nth(component.into()))
                    .collect();
                format!("{}.{letters}", self.format_expression(*base))
            }
            ExprKind::Construct(_) | ExprKind::Convert(_) => call(ty.to_string()),
            ExprKind::Bitcast(_) => call(format!("Bitcast<{ty}>")),
            ExprKind::Op(Op::Subgroup(op), _) => call(format!("{op:?}")),
            ExprKind::Op(op, _) => call(format!("{op:?}")),
            ExprKind::Texture(texture) => match texture.sparse {
                Some(result) => call(format!("Sparse{:?}{result:?}", texture.op)),
                None => call(format!("{:?}", texture.op)),
            },
            ExprKind::Texel { .. } => call("Texel".into()),
        }
    }

    fn write_block(&self, f: &mut Formatter, block: &[Stmt], depth: usize) -> fmt::Result {
        block
            .iter()
            .try_for_each(|stmt| self.write_statement(f, stmt, depth))
    }

    fn write_statement(&self, f: &mut Formatter, stmt: &Stmt, depth: usize) -> fmt::Result {
        let mut write_section = |heading: String, block: &[Stmt]| {
            writeln!(f, "{:indent$}{heading}", "", indent = depth * 4)?;
            self.write_block(f, block, depth + 1)
        };
        let operands = self.format_operands(&stmt.expressions());
        let line = match stmt {
            Stmt::Store { place, value } => format!(
                "{} = {}",
                self.format_expression(*place),
                self.format_expression(*value)
            ),
            Stmt::If { accept, reject, .. } => {
                write_section(format!("if {operands}"), accept)?;
                return if reject.is_empty() {
                    Ok(())
                } else {
                    write_section("else".into(), reject)
                };
            }
            Stmt::Loop {
                body,
                continuing,
                break_if,
            } => {
                write_section("loop".into(), body)?;
                write_section("continuing".into(), continuing)?;
                return break_if
                    .map_or(Ok(()), |_| write_section(format!("until {operands}"), &[]));
            }
            Stmt::Switch { cases, .. } => {
                write_section(format!("switch {operands}"), &[])?;
                let label = |case: &Case| {
                    case.value
                        .map_or("default".into(), |value| format!("case {value}"))
                };
                return cases
                    .iter()
                    .try_for_each(|case| write_section(label(case), &case.body));
            }
            Stmt::Return(_) => format!("Return({operands})"),
            Stmt::Call {
                callee: Callee::Function(id),
                ..
            } => {
                format!("{}@{}({operands})", self.module.functions[*id].name, id.0)
            }
            Stmt::Call { .. } => format!("Subroutine({operands})"),
            Stmt::Atomic { op, .. } => format!("Atomic{op:?}({operands})"),
            Stmt::ReadClock(clock, _) => format!("Read{clock:?}Clock({operands})"),
            _ => format!("{stmt:?}"),
        };
        write_section(line, &[])
    }
}
