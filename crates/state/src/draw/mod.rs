//! Validates, rewrites and submits draws and clears.
//!
//! Most draws take the fast path directly to the driver. The others, such as quads and draws from client memory, go
//! through `slow_path`. `capture` and `unfilled` replace a draw's submission, so they are part of this layer although
//! only the compatibility profile needs them.

mod cached_indices;
pub(crate) mod capture;
pub(crate) mod clear;
pub(crate) mod direct;
pub(crate) mod gathered;
pub(crate) mod indirect;
pub(crate) mod slow_path;
pub(crate) mod submit;
pub(crate) mod unfilled;
pub(crate) mod validate;
