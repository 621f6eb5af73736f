//! Memory objects and semaphores imported from another API (`EXT_memory_object`, `EXT_semaphore`).

use std::os::fd::OwnedFd;
use std::sync::Arc;

use vitriol_pipe::{
    self as pipe, ExternalMemory, ImageLayout, SemaphoreKind, TextureTransfer, Tiling,
};

use crate::api::get::value::{Scalar, Value};
use crate::context::Context;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::core::{Feature, GlError, GlResult, Table};
use crate::objects::Shared;
use crate::objects::external::{MemoryObject, Semaphore};

/// Indexed by [`Tiling`].
pub(crate) const TILINGS: [(GLenum, Tiling); 2] = [
    (gl::OPTIMAL_TILING_EXT, Tiling::Optimal),
    (gl::LINEAR_TILING_EXT, Tiling::Linear),
];

/// The imported memory and offset that back a texture or buffer. The reference keeps the memory alive after the memory
/// object is deleted.
pub struct MemoryBinding {
    pub(crate) memory: Arc<ExternalMemory>,
    pub(crate) offset: u64,
}

/// Converts the driver's error from binding a texture or buffer to imported memory.
pub(crate) fn convert_memory_binding_error(error: pipe::Error, offset: u64) -> GlError {
    let pipe::Error::Unsupported(cause) = &error else {
        return error.into();
    };
    error!(
        INVALID_VALUE,
        "the resource cannot be bound to the memory object at offset {}: {}", offset, cause
    )
}

pub fn create_objects<T: Default>(
    table: &mut Table<T>,
    n: GLsizei,
    names: &mut [GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    table.create_objects(names, T::default);
    Ok(())
}

pub fn delete_objects<T>(table: &mut Table<T>, n: GLsizei, names: &[GLuint]) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        table
            .remove_name(name)
            .and_then(|handle| table.release(handle));
    }
    Ok(())
}

fn lookup_object<T>(table: &mut Table<T>, name: GLuint) -> GlResult<&mut T> {
    let handle = table.lookup(name).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "{} is not the name of a memory object or semaphore of the required type", name
        )
    })?;
    Ok(&mut table[handle])
}

fn lookup_mutable_memory_object(shared: &mut Shared, name: GLuint) -> GlResult<&mut MemoryObject> {
    let memory = lookup_object(&mut shared.external.memories, name)?;
    ensure!(
        memory.imported.is_none(),
        INVALID_OPERATION,
        "memory object {} is immutable because memory has already been imported",
        name
    );
    Ok(memory)
}

pub fn memory_object_parameter(
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
    [value]: [GLint; 1],
) -> GlResult {
    ensure!(
        pname == gl::DEDICATED_MEMORY_OBJECT_EXT,
        INVALID_ENUM,
        "invalid pname {}",
        EnumName(pname)
    );
    lookup_mutable_memory_object(shared, name)?.dedicated = value != 0;
    Ok(())
}

pub fn get_memory_object_parameter(
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<GLint> {
    ensure!(
        pname == gl::DEDICATED_MEMORY_OBJECT_EXT,
        INVALID_ENUM,
        "invalid pname {}",
        EnumName(pname)
    );
    Ok(lookup_object(&mut shared.external.memories, name)?
        .dedicated
        .into())
}

/// Without `NV_timeline_semaphore`, only Direct3D 12 fence semaphores have parameters.
fn lookup_semaphore_for_parameter<'a>(
    ctx: &Context,
    shared: &'a mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<&'a mut Semaphore> {
    let is_valid = ctx.has(Feature::NV_timeline_semaphore)
        && matches!(
            pname,
            gl::SEMAPHORE_TYPE_NV | gl::TIMELINE_SEMAPHORE_VALUE_NV
        );
    ensure!(is_valid, INVALID_ENUM, "invalid pname {}", EnumName(pname));
    lookup_object(&mut shared.external.semaphores, name)
}

pub fn semaphore_parameter(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
    value: u64,
) -> GlResult {
    let semaphore = lookup_semaphore_for_parameter(ctx, shared, name, pname)?;
    if pname == gl::TIMELINE_SEMAPHORE_VALUE_NV {
        semaphore.timeline_value = value;
        return Ok(());
    }
    let kind = match GLenum::try_from(value) {
        Ok(gl::SEMAPHORE_TYPE_BINARY_NV) => SemaphoreKind::Binary,
        Ok(gl::SEMAPHORE_TYPE_TIMELINE_NV) => SemaphoreKind::Timeline,
        _ => fail!(
            INVALID_ENUM,
            "invalid param {:#x} for GL_SEMAPHORE_TYPE_NV",
            value
        ),
    };
    ensure!(
        semaphore.imported.is_none() || semaphore.kind == kind,
        INVALID_OPERATION,
        "the type of semaphore {} is that of its imported payload",
        name
    );
    semaphore.kind = kind;
    Ok(())
}

pub fn get_semaphore_parameter(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    pname: GLenum,
) -> GlResult<u64> {
    let semaphore = lookup_semaphore_for_parameter(ctx, shared, name, pname)?;
    Ok(match (pname, semaphore.kind) {
        (gl::TIMELINE_SEMAPHORE_VALUE_NV, _) => semaphore.timeline_value,
        (_, SemaphoreKind::Binary) => gl::SEMAPHORE_TYPE_BINARY_NV.into(),
        (_, SemaphoreKind::Timeline) => gl::SEMAPHORE_TYPE_TIMELINE_NV.into(),
    })
}

/// Takes ownership of the `fd` argument, or returns `None` if it is not open. It is called after validation, because
/// the application retains ownership after an error.
pub trait TakeFd: FnOnce() -> Option<OwnedFd> {}

impl<F: FnOnce() -> Option<OwnedFd>> TakeFd for F {}

fn validate_handle_type(handle_type: GLenum) -> GlResult {
    ensure!(
        handle_type == gl::HANDLE_TYPE_OPAQUE_FD_EXT,
        INVALID_ENUM,
        "invalid handleType {}",
        EnumName(handle_type)
    );
    Ok(())
}

fn take_fd(fd: GLint, file: impl TakeFd) -> GlResult<OwnedFd> {
    file().ok_or_else(|| error!(INVALID_VALUE, "fd {} is not an open file descriptor", fd))
}

pub fn import_memory_fd(
    shared: &mut Shared,
    name: GLuint,
    size: u64,
    handle_type: GLenum,
    fd: GLint,
    file: impl TakeFd,
) -> GlResult {
    validate_handle_type(handle_type)?;
    let memory = lookup_mutable_memory_object(shared, name)?;
    memory.imported = Some(Arc::new(ExternalMemory {
        file: take_fd(fd, file)?,
        size,
        dedicated: memory.dedicated,
    }));
    Ok(())
}

pub fn get_memory_binding(
    shared: &mut Shared,
    name: GLuint,
    offset: u64,
) -> GlResult<MemoryBinding> {
    let memory = lookup_object(&mut shared.external.memories, name)?
        .imported
        .clone();
    Ok(MemoryBinding {
        memory: memory.ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "memory object {} has no imported memory", name
            )
        })?,
        offset,
    })
}

