//! Checks the layers of the `state` and `driver` crates by reading their sources.

use std::fs;
use std::path::{Path, PathBuf};

/// A crate whose top-level modules are layers. Each layer may use only those before it.
struct LayeredCrate {
    name: &'static str,
    layers: &'static [&'static str],
}

const STATE: LayeredCrate = LayeredCrate {
    name: "state",
    layers: &[
        "core", "objects", "context", "atoms", "draw", "transfer", "compat", "api",
    ],
};

const DRIVER: LayeredCrate = LayeredCrate {
    name: "driver",
    layers: &[
        "util",
        "device",
        "memory",
        "resource",
        "shader",
        "pipeline",
        "command",
        "context",
        "meta",
        "swapchain",
        "screen",
    ],
};

struct SourceFile {
    /// Relative to the crate's `src` directory.
    path: PathBuf,
    layer_index: usize,
    /// The contents without comment lines.
    code: String,
}

impl SourceFile {
    /// Returns the number of `super::` segments that lead from the file's module to the crate root.
    fn get_module_depth(&self) -> usize {
        self.path.iter().count() - usize::from(self.path.ends_with("mod.rs"))
    }

    fn declares_type(&self, name: &str) -> bool {
        // An indented `type` is an associated type.
        let mut lines = self
            .code
            .lines()
            .filter(|line| !line.starts_with("    type "));
        lines.any(|line| {
            ["struct ", "enum ", "trait ", "type "]
                .iter()
                .any(|keyword| list_identifiers_after(line, keyword).contains(&name))
        })
    }
}

fn get_source_directory(crate_name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../crates/{crate_name}/src"))
}

fn list_rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        entries
            .flat_map(|entry| list_rust_files(&entry.unwrap().path()))
            .collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        vec![path.to_owned()]
    } else {
        Vec::new()
    }
}

fn read_code(path: &Path) -> String {
    let source = fs::read_to_string(path).unwrap();
    source
        .split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect()
}

impl LayeredCrate {
    /// Reads every file except the crate root. Panics if a file is in no layer.
    fn read_files(&self) -> Vec<SourceFile> {
        let root = get_source_directory(self.name);
        let read_file = |full_path: PathBuf| {
            let path = full_path.strip_prefix(&root).unwrap().to_owned();
            let module = read_identifier(path.to_str().unwrap());
            let layer_index = self.layers.iter().position(|layer| *layer == module);
            SourceFile {
                layer_index: layer_index
                    .unwrap_or_else(|| panic!("{module} is not a layer of {}", self.name)),
                code: read_code(&full_path),
                path,
            }
        };
        let paths = list_rust_files(&root).into_iter();
        paths
            .filter(|path| *path != root.join("lib.rs"))
            .map(read_file)
            .collect()
    }
}

fn read_identifier(text: &str) -> &str {
    text.trim_start()
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default()
}

fn list_identifiers_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    code.split(prefix).skip(1).map(read_identifier).collect()
}

/// Returns the first segment of each path in `source` that starts at the crate root, either with `crate::` or with
/// `depth` times `super::`. `depth` is the nesting level of the module that `source` defines.
fn list_root_imports(source: &str, depth: usize) -> Vec<&str> {
    let mut names = Vec::new();
    for prefix in ["crate::".to_owned(), "super::".repeat(depth)] {
        for (start, _) in source.match_indices(&prefix) {
            let path = &source[start + prefix.len()..];
            // This is the glob import of an inline test module, which is nested one level deeper.
            if path.starts_with('*') && prefix == "super::" {
                continue;
            }
            // An exported macro is always at the crate root, whichever layer defines it.
            if path[read_identifier(path).len()..].starts_with('!') {
                continue;
            }
            let Some(group) = path.strip_prefix('{') else {
                names.push(read_identifier(path));
                continue;
            };
            names.push(read_identifier(group));
            let mut nesting = 0;
            for (offset, character) in group.char_indices() {
                match character {
                    '{' => nesting += 1,
                    '}' if nesting == 0 => break,
                    '}' => nesting -= 1,
                    ',' if nesting == 0 => names.extend(
                        Some(read_identifier(&group[offset + 1..])).filter(|name| !name.is_empty()),
                    ),
                    _ => {}
                }
            }
        }
    }
    names
}

