//! What a backend says of its tools, prompts and resources. No I/O.
//!
//! A strict client refuses a whole list for one flawed entry, so each is repaired before it is listed. A repair
//! may make a schema accept more, since the backend checks its arguments too, but never less.

pub mod as_text;
pub mod defaults;
mod members;
mod model_form;
mod pattern;
mod schema;
mod text;
mod tool;
pub mod typescript;
mod validation;

pub use members::repair_entry;
pub use text::readable;
pub use tool::{Flaw, RepairedTool, Source, repair_tool};
pub use validation::{InputSchema, Mismatch, SchemaError};
