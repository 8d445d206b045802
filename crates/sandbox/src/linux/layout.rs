//! Where the protected paths lead at this moment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

/// As many as the kernel follows.
const MAX_LINKS: u32 = 40;

/// Tells a file from one that has taken its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId {
    device: u64,
    inode: u64,
    /// In nanoseconds. A new file often gets the inode of one that was just removed.
    born: Option<u128>,
}

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        let born = file.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { device: file.dev(), inode: file.ino(), born: born.map(|age| age.as_nanos()) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }
}

/// A file or a folder that Landlock lets a process use.
#[derive(Clone, Serialize, Deserialize)]
pub struct Allowed {
    pub path: OsString,
    pub id: FileId,
    pub is_writable: bool,
}

/// No path here has a symbolic link before its last part.
#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    /// The files and folders that must be neither read nor changed.
    pub hidden: BTreeMap<PathBuf, FileId>,
    /// Those that may be read, but not changed.
    pub read_only: BTreeMap<PathBuf, FileId>,
    /// The folders and links on the way to them. Whoever replaces one chooses what the gateway reads next.
    pub pinned: BTreeMap<PathBuf, FileId>,
    /// Where a protected path ends early.
    missing: BTreeSet<PathBuf>,
    mount_table: Vec<u8>,
}

impl Layout {
    pub fn of(hidden: &BTreeSet<PathBuf>, read_only: &BTreeSet<PathBuf>) -> Self {
        let mount_table = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
        let mut layout = Self { mount_table, ..Self::default() };
        for path in hidden {
            layout.hide(path);
            // A key or the database may be a link out of the data folder.
            entries(path).filter(|entry| entry.is_symlink()).for_each(|link| layout.hide(&link));
        }
        read_only.iter().for_each(|path| layout.make_read_only(path));
        layout.other_names(&layout.hidden).iter().for_each(|path| layout.hide(path));
        layout.other_names(&layout.read_only).iter().for_each(|path| layout.make_read_only(path));
        // A mount within a read-only one stays writable.
        let within = Vec::from_iter(
            layout.mounts().map(|mount| mount.point).filter(|point| layout.is_read_only(point)),
        );
        within.iter().for_each(|path| layout.make_read_only(path));
        open_disks().for_each(|disk| layout.hide(&disk));

        let hidden = layout.hidden.clone();
        // Landlock already guards what matters in /proc, which differs for each process.
        let matters = |path: &Path| {
            !path.starts_with("/proc") && !path.ancestors().skip(1).any(|folder| hidden.contains_key(folder))
        };
        layout.hidden.retain(|path, _| matters(path));
        layout.read_only.retain(|path, _| matters(path) && !hidden.contains_key(path));
        // What is read-only stays in place anyway, but Landlock can't allow a folder whole if it holds something hidden.
        let mut pinned = std::mem::take(&mut layout.pinned);
        pinned.retain(|path, _| {
            let leads_on = || path.is_symlink() || hidden.keys().any(|file| file.starts_with(path));
            matters(path) && !hidden.contains_key(path) && (!layout.is_read_only(path) || leads_on())
        });
        layout.pinned = pinned;
        layout.missing.retain(|path| matters(path));
        layout
    }

    /// Whether each path still names what it did.
    pub fn is_current(&self) -> bool {
        self.files().all(|(path, id)| FileId::at(path) == Some(*id))
            && self.missing.iter().all(|path| FileId::at(path).is_none())
    }

    fn files(&self) -> impl Iterator<Item = (&PathBuf, &FileId)> {
        self.hidden.iter().chain(&self.read_only).chain(&self.pinned)
    }

