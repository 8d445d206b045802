//! What the gateway and an engine say to each other, a line at a time.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::failure::{Bound, Thrown};

/// The first argument of an engine. Its second is its [`Limits`].
pub(crate) const ENGINE_FLAG: &str = "--script-engine";

/// After the job, each line for an engine is a call's id, `+` or `-` for how it went, and JSON. This one is for a timer.
pub(crate) const WAKE: &str = "0+null\n";

/// The engine keeps to these in order to fail with a good message. The gateway enforces them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub is_confined: bool,
    pub cpu_seconds: u64,
    pub memory_bytes: usize,
    pub calls: u32,
    pub parallel: usize,
    pub arguments_bytes: usize,
    pub output_bytes: usize,
    pub log_bytes: usize,
}

/// An engine's first line of input.
#[derive(Serialize, Deserialize)]
pub(crate) enum Job<'a> {
    /// `arguments` is JSON text.
    Run { code: Cow<'a, str>, arguments: Cow<'a, str> },
    /// Each is answered with `Returned` or `Malformed`, and none runs.
    Check(Vec<Cow<'a, str>>),
}

/// From an engine.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    Call(Call),
    Log(String),
    /// Asks for [`WAKE`] in so many milliseconds, in place of any earlier such wish.
    Sleep(u32),
    Returned(Box<RawValue>),
    Malformed(Thrown),
    Threw(Thrown),
    Exceeded(Bound),
}

/// A script's call of a tool.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub id: u32,
    pub tool: String,
    /// Whether it wants the whole MCP result, and not only its value.
    pub is_raw: bool,
    pub arguments: Box<RawValue>,
}
