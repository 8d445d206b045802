//! Child processes: started in the sandbox with their own folders and a clean environment, and killed with all that
//! they started.

pub(crate) mod inherited;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use model::{SandboxMethod, SandboxStatus, Secret, Server, value_of_variable, with_user_dir};
use sandbox::{Confinement, Exceeded, Owner, Program, ProgramFiles, Restrictions, Sandbox, Workspace};
use tokio::process::{Child, Command};

pub(crate) const EXIT_GRACE: Duration = Duration::from_millis(500);

/// Starts one server's processes.
#[derive(Clone)]
pub(crate) struct Spawner {
    server: Arc<Server>,
    sandbox: Arc<Sandbox>,
}

/// What to start.
pub(crate) struct Launch<'a> {
    /// The program and its arguments as the operator wrote them.
    pub written: &'a [String],
    /// The arguments that it gets.
    pub arguments: Vec<String>,
    pub env: &'a BTreeMap<String, Secret>,
    /// The variables that may hold secrets, which are passed on as they are.
    pub hidden: &'a [String],
}

/// A child and all that it started. Dropping this kills them.
pub(crate) struct ProcessGroup {
    pub leader: Child,
    /// `None` with `sandbox: off`.
    pub confinement: Option<Confinement>,
    pub workspace: Workspace,
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
}

impl Spawner {
    pub fn new(server: &Arc<Server>, sandbox: &Arc<Sandbox>) -> Self {
        Self { server: server.clone(), sandbox: sandbox.clone() }
    }

    /// `None` if the server runs no processes.
    pub fn status(&self) -> Option<SandboxStatus> {
        let method = if self.server.is_sandboxed() { self.sandbox.method() } else { SandboxMethod::Off };
        let status = || SandboxStatus::new(method, !self.server.shareable, &self.server.strict_sandbox());
        self.server.runs_processes().then(status)
    }

    /// So that [`Spawner::status`] is complete before the first process.
    pub async fn find_method(&self) {
        if self.server.is_sandboxed() {
            self.sandbox.find_method().await;
        }
    }

    /// For whom a process of this principal runs, or with `None` one of the gateway's own.
    pub fn owner(&self, principal: Option<&str>) -> Owner {
        match principal {
            _ if self.server.shareable => {
                let strict = self.server.strict_sandbox();
                Owner::Shared { sees_whole_home: strict.read.is_none() && strict.write.is_none() }
            }
            Some(principal) => Owner::User(principal.into()),
            None => Owner::Listing,
        }
    }

    pub async fn workspace(&self, owner: Owner) -> io::Result<Workspace> {
        self.sandbox.workspaces.open(&self.server.name, owner).await
    }

    /// All three of the process's standard streams are pipes.
    pub async fn spawn(&self, workspace: Workspace, launch: Launch<'_>) -> io::Result<ProcessGroup> {
        let (user_dir, written_cwd) = (workspace.user_dir(), self.server.working_folder());
        let cwd = written_cwd.unwrap_or(".".as_ref());
        let cwd = cwd.to_str().map_or(cwd.into(), |cwd| PathBuf::from(with_user_dir(cwd, &user_dir)));
        workspace.make_if_own(&cwd);
        let program = Program {
            name: with_user_dir(launch.written.first().map_or("", String::as_str), &user_dir).into(),
            arguments: launch.arguments.iter().map(Into::into).collect(),
            env: environment(&workspace, &launch),
            cwd,
        };
        let (leader, confinement) = if self.server.is_sandboxed() {
            let restrictions = self.restrictions(&workspace, &launch, written_cwd);
            let (leader, confinement) = self.sandbox.spawn(program, restrictions).await?;
            (leader, Some(confinement))
        } else {
            let mut command = Command::new(program.name);
            command.args(program.arguments).env_clear().envs(program.env).current_dir(program.cwd);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            #[cfg(unix)]
            command.process_group(0);
            (command.kill_on_drop(true).spawn()?, None)
        };
        Ok(ProcessGroup {
            #[cfg(unix)]
            id: leader.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            leader,
            confinement,
            workspace,
        })
    }

    fn restrictions(&self, workspace: &Workspace, launch: &Launch<'_>, cwd: Option<&Path>) -> Restrictions {
        let mut restrictions = Restrictions::from(&self.server.strict_sandbox());
        restrictions.own_folders = workspace.folders();
        if let Some(read) = &mut restrictions.read {
            read.extend(ProgramFiles::find(launch.written, launch.env, cwd).needed());
            read.extend(workspace.borrowed_tooling().into_iter().chain(inherited::files(launch.env)));
        }
        restrictions
    }
}

fn environment(
    workspace: &Workspace,
    Launch { env, hidden, .. }: &Launch<'_>,
) -> BTreeMap<OsString, OsString> {
    let user_dir = workspace.user_dir();
    let given = env.iter().filter_map(|(name, secret)| {
        let value = value_of_variable(secret, hidden.contains(name), &user_dir)?;
        Some((OsString::from(name), OsString::from(value)))
    });
    // Programs read `https_proxy` and `HTTPS_PROXY` alike, so the operator's spelling replaces the other too.
    let is_given = |name: &OsString| env.keys().any(|given| name.eq_ignore_ascii_case(given));
    inherited::variables()
        .chain(workspace.variables())
        .filter(|(name, _)| !is_given(name))
        .chain(given)
        .collect()
}

impl ProcessGroup {
    /// The bound for which the sandbox has killed it.
    pub fn exceeded(&self) -> Option<Exceeded> {
        self.confinement.as_ref()?.exceeded()
    }

    /// Its input is closed by now. It gets a moment to leave, then SIGTERM, then SIGKILL.
    pub async fn end(mut self) -> String {
        let mut exit = tokio::time::timeout(EXIT_GRACE, self.leader.wait()).await;
        #[cfg(unix)]
        if let (Err(_), Some(id)) = (&exit, self.id) {
            _ = rustix::process::kill_process_group(id, rustix::process::Signal::TERM);
            exit = tokio::time::timeout(EXIT_GRACE, self.leader.wait()).await;
        }
        exit.ok().and_then(Result::ok).map_or("killed".into(), |status| status.to_string())
    }
}

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            _ = rustix::process::kill_process_group(id, rustix::process::Signal::KILL);
        }
    }
}
