//! The file system as one process sees it.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::channel::{self, Additions, Covers};
use super::layout::{Allowed, FileId, Layout};
use super::restrictions::Listing;
use crate::CannotConfine;

pub struct View {
    kind: Kind,
    /// The latest that it is known to protect.
    layout: Mutex<Arc<Layout>>,
    pub lapsed: CancellationToken,
}

enum Kind {
    /// Mounts cover what is hidden. More can be added while processes run.
    Mounted { namespaces: Vec<OwnedFd> },
    /// Landlock allows only these, and its rules can't be changed later.
    Listed(Listing),
}

impl View {
    pub fn mounted(
        layout: &Arc<Layout>,
        data_dir: &Path,
        additions: Additions,
    ) -> Result<Arc<Self>, CannotConfine> {
        let covers = Covers { additions: Some(additions), ..covers(&Layout::default(), layout, data_dir) };
        Ok(Self::new(Kind::Mounted { namespaces: channel::cover(covers, &[])? }, layout))
    }

    /// Not even the names within `unlisted` can be seen, but for those in `own_folders`.
    pub fn listed(layout: &Arc<Layout>, unlisted: &[PathBuf], own_folders: &[PathBuf]) -> Arc<Self> {
        let mut allowed = layout.everything_else();
        allowed.extend(own_folders.iter().filter_map(|folder| {
            Some(Allowed { path: folder.into(), id: FileId::at(folder)?, is_writable: true })
        }));
        Self::new(Kind::Listed(Listing { allowed, listable: layout.listable(unlisted) }), layout)
    }

    fn new(kind: Kind, layout: &Arc<Layout>) -> Arc<Self> {
        Arc::new(Self { kind, layout: Mutex::new(layout.clone()), lapsed: CancellationToken::new() })
    }

    pub fn namespaces(&self) -> &[OwnedFd] {
        if let Kind::Mounted { namespaces, .. } = &self.kind { namespaces } else { &[] }
    }

    /// `None` if Landlock need not tell one file from another.
    pub fn listing(&self) -> Option<Listing> {
        let Kind::Listed(listing) = &self.kind else { return None };
        Some(listing.clone())
    }

    pub fn is_current(&self) -> bool {
        let layout = self.layout.lock().clone();
        layout.is_current()
    }

    /// Makes it protect `next`. If it can't, it lapses and this returns false.
    pub fn update(&self, next: &Arc<Layout>, data_dir: &Path) -> bool {
        let last = self.layout.lock().clone();
        let holds = match &self.kind {
            _ if last == *next => true,
            Kind::Listed(Listing { allowed, .. }) => {
                let closed = BTreeSet::from_iter(next.hidden.values().chain(next.pinned.values()));
                let read_only = BTreeSet::from_iter(next.read_only.values());
                let is_too_open = |file: &Allowed| {
                    closed.contains(&file.id) || (file.is_writable && read_only.contains(&file.id))
                };
                !allowed.iter().any(is_too_open)
            }
            Kind::Mounted { namespaces, .. } => {
                let covers = covers(&last, next, data_dir);
                // A process that works in a folder stays beneath a mount on it, where no later cover would reach.
                let buries_covers =
                    covers.read_only.iter().any(|path| next.pinned.contains_key(Path::new(path)));
                let warn = |CannotConfine(reason): &CannotConfine| {
                    tracing::warn!(reason, "cannot hide a new file from running processes");
                };
                [&covers.hidden, &covers.read_only, &covers.pinned].iter().all(|paths| paths.is_empty())
                    || (!buries_covers && channel::cover(covers, namespaces).inspect_err(warn).is_ok())
            }
        };
        match holds {
            true => *self.layout.lock() = next.clone(),
            false => self.lapsed.cancel(),
        }
        holds
    }
}

/// The mounts that `next` needs beyond those of `last`.
fn covers(last: &Layout, next: &Layout, data_dir: &Path) -> Covers {
    let [hidden, read_only, pinned] =
        [(&last.hidden, &next.hidden), (&last.read_only, &next.read_only), (&last.pinned, &next.pinned)].map(
            |(last, next)| {
                next.iter()
                    .filter(|(path, id)| last.get(*path) != Some(id))
                    .map(|(path, _)| path.into())
                    .collect()
            },
        );
    Covers { hidden, read_only, pinned, data_dir: data_dir.into(), additions: None }
}
