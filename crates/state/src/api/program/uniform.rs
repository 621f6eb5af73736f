//! Setting and querying default-block uniforms.
//!
//! A value is written to each stage's uniform buffer 0, so a draw only copies bytes.

use bytemuck::Pod;
use smallvec::SmallVec;
use vitriol_ir::{Literal, Scalar};
use vitriol_link::{Location, ValueType};

use crate::api::get::value::{self, Value};
use crate::api::program::object;
use crate::api::program::type_name::get_type_enum;
use crate::context::Context;
use crate::core::gl::{self, GLint, GLuint};
use crate::core::{Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::executable::{ProgramExecutable, SetterType, UniformSlot};

/// The size of the largest single value, a `dmat4`.
const MAX_INLINE_WORDS: usize = 32;

/// The type of a setter's arguments.
pub trait Component: Pod + Default + PartialEq {
    const SCALAR: Scalar;
    const WORDS: usize = size_of::<Self>() / 4;
}

macro_rules! components {
    ($($type:ty => $scalar:ident),*) => {$(
        impl Component for $type {
            const SCALAR: Scalar = Scalar::$scalar;
        }
    )*};
}

components!(f32 => Float, f64 => Double, i32 => Int, u32 => Uint, i64 => Int64, u64 => Uint64);

/// Returns the link result that a setter modifies: that of program `name`, or of the active program for `None`.
#[inline(always)]
pub(crate) fn get_target_program(
    ctx: &Context,
    shared: &mut Shared,
    name: Option<GLuint>,
) -> GlResult<Handle<ProgramExecutable>> {
    let state = &ctx.program;
    let program = match name {
        Some(name) => object::find_program(&shared.program, name)?,
        None => {
            let active = state
                .current_program
                .or_else(|| state.pipelines[state.pipeline?].active);
            active.ok_or(error!(INVALID_OPERATION, "no program is active"))?
        }
    };
    object::require_link(&mut shared.program, program)
}

impl ProgramExecutable {
    /// Validates a location that has no uniform. Setters ignore -1 and inactive explicit locations, and reject the
    /// rest.
    pub(in crate::api) fn validate_ignored_location(&self, location: GLint) -> GlResult {
        let is_ignored = location == -1
            || self.reflection.locations.get(location as usize) == Some(&Location::Inactive);
        ensure!(
            is_ignored,
            INVALID_OPERATION,
            "location {} is not a uniform location of the program",
            location
        );
        Ok(())
    }
}

/// Writes `values`, as columns of `column_words` words, to `slot`. Returns whether any value changed, or `None` if they
/// exceed `words`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn try_store_values(
    words: &mut [u32],
    slot: &UniformSlot,
    values: &[u32],
    column_words: usize,
) -> Option<bool> {
    let start = slot.storage as usize;
    let storage = words.get_mut(start..start + values.len())?;
    // Unlike `==`, this needs no call to `memcmp` when the length is a constant.
    let is_equal = if values.len() > MAX_INLINE_WORDS {
        storage == values
    } else {
        let pairs = storage.iter().zip(values);
        pairs.fold(0, |difference, (old, new)| difference | (old ^ new)) == 0
    };
    if is_equal {
        return Some(false);
    }
    storage.copy_from_slice(values);
    for copy in &slot.copies {
        let stride = copy.stride as usize;
        let mut write_at = |offset: usize, source: &[u32]| {
            let start = copy.start as usize + offset;
            let destination = words.get_mut(start..start + source.len());
            destination.map(|destination| destination.copy_from_slice(source))
        };
        if values.len() == column_words || stride == column_words {
            write_at(0, values)?;
        } else {
            for (index, column) in values.chunks_exact(column_words).enumerate() {
                write_at(index * stride, column)?;
            }
        }
    }
    Some(true)
}

#[inline]
fn store_values(
    words: &mut [u32],
    slot: &UniformSlot,
    values: &[u32],
    column_words: usize,
) -> bool {
    try_store_values(words, slot, values, column_words).expect("the values fit the uniform")
}

#[inline(always)]
fn mark_uniform_dirty(ctx: &mut Context, slot: &UniformSlot) {
    ctx.program.dirty_uniform_stages.0 |= slot.stages.0;
    ctx.program.dirty_array_stages.0 |= slot.array_stages.0;
    ctx.dirty |= Dirty::UNIFORMS;
}

