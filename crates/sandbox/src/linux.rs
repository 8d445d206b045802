//! The gateway's side: what is protected, and keeping it so for processes that already run.

mod channel;
mod frozen;
mod launcher;
mod layout;
mod mounts;
mod restrictions;
mod system_calls;
mod view;
mod watchdog;
mod watcher;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Weak};

use model::SandboxMethod;
use parking_lot::Mutex;
use tokio::process::Child;
use tokio::task::spawn_blocking;

use self::channel::{Additions, Launch};
use self::layout::Layout;
use self::view::View;
use self::watchdog::{Group, Watchdog};
use self::watcher::Watcher;
use crate::workspaces::{LASTING, make_private};
use crate::{CannotConfine, Exceeded, Program, Protected, Restrictions, Workspaces};

const WITHOUT_NAMESPACES: &str = "processes are confined by Landlock alone, so they can't add files to a folder that leads to the configuration, a secret or the data, and may be unable to list a folder that leads to the data";

/// Starts processes that can't reach the protected paths.
pub struct Sandbox {
    pub workspaces: Workspaces,
    data_dir: PathBuf,
    /// That of the latest process. It is apart from the state, which stays locked while mounts are made.
    method: Mutex<SandboxMethod>,
    watchdog: Watchdog,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// These only grow: a file that a reload no longer names still holds its secret, and a reload may be refused.
    hidden: BTreeSet<PathBuf>,
    read_only: BTreeSet<PathBuf>,
    private_folders: BTreeSet<PathBuf>,
    working_folders: BTreeSet<PathBuf>,
    required: Vec<PathBuf>,
    has_user_dirs: bool,
    /// Whether the system allows mount namespaces, which only trying can tell.
    has_namespaces: Option<bool>,
    in_use: Vec<Weak<View>>,
    watcher: Option<Watcher>,
}

/// What confines a running process. Its files are kept protected for as long as this is held.
#[derive(Clone)]
pub struct Confinement {
    sandbox: Arc<Sandbox>,
    view: Arc<View>,
    /// Set if it has a bound on memory or processes.
    group: Option<Arc<Group>>,
}

/// Whether the system can enforce these restrictions, and what every confinement needs.
pub fn check_support(wanted: &Restrictions) -> Result<(), CannotConfine> {
    restrictions::check_support(true)?;
    restrictions::check_lists(wanted)?;
    watchdog::check_support(wanted)?;
    system_calls::check_support(wanted.into())
}

/// Call it first in `main`, before any thread starts. It returns `None` unless a [`Sandbox`] started this process.
pub fn run_if_launcher() -> Option<ExitCode> {
    (std::env::args_os().next()? == channel::LAUNCHER_NAME).then(launcher::run)
}

impl Sandbox {
    /// It protects `data_dir`, and costs nothing until a process is started.
    pub fn new(data_dir: &Path) -> Arc<Self> {
        let data_dir = absolute(data_dir);
        let folders = BTreeSet::from([data_dir.clone()]);
        let state = State { hidden: folders.clone(), private_folders: folders, ..State::default() };
        Arc::new(Self {
            workspaces: Workspaces::new(&data_dir),
            data_dir,
            method: Mutex::default(),
            watchdog: Watchdog::default(),
            state: Mutex::new(state),
        })
    }

    pub fn method(&self) -> SandboxMethod {
        *self.method.lock()
    }

    /// Settles [`Sandbox::method`] without starting a program.
    pub async fn find_method(self: &Arc<Self>) {
        if self.method() == SandboxMethod::Pending {
            let sandbox = self.clone();
            _ = spawn_blocking(move || sandbox.prepare(&Restrictions::default(), None)).await;
        }
    }

    /// Protects these files and folders too. When it returns, each running process has lost them or has lapsed.
    pub async fn protect(self: &Arc<Self>, paths: Protected) {
        let sandbox = self.clone();
        _ = spawn_blocking(move || {
            sandbox.state.lock().add(paths);
            sandbox.refresh();
        })
        .await;
    }

    /// The child leads a process group, is killed when dropped, and has a pipe for each standard stream and no
    /// other descriptor.
    pub async fn spawn(
        self: &Arc<Self>,
        Program { name, arguments, env, cwd }: Program,
        wanted: Restrictions,
    ) -> io::Result<(Child, Confinement)> {
        let (sandbox, for_view, folder) = (self.clone(), wanted.clone(), cwd.clone());
        let view = spawn_blocking(move || sandbox.prepare(&for_view, Some(&folder))).await??;
        let launch = Launch {
            env: env.into_iter().collect(),
            cwd: absolute(&cwd).into(),
            listed: view.listing(),
            lists: (&wanted).into(),
            refused: (&wanted).into(),
        };
        let (child, launcher) = channel::start_launcher(&name, &arguments, view.namespaces())?;
        // The bounds hold before the program's first instruction.
        let group = self.watchdog.watch(&child, &wanted)?;
        channel::launch(launcher, launch).await?;
        Ok((child, Confinement { sandbox: self.clone(), view, group }))
    }

