//! Errors, warnings and the info log.

use std::fmt::{Display, Write};

/// A source location, as adjusted by `#line`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Location {
    pub source: u32,
    pub line: u32,
    pub column: u32,
}

/// A compile error: its location and message. Boxed to keep `Result` small in the recursive parser.
#[derive(Debug)]
pub(crate) struct Error(Box<(Location, String)>);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(location: Location, message: std::fmt::Arguments) -> Self {
        Self(Box::new((location, message.to_string())))
    }

    pub fn location(&self) -> Location {
        self.0.0
    }
}

/// Creates an [`Error`] from a location and a format string.
macro_rules! error {
    ($location:expr, $($message:tt)+) => { $crate::diagnostic::Error::new($location, format_args!($($message)+)) };
}

/// Returns early with an [`Error`].
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::diagnostic::error!($($error)+)) };
}

/// Returns early with an [`Error`] if the condition is false.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => $crate::diagnostic::bail!($($error)+),
        }
    };
}

pub(crate) use {bail, ensure, error};

/// Further warnings are omitted from the info log.
const MAX_WARNINGS: usize = 100;

/// The shader info log.
#[derive(Default)]
pub(crate) struct Log {
    pub text: String,
    warning_count: usize,
}

impl Log {
    pub fn add_error(&mut self, error: Error) {
        self.write_entry(error.0.0, "error", &error.0.1);
    }

    pub fn add_warning(&mut self, location: Location, message: impl Display) {
        self.warning_count += 1;
        if self.warning_count <= MAX_WARNINGS {
            self.write_entry(location, "warning", message);
        }
    }

    fn write_entry(
        &mut self,
        Location {
            source,
            line,
            column,
        }: Location,
        severity: &str,
        message: impl Display,
    ) {
        // Writing to a `String` cannot fail.
        let _ = writeln!(
            self.text,
            "{source}:{line}({column}): {severity}: {message}"
        );
    }
}
