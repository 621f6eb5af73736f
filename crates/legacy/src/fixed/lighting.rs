//! Generates the fixed-function lighting equation.

use vitriol_ir::*;

use super::vertex::VertexBuilder;
use super::{LightFlags, MaterialSet, VertexFlags};
use crate::Varying;

/// The per-vertex terms of one light, which the front and back sides share.
struct LightTerms {
    light: u8,
    /// The dot product of the normal and the light direction.
    diffuse: Expr,
    /// The dot product of the normal and the half-angle vector.
    specular: Expr,
    /// The product of the distance attenuation and the spotlight attenuation.
    attenuation: Option<Expr>,
}

impl VertexBuilder<'_, '_> {
    pub fn build_lighting(&self) {
        let lights = (0..)
            .zip(self.key.lights)
            .filter(|(_, flags)| flags.contains(LightFlags::ENABLED));
        let light_terms: Vec<_> = lights
            .map(|(light, flags)| self.build_light_terms(light, flags))
            .collect();
        self.build_side_lighting(MaterialSide::Front, &light_terms);
        if self.has_flag(VertexFlags::TWO_SIDED) {
            self.build_side_lighting(MaterialSide::Back, &light_terms);
        }
    }

    fn build_light_terms(&self, light: u8, flags: LightFlags) -> LightTerms {
        let b = self.b;
        let state = |field| b.load_state(StateToken::Light(light, field));
        let dehomogenize = |homogeneous| b.div(b.xyz(homogeneous), b.w(homogeneous));
        let positional = flags.contains(LightFlags::POSITIONAL);
        let mut attenuation = None;
        let direction = if positional {
            let offset = b.snapshot(b.sub(
                dehomogenize(state(LightField::Position)),
                dehomogenize(self.get_eye_position()),
            ));
            if flags.contains(LightFlags::ATTENUATED) {
                let falloff = self
                    .build_quadratic(state(LightField::Attenuation), b.unary(Op::Length, offset));
                attenuation = Some(b.div(b.float(1.0), falloff));
            }
            b.normalize_or_zero(offset)
        } else {
            b.xyz(state(LightField::Direction))
        };
        if flags.contains(LightFlags::SPOT) {
            let axis = state(LightField::UnitSpotDirection);
            let cosine = b.snapshot(b.unary(Op::Negate, b.dot(direction, b.xyz(axis))));
            let inside = b.op(Op::GreaterEqual, &[cosine, b.w(axis)]);
            let spot = b.select(
                inside,
                b.lighting_pow(cosine, b.w(state(LightField::Attenuation))),
                b.float(0.0),
            );
            attenuation = Some(attenuation.map_or(spot, |attenuation| b.mul(attenuation, spot)));
        }
        let half = if self.has_flag(VertexFlags::LOCAL_VIEWER) {
            b.normalize_or_zero(b.sub(
                direction,
                b.normalize_or_zero(dehomogenize(self.get_eye_position())),
            ))
        } else if positional {
            b.normalize_or_zero(b.add(direction, b.float_vector(&[0.0, 0.0, 1.0])))
        } else {
            b.xyz(state(LightField::HalfVector))
        };
        let [diffuse, specular] =
            [direction, half].map(|vector| b.snapshot(b.dot(self.get_eye_normal(), vector)));
        LightTerms {
            light,
            diffuse,
            specular,
            attenuation: attenuation.map(|attenuation| b.snapshot(attenuation)),
        }
    }

    /// Returns a material property if it is specified per vertex, through `glColorMaterial` or an attribute.
    fn load_per_vertex_material(&self, side: MaterialSide, field: MaterialField) -> Option<Expr> {
        if self.key.color_material.contains(side, field) {
            return Some(self.b.load_factored_color());
        }
        let location =
            MaterialSet::get_attribute_location(MaterialSet::get_property_index(side, field));
        self.key
            .vertex_material
            .contains(side, field)
            .then(|| self.b.load_generic_attribute(location))
    }

    fn load_material(&self, side: MaterialSide, field: MaterialField) -> Expr {
        self.load_per_vertex_material(side, field)
            .unwrap_or_else(|| self.b.load_state(StateToken::Material(side, field)))
    }

    fn load_light_product(&self, light: u8, side: MaterialSide, color: LightColor) -> Expr {
        let b = self.b;
        b.xyz(match self.load_per_vertex_material(side, color.into()) {
            Some(material) => b.mul(
                material,
                b.load_state(StateToken::Light(light, LightField::Color(color))),
            ),
            None => b.load_state(StateToken::LightProduct(light, side, color)),
        })
    }

    fn build_side_lighting(&self, side: MaterialSide, light_terms: &[LightTerms]) {
        use MaterialField::{Ambient, Diffuse, Emission, Shininess};
        let b = self.b;
        let back = side == MaterialSide::Back;
        let (mut primary, alpha) = if [Emission, Ambient, Diffuse]
            .iter()
            .any(|&field| self.load_per_vertex_material(side, field).is_some())
        {
            let ambient = b.mul(
                self.load_material(side, Ambient),
                b.load_state(StateToken::LightModelAmbient),
            );
            (
                b.xyz(b.add(self.load_material(side, Emission), ambient)),
                b.w(self.load_material(side, Diffuse)),
            )
        } else {
            let scene = b.load_state(StateToken::SceneColor(side));
            (b.xyz(scene), b.w(scene))
        };
        let mut secondary = b.zero(Type::VEC3);
        let facing = |cosine| {
            if back {
                b.unary(Op::Negate, cosine)
            } else {
                cosine
            }
        };
        for terms in light_terms {
            let product = |color| self.load_light_product(terms.light, side, color);
            let scaled = |value| {
                terms
                    .attenuation
                    .map_or(value, |attenuation| b.mul(value, attenuation))
            };
            let cosine = facing(terms.diffuse);
            let diffuse = b.mul(product(LightColor::Diffuse), b.max_with_zero(cosine));
            primary = b.snapshot(b.add(
                primary,
                scaled(b.add(product(LightColor::Ambient), diffuse)),
            ));
            let highlight = b.lighting_pow(
                facing(terms.specular),
                b.index_constant(self.load_material(side, Shininess), 0),
            );
            let highlight = scaled(b.select(b.is_positive(cosine), highlight, b.float(0.0)));
            secondary =
                b.snapshot(b.add(secondary, b.mul(product(LightColor::Specular), highlight)));
        }
        if !self.has_flag(VertexFlags::SEPARATE_SPECULAR) {
            primary = b.add(primary, secondary);
            secondary = b.zero(Type::VEC3);
        }
        b.write_varying(
            Varying::Color {
                back,
                secondary: false,
            },
            b.construct_vector(&[primary, alpha]),
        );
        if self.has_flag(VertexFlags::SECONDARY_COLOR) {
            b.write_varying(
                Varying::Color {
                    back,
                    secondary: true,
                },
                b.extend_to_vec4(secondary),
            );
        }
    }
}
