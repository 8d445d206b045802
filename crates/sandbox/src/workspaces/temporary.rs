//! A process's temporary folder, and removing folders that processes have written in.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A younger folder may be one that another replica has made and not yet locked.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// Removed when dropped. Its path is short, since programs put sockets there, whose paths have 107 bytes at most.
pub struct Temporary {
    path: PathBuf,
    /// Tells other replicas with the same data folder that it is in use.
    _lock: Option<File>,
}

/// Removes its folder even if the task that holds it never runs, as at a shutdown.
struct Removal(PathBuf);

impl Temporary {
    pub fn new(parent: &Path) -> io::Result<Self> {
        let path = tempfile::Builder::new().prefix("").tempdir_in(parent)?.keep();
        Ok(Self { _lock: lock(&path), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let removal = Removal(std::mem::take(&mut self.path));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || drop(removal));
        }
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        _ = remove_folder(&self.0);
    }
}

/// Those of a gateway that was killed.
pub fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) && lock(&entry.path()).is_some() {
            _ = remove_folder(&entry.path());
        }
    }
}

fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

/// A missing folder counts as removed.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        // Go, for one, makes the folders of its cache read-only.
        #[cfg(unix)]
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let mut closed = vec![folder.to_owned()];
            while let Some(next) = closed.pop() {
                fs::set_permissions(&next, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
                let entries = next.read_dir()?.flatten();
                let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                closed.extend(folders.map(|entry| entry.path()));
            }
            fs::remove_dir_all(folder)
        }
        outcome => outcome,
    }
}
