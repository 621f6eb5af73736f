//! The OpenGL state tracker: objects, errors and queries, and the translation of dirty state into `pipe` calls.
//!
//! Each layer imports only those before it: `core`, `objects`, `context`, `atoms`, `draw`, `transfer`, `compat`, `api`.
//! The re-exports below are for other crates. Code in this crate names the layer of each item that it uses.

#[macro_use]
pub mod core;

pub mod api;
mod atoms;
mod compat;
mod context;
mod draw;
mod objects;
mod transfer;

pub use self::core::{
    Api, ContextDesc, ContextFlags, DataPointer, Feature, GlError, GlResult, Version, gl, limits,
};
pub use api::{info, texture, window_system};
pub use context::share_group::ShareGroup;
pub use context::{Context, CreateError, KnownCommands, Mode, UnlockedContext};
pub use objects::Shared;
pub use objects::framebuffer::drawable::{Drawable, DrawableConfig, Window};
pub use vitriol_pipe::Counters;
