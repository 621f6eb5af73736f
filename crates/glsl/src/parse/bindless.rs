//! `ARB_bindless_texture`, which allows samplers and images as values. The linker lowers them to integer handles.

use super::Parser;
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use super::value::Value;
use crate::feature;
use crate::keyword::QualifierFlags;
use std::borrow::Cow;
use vitriol_ir::{Bindless, ExprKind, Scalar, Type};

const HANDLE_TYPE: Type = Type::Vector(Scalar::Uint, 2);

impl Parser<'_> {
    /// Returns true if `ty` contains an opaque type, which only uniforms and `in` parameters can have. Bindless
    /// samplers and images do not count.
    pub(super) fn is_opaque(&self, ty: &Type) -> bool {
        let has_handles = self.has_feature(feature::BINDLESS);
        ty.contains(&|part| part.is_opaque() && !(has_handles && part.as_image().is_some()))
    }

    /// Removes the memory and format qualifiers from a bindless image that is not a default-block uniform. They are
    /// allowed there, but do not apply to the handle.
    pub(super) fn strip_image_qualifiers<'q>(
        &self,
        qualifier: &'q Qualifier,
        ty: &Type,
        is_uniform: bool,
    ) -> Cow<'q, Qualifier> {
        let mut qualifier = Cow::Borrowed(qualifier);
        if !is_uniform
            && self.has_feature(feature::BINDLESS)
            && matches!(ty.without_arrays(), Type::Image(_))
        {
            qualifier.to_mut().flags -= QualifierFlags::MEMORY;
            qualifier.to_mut().layout.keys -= LayoutKeys::IMAGE_FORMAT;
        }
        qualifier
    }

    /// Returns true if a uniform of type `ty` accepts handles, according to its `declared` layout or else the shader's
    /// default. Structure members cannot have layout qualifiers, so they are bindless unless declared as bound.
    pub(super) fn is_bindless_uniform(&self, ty: &Type, declared: Bindless) -> bool {
        let layout = if declared.is_empty() {
            self.b.module().info.bindless
        } else {
            declared
        };
        let is_bindless_structure =
            self.has_feature(feature::BINDLESS) && ty.without_arrays().as_struct().is_some();
        let is_bindless = |bindless, bound| {
            layout.contains(bindless) || is_bindless_structure && !layout.contains(bound)
        };
        ty.contains(&|part| match part {
            Type::Sampler(_) => is_bindless(Bindless::BINDLESS_SAMPLER, Bindless::BOUND_SAMPLER),
            Type::Image(_) => is_bindless(Bindless::BINDLESS_IMAGE, Bindless::BOUND_IMAGE),
            _ => false,
        })
    }

    /// Builds a constructor that converts between a sampler or image and `uvec2` or `uint64_t`, if the types match.
    pub(super) fn try_construct_handle(&self, ty: &Type, arguments: &[Value]) -> Option<Value> {
        let &[argument] = arguments else { return None };
        if !self.has_feature(feature::BINDLESS) {
            return None;
        }
        let b = &self.b;
        let from = self.type_of(argument);
        let is_handle_type = |ty: &Type| *ty == HANDLE_TYPE || *ty == Type::Scalar(Scalar::Uint64);
        let expr = if ty.as_image().is_some() && is_handle_type(&from) {
            // The temporary prevents constant folding, which would create a constant of an opaque type.
            b.add_expression(
                ExprKind::Bitcast(b.new_variable(b.bitcast(argument.expr, Scalar::Uint))),
                ty.clone(),
            )
        } else if from.as_image().is_some() && is_handle_type(ty) {
            b.bitcast(
                b.add_expression(ExprKind::Bitcast(argument.expr), HANDLE_TYPE),
                ty.scalar()?,
            )
        } else {
            return (from.as_image().is_some() && from == *ty)
                .then(|| Value::from_operation(argument.expr, arguments));
        };
        Some(Value {
            is_constant: false,
            ..Value::from_operation(expr, arguments)
        })
    }
}
