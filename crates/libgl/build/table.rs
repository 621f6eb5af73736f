//! Reads an `.entry` file and expands its patterns. The syntax is in `entry/README.md`.

pub struct Item {
    /// The line number, starting at 1.
    pub line: usize,
    pub kind: ItemKind,
}

pub enum ItemKind {
    Use(String),
    Alias { name: String, target: String },
    Entry(Entry),
}

pub struct Entry {
    pub name: String,
    /// The name of each attribute, and the text between its parentheses.
    pub attributes: Vec<(String, String)>,
    pub expression: String,
}

impl Entry {
    pub fn get_attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, arguments)| arguments.as_str())
    }
}

const ATTRIBUTES: [&str; 11] = [
    "list",
    "hot",
    "fast",
    "unless",
    "image",
    "compressed",
    "vertex",
    "geometry",
    "merges",
    "error",
    "lost",
];

/// An error consists of a line number and a message.
pub fn parse_table(text: &str) -> Result<Vec<Item>, (usize, String)> {
    let mut statements: Vec<(usize, String)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let content = line.trim();
        match statements.last_mut() {
            _ if content.is_empty() || content.starts_with('#') => {}
            Some((_, statement)) if line.starts_with(' ') => *statement += &format!(" {content}"),
            _ => statements.push((index + 1, content.to_owned())),
        }
    }
    let mut items = Vec::new();
    for (line, statement) in statements {
        let kinds = parse_statement(&statement).map_err(|message| (line, message))?;
        items.extend(kinds.into_iter().map(|kind| Item { line, kind }));
    }
    Ok(items)
}

fn parse_statement(statement: &str) -> Result<Vec<ItemKind>, String> {
    if statement.starts_with("use ") {
        return Ok(vec![ItemKind::Use(statement.to_owned())]);
    }
    let (attributes, rest) = if statement.starts_with('[') {
        split_bracketed(statement)?
    } else {
        ("", statement)
    };
    let Some((pattern, expression)) = rest.split_once("=>") else {
        let (pattern, target) = rest
            .split_once(" = ")
            .ok_or("expected `name => expression` or `name = name`")?;
        let alias = |(name, [target]): (String, [String; 1])| ItemKind::Alias { name, target };
        return Ok(expand_pattern(pattern.trim(), [target.trim().to_owned()])?
            .into_iter()
            .map(alias)
            .collect());
    };
    let expansions = expand_pattern(
        pattern.trim(),
        [attributes.to_owned(), expression.trim().to_owned()],
    )?;
    let entry = |(name, [attributes, expression]): (String, [String; 2])| {
        Ok(ItemKind::Entry(Entry {
            name,
            attributes: parse_attributes(&attributes)?,
            expression,
        }))
    };
    expansions.into_iter().map(entry).collect()
}

fn parse_attributes(text: &str) -> Result<Vec<(String, String)>, String> {
    let parse = |word: &str| {
        let (name, arguments) = match word.find('(') {
            Some(open) => (&word[..open], split_bracketed(&word[open..])?.0),
            None => (word, ""),
        };
        if ATTRIBUTES.contains(&name) {
            Ok((name.to_owned(), arguments.to_owned()))
        } else {
            Err(format!("unknown attribute `{name}`"))
        }
    };
    split_outside_brackets(text, ' ')
        .into_iter()
        .filter(|word| !word.is_empty())
        .map(parse)
        .collect()
}

/// Returns each name that `pattern` expands to, together with `texts` after substituting that name's choices.
fn expand_pattern<const N: usize>(
    pattern: &str,
    texts: [String; N],
) -> Result<Vec<(String, [String; N])>, String> {
    let Some(open) = pattern.find('{') else {
        return Ok(vec![(pattern.to_owned(), texts)]);
    };
    let (group, tail) = split_bracketed(&pattern[open..])?;
    let named = group
        .split_once(':')
        .filter(|(variable, _)| variable.chars().all(char::is_alphanumeric));
    let (placeholder, choices) = named.map_or((None, group), |(name, rest)| {
        (Some(format!("{{{name}}}")), rest)
    });
    let mut expansions = Vec::new();
    for choice in split_outside_brackets(choices, ',') {
        let (spelling, value) = choice.split_once('=').unwrap_or((choice, choice));
        let substitute = |text: &str, replacement| {
            placeholder
                .as_ref()
                .map_or(text.to_owned(), |p| text.replace(p, replacement))
        };
        let name = format!(
            "{}{spelling}{}",
            &pattern[..open],
            substitute(tail, spelling)
        );
        expansions.extend(expand_pattern(
            &name,
            texts.each_ref().map(|text| substitute(text, value)),
        )?);
    }
    Ok(expansions)
}

/// Yields the offset of each character, the character, and the bracket nesting depth after it.
fn scan_bracket_depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    text.char_indices().scan(0, |depth, (offset, c)| {
        *depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        Some((offset, c, *depth))
    })
}

/// Splits `text`, which starts with a bracket, into the bracket's contents and the remainder.
pub fn split_bracketed(text: &str) -> Result<(&str, &str), String> {
    let (close, ..) = scan_bracket_depths(text)
        .find(|&(_, _, depth)| depth == 0)
        .ok_or("unclosed bracket")?;
    Ok((&text[1..close], &text[close + 1..]))
}

fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let separator_offsets = scan_bracket_depths(text)
        .filter(|&(_, c, depth)| c == separator && depth == 0)
        .map(|(offset, ..)| offset);
    let mut start = 0;
    separator_offsets
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim())
        .collect()
}
