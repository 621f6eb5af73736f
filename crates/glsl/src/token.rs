//! Preprocessing tokens, and the table that interns their text.

use crate::diagnostic::Location;
use foldhash::HashMap;
use vitriol_ir::Name;

/// An interned string. Symbols are consecutive integers, so per-symbol tables are vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Symbols {
    texts: Vec<Name>,
    by_text: HashMap<Name, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.find_symbol(text).unwrap_or_else(|| {
            let symbol = Symbol(self.texts.len() as u32);
            let text: Name = text.into();
            self.texts.push(text.clone());
            self.by_text.insert(text, symbol);
            symbol
        })
    }

    /// Returns the text of `symbol` as an IR name, which shares its allocation.
    pub fn get_name(&self, symbol: Symbol) -> Name {
        self.texts[symbol.index()].clone()
    }

    fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.by_text.get(text).copied()
    }

    /// Iterates over the interned strings in [`Symbol::index`] order.
    pub fn iter_texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }
}

impl std::ops::Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.index()]
    }
}

macro_rules! punctuation {
    ($($name:ident $text:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Punct { $($name),+ }

        impl Punct {
            pub fn text(self) -> &'static str {
                match self { $(Self::$name => $text),+ }
            }

            /// Returns the longest punctuator at the start of `bytes`.
            pub fn from_prefix(bytes: &[u8]) -> Option<Self> {
                $(if bytes.first() == $text.as_bytes().first() && bytes.starts_with($text.as_bytes()) {
                    return Some(Self::$name);
                })+
                None
            }
        }
    };
}

// Each punctuator is listed before its prefixes, so the first match is the longest.
punctuation! {
    LeftParen "(" RightParen ")" Comma "," Semicolon ";" Dot "." LeftBracket "[" RightBracket "]" LeftBrace "{"
    RightBrace "}" ShiftLeftAssign "<<=" ShiftRightAssign ">>=" ShiftLeft "<<" ShiftRight ">>" LessEqual "<="
    GreaterEqual ">=" Equal "==" NotEqual "!=" AndAnd "&&" OrOr "||" XorXor "^^" Increment "++" Decrement "--"
    PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%=" AndAssign "&=" OrAssign "|="
    XorAssign "^=" Paste "##" Assign "=" Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Less "<" Greater ">" Bang "!"
    Tilde "~" And "&" Or "|" Xor "^" Question "?" Colon ":" Hash "#"
}

impl Punct {
    /// Returns the precedence of a binary operator: 1 for `||`, and higher for operators that bind more tightly.
    pub fn get_binary_precedence(self) -> Option<u8> {
        Some(match self {
            Self::OrOr => 1,
            Self::XorXor => 2,
            Self::AndAnd => 3,
            Self::Or => 4,
            Self::Xor => 5,
            Self::And => 6,
            Self::Equal | Self::NotEqual => 7,
            Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual => 8,
            Self::ShiftLeft | Self::ShiftRight => 9,
            Self::Plus | Self::Minus => 10,
            Self::Star | Self::Slash | Self::Percent => 11,
            _ => return None,
        })
    }
}

impl std::fmt::Display for Punct {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.text())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Identifier(Symbol),
    /// A preprocessing number. Its syntax is validated when it is converted to a value.
    Number(Symbol),
    Punct(Punct),
    /// The path of `#include` or `#line`, with its delimiters.
    Path(Symbol),
    /// A byte outside the GLSL character set, which is an error only if it reaches the parser.
    Other(u8),
    Newline,
    End,
}

impl TokenKind {
    pub fn to_text(self, symbols: &Symbols) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Identifier(symbol) | Self::Number(symbol) | Self::Path(symbol) => {
                symbols[symbol].into()
            }
            Self::Punct(punct) => punct.text().into(),
            Self::Other(byte) if byte.is_ascii_graphic() => char::from(byte).to_string().into(),
            Self::Other(byte) => byte.escape_ascii().to_string().into(),
            Self::Newline => "end of line".into(),
            Self::End => "end of input".into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub location: Location,
    pub follows_space: bool,
    /// True for a macro name that occurred inside its own expansion. Such a token is never expanded.
    pub is_expansion_disabled: bool,
}

impl Token {
    pub fn new(kind: TokenKind, location: Location) -> Self {
        Self {
            kind,
            location,
            follows_space: false,
            is_expansion_disabled: false,
        }
    }

    pub fn is_punct(&self, punct: Punct) -> bool {
        self.kind == TokenKind::Punct(punct)
    }
}

/// Parses a decimal, octal or hexadecimal integer without a suffix.
pub(crate) fn parse_integer(text: &str) -> Result<u64, std::num::ParseIntError> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16),
        [b'0', ..] => u64::from_str_radix(text, 8),
        _ => text.parse(),
    }
}
