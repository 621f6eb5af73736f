//! Modules, their global variables and their functions.

use crate::*;
use serde::{Deserialize, Serialize};

/// One compilation unit or, after linking, one whole stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub stage: Stage,
    pub info: StageInfo,
    /// In declaration order.
    pub globals: Arena<GlobalId, Global>,
    pub functions: Arena<FunctionId, Function>,
    pub main: Option<FunctionId>,
    /// Parameterless functions that run before `main`, for globals whose initializers are not constant.
    pub initializers: Vec<FunctionId>,
    pub subroutine_types: Vec<Name>,
    /// Set once default-block uniforms are in uniform buffer 0 and the slots of the application's blocks are
    /// incremented.
    pub uniforms_lowered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Storage {
    Private,
    Input,
    Output,
    /// A default-block uniform, an opaque uniform, or a uniform block.
    Uniform,
    /// A storage block.
    Buffer,
    Shared,
    /// The driver's block of emulated state, with an explicit layout.
    PushConstant,
}

/// The kind of resource in a slot. Slots are numbered separately for each kind and each stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SlotKind {
    UniformBuffer,
    StorageBuffer,
    /// Any sampler, buffer samplers included.
    Sampler,
    /// Any image, buffer images included.
    Image,
}

/// A global variable. An interface block is one global, whose type is the block or an array of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    /// For a block, the instance name, which is empty if its members are in the global scope.
    pub name: Name,
    pub ty: Type,
    pub storage: Storage,
    pub qualifiers: Qualifiers,
    pub initializer: Option<Constant>,
    /// Declared `const`.
    pub constant: bool,
    /// Whether the source redeclares this built-in, individually or in its block.
    pub redeclared: bool,
    /// Whether the source references the variable, even in unreachable code (GLSL's "static use").
    pub used: bool,
    /// Whether the source writes the variable anywhere (GLSL's "static assignment").
    pub assigned: bool,
    /// The largest constant index into the outermost dimension, which determines the size of an unsized array.
    pub max_index: Option<u32>,
    /// The `max_index` of each block member. The vector may be shorter than the member list.
    pub member_max_index: Vec<Option<u32>>,
    /// For a built-in uniform, the state token of each scalar, vector or matrix column, in declaration order. If this
    /// is empty, the linker looks up the tokens of a `gl_` uniform by its name.
    pub state: Vec<StateToken>,
    /// The first slot of a sampler, image or buffer block, set by the linker. Array elements use consecutive slots.
    pub slot: Option<u32>,
}

impl Global {
    pub fn new(name: impl Into<Name>, ty: Type, storage: Storage) -> Self {
        Self {
            name: name.into(),
            ty,
            storage,
            qualifiers: Qualifiers::default(),
            initializer: None,
            constant: false,
            redeclared: false,
            used: true,
            assigned: false,
            max_index: None,
            member_max_index: Vec::new(),
            state: Vec::new(),
            slot: None,
        }
    }

    pub fn with_qualifiers(self, qualifiers: Qualifiers) -> Self {
        Self { qualifiers, ..self }
    }

    pub fn resource_kind(&self) -> Option<SlotKind> {
        match (self.storage, self.ty.without_arrays()) {
            (Storage::Buffer, _) => Some(SlotKind::StorageBuffer),
            (Storage::Uniform, Type::Sampler(_)) => Some(SlotKind::Sampler),
            (Storage::Uniform, Type::Image(_)) => Some(SlotKind::Image),
            (Storage::Uniform, ty) if ty.is_block() => Some(SlotKind::UniformBuffer),
            _ => None,
        }
    }

