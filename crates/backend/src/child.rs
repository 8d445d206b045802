//! Child processes: started with a clean environment, and killed with all that they started.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use model::Secret;
use tokio::process::{Child, Command};

/// All that a child gets of the gateway's environment, which holds the gateway's own secrets.
const INHERITED: [&str; 5] = ["PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT"];
pub(crate) const EXIT_GRACE: Duration = Duration::from_millis(500);

/// A child and all that it started. Dropping this kills them.
pub(crate) struct ProcessGroup {
    pub leader: Child,
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
}

impl ProcessGroup {
    /// All three of its standard streams are pipes.
    pub fn spawn(
        program: &str,
        arguments: &[impl AsRef<OsStr>],
        env: &BTreeMap<String, Secret>,
        cwd: Option<&Path>,
    ) -> std::io::Result<Self> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(env.iter().filter_map(|(name, secret)| Some((name, secret.value()?))));
        command.current_dir(cwd.unwrap_or(".".as_ref()));
        #[cfg(unix)]
        command.process_group(0);
        let leader = command.kill_on_drop(true).spawn()?;
        Ok(Self {
            #[cfg(unix)]
            id: leader.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            leader,
        })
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
