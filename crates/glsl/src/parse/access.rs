//! Array subscripts, member selection, swizzles and the `length()` method.

use super::Parser;
use super::value::{Access, Operand, Value};
use crate::builtin::variable::get_max_array_size;
use crate::diagnostic::{Result, bail, ensure, error};
use crate::feature;
use crate::limit::MAX_VARIABLE_SCALARS;
use crate::token::Punct;
use foldhash::HashMap;
use vitriol_ir::{Expr, ExprKind, Name, Op, Stage, Storage, Swizzle, Type};

/// The maximum depth of an access chain. Only swizzles and subscripts that alternate between a vector and a scalar
/// can exceed it.
const MAX_LVALUE_DEPTH: u8 = 96;

/// Maps member names to indices in constant time.
#[derive(Default)]
pub(super) struct MemberIndexCache {
    /// Keyed by the address of a large structure's member list. The entry's `Type` keeps that address valid.
    tables: HashMap<usize, (Type, HashMap<Name, u32>)>,
}

impl MemberIndexCache {
    const MIN_CACHED_MEMBER_COUNT: usize = 32;

    fn find_index(&mut self, ty: &Type, name: &str) -> Option<u32> {
        let mut indexed_names = ty.members().iter().map(|member| &member.name).zip(0..);
        if ty.members().len() < Self::MIN_CACHED_MEMBER_COUNT {
            return indexed_names
                .find(|entry| **entry.0 == *name)
                .map(|entry| entry.1);
        }
        let create_table = || {
            (
                ty.clone(),
                indexed_names
                    .map(|(name, index)| (name.clone(), index))
                    .collect(),
            )
        };
        self.tables
            .entry(ty.members().as_ptr().addr())
            .or_insert_with(create_table)
            .1
            .get(name)
            .copied()
    }
}

/// Returns the value of `expr`, which selects a member or components of `base`.
fn create_selection(base: Value, expr: Expr) -> Value {
    Value {
        expr,
        depth: base.depth.saturating_add(1),
        ..base
    }
}

