//! `EXT_direct_state_access` for state that is reached through a selector: the selector is changed for one command.

use crate::api::buffer::binding::bind_buffer;
use crate::api::buffer::{self, BufferRef};
use crate::api::fixed_function::matrix;
use crate::api::get::value::Value;
use crate::api::texture::binding;
use crate::api::vertex::{self, array, pointer, query};
use crate::api::{arb_program, get};
use crate::context::Context;
use crate::core::gl::{self, GLbitfield, GLenum, GLuint};
use crate::core::limits::TEXTURE_COORDS;
use crate::core::{DataPointer, GlResult};
use crate::objects::Shared;
use crate::objects::vertex_array::format::AttribConversion;

#[derive(Clone, Copy)]
pub enum Selector {
    Unit(GLenum),
    ClientUnit(GLenum),
    MatrixMode(GLenum),
    VertexArray(GLuint),
    ArrayBuffer(GLuint),
    /// An assembly program's target and name.
    Program(GLenum, GLuint),
}

impl Selector {
    /// Applies this selection, and returns the previous one.
    fn exchange_selection(self, ctx: &mut Context, shared: &mut Shared) -> GlResult<Self> {
        let mut get_current = |name| {
            GlResult::Ok(
                get::get_state(ctx, shared, name)?
                    .into_converted()
                    .next()
                    .unwrap_or(0),
            )
        };
        let previous = match self {
            Self::Unit(_) => Self::Unit(get_current(gl::ACTIVE_TEXTURE)?),
            Self::ClientUnit(_) => Self::ClientUnit(get_current(gl::CLIENT_ACTIVE_TEXTURE)?),
            Self::MatrixMode(_) => Self::MatrixMode(get_current(gl::MATRIX_MODE)?),
            Self::VertexArray(_) => Self::VertexArray(get_current(gl::VERTEX_ARRAY_BINDING)?),
            Self::ArrayBuffer(_) => Self::ArrayBuffer(get_current(gl::ARRAY_BUFFER_BINDING)?),
            Self::Program(target, _) => Self::Program(
                target,
                arb_program::get_program_iv(ctx, shared, target, gl::PROGRAM_BINDING_ARB)?
                    as GLuint,
            ),
        };
        match self {
            Self::Unit(unit) => binding::active_texture(ctx, unit),
            Self::ClientUnit(unit) => pointer::client_active_texture(ctx, unit),
            Self::MatrixMode(mode) => matrix::matrix_mode(ctx, mode),
            Self::VertexArray(name) => array::bind_vertex_array(ctx, name),
            Self::ArrayBuffer(name) => bind_buffer(ctx, shared, gl::ARRAY_BUFFER, name),
            Self::Program(target, name) => arb_program::bind_program(ctx, shared, target, name),
        }?;
        Ok(previous)
    }
}

pub type SelectorCallback<'a> = &'a mut dyn FnMut(&mut Context, &mut Shared) -> GlResult;

/// Runs `work` with `selectors` applied, and then restores the previous selections.
pub fn with_selectors(
    ctx: &mut Context,
    shared: &mut Shared,
    selectors: &[Selector],
    work: SelectorCallback,
) -> GlResult {
    let Some((first, rest)) = selectors.split_first() else {
        return work(ctx, shared);
    };
    let previous = first.exchange_selection(ctx, shared)?;
    let result = with_selectors(ctx, shared, rest, work);
    previous.exchange_selection(ctx, shared).and(result)
}

fn is_texture_unit(name: GLenum) -> bool {
    (gl::TEXTURE0..=gl::TEXTURE31).contains(&name)
}

/// Besides the matrix modes, `TEXTUREi` names a unit's texture matrix.
pub fn with_matrix(
    ctx: &mut Context,
    shared: &mut Shared,
    mode: GLenum,
    work: SelectorCallback,
) -> GlResult {
    if is_texture_unit(mode) {
        with_selectors(
            ctx,
            shared,
            &[Selector::Unit(mode), Selector::MatrixMode(gl::TEXTURE)],
            work,
        )
    } else {
        with_selectors(ctx, shared, &[Selector::MatrixMode(mode)], work)
    }
}

/// Name zero is not a vertex array object.
pub fn select_vertex_array(name: GLuint) -> GlResult<Selector> {
    ensure!(
        name != 0,
        INVALID_OPERATION,
        "vaobj 0 is not the name of a vertex array object"
    );
    Ok(Selector::VertexArray(name))
}

pub fn select_client_unit(index: GLuint) -> GlResult<Selector> {
    ensure!(
        (index as usize) < TEXTURE_COORDS,
        INVALID_VALUE,
        "index {} is not below GL_MAX_TEXTURE_COORDS {}",
        index,
        TEXTURE_COORDS
    );
    Ok(Selector::ClientUnit(gl::TEXTURE0 + index))
}

/// Returns a reference to buffer `name`. As with a binding, the first use of a name creates the object.
pub fn find_or_create_buffer(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
) -> GlResult<BufferRef> {
    buffer::find_for_binding(ctx, shared, name)?;
    Ok(BufferRef::Named(name))
}