    /// Those at which a new file would change the layout.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files().map(|(path, _)| path).chain(&self.missing)
    }

    pub fn hides(&self, real_path: &Path) -> bool {
        real_path.ancestors().any(|path| self.hidden.contains_key(path))
    }

    fn is_read_only(&self, real_path: &Path) -> bool {
        real_path.ancestors().any(|path| self.read_only.contains_key(path))
    }

    /// All that branches off the way to the protected files, which together is everything that is not hidden.
    pub fn everything_else(&self) -> Vec<Allowed> {
        let taken = BTreeSet::from_iter(self.hidden.values().chain(self.pinned.values()));
        let read_only = BTreeSet::from_iter(self.read_only.values());
        let beside = self.way().flat_map(entries).filter_map(|path| {
            let file = path.symlink_metadata().ok().filter(|file| !file.is_symlink())?;
            Some((path, FileId::of(&file)))
        });
        // By name too, since a protected file may have been replaced a moment ago.
        let is_taken = |path| {
            self.hidden.contains_key(path) || self.pinned.contains_key(path) || self.missing.contains(path)
        };
        let beside = Vec::from_iter(beside);
        let allowed =
            beside.iter().filter(|(path, id)| !taken.contains(id) && !is_taken(path)).map(|(path, id)| {
                Allowed {
                    path: path.into(),
                    id: *id,
                    is_writable: !read_only.contains(id) && !self.is_read_only(path),
                }
            });
        allowed.collect()
    }

    /// The folders on the way that lead to none of `unlisted`, by any of its names. Landlock can't allow listing a
    /// folder without allowing it for all beneath.
    pub fn listable(&self, unlisted: &[PathBuf]) -> Vec<OsString> {
        let mut names = Vec::from_iter(unlisted.iter().filter_map(|path| path.canonicalize().ok()));
        let ids = Vec::from_iter(names.iter().filter_map(|path| FileId::at(path)));
        names.extend(self.hidden.iter().filter(|(_, id)| ids.contains(id)).map(|(path, _)| path.clone()));
        // A rule belongs to the folder itself, under whichever name it was given.
        let above =
            BTreeSet::from_iter(names.iter().flat_map(|name| name.ancestors()).filter_map(FileId::at));
        self.way()
            .filter(|folder| FileId::at(folder).is_some_and(|id| !above.contains(&id)))
            .map(Into::into)
            .collect()
    }

    /// The folders that lead to something protected.
    fn way(&self) -> impl Iterator<Item = &Path> {
        self.pinned.keys().map(PathBuf::as_path).filter(|path| !path.is_symlink()).chain([Path::new("/")])
    }

    fn hide(&mut self, path: &Path) {
        let found = self.find(path);
        self.hidden.extend(found);
    }

    fn make_read_only(&mut self, path: &Path) {
        let found = self.find(path);
        self.read_only.extend(found);
    }

    fn find(&mut self, path: &Path) -> Option<(PathBuf, FileId)> {
        let real = self.follow(PathBuf::new(), path, &mut 0)?;
        // Everyone needs /dev/null, even if a secret is read from it.
        let Some(file) = real.symlink_metadata().ok().filter(|file| !file.file_type().is_char_device())
        else {
            self.pinned.remove(&real);
            return None;
        };
        Some((real, FileId::of(&file)))
    }

    fn mounts(&self) -> impl Iterator<Item = Mount<'_>> {
        self.mount_table.split(|byte| *byte == b'\n').filter_map(Mount::parse)
    }

    /// Resolves `path` from the folder `at`, and pins each step.
    fn follow(&mut self, mut at: PathBuf, path: &Path, links: &mut u32) -> Option<PathBuf> {
        for part in path.components() {
            match part {
                Component::RootDir => at = "/".into(),
                Component::ParentDir => _ = at.pop(),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => {
                    let next = at.join(name);
                    let Ok(file) = next.symlink_metadata() else {
                        self.missing.insert(next);
                        return None;
                    };
                    self.pinned.insert(next.clone(), FileId::of(&file));
                    *links += u32::from(file.is_symlink());
                    at = match file.is_symlink() {
                        true if *links > MAX_LINKS => return None,
                        true => self.follow(at, &next.read_link().ok()?, links)?,
                        false => next,
                    };
                }
            }
        }
        Some(at)
    }

    /// The same files through other mounts, and their hard links in the folders that lead to them.
    fn other_names(&self, files: &BTreeMap<PathBuf, FileId>) -> Vec<PathBuf> {
        let mounts = Vec::from_iter(self.mounts());
        let (mut names, mut linked) = (Vec::new(), BTreeSet::new());
        for (path, id) in files {
            let mut candidates = Vec::new();
            for own in &mounts {
                let Ok(rest) = path.strip_prefix(&own.point) else { continue };
                let on_device = own.root.join(rest);
                let others = mounts.iter().filter(|other| other.device == own.device);
                candidates.extend(
                    others.filter_map(|other| {
                        Some(other.point.join(on_device.strip_prefix(&other.root).ok()?))
                    }),
                );
            }
            if path.symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1) {
                linked.insert(*id);
            }
            // Joining an empty path leaves a slash at the end, which only a folder may have.
            let candidates = candidates.iter().map(|other| other.components().collect::<PathBuf>());
            names.extend(candidates.filter(|other| other != path && FileId::at(other) == Some(*id)));
        }
        if !linked.is_empty() {
            let beside = self.way().flat_map(entries);
            names.extend(beside.filter(|other| FileId::at(other).is_some_and(|id| linked.contains(&id))));
        }
        names
    }
}

