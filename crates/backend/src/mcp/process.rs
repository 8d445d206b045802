//! MCP over a child process's standard streams.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use model::{ServerName, StdioBackend};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::incoming::Incoming;
use super::line::{Line, Shared, Wire};
use crate::credential::Credential;
use crate::failure::Failure;
use crate::{MAX_REPLY_BYTES, lock};

/// All that a child gets of the gateway's environment, which holds the gateway's own secrets.
const INHERITED: [&str; 5] = ["PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT"];
const INPUT_CAPACITY: usize = 64;
const MAX_LOGGED_BYTES: usize = 4096;
/// A process that ends sooner than this counts towards a pause before the next.
const HEALTHY_LIFETIME: Duration = Duration::from_secs(10);
const FREE_RESTARTS: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A longer pause is not waited out by a caller.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const EXIT_GRACE: Duration = Duration::from_millis(500);

pub(super) struct Program {
    server: ServerName,
    settings: StdioBackend,
    credential: Arc<Credential>,
    /// How many processes have died young in a row, and when the last one did.
    crashes: Mutex<(u32, Instant)>,
}

impl Program {
    pub fn new(server: &ServerName, settings: &StdioBackend, credential: Arc<Credential>) -> Self {
        Self {
            server: server.clone(),
            settings: settings.clone(),
            credential,
            crashes: Mutex::new((0, Instant::now())),
        }
    }

    pub async fn start(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        is_private: bool,
    ) -> Result<Arc<Line>, Failure> {
        match self.pause() {
            Duration::ZERO => {}
            pause if pause <= LONGEST_WAIT => tokio::time::sleep(pause).await,
            pause => {
                return Err(Failure::Spawn(format!(
                    "its process keeps exiting; the next start is in {}s",
                    pause.as_secs()
                )));
            }
        }
        let [program, arguments @ ..] = self.settings.command.as_slice() else {
            return Err(Failure::Spawn("its command is empty".into()));
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(self.settings.env.iter().filter_map(|(name, secret)| Some((name, secret.value()?))));
        if let Some(folder) = &self.settings.cwd {
            command.current_dir(folder);
        }
        #[cfg(unix)]
        command.process_group(0);
        let child = command.kill_on_drop(true).spawn();
        let child = child.map_err(|error| Failure::Spawn(format!("cannot start `{program}`: {error}")))?;

        let (input, lines) = mpsc::channel(INPUT_CAPACITY);
        let line = Line::new(Wire::Process(input), shared, is_private);
        shared.tasks.spawn(self.clone().supervise(ProcessGroup::of(child), line.clone(), lines));
        Ok(line)
    }

    fn pause(&self) -> Duration {
        let (count, last) = *lock(&self.crashes);
        let Some(paid) = count.checked_sub(FREE_RESTARTS + 1) else { return Duration::ZERO };
        LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.pow(paid.min(10))).saturating_sub(last.elapsed())
    }

    async fn supervise(
        self: Arc<Self>,
        mut group: ProcessGroup,
        line: Arc<Line>,
        lines: mpsc::Receiver<String>,
    ) {
        let child = &mut group.leader;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return;
        };
        tokio::spawn(self.clone().log(stderr));
        let started = Instant::now();
        let ended_by_itself = tokio::select! {
            () = line.closed.cancelled() => false,
            () = self.read(stdout, &line) => true,
            () = write(stdin, lines) => true,
            // A grandchild may keep the output open. What the child wrote last is still read meanwhile.
            () = async { _ = child.wait().await; tokio::time::sleep(EXIT_GRACE).await } => true,
        };
        let status = group.end().await;
        let mut crashes = lock(&self.crashes);
        if started.elapsed() >= HEALTHY_LIFETIME {
            crashes.0 = 0;
        } else if ended_by_itself {
            *crashes =
                (if crashes.1.elapsed() > 2 * LONGEST_PAUSE { 1 } else { crashes.0 + 1 }, Instant::now());
        }
        if ended_by_itself {
            tracing::warn!(server = %self.server, status, "the server's process has ended");
            line.close(format_args!("its process ended ({status})"));
        }
    }

    async fn read(&self, stdout: impl AsyncRead + Unpin, line: &Arc<Line>) {
        let mut output = lines_of(stdout);
        while let Some(text) = output.next().await {
            let Ok(text) = text else {
                return line.close(format_args!("it wrote a line over the limit of {MAX_REPLY_BYTES} bytes"));
            };
            for message in Incoming::all_in(&self.credential.hide_in(text)) {
                line.route(message).await;
            }
        }
    }

    async fn log(self: Arc<Self>, stderr: impl AsyncRead + Unpin) {
        let mut output = lines_of(stderr);
        while let Some(Ok(text)) = output.next().await {
            let text = self.credential.hide_in(text);
            let text = String::from_utf8_lossy(&text);
            tracing::info!(server = %self.server, line = model::clip(text.trim_end(), MAX_LOGGED_BYTES), "stderr");
        }
    }
}

fn lines_of(
    stream: impl AsyncRead + Unpin,
) -> impl StreamExt<Item = Result<Bytes, AnyDelimiterCodecError>> + Unpin {
    FramedRead::new(stream, AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_REPLY_BYTES))
}

/// A line break in JSON is only ever white space, and here it would end the message.
async fn write(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(message) = lines.recv().await {
        if stdin.write_all((message.replace(['\r', '\n'], " ") + "\n").as_bytes()).await.is_err() {
            // The reader sees the end too, after whatever the child wrote last.
            return std::future::pending().await;
        }
    }
}

/// A child and all that it started. Dropping this kills them.
struct ProcessGroup {
    leader: Child,
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
}

impl ProcessGroup {
    fn of(leader: Child) -> Self {
        Self {
            #[cfg(unix)]
            id: leader.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            leader,
        }
    }

    /// Its input is closed by now. It gets a moment to leave, then SIGTERM, then SIGKILL.
    async fn end(mut self) -> String {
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
