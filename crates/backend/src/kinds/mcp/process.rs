//! MCP over a child process's standard streams.

mod back_off;

use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::Holder;
use model::{ServerName, StdioBackend, with_user_dir};
use parking_lot::Mutex;
use protocol::json::on_one_line;
use sandbox::{Confinement, Workspace};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::ChildStdin;
use tokio::sync::{Semaphore, mpsc};

use self::back_off::BackOff;
use super::connection::{CloseReason, Connection, Shared, Wire};
use super::incoming::Incoming;
use super::stderr::Tail;
use crate::connector::MAX_REPLY_BYTES;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::kinds::child::{EXIT_GRACE, Launch, ProcessGroup, Spawner};
use crate::receiving::Output;

/// For principals. The gateway's own, which list, probe or are shared, come on top.
///
/// Bound (Backends): Callers' processes of one server. The process that has been idle longest makes way.
pub(super) const MAX_PROCESSES: usize = 64;
const MAX_OWN_PROCESSES: usize = 8;
/// For a process that makes way to exit.
const PLACE_WAIT: Duration = Duration::from_secs(10);
/// How long a process may take to start. A first `npx` or `uvx` downloads the server.
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(180);
/// After this long, the log says that a process is still starting.
const SLOW_START: Duration = Duration::from_secs(5);
const INPUT_CAPACITY: usize = 64;
/// Bound (Backends): A line of a process's standard error.
const MAX_STDERR_LINE_BYTES: usize = 64 * 1024;
/// Bound (Backends): The part of a line of standard error that is logged.
const MAX_LOGGED_BYTES: usize = 4096;
const READING_POLL: Duration = Duration::from_millis(200);
/// A longer pause is not waited out by a caller.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Program {
    server: ServerName,
    settings: StdioBackend,
    spawner: Spawner,
    credential: Arc<Credential>,
    /// The variable in which each user's process gets that user's token.
    token_variable: Option<String>,
    back_off: Arc<BackOff>,
    places: Arc<Semaphore>,
    own_places: Arc<Semaphore>,
}

impl Program {
    pub fn new(
        server: &ServerName,
        settings: &StdioBackend,
        spawner: Spawner,
        credential: Arc<Credential>,
    ) -> Self {
        Self {
            server: server.clone(),
            settings: settings.clone(),
            spawner,
            credential,
            token_variable: None,
            back_off: Arc::default(),
            own_places: Arc::new(Semaphore::new(MAX_OWN_PROCESSES)),
            places: Arc::new(Semaphore::new(MAX_PROCESSES)),
        }
    }

    /// Its processes get the token in this variable.
    pub fn with_token(mut self, variable: &str, token: &str) -> Self {
        self.settings.env.insert(variable.into(), model::Secret::Value(token.into()));
        self.settings.hidden.push(variable.into());
        Self { token_variable: Some(variable.into()), ..self }
    }

    /// One whose processes get this credential's token, if each user has their own.
    pub fn for_holder_of(self: &Arc<Self>, credential: &Arc<Credential>) -> Arc<Self> {
        let (Some(variable), Some(token)) = (&self.token_variable, &credential.token) else {
            return self.clone();
        };
        Self { credential: credential.clone(), ..Self::clone(self) }
            .with_token(variable, token.expose())
            .into()
    }

    pub async fn start(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        principal: Option<String>,
    ) -> Result<Arc<Connection>, Failure> {
        match self.back_off.pause(&principal) {
            None => {}
            Some((pause, _)) if pause <= LONGEST_WAIT => tokio::time::sleep(pause).await,
            Some((pause, stderr)) => return Err(Failure::KeepsExiting { pause, stderr }),
        }
        let [program, arguments @ ..] = self.settings.command.as_slice() else {
            return Err(Failure::Spawn("its command is empty".into()));
        };
        let (places, limit) = match principal {
            Some(_) => (&self.places, MAX_PROCESSES),
            None => (&self.own_places, MAX_OWN_PROCESSES),
        };
        let place = tokio::time::timeout(PLACE_WAIT, places.clone().acquire_owned()).await;
        let place = place.ok().and_then(Result::ok).ok_or(Failure::Busy(limit, "processes"))?;
        let cannot_start = |error| Failure::Spawn(format!("cannot start `{program}`: {error}"));
        // A probe may carry a user's token, and what the listing process leaves behind is copied for every user.
        let holder = self.credential.token.as_ref().and_then(|token| token.holder());
        let owner = self.spawner.owner(principal.as_deref().or(holder));
        let workspace = self.spawner.workspace(owner).await.map_err(cannot_start)?;
        let StdioBackend { env, hidden, .. } = &self.settings;
        let user_dir = workspace.user_dir();
        let command = &[&[self.settings.expand(program, &user_dir)], arguments].concat();
        let expand = |word: &String| self.settings.expand(&with_user_dir(word, &user_dir), &user_dir);
        let arguments = arguments.iter().map(expand).collect();
        let launch = Launch { written: command, arguments, env, hidden };
        let group = self.spawner.spawn(workspace, launch).await.map_err(cannot_start)?;

        let (input, lines) = mpsc::channel(INPUT_CAPACITY);
        let connection = Connection::new(Wire::Process(input), shared, principal.is_some());
        let supervising = self.clone().supervise(group, connection.clone(), lines, principal);
        shared.tasks.spawn(async move {
            supervising.await;
            drop(place);
        });
        Ok(connection)
    }

