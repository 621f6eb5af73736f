//! Generates the GL enum constants and names, and a fingerprint of the compiler.

#[path = "../cache/build/fingerprint.rs"]
mod fingerprint;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use vitriol_registry::{Enum, Registry};

const VENDOR_SUFFIXES: [&str; 10] = [
    "_ARB", "_EXT", "_OES", "_KHR", "_NV", "_AMD", "_ATI", "_APPLE", "_SGIS", "_SGIX",
];

/// Enum values below this have several unrelated names each.
const MIN_NAMED_VALUE: u32 = 0x100;

/// The enums' names as one string, which needs no relocations, and the range of each value's name in it.
fn generate_name_table(registry: &Registry) -> Result<String, std::fmt::Error> {
    let mut names = BTreeMap::<u32, &str>::new();
    for (name, &value) in &registry.enums {
        let Enum::Unsigned(value @ MIN_NAMED_VALUE..) = value else {
            continue;
        };
        let is_mask = name.split('_').any(|word| word == "BIT" || word == "BITS");
        // An extension's name for a value is usually the core name with a suffix.
        let rank = |name: &str| {
            (
                VENDOR_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)),
                name.len(),
            )
        };
        if !is_mask
            && names
                .get(&value)
                .is_none_or(|known| rank(name) < rank(known))
        {
            names.insert(value, name);
        }
    }
    let mut text = String::new();
    let mut entries = String::new();
    for (value, name) in names {
        write!(
            entries,
            "({value:#x}, {}..{}),",
            text.len(),
            text.len() + name.len()
        )?;
        text += name;
    }
    Ok(format!(
        "static NAMES: &str = {text:?};\nstatic NAME_RANGES: &[(u32, std::ops::Range<u32>)] = &[{entries}];\n"
    ))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // A program binary is valid only for the compiler that produced it.
    fingerprint::define_fingerprint(
        "COMPILER_FINGERPRINT",
        &["../ir/src", "../glsl/src", "../link/src", "../spirv/src"],
    )?;
    let mut code = String::new();
    let registry = Registry::load_gl();
    for (name, &value) in &registry.enums {
        let name = name.trim_start_matches("GL_");
        let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) {
            "_"
        } else {
            ""
        };
        match value {
            Enum::Unsigned(value) => writeln!(code, "pub const {prefix}{name}: u32 = {value:#x};")?,
            Enum::Signed(value) => writeln!(code, "pub const {prefix}{name}: i32 = {value};")?,
            Enum::Unsigned64(value) => {
                writeln!(code, "pub const {prefix}{name}: u64 = {value:#x};")?
            }
        }
    }
    code += &generate_name_table(&registry)?;
    Ok(std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join("enums.rs"),
        code,
    )?)
}
