//! Noticing that a secret or a certificate file has changed.
//!
//! It reads each file and compares the content. No time, size or notice from the system can be relied on: Kubernetes swaps
//! a link above the file, and a network file system sends no notices.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use config::{Config, SecretFiles, read_bytes, read_secret};
use model::Secret;
use model::digest::{Digest, sha256};

/// Bound (Administration): A certificate file that is followed for changes.
const MAX_CERTIFICATE_BYTES: usize = 16 * 1024 * 1024;

/// What needs some files. Their new content comes into force together, or not at all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum User {
    Listener,
    Authorities(PathBuf),
    Database,
    GeneratedAdminKey,
    /// One of the keys of [`SecretFiles`].
    Secret(String),
}

#[derive(Default)]
pub struct Watch {
    groups: BTreeMap<User, Group>,
}

struct Group {
    files: BTreeMap<PathBuf, File>,
    /// Why what the files hold now is not in force.
    problem: Option<String>,
    next_try: Option<Instant>,
}

/// Each is `None` for a file that can't be read.
struct File {
    in_force: Option<Digest>,
    last_seen: Option<Digest>,
}

/// Those of a user's files that differ from what is in force, and have stopped changing.
pub struct Change {
    pub user: User,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    pub path: PathBuf,
    /// What is in force, and what it holds now.
    pub digests: [Option<Digest>; 2],
    pub reading: Reading,
}

#[derive(Clone)]
pub enum Reading {
    Whole(Secret),
    /// With a sentence that says why it is of no use.
    Flawed(String),
}

impl Watch {
    /// Call it before the certificates are loaded, so that no change falls in between.
    pub fn of_certificates(config: &Config) -> Self {
        let mut watch = Self::default();
        watch.follow(User::Listener, config.tls.files().into_iter().flatten());
        watch.follow(User::Database, config.database_files());
        for path in config.authority_files() {
            watch.follow(User::Authorities(path.clone()), [path]);
        }
        watch
    }

    /// What the files hold now counts as in force.
    pub fn follow(&mut self, user: User, paths: impl IntoIterator<Item = PathBuf>) {
        let files = paths.into_iter().filter(|path| can_be_read_again(path));
        self.insert(user, files.map(|path| (read(&path, false).0, path)));
    }

    /// These take the place of all secret files that it followed.
    pub fn follow_secrets(&mut self, secrets: &SecretFiles) {
        self.groups.retain(|user, _| !matches!(user, User::Secret(_)));
        for (user, files) in secrets {
            let files = files.iter().filter(|(path, _)| can_be_read_again(path));
            self.insert(
                User::Secret(user.clone()),
                files.map(|(path, value)| (value.value().map(sha256), path.clone())),
            );
        }
    }

    fn insert(&mut self, user: User, files: impl Iterator<Item = (Option<Digest>, PathBuf)>) {
        let files =
            files.map(|(digest, path)| (path, File { in_force: digest, last_seen: digest })).collect();
        self.groups.insert(user, Group { files, problem: None, next_try: None });
        self.groups.retain(|_, group| !group.files.is_empty());
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Reads every file. A change counts once two looks in a row agree, since its writer may not have finished at the first.
    pub fn look(&mut self) -> Vec<Change> {
        let (mut readings, mut changes) = (BTreeMap::new(), Vec::new());
        for (user, group) in &mut self.groups {
            let (is_secret, mut is_settled, mut files) = (matches!(user, User::Secret(_)), true, Vec::new());
            for (path, file) in &mut group.files {
                let (digest, reading) =
                    readings.entry((path.clone(), is_secret)).or_insert_with(|| read(path, is_secret));
                is_settled &= std::mem::replace(&mut file.last_seen, *digest) == *digest;
                if *digest != file.in_force {
                    files.push(ChangedFile {
                        path: path.clone(),
                        digests: [file.in_force, *digest],
                        reading: reading.clone(),
                    });
                }
            }
            if files.is_empty() {
                (group.problem, group.next_try) = (None, None);
            } else if !is_settled {
                group.next_try = None;
            } else if group.next_try.is_none_or(|due| due <= Instant::now()) {
                changes.push(Change { user: user.clone(), files });
            }
        }
        changes
    }

    /// The same without any wait, for when the operator says that the files are ready.
    pub fn look_at_once(&mut self) -> Vec<Change> {
        self.look();
        self.groups.values_mut().for_each(|group| group.next_try = None);
        self.look()
    }

    pub fn accept(&mut self, change: &Change) {
        let Some(group) = self.groups.get_mut(&change.user) else { return };
        (group.problem, group.next_try) = (None, None);
        for ChangedFile { path, digests: [_, now], .. } in &change.files {
            group.files.entry(path.clone()).and_modify(|file| file.in_force = *now);
        }
    }

    /// The change is offered again after `pause`, or as soon as a file changes. True if the problem is a new one.
    pub fn refuse(&mut self, change: &Change, problem: &str, pause: Duration) -> bool {
        let Some(group) = self.groups.get_mut(&change.user) else { return false };
        group.next_try = Some(Instant::now() + pause);
        group.problem.replace(problem.into()).as_deref() != Some(problem)
    }

    pub fn problems(&self) -> impl Iterator<Item = (&User, &str)> {
        self.groups.iter().filter_map(|(user, group)| Some((user, group.problem.as_deref()?)))
    }
}

impl Change {
    pub fn flaw(&self) -> Option<&str> {
        self.files.iter().find_map(|file| match &file.reading {
            Reading::Flawed(why) => Some(why.as_str()),
            Reading::Whole(_) => None,
        })
    }

