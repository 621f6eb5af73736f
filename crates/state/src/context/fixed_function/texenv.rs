//! Texture environment state, and its translation to combiners.

use glam::Vec4;
use vitriol_ir::MAX_TEXTURE_COORDS;
use vitriol_legacy::fixed::{CombineArgument, CombineFunction, CombineSource, Combiner};

use crate::core::gl::{self, GLenum};

pub(crate) const MODES: [GLenum; 7] = [
    gl::MODULATE,
    gl::REPLACE,
    gl::DECAL,
    gl::BLEND,
    gl::ADD,
    gl::COMBINE,
    gl::COMBINE4_NV,
];

/// The state of the RGB or alpha combiner.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CombinerState {
    pub(crate) function: GLenum,
    pub(crate) sources: [GLenum; 4],
    pub(crate) operands: [GLenum; 4],
    pub(crate) shift: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub struct TexEnvUnit {
    pub lod_bias: f32,
    pub color: Vec4,
    pub(crate) mode: GLenum,
    pub(crate) channels: [CombinerState; 2],
}

impl Default for TexEnvUnit {
    fn default() -> Self {
        let channel = |operand, complement| CombinerState {
            function: gl::MODULATE,
            sources: [gl::TEXTURE, gl::PREVIOUS, gl::CONSTANT, gl::ZERO],
            operands: [operand, operand, gl::SRC_ALPHA, complement],
            shift: 0,
        };
        let channels = [
            channel(gl::SRC_COLOR, gl::ONE_MINUS_SRC_COLOR),
            channel(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA),
        ];
        Self {
            lod_bias: 0.0,
            color: Vec4::ZERO,
            mode: gl::MODULATE,
            channels,
        }
    }
}

pub(crate) fn parse_combine_function(value: GLenum) -> Option<CombineFunction> {
    Some(match value {
        gl::REPLACE => CombineFunction::Replace,
        gl::MODULATE => CombineFunction::Modulate,
        gl::ADD => CombineFunction::Add,
        gl::ADD_SIGNED => CombineFunction::AddSigned,
        gl::INTERPOLATE => CombineFunction::Interpolate,
        gl::SUBTRACT => CombineFunction::Subtract,
        gl::DOT3_RGB | gl::DOT3_RGB_EXT => CombineFunction::Dot3Rgb,
        gl::DOT3_RGBA | gl::DOT3_RGBA_EXT => CombineFunction::Dot3Rgba,
        gl::MODULATE_ADD_ATI => CombineFunction::ModulateAdd,
        gl::MODULATE_SIGNED_ADD_ATI => CombineFunction::ModulateSignedAdd,
        gl::MODULATE_SUBTRACT_ATI => CombineFunction::ModulateSubtract,
        _ => return None,
    })
}

pub(crate) fn parse_combine_source(value: GLenum, unit: u8) -> Option<CombineSource> {
    Some(match value {
        gl::TEXTURE => CombineSource::Texture(unit),
        gl::PREVIOUS => CombineSource::Previous,
        gl::CONSTANT => CombineSource::Constant,
        gl::PRIMARY_COLOR => CombineSource::PrimaryColor,
        gl::ZERO => CombineSource::Zero,
        gl::ONE => CombineSource::One,
        _ => CombineSource::Texture(
            (0..MAX_TEXTURE_COORDS as u8).find(|&unit| value == gl::TEXTURE0 + u32::from(unit))?,
        ),
    })
}

impl CombinerState {
    fn to_combiner(self, unit: u8, four_arguments: bool) -> Combiner {
        let function = match self.function {
            gl::ADD if four_arguments => CombineFunction::AddProducts,
            gl::ADD_SIGNED if four_arguments => CombineFunction::AddProductsSigned,
            value => parse_combine_function(value).unwrap_or_default(),
        };
        // The dot products of EXT_texture_env_dot3 are never scaled.
        let shift = if matches!(self.function, gl::DOT3_RGB_EXT | gl::DOT3_RGBA_EXT) {
            0
        } else {
            self.shift
        };
        let mut combiner = Combiner {
            function,
            shift,
            ..Combiner::default()
        };
        for index in 0..function.argument_count() {
            combiner.arguments[index] = CombineArgument {
                source: parse_combine_source(self.sources[index], unit).unwrap_or_default(),
                alpha: matches!(
                    self.operands[index],
                    gl::SRC_ALPHA | gl::ONE_MINUS_SRC_ALPHA
                ),
                complement: matches!(
                    self.operands[index],
                    gl::ONE_MINUS_SRC_COLOR | gl::ONE_MINUS_SRC_ALPHA
                ),
            };
        }
        combiner
    }
}

impl TexEnvUnit {
    /// Returns the RGB and alpha combiners of unit `index` for a texture with `base_format`.
    pub fn get_combiners(&self, index: u8, base_format: GLenum) -> [Combiner; 2] {
        use CombineFunction::{Add, Interpolate, Modulate, Replace};
        let [previous, texture, constant] = [
            CombineSource::Previous,
            CombineSource::Texture(index),
            CombineSource::Constant,
        ]
        .map(|source| CombineArgument {
            source,
            ..CombineArgument::default()
        });
        let combine = |function, arguments: &[CombineArgument]| {
            let arguments =
                std::array::from_fn(|index| arguments.get(index).copied().unwrap_or_default());
            Combiner {
                function,
                arguments,
                shift: 0,
            }
        };
        let passthrough = Combiner::default();
        let modulate = combine(Modulate, &[previous, texture]);
        let rgb = match self.mode {
            gl::COMBINE | gl::COMBINE4_NV => {
                return self
                    .channels
                    .map(|channel| channel.to_combiner(index, self.mode == gl::COMBINE4_NV));
            }
            gl::REPLACE => combine(Replace, &[texture]),
            gl::DECAL => combine(
                Interpolate,
                &[
                    texture,
                    previous,
                    CombineArgument {
                        alpha: true,
                        ..texture
                    },
                ],
            ),
            gl::BLEND => combine(Interpolate, &[constant, previous, texture]),
            gl::ADD => combine(Add, &[previous, texture]),
            _ => modulate,
        };
        let alpha = match (self.mode, base_format) {
            (gl::DECAL, _) | (_, gl::LUMINANCE | gl::RED | gl::RG | gl::RGB) => passthrough,
            (gl::REPLACE, _) | (_, gl::INTENSITY) => rgb,
            _ => modulate,
        };
        [
            if base_format == gl::ALPHA {
                passthrough
            } else {
                rgb
            },
            alpha,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texture_function_affects_only_channels_of_base_format() {
        let functions = |mode, base_format| {
            TexEnvUnit {
                mode,
                ..TexEnvUnit::default()
            }
            .get_combiners(0, base_format)
            .map(|channel| channel.function)
        };
        assert_eq!(functions(gl::ADD, gl::INTENSITY), [CombineFunction::Add; 2]);
        assert_eq!(
            functions(gl::ADD, gl::RGBA),
            [CombineFunction::Add, CombineFunction::Modulate]
        );
        assert_eq!(
            TexEnvUnit::default().get_combiners(0, gl::ALPHA)[0],
            Combiner::default()
        );
        assert_eq!(
            TexEnvUnit::default().get_combiners(0, gl::RGB)[1],
            Combiner::default()
        );
    }
}
