//! The YAML tree of a suite, with the place of every node, and errors that point at such places.

mod diagnostic;
mod mapping;
mod tree;

pub use diagnostic::{Document, Invalid, Span, nearest, unknown};
pub use mapping::Mapping;
pub use tree::{Content, Node, parse};
