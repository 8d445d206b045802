//! Finding syntax errors before a script is published.

use std::io::{BufRead, Write};

use crate::engines::engine_command;
use crate::failure::Thrown;
use crate::system;
use crate::wire::{Job, Limits, Message};

/// For each piece of code, its first syntax error. It blocks until an engine has read them, since code can be made to
/// overflow a parser's stack or to keep it busy.
pub fn check_syntax(codes: &[&str]) -> std::io::Result<Vec<Option<Thrown>>> {
    let limits = Limits {
        is_confined: system::can_confine(),
        cpu_seconds: 5,
        memory_bytes: 128 << 20,
        ..Limits::default()
    };
    let mut engine = engine_command(&limits)?.spawn()?;
    let job = serde_json::to_string(&Job::Check(codes.iter().map(|code| (*code).into()).collect()))? + "\n";
    let written = engine.stdin.take().map_or(Ok(()), |mut input| input.write_all(job.as_bytes()));
    let output = engine.wait_with_output()?.stdout;
    written?;
    let mut answers = output.lines().map(|line| serde_json::from_str(&line.ok()?).ok());
    let verdict = |_| match answers.next().flatten() {
        Some(Message::Returned(_)) => None,
        Some(Message::Malformed(thrown)) => Some(thrown),
        _ => Some(Thrown { message: "it is too deeply nested to be read".into(), line: None, call: None }),
    };
    Ok(codes.iter().map(verdict).collect())
}
