//! A process's home: its own, with links to the settings in the operator's.
//!
//! For a user, only the settings of known tools are linked. Anything else there may be a server's state, which users must not share.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, mkdirat, openat, readlinkat, symlinkat, unlinkat};

use super::{HOME, Owner};

/// The settings of package managers, and the programs that they and version managers have installed.
const TOOLING: &str = ".asdf .bun/bin .bunfig.toml .cache/node/corepack .cache/puppeteer .cargo/bin .condarc \
    .config/git/config .config/git/ignore .config/mise .config/pip .config/pnpm .config/uv .fnm .gitconfig .local/bin \
    .local/lib .local/share/fnm .local/share/mise .local/share/uv/python .nodenv .npm-global .npmrc .nvm .pip \
    .pyenv .python-version .rbenv .rustup .sdkman .tool-versions .volta .yarnrc .yarnrc.yml";
/// The accounts of command-line clients. `sandbox.read` closes these unless it names them.
const ACCOUNTS: &str = ".aws .azure .cargo/config.toml .config/gcloud .config/gh .config/git/credentials .curlrc \
    .docker .git-credentials .kube .m2/settings.xml .netrc .pg_service.conf .ssh .boto .config/argocd .config/doctl \
    .config/glab-cli .config/helm .config/rclone .databrickscfg .gnupg .my.cnf .mylogin.cnf .oci .postgresql .s3cfg \
    .terraform.d .terraformrc .vault-token .wgetrc";

pub fn tooling() -> Vec<PathBuf> {
    std::env::home_dir().iter().flat_map(|home| TOOLING.split(' ').map(|name| home.join(name))).collect()
}

/// At each start, so that a setting which the operator adds reaches existing homes too.
pub fn link(own_folder: &Path, data_dir: &Path, owner: &Owner) {
    // A service's home is often its data folder, which is closed to processes.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let Some(home) = home.filter(|home| !home.starts_with(data_dir)) else { return };
    if let Owner::Shared { sees_whole_home } = owner {
        _ = set_other_links(own_folder, &home, *sees_whole_home);
    }
    for name in listed() {
        let (target, link) = (home.join(name), Path::new(HOME).join(name));
        if let (true, Some(parent), Some(last)) = (target.exists(), link.parent(), link.file_name())
            && let Ok(parent) = make_within(own_folder, parent)
        {
            _ = symlinkat(&target, parent, last);
        }
    }
}

fn listed() -> impl Iterator<Item = &'static str> {
    TOOLING.split(' ').chain(ACCOUNTS.split(' '))
}

/// Links each entry that no list names, or removes those links from a server that has since been restricted.
fn set_other_links(own_folder: &Path, home: &Path, are_wanted: bool) -> io::Result<()> {
    let own_home = make_within(own_folder, HOME.as_ref())?;
    for entry in home.read_dir()?.flatten().filter(|entry| listed().all(|name| entry.file_name() != name)) {
        let (name, target) = (entry.file_name(), entry.path());
        if are_wanted {
            _ = symlinkat(&target, &own_home, &name);
        } else if readlinkat(&own_home, &name, Vec::new())
            .is_ok_and(|text| text.as_bytes() == target.as_os_str().as_encoded_bytes())
        {
            _ = unlinkat(&own_home, &name, AtFlags::empty());
        }
    }
    Ok(())
}

/// Makes the folders of `path`, and returns the last. A process can put links in its own folder, so none is followed.
pub fn make_within(own_folder: &Path, path: &Path) -> io::Result<OwnedFd> {
    path.iter().try_fold(open_folder(CWD, own_folder)?, |parent, name| {
        _ = mkdirat(&parent, name, Mode::RWXU);
        open_folder(&parent, name)
    })
}

/// It follows no link at the end of `name`.
pub fn open_folder(parent: impl std::os::fd::AsFd, name: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}
