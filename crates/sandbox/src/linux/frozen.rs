//! Which folders a process sees as they were when it started.
//!
//! A mount on a file goes with the file when it is replaced, and a process that keeps trying can open the replacement
//! before it is covered. In a frozen folder, the process never sees the replacement or its draft.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::layout::Layout;
use crate::Restrictions;

/// The folders of hidden files, but for those that this process may add files to. Each comes before those in it.
pub fn folders(
    hidden: &BTreeSet<PathBuf>,
    layout: &Layout,
    working_folders: &BTreeSet<PathBuf>,
    wanted: &Restrictions,
) -> Vec<OsString> {
    let is_worked_in = |folder: &Path| match &wanted.write {
        Some(writable) => real(writable).any(|writable| folder.starts_with(writable)),
        None => real(working_folders).any(|working| working == folder),
    };
    let all = BTreeSet::from_iter(
        hidden.iter().filter(|path| path.is_file()).flat_map(|file| where_replaced(file)),
    );
    let is_frozen = |folder: &PathBuf| {
        let is_special =
            folder.parent().is_none() || folder.starts_with("/proc") || folder.starts_with("/dev");
        let stays_open = is_worked_in(folder) && access(folder, Access::WRITE_OK).is_ok();
        !(is_special || stays_open || layout.hides(folder))
    };
    all.into_iter().filter(is_frozen).map(Into::into).collect()
}

fn real<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok())
}

/// The folders in which a new version of the file can appear.
fn where_replaced(file: &Path) -> Vec<PathBuf> {
    let real_parent = |path: &Path| path.parent()?.canonicalize().ok();
    let of_target = file.canonicalize().ok().and_then(|target| real_parent(&target));
    // Kubernetes puts a new folder beside the old one, and then turns the link `..data` to it.
    let of_link = file.parent().filter(|folder| folder.is_symlink()).and_then(real_parent);
    let of_link = of_link.filter(|folder| of_target.as_deref().and_then(Path::parent) == Some(folder));
    [real_parent(file), of_target, of_link].into_iter().flatten().collect()
}
