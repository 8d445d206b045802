//! On other systems than Linux an engine is neither confined nor measured, so only its time and QuickJS's memory are bounded.

use std::io;
use std::process::Command;
use std::time::Duration;

use crate::wire::Limits;

pub struct Usage {
    pub cpu: Duration,
    pub memory_bytes: usize,
    pub is_running: bool,
}

pub fn own_program() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

pub fn can_confine() -> bool {
    false
}

pub fn restrain_self(limits: &Limits) -> io::Result<()> {
    if limits.is_confined { Err(io::ErrorKind::Unsupported.into()) } else { Ok(()) }
}

pub fn usage(_: u32) -> Option<Usage> {
    None
}

pub fn pause(_: u32) {}

pub fn resume(_: u32) {}
