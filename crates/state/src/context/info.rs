//! The strings that describe a context: vendor, renderer, versions and extensions.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use parking_lot::Mutex;
use vitriol_pipe as pipe;

use crate::core::{Api, ContextProperties, Feature, Version};

const VENDOR: &str = "Vitriol";

/// Each GLSL `#version`, with the features that provide it.
const GLSL_VERSIONS: [(&str, &[Feature]); 17] = {
    use Feature::*;
    [
        ("460", &[GL46]),
        ("450", &[GL45]),
        ("440", &[GL44]),
        ("430", &[GL43]),
        ("420", &[GL42]),
        ("410", &[GL41]),
        ("400", &[GL40]),
        ("330", &[GL33]),
        ("150", &[GL32]),
        ("140", &[GL31]),
        ("130", &[GL30]),
        ("120", &[GL21]),
        ("110", &[GL21]),
        ("320 es", &[ES32, ARB_ES3_2_compatibility]),
        ("310 es", &[ES31, ARB_ES3_1_compatibility]),
        ("300 es", &[ES30, ARB_ES3_compatibility]),
        ("100", &[ES20, ARB_ES2_compatibility]),
    ]
};

/// The SPIR-V extensions that `ARB_spirv_extensions` lists, with the GL extension behind each.
const SPIRV_EXTENSIONS: [(&str, Feature); 4] = [
    (
        "SPV_KHR_shader_draw_parameters",
        Feature::ARB_shader_draw_parameters,
    ),
    ("SPV_KHR_subgroup_vote", Feature::ARB_shader_group_vote),
    (
        "SPV_KHR_storage_buffer_storage_class",
        Feature::ARB_shader_storage_buffer_object,
    ),
    (
        "SPV_KHR_shader_atomic_counter_ops",
        Feature::ARB_shader_atomic_counter_ops,
    ),
];

/// Applications may keep string pointers even after they destroy the context.
type StaticString = &'static CStr;

pub struct InfoState {
    pub(crate) vendor: StaticString,
    pub(crate) renderer: StaticString,
    pub(crate) version: StaticString,
    pub(crate) glsl_version: StaticString,
    pub(crate) all_extensions: StaticString,
    pub(crate) extensions: Vec<StaticString>,
    pub(crate) glsl_versions: Vec<StaticString>,
    pub(crate) spirv_extensions: Vec<StaticString>,
    pub(crate) reset_reported: bool,
}

/// Returns a C string that is never freed. Equal strings share one allocation.
pub fn intern_c_string(text: &str) -> StaticString {
    static INTERNED: Mutex<BTreeMap<&[u8], StaticString>> = Mutex::new(BTreeMap::new());
    let mut interned = INTERNED.lock();
    interned.get(text.as_bytes()).copied().unwrap_or_else(|| {
        let string: StaticString =
            Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str());
        interned.insert(string.to_bytes(), string);
        string
    })
}

/// Returns the `GL_RENDERER` string.
pub fn get_renderer_string(device: &pipe::DeviceInfo) -> String {
    let renderer = vitriol_options::get_options().gl_renderer.clone();
    renderer.unwrap_or_else(|| format!("{VENDOR} ({})", device.name))
}

/// Returns the `GL_VENDOR` string.
pub fn get_vendor_string() -> StaticString {
    intern_c_string(
        vitriol_options::get_options()
            .gl_vendor
            .as_deref()
            .unwrap_or(VENDOR),
    )
}

impl InfoState {
    pub fn new(properties: &ContextProperties) -> Self {
        let ContextProperties {
            features, version, ..
        } = properties;
        let glsl_versions: Vec<_> = GLSL_VERSIONS
            .iter()
            .filter(|(_, required)| features.has_any(required))
            .map(|(name, _)| *name)
            .collect();
        let newest = format!("{}.{}", &glsl_versions[0][..1], &glsl_versions[0][1..3]);
        let product = concat!("Vitriol ", env!("CARGO_PKG_VERSION"));
        let (version, glsl_version) = match properties.api {
            _ if features.has(Feature::ES11) => {
                (format!("OpenGL ES-CM 1.1 {product}"), String::new())
            }
            Api::Es => (
                format!("OpenGL ES {version} {product}"),
                format!("OpenGL ES GLSL ES {newest}"),
            ),
            _ if *version < Version(3, 2) => (format!("{version} {product}"), newest),
            Api::Core => (format!("{version} (Core Profile) {product}"), newest),
            Api::Compatibility => (
                format!("{version} (Compatibility Profile) {product}"),
                newest,
            ),
        };
        let spirv_extensions = SPIRV_EXTENSIONS
            .iter()
            .filter(|(_, feature)| features.has(*feature));
        let max_year = vitriol_options::get_options().extension_max_year;
        Self {
            vendor: get_vendor_string(),
            renderer: intern_c_string(&get_renderer_string(
                &properties.screen.capabilities().device,
            )),
            version: intern_c_string(&version),
            glsl_version: intern_c_string(&glsl_version),
            // Applications search for a name followed by a space, so the last name is followed by one too.
            all_extensions: intern_c_string(
                &features
                    .get_extension_names_until(max_year.unwrap_or(u16::MAX))
                    .flat_map(|name| [name, " "])
                    .collect::<String>(),
            ),
            extensions: features
                .get_extension_names()
                .map(intern_c_string)
                .collect(),
            // The empty string stands for shaders with no `#version`.
            glsl_versions: glsl_versions
                .into_iter()
                .chain([""])
                .map(intern_c_string)
                .collect(),
            spirv_extensions: spirv_extensions
                .map(|(name, _)| intern_c_string(name))
                .collect(),
            reset_reported: false,
        }
    }
}
