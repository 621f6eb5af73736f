//! `SHADOW` lookups of an assembly fragment program on textures that do not compare depth.
//!
//! `ARB_fragment_program_shadow` leaves them undefined, but games rely on an ordinary lookup. Such
//! a draw uses a variant of the program.

use vitriol_ir::Module;
use vitriol_legacy::assembly::Program;

/// The texture units that have `SHADOW` lookups, one bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ShadowUnits {
    pub(crate) sampled_mask: u128,
    /// The units whose lookups become ordinary lookups.
    pub(crate) fallback_mask: u128,
}

impl ShadowUnits {
    #[inline]
    pub(crate) fn get_bit(unit: usize) -> u128 {
        1u128.checked_shl(unit as u32).unwrap_or(0)
    }

    #[inline]
    pub fn contains(self, unit: usize) -> bool {
        self.sampled_mask != 0 && self.sampled_mask & Self::get_bit(unit) != 0
    }

    pub fn needs_variant(self) -> bool {
        self.fallback_mask != 0
    }

    pub fn compile_variant(self, mut program: Program) -> Module {
        for (&unit, lookup) in &mut program.textures {
            lookup.shadow &= self.fallback_mask & Self::get_bit(unit.into()) == 0;
        }
        program.to_module()
    }
}