/// An `impl` block, in rustfmt's layout.
#[derive(Debug, PartialEq)]
struct ImplBlock<'a> {
    trait_name: Option<&'a str>,
    type_name: &'a str,
    body: &'a str,
}

/// Returns the last segment of the path that `text` starts with.
fn read_type_name(text: &str) -> &str {
    let path = text
        .trim_start()
        .split([' ', '\n', '<'])
        .next()
        .unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default()
}

/// Returns `header` without the generic parameter list that it may start with.
fn skip_generic_parameters(header: &str) -> &str {
    let mut nesting = 0;
    for (offset, character) in header.char_indices() {
        match character {
            '<' => nesting += 1,
            '>' if !header[..offset].ends_with('-') => nesting -= 1,
            _ if nesting == 0 => return &header[offset..],
            _ => {}
        }
    }
    header
}

fn list_impl_blocks(code: &str) -> Vec<ImplBlock<'_>> {
    let mut blocks = Vec::new();
    for block in code.split("\nimpl").skip(1) {
        let (header, rest) = block.split_once('{').unwrap();
        let header = skip_generic_parameters(header);
        let (trait_name, self_type) = match header.split_once(" for ") {
            Some((trait_path, self_type)) => (Some(read_type_name(trait_path)), self_type),
            None => (None, header),
        };
        blocks.push(ImplBlock {
            trait_name,
            type_name: read_type_name(self_type),
            body: rest.split("\n}").next().unwrap(),
        });
    }
    blocks
}

/// Returns true if code outside `layer` could use the items of `block` without importing anything from `layer`.
fn is_visible_outside_layer(
    block: &ImplBlock,
    layer: &str,
    is_layer_trait: impl Fn(&str) -> bool,
) -> bool {
    if let Some(trait_name) = block.trait_name {
        return !is_layer_trait(trait_name);
    }
    let layer_visibility = format!("(in crate::{layer})");
    let mut visibilities = block.body.split("\n    pub").skip(1);
    visibilities.any(|visibility| !visibility.starts_with(&layer_visibility))
}

