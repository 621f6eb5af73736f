//! Writes the expressions of one function.

use super::emitter::Annotation;
use super::place::{Place, Pointer, Selection};
use super::{Value, Writer};
use crate::table;
use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, StorageClass, Word};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use vitriol_ir::*;

pub(super) struct FunctionWriter<'a> {
    pub writer: &'a Writer<'a>,
    pub function: &'a Function,
    /// Each local's variable, once it is declared.
    pub locals: RefCell<Vec<Option<Word>>>,
    /// The latest value of each expression, with the serial of the statement in which that value is valid.
    values: RefCell<Vec<Option<(u32, Value)>>>,
    statement_serial: Cell<u32>,
}

impl<'a> Deref for FunctionWriter<'a> {
    type Target = Writer<'a>;

    fn deref(&self) -> &Writer<'a> {
        self.writer
    }
}

fn takes_place_operand(op: Op) -> bool {
    op == Op::ArrayLength || op.is_interpolation()
}

impl<'a> FunctionWriter<'a> {
    pub fn new(writer: &'a Writer<'a>, function: &'a Function) -> Self {
        Self {
            writer,
            function,
            locals: RefCell::new(vec![None; function.locals.len()]),
            values: RefCell::new(vec![None; function.expressions.len()]),
            statement_serial: Cell::new(0),
        }
    }

    /// Invalidates the cached values, so that expressions are evaluated again.
    pub fn invalidate_values(&self) {
        self.statement_serial.update(|serial| serial + 1);
    }

    fn get_cached_value(&self, expr: Expr) -> Option<Value> {
        let values = self.values.borrow();
        values[expr.index()]
            .as_ref()
            .filter(|entry| entry.0 == self.statement_serial.get())
            .map(|entry| entry.1.clone())
    }

    /// Returns the value of `root`. Operator chains can be very long, so their operands are evaluated with an explicit
    /// stack instead of recursion.
    pub fn evaluate_value(&self, root: Expr) -> Value {
        let mut stack: SmallVec<[Expr; 16]> = SmallVec::new();
        let mut expr = root;
        loop {
            let value = self.get_cached_value(expr);
            let missing = match self.function.kind_of(expr) {
                _ if value.is_some() => None,
                ExprKind::Op(op, operands) if !takes_place_operand(*op) => operands
                    .iter()
                    .copied()
                    .find(|&operand| self.get_cached_value(operand).is_none()),
                ExprKind::Convert(operand) => {
                    Some(*operand).filter(|&operand| self.get_cached_value(operand).is_none())
                }
                _ => None,
            };
            if let Some(operand) = missing {
                stack.push(std::mem::replace(&mut expr, operand));
                continue;
            }
            let value = value.unwrap_or_else(|| self.emit_expression(expr));
            self.values.borrow_mut()[expr.index()] =
                Some((self.statement_serial.get(), value.clone()));
            let Some(parent) = stack.pop() else {
                return value;
            };
            expr = parent;
        }
    }

    fn evaluate_operands(&self, operands: &[Expr]) -> SmallVec<[Value; 4]> {
        operands
            .iter()
            .map(|&operand| self.evaluate_value(operand))
            .collect()
    }

