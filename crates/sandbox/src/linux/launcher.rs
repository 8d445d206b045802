//! The launcher: the gateway's binary, started again to do what only a process with one thread can.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use super::channel::{self, Covers, Launch, Reply, Request};
use super::{mounts, restrictions, system_calls};
use crate::CannotConfine;

pub fn run() -> ExitCode {
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve() -> io::Result<()> {
    // This copy closes when the program starts, which tells the gateway that it has.
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (request, descriptors) = channel::receive(&socket)?;
    let outcome = match request {
        Request::Cover(covers) => cover(&covers, &descriptors).map(|made| (Reply::Covered, made)),
        Request::Launch(settings) => launch(settings, descriptors)
            .map(|error| (Reply::CannotStart(error.raw_os_error(), error.to_string()), Vec::new())),
    };
    let (reply, made) = outcome.unwrap_or_else(|CannotConfine(why)| (Reply::CannotConfine(why), Vec::new()));
    channel::send(&socket, &reply, &made)
}

fn cover(covers: &Covers, namespaces: &[OwnedFd]) -> Result<Vec<OwnedFd>, CannotConfine> {
    let made = match namespaces {
        [] => mounts::create_namespaces().map_err(failed("make a mount namespace"))?,
        _ => mounts::enter(namespaces).map(|()| Vec::new()).map_err(failed("enter the mount namespace"))?,
    };
    mounts::cover(covers).map_err(failed("cover the protected files"))?;
    Ok(made)
}

/// Returns only if the program did not start.
fn launch(launch: Launch, mut descriptors: Vec<OwnedFd>) -> Result<io::Error, CannotConfine> {
    let mut words = std::env::args_os().skip(1);
    let (Some(input), Some(program)) = (descriptors.pop(), words.next()) else {
        return Ok(io::ErrorKind::InvalidInput.into());
    };
    if launch.refused.leaving_the_group {
        // If the machine runs out of memory before the bound is noticed, the kernel takes this and not the gateway.
        _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    if launch.listed.is_none() {
        mounts::enter(&descriptors).map_err(failed("enter the mount namespace"))?;
    }
    restrictions::drop_capabilities().map_err(failed("give up privileges"))?;
    restrictions::enter_landlock(launch.listed.as_ref()).map_err(failed("apply Landlock"))?;
    restrictions::keep_to(&launch.lists).map_err(failed("apply `read` and `write`"))?;
    system_calls::refuse(launch.refused).map_err(io::Error::other).map_err(failed("filter system calls"))?;
    // Whoever started the gateway may have left it descriptors, and an open file is past every check.
    close_fds::set_fds_cloexec(3, &[]);
    Ok(Command::new(program)
        .args(words)
        .env_clear()
        .envs(launch.env)
        .current_dir(launch.cwd)
        .stdin(input)
        .exec())
}

fn failed(action: &str) -> impl Fn(io::Error) -> CannotConfine {
    move |error| CannotConfine(format!("cannot {action}: {error}"))
}
