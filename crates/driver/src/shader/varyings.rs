//! The varyings that emulation passes add between the last vertex stage and the fragment stage.

use vitriol_ir::*;
use vitriol_link::Executable;

use super::{KeyFlags, find_free_location};

/// The locations of the added varyings, which follow those of the program.
#[derive(Clone, Copy)]
pub struct AddedLocations {
    pub clip_distances: u32,
    pub line_position: u32,
    /// Only transform feedback reads this output and the next.
    pub captured_position: u32,
    pub captured_distances: u32,
}

impl AddedLocations {
    pub fn new(executable: &Executable, flags: KeyFlags) -> Self {
        let count = |flag| u32::from(flags.contains(flag));
        let clip_distances = find_free_location(executable) + count(KeyFlags::INDEXED);
        let line_position = clip_distances + 2 * count(KeyFlags::FRAGMENT_CLIPPING);
        let captured_position = line_position + count(KeyFlags::SMOOTH_LINES);
        Self {
            clip_distances,
            line_position,
            captured_position,
            captured_distances: captured_position + 1,
        }
    }
}

/// Declares an interpolated `vec4` input or output.
pub fn declare_varying(module: &mut Module, storage: Storage, location: u32) -> GlobalId {
    let qualifiers = Qualifiers {
        location: Some(location),
        ..Qualifiers::default()
    };
    let varying = Global::new("", Type::VEC4, storage).with_qualifiers(qualifiers);
    module.globals.push(varying)
}

/// If transform feedback captures the output `built_in`, makes it capture a copy at `location`
/// instead, which later passes do not modify.
pub fn capture_copy(module: &mut Module, built_in: BuiltIn, location: u32) {
    let Some(original) = module.find_built_in(built_in, Storage::Output) else {
        return;
    };
    let Global { ty, qualifiers, .. } = &mut module.globals[original];
    let Some(xfb_offset) = qualifiers.xfb_offset.take() else {
        return;
    };
    let copy = Global::new("", ty.clone(), Storage::Output).with_qualifiers(Qualifiers {
        location: Some(location),
        stream: qualifiers.stream,
        xfb_buffer: qualifiers.xfb_buffer,
        xfb_offset: Some(xfb_offset),
        ..Qualifiers::default()
    });
    let copy = module.globals.push(copy);
    pass::insert_before_each_vertex(module, |b| b.store(b.global(copy), b.global(original)));
}
