//! Typed shader IR with structured control flow.
//!
//! A [`Module`] has [`Global`]s and [`Function`]s. A function's body is a tree of [`Stmt`]s, which perform all side
//! effects and refer to pure expressions ([`ExprKind`]) in the function's arena. An expression is re-evaluated by each
//! statement that uses it. Variables are expressions too, so there is no load instruction. Use a [`Builder`] to create
//! code.

#![forbid(unsafe_code)]

mod arena;
mod builder;
mod built_in;
mod constant;
mod expression;
mod fold;
pub mod layout;
pub mod limit;
mod module;
mod op;
pub mod overload;
pub mod pass;
mod print;
mod qualifiers;
mod sharing;
mod stage;
pub mod state_token;
mod statement;
mod subgroup;
mod type_name;
mod types;
mod validate;

pub use arena::*;
pub use builder::*;
pub use built_in::*;
pub use constant::*;
pub use expression::*;
pub use module::*;
pub use op::*;
pub use qualifiers::*;
pub use sharing::with_sharing;
pub use stage::*;
pub use state_token::*;
pub use statement::*;
pub use subgroup::*;
pub use types::*;
pub use validate::*;
