//! `glEnable`, `glDisable` and `glIsEnabled`, implemented with each subsystem's `ENABLES` table.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::compat::immediate::flush_pending_geometry;
use crate::context::Context;
use crate::context::attrib_stack::{SavedCapability, Stack};
use crate::context::enable::{CapabilityKind, Enable};
use crate::context::texture::active_unit;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLuint};
use crate::objects::Shared;

/// The storage of an enable flag, such as a `bool` or a [`Bit`].
pub trait Flag {
    fn exchange(&mut self, new: Option<bool>) -> bool;
}

impl Flag for bool {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        new.map_or(*self, |new| std::mem::replace(self, new))
    }
}

/// One bit of a mask.
pub struct Bit<'a>(pub &'a mut u32, pub usize);

impl Flag for Bit<'_> {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        let old = *self.0 >> self.1 & 1 != 0;
        *self.0 ^= u32::from(old != new.unwrap_or(old)) << self.1;
        old
    }
}

/// Builds an `ENABLES` table. Each entry gives the lvalue of its [`Flag`] and the dirty bits that a
/// change sets.
///
/// ```text
/// pub static ENABLES: &[Enable] = enables! { |ctx, index|
///     DEPTH_TEST [GL ES] => ctx.raster.depth.test, DEPTH_STENCIL;
///     TEXTURE_GEN_S [COMPAT] PerUnit(8) => Bit(&mut ctx.fixed.units[index].generated, 0), FIXED_PROGRAM;
///     VERTEX_ARRAY [COMPAT] Client(1) => ClientArray(ctx, gl::VERTEX_ARRAY);
/// };
/// ```
macro_rules! enables {
    (@or $default:tt) => { $default };
    (@or $default:tt $value:expr) => { $value };
    (|$ctx:ident, $index:ident| $(
        $name:ident [$($feature:ident)+] $($kind:ident($count:expr))? => $flag:expr $(, $($dirty:ident)|+)?;
    )*) => {
        &[$($crate::context::enable::Enable {
            name: $crate::core::gl::$name,
            features: &[$($crate::core::Feature::$feature),+],
            kind: enables!(@or ($crate::context::enable::CapabilityKind::Single) $($crate::context::enable::CapabilityKind::$kind)?),
            #[allow(unused_variables)]
            count: |$ctx| enables!(@or 1 $($count as usize)?),
            #[allow(unused_variables)]
            exchange: |$ctx, $index, new| $crate::api::enable::Flag::exchange(&mut $flag, new),
            #[allow(unused_variables)]
            set_all: |$ctx, new| {
                (0..enables!(@or 1 $($count as usize)?))
                    .fold(false, |changed, $index| changed | ($crate::api::enable::Flag::exchange(&mut $flag, Some(new)) != new))
            },
            #[allow(unused_variables)]
            get_mask: |$ctx| {
                (0..enables!(@or 1 $($count as usize)?))
                    .fold(0, |mask, $index| mask | u32::from($crate::api::enable::Flag::exchange(&mut $flag, None)) << $index)
            },
            dirty: $crate::core::Dirty::empty()$($(.union($crate::core::Dirty::$dirty))+)?,
        }),*]
    };
}

impl Enable {
    /// Must be called before a command changes the capability.
    #[inline(always)]
    fn save_if_pushed(&'static self, ctx: &mut Context) {
        if !ctx.attrib.stacks[Stack::Server as usize].is_empty() {
            self.save_in_enable_group(ctx);
        }
    }

    #[inline(never)]
    fn save_in_enable_group(&'static self, ctx: &mut Context) {
        let is_unsaved = ctx
            .attrib
            .find_saved_capabilities()
            .is_some_and(|saved| saved.iter().all(|saved| !std::ptr::eq(saved.entry, self)));
        if is_unsaved && self.is_in_enable_group() {
            let capability = self.to_saved(ctx);
            if let Some(saved) = ctx.attrib.find_saved_capabilities() {
                saved.push(capability);
            }
        }
    }

    fn is_in_enable_group(&self) -> bool {
        self.kind != CapabilityKind::Client
            && !matches!(self.name, gl::DEBUG_OUTPUT | gl::DEBUG_OUTPUT_SYNCHRONOUS)
    }

    fn to_saved(&'static self, ctx: &mut Context) -> SavedCapability {
        SavedCapability {
            entry: self,
            mask: (self.get_mask)(ctx),
        }
    }

    fn set_at(&self, ctx: &mut Context, index: usize, value: bool) {
        if (self.exchange)(ctx, index, Some(value)) != value {
            ctx.dirty |= self.dirty;
        }
    }

    /// Texture units beyond the fixed-function limit read as disabled. Applications query and
    /// disable them anyway, so only enabling is an error.
    fn try_set_at(&self, ctx: &mut Context, index: usize, value: bool) -> GlResult {
        if index < (self.count)(ctx) {
            self.set_at(ctx, index, value)
        } else {
            ensure!(
                !value,
                INVALID_OPERATION,
                "texture unit {} is not below the limit {} for cap {}",
                index,
                (self.count)(ctx),
                gl::EnumName(self.name)
            )
        }
        Ok(())
    }

    fn get_at(&self, ctx: &mut Context, index: usize) -> bool {
        index < (self.count)(ctx) && (self.exchange)(ctx, index, None)
    }
}

