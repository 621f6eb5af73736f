//! The IR builder for generated shaders: legacy inputs and outputs, GL state, texture lookups and fog.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use vitriol_ir::*;

use crate::{FogMode, TextureTarget, TextureUse};

/// A legacy output of a vertex stage. Each one is treated as a `vec4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Varying {
    Position,
    ClipVertex,
    PointSize,
    Color { back: bool, secondary: bool },
    FogCoord,
    TexCoord(u8),
}

impl Varying {
    pub const COLOR: Self = Self::Color {
        back: false,
        secondary: false,
    };
    pub const SECONDARY_COLOR: Self = Self::Color {
        back: false,
        secondary: true,
    };
}

pub type VertexResults = BTreeMap<Varying, [f32; 4]>;

/// Supplies the attributes and state for evaluating a vertex stage on the CPU.
pub trait Evaluator {
    fn get_attribute(&self, location: u32) -> [f32; 4];
    fn get_state(&self, token: StateToken) -> [f32; 4];
}

pub(crate) struct ShaderBuilder<'a> {
    builder: Builder<'a>,
    evaluator: Option<&'a dyn Evaluator>,
    /// The length of `gl_TexCoord`.
    tex_coord_count: u32,
    results: RefCell<VertexResults>,
}

impl<'a> Deref for ShaderBuilder<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> ShaderBuilder<'a> {
    fn new(
        module: &'a mut Module,
        evaluator: Option<&'a dyn Evaluator>,
        tex_coord_count: u32,
    ) -> Self {
        Self {
            builder: Builder::new_main(module),
            evaluator,
            tex_coord_count,
            results: RefCell::default(),
        }
    }

    /// Builds a module for `stage` that uses only the first `tex_coord_count` texture coordinate sets.
    pub fn build_module(
        stage: Stage,
        tex_coord_count: u32,
        build: impl FnOnce(&ShaderBuilder),
    ) -> Module {
        let mut module = Module::new(stage);
        module.info.compatibility = true;
        build(&ShaderBuilder::new(&mut module, None, tex_coord_count));
        module
    }

    pub fn evaluate_vertex(
        evaluator: &dyn Evaluator,
        build: impl FnOnce(&ShaderBuilder),
    ) -> VertexResults {
        let mut module = Module::new(Stage::Vertex);
        let shader = ShaderBuilder::new(&mut module, Some(evaluator), 0);
        build(&shader);
        shader.results.into_inner()
    }

    pub fn load_state(&self, token: StateToken) -> Expr {
        match self.evaluator {
            Some(evaluator) => self.float_vector(&evaluator.get_state(token)),
            None => self.builder.state_uniform(token),
        }
    }

    /// Returns an array of state vectors that can be indexed dynamically.
    pub fn load_state_array(&self, name: &str, state: Vec<StateToken>) -> Expr {
        let ty = Type::array(Type::VEC4, state.len() as u32);
        match self.evaluator {
            Some(_) => self.construct(
                ty,
                &state
                    .into_iter()
                    .map(|token| self.load_state(token))
                    .collect::<Vec<_>>(),
            ),
            None => self.global(self.add_global(Global {
                state,
                ..Global::new(name, ty, Storage::Uniform)
            })),
        }
    }

    /// Returns the upper left `size` x `size` submatrix of a state matrix.
    pub fn load_matrix(&self, matrix: StateMatrix, form: MatrixForm, size: u8) -> Expr {
        let tokens = StateToken::matrix_columns(matrix, form)
            .into_iter()
            .take(size.into());
        let columns: Vec<_> = tokens
            .map(|token| self.truncate(self.load_state(token), size))
            .collect();
        self.construct(Type::matrix(Scalar::Float, size, size), &columns)
    }

    /// Returns the vertex position multiplied by `matrix`.
    pub fn transform_position(&self, matrix: StateMatrix) -> Expr {
        self.mul(
            self.load_matrix(matrix, MatrixForm::Plain, 4),
            self.load_attribute(LegacyAttribute::Position),
        )
    }

    pub fn load_attribute(&self, attribute: LegacyAttribute) -> Expr {
        match self.evaluator {
            Some(_) => self.load_generic_attribute(attribute.location()),
            None => self.built_in(
                BuiltIn::Attribute(attribute),
                Storage::Input,
                &format!("gl_{attribute:?}Attribute"),
                Type::VEC4,
            ),
        }
    }

    /// Returns the primary color of the vertex: see [`StateToken::ColorFactor`].
    pub fn load_factored_color(&self) -> Expr {
        let attribute = self.load_attribute(LegacyAttribute::Color);
        match self.evaluator {
            Some(_) => attribute,
            None => self.mul(attribute, self.load_state(StateToken::ColorFactor)),
        }
    }

