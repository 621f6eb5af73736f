//! Assignment of a whole input or output block to an output block with the same members. GLSL has no values of block
//! type, but pass-through geometry and tessellation shaders rely on this assignment.

use super::Parser;
use super::conversion::{has_same_members, is_unsized};
use super::value::Value;
use crate::diagnostic::{Result, ensure};
use vitriol_ir::Storage;

impl Parser<'_> {
    pub(super) fn is_copyable_block(&self, value: Value) -> bool {
        let ty = self.type_of(value);
        let is_block = ty.is_block() && !ty.is_array();
        is_block
            && !self.language.es
            && matches!(
                self.get_root_storage(value),
                Some(Storage::Input | Storage::Output)
            )
            && !ty.members().iter().any(|member| is_unsized(&member.ty))
    }

    /// Parses the right operand of `destination = source`, and assigns each member. The assignment has no value.
    pub(super) fn parse_block_assignment(&mut self, destination: Value) -> Result<Value> {
        let location = self.location;
        let source = self.parse_nested(|parser| parser.parse_operand(Self::parse_assignment))?;
        self.location = location;
        let (destination, source) = self.sequence_after_lvalue(destination, source);
        let destination_type = self.type_of(destination);
        let source_type = self.type_of(source);
        let is_compatible =
            self.is_copyable_block(source) && has_same_members(&destination_type, &source_type);
        ensure!(
            is_compatible,
            location,
            "the assigned `{source_type}` is not a block with the members of `{destination_type}`"
        );
        let destination = self.snapshot_indices(destination);
        let source = self.snapshot_indices(source);
        for member in 0..destination_type.part_count() {
            let target = Value {
                expr: self.b.member(destination.expr, member),
                ..destination
            };
            self.check_and_mark_write(target)?;
            self.b
                .store(target.expr, self.b.member(source.expr, member));
        }
        Ok(self.create_void_value())
    }
}