/// A line of `/proc/self/mountinfo`: the folder `root` of `device` appears at `point`.
struct Mount<'a> {
    device: &'a [u8],
    root: PathBuf,
    point: PathBuf,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.split(|byte| *byte == b' ').skip(2);
        Some(Self { device: fields.next()?, root: unescape(fields.next()?), point: unescape(fields.next()?) })
    }
}

/// The table writes a space as `\040`, and a backslash as `\134`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

/// The disks that this user may read, as root may. Every file can be read from its disk.
fn open_disks() -> impl Iterator<Item = PathBuf> {
    let devices = Path::new("/dev").read_dir().into_iter().flatten().flatten();
    let disks = devices.filter(|device| device.file_type().is_ok_and(|kind| kind.is_block_device()));
    disks.map(|disk| disk.path()).filter(|disk| access(disk, Access::READ_OK).is_ok())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn within<'a>(root: &Path, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<&'a str> {
        let inside = paths.into_iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str());
        inside.filter(|path| !path.is_empty()).collect()
    }

    #[test]
    fn links_are_followed_and_pinned_and_all_beside_them_is_allowed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["mount/..1/token", "mount/..1/script", "data/db", "key", "notes/today"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        for (link, target) in [
            ("mount/..data", "..1"),
            ("mount/token", "..data/token"),
            ("data/key", "../key"),
            ("loop", "loop"),
        ] {
            symlink(target, root.join(link)).unwrap();
        }
        fs::hard_link(root.join("key"), root.join("twin")).unwrap();

        let protected = ["mount/token", "data", "loop", "later", "/dev/null"].map(|path| root.join(path));
        let layout = Layout::of(&protected.into(), &BTreeSet::new());
        assert_eq!(within(&root, layout.hidden.keys()), ["data", "key", "mount/..1/token", "twin"]);
        assert_eq!(
            within(&root, layout.pinned.keys()),
            ["loop", "mount", "mount/..1", "mount/..data", "mount/token"]
        );
        let allowed: BTreeSet<_> =
            layout.everything_else().into_iter().map(|file| PathBuf::from(file.path)).collect();
        assert_eq!(within(&root, &allowed), ["mount/..1/script", "notes"]);
        assert!(allowed.contains(Path::new("/dev/null")));

        assert!(layout.is_current());
        fs::write(root.join("later"), "").unwrap();
        assert!(!layout.is_current());
    }

    #[test]
    fn what_is_read_only_is_allowed_for_reading_but_for_what_it_hides() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["api/main", "api/notes", "both", "skill/a/b", "mixed/key", "mixed/text"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        fs::hard_link(root.join("api/main"), root.join("twin")).unwrap();
        let paths = |names: &[&str]| names.iter().map(|name| root.join(name)).collect();
        let layout = Layout::of(
            &paths(&["both", "mixed/key"]),
            &paths(&["api/main", "both", "skill", "skill/a/b", "mixed"]),
        );
        for (is_writable, expected) in
            [(true, &["api/notes"][..]), (false, &["api/main", "mixed/text", "skill", "twin"])]
        {
            let allowed = layout.everything_else().into_iter().filter(|file| file.is_writable == is_writable);
            assert_eq!(
                within(&root, &BTreeSet::from_iter(allowed.map(|file| PathBuf::from(file.path)))),
                expected
            );
        }
    }

    #[test]
    fn the_mount_table_is_unescaped() {
        let mount = Mount::parse(br"36 35 98:0 /a\134b /my\040disk rw - ext4 /dev/sda rw").unwrap();
        assert_eq!(
            (mount.device, mount.root, mount.point),
            (&b"98:0"[..], r"/a\b".into(), "/my disk".into())
        );
    }
}
