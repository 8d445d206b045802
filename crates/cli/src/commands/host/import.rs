use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use config::root_keys::private_file;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use importer::{AGENT_SERVICE, SecretFile};
use model::WebUrl;

use crate::output::{print, remark};

/// Bound (Administration): Waiting for a server to tell `toolgate import` whether its users sign in.
const ASK_TIMEOUT: Duration = Duration::from_secs(5);
/// It opens no session and does nothing.
const PING: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;

#[derive(clap::Args)]
pub struct Import {
    /// A client's file, or `-` for standard input [default: those in this folder and in your home folder]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Save the secrets that the files hold in this folder, for you alone to read [default: refer to variables]
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
    /// Do not ask the remote servers that have no credential whether their users sign in
    #[arg(long)]
    offline: bool,
}

impl Import {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut import = importer::Import::read(&self.files, self.secrets_dir.as_deref())?;
        save(&import.secret_files)?;
        let urls = import.servers.iter().map(|server| server.url_to_ask().filter(|_| !self.offline));
        let answers = Vec::from_iter(urls.map(|url| tokio::spawn(async { needs_sign_in(&url?).await })));
        for (server, answer) in import.servers.iter_mut().zip(answers) {
            server.set_needs_sign_in(answer.await?);
        }
        print(import.yaml())?;
        import.notes().iter().for_each(|note| remark(note));
        remark(&match import.servers.len() {
            0 => "No server could be imported.".into(),
            count => format!(
                "Servers imported: {count}. With the output saved as toolgate.yaml, run `toolgate serve`, and then \
                 `toolgate keys create {AGENT_SERVICE}`."
            ),
        });
        Ok(())
    }
}

/// `None` if the server does not say.
async fn needs_sign_in(url: &WebUrl) -> Option<bool> {
    let client = egress::Client::for_command(url, None).ok()?;
    let status = async |method: Method, body: &'static str| {
        let request = Request::builder().method(method).uri(url.as_str());
        let request = request
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json");
        Some(client.send(request.body(Bytes::from(body)).ok()?).await.ok()?.status())
    };
    let asking = async {
        match status(Method::POST, PING).await? {
            // A server on HTTP+SSE takes only GET at its URL.
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => status(Method::GET, "").await,
            status => Some(status),
        }
    };
    match tokio::time::timeout(ASK_TIMEOUT, asking).await.ok()?? {
        StatusCode::UNAUTHORIZED => Some(true),
        status => (status.is_success() || status == StatusCode::BAD_REQUEST).then_some(false),
    }
}

/// Replaces no file, since another configuration may refer to it.
fn save(files: &[SecretFile]) -> anyhow::Result<()> {
    let mut missing = Vec::new();
    for file in files {
        let path = file.path.display();
        match std::fs::read_to_string(&file.path) {
            Ok(saved) => ensure!(
                saved.trim_end_matches(['\r', '\n']) == file.value.trim_end_matches(['\r', '\n']),
                "{path} holds another secret; remove it, or name another --secrets-dir"
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push(file),
            Err(error) => return Err(error).with_context(|| format!("cannot read {path}")),
        }
    }
    missing.into_iter().try_for_each(|SecretFile { path, value }| {
        write(path, value).with_context(|| format!("cannot write {}", path.display()))
    })
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        // The folder is often in a repository.
        write(&folder.join(".gitignore"), "*")?;
    }
    private_file(path, text)?.persist_noclobber(path).map(drop).map_err(Into::into)
}