    async fn supervise(
        self: Arc<Self>,
        mut group: ProcessGroup,
        connection: Arc<Connection>,
        lines: mpsc::Receiver<String>,
        principal: Option<String>,
    ) {
        let (child, confinement, workspace) =
            (&mut group.leader, group.confinement.as_ref(), &group.workspace);
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return;
        };
        let tail = Arc::<Mutex<Tail>>::default();
        let logging = tokio::spawn(self.clone().log(stderr, tail.clone()));
        let started = Instant::now();
        let ended_by_itself = tokio::select! {
            () = connection.closed.cancelled() => false,
            () = self.read(stdout, &connection, workspace) => true,
            () = self.report_slow_start(&connection) => false,
            () = workspace.revoked() => {
                connection.close("its caller's processes were ended");
                false
            }
            () = write(stdin, lines, confinement, &connection) => true,
            Some(()) = async { confinement?.lapsed().await; Some(()) } => {
                tracing::info!(server = %self.server, "a process is ended, since it could reach a file that is now protected");
                connection.close(format_args!("its process was ended, since it could reach a file that is now protected"));
                false
            }
            // A grandchild may keep the output open. What the child wrote last is still read meanwhile.
            () = async { _ = child.wait().await; tokio::time::sleep(EXIT_GRACE).await } => true,
        };
        let exceeded = group.exceeded();
        let status = group.end().await;
        if ended_by_itself {
            _ = tokio::time::timeout(EXIT_GRACE, logging).await;
        }
        let stderr = ended_by_itself.then(|| tail.lock().text(&self.credential));
        // A call that kills a shared process counts in its caller's breaker, and must not make everyone else wait.
        let is_callers_doing = principal.is_none() && connection.has_calls();
        self.back_off.note_end(principal, started.elapsed(), stderr.clone().filter(|_| !is_callers_doing));
        if let Some(bound) = exceeded {
            tracing::warn!(server = %self.server, reason = %bound, "the server's process was killed");
            connection.end(CloseReason::OverBound(bound));
        } else if let Some(stderr) = stderr {
            tracing::warn!(server = %self.server, status, "the server's process has ended");
            connection.end(CloseReason::ProcessEnded { status, stderr });
        }
    }

    /// It never returns.
    async fn report_slow_start(&self, connection: &Connection) {
        if tokio::time::timeout(SLOW_START, connection.reading.cancelled()).await.is_err() {
            tracing::info!(
                server = %self.server,
                limit_seconds = START_TIMEOUT.as_secs(),
                "the server's process is still starting; a first `npx` or `uvx` downloads it"
            );
        }
        std::future::pending().await
    }

    async fn read(
        &self,
        stdout: impl AsyncRead + Unpin,
        connection: &Arc<Connection>,
        workspace: &Workspace,
    ) {
        let mut output = Output::new(stdout, Holder::new(self.server.as_str()), MAX_REPLY_BYTES);
        while let Some(line) = output.until(Some(b'\n')).await.transpose() {
            let Ok(text) = line else {
                return connection
                    .close(format_args!("it wrote a line over the limit of {MAX_REPLY_BYTES} bytes"));
            };
            let reading =
                output.room.read(text.len(), || Incoming::all_in(&self.credential.hide_in_message(text)));
            for message in reading.await {
                workspace.note_started();
                connection.route(message).await;
            }
        }
    }

    async fn log(self: Arc<Self>, stderr: impl AsyncRead + Unpin, tail: Arc<Mutex<Tail>>) {
        let mut output = Output::new(stderr, Holder::new(self.server.as_str()), MAX_STDERR_LINE_BYTES);
        while let Some((text, is_whole)) = output.start_of_line().await {
            let mut text = self.credential.hide_in(text);
            // A cut line may end in a part of a secret, which is not recognized.
            if !is_whole {
                text.truncate(MAX_LOGGED_BYTES);
            }
            tail.lock().push_line(&text);
            let text = String::from_utf8_lossy(&text);
            tracing::info!(server = %self.server, line = model::clip(text.trim_end(), MAX_LOGGED_BYTES), "stderr");
        }
    }
}

/// Whether the process has read all that it was sent. Where a pipe does not tell, it counts as having done so.
fn has_read_all(stdin: &ChildStdin) -> bool {
    #[cfg(unix)]
    if let Ok(unread) = rustix::io::ioctl_fionread(stdin) {
        return unread == 0;
    }
    true
}

async fn write(
    mut stdin: ChildStdin,
    mut lines: mpsc::Receiver<String>,
    confinement: Option<&Confinement>,
    connection: &Connection,
) {
    let mut has_written = false;
    loop {
        let message = tokio::select! {
            message = lines.recv() => message,
            () = tokio::time::sleep(READING_POLL), if has_written && !connection.reading.is_cancelled() => {
                if has_read_all(&stdin) {
                    connection.reading.cancel();
                }
                continue;
            }
        };
        let Some(message) = message else { return };
        has_written = true;
        if let Some(confinement) = confinement
            && !confinement.holds().await
        {
            // The supervisor sees that too, and ends the process.
            return std::future::pending().await;
        }
        if stdin.write_all((on_one_line(&message) + "\n").as_bytes()).await.is_err() {
            // The reader sees the end too, after whatever the child wrote last.
            return std::future::pending().await;
        }
    }
}
