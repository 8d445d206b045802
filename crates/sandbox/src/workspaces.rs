//! The folders of processes, within the data folder. One owner's processes of one server share a lasting folder,
//! and each process has a temporary one.
//!
//! ```text
//! processes/users/DIGEST/SERVER/   processes/listing/SERVER/   processes/shared/SERVER/   tmp/RANDOM/
//! ```

#[cfg(unix)]
mod home;
#[cfg(unix)]
mod packages;
mod temporary;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, Weak};

use model::ServerName;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use self::temporary::{Temporary, remove_folder};

pub(crate) const LASTING: &str = "processes";
const TEMPORARY: &str = "tmp";
/// These three are in each owner's folder.
const HOME: &str = "home";
const FILES: &str = "files";
const PACKAGES: &str = "packages";

/// For whom a process runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    /// The principal with this id.
    User(String),
    /// The gateway, to list the server's tools. Such a process serves no call, so it holds nobody's data.
    Listing,
    /// All callers of a shareable server. They have nothing to keep from each other, so unless the server's files are
    /// restricted, it `sees_whole_home` of the operator, with whatever it has saved there.
    Shared { sees_whole_home: bool },
}

pub struct Workspaces {
    data_dir: PathBuf,
    users: Mutex<HashMap<String, Weak<Presence>>>,
    swept: Arc<Once>,
}

/// The folders of one process. Hold it for as long as the process runs.
pub struct Workspace {
    folder: PathBuf,
    temporary: Temporary,
    /// Locked while a listing process may still be installing its packages.
    installing: Mutex<Option<File>>,
    presence: Arc<Presence>,
}

/// Shared by all of one user's workspaces.
#[derive(Default)]
struct Presence {
    must_end: CancellationToken,
    has_ended: CancellationToken,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.has_ended.cancel();
    }
}

impl Workspaces {
    pub(crate) fn new(data_dir: &Path) -> Self {
        let data_dir = std::path::absolute(data_dir).unwrap_or_else(|_| data_dir.into());
        Self { data_dir, users: Mutex::default(), swept: Arc::new(Once::new()) }
    }

    /// A new owner's folder starts with a copy of the packages that the listing process has downloaded.
    pub async fn open(&self, server: &ServerName, owner: Owner) -> io::Result<Workspace> {
        let presence = match &owner {
            Owner::User(principal) => self.presence_of(principal),
            Owner::Listing | Owner::Shared { .. } => Arc::default(),
        };
        let (data_dir, swept, server) = (self.data_dir.clone(), self.swept.clone(), server.clone());
        let opening = move || {
            make_private(&data_dir.join(TEMPORARY))?;
            let data_dir = data_dir.canonicalize()?;
            swept.call_once(|| temporary::remove_abandoned(&data_dir.join(TEMPORARY)));
            let temporary = Temporary::new(&data_dir.join(TEMPORARY))?;
            let listing = data_dir.join(LASTING).join("listing").join(server.as_str());
            let folder = match &owner {
                Owner::User(principal) => folder_of_user(&data_dir, principal).join(server.as_str()),
                Owner::Listing => listing.clone(),
                Owner::Shared { .. } => data_dir.join(LASTING).join("shared").join(server.as_str()),
            };
            furnish(&folder, &listing)?;
            #[cfg(unix)]
            home::link(&folder, &data_dir, &owner);
            let installing = (owner == Owner::Listing).then(|| File::open(&folder).ok()).flatten();
            let installing = Mutex::new(installing.filter(|lock| lock.try_lock().is_ok()));
            Ok(Workspace { folder, temporary, installing, presence })
        };
        spawn_blocking(opening).await?.map_err(|error: io::Error| {
            io::Error::other(format!("cannot make its folders in {}: {error}", self.data_dir.display()))
        })
    }

    /// Ends this principal's processes of every server on this replica, and returns when they have been killed.
    pub async fn end_processes_of(&self, principal: &str) {
        let presence = self.users.lock().remove(principal).and_then(|presence| presence.upgrade());
        let Some(presence) = presence else { return };
        let has_ended = presence.has_ended.clone();
        presence.must_end.cancel();
        drop(presence);
        has_ended.cancelled().await;
    }

    /// Ends those processes too, and then removes all of the principal's folders from this replica's data folder.
    pub async fn remove_folders_of(&self, principal: &str) -> io::Result<()> {
        self.end_processes_of(principal).await;
        let folder = folder_of_user(&self.data_dir, principal);
        spawn_blocking(move || remove_folder(&folder)).await?
    }

    fn presence_of(&self, principal: &str) -> Arc<Presence> {
        let mut users = self.users.lock();
        users.retain(|_, presence| presence.strong_count() > 0);
        let presence = users.get(principal).and_then(Weak::upgrade).unwrap_or_default();
        users.insert(principal.into(), Arc::downgrade(&presence));
        presence
    }
}

impl Workspace {
    /// What `{user_dir}` stands for.
    pub fn user_dir(&self) -> String {
        self.folder.join(FILES).to_string_lossy().into_owned()
    }

    /// Makes `path` if it is within [`Workspace::user_dir`], where the operator can't make it beforehand.
    pub fn make_if_own(&self, path: &Path) {
        #[cfg(unix)]
        if let Ok(within) = path.strip_prefix(&self.folder) {
            _ = home::make_within(&self.folder, within);
        }
    }

