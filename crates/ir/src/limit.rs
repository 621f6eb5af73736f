//! Implementation limits of the compiler, for all source languages. Exceeding one fails the compile or link, with an
//! info log message that names the limit.

/// Nesting depth of statements, expressions, initializer lists and macro arguments. A chain of binary operators is one
/// level.
pub const MAX_NESTING: usize = 128;
/// Depth of arrays and structures in one type.
pub const MAX_TYPE_DEPTH: u32 = 32;
/// Scalars in one type. The value exceeds the size of the largest storage block.
pub const MAX_TYPE_SCALARS: u32 = 1 << 30;
/// Members in one structure or block, including those of nested structures.
pub const MAX_TYPE_MEMBERS: u32 = 1 << 16;
/// Scalars in one variable that is not backed by a buffer, even if the variable is unused.
pub const MAX_VARIABLE_SCALARS: u32 = 1 << 20;
/// Members, constant elements and overloads that semantic analysis may visit in one shader. This bounds the compile
/// time of a shader that uses one huge declaration many times.
pub const MAX_VISITS: u64 = 1 << 24;

// SPIR-V limits, from section 2.17 of its specification and from the 16-bit word count of an instruction.

/// Direct members of one structure or block.
pub const MAX_MEMBERS: usize = 16_383;
pub const MAX_CASES: u32 = 16_383;
pub const MAX_PARAMETERS: u32 = 255;
/// Scalars in a constant, or in a value that is copied, compared or passed as a whole.
pub const MAX_VALUE_SCALARS: u32 = 65_532;
/// Global variables and constant arrays that one stage uses.
pub const MAX_GLOBALS: u32 = 65_000;

// Vulkan drivers inline every call, so the following limits apply to a linked stage after inlining.

/// Statements, and separately operations. A whole array or structure counts once for each scalar.
pub const MAX_OPERATIONS: u32 = 1 << 18;
pub const MAX_CALL_DEPTH: u32 = 256;
/// Nesting depth of control flow, after nested `if` statements are flattened. Lavapipe crashes above 80.
pub const MAX_CONTROL_DEPTH: u32 = 64;
/// Scalars in the private and constant arrays that one stage uses: 512 KiB, the per-invocation memory of large GPUs.
pub const MAX_ARRAY_SCALARS: u32 = 1 << 17;

/// Entries in the program interface resource lists of one program.
pub const MAX_RESOURCES: u32 = 1 << 18;
/// Total length in bytes of the names of those entries.
pub const MAX_RESOURCE_NAME_BYTES: u32 = 1 << 24;
