//! Program interface queries: OpenGL 4.6 section 7.3.1.

use vitriol_ir::Stage;
use vitriol_link::{
    Block, FeedbackVarying, Subroutine, SubroutineUniform, Uniform, UniformStorage, ValueType,
    Variable,
};

use crate::api::program::{STAGES, find_stage_by_enum, object, validate_buf_size};
use crate::context::Context;
use crate::core::gl::{self, GLenum, GLint, GLuint};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::program::executable::ProgramExecutable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    Uniform,
    UniformBlock,
    CounterBuffer,
    Input,
    /// The inputs, if they are those of a vertex stage.
    Attribute,
    Output,
    /// The outputs, if they are those of a fragment stage.
    FragmentOutput,
    Subroutine(Stage),
    SubroutineUniform(Stage),
    FeedbackVarying,
    FeedbackBuffer,
    BufferVariable,
    StorageBlock,
}

#[derive(Clone, Copy)]
pub(crate) enum Resource<'a> {
    Uniform(&'a Uniform),
    BufferVariable(&'a Uniform),
    /// A block and its current binding.
    Block(&'a Block, u32),
    CounterBuffer(&'a Block),
    Input(&'a Variable),
    Output(&'a Variable),
    Subroutine(&'a Subroutine),
    SubroutineUniform(&'a SubroutineUniform),
    /// A varying and the index of its buffer among the active buffers.
    FeedbackVarying(&'a FeedbackVarying, Option<usize>),
    /// The program and the buffer's binding index.
    FeedbackBuffer(&'a ProgramExecutable, u32),
}

fn get_feedback_buffers(linked: &ProgramExecutable) -> impl Iterator<Item = u32> {
    (0..)
        .zip(linked.executable.feedback_strides)
        .filter(|(_, stride)| *stride > 0)
        .map(|(buffer, _)| buffer)
}

/// Splits off a trailing array subscript, which must have no sign, space or leading zero.
fn split_subscript(name: &[u8]) -> Option<(&[u8], u32)> {
    let open = name.iter().rposition(|byte| *byte == b'[')?;
    let digits = name[open + 1..].strip_suffix(b"]")?;
    let is_plain =
        digits.iter().all(u8::is_ascii_digit) && (digits.len() == 1 || !digits.starts_with(b"0"));
    Some((
        &name[..open],
        str::from_utf8(digits)
            .ok()
            .filter(|_| is_plain)?
            .parse()
            .ok()?,
    ))
}

impl Interface {
    pub fn from_gl(ctx: &Context, name: GLenum) -> GlResult<Self> {
        let has_subroutines = ctx.has(Feature::ARB_shader_subroutine);
        Ok(match name {
            gl::UNIFORM => Self::Uniform,
            gl::UNIFORM_BLOCK => Self::UniformBlock,
            gl::ATOMIC_COUNTER_BUFFER => Self::CounterBuffer,
            gl::PROGRAM_INPUT => Self::Input,
            gl::PROGRAM_OUTPUT => Self::Output,
            gl::TRANSFORM_FEEDBACK_VARYING => Self::FeedbackVarying,
            gl::TRANSFORM_FEEDBACK_BUFFER if ctx.has(Feature::ARB_enhanced_layouts) => {
                Self::FeedbackBuffer
            }
            gl::BUFFER_VARIABLE => Self::BufferVariable,
            gl::SHADER_STORAGE_BLOCK => Self::StorageBlock,
            _ => (find_stage_by_enum(ctx, name, |names| names.subroutine).map(Self::Subroutine))
                .or(
                    find_stage_by_enum(ctx, name, |names| names.subroutine_uniform)
                        .map(Self::SubroutineUniform),
                )
                .filter(|_| has_subroutines)
                .ok_or_else(|| {
                    error!(
                        INVALID_ENUM,
                        "invalid programInterface {}",
                        gl::EnumName(name)
                    )
                })?,
        })
    }

    /// Returns the `programInterface` enum, for error messages.
    fn to_gl(self) -> GLenum {
        match self {
            Self::Uniform => gl::UNIFORM,
            Self::UniformBlock => gl::UNIFORM_BLOCK,
            Self::CounterBuffer => gl::ATOMIC_COUNTER_BUFFER,
            Self::Input | Self::Attribute => gl::PROGRAM_INPUT,
            Self::Output | Self::FragmentOutput => gl::PROGRAM_OUTPUT,
            Self::Subroutine(stage) => STAGES[stage as usize].subroutine,
            Self::SubroutineUniform(stage) => STAGES[stage as usize].subroutine_uniform,
            Self::FeedbackVarying => gl::TRANSFORM_FEEDBACK_VARYING,
            Self::FeedbackBuffer => gl::TRANSFORM_FEEDBACK_BUFFER,
            Self::BufferVariable => gl::BUFFER_VARIABLE,
            Self::StorageBlock => gl::SHADER_STORAGE_BLOCK,
        }
    }

    /// Returns the resource at `position` in the list. Only a subroutine's index can differ from its position.
    #[inline(always)]
    fn get_resource_at(self, linked: &ProgramExecutable, position: usize) -> Option<Resource<'_>> {
        let reflection = &linked.reflection;
        Some(match self {
            Self::Uniform => Resource::Uniform(reflection.uniforms.get(position)?),
            Self::BufferVariable => {
                Resource::BufferVariable(reflection.buffer_variables.get(position)?)
            }
            Self::UniformBlock => Resource::Block(
                reflection.uniform_blocks.get(position)?,
                linked.uniform_bindings[position],
            ),
            Self::StorageBlock => Resource::Block(
                reflection.storage_blocks.get(position)?,
                linked.storage_bindings[position],
            ),
            Self::CounterBuffer => {
                Resource::CounterBuffer(reflection.counter_buffers.get(position)?)
            }
            Self::Attribute if !reflection.stages.contains(Stage::Vertex) => return None,
            Self::FragmentOutput if !reflection.stages.contains(Stage::Fragment) => return None,
            Self::Input | Self::Attribute => Resource::Input(reflection.inputs.get(position)?),
            Self::Output | Self::FragmentOutput => {
                Resource::Output(reflection.outputs.get(position)?)
            }
            Self::Subroutine(stage) => Resource::Subroutine(
                reflection.per_stage[stage as usize]
                    .subroutines
                    .get(position)?,
            ),
            Self::SubroutineUniform(stage) => Resource::SubroutineUniform(
                reflection.per_stage[stage as usize]
                    .subroutine_uniforms
                    .get(position)?,
            ),
            Self::FeedbackVarying => {
                let varying = reflection.feedback_varyings.get(position)?;
                Resource::FeedbackVarying(
                    varying,
                    get_feedback_buffers(linked).position(|buffer| buffer == varying.buffer),
                )
            }
            Self::FeedbackBuffer => {
                Resource::FeedbackBuffer(linked, get_feedback_buffers(linked).nth(position)?)
            }
        })
    }

    fn iter_resources(self, linked: &ProgramExecutable) -> impl Iterator<Item = Resource<'_>> {
        (0..).map_while(move |position| self.get_resource_at(linked, position))
    }

    pub(crate) fn count_resources(self, linked: &ProgramExecutable) -> usize {
        self.iter_resources(linked).count()
    }

    /// The length includes the NUL terminator.
    pub(crate) fn get_max_name_length(self, linked: &ProgramExecutable) -> usize {
        self.iter_resources(linked)
            .filter_map(Resource::name)
            .map(|name| name.len() + 1)
            .max()
            .unwrap_or(0)
    }

    pub(crate) fn find_by_index(
        self,
        linked: &ProgramExecutable,
        index: GLuint,
    ) -> GlResult<Resource<'_>> {
        let found = match self {
            Self::Subroutine(_) => {
                self.iter_resources(linked).find(|found| matches!(found, Resource::Subroutine(subroutine) if subroutine.index == index))
            }
            _ => self.get_resource_at(linked, index as usize),
        };
        found.ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "index {} is not among the {} active resources",
                index,
                self.count_resources(linked)
            )
        })
    }

    fn has_names(self) -> bool {
        !matches!(self, Self::CounterBuffer | Self::FeedbackBuffer)
    }

    /// The position of the resource whose name is `stem`, or `stem` and `[0]`.
    fn position_of_stem(self, linked: &ProgramExecutable, stem: &[u8]) -> Option<usize> {
        if stem.is_empty() {
            return None;
        } else if self == Self::Uniform {
            return linked
                .find_uniform_by_name(stem)
                .map(|index| index as usize);
        }
        self.iter_resources(linked).position(|resource| {
            let rest = resource
                .name()
                .and_then(|name| name.as_bytes().strip_prefix(stem));
            match resource {
                Resource::FeedbackVarying(varying, _) => {
                    varying.ty != ValueType::None && rest == Some(b"")
                }
                _ => matches!(rest, Some(b"" | b"[0]")),
            }
        })
    }

    /// Returns the position of the resource that `name` identifies, the resource, and the array element.
    fn find_element_by_name<'a>(
        self,
        linked: &'a ProgramExecutable,
        name: &[u8],
    ) -> Option<(usize, Resource<'a>, u32)> {
        let whole = self
            .position_of_stem(linked, name)
            .map(|position| (position, 0));
        let (position, element) = whole.or_else(|| {
            let (stem, element) = split_subscript(name)?;
            let position = self.position_of_stem(linked, stem)?;
            (self.get_resource_at(linked, position)?.name()?.len() > stem.len())
                .then_some((position, element))
        })?;
        Some((position, self.get_resource_at(linked, position)?, element))
    }

    pub(crate) fn get_index_by_name(self, linked: &ProgramExecutable, name: &[u8]) -> GLuint {
        match self.find_element_by_name(linked, name) {
            Some((_, Resource::Subroutine(subroutine), _)) => subroutine.index,
            Some((position, _, 0)) => position as GLuint,
            _ => gl::INVALID_INDEX,
        }
    }
}

impl<'a> Resource<'a> {
    #[inline]
    pub fn name(self) -> Option<&'a str> {
        Some(match self {
            Self::Uniform(uniform) | Self::BufferVariable(uniform) => &uniform.name,
            Self::Block(block, _) => &block.name,
            Self::Input(variable) | Self::Output(variable) => &variable.name,
            Self::Subroutine(subroutine) => &subroutine.name,
            Self::SubroutineUniform(uniform) => &uniform.name,
            Self::FeedbackVarying(varying, _) => &varying.name,
            Self::CounterBuffer(_) | Self::FeedbackBuffer(..) => return None,
        })
    }

    /// Returns `None` for a resource type that has no locations, and -1 if `element` has no location.
    pub fn get_location(self, element: u32) -> Option<GLint> {
        let (first, stride, size) = match self {
            Self::Uniform(Uniform {
                storage: UniformStorage::DefaultBlock { location, .. },
                array_size,
                ..
            }) => (*location, 1, *array_size),
            Self::Uniform(_) => (None, 0, None),
            Self::Input(variable) | Self::Output(variable) => (
                variable.location,
                variable.location_stride,
                variable.array_size,
            ),
            Self::SubroutineUniform(uniform) => (Some(uniform.location), 1, uniform.array_size),
            _ => return None,
        };
        Some(
            first
                .filter(|_| element < size.unwrap_or(1))
                .map_or(-1, |first| (first + element * stride) as GLint),
        )
    }

    /// The dual-source index of a fragment output, and otherwise -1.
    pub fn get_location_index(self, element: u32) -> GLint {
        match self {
            Self::Output(output)
                if output.stage == Stage::Fragment && self.get_location(element) != Some(-1) =>
            {
                output.index as GLint
            }
            _ => -1,
        }
    }
}

pub fn get_program_interface(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    interface: GLenum,
    pname: GLenum,
) -> GlResult<GLint> {
    use Interface::*;
    let linked = object::get_linked_or_empty(shared, program)?;
    let interface = Interface::from_gl(ctx, interface)?;
    let (property, is_applicable) = match pname {
        gl::ACTIVE_RESOURCES => return Ok(interface.count_resources(linked) as GLint),
        gl::MAX_NAME_LENGTH => (gl::NAME_LENGTH, interface.has_names()),
        gl::MAX_NUM_ACTIVE_VARIABLES => (
            gl::NUM_ACTIVE_VARIABLES,
            matches!(
                interface,
                UniformBlock | StorageBlock | CounterBuffer | FeedbackBuffer
            ),
        ),
        gl::MAX_NUM_COMPATIBLE_SUBROUTINES if !ctx.is_es() => (
            gl::NUM_COMPATIBLE_SUBROUTINES,
            matches!(interface, SubroutineUniform(_)),
        ),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    ensure!(
        is_applicable,
        INVALID_OPERATION,
        "pname {} is invalid for programInterface {}",
        gl::EnumName(pname),
        gl::EnumName(interface.to_gl())
    );
    interface
        .iter_resources(linked)
        .try_fold(0, |max, resource| {
            Ok(resource.get_integer_property(ctx, property)?.max(max))
        })
}

fn require_names(interface: Interface) -> GlResult {
    ensure!(
        interface.has_names(),
        INVALID_ENUM,
        "the resources of programInterface {} have no names",
        gl::EnumName(interface.to_gl())
    );
    Ok(())
}

pub fn get_program_resource_index(
    shared: &mut Shared,
    program: GLuint,
    interface: Interface,
    name: &[u8],
) -> GlResult<GLuint> {
    let linked = object::get_linked_or_empty(shared, program)?;
    require_names(interface)?;
    Ok(interface.get_index_by_name(linked, name))
}

pub fn get_program_resource_name(
    shared: &mut Shared,
    program: GLuint,
    interface: Interface,
    index: GLuint,
    buf_size: i32,
) -> GlResult<&str> {
    let linked = object::get_linked_or_empty(shared, program)?;
    require_names(interface)?;
    validate_buf_size(buf_size)?;
    Ok(interface
        .find_by_index(linked, index)?
        .name()
        .unwrap_or_default())
}

/// Returns the number of values written to `out`.
pub fn get_program_resource(
    ctx: &Context,
    shared: &mut Shared,
    program: GLuint,
    interface: GLenum,
    index: GLuint,
    property_count: i32,
    properties: &[GLenum],
    count: i32,
    out: &mut [GLint],
) -> GlResult<i32> {
    let linked = object::get_linked_or_empty(shared, program)?;
    let interface = Interface::from_gl(ctx, interface)?;
    ensure!(
        property_count > 0,
        INVALID_VALUE,
        "propCount {} is not positive",
        property_count
    );
    ensure!(
        !properties.is_empty(),
        INVALID_VALUE,
        "props is null, but propCount is {}",
        property_count
    );
    ensure_non_negative!(count);
    let resource = interface.find_by_index(linked, index)?;
    let values = properties
        .iter()
        .map(|&property| resource.get_property(ctx, property))
        .collect::<GlResult<Vec<_>>>()?;
    let values = values.into_iter().flat_map(|value| value.into_converted());
    Ok(out
        .iter_mut()
        .zip(values)
        .map(|(out, value)| *out = value)
        .count() as i32)
}

pub fn get_program_resource_location(
    shared: &mut Shared,
    program: GLuint,
    interface: Interface,
    name: &[u8],
) -> GlResult<GLint> {
    use Interface::*;
    let linked = object::get_linked(shared, program)?;
    let has_locations = matches!(
        interface,
        Uniform | Input | Attribute | Output | FragmentOutput | SubroutineUniform(_)
    );
    ensure!(
        has_locations,
        INVALID_ENUM,
        "the resources of programInterface {} have no locations",
        gl::EnumName(interface.to_gl())
    );
    Ok(interface
        .find_element_by_name(linked, name)
        .and_then(|(_, resource, element)| resource.get_location(element))
        .unwrap_or(-1))
}

pub fn get_program_resource_location_index(
    shared: &mut Shared,
    program: GLuint,
    interface: GLenum,
    name: &[u8],
) -> GlResult<GLint> {
    let linked = object::get_linked(shared, program)?;
    ensure!(
        interface == gl::PROGRAM_OUTPUT,
        INVALID_ENUM,
        "programInterface {} is not GL_PROGRAM_OUTPUT",
        gl::EnumName(interface)
    );
    Ok(Interface::Output
        .find_element_by_name(linked, name)
        .map_or(-1, |(_, resource, element)| {
            resource.get_location_index(element)
        }))
}

#[cfg(test)]
mod tests {
    use super::split_subscript;

    #[test]
    fn split_subscript_accepts_only_plain_decimal() {
        assert_eq!(split_subscript(b"a[1].b[10]"), Some((&b"a[1].b"[..], 10)));
        assert_eq!(split_subscript(b"a[0]"), Some((&b"a"[..], 0)));
        for name in [
            "a",
            "a[]",
            "a[01]",
            "a[+1]",
            "a[ 1]",
            "a[1",
            "a[1].b",
            "a[4294967296]",
        ] {
            assert_eq!(split_subscript(name.as_bytes()), None, "{name}");
        }
    }
}