/// Sets one value of exactly the uniform's type, whose size is then a constant, or a sampler to the unit that it has.
/// Returns `None` in any other case.
#[cfg_attr(not(debug_assertions), inline(always))]
fn set_single_value<T: Component>(
    ctx: &mut Context,
    linked: &mut ProgramExecutable,
    location: GLint,
    column_count: usize,
    values: &[T],
) -> Option<()> {
    let Some(slot) = linked.slots.get(location as usize) else {
        return (location == -1).then_some(());
    };
    let slot = slot.as_ref()?;
    let row_count = values.len() / column_count;
    let setter_type = SetterType::from_shape(T::SCALAR, column_count as u8, row_count as u8);
    let words: &[u32] = bytemuck::cast_slice(values);
    if slot.setter_type != setter_type {
        let keeps_unit = setter_type == SetterType::from_shape(Scalar::Int, 1, 1)
            && matches!(slot.ty, ValueType::Sampler(_))
            && linked.handles.is_empty()
            && linked.words.get(slot.storage as usize) == words.first();
        return keeps_unit.then_some(());
    }
    if try_store_values(&mut linked.words, slot, words, row_count * T::WORDS)? {
        mark_uniform_dirty(ctx, slot);
    }
    Some(())
}

/// The fast path of `glUniform*`, for the program of `glUseProgram`. Returns false if [`set_uniform`] must run.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn try_set_uniform<T: Component, const C: usize, const R: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    location: GLint,
    columns: Option<[[T; R]; C]>,
) -> bool {
    let linked = (ctx.program.uniform_target)
        .and_then(|handle| shared.program.linked.get_mut(handle))
        .filter(|linked| !linked.is_superseded);
    let (Some(linked), Some(columns)) = (linked, columns) else {
        return false;
    };
    set_single_value(ctx, linked, location, C, columns.as_flattened()).is_some()
}

/// Every `glUniform*` and `glProgramUniform*`, for values of `C` columns and `R` rows.
#[inline]
pub fn set_uniform<T: Component, const C: u8, const R: u8>(
    ctx: &mut Context,
    shared: &mut Shared,
    program: Option<GLuint>,
    location: GLint,
    count: i32,
    transpose: bool,
    values: &[T],
) -> GlResult {
    let handle = get_target_program(ctx, shared, program)?;
    if program.is_none() && ctx.program.current_program.is_some() {
        ctx.program.uniform_target = Some(handle);
    }
    let linked = &mut shared.program.linked[handle];
    let components = usize::from(C * R);
    if values.len() == components
        && !transpose
        && set_single_value(ctx, linked, location, C.into(), &values[..components]).is_some()
    {
        return Ok(());
    }
    set_uniform_slow(
        ctx,
        shared,
        handle,
        location,
        count,
        (C, R, transpose),
        values,
    )
}

