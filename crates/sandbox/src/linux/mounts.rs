//! The mount namespace, in which the protected paths are covered. This runs in the launcher.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, StatVfsMountFlags, mknodat, readlinkat, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind_recursive,
    mount_change, mount_remount, move_mount, open_tree,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{
    CapabilitySet, LinkNameSpaceType, UnshareFlags, capabilities, move_into_link_name_space,
};

use super::channel::Covers;
use super::layout::FileId;

const INERT: MountFlags = MountFlags::NODEV.union(MountFlags::NOSUID).union(MountFlags::NOEXEC);

/// In the cover of the data folder. The mounts that covering needs for itself are made here, and then covered too.
const STAGING: &str = ".staging";

/// Moves into a new mount namespace. Returns it, after the user namespace that an ordinary user needs for it.
pub fn create_namespaces() -> io::Result<Vec<OwnedFd>> {
    let (user, group, mut made) = (geteuid().as_raw(), getegid().as_raw(), Vec::new());
    // In a user namespace, root would lose its access to other users' files.
    if !capabilities(None)?.effective.intersects(CapabilitySet::SYS_ADMIN | CapabilitySet::DAC_OVERRIDE) {
        unshare(UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        made.push(File::open("/proc/self/ns/user")?.into());
    }
    unshare(UnshareFlags::NEWNS)?;
    let mounts = [File::open("/proc/self/ns/mnt")?.into()];
    // Each process will have to, so find out now whether it can.
    enter(&mounts)?;
    // Or else the covers would appear on the host too.
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    made.extend(mounts);
    Ok(made)
}

#[expect(deprecated, reason = "it is unsound only with the flag that unshares descriptors")]
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    Ok(rustix::thread::unshare(flags)?)
}

pub fn enter(namespaces: &[OwnedFd]) -> io::Result<()> {
    let (mounts, users) = namespaces.split_last().ok_or(io::ErrorKind::InvalidInput)?;
    let root = FileId::at("/".as_ref());
    for user in users {
        move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
    }
    move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;
    match FileId::at("/".as_ref()) == root {
        true => Ok(()),
        false => Err(io::Error::other("it would lead out of the gateway's chroot")),
    }
}

pub fn cover(covers: &Covers) -> io::Result<()> {
    let (folders, files): (Vec<_>, Vec<_>) =
        covers.hidden.iter().map(Path::new).partition(|path| path.is_dir());
    let data_dir = Path::new(&covers.data_dir).canonicalize()?;
    let own_folders = covers.additions.iter().flat_map(|additions| &additions.own_folders).map(Path::new);
    let own_folders =
        own_folders.map(|path| Ok((path, copy_of(CWD, path)?))).collect::<io::Result<Vec<_>>>()?;
    covers.read_only.iter().try_for_each(|path| unless_gone(make_read_only(path.as_ref())))?;
    let mut frozen = covers.additions.iter().flat_map(|additions| &additions.frozen);
    frozen.try_for_each(|folder| unless_gone(freeze(folder.as_ref(), &covers.hidden)))?;
    folders.into_iter().try_for_each(|folder| unless_gone(cover_folder(folder)))?;

    let staging = data_dir.join(STAGING);
    if covers.additions.is_some() {
        rebuild(&data_dir, || {
            fs::create_dir(&staging)?;
            own_folders.into_iter().try_for_each(|(path, copy)| {
                fs::create_dir_all(path)?;
                attach(copy, path)
            })
        })?;
    }
    mount("tmpfs", &staging, "tmpfs", INERT, c"mode=700,size=4k")?;

    // Not even root can open a device on a `nodev` mount, so no program takes the file for an empty one.
    let blocker = staging.join("blocker");
    mknodat(CWD, &blocker, FileType::CharacterDevice, Mode::empty(), 0)?;
    files.into_iter().try_for_each(|file| unless_gone(bind(&blocker, file)))?;

    // A name can't be renamed or removed while it is a mount point anywhere in the namespace. Mounting on the
    // real paths would make moving a file between folders fail, so the mounts go on a copy that nobody sees.
    if !covers.pinned.is_empty() {
        let copy = staging.join("root");
        fs::create_dir(&copy)?;
        mount_change(&staging, MountPropagationFlags::UNBINDABLE)?;
        mount_bind_recursive("/", &copy)?;
        for path in covers.pinned.iter().rev().map(Path::new) {
            let path = copy.join(path.strip_prefix("/").unwrap_or(path));
            let is_folder = path.symlink_metadata().is_ok_and(|file| file.is_dir());
            unless_gone(if is_folder { cover_folder(&path) } else { bind(&path, &path) })?;
        }
    }
    cover_folder(&staging)
}

/// Puts a read-only folder in the place of `folder`, with only what `fill` makes in it.
fn rebuild(folder: &Path, fill: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    mount("tmpfs", folder, "tmpfs", INERT, c"mode=755")?;
    fill()?;
    Ok(mount_remount(folder, MountFlags::BIND | MountFlags::RDONLY | INERT, "")?)
}

/// Its present entries stay as they are, and no later one appears.
fn freeze(folder: &Path, hidden: &[OsString]) -> io::Result<()> {
    // A folder that may be entered but not listed can't be rebuilt. Its hidden files are still covered.
    let Ok(original) = File::open(folder) else { return Ok(()) };
    let entries = Vec::from_iter(folder.read_dir()?.flatten());
    let keep = |entry: &fs::DirEntry| {
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if kind.is_symlink() {
            return symlink(
                OsStr::from_bytes(readlinkat(&original, name, Vec::new())?.as_bytes()),
                entry.path(),
            );
        }
        // A cover on top of the real file would come off when that is replaced, and show the old secret.
        let is_shown = !hidden.contains(&entry.path().into());
        let copy = is_shown.then(|| copy_of(&original, name.as_ref())).transpose()?;
        if kind.is_dir() { fs::create_dir(entry.path()) } else { fs::write(entry.path(), "") }?;
        copy.map_or(Ok(()), |copy| attach(copy, &entry.path()))
    };
    rebuild(folder, || entries.iter().try_for_each(|entry| unless_gone(keep(entry))))
}

fn make_read_only(path: &Path) -> io::Result<()> {
    bind(path, path)?;
    // A user namespace may not lift these, and leaving one out would be to ask for that.
    let restrictions = [
        (StatVfsMountFlags::NODEV, MountFlags::NODEV),
        (StatVfsMountFlags::NOSUID, MountFlags::NOSUID),
        (StatVfsMountFlags::NOEXEC, MountFlags::NOEXEC),
    ];
    let present = statvfs(path)?.f_flag;
    let kept = restrictions.into_iter().filter(|(flag, _)| present.contains(*flag)).map(|(_, flag)| flag);
    Ok(mount_remount(path, MountFlags::BIND | MountFlags::RDONLY | kept.collect(), "")?)
}

fn cover_folder(folder: &Path) -> io::Result<()> {
    Ok(mount("tmpfs", folder, "tmpfs", INERT | MountFlags::RDONLY, c"mode=111,size=4k")?)
}

/// Unlike `mount --rbind`, it follows no link at the end of either path.
fn bind(source: &Path, target: &Path) -> io::Result<()> {
    attach(copy_of(CWD, source)?, target)
}

/// A mount of `path` that is not yet attached anywhere.
fn copy_of(folder: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(folder, path, flags)?)
}

fn attach(copy: OwnedFd, target: &Path) -> io::Result<()> {
    Ok(move_mount(copy, "", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// A file may be half-way through being replaced. The gateway notices its successor.
fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