pub fn import_semaphore_fd(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
    handle_type: GLenum,
    fd: GLint,
    file: impl TakeFd,
) -> GlResult {
    validate_handle_type(handle_type)?;
    let semaphore = lookup_object(&mut shared.external.semaphores, name)?;
    let imported = ctx
        .screen
        .import_semaphore(take_fd(fd, file)?, semaphore.kind)
        .map_err(|error| match error {
            pipe::Error::Unsupported(cause) => error!(
                INVALID_VALUE,
                "fd {} is not a semaphore that this device can import: {}", fd, &cause
            ),
            error => error.into(),
        });
    semaphore.imported = Some(imported?);
    Ok(())
}

fn parse_image_layout(layout: GLenum) -> GlResult<ImageLayout> {
    Ok(match layout {
        gl::NONE => ImageLayout::Undefined,
        gl::LAYOUT_GENERAL_EXT => ImageLayout::General,
        gl::LAYOUT_COLOR_ATTACHMENT_EXT => ImageLayout::ColorAttachment,
        gl::LAYOUT_DEPTH_STENCIL_ATTACHMENT_EXT => ImageLayout::DepthStencilAttachment,
        gl::LAYOUT_DEPTH_STENCIL_READ_ONLY_EXT => ImageLayout::DepthStencilReadOnly,
        gl::LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_EXT => {
            ImageLayout::DepthReadOnlyStencilAttachment
        }
        gl::LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_EXT => {
            ImageLayout::DepthAttachmentStencilReadOnly
        }
        gl::LAYOUT_SHADER_READ_ONLY_EXT => ImageLayout::ShaderReadOnly,
        gl::LAYOUT_TRANSFER_SRC_EXT => ImageLayout::TransferSource,
        gl::LAYOUT_TRANSFER_DST_EXT => ImageLayout::TransferDestination,
        _ => fail!(INVALID_ENUM, "invalid layout {}", EnumName(layout)),
    })
}

#[derive(Clone, Copy)]
pub enum SemaphoreOperation {
    Wait,
    Signal,
}

/// `glWaitSemaphoreEXT` and `glSignalSemaphoreEXT`. The `buffers` argument is ignored, because every batch makes all
/// memory writes visible.
pub fn wait_or_signal_semaphore(
    ctx: &mut Context,
    shared: &mut Shared,
    operation: SemaphoreOperation,
    name: GLuint,
    textures: &[GLuint],
    layouts: &[GLenum],
) -> GlResult {
    let Semaphore {
        imported,
        timeline_value,
        ..
    } = lookup_object(&mut shared.external.semaphores, name)?.clone();
    let semaphore = imported.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "semaphore {} has no imported payload", name
        )
    })?;
    let table = &shared.texture.textures;
    let mut transfers = Vec::<TextureTransfer>::new();
    for (&texture, &layout) in textures.iter().zip(layouts) {
        let layout = parse_image_layout(layout)?;
        let surface = table
            .lookup(texture)
            .and_then(|handle| table[handle].get_level_surface(0));
        transfers.extend(surface.map(|surface| (surface.texture().clone(), layout)));
    }
    match operation {
        SemaphoreOperation::Wait => ctx
            .pipe
            .wait_semaphore(&semaphore, timeline_value, &transfers),
        SemaphoreOperation::Signal => {
            ctx.pipe
                .signal_semaphore(&semaphore, timeline_value, &transfers)
        }
    }
    Ok(())
}

/// Converts a UUID to a query value of four 32-bit words.
pub(crate) fn uuid_to_value(bytes: [u8; 16]) -> Value {
    bytemuck::cast::<_, [u32; 4]>(bytes)
        .map(Scalar::Bits)
        .into()
}

/// Converts the value of `pname` for `glGetUnsignedBytevEXT`.
pub fn convert_to_unsigned_bytes(pname: GLenum, value: Value) -> Vec<u8> {
    match pname {
        gl::DEVICE_UUID_EXT | gl::DRIVER_UUID_EXT => value
            .into_converted::<u32>()
            .flat_map(u32::to_ne_bytes)
            .collect(),
        _ => value
            .into_converted::<i64>()
            .map(|number| number.clamp(0, u8::MAX.into()) as u8)
            .collect(),
    }
}
