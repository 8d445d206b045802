//! The web pages. Templates escape every value, and no page has a script or an inline style.

mod sign_in;

pub use askama::Template;
pub use sign_in::{Consent, DeviceEntry, Notice, Tone};

/// Served at `/console/style.css`.
pub const STYLESHEET: &str = include_str!("../assets/style.css");
