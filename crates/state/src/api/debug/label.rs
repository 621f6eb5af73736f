//! Object labels.

use crate::api::debug::MAX_LABEL_LENGTH;
use crate::api::{display_list, sync};
use crate::context::display_list::SharedDisplayLists;
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, GLenum, GLsizei, GLsync, GLuint};
use crate::core::{Api, GlResult, Table};
use crate::objects::Shared;

/// The object whose label a command sets or queries.
#[derive(Clone, Copy)]
pub enum LabeledObject {
    Named(GLenum, GLuint),
    Sync(GLsync),
    /// `EXT_debug_label` has different type enums and error codes.
    Ext(GLenum, GLuint),
}

type Label = Box<[u8]>;

/// Whether a name from `glGen*` can have a label before its first binding creates the object.
#[derive(Clone, Copy, PartialEq)]
enum ReservedNames {
    Rejected,
    Accepted,
}

fn find_in_table<T>(
    table: &mut Table<T>,
    name: GLuint,
    reserved: ReservedNames,
) -> Option<&mut Label> {
    match table.lookup(name) {
        Some(handle) => Some(table.label_mut(handle)),
        None if reserved == ReservedNames::Accepted => table.reserved_label_mut(name),
        None => None,
    }
}

fn find_by_name<'a>(
    ctx: &'a mut Context,
    shared: &'a mut Shared,
    lists: &'a mut SharedDisplayLists,
    identifier: GLenum,
    name: GLuint,
    reserved: ReservedNames,
) -> GlResult<Option<&'a mut Label>> {
    Ok(match identifier {
        gl::BUFFER => find_in_table(&mut shared.buffer.table, name, reserved),
        gl::TEXTURE => find_in_table(&mut shared.texture.textures, name, reserved),
        gl::SAMPLER => find_in_table(&mut shared.texture.samplers, name, reserved),
        gl::RENDERBUFFER => find_in_table(&mut shared.framebuffer.renderbuffers, name, reserved),
        gl::SHADER => find_in_table(&mut shared.program.shaders, name, ReservedNames::Rejected),
        gl::PROGRAM => find_in_table(&mut shared.program.programs, name, ReservedNames::Rejected),
        gl::PROGRAM_PIPELINE => find_in_table(&mut ctx.program.pipelines, name, reserved),
        gl::FRAMEBUFFER => find_in_table(&mut ctx.framebuffer.table, name, reserved),
        gl::QUERY => find_in_table(&mut ctx.query.table, name, reserved),
        gl::VERTEX_ARRAY => find_in_table(&mut ctx.vertex.arrays, name, reserved),
        gl::TRANSFORM_FEEDBACK => find_in_table(&mut ctx.feedback.objects, name, reserved),
        gl::DISPLAY_LIST if ctx.api == Api::Compatibility => {
            display_list::get_label_mut(lists, name)
        }
        _ => fail!(
            INVALID_ENUM,
            "invalid object type {}",
            gl::EnumName(identifier)
        ),
    })
}

fn find_label<'a>(
    ctx: &'a mut Context,
    shared: &'a mut Shared,
    lists: &'a mut SharedDisplayLists,
    object: LabeledObject,
) -> GlResult<&'a mut Label> {
    match object {
        LabeledObject::Named(identifier, name) => find_by_name(
            ctx,
            shared,
            lists,
            identifier,
            name,
            ReservedNames::Rejected,
        )?
        .ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "{} is not the name of a {} object",
                name,
                gl::EnumName(identifier)
            )
        }),
        LabeledObject::Sync(sync) => {
            sync::find_sync(shared, sync).map(|handle| shared.sync.table.label_mut(handle))
        }
        LabeledObject::Ext(identifier, name) => {
            let identifier = match identifier {
                gl::BUFFER_OBJECT_EXT => gl::BUFFER,
                gl::SHADER_OBJECT_EXT => gl::SHADER,
                gl::PROGRAM_OBJECT_EXT => gl::PROGRAM,
                gl::VERTEX_ARRAY_OBJECT_EXT => gl::VERTEX_ARRAY,
                gl::QUERY_OBJECT_EXT => gl::QUERY,
                gl::PROGRAM_PIPELINE_OBJECT_EXT => gl::PROGRAM_PIPELINE,
                other => other,
            };
            find_by_name(
                ctx,
                shared,
                lists,
                identifier,
                name,
                ReservedNames::Accepted,
            )?
            .ok_or_else(|| {
                error!(
                    INVALID_OPERATION,
                    "{} is not the name of a {} object",
                    name,
                    gl::EnumName(identifier)
                )
            })
        }
    }
}

pub fn object_label(ctx: &mut UnlockedContext, object: LabeledObject, text: &[u8]) -> GlResult {
    ctx.with_display_lists(|ctx, shared, lists| {
        let label = find_label(ctx, shared, lists, object)?;
        ensure!(
            text.len() < MAX_LABEL_LENGTH || matches!(object, LabeledObject::Ext(..)),
            INVALID_VALUE,
            "label length {} is not below GL_MAX_LABEL_LENGTH {}",
            text.len(),
            MAX_LABEL_LENGTH
        );
        *label = text.into();
        Ok(())
    })
}

pub fn get_object_label(
    ctx: &mut UnlockedContext,
    object: LabeledObject,
    buf_size: GLsizei,
) -> GlResult<Box<[u8]>> {
    ensure!(
        buf_size >= 0,
        INVALID_VALUE,
        "bufSize {} is negative",
        buf_size
    );
    ctx.with_display_lists(|ctx, shared, lists| {
        find_label(ctx, shared, lists, object).map(|label| label.clone())
    })
}
