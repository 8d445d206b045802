//! Copying what npx and uvx downloaded for a server's listing process, so that each user need not download it again.
//!
//! Users can't share the files: some servers write beside their code, and one user could change what another runs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat};

use super::PACKAGES;
use super::home::open_folder;

/// Bound (Backends): Downloaded packages that are copied for each user. With more, each user's process downloads them.
const MAX_COPIED_BYTES: u64 = 2 * 1024 * 1024 * 1024;

struct Copy {
    /// A link to a path in the first becomes a link to the same path in the second.
    from: PathBuf,
    to: PathBuf,
    /// By inode. uv keeps each file under several names.
    copied: HashMap<u64, PathBuf>,
    bytes: u64,
}

/// Fills `draft`, which will become `folder`. If it can't, the process downloads what it needs.
pub fn copy(listing: &Path, draft: &Path, folder: &Path) {
    let Some(installed) = File::open(listing).ok().filter(|lock| lock.try_lock_shared().is_ok()) else {
        return;
    };
    let mut copy =
        Copy { from: listing.join(PACKAGES), to: folder.join(PACKAGES), copied: HashMap::new(), bytes: 0 };
    let target = draft.join(PACKAGES);
    if let Err(error) = open_folder(&installed, PACKAGES).and_then(|source| copy.folder(&source, &target)) {
        tracing::warn!(from = %copy.from.display(), %error, "cannot copy a server's packages for a user");
        _ = fs::remove_dir_all(target);
    }
}

impl Copy {
    /// The server's process can change the source meanwhile, so each step starts from an open folder and follows no link.
    fn folder(&mut self, source: &OwnedFd, target: &Path) -> io::Result<()> {
        fs::create_dir(target)?;
        for entry in Dir::read_from(source)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            // npm's logs have the listing process's arguments.
            if name == "." || name == ".." || (name == "_logs" && target.ends_with("packages/npm")) {
                continue;
            }
            let target = target.join(name);
            match FileType::from_raw_mode(statat(source, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
                FileType::Directory => self.folder(&open_folder(source, name)?, &target)?,
                FileType::RegularFile => {
                    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                    self.file(openat(source, name, flags, Mode::empty())?.into(), target)?;
                }
                FileType::Symlink => {
                    let text = readlinkat(source, name, Vec::new())?;
                    let text = Path::new(OsStr::from_bytes(text.as_bytes()));
                    symlink(
                        text.strip_prefix(&self.from).map_or(text.into(), |rest| self.to.join(rest)),
                        target,
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn file(&mut self, mut source: File, target: PathBuf) -> io::Result<()> {
        let about = source.metadata()?;
        if let Some(first) = self.copied.get(&about.ino()) {
            return fs::hard_link(first, target);
        }
        self.bytes += about.len();
        if self.bytes > MAX_COPIED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut copy = File::create_new(&target)?;
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(about.permissions())?;
        // Python compiles a module again if its time has changed.
        copy.set_modified(about.modified()?)?;
        self.copied.insert(about.ino(), target);
        Ok(())
    }
}