    /// Whether the outermost array dimension is indexed by vertex in `stage`.
    pub fn is_per_vertex(&self, stage: Stage) -> bool {
        use BuiltIn::{ClipDistance, CullDistance, PointSize, Position};
        let is_arrayed_interface = match self.storage {
            Storage::Input => matches!(
                stage,
                Stage::TessControl | Stage::TessEvaluation | Stage::Geometry
            ),
            Storage::Output => stage == Stage::TessControl,
            _ => false,
        };
        let varies_per_vertex = self.qualifiers.built_in.is_none_or(|built_in| {
            matches!(built_in, Position | PointSize | ClipDistance | CullDistance)
                || built_in.is_legacy() && built_in != BuiltIn::BoundingBox
        });
        is_arrayed_interface && varies_per_vertex && !self.qualifiers.patch
    }
}

/// A parameter or local variable. Its lifetime is the whole call, and its initial value is undefined.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Local {
    #[serde(with = "crate::sharing")]
    pub name: Name,
    pub ty: Type,
    pub precision: Option<Precision>,
    pub precise: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// A parameter is copied in and out, unless it contains an opaque type: then it is passed by reference and never
/// written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub local: LocalId,
    pub direction: Direction,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    #[serde(with = "crate::sharing")]
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    pub locals: Arena<LocalId, Local>,
    /// In no particular order. Nodes that are unreachable from the statements are ignored.
    pub expressions: Arena<Expr, ExprNode>,
    pub body: Block,
    /// False for a prototype, which another compilation unit may define.
    pub defined: bool,
    /// The subroutine types that this function implements.
    pub subroutine_types: Vec<Name>,
    /// The `layout(index)` qualifier of a subroutine function.
    pub subroutine_index: Option<u32>,
}

impl Function {
    /// A defined function with no parameters and an empty body.
    pub fn new(name: impl Into<Name>, result: Type) -> Self {
        Self {
            name: name.into(),
            result,
            defined: true,
            ..Self::default()
        }
    }

    pub fn add_parameter(
        &mut self,
        name: impl Into<Name>,
        ty: Type,
        direction: Direction,
    ) -> LocalId {
        let local = self.locals.push(Local {
            name: name.into(),
            ty,
            ..Local::default()
        });
        self.parameters.push(Parameter { local, direction });
        local
    }

    pub fn parameter_types(&self) -> impl Iterator<Item = &Type> {
        self.parameters
            .iter()
            .map(|parameter| &self.locals[parameter.local].ty)
    }

    pub fn kind_of(&self, expr: Expr) -> &ExprKind {
        &self.expressions[expr].kind
    }

    pub fn type_of(&self, expr: Expr) -> &Type {
        &self.expressions[expr].ty
    }

    pub fn as_constant(&self, expr: Expr) -> Option<&Constant> {
        if let ExprKind::Constant(constant) = self.kind_of(expr) {
            Some(constant)
        } else {
            None
        }
    }

    /// Returns the value of `expr` if it is a non-negative constant integer.
    pub fn constant_index(&self, expr: Expr) -> Option<u32> {
        self.as_constant(expr)?
            .as_scalar()?
            .to_i128()
            .try_into()
            .ok()
    }

    /// Iterates over `expr` and its successive [`ExprKind::base`]s.
    pub fn access_chain(&self, expr: Expr) -> impl Iterator<Item = Expr> {
        std::iter::successors(Some(expr), |&expr| self.kind_of(expr).base())
    }

    /// Returns the base of the access chain of `expr`. For a place, this is its variable.
    pub fn root_expression(&self, expr: Expr) -> Expr {
        self.access_chain(expr).last().unwrap_or(expr)
    }

    /// Iterates over the operands that select `place` within its variable: indices and texel coordinates.
    pub fn index_operands(&self, place: Expr) -> impl Iterator<Item = Expr> {
        self.access_chain(place)
            .flat_map(|expr| self.kind_of(expr).operands().into_iter().skip(1))
    }

    /// Returns the expressions that the statements use, each once, in post-order (operands first).
    pub fn reachable_expressions(&self) -> Vec<Expr> {
        let mut roots = Vec::new();
        walk_statements(&self.body, &mut |stmt| roots.extend(stmt.expressions()));
        self.reachable_from(roots)
    }

