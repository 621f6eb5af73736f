//! The properties of active resources: OpenGL 4.6 table 7.2.

use vitriol_link::{
    Block, BlockMember, FeedbackVarying, Stages, Uniform, UniformStorage, ValueType, Variable,
};

use crate::api::get::value::Value;
use crate::api::program::find_stage_by_enum;
use crate::api::program::resource::Resource;
use crate::api::program::type_name::get_type_enum;
use crate::context::Context;
use crate::core::gl::{self, GLenum, GLint};
use crate::core::{Feature, GlResult};
use crate::objects::program::executable::ProgramExecutable;

fn is_property_supported(ctx: &Context, property: GLenum) -> bool {
    use Feature::*;
    ctx.has_any(match property {
        gl::NAME_LENGTH..=gl::ACTIVE_VARIABLES | gl::TOP_LEVEL_ARRAY_SIZE..=gl::LOCATION => {
            &[GL, ES]
        }
        gl::LOCATION_INDEX => &[GL, EXT_blend_func_extended],
        gl::IS_PER_PATCH => &[ARB_tessellation_shader, OES_tessellation_shader],
        gl::NUM_COMPATIBLE_SUBROUTINES | gl::COMPATIBLE_SUBROUTINES => &[ARB_shader_subroutine],
        gl::LOCATION_COMPONENT..=gl::TRANSFORM_FEEDBACK_BUFFER_STRIDE => &[ARB_enhanced_layouts],
        _ => &[],
    })
}

fn or_minus_one(value: Option<u32>) -> i64 {
    value.map_or(-1, i64::from)
}

fn get_uniform_property(uniform: &Uniform, property: GLenum) -> Option<i64> {
    let (member, counter) = match uniform.storage {
        UniformStorage::Block(member) => (Some(member), None),
        UniformStorage::AtomicCounter { offset, .. } => (None, Some(offset)),
        UniformStorage::DefaultBlock { .. } | UniformStorage::BuiltInState => (None, None),
    };
    let get_member_field = |field: fn(BlockMember) -> u32, counter_value: Option<u32>| {
        or_minus_one(member.map(field).or(counter_value))
    };
    Some(match property {
        gl::TYPE => get_type_enum(uniform.ty).into(),
        gl::ARRAY_SIZE => uniform.element_count().into(),
        gl::OFFSET => get_member_field(|member| member.offset, counter),
        gl::BLOCK_INDEX => get_member_field(|member| member.block, None),
        gl::ARRAY_STRIDE => get_member_field(
            |member| member.array_stride,
            counter.map(|_| uniform.array_size.map_or(0, |_| 4)),
        ),
        gl::MATRIX_STRIDE => get_member_field(|member| member.matrix_stride, counter.map(|_| 0)),
        gl::IS_ROW_MAJOR => member.is_some_and(|member| member.row_major).into(),
        _ => return None,
    })
}

fn get_variable_property(variable: &Variable, property: GLenum) -> Option<i64> {
    Some(match property {
        gl::TYPE => get_type_enum(variable.ty).into(),
        gl::ARRAY_SIZE => variable.array_size.unwrap_or(1).into(),
        gl::IS_PER_PATCH => variable.patch.into(),
        gl::LOCATION_COMPONENT => variable.component.into(),
        _ => return None,
    })
}

fn get_block_property(block: &Block, binding: u32, property: GLenum) -> Option<i64> {
    match property {
        gl::BUFFER_BINDING => Some(binding.into()),
        gl::BUFFER_DATA_SIZE => Some(block.size.into()),
        _ => None,
    }
}

fn get_varying_property(
    varying: &FeedbackVarying,
    buffer: Option<usize>,
    property: GLenum,
) -> Option<i64> {
    let is_variable = varying.ty != ValueType::None;
    Some(match property {
        gl::TYPE => get_type_enum(varying.ty).into(),
        gl::ARRAY_SIZE => varying.size.into(),
        gl::OFFSET => or_minus_one(is_variable.then_some(varying.offset)),
        gl::TRANSFORM_FEEDBACK_BUFFER_INDEX => {
            or_minus_one(buffer.filter(|_| is_variable).map(|buffer| buffer as u32))
        }
        _ => return None,
    })
}

fn get_buffer_varyings(linked: &ProgramExecutable, buffer: u32) -> Vec<u32> {
    let varyings = (0..).zip(&linked.reflection.feedback_varyings);
    varyings
        .filter(|(_, varying)| varying.buffer == buffer && varying.ty != ValueType::None)
        .map(|(index, _)| index)
        .collect()
}

