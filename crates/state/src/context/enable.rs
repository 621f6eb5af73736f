//! The description of a `glEnable` capability, and the context's cache of them.

use crate::context::Context;
use crate::core::gl::GLenum;
use crate::core::{Dirty, Feature};

/// How a capability is indexed, and which flag the non-indexed commands access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CapabilityKind {
    Single,
    /// One per draw buffer or viewport: `glEnable` sets all and `glIsEnabled` reads the first.
    Indexed,
    /// One per texture unit: the non-indexed commands access the active unit.
    PerUnit,
    /// A client vertex array. `EXT_vertex_array` allows it in `glEnable`, but it is in no server
    /// attribute group.
    Client,
}

/// One capability in an `enables!` table.
pub struct Enable {
    pub name: GLenum,
    /// The capability exists in contexts that have any of these features.
    pub features: &'static [Feature],
    pub kind: CapabilityKind,
    pub count: fn(&Context) -> usize,
    /// Returns the previous flag at an index, and stores the new value if it is `Some`.
    pub exchange: fn(&mut Context, usize, Option<bool>) -> bool,
    /// Sets the flag at every index. Returns true if any changed.
    pub set_all: fn(&mut Context, bool) -> bool,
    /// Returns the flags at all indices, one bit for each.
    pub get_mask: fn(&mut Context) -> u32,
    pub dirty: Dirty,
}

/// A direct-mapped cache of the capabilities passed to `glEnable` and `glDisable`, indexed by the
/// low bits of the enum.
pub(crate) type CapabilityCache = [Option<&'static Enable>; 128];
