//! The shared library: C entry points and the libglvnd vendor ABI.

mod client_slice;
mod current;
mod dispatch;
mod entry;
mod frontend;
mod marshal;
mod report;
mod stats;
