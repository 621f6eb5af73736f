//! The fixed-function vertex stage.

use std::cell::OnceCell;

use vitriol_ir::*;

use super::{FogSource, TexCoordKey, TexGenMode, VertexFlags, VertexKey};
use crate::shader::{ShaderBuilder, get_required_length, iter_occupied_indices};
use crate::{Evaluator, Varying, VertexResults};

impl VertexKey {
    pub fn to_module(&self) -> Module {
        ShaderBuilder::build_module(
            Stage::Vertex,
            get_required_length(iter_occupied_indices(&self.tex_coords)),
            |shader| self.build_main(shader),
        )
    }

    pub fn evaluate_vertex(&self, inputs: &dyn Evaluator) -> VertexResults {
        ShaderBuilder::evaluate_vertex(inputs, |shader| self.build_main(shader))
    }

    fn build_main(&self, b: &ShaderBuilder) {
        let vertex = VertexBuilder {
            b,
            key: self,
            eye: OnceCell::new(),
            normal: OnceCell::new(),
        };
        b.write_varying(
            Varying::Position,
            b.transform_position(StateMatrix::ModelViewProjection),
        );
        if vertex.has_flag(VertexFlags::CLIP_VERTEX) {
            b.write_varying(Varying::ClipVertex, vertex.get_eye_position());
        }
        if vertex.has_flag(VertexFlags::LIGHTING) {
            vertex.build_lighting();
        } else {
            b.write_varying(Varying::COLOR, b.load_factored_color());
            if vertex.has_flag(VertexFlags::SECONDARY_COLOR) {
                b.write_varying(
                    Varying::SECONDARY_COLOR,
                    b.load_attribute(LegacyAttribute::SecondaryColor),
                );
            }
        }
        if let Some(source) = self.fog {
            b.write_varying(Varying::FogCoord, vertex.build_fog_coordinate(source));
        }
        for (set, key) in (0..).zip(self.tex_coords) {
            if let Some(key) = key {
                b.write_varying(Varying::TexCoord(set), vertex.build_tex_coord(set, key));
            }
        }
        if self.flags.intersects(VertexFlags::WRITES_POINT_SIZE) {
            b.write_varying(Varying::PointSize, vertex.build_point_size());
        }
    }
}

/// Builds the fixed-function vertex stage. The eye-space position and normal are computed on first use.
pub(super) struct VertexBuilder<'a, 'm> {
    pub b: &'a ShaderBuilder<'m>,
    pub key: &'a VertexKey,
    eye: OnceCell<Expr>,
    normal: OnceCell<Expr>,
}

impl VertexBuilder<'_, '_> {
    pub fn has_flag(&self, flag: VertexFlags) -> bool {
        self.key.flags.contains(flag)
    }

    pub fn get_eye_position(&self) -> Expr {
        *self.eye.get_or_init(|| {
            self.b
                .snapshot(self.b.transform_position(StateMatrix::ModelView))
        })
    }

    pub fn get_eye_normal(&self) -> Expr {
        let b = self.b;
        *self.normal.get_or_init(|| {
            let matrix = b.load_matrix(StateMatrix::ModelView, MatrixForm::InverseTranspose, 3);
            let normal = b.mul(matrix, b.xyz(b.load_attribute(LegacyAttribute::Normal)));
            if self.has_flag(VertexFlags::NORMALIZE) {
                b.normalize_or_zero(normal)
            } else if self.has_flag(VertexFlags::RESCALE_NORMAL) {
                b.snapshot(b.mul(
                    normal,
                    b.index_constant(b.load_state(StateToken::NormalScale), 0),
                ))
            } else {
                b.snapshot(normal)
            }
        })
    }

    /// The distance from the eye, in eye coordinates.
    fn build_eye_distance(&self) -> Expr {
        self.b
            .unary(Op::Length, self.b.xyz(self.get_eye_position()))
    }

