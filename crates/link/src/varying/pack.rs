//! Allocates interface locations, each of which has four 32-bit components.

use vitriol_ir::{Global, Interpolation, Module, Sampling, Scalar, Storage, Type};

use super::{get_per_vertex_type, iter_varyings};
use crate::Options;
use crate::declaration::get_interpolation;
use crate::error::{Result, check_limit};
use crate::leaf::count_words;

/// The properties that variables must have in common to share a location. `int` and `uint` count as
/// one type.
#[derive(Clone, Copy, PartialEq)]
struct PackingClass {
    is_float: bool,
    is_64_bit: bool,
    interpolation: Interpolation,
    sampling: Sampling,
    patch: bool,
}

#[derive(Clone, Copy, Default)]
struct LocationSlot {
    /// A bitmask of the used components.
    used: u8,
    class: Option<PackingClass>,
}

/// The locations and components that one variable occupies.
pub struct LocationUsage {
    class: PackingClass,
    pub location_count: u32,
    /// The size of one column in 32-bit components. More than 4 if a column spans two locations.
    pub width: u32,
}

impl LocationUsage {
    /// `ty` is the per-vertex type of `global`.
    pub fn new(global: &Global, ty: &Type) -> Self {
        let qualifiers = &global.qualifiers;
        let inner = ty.without_arrays();
        let scalar = inner.scalar().unwrap_or(Scalar::Float);
        let class = PackingClass {
            is_float: scalar.is_float(),
            is_64_bit: scalar.is_64_bit(),
            interpolation: get_interpolation(qualifiers),
            sampling: qualifiers.sampling,
            patch: qualifiers.patch,
        };
        let width = if inner.shape().is_some() {
            u32::from(inner.row_count()) * scalar.byte_size() / 4
        } else {
            4
        };
        Self {
            class,
            location_count: ty.location_count(),
            width,
        }
    }

    /// Returns the same locations with all four components occupied.
    pub fn into_whole_locations(self) -> Self {
        Self { width: 4, ..self }
    }

    fn get_component_mask(&self, location_offset: u32, component: u32) -> u8 {
        let width = if self.width > 4 && location_offset % 2 == 1 {
            self.width - 4
        } else {
            self.width.min(4)
        };
        ((1 << width) - 1) << component.min(4)
    }
}

/// The used components of each location of an interface.
#[derive(Clone)]
pub struct LocationMap(Vec<LocationSlot>);

impl LocationMap {
    pub fn new(locations: u32) -> Self {
        Self(vec![LocationSlot::default(); locations as usize])
    }

    /// Reserves `usage` at `location` and `component`, or returns the reason why it cannot.
    fn try_reserve(
        &mut self,
        usage: &LocationUsage,
        location: u32,
        component: u32,
    ) -> std::result::Result<(), &'static str> {
        let range = location as usize..location as usize + usage.location_count as usize;
        let slots = self
            .0
            .get_mut(range)
            .ok_or("exceeds the maximum location")?;
        for (slot, index) in slots.iter().zip(0..) {
            if slot.used & usage.get_component_mask(index, component) != 0 {
                return Err("overlaps another variable");
            } else if slot.class.is_some_and(|class| class != usage.class) {
                return Err("shares a location with a variable of another type or interpolation");
            }
        }
        for (slot, index) in slots.iter_mut().zip(0..) {
            *slot = LocationSlot {
                used: slot.used | usage.get_component_mask(index, component),
                class: Some(usage.class),
            };
        }
        Ok(())
    }

    /// Reserves the explicit `location` of `global`.
    pub fn reserve(&mut self, global: &Global, ty: &Type, location: u32) -> Result {
        let component = global.qualifiers.component.unwrap_or(0);
        let result = self.try_reserve(&LocationUsage::new(global, ty), location, component);
        result.or_else(|reason| fail!("`{}` at location {location} {reason}", global.name))
    }

    /// Allocates `usage` at the first free position, and returns its location and component.
    pub fn allocate(&mut self, usage: &LocationUsage) -> Option<(u32, u32)> {
        let step = if usage.class.is_64_bit { 2 } else { 1 };
        let components = (0..=4 - usage.width.min(4)).step_by(step);
        let mut candidates = (0..self.0.len() as u32).flat_map(|location| {
            components
                .clone()
                .map(move |component| (location, component))
        });
        candidates
            .find(|&(location, component)| self.try_reserve(usage, location, component).is_ok())
    }

    /// Allocates unshared locations for `global`, and returns the first.
    pub fn allocate_whole_locations(&mut self, global: &Global) -> Option<u32> {
        self.allocate(&LocationUsage::new(global, &global.ty).into_whole_locations())
            .map(|allocation| allocation.0)
    }

    /// Marks `location_count` locations as fully used, without checking for overlap.
    pub fn mark_used(&mut self, location: u32, location_count: u32) {
        self.0
            .iter_mut()
            .skip(location as usize)
            .take(location_count as usize)
            .for_each(|slot| slot.used = 0xf);
    }
}

/// Checks the explicit locations of a stage's inputs or outputs. If `is_open` is true, the
/// interface is with another program and nothing can be removed, so every used varying counts
/// against the limit.
pub fn check_locations(
    module: &Module,
    storage: Storage,
    is_open: bool,
    options: &Options,
) -> Result {
    let limits = &options.limits;
    let mut location_map = LocationMap::new(limits.varying_components / 4);
    let mut components = 0u32;
    for (_, global) in
        iter_varyings(module, storage).filter(|(_, global)| global.qualifiers.built_in.is_none())
    {
        let ty = get_per_vertex_type(global, module.stage);
        // SPIR-V gives every variable a location, even one that only transform feedback takes.
        if let Some(location) = global.qualifiers.location.filter(|_| !options.spirv) {
            location_map.reserve(global, ty, location)?;
        }
        if is_open && global.used && !global.qualifiers.patch {
            components = components.saturating_add(count_words(ty));
        }
    }
    check_limit(
        limits.varying_components,
        components,
        format_args!("varying components in the {} stage", module.stage.name()),
    )
}