    /// Returns `roots` and their transitive operands, each once, in post-order (operands first).
    pub fn reachable_from(&self, roots: Vec<Expr>) -> Vec<Expr> {
        let mut visited = vec![false; self.expressions.len()];
        let mut order = Vec::new();
        let mut stack: Vec<_> = roots.into_iter().rev().map(|root| (root, false)).collect();
        while let Some((expr, operands_visited)) = stack.pop() {
            if operands_visited {
                order.push(expr);
            } else if !std::mem::replace(&mut visited[expr.index()], true) {
                stack.push((expr, true));
                stack.extend(
                    self.kind_of(expr)
                        .operands()
                        .into_iter()
                        .rev()
                        .map(|operand| (operand, false)),
                );
            }
        }
        order
    }

    /// Removes unreachable expressions and renumbers the remaining ones.
    pub fn compact_expressions(&mut self) {
        let mut is_reachable = vec![false; self.expressions.len()];
        self.reachable_expressions()
            .into_iter()
            .for_each(|expr| is_reachable[expr.index()] = true);
        let remap = self
            .expressions
            .retain(|expr, _| is_reachable[expr.index()]);
        let renumber = |expr: &mut Expr| *expr = remap[expr.index()].unwrap_or(*expr);
        self.expressions
            .iter_mut()
            .for_each(|node| node.kind.for_each_operand_mut(renumber));
        walk_statements_mut(&mut self.body, &mut |stmt| {
            stmt.for_each_expression_mut(renumber)
        });
    }

    pub fn for_each_callee_mut(&mut self, mut visit: impl FnMut(&mut FunctionId)) {
        walk_statements_mut(&mut self.body, &mut |stmt| {
            if let Stmt::Call {
                callee: Callee::Function(callee),
                ..
            } = stmt
            {
                visit(callee);
            }
        });
    }

    pub fn root_global(&self, expr: Expr) -> Option<GlobalId> {
        if let ExprKind::Global(global) = self.kind_of(self.root_expression(expr)) {
            Some(*global)
        } else {
            None
        }
    }

    pub fn is_place(&self, expr: Expr) -> bool {
        matches!(
            self.kind_of(self.root_expression(expr)),
            ExprKind::Global(_) | ExprKind::Local(_)
        )
    }
}

impl Module {
    /// Frees the unused capacity of the arenas. Call this on a finished module that stays in memory.
    pub fn shrink_to_fit(&mut self) {
        self.globals.shrink_to_fit();
        self.functions.shrink_to_fit();
        for function in self.functions.iter_mut() {
            function.locals.shrink_to_fit();
            function.expressions.shrink_to_fit();
        }
    }

    /// Creates an empty module, without `main`.
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            info: StageInfo::default(),
            globals: Arena::default(),
            functions: Arena::default(),
            main: None,
            initializers: Vec::new(),
            subroutine_types: Vec::new(),
            uniforms_lowered: false,
        }
    }

    /// Whether the type of a variable, expression or function result [contains](Type::contains) a type for which
    /// `predicate` is true. Unreachable expressions count until they are compacted.
    pub fn uses_type(&self, predicate: &impl Fn(&Type) -> bool) -> bool {
        let function_types = self.functions.iter().flat_map(|function| {
            let locals = function.locals.iter().map(|local| &local.ty);
            let expressions = function.expressions.iter().map(|node| &node.ty);
            locals.chain(expressions).chain([&function.result])
        });
        let global_types = self.globals.iter().map(|global| &global.ty);
        global_types
            .chain(function_types)
            .any(|ty| ty.contains(predicate))
    }

    /// Finds the global for `built_in`. Block members are not searched, because the linker splits `gl_PerVertex`.
    pub fn find_built_in(&self, built_in: BuiltIn, storage: Storage) -> Option<GlobalId> {
        self.globals.find(|global| {
            global.storage == storage && global.qualifiers.built_in == Some(built_in)
        })
    }
}