impl Resource<'_> {
    fn get_referencing_stages(self) -> Option<Stages> {
        match self {
            Self::Uniform(uniform) | Self::BufferVariable(uniform) => Some(uniform.stages),
            Self::Block(block, _) | Self::CounterBuffer(block) => Some(block.stages),
            Self::Input(variable) | Self::Output(variable) => {
                Some(Stages::from_stage(variable.stage))
            }
            _ => None,
        }
    }

    /// Returns a property that is a list of indices.
    fn get_list_property(self, property: GLenum) -> Option<Value> {
        let indices = match (self, property) {
            (Self::Block(block, _) | Self::CounterBuffer(block), gl::ACTIVE_VARIABLES) => {
                &block.members
            }
            (Self::FeedbackBuffer(linked, buffer), gl::ACTIVE_VARIABLES) => {
                &get_buffer_varyings(linked, buffer)
            }
            (Self::SubroutineUniform(uniform), gl::COMPATIBLE_SUBROUTINES) => &uniform.compatible,
            _ => return None,
        };
        Some(indices.iter().copied().collect())
    }

    fn get_scalar_property(self, ctx: &Context, property: GLenum) -> Option<i64> {
        match (self, property) {
            (_, gl::NAME_LENGTH) => Some(self.name()?.len() as i64 + 1),
            (_, gl::LOCATION) => self.get_location(0).map(i64::from),
            (_, gl::NUM_ACTIVE_VARIABLES) => {
                Some(self.get_list_property(gl::ACTIVE_VARIABLES)?.len() as i64)
            }
            (_, gl::NUM_COMPATIBLE_SUBROUTINES) => {
                Some(self.get_list_property(gl::COMPATIBLE_SUBROUTINES)?.len() as i64)
            }
            (Self::Output(_), gl::LOCATION_INDEX) => Some(self.get_location_index(0).into()),
            (Self::Uniform(uniform), gl::ATOMIC_COUNTER_BUFFER_INDEX) => Some(
                if let UniformStorage::AtomicCounter { buffer, .. } = uniform.storage {
                    buffer.into()
                } else {
                    -1
                },
            ),
            (
                Self::BufferVariable(Uniform {
                    storage: UniformStorage::Block(member),
                    ..
                }),
                gl::TOP_LEVEL_ARRAY_SIZE,
            ) => Some(member.top_level_array_size.into()),
            (
                Self::BufferVariable(Uniform {
                    storage: UniformStorage::Block(member),
                    ..
                }),
                gl::TOP_LEVEL_ARRAY_STRIDE,
            ) => Some(member.top_level_array_stride.into()),
            (Self::Uniform(uniform) | Self::BufferVariable(uniform), _) => {
                get_uniform_property(uniform, property)
            }
            (Self::Input(variable) | Self::Output(variable), _) => {
                get_variable_property(variable, property)
            }
            (Self::Block(block, binding), _) => get_block_property(block, binding, property),
            (Self::CounterBuffer(block), _) => get_block_property(block, block.binding, property),
            (Self::SubroutineUniform(uniform), gl::ARRAY_SIZE) => {
                Some(uniform.array_size.unwrap_or(1).into())
            }
            (Self::FeedbackVarying(_, _), gl::OFFSET) if ctx.is_es() => None,
            (Self::FeedbackVarying(varying, buffer), _) => {
                get_varying_property(varying, buffer, property)
            }
            (Self::FeedbackBuffer(_, buffer), gl::BUFFER_BINDING) => Some(buffer.into()),
            (Self::FeedbackBuffer(linked, buffer), gl::TRANSFORM_FEEDBACK_BUFFER_STRIDE) => {
                Some(linked.executable.feedback_strides[buffer as usize].into())
            }
            _ => None,
        }
    }

    pub fn get_property(self, ctx: &Context, property: GLenum) -> GlResult<Value> {
        let value = match find_stage_by_enum(ctx, property, |names| names.referenced) {
            Some(stage) => self
                .get_referencing_stages()
                .map(|stages| stages.contains(stage).into()),
            None => {
                ensure!(
                    is_property_supported(ctx, property),
                    INVALID_ENUM,
                    "invalid property {}",
                    gl::EnumName(property)
                );
                self.get_list_property(property)
                    .or_else(|| self.get_scalar_property(ctx, property).map(Value::from))
            }
        };
        value.ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "the program interface does not support property {}",
                gl::EnumName(property)
            )
        })
    }

    pub fn get_integer_property(self, ctx: &Context, property: GLenum) -> GlResult<GLint> {
        Ok(self
            .get_property(ctx, property)?
            .into_converted()
            .next()
            .unwrap_or(0))
    }
}
