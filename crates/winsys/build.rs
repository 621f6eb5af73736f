//! Generates the EGL and GLX enum constants, and the tables of their names for error messages.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let output_directory = PathBuf::from(std::env::var("OUT_DIR")?);
    for (xml, prefix, api) in [
        (khronos_api::EGL_XML, "EGL_", "egl"),
        (khronos_api::GLX_XML, "GLX_", "glx"),
    ] {
        let document =
            roxmltree::Document::parse(std::str::from_utf8(xml)?.trim_start_matches('\u{feff}'))?;
        let mut code = String::new();
        let mut names = String::new();
        for node in document
            .descendants()
            .filter(|node| node.has_tag_name("enum"))
        {
            let name = node
                .attribute("name")
                .and_then(|name| name.strip_prefix(prefix));
            let name = name.filter(|name| name.starts_with(char::is_alphabetic));
            // Casts, strings and 64-bit values are omitted.
            let value = node
                .attribute("value")
                .and_then(|text| match text.strip_prefix("0x") {
                    Some(digits) => u32::from_str_radix(digits, 16).ok(),
                    None => text.parse().ok(),
                });
            if let (Some(name), Some(value)) = (name, value) {
                writeln!(
                    code,
                    "pub const {}: i32 = {};",
                    name.to_uppercase(),
                    value as i32
                )?;
                // Bit masks, error numbers and special values overlap the numbers of attributes.
                let is_token = node.parent_element().is_some_and(|block| {
                    matches!(block.attribute("namespace"), Some("EGL" | "GLX"))
                        && block.attribute("group") != Some("SpecialNumbers")
                        && block.attribute("type") != Some("bitmask")
                });
                if is_token {
                    writeln!(names, "{prefix}{name} ({value:#06x})")?;
                }
            }
        }
        std::fs::write(output_directory.join(format!("{api}.rs")), code)?;
        std::fs::write(output_directory.join(format!("{api}_names.txt")), names)?;
    }
    Ok(())
}
