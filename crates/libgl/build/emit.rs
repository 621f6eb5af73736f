//! Generates the Rust code of an entry point, as a single line.

use vitriol_registry::{CType, Command};

use crate::table::{Entry, split_bracketed};

/// The `marshal` helpers that read through their first argument. Display lists copy the data that they return.
const READ_HELPERS: [&str; 5] = ["bytes", "slice", "array", "vector", "string_n"];

/// The `marshal` helpers that return a temporary, each with the method that borrows a slice from it.
const SLICE_HELPERS: [(&str, &str); 3] = [
    ("slice", "as_slice"),
    ("array", "as_slice"),
    ("slice_mut", "as_mut_slice"),
];

/// Appends the borrowing method to each call of a slice helper in `code`, so that handlers receive plain slices.
fn borrow_slices(code: &str) -> Result<String, String> {
    let mut code = code.to_owned();
    for (helper, method) in SLICE_HELPERS {
        let starts: Vec<_> = find_word(&code, helper).collect();
        for start in starts.into_iter().rev() {
            let tail = &code[start + helper.len()..];
            if tail.starts_with('(')
                && !code[..start].ends_with("::")
                && !code[..start].ends_with('.')
            {
                let end = code.len() - split_bracketed(tail)?.1.len();
                code.insert_str(end, &format!(".{method}()"));
            }
        }
    }
    Ok(code)
}

fn get_parameter_names(command: &Command) -> Vec<String> {
    let escape = |name: &str| match name {
        "type" | "ref" | "in" | "box" => format!("{name}_"),
        _ => name.to_owned(),
    };
    command
        .parameters
        .iter()
        .map(|parameter| escape(&parameter.name))
        .collect()
}

fn get_rust_type(ty: &CType) -> String {
    // Extensions name core types with a vendor suffix.
    let base = match ty.base.as_str() {
        "GLhandleARB" => "GLuint",
        base => ["ARB", "EXT", "KHR", "NV"]
            .iter()
            .find_map(|suffix| base.strip_suffix(suffix))
            .unwrap_or(base),
    };
    CType {
        base: base.to_owned(),
        pointers: ty.pointers.clone(),
    }
    .to_rust_type()
    .replace("GL", "gl::GL")
}

fn emit_exported_function(name: &str, command: &Command, body: &str) -> String {
    format!(
        "vitriol_abi::entry_point! {{ #[unsafe(no_mangle)] pub {} }}",
        emit_function(name, command, body)
    )
}

fn emit_function(name: &str, command: &Command, body: &str) -> String {
    let typed = get_parameter_names(command)
        .into_iter()
        .zip(&command.parameters);
    let parameters: Vec<_> = typed
        .map(|(name, parameter)| format!("{name}: {}", get_rust_type(&parameter.ty)))
        .collect();
    let result = command
        .result
        .as_ref()
        .map(|ty| format!(" -> {}", get_rust_type(ty)))
        .unwrap_or_default();
    let parameters = parameters.join(", ");
    format!("unsafe extern \"C\" fn {name}({parameters}){result} {{ unsafe {{ {body} }} }} ")
}

/// Generates the exported function `name`, which forwards to the entry point of `target` at `path`.
pub fn emit_alias(name: &str, target: &Command, path: &str) -> String {
    emit_exported_function(
        name,
        target,
        &format!("{path}({})", get_parameter_names(target).join(", ")),
    )
}

