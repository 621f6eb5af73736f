//! Runs generated vertex stages on one vertex, and checks the results against the specifications' formulas.

use vitriol_ir::{
    AssemblyStage, LegacyAttribute, LightColor, LightField, MaterialField, StateToken,
};
use vitriol_legacy::assembly::Program;
use vitriol_legacy::fixed::{LightFlags, VertexFlags, VertexKey};
use vitriol_legacy::{Evaluator, Varying};

/// A vertex at (1, 2, 3) that faces the viewer, with identity matrices and one directional light at 60 degrees.
struct Scene;

impl Evaluator for Scene {
    fn get_attribute(&self, location: u32) -> [f32; 4] {
        if location == LegacyAttribute::Normal.location() {
            [0.0, 0.0, 1.0, 1.0]
        } else {
            [1.0, 2.0, 3.0, 1.0]
        }
    }

    fn get_state(&self, token: StateToken) -> [f32; 4] {
        match token {
            StateToken::Matrix { column, .. } => [0, 1, 2, 3].map(|row| f32::from(row == column)),
            StateToken::Light(_, LightField::Direction | LightField::HalfVector) => {
                [0.75f32.sqrt(), 0.0, 0.5, 0.0]
            }
            StateToken::LightProduct(.., LightColor::Diffuse) => [1.0, 0.0, 0.0, 1.0],
            StateToken::LightProduct(.., LightColor::Specular) => [0.0, 1.0, 0.0, 1.0],
            StateToken::Material(_, MaterialField::Shininess) => [2.0, 0.0, 0.0, 1.0],
            StateToken::SceneColor(_) => [0.0, 0.0, 0.125, 0.75],
            StateToken::ProgramEnv(_, index) => [index.into(); 4],
            _ => [0.0; 4],
        }
    }
}

#[test]
fn two_sided_lighting_lights_only_side_facing_light() {
    let mut key = VertexKey {
        flags: VertexFlags::LIGHTING | VertexFlags::TWO_SIDED,
        ..VertexKey::default()
    };
    key.lights[3] = LightFlags::ENABLED;
    let results = key.evaluate_vertex(&Scene);
    assert_eq!(results[&Varying::Position], [1.0, 2.0, 3.0, 1.0]);
    assert_eq!(results[&Varying::COLOR], [0.5, 0.25, 0.125, 0.75]);
    assert_eq!(
        results[&Varying::Color {
            back: true,
            secondary: false
        }],
        [0.0, 0.0, 0.125, 0.75]
    );
}

#[test]
fn vertex_program_applies_swizzle_write_mask_and_relative_addressing() {
    let text = b"\xef\xbb\xbf!!ARBvp1.0\r\nOPTION ARB_position_invariant;\r\n
        PARAM table[] = { program.env[4..7] }; ADDRESS a; TEMP t;
        ARL a.x, vertex.position.y;
        SWZ t, vertex.position, -z, 1, 0, x;
        MOV t.z, table[a.x + 1];
        MOV result.texcoord[2], t;
        END";
    let results = Program::parse(text, AssemblyStage::Vertex, 0)
        .unwrap()
        .evaluate_vertex(&Scene);
    assert_eq!(results[&Varying::TexCoord(2)], [-3.0, 1.0, 7.0, 1.0]);
    assert_eq!(results[&Varying::Position], [1.0, 2.0, 3.0, 1.0]);
}

#[test]
fn invalid_program_reports_error_position() {
    let error = Program::parse(
        b"!!ARBfp1.0\nMOV result.color, t;\nEND",
        AssemblyStage::Fragment,
        8,
    )
    .unwrap_err();
    assert_eq!(error.offset, 29);
    assert_eq!(
        error.to_string(),
        "line 2, char 19: error: expected a declared name"
    );
}
