//! Numeric literals.

use super::Parser;
use crate::diagnostic::{Result, bail, ensure, error};
use crate::feature;
use crate::language::Availability;
use crate::token::{Symbol, parse_integer};
use std::num::IntErrorKind;
use vitriol_ir::{Function, Literal, Scalar, Type};

impl Parser<'_> {
    pub(super) fn parse_number(&mut self, symbol: Symbol) -> Result<Literal> {
        let text = &self.symbols[symbol];
        let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
        if !is_hexadecimal && text.contains(['.', 'e', 'E']) {
            self.parse_float_literal(text)
        } else {
            self.parse_integer_literal(symbol)
        }
    }

    fn parse_float_literal(&self, text: &str) -> Result<Literal> {
        let digits = text.trim_end_matches(['l', 'L', 'f', 'F']);
        let (literal, availability) = match &text[digits.len()..] {
            // GLSL 1.10 and GLSL ES 1.00 have no suffix, but applications use it.
            "" | "f" | "F" => (
                digits.parse().ok().map(Literal::Float),
                Availability::ALWAYS,
            ),
            "lf" | "LF" => (digits.parse().ok().map(Literal::Double), feature::DOUBLES),
            _ => (None, Availability::ALWAYS),
        };
        self.require_feature(availability, format_args!("the suffix of `{text}`"))?;
        literal.ok_or_else(|| error!(self.location, "`{text}` is not a valid number"))
    }

    fn parse_integer_literal(&mut self, symbol: Symbol) -> Result<Literal> {
        let text = &self.symbols[symbol];
        let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
        // Applications use these suffixes in versions that do not have the types.
        let scalar = match &text[digits.len()..] {
            "" => Scalar::Int,
            "u" | "U" => Scalar::Uint,
            "l" | "L" => Scalar::Int64,
            "ul" | "UL" => Scalar::Uint64,
            _ => bail!(self.location, "`{text}` is not a valid number"),
        };
        if scalar.is_64_bit() && !self.has_feature(feature::INT64) {
            self.unsupported_int64_location.get_or_insert(self.location);
        }
        let (bits, is_in_range) = match parse_integer(digits) {
            Ok(bits) => (bits, scalar.is_64_bit() || u32::try_from(bits).is_ok()),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => (u64::MAX, false),
            Err(_) => bail!(self.location, "`{text}` is not a valid number"),
        };
        if !is_in_range {
            // Versions before GLSL 1.30 and ESSL 3.00 do not specify the integer width.
            ensure!(
                !self.language.is_version_at_least(130, 300),
                self.location,
                "the integer `{text}` is too large"
            );
            self.log.add_warning(
                self.location,
                format_args!("the integer `{text}` is too large"),
            );
        }
        Ok(Literal::from_bits(scalar, bits))
    }

    /// Without `ARB_gpu_shader_int64` the device may not support 64-bit integers, so every 64-bit literal must have been
    /// constant-folded to another type.
    pub(super) fn check_int64_literals(&self) -> Result<()> {
        let Some(location) = self.unsupported_int64_location else {
            return Ok(());
        };
        let is_int64 = |ty: &Type| matches!(ty.scalar(), Some(Scalar::Int64 | Scalar::Uint64));
        let uses_int64 = |function: &Function| {
            function
                .reachable_expressions()
                .into_iter()
                .any(|expr| is_int64(function.type_of(expr)))
        };
        let is_folded = !self.b.module().functions.iter().any(uses_int64);
        ensure!(
            is_folded,
            location,
            "a 64-bit integer outside a constant expression is {}",
            self.language.describe_unavailable(feature::INT64)
        );
        Ok(())
    }
}
