//! The manual: its examples work, its links lead somewhere, and its generated pages are current.

mod bounds;
mod command_line;
mod examples;
mod links;
mod markdown;
mod permissions;
mod routes;
mod settings;
