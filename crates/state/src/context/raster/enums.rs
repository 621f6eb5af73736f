//! Conversions between the `GLenum` values of raster state and `pipe`'s enums.

use vitriol_pipe as pipe;

use crate::core::GlResult;
use crate::core::gl::{self, GLenum};
use crate::objects::sampler::COMPARE_FUNCTIONS;

/// Converts an enum from `GL_NEVER` to `GL_ALWAYS`.
pub(crate) fn parse_compare_function(func: GLenum) -> GlResult<pipe::CompareFunction> {
    COMPARE_FUNCTIONS
        .get(func.wrapping_sub(gl::NEVER) as usize)
        .copied()
        .ok_or_else(|| error!(INVALID_ENUM, "invalid func {}", gl::EnumName(func)))
}

pub(crate) fn compare_function_to_enum(function: pipe::CompareFunction) -> GLenum {
    gl::NEVER + function as GLenum
}

/// Defines the conversions between a `pipe` enum and its `GLenum` values.
macro_rules! named_enum {
    ($type:ident, $parse:ident, $name:ident: $($variant:ident = $value:ident),* $(,)?) => {
        pub(crate) fn $parse(name: GLenum) -> Option<pipe::$type> {
            match name {
                $(gl::$value => Some(pipe::$type::$variant),)*
                _ => None,
            }
        }

        pub(crate) fn $name(value: pipe::$type) -> GLenum {
            match value {
                $(pipe::$type::$variant => gl::$value,)*
            }
        }
    };
}

named_enum! { BlendFactor, parse_factor, factor_name:
    Zero = ZERO, One = ONE, SrcColor = SRC_COLOR, OneMinusSrcColor = ONE_MINUS_SRC_COLOR,
    DstColor = DST_COLOR, OneMinusDstColor = ONE_MINUS_DST_COLOR,
    SrcAlpha = SRC_ALPHA, OneMinusSrcAlpha = ONE_MINUS_SRC_ALPHA,
    DstAlpha = DST_ALPHA, OneMinusDstAlpha = ONE_MINUS_DST_ALPHA,
    ConstantColor = CONSTANT_COLOR, OneMinusConstantColor = ONE_MINUS_CONSTANT_COLOR,
    ConstantAlpha = CONSTANT_ALPHA, OneMinusConstantAlpha = ONE_MINUS_CONSTANT_ALPHA,
    SrcAlphaSaturate = SRC_ALPHA_SATURATE, Src1Color = SRC1_COLOR, OneMinusSrc1Color = ONE_MINUS_SRC1_COLOR,
    Src1Alpha = SRC1_ALPHA, OneMinusSrc1Alpha = ONE_MINUS_SRC1_ALPHA,
}

named_enum! { BlendOperation, parse_operation, operation_name:
    Add = FUNC_ADD, Subtract = FUNC_SUBTRACT, ReverseSubtract = FUNC_REVERSE_SUBTRACT, Min = MIN, Max = MAX,
}

named_enum! { AdvancedBlend, parse_advanced, advanced_name:
    Multiply = MULTIPLY, Screen = SCREEN, Overlay = OVERLAY, Darken = DARKEN, Lighten = LIGHTEN,
    ColorDodge = COLORDODGE, ColorBurn = COLORBURN, HardLight = HARDLIGHT, SoftLight = SOFTLIGHT,
    Difference = DIFFERENCE, Exclusion = EXCLUSION,
    Hue = HSL_HUE, Saturation = HSL_SATURATION, Color = HSL_COLOR, Luminosity = HSL_LUMINOSITY,
}

named_enum! { LogicOperation, parse_logic, logic_name:
    Clear = CLEAR, And = AND, AndReverse = AND_REVERSE, Copy = COPY, AndInverted = AND_INVERTED, NoOp = NOOP,
    Xor = XOR, Or = OR, Nor = NOR, Equivalent = EQUIV, Invert = INVERT, OrReverse = OR_REVERSE,
    CopyInverted = COPY_INVERTED, OrInverted = OR_INVERTED, Nand = NAND, Set = SET,
}

named_enum! { StencilOperation, parse_stencil_operation, stencil_operation_name:
    Keep = KEEP, Zero = ZERO, Replace = REPLACE, IncrementClamp = INCR, DecrementClamp = DECR, Invert = INVERT,
    IncrementWrap = INCR_WRAP, DecrementWrap = DECR_WRAP,
}

named_enum! { PolygonMode, parse_mode, mode_name: Fill = FILL, Line = LINE, Point = POINT }
