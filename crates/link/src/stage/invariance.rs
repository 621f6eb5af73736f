//! Makes the position invariant in vertex stages that apply the fixed-function transformation.

use vitriol_ir::{BuiltIn, Stage, StateMatrix, StateToken, Storage};

use crate::StageCode;

/// Fixed function, `ftransform` and `ARB_position_invariant` must all compute the same position,
/// and Vulkan guarantees that only for outputs with the `Invariant` decoration. All three read the
/// model-view-projection matrix. So do shaders that multiply by it explicitly, which applications
/// also combine with fixed function in multipass rendering.
pub fn make_transformed_position_invariant(code: &mut StageCode) {
    let is_position_matrix = |token: &StateToken| {
        matches!(
            token,
            StateToken::Matrix {
                matrix: StateMatrix::ModelViewProjection,
                ..
            }
        )
    };
    let module = &mut code.module;
    if module.stage == Stage::Vertex
        && code.default_block.state.iter().any(is_position_matrix)
        && let Some(position) = module.find_built_in(BuiltIn::Position, Storage::Output)
    {
        module.globals[position].qualifiers.invariant = true;
    }
}
