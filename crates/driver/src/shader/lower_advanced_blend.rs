//! Implements the equations of `KHR_blend_equation_advanced` in the fragment shader, with a read of
//! the attachment.

use vitriol_ir::*;
use vitriol_pipe::AdvancedBlend;

/// Replaces the premultiplied `color` by the result of blending it with `destination`.
pub fn apply_blend(b: &Builder, color: Expr, destination: Expr, equation: AdvancedBlend) {
    let [(source, source_alpha), (destination, destination_alpha)] =
        [color, destination].map(|value| {
            let value = b.new_variable(value);
            let alpha = b.index_constant(value, 3);
            let is_clear = b.op(Op::Equal, &[alpha, b.float(0.0)]);
            (
                b.new_variable(b.select(
                    is_clear,
                    b.float_vector(&[0.0; 3]),
                    b.div(b.truncate(value, 3), alpha),
                )),
                alpha,
            )
        });

    let both = b.new_variable(b.mul(source_alpha, destination_alpha));
    let source_only = b.sub(source_alpha, both);
    let destination_only = b.sub(destination_alpha, both);
    let overlap = b.mul(
        BlendBuilder(b).apply_equation(equation, source, destination),
        both,
    );
    let rgb = b.add(
        overlap,
        b.add(
            b.mul(source, source_only),
            b.mul(destination, destination_only),
        ),
    );
    b.store(
        color,
        b.construct_vector(&[rgb, b.add(source_alpha, destination_only)]),
    );
}

/// Arithmetic on `vec3` colors that are not premultiplied.
struct BlendBuilder<'a, 'm>(&'a Builder<'m>);

impl BlendBuilder<'_, '_> {
    fn apply_equation(&self, equation: AdvancedBlend, source: Expr, destination: Expr) -> Expr {
        let b = self.0;
        let gray = |value| b.float_vector(&[value; 3]);
        let inverse = |value| b.sub(gray(1.0), value);
        let twice = |value| b.mul(value, b.float(2.0));
        let at_most = |value, limit, then, otherwise| {
            b.select(b.op(Op::LessEqual, &[value, gray(limit)]), then, otherwise)
        };
        let at_least = |value, limit, then, otherwise| {
            b.select(
                b.op(Op::GreaterEqual, &[value, gray(limit)]),
                then,
                otherwise,
            )
        };
        let capped = |value| b.op(Op::Min, &[value, gray(1.0)]);
        let product = b.mul(source, destination);
        let hard_light = |light| {
            at_most(
                light,
                0.5,
                twice(product),
                inverse(twice(b.mul(inverse(source), inverse(destination)))),
            )
        };
        match equation {
            AdvancedBlend::Multiply => product,
            AdvancedBlend::Screen => b.sub(b.add(source, destination), product),
            AdvancedBlend::Overlay => hard_light(destination),
            AdvancedBlend::HardLight => hard_light(source),
            AdvancedBlend::Darken => b.op(Op::Min, &[source, destination]),
            AdvancedBlend::Lighten => b.op(Op::Max, &[source, destination]),
            AdvancedBlend::ColorDodge => {
                let dodged = at_least(
                    source,
                    1.0,
                    gray(1.0),
                    capped(b.div(destination, inverse(source))),
                );
                at_most(destination, 0.0, gray(0.0), dodged)
            }
            AdvancedBlend::ColorBurn => {
                let burnt = at_most(
                    source,
                    0.0,
                    gray(0.0),
                    inverse(capped(b.div(inverse(destination), source))),
                );
                at_least(destination, 1.0, gray(1.0), burnt)
            }
            AdvancedBlend::SoftLight => {
                let cubic = b.add(
                    b.mul(
                        b.sub(b.mul(destination, gray(16.0)), gray(12.0)),
                        destination,
                    ),
                    gray(3.0),
                );
                let root = b.sub(b.op(Op::Sqrt, &[destination]), destination);
                let lightened = at_most(destination, 0.25, b.mul(destination, cubic), root);
                let change = at_most(
                    source,
                    0.5,
                    b.mul(destination, inverse(destination)),
                    lightened,
                );
                b.add(destination, b.mul(b.sub(twice(source), gray(1.0)), change))
            }
            AdvancedBlend::Difference => b.op(Op::Abs, &[b.sub(destination, source)]),
            AdvancedBlend::Exclusion => b.sub(b.add(source, destination), twice(product)),
            AdvancedBlend::Hue => {
                self.with_luminosity(self.with_saturation(source, destination), destination)
            }
            AdvancedBlend::Saturation => {
                self.with_luminosity(self.with_saturation(destination, source), destination)
            }
            AdvancedBlend::Color => self.with_luminosity(source, destination),
            AdvancedBlend::Luminosity => self.with_luminosity(destination, source),
        }
    }

    /// Returns the minimum and the maximum channel of `color`.
    fn get_channel_range(&self, color: Expr) -> [Expr; 2] {
        let b = self.0;
        [Op::Min, Op::Max].map(|op| {
            b.new_variable(b.op(
                op,
                &[
                    b.op(
                        op,
                        &[b.index_constant(color, 0), b.index_constant(color, 1)],
                    ),
                    b.index_constant(color, 2),
                ],
            ))
        })
    }

    fn with_saturation(&self, color: Expr, reference: Expr) -> Expr {
        let b = self.0;
        let [min_channel, max_channel] = self.get_channel_range(color);
        let [reference_min, reference_max] = self.get_channel_range(reference);
        let scaled = b.div(
            b.mul(
                b.sub(color, min_channel),
                b.sub(reference_max, reference_min),
            ),
            b.sub(max_channel, min_channel),
        );
        b.new_variable(b.select(
            b.op(Op::Greater, &[max_channel, min_channel]),
            scaled,
            b.float_vector(&[0.0; 3]),
        ))
    }

    /// Shifts `color` to the luminosity of `reference`, and then scales it toward that gray until
    /// it is in range.
    fn with_luminosity(&self, color: Expr, reference: Expr) -> Expr {
        let b = self.0;
        let luminosity = |color| b.new_variable(b.dot(color, b.float_vector(&[0.30, 0.59, 0.11])));
        let gray = luminosity(reference);
        let color = b.new_variable(b.add(color, b.sub(gray, luminosity(color))));
        for ((extreme, bound), comparison) in self
            .get_channel_range(color)
            .into_iter()
            .zip([0.0, 1.0])
            .zip([Op::Less, Op::Greater])
        {
            b.if_then(b.op(comparison, &[extreme, b.float(bound)]), || {
                let scale = b.div(b.sub(b.float(bound), gray), b.sub(extreme, gray));
                b.store(color, b.add(b.mul(b.sub(color, gray), scale), gray));
            });
        }
        color
    }
}
