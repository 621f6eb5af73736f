//! The fixed-function fragment stage: texture environments, color sum and fog.

use vitriol_ir::*;

use super::{CombineArgument, CombineFunction, CombineSource, Combiner, FragmentKey};
use crate::Varying;
use crate::pixel_rectangle::Image;
use crate::shader::{ShaderBuilder, get_required_length, iter_occupied_indices};

/// Creates a fragment stage that reads every legacy varying, so that the linker keeps all outputs of the previous
/// stage for transform feedback.
pub fn create_varying_consumer() -> Module {
    ShaderBuilder::build_module(Stage::Fragment, MAX_TEXTURE_COORDS as u32, |b| {
        let sets = (0..MAX_TEXTURE_COORDS as u8).map(Varying::TexCoord);
        let varyings = sets.chain([Varying::SECONDARY_COLOR, Varying::FogCoord]);
        b.write_fragment_color(
            varyings.fold(b.read_varying(Varying::COLOR), |sum, varying| {
                b.add(sum, b.read_varying(varying))
            }),
        );
    })
}

impl FragmentKey {
    pub fn to_module(&self) -> Module {
        ShaderBuilder::build_module(
            Stage::Fragment,
            get_required_length(iter_occupied_indices(&self.units)),
            |shader| self.build_main(shader),
        )
    }

    fn build_main(&self, b: &ShaderBuilder) {
        let image = self.image.map(|kind| Image::read(b, kind));
        let primary = image
            .and_then(Image::get_color)
            .unwrap_or_else(|| b.read_varying(Varying::COLOR));
        let texel = |unit: usize| {
            let coordinate = || b.read_varying(Varying::TexCoord(unit as u8));
            self.units[unit]
                .map(|key| b.sample_texture(unit as u8, key.texture, coordinate(), true, None))
        };
        let texels: [_; MAX_TEXTURE_COORDS] = std::array::from_fn(texel);
        let mut color = primary;
        for (unit, key) in (0..).zip(self.units) {
            let Some(key) = key else { continue };
            let source = |source| match source {
                CombineSource::Previous => color,
                CombineSource::Texture(unit) => {
                    texels[usize::from(unit)].unwrap_or_else(|| b.zero(Type::VEC4))
                }
                CombineSource::Constant => b.load_state(StateToken::TexEnvColor(unit)),
                CombineSource::PrimaryColor => primary,
                CombineSource::Zero => b.zero(Type::VEC4),
                CombineSource::One => b.float_vector(&[1.0; 4]),
            };
            let rgb = self.apply_combiner(b, key.rgb, &source);
            color = match key.rgb.function {
                CombineFunction::Dot3Rgba => rgb,
                _ => b.snapshot(b.construct_vector(&[
                    b.xyz(rgb),
                    b.w(self.apply_combiner(b, key.alpha, &source)),
                ])),
            };
        }
        if self.color_sum {
            color = b.construct_vector(&[
                b.add(
                    b.xyz(color),
                    b.xyz(b.read_varying(Varying::SECONDARY_COLOR)),
                ),
                b.w(color),
            ]);
        }
        if let Some(mode) = self.fog {
            color = b.apply_fog(mode, self.clamp_color(b, color));
        }
        b.write_fragment_color(color);
        if let Some(image) = image {
            image.finish_fragment(b);
        }
    }

    fn clamp_color(&self, b: &ShaderBuilder, color: Expr) -> Expr {
        if self.unclamped {
            color
        } else {
            b.saturate(color)
        }
    }

    /// Applies a combiner to all four components.
    fn apply_combiner(
        &self,
        b: &ShaderBuilder,
        combiner: Combiner,
        source: &dyn Fn(CombineSource) -> Expr,
    ) -> Expr {
        use CombineFunction::*;
        let argument = |index: usize| {
            let CombineArgument {
                source: from,
                alpha,
                complement,
            } = combiner.arguments[index];
            let value = if alpha {
                b.splat(b.w(source(from)), 4)
            } else {
                source(from)
            };
            if complement {
                b.sub(b.float(1.0), value)
            } else {
                value
            }
        };
        let product = |first, second| b.mul(argument(first), argument(second));
        let subtract_half = |value| b.sub(value, b.float(0.5));
        let value = match combiner.function {
            Replace => argument(0),
            Modulate => product(0, 1),
            Add | AddSigned => b.add(argument(0), argument(1)),
            Interpolate => b.op(Op::Mix, &[argument(1), argument(0), argument(2)]),
            Subtract => b.sub(argument(0), argument(1)),
            Dot3Rgb | Dot3Rgba => {
                let [first, second] = [0, 1].map(|index| subtract_half(b.xyz(argument(index))));
                b.splat(b.mul(b.dot(first, second), b.float(4.0)), 4)
            }
            ModulateAdd | ModulateSignedAdd => b.add(product(0, 2), argument(1)),
            ModulateSubtract => b.sub(product(0, 2), argument(1)),
            AddProducts | AddProductsSigned => b.add(product(0, 1), product(2, 3)),
        };
        let is_signed = matches!(
            combiner.function,
            AddSigned | ModulateSignedAdd | AddProductsSigned
        );
        let value = if is_signed {
            subtract_half(value)
        } else {
            value
        };
        b.snapshot(match (combiner.function, combiner.shift) {
            (Replace | Modulate | Interpolate, 0) => value,
            (_, shift) => self.clamp_color(b, b.mul(value, b.float(f32::from(1u8 << shift)))),
        })
    }
}