    fn emit_expression(&self, expr: Expr) -> Value {
        let ty = self.function.type_of(expr);
        match self.function.kind_of(expr) {
            ExprKind::Constant(constant) => Value {
                id: self.declare_constant(constant, ty),
                ty: ty.clone(),
            },
            ExprKind::Texel {
                image,
                coordinate,
                sample,
            } => self.emit_image_read(*image, *coordinate, *sample, None),
            ExprKind::Member(base, member) if !self.needs_access_chain(expr) => {
                self.emit_extract(&self.evaluate_value(*base), *member)
            }
            ExprKind::Swizzle(base, swizzle) => {
                self.emit_swizzle(&self.evaluate_value(*base), swizzle)
            }
            ExprKind::Index(base, index) if !self.needs_access_chain(expr) => {
                let base = self.evaluate_value(*base);
                match self.function.constant_index(*index) {
                    Some(index) => {
                        self.emit_extract(&base, index.min(base.ty.part_count().saturating_sub(1)))
                    }
                    None => {
                        let index = self.emit_clamped_index(*index, base.ty.length());
                        self.select_components(base, &Selection::Dynamic(index))
                    }
                }
            }
            ExprKind::Global(_)
            | ExprKind::Local(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..) => self.emit_load(&self.evaluate_place(expr)),
            ExprKind::Construct(parts) if parts.len() == 1 && ty.is_vector() => {
                self.evaluate_value(parts[0])
            }
            ExprKind::Construct(parts) => {
                self.emit_construct(ty.clone(), &self.evaluate_operands(parts))
            }
            ExprKind::Convert(value) => self.emit_convert(
                &self.evaluate_value(*value),
                ty.scalar().unwrap_or(Scalar::Float),
            ),
            ExprKind::Bitcast(value) => self.emit_bitcast(&self.evaluate_value(*value), ty.clone()),
            ExprKind::Op(Op::ArrayLength, operands) => self.emit_array_length(operands[0]),
            ExprKind::Op(op, operands) if takes_place_operand(*op) => {
                self.emit_interpolation(*op, operands)
            }
            ExprKind::Op(op, operands) => {
                self.emit_operation(*op, &self.evaluate_operands(operands))
            }
            ExprKind::Texture(texture) => self.emit_texture_operation(texture),
        }
    }

    /// Whether a member or element is read through a pointer: its base is a variable, or is indexed dynamically and
    /// must be copied to one.
    fn needs_access_chain(&self, expr: Expr) -> bool {
        let function = self.function;
        let decision =
            function
                .access_chain(expr)
                .find_map(|ancestor| match *function.kind_of(ancestor) {
                    ExprKind::Global(_) | ExprKind::Local(_) => Some(true),
                    ExprKind::Index(base, index)
                        if function.constant_index(index).is_none()
                            && !function.type_of(base).is_vector() =>
                    {
                        Some(true)
                    }
                    ExprKind::Member(..) | ExprKind::Index(..) => None,
                    _ => Some(false),
                });
        decision == Some(true)
    }

    /// Returns `index`, clamped to less than `length` if the length is known. Robust buffer access covers runtime
    /// arrays.
    fn emit_clamped_index(&self, index: Expr, length: Option<u32>) -> Word {
        let Some(max_index) = length.map(|length| length.saturating_sub(1)) else {
            return self.evaluate_value(index).id;
        };
        match self.function.constant_index(index) {
            Some(index) => self.declare_uint(index.min(max_index)),
            None => {
                let index = self.emit_convert(&self.evaluate_value(index), Scalar::Uint);
                self.emit_operation(
                    Op::Min,
                    &[index, self.splat_constant(max_index, &Type::UINT)],
                )
                .id
            }
        }
    }

    /// Evaluates the indices of a place. A value that is not a place is copied to a variable.
    pub fn evaluate_place(&self, expr: Expr) -> Place {
        match self.function.kind_of(expr) {
            ExprKind::Global(global) => self.get_global_pointer(*global).into(),
            ExprKind::Local(local) => self.get_local_pointer(*local).into(),
            ExprKind::Member(base, member) => self
                .evaluate_place(*base)
                .pointer
                .with_index(self.declare_uint(*member), *member)
                .into(),
            ExprKind::Index(base, index) => self.index_place(self.evaluate_place(*base), *index),
            ExprKind::Swizzle(base, swizzle) => {
                let Place { pointer, selection } = self.evaluate_place(*base);
                let selection = match selection {
                    Selection::Whole => Selection::Swizzle(swizzle.clone()),
                    Selection::Swizzle(inner) => Selection::Swizzle(
                        swizzle
                            .iter()
                            .map(|&component| inner[usize::from(component)])
                            .collect(),
                    ),
                    dynamic => dynamic,
                };
                Place { pointer, selection }
            }
            ExprKind::Constant(_) => {
                let Value { id, ty } = self.evaluate_value(expr);
                // `NonWritable` lets a Vulkan driver share one copy between all invocations.
                let read_only = [Annotation::new(Decoration::NonWritable, None)];
                let declare = || {
                    self.add_module_variable(
                        StorageClass::Private,
                        self.get_value_type_id(&ty),
                        Some(id),
                        &read_only,
                    )
                };
                let variable = *self
                    .constant_variables
                    .borrow_mut()
                    .entry(id)
                    .or_insert_with(declare);
                Pointer::new(variable, StorageClass::Private, ty).into()
            }
            _ => {
                let value = self.evaluate_value(expr);
                let place = Place::from(self.add_temporary(&value.ty));
                self.emit_store(place.clone(), &value);
                place
            }
        }
    }

