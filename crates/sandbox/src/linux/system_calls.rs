//! The system calls that a process loses with `network: false`, or with a bound on memory or processes.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};
use serde::{Deserialize, Serialize};

use crate::{CannotConfine, Restrictions};

/// On x86-64, a call has a second number with this bit set.
const X32: i64 = 0x4000_0000;
/// The other bits of a socket's type are flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Refused {
    sockets: bool,
    /// Memory that is mapped by no process, and so can't be measured.
    detached_memory: bool,
    /// The process group is what is measured and killed.
    pub leaving_the_group: bool,
}

impl From<&Restrictions> for Refused {
    fn from(wanted: &Restrictions) -> Self {
        Self {
            sockets: wanted.is_offline,
            detached_memory: wanted.max_memory_bytes.is_some(),
            leaving_the_group: wanted.max_memory_bytes.is_some() || wanted.max_processes.is_some(),
        }
    }
}

pub fn check_support(refused: Refused) -> Result<(), CannotConfine> {
    // A filter binds only the thread that applies it.
    match std::thread::spawn(move || refuse(refused)).join() {
        Ok(Ok(())) => Ok(()),
        _ => Err(CannotConfine("`network`, `memory` and `processes` take seccomp filters".into())),
    }
}

/// From now on, for this thread and all that it starts.
pub fn refuse(refused: Refused) -> Result<(), seccompiler::Error> {
    let always = |calls: &[i64]| Vec::from_iter(calls.iter().map(|call| (*call, Vec::new())));
    if refused.sockets {
        let when = |index, test, value: i32| {
            SeccompRule::new(vec![SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)?])
        };
        // Runtimes talk to their children through pairs of streams. One of a pair for datagrams could send anywhere.
        let pairs = vec![
            when(0, Ne, libc::AF_UNIX)?,
            when(1, MaskedEq(SOCKET_TYPE_MASK), libc::SOCK_DGRAM)?,
            when(1, MaskedEq(SOCKET_TYPE_MASK), libc::SOCK_RAW)?,
        ];
        // An io_uring opens sockets without a system call.
        let mut calls = always(&[libc::SYS_socket, libc::SYS_io_uring_setup]);
        calls.push((libc::SYS_socketpair, pairs));
        answer(calls, libc::EACCES)?;
    }
    if refused.detached_memory {
        answer(always(&[libc::SYS_memfd_create, libc::SYS_shmget]), libc::ENOSYS)?;
    }
    if refused.leaving_the_group {
        // These seem to succeed, since many programs would give up on an error.
        answer(always(&[libc::SYS_setsid, libc::SYS_setpgid]), 0)?;
    }
    Ok(())
}

/// Each call returns `error` without running, if it has no rules or one of them matches.
fn answer(calls: Vec<(i64, Vec<SeccompRule>)>, error: i32) -> Result<(), seccompiler::Error> {
    let mut rules = BTreeMap::from_iter(calls.clone());
    if cfg!(target_arch = "x86_64") {
        rules.extend(calls.into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let machine = std::env::consts::ARCH.try_into()?;
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(error as u32), machine)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
