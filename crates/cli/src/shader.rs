//! `vitriol shader`: compiles and links shader files without a device or context.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;

use crate::Failure;

#[derive(clap::Args)]
pub struct Options {
    /// The shaders of one program. An extension such as .vert, .vs, .frag or .fs gives the stage,
    /// and can be followed by .glsl
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The stage of all files, or of each file in order, regardless of their names
    #[arg(long, value_delimiter = ',', value_name = "STAGE", value_parser = PossibleValuesParser::new(list_stage_values()))]
    stage: Vec<String>,
    /// What to print; `none` only checks
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "ir,spirv,bindings",
        value_name = "PART"
    )]
    #[arg(value_parser = ["ir", "spirv", "bindings", "none"])]
    show: Vec<String>,
}

/// The file extensions of each stage, in pipeline order. `--stage` accepts them too.
const STAGE_EXTENSIONS: [&[&str]; 6] = [
    &["vert", "vs", "vsh", "vshader", "glslv", "vertex"],
    &["tesc", "tcs"],
    &["tese", "tes"],
    &["geom", "gs", "gsh", "gshader", "glslg", "geometry"],
    &["frag", "fs", "fsh", "fshader", "glslf", "fragment"],
    &["comp", "cs", "csh", "compute"],
];

fn list_stage_values() -> [PossibleValue; 6] {
    STAGE_EXTENSIONS.map(|names| PossibleValue::new(names[0]).aliases(names[1..].iter().copied()))
}

fn find_stage_index(extension: &str) -> Option<usize> {
    STAGE_EXTENSIONS
        .iter()
        .position(|names| names.contains(&extension))
}

/// Returns the stage of a name such as `a.vert`, `a.fs.glsl` or `a_vs.glsl`.
fn infer_stage_index(path: &Path) -> Option<usize> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let suffix = match name.strip_suffix(".glsl") {
        Some(stem) => stem.rsplit(['.', '_', '-']).next(),
        None => name.rsplit('.').next(),
    };
    find_stage_index(suffix?)
}

pub fn print_program(options: &Options) -> Result<(), Failure> {
    let stage_count = options.stage.len();
    let file_count = options.files.len();
    if stage_count > 1 && stage_count != file_count {
        let message = format!("--stage names {stage_count} stages for {file_count} files");
        return Err(Failure { message, status: 2 });
    }
    let read = |(index, path): (usize, &PathBuf)| {
        let name = path.to_string_lossy();
        let stage = match options.stage.get(index).or(options.stage.first()) {
            Some(stage_name) => find_stage_index(stage_name),
            None => infer_stage_index(path),
        };
        let stage = stage.ok_or_else(|| {
            let extensions = STAGE_EXTENSIONS.map(|names| names[0]).join(", .");
            format!("{name}: unknown stage; use --stage, or an extension such as .{extensions}")
        })?;
        let source = std::fs::read(path).map_err(|error| format!("{name}: {error}"))?;
        Ok(json!({ "name": name, "stage": stage, "source": String::from_utf8_lossy(&source) }))
    };
    let files = options
        .files
        .iter()
        .enumerate()
        .map(read)
        .collect::<Result<Vec<_>, String>>()?;
    let response = crate::library::call_json_export(
        c"vitriolShader",
        &json!({ "files": files, "show": options.show }),
    )?;
    eprint!("{}", response["log"].as_str().unwrap_or_default());
    crate::write_output(response["listing"].as_str().unwrap_or_default().as_bytes())?;
    response["error"]
        .as_str()
        .map_or(Ok(()), |error| Err(error.to_owned().into()))
}
