//! The properties of a context that never change: its API, version, features, limits and screen.

use std::sync::Arc;

use vitriol_pipe as pipe;

use super::gl;
use super::{Api, Feature, Features, Limits, Version};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ContextFlags: u32 {
        const FORWARD_COMPATIBLE = gl::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT;
        const DEBUG = gl::CONTEXT_FLAG_DEBUG_BIT;
        const ROBUST_ACCESS = gl::CONTEXT_FLAG_ROBUST_ACCESS_BIT;
        const NO_ERROR = gl::CONTEXT_FLAG_NO_ERROR_BIT;
    }
}

/// The attributes that the application requests for a new context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextDesc {
    pub api: Api,
    /// The minimum version. The context gets the highest supported version of its API.
    pub version: Version,
    pub flags: ContextFlags,
    pub lose_context_on_reset: bool,
    /// Only reported to queries: the window system performs the flush on release.
    pub flush_on_release: bool,
}

/// The part of a context that objects and state constructors may read. A `Context` dereferences to it.
pub struct ContextProperties {
    pub api: Api,
    pub version: Version,
    pub desc: ContextDesc,
    pub features: Features,
    /// The features of an ES context on the same device. ES shaders in a desktop context may use its extensions.
    pub es_features: Features,
    pub limits: Limits,
    /// The access bits of `glMapBufferRange` that compatibility options make ineffective.
    pub(crate) ignored_map_bits: gl::GLbitfield,
    pub screen: Arc<dyn pipe::Screen>,
}

fn get_ignored_map_bits() -> gl::GLbitfield {
    let options = vitriol_options::get_options();
    let mut bits = 0;
    if options.preserve_invalidated_mappings {
        bits |= gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT;
    }
    if options.synchronize_mappings {
        bits |= gl::MAP_UNSYNCHRONIZED_BIT;
    }
    bits
}

impl ContextProperties {
    /// Returns `None` if the device does not support `desc.version`.
    pub fn new(screen: Arc<dyn pipe::Screen>, desc: &ContextDesc) -> Option<Self> {
        let device = screen.capabilities();
        let version = desc
            .api
            .get_max_version(device.features)
            .filter(|highest| *highest >= desc.version)?;
        let is_es11 = desc.api == Api::Es && desc.version.0 == 1;
        let (api, version) = if is_es11 {
            (Api::Compatibility, Version(2, 1))
        } else {
            (desc.api, version)
        };
        let features = Features::new(api, version, device.features);
        Some(Self {
            api,
            version,
            desc: *desc,
            features: if is_es11 {
                features.with_es11()
            } else {
                features
            },
            es_features: Features::for_es(device.features),
            limits: Limits::new(&device.limits, api),
            ignored_map_bits: get_ignored_map_bits(),
            screen,
        })
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    #[inline]
    pub fn has_any(&self, features: &[Feature]) -> bool {
        self.features.has_any(features)
    }

    #[inline]
    pub fn is_es(&self) -> bool {
        self.api == Api::Es
    }
}