    fn get_local_pointer(&self, id: LocalId) -> Pointer {
        let local = &self.function.locals[id];
        let variable = *self.locals.borrow_mut()[id.index()].get_or_insert_with(|| {
            let initializer = if local.name.is_empty() {
                None
            } else {
                self.default_value(&local.ty)
            };
            let variable = self
                .emitter
                .add_local_variable(self.get_value_type_id(&local.ty), initializer);
            self.set_debug_name(variable, &local.name);
            variable
        });
        Pointer::new(variable, StorageClass::Function, local.ty.clone())
    }

    fn index_place(&self, Place { pointer, selection }: Place, index: Expr) -> Place {
        if !pointer.ty.is_vector() {
            // A tessellation control shader must index its outputs with `gl_InvocationID` itself, so that index is not
            // clamped.
            let is_per_vertex_output = pointer.class == StorageClass::Output
                && pointer.indices.is_empty()
                && pointer.global.is_some_and(|global| {
                    self.module.globals[global].is_per_vertex(self.module.stage)
                });
            let index = self
                .emit_clamped_index(index, pointer.ty.length().filter(|_| !is_per_vertex_output));
            return pointer.with_index(index, 0).into();
        }
        let components = if let Selection::Swizzle(swizzle) = &selection {
            swizzle
        } else {
            &[0, 1, 2, 3][..pointer.ty.row_count().into()]
        };
        let length = components.len() as u32;
        let selection = match (self.function.constant_index(index), &selection) {
            (Some(index), _) => {
                Selection::Swizzle([components[index.min(length - 1) as usize]][..].into())
            }
            (None, Selection::Swizzle(swizzle)) => {
                let order = swizzle
                    .iter()
                    .map(|&component| Literal::Uint(component.into()))
                    .collect();
                let order =
                    self.declare_constant(&order, &Type::vector(Scalar::Uint, length as u8));
                let index = self.emit_clamped_index(index, Some(length));
                Selection::Dynamic(
                    self.emit_value(spirv::Op::VectorExtractDynamic, Type::UINT, &[order, index])
                        .id,
                )
            }
            (None, _) => Selection::Dynamic(self.emit_clamped_index(index, Some(length))),
        };
        Place { pointer, selection }
    }

    fn emit_array_length(&self, array: Expr) -> Value {
        let length = self.evaluate_place(array).pointer.ty.length();
        match *self.function.kind_of(array) {
            ExprKind::Member(block, member) if length.is_none() => {
                let operands = vec![
                    Operand::IdRef(self.emit_access_chain(&self.evaluate_place(block).pointer)),
                    member.into(),
                ];
                let id = self.emitter.emit_with_result(
                    spirv::Op::ArrayLength,
                    self.get_value_type_id(&Type::UINT),
                    operands,
                );
                self.emit_convert(&Value { id, ty: Type::UINT }, Scalar::Int)
            }
            _ => self.splat_constant(length.unwrap_or(1), &Type::INT),
        }
    }

    fn emit_interpolation(&self, op: Op, operands: &[Expr]) -> Value {
        let place = self.evaluate_place(operands[0]);
        let opcode = table::find_instruction(table::OPERATIONS, op, Scalar::Float);
        // The linker may have demoted the input to a private variable.
        let Some(opcode) = opcode.filter(|_| place.pointer.class == StorageClass::Input) else {
            return self.emit_load(&place);
        };
        self.emitter
            .require_capability(Capability::InterpolationFunction);
        let mut arguments = vec![self.emit_access_chain(&place.pointer)];
        arguments.extend(
            operands
                .get(1)
                .map(|&position| self.evaluate_value(position).id),
        );
        let id = self.emitter.emit_opcode(
            opcode,
            self.get_value_type_id(&place.pointer.ty),
            &arguments,
        );
        self.select_components(
            Value {
                id,
                ty: place.pointer.ty,
            },
            &place.selection,
        )
    }
}