impl Parser<'_> {
    pub(super) fn parse_subscript(&mut self, base: Value) -> Result<Value> {
        self.advance();
        let index = self.parse_operand(Self::parse_expression)?;
        self.expect(Punct::RightBracket)?;
        self.build_index(base, index)
    }

    fn build_index(&mut self, base: Value, index: Operand) -> Result<Value> {
        let (base, index) = self.sequence_after_lvalue(self.limit_lvalue_depth(base), index);
        let ty = self.type_of(base);
        let index_type = self.type_of(index);
        ensure!(
            ty.element_type().is_some(),
            self.location,
            "a value of type `{ty}` cannot be indexed"
        );
        ensure!(
            matches!(index_type, Type::INT | Type::UINT),
            self.location,
            "an index must have type `int` or `uint`, not `{index_type}`"
        );
        let index = self.read_value(index)?;
        match self.get_constant_integer(index) {
            Some(constant_index) => {
                let is_in_bounds =
                    (0..ty.length().unwrap_or(u32::MAX).into()).contains(&constant_index);
                ensure!(
                    is_in_bounds,
                    self.location,
                    "the index {constant_index} is out of bounds for `{ty}`"
                );
                if ty.is_array() {
                    self.record_constant_index(base, constant_index as u32)?;
                }
            }
            None => self.check_dynamic_index(base, &ty)?,
        }
        let Value {
            expr,
            is_constant,
            depth,
            ..
        } = Value::from_operation(self.b.index(base.expr, index.expr), &[base, index]);
        Ok(Value {
            expr,
            is_constant,
            depth,
            ..base
        })
    }

    fn limit_lvalue_depth(&self, base: Value) -> Value {
        if base.depth > MAX_LVALUE_DEPTH {
            Value {
                access: Access::Temporary,
                ..self.snapshot_value(base)
            }
        } else {
            base
        }
    }

    pub(super) fn get_root_storage(&self, value: Value) -> Option<Storage> {
        let global = self.b.function().root_global(value.expr)?;
        Some(self.b.module().globals[global].storage)
    }

    /// Returns true if the unsized `array` is the last member of a shader storage block.
    fn is_run_time_array(&self, array: Value) -> bool {
        let ExprKind::Member(block, member) = self.b.kind_of(array.expr) else {
            return false;
        };
        self.get_root_storage(array) == Some(Storage::Buffer)
            && member + 1 == self.b.type_of(block).part_count()
    }

    /// Records a constant `index` into `array`. The largest index determines the size of an implicitly sized array.
    fn record_constant_index(&mut self, array: Value, index: u32) -> Result<()> {
        let ty = self.type_of(array);
        let root = self.b.function().root_global(array.expr);
        let update_max_index =
            |max_index: &mut Option<u32>| *max_index = (*max_index).max(Some(index));
        let built_in = match (self.b.kind_of(array.expr), root) {
            (ExprKind::Local(id), _) if ty.length().is_none() => {
                update_max_index(self.body.max_indices.entry(id).or_default());
                None
            }
            (ExprKind::Global(id), _) => {
                let global = &mut self.b.module_mut().globals[id];
                update_max_index(&mut global.max_index);
                global.qualifiers.built_in
            }
            (ExprKind::Member(block, member), Some(id)) if self.b.type_of(block).is_block() => {
                let global = &mut self.b.module_mut().globals[id];
                let member = member as usize;
                global
                    .member_max_index
                    .resize(global.member_max_index.len().max(member + 1), None);
                update_max_index(&mut global.member_max_index[member]);
                global.ty.without_arrays().members()[member]
                    .qualifiers
                    .built_in
            }
            _ => None,
        };
        if ty.length().is_none() && !self.is_run_time_array(array) {
            let limit = built_in.and_then(|built_in| get_max_array_size(built_in, self.limits));
            let limit = limit.unwrap_or_else(|| MAX_VARIABLE_SCALARS / ty.component_count().max(1));
            ensure!(
                index < limit,
                self.location,
                "the index {index} into `{}` exceeds the {limit} elements that are allowed",
                self.get_root_name(array)
            );
        }
        Ok(())
    }

    fn check_dynamic_index(&self, array: Value, ty: &Type) -> Result<()> {
        let Type::Array(_) = ty else { return Ok(()) };
        let language = self.language;
        let storage = self.get_root_storage(array);
        let is_variable = matches!(self.b.kind_of(array.expr), ExprKind::Global(_));
        let is_output = is_variable && storage == Some(Storage::Output);
        // The output patch size can be declared later, or in another compilation unit.
        let has_size = ty.length().is_some()
            || self.is_run_time_array(array)
            || (is_output && language.stage == Stage::TessControl);
        ensure!(
            has_size,
            self.location,
            "the unsized array `{}` requires a constant index",
            self.get_root_name(array)
        );
        let (is_allowed, element_kind) = match (ty.without_arrays(), storage) {
            (Type::Sampler(_), _) if self.has_feature(feature::BINDLESS) => return Ok(()),
            (Type::Sampler(_), _) => (
                !language.is_version_at_least(130, 300) || self.has_feature(feature::GPU_SHADER5),
                "samplers",
            ),
            (Type::Image(_), _) => (!language.es, "images"),
            (_, Some(Storage::Uniform)) if ty.is_block() => {
                (self.has_feature(feature::GPU_SHADER5), "uniform blocks")
            }
            (_, Some(Storage::Buffer)) if ty.is_block() => (!language.es, "storage blocks"),
            _ if is_output && self.get_root_name(array) == "gl_SampleMask" => return Ok(()),
            _ if is_output && language.stage == Stage::Fragment => {
                (!language.es || language.version == 100, "outputs")
            }
            _ => return Ok(()),
        };
        ensure!(
            is_allowed,
            self.location,
            "the array of {element_kind} `{}` requires a constant index in {language}",
            self.get_root_name(array)
        );
        Ok(())
    }

    pub(super) fn select_member(&self, base: Value, member: u32) -> Value {
        let memory = base.memory
            | self.type_of(base).members()[member as usize]
                .qualifiers
                .memory;
        Value {
            memory,
            ..create_selection(base, self.b.member(base.expr, member))
        }
    }

    /// Parses the member name, swizzle or method call after a `.`.
    pub(super) fn parse_field_selection(&mut self, base: Value) -> Result<Value> {
        self.advance();
        let name = self.expect_name()?;
        if self.eat(Punct::LeftParen) {
            ensure!(
                &self.symbols[name] == "length",
                self.location,
                "unknown method `{}`",
                &self.symbols[name]
            );
            self.expect(Punct::RightParen)?;
            return self.build_length(base);
        }
        let name = &self.symbols[name];
        let ty = self.type_of(base);
        match ty {
            Type::Scalar(_) => {
                self.require_feature(feature::SHADING_LANGUAGE_420PACK, "swizzling a scalar")?
            }
            Type::Vector(..) => {}
            _ => {
                let member = self.member_index_cache.find_index(&ty, name);
                let member =
                    member.ok_or_else(|| error!(self.location, "`{ty}` has no member `{name}`"))?;
                return Ok(self.select_member(base, member));
            }
        }
        let parse_swizzle = |set: &str| -> Option<Swizzle> {
            name.chars()
                .map(|letter| Some(set[..ty.row_count().into()].find(letter)? as u8))
                .collect()
        };
        let Some(components) = ["xyzw", "rgba", "stpq"]
            .into_iter()
            .find_map(parse_swizzle)
            .filter(|_| name.len() <= 4)
        else {
            bail!(self.location, "invalid swizzle `.{name}` for `{ty}`")
        };
        let base = self.limit_lvalue_depth(base);
        let mut value = create_selection(base, self.b.swizzle(base.expr, &components));
        if value.expr == base.expr
            && ty.is_vector()
            && self.get_root_storage(base) == Some(Storage::Input)
        {
            // Keep an identity swizzle of an input, so that `interpolateAt*` can reject it.
            value.expr = self
                .b
                .add_expression(ExprKind::Swizzle(base.expr, components.clone()), ty);
        }
        if value.access == Access::Writable
            && (1..components.len()).any(|n| components[..n].contains(&components[n]))
        {
            value.access = Access::RepeatedSwizzle;
        }
        Ok(value)
    }

    fn build_length(&self, base: Value) -> Result<Value> {
        let ty = self.type_of(base);
        match ty {
            Type::Array(_) => self.require_feature(feature::ARRAY_VALUES, "`.length()`")?,
            Type::Vector(..) | Type::Matrix { .. } => self.require_feature(
                feature::SHADING_LANGUAGE_420PACK_OR_ES,
                "`.length()` of a vector or matrix",
            )?,
            _ => bail!(self.location, "`.length()` cannot be applied to `{ty}`"),
        }
        if let Some(length) = ty.length() {
            return Ok(Value::from_constant(self.b.int(length as i32)));
        }
        // From GLSL 4.30 on, the linker supplies the length of an implicitly sized array.
        let is_sized_at_link_time = self.has_feature(feature::STORAGE_BLOCKS);
        let is_per_vertex = matches!(self.b.kind_of(base.expr), ExprKind::Global(id)
            if self.b.module().globals[id].is_per_vertex(self.language.stage));
        ensure!(
            is_sized_at_link_time && !is_per_vertex,
            self.location,
            "`.length()` cannot be applied to the unsized array `{}`",
            self.get_root_name(base)
        );
        Ok(Value::from_operation(
            self.b.op(Op::ArrayLength, &[base.expr]),
            &[base],
        ))
    }
}