/// Besides client state, `TEXTUREi` names a unit's coordinate array.
pub fn enable_vertex_array(
    ctx: &mut Context,
    shared: &mut Shared,
    vaobj: GLuint,
    array: GLenum,
    enabled: bool,
) -> GlResult {
    let selectors = [select_vertex_array(vaobj)?, Selector::ClientUnit(array)];
    let (count, array) = if is_texture_unit(array) {
        (2, gl::TEXTURE_COORD_ARRAY)
    } else {
        (1, array)
    };
    with_selectors(ctx, shared, &selectors[..count], &mut |ctx, _| {
        pointer::enable_client_state(ctx, array, enabled)
    })
}

fn is_coordinate_array_state(pname: GLenum) -> bool {
    let format = gl::TEXTURE_COORD_ARRAY_SIZE..=gl::TEXTURE_COORD_ARRAY_STRIDE;
    format.contains(&pname)
        || matches!(
            pname,
            gl::TEXTURE_COORD_ARRAY | gl::TEXTURE_COORD_ARRAY_BUFFER_BINDING
        )
}

/// Answers an indexed query of state that is otherwise read through a selector. Returns `None` for any other `pname`.
pub(crate) fn get_indexed(
    ctx: &mut Context,
    shared: &mut Shared,
    pname: GLenum,
    index: GLuint,
) -> Option<GlResult<Value>> {
    let matrix = |pname| {
        (
            Selector::MatrixMode(gl::MATRIX0_ARB.wrapping_add(index)),
            pname,
            vitriol_legacy::MAX_PROGRAM_MATRICES,
        )
    };
    let unit = gl::TEXTURE0.wrapping_add(index);
    let (selector, pname, count) = match pname {
        gl::PROGRAM_MATRIX_EXT => matrix(gl::CURRENT_MATRIX_ARB),
        gl::TRANSPOSE_PROGRAM_MATRIX_EXT => matrix(gl::TRANSPOSE_CURRENT_MATRIX_ARB),
        gl::PROGRAM_MATRIX_STACK_DEPTH_EXT => matrix(gl::CURRENT_MATRIX_STACK_DEPTH_ARB),
        gl::TEXTURE_MATRIX
        | gl::TRANSPOSE_TEXTURE_MATRIX
        | gl::TEXTURE_STACK_DEPTH
        | gl::CURRENT_TEXTURE_COORDS
        | gl::CURRENT_RASTER_TEXTURE_COORDS => (Selector::Unit(unit), pname, TEXTURE_COORDS),
        _ if is_coordinate_array_state(pname) => {
            (Selector::ClientUnit(unit), pname, TEXTURE_COORDS)
        }
        _ => return None,
    };
    if index as usize >= count {
        return Some(Err(error!(
            INVALID_VALUE,
            "index {} is not below {} for {}",
            index,
            count,
            gl::EnumName(pname)
        )));
    }
    let mut value = Value::default();
    let result = with_selectors(ctx, shared, &[selector], &mut |ctx, shared| {
        get::get_state(ctx, shared, pname).map(|queried| value = queried)
    });
    Some(result.map(|()| value))
}

/// `glGetVertexArrayIntegeri_vEXT`, applied to the bound vertex array object.
pub fn get_vertex_array_integer_indexed(
    ctx: &mut Context,
    shared: &mut Shared,
    index: GLuint,
    pname: GLenum,
) -> GlResult<Value> {
    ensure!(
        pname != gl::CURRENT_VERTEX_ATTRIB,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    if is_coordinate_array_state(pname) {
        get::get_state_indexed(ctx, shared, pname, index)
    } else {
        query::get_vertex_attrib(ctx, shared, index, pname, AttribConversion::Float)
    }
}

/// `glGetPointeri_vEXT` and `glGetVertexArrayPointeri_vEXT`, applied to the bound vertex array object.
pub fn get_pointer_indexed(
    ctx: &mut Context,
    shared: &mut Shared,
    index: GLuint,
    pname: GLenum,
) -> GlResult<*mut std::ffi::c_void> {
    if pname != gl::TEXTURE_COORD_ARRAY_POINTER {
        return query::get_vertex_attrib_pointer(ctx, index, pname).map(DataPointer::as_ptr);
    }
    let mut pointer = std::ptr::null_mut();
    with_selectors(ctx, shared, &[select_client_unit(index)?], &mut |ctx, _| {
        get::get_pointer(ctx, pname).map(|queried| pointer = queried)
    })?;
    Ok(pointer)
}

pub fn client_attrib_default(ctx: &mut Context, shared: &mut Shared, mask: GLbitfield) -> GlResult {
    if mask & gl::CLIENT_PIXEL_STORE_BIT != 0 {
        ctx.pixel.pack = Default::default();
        ctx.pixel.unpack = Default::default();
        bind_buffer(ctx, shared, gl::PIXEL_PACK_BUFFER, 0)?;
        bind_buffer(ctx, shared, gl::PIXEL_UNPACK_BUFFER, 0)?;
    }
    if mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0 {
        vertex::reset_client_state(ctx, shared);
    }
    Ok(())
}