    /// Returns the generic vertex attribute at `location`.
    pub fn load_generic_attribute(&self, location: u32) -> Expr {
        match self.evaluator {
            Some(evaluator) => self.float_vector(&evaluator.get_attribute(location)),
            None => {
                let qualifiers = Qualifiers {
                    location: Some(location),
                    ..Qualifiers::default()
                };
                self.find_or_add_global(
                    Global::new(format!("attribute{location}"), Type::VEC4, Storage::Input)
                        .with_qualifiers(qualifiers),
                )
            }
        }
    }

    /// Returns the existing global with the name of `global`, or adds `global` to the module.
    pub fn find_or_add_global(&self, global: Global) -> Expr {
        let existing = self
            .module()
            .globals
            .find(|other| other.name == global.name);
        self.global(existing.unwrap_or_else(|| self.add_global(global)))
    }

    /// Returns the l-value of a built-in output.
    pub fn declare_output(&self, built_in: BuiltIn, name: &str, ty: Type) -> Expr {
        let qualifiers = Qualifiers {
            built_in: Some(built_in),
            ..Qualifiers::default()
        };
        self.find_or_add_global(Global {
            assigned: true,
            ..Global::new(name, ty, Storage::Output).with_qualifiers(qualifiers)
        })
    }

    fn declare_varying(&self, varying: Varying, storage: Storage) -> Expr {
        let is_input = storage == Storage::Input;
        let (built_in, name, ty) = match varying {
            Varying::Position if is_input => (BuiltIn::FragCoord, "gl_FragCoord", Type::VEC4),
            Varying::Position => (BuiltIn::Position, "gl_Position", Type::VEC4),
            Varying::ClipVertex => (BuiltIn::ClipVertex, "gl_ClipVertex", Type::VEC4),
            Varying::PointSize => (BuiltIn::PointSize, "gl_PointSize", Type::FLOAT),
            Varying::FogCoord => (BuiltIn::FogFragCoord, "gl_FogFragCoord", Type::FLOAT),
            Varying::TexCoord(_) => (
                BuiltIn::TexCoord,
                "gl_TexCoord",
                Type::array(Type::VEC4, self.tex_coord_count),
            ),
            Varying::Color { back, secondary } => match (back, secondary) {
                (false, false) => (
                    BuiltIn::FrontColor,
                    if is_input {
                        "gl_Color"
                    } else {
                        "gl_FrontColor"
                    },
                    Type::VEC4,
                ),
                (false, true) if is_input => (
                    BuiltIn::FrontSecondaryColor,
                    "gl_SecondaryColor",
                    Type::VEC4,
                ),
                (false, true) => (
                    BuiltIn::FrontSecondaryColor,
                    "gl_FrontSecondaryColor",
                    Type::VEC4,
                ),
                (true, false) => (BuiltIn::BackColor, "gl_BackColor", Type::VEC4),
                (true, true) => (
                    BuiltIn::BackSecondaryColor,
                    "gl_BackSecondaryColor",
                    Type::VEC4,
                ),
            },
        };
        let lvalue = if is_input {
            self.built_in(built_in, storage, name, ty)
        } else {
            self.declare_output(built_in, name, ty)
        };
        if let Varying::TexCoord(set) = varying {
            self.index_constant(lvalue, set.into())
        } else {
            lvalue
        }
    }

    /// Reads `varying` in a fragment stage. [`Varying::Position`] is `gl_FragCoord`.
    pub fn read_varying(&self, varying: Varying) -> Expr {
        self.extend_to_vec4(self.declare_varying(varying, Storage::Input))
    }

    pub fn write_varying(&self, varying: Varying, value: Expr) {
        if self.evaluator.is_none() {
            let lvalue = self.declare_varying(varying, Storage::Output);
            self.store(
                lvalue,
                self.truncate(value, self.type_of(lvalue).row_count()),
            );
        } else if let Some(constant) = self.constant_value(self.extend_to_vec4(value)) {
            let components =
                std::array::from_fn(|index| constant.components()[index].to_f64() as f32);
            self.results.borrow_mut().insert(varying, components);
        }
    }

    pub fn write_fragment_color(&self, color: Expr) {
        self.store(
            self.declare_output(BuiltIn::FragColor, "gl_FragColor", Type::VEC4),
            color,
        );
    }

    /// Fills the missing components from (0, 0, 0, 1).
    pub fn extend_to_vec4(&self, value: Expr) -> Expr {
        match usize::from(self.type_of(value).row_count()) {
            4 => value,
            size => {
                self.construct_vector(&[value, self.float_vector(&[0.0, 0.0, 0.0, 1.0][size..])])
            }
        }
    }

    /// Returns `register` with the components in `mask` replaced by those of `value`. A scalar `value` is replicated.
    pub fn apply_write_mask(&self, register: Expr, value: Expr, mask: [bool; 4]) -> Expr {
        let value = self.snapshot(if self.type_of(value).is_scalar() {
            self.splat(value, 4)
        } else {
            value
        });
        let pick = |index: u32| {
            self.index_constant(
                if mask[index as usize] {
                    value
                } else {
                    register
                },
                index,
            )
        };
        if mask == [true; 4] {
            value
        } else {
            self.snapshot(self.construct_vector(&[0, 1, 2, 3].map(pick)))
        }
    }