/// Fails with the lines that `find_violations` returns for the files of `layered_crate`.
#[track_caller]
fn check_files(layered_crate: &LayeredCrate, find_violations: impl Fn(&SourceFile) -> Vec<String>) {
    let mut report = String::new();
    for file in layered_crate.read_files() {
        for violation in find_violations(&file) {
            report += &format!(
                "\n{}/src/{}: {violation}",
                layered_crate.name,
                file.path.display()
            );
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// A name that the crate root re-exports is no layer, so importing it fails too.
#[test]
fn layers_import_only_earlier_layers() {
    for layered_crate in [&STATE, &DRIVER] {
        check_files(layered_crate, |file| {
            let allowed_layers = &layered_crate.layers[..=file.layer_index];
            list_root_imports(&file.code, file.get_module_depth())
                .into_iter()
                .filter(|name| !allowed_layers.contains(name))
                .map(|name| format!("imports crate::{name}"))
                .collect()
        });
    }
}

/// A method call needs no import, so an earlier layer could call a method that a later layer adds to one of its types.
#[test]
fn methods_added_to_type_of_earlier_layer_are_private_to_their_layer() {
    let files = STATE.read_files();
    check_files(&STATE, |file| {
        let layer = STATE.layers[file.layer_index];
        let is_earlier_type = |name: &str| {
            let mut earlier_files = files
                .iter()
                .filter(|other| other.layer_index < file.layer_index);
            !file.declares_type(name) && earlier_files.any(|other| other.declares_type(name))
        };
        let is_layer_trait = |name: &str| {
            files
                .iter()
                .any(|other| other.layer_index == file.layer_index && other.declares_type(name))
        };
        list_impl_blocks(&file.code)
            .iter()
            .filter(|block| is_earlier_type(block.type_name))
            .filter(|block| is_visible_outside_layer(block, layer, is_layer_trait))
            .map(|block| format!("an impl of {} is visible outside {layer}", block.type_name))
            .collect()
    });
}

#[test]
fn only_atoms_bind_pipe_state() {
    let pipe_files = list_rust_files(&get_source_directory("pipe"));
    let pipe_code: String = pipe_files.iter().map(|path| read_code(path)).collect();
    let mut methods = list_identifiers_after(&pipe_code, "\n    fn ");
    methods.retain(|name| name.starts_with("set_") || name.starts_with("bind_"));
    assert!(
        methods.contains(&"set_blend") && methods.contains(&"bind_program"),
        "{methods:?}"
    );
    check_files(&STATE, |file| {
        if file.path.starts_with("atoms") {
            return Vec::new();
        }
        let is_called = |name: &str| {
            file.code.contains(&format!(".{name}("))
                || file.code.contains(&format!("Context::{name}"))
        };
        let called_methods = methods.iter().filter(|name| is_called(name));
        called_methods
            .map(|name| format!("calls pipe's {name}"))
            .collect()
    });
}

#[test]
fn each_dirty_bit_has_an_atom_file() {
    let root = get_source_directory(STATE.name);
    let code = read_code(&root.join("core/dirty.rs"));
    let (_, table) = code.split_once("\ndirty_bits! {").unwrap();
    let (table, _) = table.split_once('}').unwrap();
    let bits: Vec<_> = table.split_whitespace().map(read_identifier).collect();
    assert!(bits.contains(&"BLEND"), "{bits:?}");
    let updates = read_code(&root.join("atoms/mod.rs"));
    let updates: String = updates.split_whitespace().collect();
    for bit in bits {
        let module = bit.to_lowercase();
        assert!(
            updates.contains(&format!("(Dirty::{bit},{module}::")),
            "the update function of Dirty::{bit} is not in atoms/{module}.rs"
        );
    }
}

#[test]
fn only_api_layer_locks_share_group() {
    const LOCK_DEFINITIONS: [&str; 2] = ["context/share_group.rs", "context/unlocked.rs"];
    const LOCK_NAMES: [&str; 3] = ["with_shared", "with_display_lists", "Membership"];
    check_files(&STATE, |file| {
        if file.path.starts_with("api")
            || LOCK_DEFINITIONS
                .iter()
                .any(|path| file.path == Path::new(path))
        {
            return Vec::new();
        }
        let used_names = LOCK_NAMES.iter().filter(|name| file.code.contains(**name));
        used_names.map(|name| format!("uses {name}")).collect()
    });
}

#[test]
fn root_imports_are_found_in_groups_inline_paths_and_super_paths() {
    let source = "use crate::{device::{Adapter, Device}, meta,\n}; crate::util::f(); $crate::fail!(); use super::Sibling; use super::super::screen;";
    assert_eq!(
        list_root_imports(source, 2),
        ["device", "meta", "util", "screen"]
    );
}

#[test]
fn impl_block_is_visible_through_public_method_or_foreign_trait() {
    let code = "
impl<F: Fn() -> u32> Private<F> {
    fn first() {}
    pub(in crate::api) fn second() {}
}
impl crate::context::Public {
    pub(crate) fn third() {}
}
impl Flag for WithLayerTrait {
}
impl std::ops::Deref for WithForeignTrait {
}";
    let blocks = list_impl_blocks(code);
    let visible_types: Vec<_> = blocks
        .iter()
        .filter(|block| is_visible_outside_layer(block, "api", |name| name == "Flag"))
        .map(|block| block.type_name)
        .collect();
    assert_eq!(blocks[0].type_name, "Private");
    assert_eq!(visible_types, ["Public", "WithForeignTrait"]);
}