#[inline(never)]
fn set_uniform_slow<T: Component>(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<ProgramExecutable>,
    location: GLint,
    count: i32,
    (columns, rows, transpose): (u8, u8, bool),
    values: &[T],
) -> GlResult {
    ensure_non_negative!(count);
    let supports_transpose = !ctx.is_es() || ctx.has(Feature::ES30);
    ensure!(
        !transpose || supports_transpose,
        INVALID_VALUE,
        "transpose must be GL_FALSE in OpenGL ES 2.0"
    );
    let linked = &mut shared.program.linked[handle];
    let Some(Some(slot)) = linked.slots.get(location as usize) else {
        return linked.validate_ignored_location(location);
    };
    ensure!(
        count <= 1 || slot.is_array,
        INVALID_OPERATION,
        "count {} exceeds 1 for the non-array uniform at location {}",
        count,
        location
    );
    let components = usize::from(columns * rows);
    let values = &values[..values.len().min(slot.elements as usize * components)];
    let row_count = usize::from(rows);
    let command_type = ValueType::Numeric {
        scalar: T::SCALAR,
        columns,
        rows,
    };

    let changed = match slot.ty {
        ty if ty == command_type && !transpose => store_values(
            &mut linked.words,
            slot,
            bytemuck::cast_slice(values),
            row_count * T::WORDS,
        ),
        ty if ty == command_type => {
            let source = |index: usize| {
                let matrix = index - index % components;
                let component = index % components;
                values
                    [matrix + component % row_count * usize::from(columns) + component / row_count]
            };
            let transposed: SmallVec<[T; 16]> = (0..values.len()).map(source).collect();
            store_values(
                &mut linked.words,
                slot,
                bytemuck::cast_slice(&transposed),
                row_count * T::WORDS,
            )
        }
        ty if ty
            == (ValueType::Numeric {
                scalar: Scalar::Bool,
                columns,
                rows,
            })
            && T::SCALAR != Scalar::Double =>
        {
            let booleans: SmallVec<[u32; 16]> = values
                .iter()
                .map(|value| u32::from(*value != T::default()))
                .collect();
            store_values(&mut linked.words, slot, &booleans, row_count)
        }
        ValueType::Sampler(_) | ValueType::Image(_)
            if T::SCALAR == Scalar::Int && components == 1 =>
        {
            let is_sampler = matches!(slot.ty, ValueType::Sampler(_));
            ensure!(
                is_sampler || !ctx.is_es(),
                INVALID_OPERATION,
                "the image uniform at location {} cannot be set in OpenGL ES",
                location
            );
            let units: &[u32] = bytemuck::cast_slice(values);
            let limit = if is_sampler {
                ctx.limits.texture_units
            } else {
                ctx.limits.image_units
            };
            if let Some(&unit) = units.iter().find(|unit| **unit >= limit) {
                let limit_name = if is_sampler {
                    "GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS"
                } else {
                    "GL_MAX_IMAGE_UNITS"
                };
                fail!(
                    INVALID_VALUE,
                    "unit {} is negative or not below {} {}",
                    unit as i32,
                    limit_name,
                    limit
                );
            }
            let had_handles = (slot.storage..)
                .zip(units)
                .filter_map(|(word, _)| linked.handles.remove(&word))
                .count()
                > 0;
            let has_changed = store_values(&mut linked.words, slot, units, 1);
            if has_changed || had_handles {
                shared.program.compiled.binding_generation += 1;
                ctx.mark_shared_dirty(shared, Dirty::PROGRAM);
            }
            return Ok(());
        }
        _ => fail!(
            INVALID_OPERATION,
            "the uniform at location {} has type {}, but the command sets {}",
            location,
            gl::EnumName(get_type_enum(slot.ty)),
            gl::EnumName(get_type_enum(command_type))
        ),
    };
    if changed {
        mark_uniform_dirty(ctx, slot);
    }
    Ok(())
}

/// `capacity` is the number of components that the caller's buffer can hold.
pub fn get_uniform(
    shared: &mut Shared,
    program: GLuint,
    location: GLint,
    capacity: i32,
) -> GlResult<Value> {
    let linked = object::get_linked(shared, program)?;
    let Some(Some(slot)) = linked.slots.get(location as usize) else {
        let is_inactive =
            linked.reflection.locations.get(location as usize) == Some(&Location::Inactive);
        ensure!(
            is_inactive,
            INVALID_OPERATION,
            "location {} is not a uniform location of program {}",
            location,
            program
        );
        return Ok(Value::default());
    };
    if let Some(&handle) = linked.handles.get(&slot.storage).filter(|_| capacity > 0) {
        return Ok([value::Scalar::Int(handle as i64)].into_iter().collect());
    }
    let scalar = if let ValueType::Numeric { scalar, .. } = slot.ty {
        scalar
    } else {
        Scalar::Int
    };
    let words = &linked.words[slot.storage as usize..][..slot.ty.word_count() as usize];
    let component = |words: &[u32]| {
        let literal = Literal::from_bits(
            scalar,
            words
                .iter()
                .rev()
                .fold(0, |bits, word| bits << 32 | u64::from(*word)),
        );
        if scalar.is_float() {
            value::Scalar::Float(literal.to_f64())
        } else {
            value::Scalar::Int(literal.to_i128() as i64)
        }
    };
    let value: Value = words
        .chunks(scalar.byte_size() as usize / 4)
        .map(component)
        .collect();
    ensure!(
        value.len() as i32 <= capacity,
        INVALID_OPERATION,
        "bufSize holds {} components, but the uniform at location {} has {}",
        capacity,
        location,
        value.len()
    );
    Ok(value)
}
