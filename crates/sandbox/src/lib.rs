//! Keeps child processes away from the gateway's files, from each other's folders, and from the memory of every
//! other process.
//!
//! A child starts as the gateway's own binary, the launcher, which confines itself and then becomes the program.
//! It always gives up its privileges and enters a Landlock domain of its own. Files are protected in one of two ways:
//!
//! - Where the system allows a mount namespace, mounts cover the protected paths, and all else is as it was.
//! - Elsewhere, Landlock allows everything beside the protected paths. It has no way to say "all but this",
//!   so nothing can be added to the folders that lead to them.
//!
//! [`Restrictions`] narrow that further, in the same way under both methods.

#[cfg(target_os = "linux")]
mod linux;
mod program_files;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod workspaces;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use linux::{Confinement, Sandbox, check_support, run_if_launcher};
use model::StrictSandbox;
pub use program_files::ProgramFiles;
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Confinement, Sandbox, check_support, run_if_launcher};
pub use workspaces::{Owner, Workspace, Workspaces};

/// The files and folders that processes are kept from.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    /// These can be neither read nor changed.
    pub hidden: Vec<PathBuf>,
    /// Hidden too, and made before a process starts, so that what is put in them later is never open.
    pub private_folders: Vec<PathBuf>,
    /// These can be read, but not changed.
    pub read_only: Vec<PathBuf>,
    /// Read-only too. While one is missing, no process that starts can make it.
    pub required: Vec<PathBuf>,
    /// Processes may add files to these. In any other folder that holds a hidden file they see only the entries
    /// that it had when they started, so that they can't open the file's replacement.
    pub working_folders: Vec<PathBuf>,
    /// Whether any server uses `{user_dir}`. Then no process may see even the names in other users' folders.
    pub has_user_dirs: bool,
}

/// What one process may do. By default, that is all that leaves the protected paths alone.
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// Folders within the data folder that it may use all the same.
    pub own_folders: Vec<PathBuf>,
    /// If set, it can read and run only these, what it may write, and devices such as `/dev/null`.
    /// [`ProgramFiles`] knows what a program needs.
    pub read: Option<Vec<PathBuf>>,
    /// If set, it can change only these and its own folders.
    pub write: Option<Vec<PathBuf>>,
    /// It can open no socket of any kind.
    pub is_offline: bool,
    /// These two count it together with all that it starts.
    pub max_memory_bytes: Option<u64>,
    pub max_processes: Option<u32>,
}

impl From<&StrictSandbox> for Restrictions {
    fn from(strict: &StrictSandbox) -> Self {
        Self {
            own_folders: Vec::new(),
            read: strict.read.clone(),
            write: strict.writable(),
            is_offline: strict.network == Some(false),
            max_memory_bytes: strict.memory.as_ref().map(|size| size.bytes()),
            max_processes: strict.processes,
        }
    }
}

/// The bound for which a process was killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exceeded {
    #[error("its process was killed for using more memory than `sandbox.memory` allows")]
    Memory,
    #[error("its process was killed for starting more processes than `sandbox.processes` allows")]
    Processes,
    #[error("its process was killed for starting more threads than `sandbox.processes` allows")]
    Threads,
}

/// What to start.
pub struct Program {
    pub name: OsString,
    pub arguments: Vec<OsString>,
    /// Its whole environment.
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
}

/// Why a process can't be confined, and so is not started.
#[derive(Debug, thiserror::Error)]
#[error(
    "this system can't confine a process: {0}. To run it unconfined, able to read the gateway's keys, give the server `sandbox: off`"
)]
pub struct CannotConfine(String);

impl From<CannotConfine> for std::io::Error {
    fn from(error: CannotConfine) -> Self {
        Self::other(error)
    }
}
