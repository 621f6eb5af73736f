//! `glPixelTransfer*`, `glPixelMap*` and `glGetPixelMap*`.

use std::sync::Arc;

use vitriol_format::{Layout, Numeric, Texel};

use crate::context::Context;
use crate::context::pixel::store::{Direction, ImageSpan, PixelStore};
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLenum, GLsizei};
use crate::core::limits::PIXEL_MAP_TABLE;
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::transfer::operations::{COLOR_TO_COLOR, INDEX_TO_COLOR, STENCIL_MAP};
use crate::transfer::pixel_memory::{Address, PixelMemory};

pub fn pixel_transfer(ctx: &mut Context, pname: GLenum, value: f64) -> GlResult {
    let transfer = &mut ctx.pixel.transfer;
    match pname {
        gl::MAP_COLOR => transfer.map_color = value != 0.0,
        gl::MAP_STENCIL => transfer.map_stencil = value != 0.0,
        gl::INDEX_SHIFT => transfer.index_shift = value.round() as i32,
        gl::INDEX_OFFSET => transfer.index_offset = value.round() as i32,
        gl::RED_SCALE => transfer.scale[0] = value as f32,
        gl::GREEN_SCALE => transfer.scale[1] = value as f32,
        gl::BLUE_SCALE => transfer.scale[2] = value as f32,
        gl::ALPHA_SCALE => transfer.scale[3] = value as f32,
        gl::DEPTH_SCALE => transfer.depth_scale = value as f32,
        gl::RED_BIAS => transfer.bias[0] = value as f32,
        gl::GREEN_BIAS => transfer.bias[1] = value as f32,
        gl::BLUE_BIAS => transfer.bias[2] = value as f32,
        gl::ALPHA_BIAS => transfer.bias[3] = value as f32,
        gl::DEPTH_BIAS => transfer.depth_bias = value as f32,
        _ => fail!(INVALID_ENUM, "invalid pname {}", EnumName(pname)),
    }
    Ok(())
}

fn get_map_index(name: GLenum) -> GlResult<usize> {
    ensure!(
        (gl::PIXEL_MAP_I_TO_I..=gl::PIXEL_MAP_A_TO_A).contains(&name),
        INVALID_ENUM,
        "invalid map {}",
        EnumName(name)
    );
    Ok((name - gl::PIXEL_MAP_I_TO_I) as usize)
}

/// Validates the `values` array of a pixel map as one row of pixels. Index entries are integers, and color entries are
/// normalized.
fn validate_map_memory(
    ctx: &Context,
    shared: &Shared,
    direction: Direction,
    (map, length): (usize, usize),
    type_: GLenum,
    address: Address,
) -> GlResult<(PixelMemory, ImageSpan, Layout)> {
    let client = ClientFormat::new(
        ctx,
        if map < INDEX_TO_COLOR {
            gl::STENCIL_INDEX
        } else {
            gl::RED
        },
        type_,
    )?;
    let span = PixelStore::TIGHTLY_PACKED.compute_span(1, [length as u32, 1, 1], &client);
    Ok((
        PixelMemory::new(
            ctx,
            shared,
            direction,
            address,
            span.end_offset(),
            client.element_size,
        )?,
        span,
        client.layout,
    ))
}

pub fn pixel_map(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLenum,
    size: GLsizei,
    type_: GLenum,
    address: Address,
) -> GlResult {
    let map = get_map_index(name)?;
    let length = size as usize;
    ensure!(
        (1..=PIXEL_MAP_TABLE).contains(&length),
        INVALID_VALUE,
        "mapsize {} is not between 1 and GL_MAX_PIXEL_MAP_TABLE {}",
        size,
        PIXEL_MAP_TABLE
    );
    ensure!(
        map >= COLOR_TO_COLOR || length.is_power_of_two(),
        INVALID_VALUE,
        "mapsize {} of {} is not a power of two",
        size,
        EnumName(name)
    );
    let (memory, span, layout) = validate_map_memory(
        ctx,
        shared,
        Direction::Unpack,
        (map, length),
        type_,
        address,
    )?;
    if !memory.is_null() {
        let mut texels = vec![[0.0; 4]; length];
        layout.unpack_texels(&memory.read_span(ctx, shared, &span)?, &mut texels);
        let entry = |texel: &Texel| match map {
            STENCIL_MAP if layout.numeric == Numeric::Sfloat => texel[0].round(),
            ..INDEX_TO_COLOR => texel[0],
            _ => texel[0].clamp(0.0, 1.0),
        };
        Arc::make_mut(&mut ctx.pixel.maps).0[map] = texels.iter().map(entry).collect();
    }
    Ok(())
}

pub fn get_pixel_map(
    ctx: &mut Context,
    shared: &mut Shared,
    name: GLenum,
    type_: GLenum,
    address: Address,
) -> GlResult {
    let map = get_map_index(name)?;
    let texels: Vec<Texel> = ctx.pixel.maps.0[map]
        .iter()
        .map(|entry| [*entry; 4])
        .collect();
    let (memory, span, layout) = validate_map_memory(
        ctx,
        shared,
        Direction::Pack,
        (map, texels.len()),
        type_,
        address,
    )?;
    memory.write_span(ctx, shared, &span, false, |_, bytes| {
        layout.pack_texels(&texels, bytes);
        Ok(())
    })
}