    pub fn paths(&self) -> String {
        Vec::from_iter(self.files.iter().map(|file| file.path.to_string_lossy())).join(", ")
    }
}

impl User {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Listener | Self::Authorities(_) => "certificate",
            Self::Database => "credential",
            Self::GeneratedAdminKey | Self::Secret(_) => "secret",
        }
    }
}

impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Listener => "tls",
            Self::Authorities(_) => "outbound TLS",
            Self::Database => "the database",
            Self::GeneratedAdminKey => "admin_key",
            Self::Secret(user) => user,
        })
    }
}

/// Standard input and pipes give their content once, and opening a pipe could wait for ever.
fn can_be_read_again(path: &Path) -> bool {
    path != Path::new("-") && (path.is_file() || !path.exists())
}

fn read(path: &Path, is_secret: bool) -> (Option<Digest>, Reading) {
    let flawed = |flaw: &str| Reading::Flawed(format!("{} {flaw}", path.display()));
    let text = match is_secret {
        _ if !can_be_read_again(path) => return (None, flawed("is not a file")),
        true => read_secret(path),
        false => {
            read_bytes(path, MAX_CERTIFICATE_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        }
    };
    match text {
        Ok(text) => (
            Some(sha256(&text)),
            flaw_in(&text).map_or_else(|| Reading::Whole(Secret::Value(text.as_str().into())), flawed),
        ),
        Err(why) => (None, Reading::Flawed(why.to_string())),
    }
}

/// What shows, whatever the text is for, that its writer has not finished.
fn flaw_in(text: &str) -> Option<&'static str> {
    let text = text.trim();
    let is_open_pem = text.rsplit_once("-----BEGIN").is_some_and(|(_, last)| {
        last.split_once("-----END").is_none_or(|(_, label)| !label.contains("-----"))
    });
    let is_open_json = text.starts_with('{')
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof());
    match text {
        "" => Some("is empty"),
        _ if is_open_pem || is_open_json => Some("is cut short"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_is_plainly_unfinished_has_a_flaw() {
        let pem = "-----BEGIN X-----\nAAAA\n-----END X-----\n";
        for (text, expected) in [
            (" \n", Some("is empty")),
            (&pem[..22], Some("is cut short")),
            (&pem[..33], Some("is cut short")),
            (&format!("{pem}{}", &pem[..22]), Some("is cut short")),
            (r#"{"type": "service_acc"#, Some("is cut short")),
            (&pem.repeat(2), None),
            (r#"{"key": "-----BEGIN X-----\nAAAA\n-----END X-----\n"}"#, None),
            ("{x7!password", None),
        ] {
            assert_eq!(flaw_in(text), expected, "{text}");
        }
    }

    #[test]
    fn a_pair_is_offered_once_both_files_have_stopped_changing() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["cert", "key"].map(|name| folder.path().join(name));
        let write = |index: usize, text: &str| std::fs::write(&paths[index], text).unwrap();
        let mut watch = Watch::default();
        write(0, "old");
        write(1, "old");
        watch.follow(User::Listener, paths.clone());

        for index in [0, 1] {
            write(index, "new");
            assert!(watch.look().is_empty());
        }
        let change = watch.look().remove(0);
        assert_eq!(change.files.len(), 2);

        assert!(watch.refuse(&change, "no pair", Duration::from_secs(3600)));
        assert!(watch.look().is_empty());
        let change = watch.look_at_once().remove(0);
        assert!(!watch.refuse(&change, "no pair", Duration::ZERO));
        watch.accept(&change);
        assert!(watch.look().is_empty() && watch.problems().next().is_none());
    }
}
