//! The compiler's GLSL-specific limits, and those shared by all front ends. Exceeding a limit is a compile error that
//! states the limit.

pub use vitriol_ir::limit::*;

/// Characters in an identifier or number.
pub const MAX_TOKEN_LENGTH: usize = 1 << 16;
/// Tokens in one shader, after preprocessing.
pub const MAX_TOKENS: usize = 1 << 21;
/// Tokens processed by macro expansion in one shader.
pub const MAX_EXPANDED_TOKENS: usize = 1 << 22;
/// Operands in one chain of binary operators, excluding leading constants. Compile time in Vulkan drivers is
/// quadratic in the chain length.
pub const MAX_TERMS: usize = 1 << 15;
/// Subroutine functions in one stage: `GL_MAX_SUBROUTINES`.
pub const MAX_SUBROUTINES: u32 = 256;