    /// All that belongs to the process in the data folder.
    pub fn folders(&self) -> Vec<PathBuf> {
        vec![self.folder.clone(), self.temporary.path().into()]
    }

    /// What its home takes from the operator's in order to find and install programs.
    pub fn borrowed_tooling(&self) -> Vec<PathBuf> {
        #[cfg(unix)]
        return home::tooling();
        #[cfg(not(unix))]
        Vec::new()
    }

    /// The caches are named outright, or else the operator's `.npmrc` or `uv.toml` could give all users the same.
    pub fn variables(&self) -> [(OsString, OsString); 5] {
        let packages = self.folder.join(PACKAGES);
        let linked_or = |name: &str, own: &str| {
            let of_operator = self.folder.join(HOME).join(name);
            if of_operator.is_symlink() { of_operator } else { packages.join(own) }
        };
        [
            ("HOME", self.folder.join(HOME)),
            ("TMPDIR", self.temporary.path().into()),
            ("npm_config_cache", linked_or(".npm", "npm")),
            ("UV_CACHE_DIR", packages.join("uv")),
            ("UV_PYTHON_INSTALL_DIR", linked_or(".local/share/uv/python", "python")),
        ]
        .map(|(name, path)| (name.into(), path.into()))
    }

    /// The program runs, so whatever it had to install is complete.
    pub fn note_started(&self) {
        self.installing.lock().take();
    }

    /// Returns when its owner's processes are to be ended.
    pub async fn revoked(&self) {
        self.presence.must_end.cancelled().await;
    }
}

/// A digest, so that no principal's text can lead elsewhere, or match another's on a disk that ignores case.
fn folder_of_user(data_dir: &Path, principal: &str) -> PathBuf {
    data_dir.join(LASTING).join("users").join(hex::encode(model::digest::sha256(principal)))
}

#[cfg(unix)]
fn furnish(folder: &Path, listing: &Path) -> io::Result<()> {
    if let (false, Some(parent)) = (folder.exists(), folder.parent()) {
        // No process can reach the draft, and none sees a folder that is half made.
        make_private(parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        packages::copy(listing, draft.path(), folder);
        // Another start may have been quicker.
        fs::rename(draft.path(), folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    for name in [HOME, FILES, PACKAGES] {
        // If a process has put something else there, only its own successors suffer.
        _ = fs::create_dir(folder.join(name));
    }
    Ok(())
}

#[cfg(not(unix))]
fn furnish(folder: &Path, _: &Path) -> io::Result<()> {
    [HOME, FILES, PACKAGES].iter().try_for_each(|name| make_private(&folder.join(name)))
}

pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    async fn open(all: &Workspaces, server: &str, owner: Owner) -> Workspace {
        all.open(&server.parse().unwrap(), owner).await.unwrap()
    }

    fn user(id: &str) -> Owner {
        Owner::User(id.into())
    }

    #[tokio::test]
    async fn no_principal_can_name_anothers_folder() {
        let data = tempfile::tempdir().unwrap();
        let (all, users) = (Workspaces::new(data.path()), data.path().join("processes/users"));
        let ids = ["user:a/b", "user:a/B", "user:a_b", "../../listing", "/", "", "a\0", &"x".repeat(5000)];
        for id in ids {
            let folder = open(&all, "s", user(id)).await.folder;
            assert_eq!(folder.ancestors().nth(2).unwrap(), users.canonicalize().unwrap());
        }
        assert_eq!(users.read_dir().unwrap().count(), ids.len());
    }

    #[tokio::test]
    async fn one_call_ends_a_users_processes_and_removes_their_folders() {
        let data = tempfile::tempdir().unwrap();
        let all = Workspaces::new(data.path());
        let (leaving, staying) = (open(&all, "a", user("x")).await, open(&all, "a", user("y")).await);
        let folders = [leaving.folder.clone(), open(&all, "b", user("x")).await.folder];
        fs::create_dir_all(leaving.folder.join("home/closed/inner")).unwrap();
        fs::set_permissions(leaving.folder.join("home/closed"), PermissionsExt::from_mode(0o0)).unwrap();
        symlink(&staying.folder, leaving.folder.join("files/link")).unwrap();
        let process = async move { leaving.revoked().await };
        tokio::join!(process, all.remove_folders_of("x")).1.unwrap();
        assert!(folders.iter().all(|folder| !folder.exists()));
        assert!(staying.folder.join(FILES).exists() && !staying.presence.must_end.is_cancelled());
        all.remove_folders_of("never seen").await.unwrap();
    }

    #[tokio::test]
    async fn packages_are_copied_once_installed_and_no_link_is_followed() {
        let data = tempfile::tempdir().unwrap();
        let all = Workspaces::new(data.path());
        let listing = open(&all, "s", Owner::Listing).await;
        let packages = listing.folder.join(PACKAGES);
        fs::write(packages.join("code"), "original").unwrap();
        symlink(packages.join("code"), packages.join("inward")).unwrap();
        symlink(data.path(), packages.join("outward")).unwrap();
        assert!(!open(&all, "s", user("early")).await.folder.join("packages/code").exists());

        listing.note_started();
        let copy = open(&all, "s", user("x")).await.folder.join(PACKAGES);
        assert_eq!(fs::read_to_string(copy.join("inward")).unwrap(), "original");
        fs::write(copy.join("inward"), "changed").unwrap();
        assert_eq!(fs::read_to_string(packages.join("code")).unwrap(), "original");
        assert!(copy.join("outward").is_symlink());
    }
}