    /// Each process has a view of its own, since it alone may see its folders.
    fn prepare(self: &Arc<Self>, wanted: &Restrictions, cwd: Option<&Path>) -> io::Result<Arc<View>> {
        let state = &mut *self.state.lock();
        // What is missing can't be covered, and a process could make it, with keys of its own choosing.
        for folder in &state.private_folders {
            _ = make_private(folder);
        }
        if state.watcher.is_none() {
            state.watcher = Some(Watcher::start(Arc::downgrade(self))?);
        }
        let layout = self.update_views(state);
        let (method, view) = match self.mounted_view(state, &layout, wanted)? {
            Some(view) => (SandboxMethod::MountNamespace, view),
            None => {
                restrictions::check_support(false)?;
                let mut unlisted = vec![self.data_dir.clone(), self.data_dir.join(LASTING)];
                // Programs list their working folder, as Python does to import from it.
                if !state.has_user_dirs
                    && let Some(Ok(cwd)) = cwd.map(Path::canonicalize)
                {
                    let is_beneath =
                        |path: &PathBuf| path.canonicalize().is_ok_and(|path| path.starts_with(&cwd));
                    unlisted.retain(|path| !is_beneath(path));
                }
                (SandboxMethod::Landlock, View::listed(&layout, &unlisted, &wanted.own_folders))
            }
        };
        *self.method.lock() = method;
        state.in_use.push(Arc::downgrade(&view));
        Ok(view)
    }

    /// `None` if Landlock must do without mounts.
    fn mounted_view(
        &self,
        state: &mut State,
        layout: &Arc<Layout>,
        wanted: &Restrictions,
    ) -> Result<Option<Arc<View>>, CannotConfine> {
        // No mount can keep a name free, but Landlock can.
        if let Some(missing) = state.required.iter().find(|path| !path.exists()) {
            tracing::warn!(missing = %missing.display(), "until this file exists, {WITHOUT_NAMESPACES}");
            return Ok(None);
        }
        let mount = || {
            let frozen = frozen::folders(&state.hidden, layout, &state.working_folders, wanted);
            let own_folders = wanted.own_folders.iter().map(Into::into).collect();
            View::mounted(layout, &self.data_dir, Additions { frozen, own_folders })
        };
        let view = match state.has_namespaces {
            Some(true) => Some(mount()?),
            Some(false) => None,
            None => mount()
                .inspect(|_| tracing::info!("processes are confined by Landlock and a mount namespace"))
                .inspect_err(|CannotConfine(reason)| tracing::info!(reason, "{WITHOUT_NAMESPACES}"))
                .ok(),
        };
        state.has_namespaces = Some(view.is_some());
        Ok(view)
    }

    fn refresh(&self) {
        let state = &mut *self.state.lock();
        if state.in_use.iter().any(|view| view.strong_count() > 0) {
            self.update_views(state);
        }
    }

    fn update_views(&self, state: &mut State) -> Arc<Layout> {
        let layout = Arc::new(Layout::of(&state.hidden, &state.read_only));
        state.watcher.iter().for_each(|watcher| watcher.follow(&layout));
        state.in_use.retain(|view| view.upgrade().is_some_and(|view| view.update(&layout, &self.data_dir)));
        layout
    }
}

impl State {
    fn add(
        &mut self,
        Protected { hidden, private_folders, read_only, required, working_folders, has_user_dirs }: Protected,
    ) {
        if has_user_dirs && !std::mem::replace(&mut self.has_user_dirs, true) {
            // These may be able to list users' folders, and Landlock's rules can't be changed.
            let views = self.in_use.iter().filter_map(Weak::upgrade);
            views.filter(|view| view.namespaces().is_empty()).for_each(|view| view.lapsed.cancel());
        }
        let [hidden, private_folders, read_only, required] = [hidden, private_folders, read_only, required]
            .map(|paths| Vec::from_iter(paths.iter().map(|path| absolute(path))));
        self.hidden.extend(hidden.into_iter().chain(private_folders.clone()));
        self.read_only.extend(read_only.into_iter().chain(required.clone()));
        self.private_folders.extend(private_folders);
        self.required = required;
        self.working_folders.extend(working_folders.iter().map(|path| absolute(path)));
    }
}

impl Confinement {
    /// The bound for which the process was killed, if it was.
    pub fn exceeded(&self) -> Option<Exceeded> {
        self.group.as_ref()?.exceeded()
    }

    /// Catches up with protected files that have been replaced. Ask before giving the process more work.
    pub async fn holds(&self) -> bool {
        if !self.view.is_current() {
            let sandbox = self.sandbox.clone();
            if spawn_blocking(move || sandbox.refresh()).await.is_err() {
                return false;
            }
        }
        !self.view.lapsed.is_cancelled()
    }

    /// Returns when the process could reach something that is now protected, so that it must be ended.
    pub async fn lapsed(&self) {
        self.view.lapsed.cancelled().await;
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