/// The `ENABLES` tables of all state groups.
static ENABLE_TABLES: &[&[Enable]] = &[
    super::debug::ENABLES,
    super::draw::ENABLES,
    super::fixed_function::tables::ENABLES,
    super::framebuffer::ENABLES,
    super::raster::tables::ENABLES,
    super::texture::ENABLES,
    super::vertex::query::ENABLES,
];

fn iter_capabilities() -> impl Iterator<Item = &'static Enable> {
    ENABLE_TABLES.iter().copied().flatten()
}

#[inline(never)]
fn find_capability(ctx: &Context, cap: GLenum) -> GlResult<&'static Enable> {
    static ENTRIES: LazyLock<HashMap<GLenum, &Enable>> = LazyLock::new(|| {
        iter_capabilities()
            .map(|entry| (entry.name, entry))
            .collect()
    });
    let entry = ENTRIES
        .get(&cap)
        .copied()
        .filter(|entry| ctx.has_any(entry.features));
    // `glGet*` also ends here for a `pname` that no other table has.
    entry.ok_or_else(|| error!(INVALID_ENUM, "invalid cap or pname {}", gl::EnumName(cap)))
}

fn find_indexed_capability(ctx: &Context, cap: GLenum, index: GLuint) -> GlResult<&'static Enable> {
    let entry = find_capability(ctx, cap)?;
    ensure!(
        matches!(
            entry.kind,
            CapabilityKind::Indexed | CapabilityKind::PerUnit
        ),
        INVALID_ENUM,
        "target {} is not indexed",
        gl::EnumName(cap)
    );
    let count = if entry.kind == CapabilityKind::PerUnit {
        ctx.limits.texture_units as usize
    } else {
        (entry.count)(ctx)
    };
    ensure!(
        (index as usize) < count,
        INVALID_VALUE,
        "index {} is not below the limit {} for target {}",
        index,
        count,
        gl::EnumName(cap)
    );
    Ok(entry)
}

pub fn set_enabled(ctx: &mut Context, cap: GLenum, value: bool) -> GlResult {
    let cache_index = cap as usize % ctx.recent_enables.len();
    let entry = match ctx.recent_enables[cache_index] {
        Some(entry) if entry.name == cap => entry,
        _ => find_capability(ctx, cap)
            .inspect(|entry| ctx.recent_enables[cache_index] = Some(entry))?,
    };
    entry.save_if_pushed(ctx);
    if entry.kind == CapabilityKind::PerUnit {
        return entry.try_set_at(ctx, active_unit(ctx), value);
    }
    if (entry.set_all)(ctx, value) {
        ctx.dirty |= entry.dirty;
    }
    Ok(())
}

pub fn set_enabled_indexed(ctx: &mut Context, cap: GLenum, index: GLuint, value: bool) -> GlResult {
    let entry = find_indexed_capability(ctx, cap, index)?;
    entry.save_if_pushed(ctx);
    entry.try_set_at(ctx, index as usize, value)
}

pub fn is_enabled(ctx: &mut Context, cap: GLenum) -> GlResult<bool> {
    let entry = find_capability(ctx, cap)?;
    Ok(entry.get_at(
        ctx,
        if entry.kind == CapabilityKind::PerUnit {
            active_unit(ctx)
        } else {
            0
        },
    ))
}

pub fn is_enabled_indexed(ctx: &mut Context, cap: GLenum, index: GLuint) -> GlResult<bool> {
    Ok(find_indexed_capability(ctx, cap, index)?.get_at(ctx, index as usize))
}

/// Returns true if `glEnable` or `glDisable` would not change `cap`. It may return false for any `cap`.
#[inline]
pub fn has_capability_value(ctx: &mut Context, cap: GLenum, value: bool) -> bool {
    let cached = ctx.recent_enables[cap as usize % ctx.recent_enables.len()];
    let Some(entry) = cached.filter(|entry| entry.name == cap) else {
        return false;
    };
    match entry.kind {
        CapabilityKind::PerUnit => entry.get_at(ctx, active_unit(ctx)) == value,
        _ if value => (entry.get_mask)(ctx).count_ones() as usize == (entry.count)(ctx),
        _ => (entry.get_mask)(ctx) == 0,
    }
}

/// Restores and removes the capabilities in `saved`.
pub(crate) fn restore_capabilities(
    ctx: &mut Context,
    shared: &mut Shared,
    saved: &mut Vec<SavedCapability>,
) {
    while let Some(SavedCapability { entry, mask }) = saved.pop() {
        let mut changed_indices = (entry.get_mask)(ctx) ^ mask;
        while let Some(index) = changed_indices.checked_ilog2() {
            changed_indices ^= 1 << index;
            flush_pending_geometry(ctx, shared);
            entry.set_at(ctx, index as usize, mask >> index & 1 != 0);
        }
    }
}

/// Returns all capabilities of `GL_ENABLE_BIT`.
pub(crate) fn list_capabilities(ctx: &mut Context) -> Vec<SavedCapability> {
    iter_capabilities()
        .filter(|entry| entry.is_in_enable_group())
        .map(|entry| entry.to_saved(ctx))
        .collect()
}

/// Must be called before capabilities are changed by anything other than `glEnable`, `glDisable` or `glPopAttrib`.
pub(crate) fn save_all_capabilities(ctx: &mut Context) {
    iter_capabilities().for_each(|entry| entry.save_if_pushed(ctx));
}
