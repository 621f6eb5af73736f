//! Generates the GL entry points from the tables in `entry/`.

mod emit;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use table::ItemKind;
use vitriol_registry::{Api, Provider, Registry, Source};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Tables {
    /// The command name and module of each entry, indexed by command ID.
    entries: Vec<(String, String)>,
    aliases: BTreeMap<String, String>,
}

fn main() {
    println!("cargo::rerun-if-changed=entry");
    // `-Bsymbolic` stops another libGL from interposing this library's symbols. `nodelete` is needed because threads
    // may outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic,-z,nodelete");
    if let Err(error) = generate_entry_points() {
        println!("cargo::error={error}");
    }
}

fn generate_entry_points() -> Result<()> {
    let registry = Registry::load_gl();
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    let mut files = fs::read_dir("entry")?
        .map(|file| Ok(file?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "entry")
    });
    files.sort();

    let mut tables = Tables::default();
    let mut root = String::new();
    for path in files {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let module = format!("{}_entry", stem.replace('-', "_"));
        let code = generate_module(&registry, &path, &module, &mut tables)?;
        let generated = output_directory.join(format!("{stem}.entry.rs"));
        fs::write(&generated, code)?;
        writeln!(
            root,
            "mod {module} {{ use super::*; include!({generated:?}); }}"
        )?;
    }
    root += &generate_index(&registry, &tables)?;
    Ok(fs::write(output_directory.join("entries.rs"), root)?)
}

/// Emits the code of each entry on the entry's own line number, so that compiler errors point to the table.
fn generate_module(
    registry: &Registry,
    path: &Path,
    module: &str,
    tables: &mut Tables,
) -> Result<String> {
    let locate_error = |line, message| format!("{}:{line}: {message}", path.display());
    let text = fs::read_to_string(path)?;
    let mut lines = vec![String::new(); text.lines().count()];
    for item in table::parse_table(&text).map_err(|(line, message)| locate_error(line, message))? {
        let find = |name: &str| {
            registry.commands.get(name).ok_or_else(|| {
                locate_error(item.line, format!("the registry has no command `{name}`"))
            })
        };
        lines[item.line - 1] += &match item.kind {
            ItemKind::Use(statement) => statement,
            ItemKind::Alias { name, target } => {
                find(&name)?;
                tables.aliases.insert(name, target);
                continue;
            }
            ItemKind::Entry(entry) => {
                if let Some((_, other)) =
                    tables.entries.iter().find(|(name, _)| *name == entry.name)
                {
                    return Err(locate_error(
                        item.line,
                        format!("{} already has an entry in {other}", entry.name),
                    )
                    .into());
                }
                let code = emit::emit_entry_point(tables.entries.len(), &entry, find(&entry.name)?);
                tables.entries.push((entry.name, module.to_owned()));
                code.map_err(|message| locate_error(item.line, message))?
            }
        };
    }
    Ok(lines.join("\n"))
}

/// Generates the exported aliases, the table of commands by ID, and the sorted table of all names.
fn generate_index(registry: &Registry, tables: &Tables) -> Result<String> {
    let ids: BTreeMap<&str, usize> = tables
        .entries
        .iter()
        .enumerate()
        .map(|(id, entry)| (entry.0.as_str(), id))
        .collect();
    let target = |name: &&str| {
        tables
            .aliases
            .get(*name)
            .or(registry.commands.get(*name)?.alias_of.as_ref())
    };
    let mut providers: Vec<BTreeSet<&Provider>> = vec![BTreeSet::new(); ids.len()];
    let mut code = String::new();
    let mut names = Vec::new();
    for (name, command) in &registry.commands {
        let mut chain =
            std::iter::successors(Some(name.as_str()), |name| target(name).map(String::as_str))
                .take(8);
        let Some(&id) = chain.find_map(|name| ids.get(name)) else {
            continue;
        };
        providers[id].extend(&command.providers);
        names.push(format!("({name:?}, {id})"));
        // Applications link directly against ARB and EXT names. Other vendors' names are only queried at run time.
        let desktop = command
            .providers
            .iter()
            .any(|provider| provider.api < Api::Es);
        let (entry, module) = &tables.entries[id];
        if name != entry && desktop && (name.ends_with("ARB") || name.ends_with("EXT")) {
            writeln!(
                code,
                "{}",
                emit::emit_alias(
                    name,
                    &registry.commands[entry],
                    &format!("{module}::{entry}")
                )
            )?;
        }
    }
    writeln!(
        code,
        "pub static NAMES: [(&str, u16); {}] = [{}];",
        names.len(),
        names.join(",\n")
    )?;
    writeln!(
        code,
        "pub static COMMANDS: [dispatch::Command; {}] = [",
        ids.len()
    )?;
    for ((name, module), providers) in tables.entries.iter().zip(providers) {
        let min_version = [Api::Compatibility, Api::Core, Api::Es, Api::Es1].map(|api| {
            let versions = providers
                .iter()
                .filter_map(|provider| match provider.source {
                    Source::Version(version) if provider.api == api => Some(version),
                    _ => None,
                });
            versions.min().unwrap_or(u8::MAX)
        });
        let mut extensions: BTreeMap<&str, u8> = BTreeMap::new();
        for provider in providers {
            if let Source::Extension(extension) = &provider.source {
                *extensions.entry(extension).or_default() |= 1 << provider.api as u8;
            }
        }
        let extensions = Vec::from_iter(extensions);
        let fields =
            format!("name: {name:?}, min_version: {min_version:?}, extensions: &{extensions:?}");
        writeln!(
            code,
            "dispatch::Command {{ {fields}, address: {module}::{name} as *const c_void }},"
        )?;
    }
    Ok(code + "];\n")
}
