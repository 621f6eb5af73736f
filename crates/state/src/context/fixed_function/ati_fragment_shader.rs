//! The binding, constants and open definition of `ATI_fragment_shader`.

use std::sync::Arc;

use glam::Vec4;
use vitriol_legacy::ati::{CONSTANTS, Program};

use crate::core::Handle;
use crate::objects::Shared;
use crate::objects::arb_program::AtiShader;

pub struct AtiShaderState {
    pub enabled: bool,
    pub constants: [Vec4; CONSTANTS],
    /// `bound` and `default` (shader 0) each hold a reference.
    pub(crate) bound: Handle<AtiShader>,
    pub(crate) default: Handle<AtiShader>,
    /// The shader being defined between `glBeginFragmentShaderATI` and `glEndFragmentShaderATI`.
    pub(crate) definition: Option<Program>,
}

impl AtiShaderState {
    pub fn new(shared: &mut Shared) -> Self {
        let default = shared.fixed.ati_shaders.insert(0, None);
        shared.fixed.ati_shaders.retain(default);
        Self {
            enabled: false,
            constants: Default::default(),
            bound: default,
            default,
            definition: None,
        }
    }

    pub fn release(&self, shared: &mut Shared) {
        shared.fixed.ati_shaders.release(self.bound);
        shared.fixed.ati_shaders.release(self.default);
    }

    /// Returns the shader that replaces the texture environments, if one is enabled and valid.
    pub fn get_active_shader<'a>(&self, shared: &'a Shared) -> Option<&'a (Arc<Program>, u64)> {
        self.enabled
            .then(|| shared.fixed.ati_shaders[self.bound].as_ref())?
    }
}
