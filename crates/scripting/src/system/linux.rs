//! Confining and measuring an engine on Linux.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setpriority_process, setrlimit};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::wire::Limits;

/// The gateway's own work comes first.
const NICENESS: i32 = 10;

/// None of these reaches anything outside the process.
const HARMLESS: [i64; 12] = [
    libc::SYS_brk,
    libc::SYS_clock_gettime,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getrandom,
    libc::SYS_gettimeofday,
    libc::SYS_madvise,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_restart_syscall,
    libc::SYS_rt_sigreturn,
];

pub struct Usage {
    pub cpu: Duration,
    /// Without the program itself, which all engines share.
    pub memory_bytes: usize,
    pub is_running: bool,
}

/// The running binary, even after an upgrade has replaced its file. In a group of its own, a paused engine is ended by
/// the kernel if the gateway dies.
pub fn own_program() -> io::Result<Command> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("toolgate").process_group(0);
    Ok(command)
}

pub fn can_confine() -> bool {
    // A filter binds only the thread that applies it.
    let trying =
        std::thread::spawn(|| apply(BTreeMap::new(), SeccompAction::Allow, SeccompAction::KillThread));
    trying.join().is_ok_and(|applied| applied.is_ok())
}

/// For an engine, which has one thread, before it reads any code.
pub fn restrain_self(limits: &Limits) -> io::Result<()> {
    // If the machine runs out of memory, the kernel takes this and not the gateway.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    _ = setpriority_process(None, NICENESS);
    // The gateway stops it sooner, unless the gateway has died.
    for (resource, most) in [(Resource::Cpu, limits.cpu_seconds), (Resource::Core, 0)] {
        _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    if limits.is_confined { confine().map_err(io::Error::other) } else { Ok(()) }
}

fn confine() -> Result<(), seccompiler::Error> {
    let argument =
        |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let is_data = argument(2, MaskedEq(libc::PROT_EXEC as u64), 0)?;
    let is_anonymous = argument(3, MaskedEq(libc::MAP_ANONYMOUS as u64), libc::MAP_ANONYMOUS)?;
    let mut rules = BTreeMap::from_iter(HARMLESS.map(|call| (call, Vec::new())));
    for (call, conditions) in [
        (libc::SYS_read, vec![argument(0, Eq, libc::STDIN_FILENO)?]),
        (libc::SYS_write, vec![argument(0, Eq, libc::STDOUT_FILENO)?]),
        (libc::SYS_mmap, vec![is_data.clone(), is_anonymous]),
        (libc::SYS_mprotect, vec![is_data]),
    ] {
        rules.insert(call, vec![SeccompRule::new(conditions)?]);
    }
    // Libraries do without what they are refused, such as the file of time zones.
    apply(rules, SeccompAction::Errno(libc::EPERM as u32), SeccompAction::Allow)
}

fn apply(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    otherwise: SeccompAction,
    on_match: SeccompAction,
) -> Result<(), seccompiler::Error> {
    let filter = SeccompFilter::new(rules, otherwise, on_match, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

/// Of a child that has not been waited for, so that its id is still its own.
pub fn usage(process: u32) -> Option<Usage> {
    let [stat, pages] =
        ["stat", "statm"].map(|file| std::fs::read_to_string(format!("/proc/{process}/{file}")));
    let (stat, pages) = (stat.ok()?, pages.ok()?);
    let (stat, pages) =
        (Vec::from_iter(stat.rsplit_once(") ")?.1.split(' ')), Vec::from_iter(pages.split(' ')));
    let number = |fields: &[&str], index: usize| fields.get(index)?.parse::<u64>().ok();
    let ticks = number(&stat, 11)? + number(&stat, 12)?;
    Some(Usage {
        cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
        memory_bytes: number(&pages, 1)?.saturating_sub(number(&pages, 2)?) as usize
            * rustix::param::page_size(),
        is_running: stat.first() == Some(&"R"),
    })
}

pub fn pause(process: u32) {
    signal(process, Signal::STOP);
}

pub fn resume(process: u32) {
    signal(process, Signal::CONT);
}

fn signal(process: u32, signal: Signal) {
    _ = Pid::from_raw(process as i32).map(|process| kill_process(process, signal));
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU8, Ordering};

    use super::*;

    #[test]
    fn a_confined_engine_opens_no_file_and_no_socket_and_starts_and_signals_no_process() {
        static REFUSED: AtomicU8 = AtomicU8::new(0);
        let confined = std::thread::spawn(|| {
            let gateway = rustix::process::getpid();
            confine().unwrap();
            let attempts = [
                std::fs::File::open("/proc/self/environ").is_err(),
                std::net::UdpSocket::bind("127.0.0.1:0").is_err(),
                Command::new("/bin/true").spawn().is_err(),
                rustix::process::test_kill_process(gateway).is_err(),
            ];
            REFUSED.store(attempts.into_iter().map(u8::from).sum(), Ordering::Relaxed);
        });
        confined.join().unwrap();
        assert_eq!(REFUSED.load(Ordering::Relaxed), 4);
    }
}
