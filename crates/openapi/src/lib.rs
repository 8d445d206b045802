//! OpenAPI documents to tools, and a tool's arguments to an HTTP request. No I/O.
//!
//! Importing turns each operation into a tool definition and an [`Operation`]: a small plan that is stored
//! with the catalog, so that a call never needs the document.

mod body;
mod bundle;
mod document;
mod endpoint;
mod error;
mod import;
mod inputs;
mod keywords;
mod names;
mod operation;
mod outline;
mod parameters;
mod payload;
mod prose;
mod reply_headers;
mod request;
mod results;
mod routes;
mod schema;
mod shape;
mod style;
mod swagger;
#[cfg(test)]
mod tests;
mod text;

pub use bundle::{bundle, unreadable};
pub use document::Document;
pub use error::{ArgumentProblem, RequestError};
pub use import::{Candidate, Import, ImportedTool, Options};
pub use operation::{Operation, Place};
pub use request::HttpRequest;
pub use results::assemble_result;
pub use routes::Routes;

/// Bound (REST APIs): An OpenAPI document, with the files that it refers to.
pub const MAX_DOCUMENT_BYTES: usize = 32 * 1024 * 1024;

/// Why a document, or one operation in it, can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}{}{pointer}", if pointer.is_empty() { "" } else { ", at " })]
pub struct Flaw {
    /// A JSON Pointer into the document.
    pub pointer: String,
    pub reason: String,
}

impl Flaw {
    fn at(pointer: &str, reason: impl std::fmt::Display) -> Self {
        Self { pointer: pointer.to_owned(), reason: reason.to_string() }
    }
}