pub fn emit_entry_point(id: usize, entry: &Entry, command: &Command) -> Result<String, String> {
    let names = get_parameter_names(command);
    let substitute = |text: &str| {
        (0..names.len()).fold(text.to_owned(), |text, index| {
            text.replace(&format!("{{{index}}}"), &names[index])
                .replace(&format!("{{{index}..}}"), &names[index..].join(", "))
        })
    };
    let expression = substitute(&entry.expression);
    let result = command
        .result
        .as_ref()
        .map_or("()".to_owned(), get_rust_type);
    let mut run = format!(
        "IntoGlResult::<{result}>::into_gl_result({{ {} }})",
        borrow_slices(&expression)?
    );
    if find_word(&expression, "shared").next().is_some() {
        run = format!("ctx.with_shared(|ctx, shared| {run})");
    }
    if let Some(condition) = entry.get_attribute("merges") {
        let condition = borrow_slices(&substitute(condition))?;
        run = format!(
            "{{ if immediate::has_pending_geometry(ctx) && !({condition}) {{ immediate::flush_geometry(ctx); }} {run} }}"
        );
    }
    let classes = [
        ("merges", "Merging"),
        ("geometry", "Geometry"),
        ("vertex", "Vertex"),
        ("lost", "EvenIfLost"),
    ];
    let class = classes
        .iter()
        .find(|(attribute, _)| entry.get_attribute(attribute).is_some())
        .map_or("Ordinary", |c| c.1);
    if entry.get_attribute("list").is_none() {
        let failure = entry.get_attribute("error").unwrap_or("Default::default()");
        return Ok(emit_exported_function(
            &entry.name,
            command,
            &format!(
                "dispatch::call_immediate({id}, Class::{class}, {failure}, &mut |ctx| {{ {run} }})"
            ),
        ));
    }

    let mut unpack = String::new();
    let mut capture = String::new();
    if let Some(condition) = entry.get_attribute("unless") {
        capture += &format!(
            "if {} {{ return recorder.skip_recording(); }} ",
            substitute(condition)
        );
    }
    for (index, (name, parameter)) in names.iter().zip(&command.parameters).enumerate() {
        unpack += &format!(
            "let {name}: {} = Word::from_word(words[{index}]); ",
            get_rust_type(&parameter.ty)
        );
        if parameter.ty.pointers.is_empty() {
            continue;
        }
        let hook = |hook| {
            Some((
                hook,
                entry
                    .get_attribute(hook)
                    .map(substitute)
                    .filter(|text| starts_with_word(text, name))?,
            ))
        };
        capture += &match (
            hook("image").or_else(|| hook("compressed")),
            find_reader_call(&expression, name),
        ) {
            (Some((hook, arguments)), _) => {
                format!("recorder.{hook}(ctx, {index}, {arguments})?; ")
            }
            (None, Some(call)) => format!(
                "recorder.copy_argument({index}, &{}[..])?; ",
                borrow_slices(call)?
            ),
            (None, None) => {
                return Err(format!(
                    "cannot determine the size of `{name}` for display list compilation"
                ));
            }
        };
    }
    let capture = if capture.is_empty() {
        "None".to_owned()
    } else {
        format!("Some(|ctx, words, recorder| {{ {unpack}{capture}Ok(()) }})")
    };
    let words: Vec<_> = names
        .iter()
        .map(|name| format!("Word::to_word({name})"))
        .collect();
    let words = words.join(", ");
    let inline = entry
        .get_attribute("hot")
        .map_or("", |_| "#[cfg_attr(not(debug_assertions), inline(always))]");
    let body = format!(
        "{inline} unsafe fn run(ctx: &mut UnlockedContext, words: &[u64]) -> GlResult {{ unsafe {{ {unpack}{run} }} }} \
         dispatch::call_recordable({id}, Class::{class}, [{words}], run, {capture})"
    );
    let Some(attempt) = entry.get_attribute("fast") else {
        return Ok(emit_exported_function(&entry.name, command, &body));
    };
    // The general path has the same signature, so reaching it is a jump, and the fast path needs no stack frame.
    let body = format!(
        "#[inline(never)] {} if !dispatch::try_fast_path({id}, |ctx, shared| {}) {{ run_general_path({}) }}",
        emit_function("run_general_path", command, &body),
        substitute(attempt),
        names.join(", ")
    );
    Ok(emit_exported_function(&entry.name, command, &body))
}

/// Returns the text of the call in `expression` that reads through `pointer`.
fn find_reader_call<'a>(expression: &'a str, pointer: &str) -> Option<&'a str> {
    READ_HELPERS
        .iter()
        .flat_map(|reader| find_word(expression, reader))
        .find_map(|start| {
            let open = start + expression[start..].find('(')?;
            let (arguments, rest) = split_bracketed(&expression[open..]).ok()?;
            starts_with_word(arguments, pointer)
                .then(|| &expression[start..expression.len() - rest.len()])
        })
}

fn starts_with_word(text: &str, word: &str) -> bool {
    find_word(text, word).next() == Some(0)
}

fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> {
    let is_word_char = |c: char| c.is_alphanumeric() || c == '_';
    let starts = text.match_indices(word).map(|(offset, _)| offset);
    starts.filter(move |&offset| {
        !text[..offset].ends_with(is_word_char)
            && !text[offset + word.len()..].starts_with(is_word_char)
    })
}
