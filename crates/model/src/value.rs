//! Small types that are checked when they are made, so that whoever holds one can rely on it.

pub(crate) mod base_url;
pub(crate) mod hex_bytes;
pub(crate) mod interval;
pub(crate) mod item;
pub(crate) mod moment;
pub(crate) mod name;
pub(crate) mod pattern;
pub(crate) mod redirect_uri;
pub(crate) mod secret;
pub(crate) mod web_url;