    /// The approximation of [`Self::build_eye_distance`] that the specification allows for fog.
    fn build_eye_depth(&self) -> Expr {
        self.b
            .unary(Op::Abs, self.b.index_constant(self.get_eye_position(), 2))
    }

    fn build_fog_coordinate(&self, source: FogSource) -> Expr {
        let b = self.b;
        match source {
            FogSource::Attribute => {
                b.index_constant(b.load_attribute(LegacyAttribute::FogCoord), 0)
            }
            FogSource::AbsoluteEyeDepth => self.build_eye_depth(),
            FogSource::EyeDepth => b.index_constant(self.get_eye_position(), 2),
            FogSource::Radial => self.build_eye_distance(),
        }
    }

    /// `a + b d + c d²`, for the first three components of `coefficients`.
    pub fn build_quadratic(&self, coefficients: Expr, distance: Expr) -> Expr {
        let b = self.b;
        let distance = b.snapshot(distance);
        b.dot(
            b.xyz(coefficients),
            b.construct_vector(&[b.float(1.0), distance, b.mul(distance, distance)]),
        )
    }

    fn build_point_size(&self) -> Expr {
        let b = self.b;
        let state = b.load_state(StateToken::Point(PointField::Size));
        let from_attribute = self.has_flag(VertexFlags::POINT_SIZE_ATTRIBUTE);
        let mut size = b.index_constant(
            if from_attribute {
                b.load_attribute(LegacyAttribute::PointSize)
            } else {
                state
            },
            0,
        );
        if self.has_flag(VertexFlags::POINT_ATTENUATION) {
            let attenuation = self.build_quadratic(
                b.load_state(StateToken::Point(PointField::Attenuation)),
                self.build_eye_distance(),
            );
            size = b.mul(size, b.unary(Op::InverseSqrt, attenuation));
        }
        b.op(
            Op::Min,
            &[
                b.op(Op::Max, &[size, b.index_constant(state, 1)]),
                b.index_constant(state, 2),
            ],
        )
    }

    fn build_tex_coord(&self, unit: u8, key: TexCoordKey) -> Expr {
        let b = self.b;
        let reflection = OnceCell::new();
        let reflection = || {
            *reflection.get_or_init(|| {
                b.snapshot(b.op(
                    Op::Reflect,
                    &[
                        b.normalize_or_zero(b.xyz(self.get_eye_position())),
                        self.get_eye_normal(),
                    ],
                ))
            })
        };
        let attribute = || b.load_attribute(LegacyAttribute::TexCoord(unit));
        let component = |coord: u8| match key.generated[usize::from(coord)] {
            None => b.index_constant(attribute(), coord.into()),
            Some(TexGenMode::ObjectLinear) => b.dot(
                b.load_state(StateToken::ObjectPlane { unit, coord }),
                b.load_attribute(LegacyAttribute::Position),
            ),
            Some(TexGenMode::EyeLinear) => b.dot(
                b.load_state(StateToken::EyePlane { unit, coord }),
                self.get_eye_position(),
            ),
            Some(TexGenMode::NormalMap) => b.index_constant(self.get_eye_normal(), coord.into()),
            Some(TexGenMode::ReflectionMap) => b.index_constant(reflection(), coord.into()),
            Some(TexGenMode::SphereMap) => {
                let on_sphere =
                    b.normalize_or_zero(b.add(reflection(), b.float_vector(&[0.0, 0.0, 1.0])));
                b.add(
                    b.mul(b.index_constant(on_sphere, coord.into()), b.float(0.5)),
                    b.float(0.5),
                )
            }
        };
        let coordinate = if key.generated == [None; 4] {
            attribute()
        } else {
            b.construct_vector(&[0, 1, 2, 3].map(component))
        };
        if key.transformed {
            b.mul(
                b.load_matrix(StateMatrix::Texture(unit), MatrixForm::Plain, 4),
                coordinate,
            )
        } else {
            coordinate
        }
    }
}
