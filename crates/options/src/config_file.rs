//! Reads the user's `config.toml`. Every later release must read format version 1 with the same meaning.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::profiles::ProgramNames;
use crate::values::escape_for_log;
use crate::{Options, get_user_directory};

const FORMAT_VERSION: &str = "1";
const MAX_FILE_SIZE: u64 = 256 * 1024;
/// Further problems are only counted.
const MAX_WARNING_COUNT: usize = 20;

/// Returns the path of the configuration file, which need not exist. Returns `None` in a set-uid process.
pub fn get_config_path() -> Option<PathBuf> {
    Some(get_user_directory("XDG_CONFIG_HOME", ".config")?.join("config.toml"))
}

/// Applies the file's settings for `program`, and returns a warning for each problem.
pub(crate) fn apply_user_file(options: &mut Options, program: &ProgramNames) -> Vec<String> {
    let Some(path) = get_config_path() else {
        return Vec::new();
    };
    let file_name = escape_for_log(&path.to_string_lossy());
    match read_text(&path) {
        Ok(text) => apply_text(options, program, &file_name, &text),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Vec::new()
        }
        Err(error) => vec![format!("{file_name}: ignoring the file: {error}")],
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    // Without the flag, opening a named pipe would block.
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_SIZE {
        return Err(io::Error::other(format!(
            "its size exceeds the limit of {} KiB",
            MAX_FILE_SIZE / 1024
        )));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other(
            "it contains NUL bytes, as UTF-16 does; save it as UTF-8",
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A part of the file that is ignored.
struct Problem {
    byte_offset: usize,
    message: String,
}

impl Problem {
    fn new<T>(item: &Spanned<T>, message: String) -> Self {
        Self {
            byte_offset: item.span().start,
            message,
        }
    }
}

fn apply_text(
    options: &mut Options,
    program: &ProgramNames,
    file_name: &str,
    text: &str,
) -> Vec<String> {
    let mut problems = match DeTable::parse(text) {
        Ok(root) => apply_document(options, program, root.get_ref()),
        Err(error) => vec![Problem {
            byte_offset: error.span().map_or(0, |span| span.start),
            message: format!("the file: {}", escape_for_log(error.message())),
        }],
    };
    problems.sort_by_key(|problem| problem.byte_offset);
    let format_problem = |problem: &Problem| {
        let preceding_bytes = text.bytes().take(problem.byte_offset);
        let line = 1 + preceding_bytes.filter(|&byte| byte == b'\n').count();
        format!("{file_name}:{line}: ignoring {}", problem.message)
    };
    let mut warnings = Vec::from_iter(problems.iter().take(MAX_WARNING_COUNT).map(format_problem));
    if problems.len() > MAX_WARNING_COUNT {
        warnings.push(format!(
            "{file_name}: ignoring {} more invalid entries",
            problems.len() - MAX_WARNING_COUNT
        ));
    }
    warnings
}

fn apply_document(options: &mut Options, program: &ProgramNames, root: &DeTable) -> Vec<Problem> {
    if let Some(version) = root.get("version")
        && format_scalar(version.get_ref()).as_deref() != Some(FORMAT_VERSION)
    {
        let message = format!("the file: this release reads only `version = {FORMAT_VERSION}`");
        return vec![Problem::new(version, message)];
    }
    let mut problems = Vec::new();
    for key in root.keys() {
        if !["version", "defaults", "application"].contains(&key.get_ref().as_ref()) {
            let name = escape_for_log(key.get_ref());
            let message = format!(
                "`{name}`: unknown key; options belong under [defaults] or [application.\"NAME\"]"
            );
            problems.push(Problem::new(key, message));
        }
    }
    if let Some(defaults) = root.get("defaults") {
        apply_section(options, "defaults", defaults, &mut problems);
    }
    let applications = root
        .get("application")
        .and_then(|value| expect_table("application", value, &mut problems));
    for (executable, section) in applications.into_iter().flatten() {
        let executable = executable.get_ref();
        // The sections of other programs are checked too, so that any program reports all problems.
        let target = if program.contains(executable) {
            &mut *options
        } else {
            &mut Options::default()
        };
        apply_section(target, executable, section, &mut problems);
    }
    problems
}

fn expect_table<'a, 'i>(
    name: &str,
    value: &'a Spanned<DeValue<'i>>,
    problems: &mut Vec<Problem>,
) -> Option<&'a DeTable<'i>> {
    let table = value.get_ref().as_table();
    if table.is_none() {
        let found_type = value.get_ref().type_str();
        let message = format!(
            "`{}`: expected a table, found {found_type}",
            escape_for_log(name)
        );
        problems.push(Problem::new(value, message));
    }
    table
}

fn apply_section(
    options: &mut Options,
    section_name: &str,
    section: &Spanned<DeValue>,
    problems: &mut Vec<Problem>,
) {
    let mut entries = Vec::from_iter(
        expect_table(section_name, section, problems)
            .into_iter()
            .flatten(),
    );
    // The order of keys has no meaning in TOML, so a single option always overrides `lenient`.
    entries.sort_by_key(|(key, _)| key.get_ref() != "lenient");
    for (key, value) in entries {
        let result = match (value.get_ref(), format_scalar(value.get_ref())) {
            (_, Some(text)) => options.set_option(key.get_ref(), &text),
            (DeValue::Table(_), _) => Err("unexpected table; a name with a dot needs quotes, as in [application.\"game.exe\"]".to_owned()),
            (other, _) => Err(format!("expected a boolean, a number or a string, found {}", other.type_str())),
        };
        if let Err(reason) = result {
            problems.push(Problem::new(
                key,
                format!("`{}`: {reason}", escape_for_log(key.get_ref())),
            ));
        }
    }
}

/// Returns `value` as it would be written in an environment variable.
fn format_scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Boolean(boolean) => Some(boolean.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ShaderOptions;

    /// A file of the first release. It must never be edited.
    const VERSION_1: &str = include_str!("../fixtures/config-version-1.toml");

    fn load_text(path: &str, text: &str) -> (Options, Vec<String>) {
        let mut options = Options::default();
        let warnings = apply_text(
            &mut options,
            &ProgramNames::from_paths([path]),
            "file",
            text,
        );
        (options, warnings)
    }

    #[test]
    fn stored_version_1_file_is_read_with_any_line_ending_and_byte_order_mark() {
        let other = Options {
            shader: ShaderOptions::ALLOW_EXTRA_DIRECTIVE_TOKENS,
            ..Options::default()
        };
        let quake = Options {
            extension_max_year: Some(2003),
            gl_version: Some([2, 1]),
            ..other.clone()
        };
        let game = Options {
            shader: ShaderOptions::all() - ShaderOptions::ABSOLUTE_SQRT,
            gl_vendor: Some("NVIDIA Corporation".into()),
            extensions: vec!["-GL_ARB_buffer_storage".into()],
            ..Options::default()
        };
        let windows_text = format!("\u{feff}{}", VERSION_1.trim_end().replace('\n', "\r\n"));
        for (path, expected) in [
            ("other", other),
            ("./quake3.x86", quake),
            (r"Z:\game.EXE", game),
        ] {
            for text in [VERSION_1, &windows_text] {
                assert_eq!(load_text(path, text), (expected.clone(), Vec::new()));
            }
        }
    }

    #[test]
    fn manual_shows_stored_file() {
        assert!(include_str!("../../../docs/configuration.md").contains(VERSION_1));
    }

    #[test]
    fn invalid_entries_are_reported_by_line_and_others_apply() {
        let text = "lenient = true\n[defaults]\nthread = 'never'\ngl_version = 3.3\nextension_max_year = 3\n\
            \"a\\n\\u001b[2J\" = 1\n[application.game.exe]\n[application.other]\ngl_vendor = \"a\\u0000\"\nextensions = []\n";
        let (options, warnings) = load_text("game.exe", text);
        assert_eq!(
            options,
            Options {
                gl_version: Some([3, 3]),
                ..Options::default()
            }
        );
        let expected = [
            r#"file:1: ignoring `lenient`: unknown key; options belong under [defaults] or [application."NAME"]"#,
            "file:3: ignoring `thread`: unknown option; `vitriol info` lists the options",
            "file:5: ignoring `extension_max_year`: expected a year such as 2003",
            r"file:6: ignoring `a\n\u{1b}[2J`: unknown option; `vitriol info` lists the options",
            r#"file:7: ignoring `exe`: unexpected table; a name with a dot needs quotes, as in [application."game.exe"]"#,
            "file:9: ignoring `gl_vendor`: expected text without control characters",
            "file:10: ignoring `extensions`: expected a boolean, a number or a string, found array",
        ];
        assert_eq!(warnings, expected);
    }

    #[test]
    fn syntax_error_or_later_version_ignores_whole_file() {
        let deep_array = format!("[defaults]\nlenient = true\na = {}", "[".repeat(100_000));
        for text in [
            "[defaults]\nlenient = true\n[application",
            "\n\nversion = 2\n[defaults]\nlenient = true",
            &deep_array,
        ] {
            let (options, warnings) = load_text("game", text);
            assert_eq!(options, Options::default());
            assert_eq!(warnings.len(), 1);
            assert!(
                warnings[0].starts_with("file:3: ignoring the file: "),
                "{warnings:?}"
            );
        }
    }

    #[test]
    fn warning_count_is_limited() {
        let text: String = (0..1000).map(|index| format!("key{index} = 1\n")).collect();
        let (_, warnings) = load_text("game", &text);
        assert_eq!(
            warnings[MAX_WARNING_COUNT..],
            ["file: ignoring 980 more invalid entries"]
        );
    }
}
