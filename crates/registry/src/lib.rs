//! Build-time model of the Khronos XML registry: commands, enums, and the versions and extensions that provide each
//! command.

#![forbid(unsafe_code)]

mod parse;

use std::collections::BTreeMap;

/// The OpenGL and OpenGL ES parts of `gl.xml`.
pub struct Registry {
    pub commands: BTreeMap<String, Command>,
    /// Values by full name (`GL_TRIANGLES`).
    pub enums: BTreeMap<String, Enum>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enum {
    Unsigned(u32),
    Signed(i32),
    Unsigned64(u64),
}

#[derive(Debug)]
pub struct Command {
    pub name: String,
    /// `None` for `void`.
    pub result: Option<CType>,
    pub parameters: Vec<Parameter>,
    /// The command that this command is an alias of.
    pub alias_of: Option<String>,
    /// The command exists in a context that matches any of these providers.
    pub providers: Vec<Provider>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: CType,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CType {
    pub base: String,
    /// One item per level of indirection, innermost first: whether the pointee is `const`.
    pub pointers: Vec<bool>,
}

impl CType {
    /// Returns the equivalent Rust type. It assumes that the `GL*` aliases and `c_void` are in scope.
    pub fn to_rust_type(&self) -> String {
        let base = if matches!(self.base.as_str(), "void" | "GLvoid") {
            "c_void"
        } else {
            &self.base
        };
        let add_pointer =
            |inner, &is_const| format!("*{} {inner}", if is_const { "const" } else { "mut" });
        self.pointers.iter().fold(base.to_owned(), add_pointer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    Compatibility,
    Core,
    Es,
    Es1,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Provider {
    pub api: Api,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// This version (46 for 4.6) and later ones.
    Version(u8),
    Extension(String),
}

impl Registry {
    pub fn load_gl() -> Self {
        let packaged = std::str::from_utf8(khronos_api::GL_XML).expect("gl.xml is UTF-8");
        parse::parse_registry(&packaged.replace(
            "</registry>",
            concat!(include_str!("supplement.xml"), "</registry>"),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registry_lists_signatures_providers_and_enum_values() {
        let registry = Registry::load_gl();
        let apis = |name: &str| {
            registry.commands[name]
                .providers
                .iter()
                .map(|p| p.api)
                .collect::<Vec<_>>()
        };
        assert_eq!(apis("glBegin"), [Api::Compatibility]);
        // Removed from the core profile in 3.2 and restored in 4.3.
        let restored = Provider {
            api: Api::Core,
            source: Source::Version(43),
        };
        assert!(
            registry.commands["glGetPointerv"]
                .providers
                .contains(&restored)
        );
        assert_eq!(
            registry.commands["glShaderSource"].parameters[2]
                .ty
                .to_rust_type(),
            "*const *const GLchar"
        );
        assert_eq!(
            registry.commands["glBindBufferARB"].alias_of.as_deref(),
            Some("glBindBuffer")
        );
        assert_eq!(
            registry.enums["GL_TIMEOUT_IGNORED"],
            Enum::Unsigned64(u64::MAX)
        );
        assert_eq!(
            registry.enums["GL_ACTIVE_PROGRAM_EXT"],
            Enum::Unsigned(0x8B8D)
        );
    }
}
