//! Parses bindings: `vertex.*`, `fragment.*`, `result.*`, `state.*`, `program.*` and constants.

use vitriol_ir::state_token::*;

use super::cursor::{Cursor, ParseResult};
use super::lexer::Token;
use super::{Input, Options, Output, Parameter, limits};
use crate::{MAX_PROGRAM_MATRICES, Varying};

const SIDES: &[(&str, MaterialSide)] =
    &[("front", MaterialSide::Front), ("back", MaterialSide::Back)];
const LIGHT_COLORS: &[(&str, LightColor)] = &[
    ("ambient", LightColor::Ambient),
    ("diffuse", LightColor::Diffuse),
    ("specular", LightColor::Specular),
];

impl Cursor<'_> {
    fn parse_is_secondary(&mut self) -> bool {
        self.parse_optional_member(&[("primary", false), ("secondary", true)])
            .unwrap_or(false)
    }

    fn parse_material_side(&mut self) -> MaterialSide {
        self.parse_optional_member(SIDES)
            .unwrap_or(MaterialSide::Front)
    }

    fn parse_member_name(&mut self, expected: &str) -> ParseResult<(String, usize)> {
        self.expect(b'.')?;
        let offset = self.offset;
        Ok((self.parse_word(expected, Some)?.to_owned(), offset))
    }

    /// Parses an attribute binding after `vertex` or `fragment`.
    pub fn parse_attribute_binding(&mut self, stage: AssemblyStage) -> ParseResult<Input> {
        let is_vertex = stage == AssemblyStage::Vertex;
        let (name, offset) = self.parse_member_name("an attribute")?;
        Ok(match name.as_str() {
            "position" => Input::Position,
            "color" if self.parse_is_secondary() => Input::SecondaryColor,
            "color" => Input::Color,
            "fogcoord" => Input::FogCoord,
            "texcoord" => Input::TexCoord(self.parse_optional_index(MAX_TEXTURE_COORDS)?),
            "normal" if is_vertex => Input::Normal,
            "weight" if is_vertex => self.parse_optional_index(1).map(|_| Input::Weight)?,
            "attrib" if is_vertex => Input::Generic(self.parse_index(limits::ATTRIBUTES as usize)?),
            _ => return self.error_at(offset, format!("unknown attribute '{name}'")),
        })
    }

    /// Parses a result binding after `result`.
    pub(super) fn parse_result_binding(
        &mut self,
        stage: AssemblyStage,
        options: &Options,
    ) -> ParseResult<Output> {
        let is_vertex = stage == AssemblyStage::Vertex;
        let (name, offset) = self.parse_member_name("a result")?;
        Ok(match name.as_str() {
            "position" if is_vertex && !options.position_invariant => {
                Output::Varying(Varying::Position)
            }
            "color" if is_vertex => Output::Varying(Varying::Color {
                back: self.parse_material_side() == MaterialSide::Back,
                secondary: self.parse_is_secondary(),
            }),
            "fogcoord" if is_vertex => Output::Varying(Varying::FogCoord),
            "pointsize" if is_vertex => Output::Varying(Varying::PointSize),
            "texcoord" if is_vertex => Output::Varying(Varying::TexCoord(
                self.parse_optional_index(MAX_TEXTURE_COORDS)?,
            )),
            "color" if options.draw_buffers => {
                Output::FragmentColor(self.parse_optional_index(limits::DRAW_BUFFERS as usize)?)
            }
            "color" => Output::FragmentColor(0),
            "depth" if !is_vertex => Output::Depth,
            _ => {
                return self.error_at(
                    offset,
                    format!("invalid result binding 'result.{name}' for this program"),
                );
            }
        })
    }

    /// Parses a parameter binding. A binding of several parameters is valid only if `allows_multiple` is true.
    pub(super) fn parse_parameter_binding(
        &mut self,
        stage: AssemblyStage,
        allows_multiple: bool,
    ) -> ParseResult<Vec<Parameter>> {
        let tokens = if self.eat_token(Token::Word("state")) {
            self.parse_state_binding(stage, allows_multiple)?
        } else if self.eat_token(Token::Word("program")) {
            let token = if self.parse_member(&[("env", true), ("local", false)])? {
                StateToken::ProgramEnv
            } else {
                StateToken::ProgramLocal
            };
            self.parse_index_range(limits::STORED_PARAMETERS, allows_multiple)?
                .map(|index| token(stage, index as u16))
                .collect()
        } else {
            return Ok(vec![Parameter::Constant(
                self.parse_constant()?.map(f32::to_bits),
            )]);
        };
        Ok(tokens.into_iter().map(Parameter::State).collect())
    }

    fn parse_constant(&mut self) -> ParseResult<[f32; 4]> {
        if !self.eat(b'{') {
            return Ok([self.parse_signed_float()?; 4]);
        }
        let mut value = [self.parse_signed_float()?, 0.0, 0.0, 1.0];
        for component in &mut value[1..] {
            if self.eat(b',') {
                *component = self.parse_signed_float()?;
            }
        }
        self.expect(b'}')?;
        Ok(value)
    }

    fn parse_state_binding(
        &mut self,
        stage: AssemblyStage,
        allows_multiple: bool,
    ) -> ParseResult<Vec<StateToken>> {
        let is_vertex = stage == AssemblyStage::Vertex;
        let (name, offset) = self.parse_member_name("a state item")?;
        let token = match name.as_str() {
            "matrix" => return self.parse_matrix_rows(allows_multiple),
            "material" => {
                use MaterialField::*;
                let fields = [
                    ("ambient", Ambient),
                    ("diffuse", Diffuse),
                    ("specular", Specular),
                    ("emission", Emission),
                    ("shininess", Shininess),
                ];
                StateToken::Material(self.parse_material_side(), self.parse_member(&fields)?)
            }
            "light" => StateToken::Light(self.parse_index(MAX_LIGHTS)?, self.parse_light_field()?),
            "lightmodel" if self.eat_member("ambient") => StateToken::LightModelAmbient,
            "lightmodel" => {
                let side = self.parse_material_side();
                self.parse_member(&[("scenecolor", StateToken::SceneColor(side))])?
            }
            "lightprod" => StateToken::LightProduct(
                self.parse_index(MAX_LIGHTS)?,
                self.parse_material_side(),
                self.parse_member(LIGHT_COLORS)?,
            ),
            "fog" => StateToken::Fog(
                self.parse_member(&[("color", FogField::Color), ("params", FogField::Params)])?,
            ),
            "texgen" if is_vertex => {
                let unit = self.parse_optional_index(MAX_TEXTURE_COORDS)?;
                let eye = self.parse_member(&[("eye", true), ("object", false)])?;
                let coord = self.parse_member(&[("s", 0), ("t", 1), ("r", 2), ("q", 3)])?;
                if eye {
                    StateToken::EyePlane { unit, coord }
                } else {
                    StateToken::ObjectPlane { unit, coord }
                }
            }
            "clip" if is_vertex => {
                let plane = self.parse_index(MAX_CLIP_PLANES)?;
                self.parse_member(&[("plane", StateToken::ClipPlane(plane))])?
            }
            "point" if is_vertex => StateToken::Point(self.parse_member(&[
                ("size", PointField::Size),
                ("attenuation", PointField::Attenuation),
            ])?),
            "texenv" if !is_vertex => {
                let unit = self.parse_optional_index(MAX_TEXTURE_COORDS)?;
                self.parse_member(&[("color", StateToken::TexEnvColor(unit))])?
            }
            "depth" if !is_vertex => self.parse_member(&[("range", StateToken::DepthRange)])?,
            _ => return self.error_at(offset, format!("unknown state item '{name}'")),
        };
        Ok(vec![token])
    }

    fn parse_light_field(&mut self) -> ParseResult<LightField> {
        if let Some(color) = self.parse_optional_member(LIGHT_COLORS) {
            Ok(LightField::Color(color))
        } else if self.eat_member("spot") {
            self.parse_member(&[("direction", LightField::SpotDirection)])
        } else {
            self.parse_member(&[
                ("position", LightField::Position),
                ("attenuation", LightField::Attenuation),
                ("half", LightField::HalfVector),
            ])
        }
    }

    fn parse_matrix_rows(&mut self, allows_multiple: bool) -> ParseResult<Vec<StateToken>> {
        let (name, offset) = self.parse_member_name("a matrix")?;
        let matrix = match name.as_str() {
            "modelview" => self
                .parse_optional_index(1)
                .map(|_| StateMatrix::ModelView)?,
            "projection" => StateMatrix::Projection,
            "mvp" => StateMatrix::ModelViewProjection,
            "texture" => StateMatrix::Texture(self.parse_optional_index(MAX_TEXTURE_COORDS)?),
            "program" => StateMatrix::Program(self.parse_index(MAX_PROGRAM_MATRICES)?),
            _ => return self.error_at(offset, format!("unknown matrix '{name}'")),
        };
        let forms = [
            ("inverse", MatrixForm::Inverse),
            ("transpose", MatrixForm::Transpose),
            ("invtrans", MatrixForm::InverseTranspose),
        ];
        let form = self
            .parse_optional_member(&forms)
            .unwrap_or(MatrixForm::Plain)
            .transposed();
        let rows = if self.eat_member("row") {
            self.parse_index_range(4, allows_multiple)?
        } else if allows_multiple {
            0..=3
        } else {
            return self.error_at_token(
                "a matrix binding without '.row' is only allowed in a parameter array",
            );
        };
        Ok(rows
            .map(|row| StateToken::Matrix {
                matrix,
                form,
                column: row as u8,
            })
            .collect())
    }
}
