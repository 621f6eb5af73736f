//! The types of option values, and their parsers. A parser's error says what was expected.

use log::LevelFilter;

type ParseResult<T> = Result<T, String>;

/// The domain, bus, device and function.
pub type PciAddress = [u32; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresentMethod {
    Copy,
    Swapchain,
}

/// The GPU that `DRI_PRIME` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrimeSelection {
    /// 0 is the default GPU, and the others count from 1.
    Index(usize),
    Address(PciAddress),
    Ids {
        vendor_id: u32,
        device_id: u32,
    },
}

pub fn parse_text(text: &str) -> ParseResult<String> {
    Ok(text.to_owned())
}

/// Parses a text that is passed to the application as a C string.
pub fn parse_printable_text(text: &str) -> ParseResult<String> {
    if text.contains(char::is_control) {
        return Err("expected text without control characters".to_owned());
    }
    parse_text(text)
}

pub fn parse_boolean(text: &str) -> ParseResult<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err("expected true or false".to_owned()),
    }
}

pub fn parse_year(text: &str) -> ParseResult<u16> {
    let year = text
        .parse()
        .ok()
        .filter(|year| (1992..=9999).contains(year));
    year.ok_or_else(|| "expected a year such as 2003".to_owned())
}

/// Escapes unprintable characters and truncates long text, so that a user's text stays within one line of a log.
pub fn escape_for_log(text: &str) -> String {
    const MAX_CHARACTER_COUNT: usize = 200;
    let mut escaped = String::new();
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == MAX_CHARACTER_COUNT => return escaped + "...",
            '"' | '\'' | '\\' => escaped.push(character),
            _ => escaped.extend(character.escape_debug()),
        }
    }
    escaped
}

/// Commas or spaces separate the items.
pub fn parse_list(text: &str) -> ParseResult<Vec<String>> {
    let items = text.split(',').flat_map(str::split_whitespace);
    Ok(items.map(str::to_owned).collect())
}

/// Returns a parser that accepts the names in `choices`.
pub fn parse_choice<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> ParseResult<T> {
    move |text| match choices.iter().find(|(name, _)| *name == text) {
        Some(&(_, value)) => Ok(value),
        None => {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            Err(format!("expected {}", names.join(" or ")))
        }
    }
}

pub fn parse_log_level(text: &str) -> ParseResult<LevelFilter> {
    text.parse()
        .map_err(|_| "expected off, error, warn, info, debug or trace".to_owned())
}

pub fn parse_mebibytes(text: &str) -> ParseResult<u64> {
    text.parse()
        .map_err(|_| "expected a whole number of MiB".to_owned())
}

/// Parses exactly `N` numbers in base `radix`, with `separator` between them.
fn parse_numbers<T: TryFrom<u32>, const N: usize>(
    text: &str,
    separator: char,
    radix: u32,
) -> Option<[T; N]> {
    let parse_number = |part| u32::from_str_radix(part, radix).ok()?.try_into().ok();
    let numbers: Option<Vec<T>> = text.split(separator).map(parse_number).collect();
    numbers?.try_into().ok()
}

pub fn parse_version(text: &str) -> ParseResult<[u8; 2]> {
    parse_numbers(text, '.', 10).ok_or_else(|| "expected a version such as 3.3".to_owned())
}

pub fn parse_prime_selection(text: &str) -> ParseResult<PrimeSelection> {
    // The suffix makes Mesa's Vulkan layer hide the other devices, and does not change the selection.
    let text = text.strip_suffix('!').unwrap_or(text);
    let selection = if let Some(address) = text.strip_prefix("pci-") {
        parse_numbers(address, '_', 16).map(PrimeSelection::Address)
    } else if let Some([vendor_id, device_id]) = parse_numbers(text, ':', 16) {
        Some(PrimeSelection::Ids {
            vendor_id,
            device_id,
        })
    } else {
        text.parse().ok().map(PrimeSelection::Index)
    };
    selection.ok_or_else(|| {
        "expected an index, an address such as pci-0000_02_00_0, or IDs such as 1002:73bf"
            .to_owned()
    })
}
