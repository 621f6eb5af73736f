//! Builds expressions and statements in one function of a module at a time.

use crate::*;
use std::cell::{Cell, Ref, RefCell, RefMut};

/// Appends code to a module. Methods take `&self` so that calls can nest: `b.add(b.mul(x, y), b.float(1.0))`.
///
/// Statements are appended to the innermost open block, or to the current function's body if no block is open.
/// Expressions with constant operands are folded. Type checking is left to the validator.
pub struct Builder<'m> {
    module: RefCell<&'m mut Module>,
    function: Cell<FunctionId>,
    open_blocks: RefCell<Vec<Block>>,
}

impl<'m> Builder<'m> {
    pub fn new(module: &'m mut Module, function: FunctionId) -> Self {
        Self {
            module: RefCell::new(module),
            function: Cell::new(function),
            open_blocks: RefCell::default(),
        }
    }

    /// Adds an empty function, makes it the module's `main`, and returns a builder for it.
    pub fn new_main(module: &'m mut Module) -> Self {
        let main = module.functions.push(Function::new("main", Type::Void));
        module.main = Some(main);
        Self::new(module, main)
    }

    /// Borrows the module. Drop this guard, and those of the accessors below, before the next call to the builder.
    pub fn module(&self) -> Ref<'_, Module> {
        Ref::map(self.module.borrow(), |module| &**module)
    }

    pub fn module_mut(&self) -> RefMut<'_, Module> {
        RefMut::map(self.module.borrow_mut(), |module| &mut **module)
    }

    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.module(), |module| {
            &module.functions[self.function.get()]
        })
    }

    pub fn function_mut(&self) -> RefMut<'_, Function> {
        RefMut::map(self.module_mut(), |module| {
            &mut module.functions[self.function.get()]
        })
    }

    pub fn function_id(&self) -> FunctionId {
        self.function.get()
    }

    /// Makes `function` the current function, and returns the previous one.
    pub fn set_current_function(&self, function: FunctionId) -> FunctionId {
        self.function.replace(function)
    }

    pub fn type_of(&self, expr: Expr) -> Type {
        self.function().type_of(expr).clone()
    }

    pub fn kind_of(&self, expr: Expr) -> ExprKind {
        self.function().kind_of(expr).clone()
    }

    /// The value of an expression that folded to a constant.
    pub fn constant_value(&self, expr: Expr) -> Option<Constant> {
        self.function().as_constant(expr).cloned()
    }

    pub fn add_global(&self, global: Global) -> GlobalId {
        self.module_mut().globals.push(global)
    }

    pub fn add_local(&self, local: Local) -> LocalId {
        self.function_mut().locals.push(local)
    }

    /// Adds an expression of any kind, constant-folded if possible.
    pub fn add_expression(&self, kind: ExprKind, ty: Type) -> Expr {
        let mut function = self.function_mut();
        let kind =
            crate::fold::fold_expression(&function, &kind, &ty).map_or(kind, ExprKind::Constant);
        function.expressions.push(ExprNode { kind, ty })
    }

    pub fn constant(&self, value: Constant, ty: Type) -> Expr {
        self.add_expression(ExprKind::Constant(value), ty)
    }

    pub fn literal(&self, value: impl Into<Literal>) -> Expr {
        let value = value.into();
        self.constant(value.into(), Type::Scalar(value.scalar()))
    }

    pub fn float(&self, value: f32) -> Expr {
        self.literal(value)
    }

    pub fn int(&self, value: i32) -> Expr {
        self.literal(value)
    }

    pub fn uint(&self, value: u32) -> Expr {
        self.literal(value)
    }

    pub fn bool(&self, value: bool) -> Expr {
        self.literal(value)
    }

    /// A constant floating-point vector.
    pub fn float_vector(&self, values: &[f32]) -> Expr {
        let ty = Type::vector(Scalar::Float, values.len() as u8);
        self.constant(values.iter().copied().map(Literal::Float).collect(), ty)
    }

    pub fn zero(&self, ty: Type) -> Expr {
        self.constant(Constant::zero(&ty), ty)
    }

    pub fn global(&self, global: GlobalId) -> Expr {
        let ty = self.module().globals[global].ty.clone();
        self.add_expression(ExprKind::Global(global), ty)
    }

    pub fn local(&self, local: LocalId) -> Expr {
        let ty = self.function().locals[local].ty.clone();
        self.add_expression(ExprKind::Local(local), ty)
    }

    /// Returns the place of a built-in input or output. If the module has none, it is declared with `name` and `ty`.
    pub fn built_in(&self, built_in: BuiltIn, storage: Storage, name: &str, ty: Type) -> Expr {
        let existing = self.module().find_built_in(built_in, storage);
        let qualifiers = Qualifiers {
            built_in: Some(built_in),
            ..Qualifiers::default()
        };
        self.global(existing.unwrap_or_else(|| {
            self.add_global(Global::new(name, ty, storage).with_qualifiers(qualifiers))
        }))
    }

    /// Returns the `vec4` uniform that holds the built-in state `token`. The uniform is declared on first use.
    pub fn state_uniform(&self, token: StateToken) -> Expr {
        let state = vec![token];
        let existing = self
            .module()
            .globals
            .find(|global| global.state == state && global.ty == Type::VEC4);
        self.global(existing.unwrap_or_else(|| {
            self.add_global(Global {
                state,
                ..Global::new(format!("gl_{token:?}"), Type::VEC4, Storage::Uniform)
            })
        }))
    }

    /// Adds an unnamed, uninitialized local variable and returns its place.
    pub fn new_temporary(&self, ty: Type) -> Expr {
        self.local(self.add_local(Local {
            ty,
            ..Local::default()
        }))
    }

    /// Adds a local variable initialized to `value` and returns its place.
    pub fn new_variable(&self, value: Expr) -> Expr {
        let place = self.new_temporary(self.type_of(value));
        self.store(place, value);
        place
    }

    /// Copies `value` to a temporary, so that later stores do not affect the result. An opaque value cannot be copied
    /// and goes through [`Builder::snapshot_indices`] instead.
    pub fn snapshot(&self, value: Expr) -> Expr {
        if self.function().as_constant(value).is_some() {
            value
        } else if self.type_of(value).contains_opaque() {
            self.snapshot_indices(value)
        } else {
            self.new_variable(value)
        }
    }

    /// Returns `place` with its indices copied to temporaries, so that later stores do not change what it refers to.
    pub fn snapshot_indices(&self, place: Expr) -> Expr {
        let kind = match self.kind_of(place) {
            ExprKind::Member(base, member) => ExprKind::Member(self.snapshot_indices(base), member),
            ExprKind::Swizzle(base, components) => {
                ExprKind::Swizzle(self.snapshot_indices(base), components)
            }
            ExprKind::Index(base, index) => {
                ExprKind::Index(self.snapshot_indices(base), self.snapshot(index))
            }
            _ => return place,
        };
        self.add_expression(kind, self.type_of(place))
    }

    pub fn member(&self, base: Expr, member: u32) -> Expr {
        self.add_expression(
            ExprKind::Member(base, member),
            self.type_of(base).part_type(member),
        )
    }

    pub fn index(&self, base: Expr, index: Expr) -> Expr {
        self.add_expression(
            ExprKind::Index(base, index),
            self.type_of(base).part_type(0),
        )
    }

    /// Selects a member, element, column or component by a constant `index`.
    pub fn index_constant(&self, base: Expr, index: u32) -> Expr {
        match self.type_of(base) {
            Type::Struct(_) => self.member(base, index),
            Type::Scalar(_) | Type::Vector(..) => self.swizzle(base, &[index as u8]),
            _ => self.index(base, self.int(index as i32)),
        }
    }

    /// Selects `components` by index, 0 for `x` to 3 for `w`.
    pub fn swizzle(&self, base: Expr, components: &[u8]) -> Expr {
        if let ExprKind::Swizzle(inner, inner_components) = self.kind_of(base) {
            let composed: Swizzle = components
                .iter()
                .map(|&component| inner_components[usize::from(component)])
                .collect();
            return self.swizzle(inner, &composed);
        }
        let ty = self.type_of(base);
        if components.iter().copied().eq(0..ty.row_count()) {
            return base;
        }
        let ty = Type::vector(ty.scalar().unwrap_or(Scalar::Float), components.len() as u8);
        self.add_expression(ExprKind::Swizzle(base, components.into()), ty)
    }

    /// Selects the first `count` components.
    pub fn truncate(&self, base: Expr, count: u8) -> Expr {
        self.swizzle(base, &[0, 1, 2, 3][..count.into()])
    }

    pub fn splat(&self, scalar: Expr, size: u8) -> Expr {
        self.swizzle(scalar, &[0; 4][..size.into()])
    }

    /// Constructs a value of type `ty` from `parts`, which must fill it exactly: see [`ExprKind::Construct`].
    pub fn construct(&self, ty: Type, parts: &[Expr]) -> Expr {
        match parts {
            [only] if ty.shape().is_some() => *only,
            _ => self.add_expression(ExprKind::Construct(parts.into()), ty),
        }
    }

    /// Concatenates scalars and vectors into one vector.
    pub fn construct_vector(&self, parts: &[Expr]) -> Expr {
        let size = parts
            .iter()
            .map(|&part| self.type_of(part).row_count())
            .sum();
        self.construct(
            Type::vector(
                self.type_of(parts[0]).scalar().unwrap_or(Scalar::Float),
                size,
            ),
            parts,
        )
    }

    pub fn convert(&self, value: Expr, scalar: Scalar) -> Expr {
        let ty = self.type_of(value);
        if ty.scalar() == Some(scalar) {
            value
        } else {
            self.add_expression(ExprKind::Convert(value), ty.with_scalar(scalar))
        }
    }

    /// Reinterprets `value` as components of type `scalar`. The component count halves or doubles if the width differs.
    pub fn bitcast(&self, value: Expr, scalar: Scalar) -> Expr {
        let ty = self.type_of(value);
        if ty.scalar() == Some(scalar) {
            return value;
        }
        let size = u32::from(ty.row_count()) * ty.scalar().map_or(4, Scalar::byte_size)
            / scalar.byte_size();
        self.add_expression(ExprKind::Bitcast(value), Type::vector(scalar, size as u8))
    }

    pub fn op(&self, op: Op, operands: &[Expr]) -> Expr {
        let types: smallvec::SmallVec<[Type; 4]> = operands
            .iter()
            .map(|&operand| self.type_of(operand))
            .collect();
        self.add_expression(ExprKind::Op(op, operands.into()), op.result_type(&types))
    }

    pub fn add(&self, a: Expr, b: Expr) -> Expr {
        self.op(Op::Add, &[a, b])
    }

    pub fn sub(&self, a: Expr, b: Expr) -> Expr {
        self.op(Op::Sub, &[a, b])
    }

    pub fn mul(&self, a: Expr, b: Expr) -> Expr {
        self.op(Op::Mul, &[a, b])
    }

    pub fn div(&self, a: Expr, b: Expr) -> Expr {
        self.op(Op::Div, &[a, b])
    }

    pub fn dot(&self, a: Expr, b: Expr) -> Expr {
        self.op(Op::Dot, &[a, b])
    }

    pub fn not(&self, value: Expr) -> Expr {
        self.op(Op::Not, &[value])
    }

    /// Clamps `float` components to [0, 1].
    pub fn saturate(&self, value: Expr) -> Expr {
        self.op(Op::Clamp, &[value, self.float(0.0), self.float(1.0)])
    }

    pub fn select(&self, condition: Expr, if_true: Expr, if_false: Expr) -> Expr {
        self.op(Op::Select, &[condition, if_true, if_false])
    }

    pub fn texture(&self, texture: Texture) -> Expr {
        let ty = self
            .type_of(texture.sampler)
            .as_image()
            .map(|image| texture.result_type(image));
        self.add_expression(ExprKind::Texture(Box::new(texture)), ty.unwrap_or_default())
    }

    pub fn texel(&self, image: Expr, coordinate: Expr, sample: Option<Expr>) -> Expr {
        let ty = self
            .type_of(image)
            .as_image()
            .map(|image| Type::Vector(image.scalar, 4));
        self.add_expression(
            ExprKind::Texel {
                image,
                coordinate,
                sample,
            },
            ty.unwrap_or_default(),
        )
    }

    pub fn push(&self, stmt: Stmt) {
        self.extend([stmt]);
    }

    pub fn extend(&self, stmts: impl IntoIterator<Item = Stmt>) {
        match self.open_blocks.borrow_mut().last_mut() {
            Some(block) => block.extend(stmts),
            None => self.function_mut().body.extend(stmts),
        }
    }

    /// Opens a block, which receives all statements until [`Builder::end_block`].
    pub fn begin_block(&self) {
        self.open_blocks.borrow_mut().push(Block::new());
    }

    pub fn end_block(&self) -> Block {
        self.open_blocks.borrow_mut().pop().unwrap_or_default()
    }

    /// Collects the statements that `build` adds.
    pub fn build_block(&self, build: impl FnOnce()) -> Block {
        self.begin_block();
        build();
        self.end_block()
    }

    pub fn store(&self, place: Expr, value: Expr) {
        self.push(Stmt::Store { place, value });
    }

    pub fn if_then(&self, condition: Expr, accept: impl FnOnce()) {
        self.if_else(condition, accept, || ());
    }

    pub fn if_else(&self, condition: Expr, accept: impl FnOnce(), reject: impl FnOnce()) {
        self.push(Stmt::If {
            condition,
            accept: self.build_block(accept),
            reject: self.build_block(reject),
        });
    }

    /// Calls a function, and returns the temporary that holds its result, if it has one.
    pub fn call(&self, function: FunctionId, arguments: &[Expr]) -> Option<Expr> {
        let ty = self.module().functions[function].result.clone();
        let result = (ty != Type::Void).then(|| self.new_temporary(ty));
        self.push(Stmt::Call {
            callee: Callee::Function(function),
            arguments: arguments.into(),
            result,
        });
        result
    }

    /// Appends an atomic operation, and returns the temporary that holds the old value.
    pub fn atomic(
        &self,
        op: AtomicOp,
        place: Expr,
        value: Option<Expr>,
        compare: Option<Expr>,
    ) -> Expr {
        let result = self.new_temporary(Type::Scalar(
            self.type_of(place).scalar().unwrap_or(Scalar::Uint),
        ));
        self.push(Stmt::Atomic {
            op,
            place,
            value,
            compare,
            result,
        });
        result
    }
}
