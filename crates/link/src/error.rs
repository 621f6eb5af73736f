//! The link error type, and helpers that return it.

/// A link failure. The message is written to the program's info log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("error: {0}")]
pub struct LinkError(pub String);

pub type Result<T = ()> = std::result::Result<T, LinkError>;

/// Returns a formatted error.
macro_rules! fail {
    ($($message:tt)+) => {
        return Err($crate::LinkError(format!($($message)+)))
    };
}

/// Returns a formatted error if the condition is false.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => fail!($($message)+),
        }
    };
}

/// Fails if `count` exceeds `limit`. `quantity` names what is counted, in the plural.
pub fn check_limit(limit: u32, count: impl TryInto<u32>, quantity: std::fmt::Arguments) -> Result {
    let count = count.try_into().unwrap_or(u32::MAX);
    ensure!(
        count <= limit,
        "too many {quantity}: {count} exceeds the limit of {limit}"
    );
    Ok(())
}
