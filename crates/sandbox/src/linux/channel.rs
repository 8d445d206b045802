//! How the gateway and the launcher talk: one request and one reply, on a socket that is the launcher's input.
//!
//! Each is a byte that carries descriptors, and then JSON. The program's environment travels here and not in the
//! launcher's own, where `LD_PRELOAD` would run code before the confinement.

use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};

use super::restrictions::{Listing, Lists};
use super::system_calls::Refused;
use crate::CannotConfine;

/// The launcher's `argv[0]`, by which the binary knows what it was started for.
pub const LAUNCHER_NAME: &str = "toolgate-sandbox";
/// Two namespaces and the program's input.
const MAX_DESCRIPTORS: usize = 3;
const COVER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes with the namespaces to mount in, or with none for new ones. The reply has those that it made.
    Cover(Covers),
    /// Comes with the namespaces to enter, and then the program's input. Only a failure has a reply.
    Launch(Launch),
}

#[derive(Serialize, Deserialize)]
pub struct Covers {
    pub hidden: Vec<OsString>,
    /// Here and below, each folder comes before what is in it.
    pub read_only: Vec<OsString>,
    pub pinned: Vec<OsString>,
    pub data_dir: OsString,
    /// Only for a new namespace.
    pub additions: Option<Additions>,
}

/// What sets one process's namespace apart from the others.
#[derive(Serialize, Deserialize)]
pub struct Additions {
    pub frozen: Vec<OsString>,
    pub own_folders: Vec<OsString>,
}

/// The program and its arguments are the launcher's own arguments.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub env: Vec<(OsString, OsString)>,
    pub cwd: OsString,
    /// All that it may use, if no mounts cover the rest.
    pub listed: Option<Listing>,
    pub lists: Lists,
    pub refused: Refused,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Covered,
    CannotConfine(String),
    /// The system's error number, and its text.
    CannotStart(Option<i32>, String),
}

/// Mounts `covers` in `namespaces`, or in new ones, which it returns.
pub fn cover(covers: Covers, namespaces: &[OwnedFd]) -> Result<Vec<OwnedFd>, CannotConfine> {
    let ask = || {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(COVER_TIMEOUT))?;
        let mut child = launcher(theirs).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let reply = send(&socket, &Request::Cover(covers), namespaces).and_then(|()| receive(&socket));
        _ = child.kill();
        child.wait().and(reply)
    };
    match ask().map_err(|error: io::Error| CannotConfine(format!("the launcher failed: {error}")))? {
        (Reply::Covered, made) => Ok(made),
        (Reply::CannotConfine(why) | Reply::CannotStart(_, why), _) => Err(CannotConfine(why)),
    }
}

/// The launcher waits until its socket is given to [`launch`].
pub fn start_launcher(
    program: &OsStr,
    arguments: &[OsString],
    namespaces: &[OwnedFd],
) -> io::Result<(Child, UnixStream)> {
    let ((socket, theirs), (input, feed)) = (UnixStream::pair()?, io::pipe()?);
    let descriptors: Vec<_> = namespaces.iter().map(AsFd::as_fd).chain([input.as_fd()]).collect();
    send_descriptors(&socket, &descriptors)?;
    drop(input);
    let mut command = launcher(theirs);
    command.arg(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    child.stdin = Some(ChildStdin::from_std(OwnedFd::from(feed).into())?);
    Ok((child, socket))
}

/// Returns once the launcher has become the program, or with the error that starting it directly would give.
pub async fn launch(socket: UnixStream, launch: Launch) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    let (mut socket, mut reply) = (tokio::net::UnixStream::from_std(socket)?, Vec::new());
    socket.write_all(&serde_json::to_vec(&Request::Launch(launch))?).await?;
    socket.shutdown().await?;
    socket.read_to_end(&mut reply).await?;
    let Some((_, json)) = reply.split_first() else { return Ok(()) };
    Err(match serde_json::from_slice(json)? {
        Reply::CannotStart(Some(number), _) => io::Error::from_raw_os_error(number),
        Reply::CannotStart(None, why) => io::Error::new(io::ErrorKind::InvalidInput, why),
        Reply::CannotConfine(why) => CannotConfine(why).into(),
        Reply::Covered => io::ErrorKind::InvalidData.into(),
    })
}

fn launcher(socket: UnixStream) -> Command {
    // This is the running binary, even after an upgrade has replaced or removed its file.
    let mut command = Command::new("/proc/self/exe");
    command.arg0(LAUNCHER_NAME).env_clear().stdin(OwnedFd::from(socket)).process_group(0);
    command
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize, descriptors: &[OwnedFd]) -> io::Result<()> {
    send_descriptors(socket, &Vec::from_iter(descriptors.iter().map(AsFd::as_fd)))?;
    socket.write_all(&serde_json::to_vec(message)?)?;
    socket.shutdown(Shutdown::Write)
}

fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::Error::other("too many descriptors"));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    // With a namespace lost on the way, a process would start outside it.
    if received.flags.contains(rustix::net::ReturnFlags::CTRUNC) {
        return Err(io::Error::other("too many files are open"));
    }
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            descriptors.extend(received);
        }
    }
    let mut json = Vec::new();
    socket.read_to_end(&mut json)?;
    Ok((serde_json::from_slice(&json)?, descriptors))
}
