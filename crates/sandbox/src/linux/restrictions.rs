//! What a process gives up before it becomes the program: capabilities, and all that Landlock does not allow.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use serde::{Deserialize, Serialize};

use super::layout::{Allowed, FileId};
use crate::{CannotConfine, Restrictions};

/// Every program may read and write these.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// What root needs for everyday work. Most of the others lead round a mount, or into another process's memory.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// All that a process may use where no mounts cover the protected files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    pub allowed: Vec<Allowed>,
    /// The names in these folders, and in all beneath them, may be listed.
    pub listable: Vec<OsString>,
}

/// The operator's `read` and `write`. `None` leaves that kind of access as it is.
#[derive(Serialize, Deserialize)]
pub struct Lists {
    read: Option<Vec<OsString>>,
    write: Option<Vec<OsString>>,
}

impl From<&Restrictions> for Lists {
    fn from(Restrictions { read, write, own_folders, .. }: &Restrictions) -> Self {
        let with_own = |paths: &Vec<PathBuf>| {
            paths.iter().chain(own_folders).map(OsString::from).chain(DEVICES.map(OsString::from)).collect()
        };
        Self { read: read.as_ref().map(with_own), write: write.as_ref().map(with_own) }
    }
}

pub fn check_lists(wanted: &Restrictions) -> Result<(), CannotConfine> {
    match (wanted.read.is_some() || wanted.write.is_some()) && ruleset(false).is_err() {
        true => Err(CannotConfine("`read` and `write` take Linux 6.2 or later".into())),
        false => Ok(()),
    }
}

/// A second domain within the first, so that no list can open what is protected.
pub fn keep_to(Lists { read, write }: &Lists) -> io::Result<()> {
    if read.is_none() && write.is_none() {
        return Ok(());
    }
    let (reading, writing) = (AccessFs::from_read(ABI::V3), AccessFs::from_write(ABI::V3));
    let if_listed = |list: &Option<_>, rights| if list.is_some() { rights } else { BitFlags::EMPTY };
    let handled = if_listed(read, reading) | if_listed(write, writing);
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(handled);
    let mut rules = ruleset.and_then(Ruleset::create).map_err(io::Error::other)?;
    for (paths, rights) in [(read, reading), (write, handled)] {
        for rule in path_beneath_rules(paths.iter().flatten(), rights).flatten() {
            _ = (&mut rules).add_rule(rule);
        }
    }
    rules.restrict_self().map(drop).map_err(io::Error::other)
}

pub fn check_support(has_mounts: bool) -> Result<(), CannotConfine> {
    let needed = match has_mounts {
        true => "that takes Linux 5.19 or later, with Landlock enabled",
        false => "without mount namespaces, that takes Linux 6.2 or later, with Landlock enabled",
    };
    ruleset(has_mounts).map(drop).map_err(|_| CannotConfine(needed.into()))
}

/// Landlock sets `no_new_privs`, so that no program gets them back.
pub fn drop_capabilities() -> io::Result<()> {
    let CapabilitySets { effective, permitted, inheritable } = capabilities(None)?;
    // A hardened service has none to drop, and may not even make the call.
    if KEPT.contains(permitted) {
        return Ok(());
    }
    let [effective, permitted, inheritable] = [effective, permitted, inheritable].map(|set| set & KEPT);
    Ok(set_capabilities(None, CapabilitySets { effective, permitted, inheritable })?)
}

/// Whichever files it allows, a domain keeps its processes from tracing or inspecting any outside it, and from
/// changing mounts. `listed` is `None` where mounts cover the protected files.
pub fn enter_landlock(listed: Option<&Listing>) -> io::Result<()> {
    let all = rights(listed.is_none());
    let mut rules = ruleset(listed.is_none()).map_err(io::Error::other)?;
    let Some(Listing { allowed, listable }) = listed else {
        let rules = rules.add_rule(PathBeneath::new(File::open("/")?, all));
        return rules.and_then(RulesetCreated::restrict_self).map(drop).map_err(io::Error::other);
    };
    for rule in path_beneath_rules(listable, AccessFs::ReadDir).flatten() {
        _ = (&mut rules).add_rule(rule);
    }
    for Allowed { path, id, is_writable } in allowed {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()).map(File::from) else { continue };
        // Something protected may have been moved here since the list was made.
        let Some(found) = file.metadata().ok().filter(|found| FileId::of(found) == *id) else { continue };
        let rights = if *is_writable { all } else { AccessFs::from_read(ABI::V3) };
        let rights = if found.is_dir() { rights } else { rights & AccessFs::from_file(ABI::V3) };
        // A rule that the kernel refuses, as it does for a mounted namespace, only allows less.
        _ = (&mut rules).add_rule(PathBeneath::new(file, rights));
    }
    rules.restrict_self().map(drop).map_err(io::Error::other)
}

/// The first version can't allow moving a file between folders, and the second can't forbid truncating one.
fn rights(has_mounts: bool) -> BitFlags<AccessFs> {
    AccessFs::from_all(if has_mounts { ABI::V2 } else { ABI::V3 })
}

fn ruleset(has_mounts: bool) -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(rights(has_mounts))?
        // A signal can make another process dump its memory, or open a debugger's port.
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .set_compatibility(CompatLevel::HardRequirement)
        .create()
}