    pub fn xyz(&self, value: Expr) -> Expr {
        self.truncate(value, 3)
    }

    pub fn w(&self, value: Expr) -> Expr {
        self.index_constant(value, 3)
    }

    pub fn unary(&self, op: Op, value: Expr) -> Expr {
        self.op(op, &[value])
    }

    pub fn is_positive(&self, value: Expr) -> Expr {
        self.op(Op::Greater, &[value, self.float(0.0)])
    }

    pub fn max_with_zero(&self, value: Expr) -> Expr {
        self.op(Op::Max, &[value, self.float(0.0)])
    }

    /// Normalizes `vector`. A zero vector stays zero, whereas `normalize` would return NaNs.
    pub fn normalize_or_zero(&self, vector: Expr) -> Expr {
        let vector = self.snapshot(vector);
        let square = self.op(
            Op::Max,
            &[self.dot(vector, vector), self.float(f32::MIN_POSITIVE)],
        );
        self.snapshot(self.mul(vector, self.unary(Op::InverseSqrt, square)))
    }

    /// `pow` as the lighting equation defines it: a negative `base` is clamped to zero, and a zero `exponent` gives one.
    pub fn lighting_pow(&self, base: Expr, exponent: Expr) -> Expr {
        let base = self.snapshot(base);
        let zero_base_result = self.convert(
            self.op(Op::Equal, &[exponent, self.float(0.0)]),
            Scalar::Float,
        );
        self.select(
            self.is_positive(base),
            self.op(Op::Pow, &[base, exponent]),
            zero_base_result,
        )
    }

    pub fn declare_sampler(&self, name: String, unit: u8, usage: TextureUse) -> Expr {
        let dimension = match usage.target {
            TextureTarget::D1 => Dimension::D1,
            TextureTarget::D2 => Dimension::D2,
            TextureTarget::Rectangle => Dimension::Rect,
            TextureTarget::D3 => Dimension::D3,
            TextureTarget::Cube => Dimension::Cube,
        };
        let ty = Type::Sampler(ImageType {
            shadow: usage.shadow,
            ..ImageType::new(dimension)
        });
        let qualifiers = Qualifiers {
            binding: Some(unit.into()),
            ..Qualifiers::default()
        };
        self.find_or_add_global(Global::new(name, ty, Storage::Uniform).with_qualifiers(qualifiers))
    }

    /// Samples texture unit `unit` at `coordinate` (s, t, r, q).
    pub fn sample_texture(
        &self,
        unit: u8,
        usage: TextureUse,
        coordinate: Expr,
        project: bool,
        bias: Option<Expr>,
    ) -> Expr {
        let sampler = self.declare_sampler(format!("texture{unit}"), unit, usage);
        let size = self
            .type_of(sampler)
            .as_image()
            .map_or(2, ImageType::coordinate_count);
        self.snapshot(self.texture(Texture {
            depth_mode: usage.shadow,
            projector: (project && usage.target != TextureTarget::Cube).then(|| self.w(coordinate)),
            reference: usage.shadow.then(|| self.index_constant(coordinate, 2)),
            bias: bias.filter(|_| usage.target != TextureTarget::Rectangle),
            ..Texture::new(
                TextureOp::Sample,
                sampler,
                Some(self.truncate(coordinate, size)),
            )
        }))
    }

    pub fn apply_fog(&self, mode: FogMode, color: Expr) -> Expr {
        let color = self.snapshot(color);
        let distance = self.declare_varying(Varying::FogCoord, Storage::Input);
        let parameters = self.load_state(StateToken::Fog(FogField::Params));
        let depth = self.mul(self.index_constant(parameters, 0), distance);
        let factor = match mode {
            FogMode::Linear => self.mul(
                self.sub(self.index_constant(parameters, 2), distance),
                self.w(parameters),
            ),
            FogMode::Exp => self.unary(Op::Exp, self.unary(Op::Negate, depth)),
            FogMode::Exp2 => self.unary(Op::Exp, self.unary(Op::Negate, self.mul(depth, depth))),
        };
        let fog_color = self.xyz(self.load_state(StateToken::Fog(FogField::Color)));
        self.construct_vector(&[
            self.op(
                Op::Mix,
                &[fog_color, self.xyz(color), self.saturate(factor)],
            ),
            self.w(color),
        ])
    }
}

/// Returns the minimum array length for which all `indices` are in bounds.
pub(crate) fn get_required_length(indices: impl IntoIterator<Item = usize>) -> u32 {
    indices.into_iter().max().map_or(0, |last| last as u32 + 1)
}

/// Iterates over the indices of the `Some` entries.
pub(crate) fn iter_occupied_indices<T>(entries: &[Option<T>]) -> impl Iterator<Item = usize> {
    entries
        .iter()
        .enumerate()
        .filter_map(|(index, entry)| entry.as_ref().map(|_| index))
}
