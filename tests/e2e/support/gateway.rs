use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::process::{Child, Command};

use super::{Agent, Database, Reply, eventually, http};

pub const ADMIN_KEY: &str = "an-admin-key-for-tests-0123456789abcdef";

/// The binary, in `folder`, with none of the developer's own settings.
pub fn toolgate(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolgate"));
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("TOOLGATE_") || name.starts_with("OTEL_"))
    {
        command.env_remove(name);
    }
    command
        .env("XDG_CONFIG_HOME", folder.join("config"))
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// Of a dry run that would change something.
    #[track_caller]
    pub fn drift(self) -> String {
        assert_eq!(self.code, Some(3), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{self:?}");
        self.stderr
    }

    /// It printed nothing but one line on standard error, with this in it.
    #[track_caller]
    pub fn refusal(self, code: i32, advice: &str) {
        let is_one_line = self.stdout.is_empty() && self.stderr.lines().count() == 1;
        assert!(
            self.code == Some(code) && is_one_line && self.stderr.contains(advice),
            "not {code} `{advice}`: {self:?}"
        );
    }

    pub async fn given(command: &mut Command, input: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        Self::of(command.stdin(file)).await
    }
}

/// A folder, a database and an environment, from which any number of replicas can start.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    pub database: Database,
    environment: Vec<(String, String)>,
}

impl Setup {
    pub async fn new(config: &str) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        let database = Database::create(&folder.path().join(".toolgate")).await;
        let url = database.url().unwrap_or_default().to_owned();
        let setup = Self { folder, database, environment: Vec::new() };
        setup.write("toolgate.yaml", config);
        setup
            .env("TOOLGATE_LISTEN", "127.0.0.1:0")
            .env("TOOLGATE_ADMIN_KEY", ADMIN_KEY)
            .env("TOOLGATE_DATABASE_URL", &url)
    }

    /// An empty value counts as unset.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = toolgate(self.folder.path());
        command.args(arguments).envs(self.environment.iter().cloned());
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments)).await
    }

    /// Returns as soon as the gateway listens.
    pub async fn launch(&self) -> Gateway {
        let log = NamedTempFile::new().unwrap();
        let process = self.command(&["serve"]).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut gateway = Gateway { setup: self.clone(), url: String::new(), process, log };
        eventually("the gateway listens", async || {
            assert!(
                !gateway.log().lines().any(|line| line.starts_with("error:") || line.starts_with("fatal")),
                "{}",
                gateway.log()
            );
            !gateway.logged("listening").is_empty()
        })
        .await;
        gateway.url = gateway.address_of("listening");
        gateway
    }

    /// Returns when every server's first refresh has also ended.
    pub async fn start(&self) -> Gateway {
        let gateway = self.launch().await;
        gateway.settle().await;
        gateway
    }
}

pub struct Gateway {
    pub setup: Setup,
    pub url: String,
    process: Child,
    log: NamedTempFile,
}

impl Gateway {
    pub async fn start(config: &str) -> Self {
        Setup::new(config).await.start().await
    }

    pub async fn settle(&self) {
        let is_settled = |server: &Value| {
            server["status"]["refreshed_at"].is_string() || server["status"]["error"].is_string()
        };
        eventually("every server is refreshed", async || self.items("servers").await.iter().all(is_settled))
            .await;
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http().request(method, format!("{}{path}", self.url))
    }

    /// A request to `/admin/v1/{path}` with the first admin key.
    pub fn admin(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, &format!("/admin/v1/{path}")).bearer_auth(ADMIN_KEY)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.admin(Method::GET, path)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.admin(Method::PUT, path).json(&body)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.admin(Method::POST, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.admin(Method::DELETE, path)).await
    }

    /// `route` is such as `PUT servers/git`, and a null body is left out.
    pub async fn ask(&self, who: &Agent, route: &str, body: Value) -> Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            self.request(method.parse().unwrap(), &format!("/admin/v1/{path}")).bearer_auth(&who.token);
        Reply::to(if body.is_null() { request } else { request.json(&body) }).await
    }

    /// Accepts all that waits.
    pub async fn accept(&self, server: &str) {
        self.cli(&["servers", "accept", server]).await.success();
    }

    pub async fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).await.expect(200).json["items"].as_array().unwrap().clone()
    }

    /// The records of calls, oldest first.
    pub async fn calls(&self) -> Vec<Value> {
        self.items("audit?kind=call&limit=1000").await.into_iter().rev().collect()
    }

    /// The records of one admin action, oldest first.
    pub async fn records_of(&self, action: &str) -> Vec<Value> {
        self.items(&format!("audit?kind=admin&limit=1000&action={action}")).await.into_iter().rev().collect()
    }

    /// The admin records that requests have left, newest first, but for those of reading the trail.
    pub async fn changes(&self) -> Vec<Value> {
        let all = self.items("audit?kind=admin&door=admin&limit=1000").await;
        all.into_iter().filter(|record| record["action"] != "audit.query").collect()
    }

    pub fn bearer(&self, token: &str) -> Agent {
        Agent::new(&format!("{}/mcp", self.url), token)
    }

    /// The holder of a token endpoint's answer.
    #[track_caller]
    pub fn holder(&self, tokens: &Reply) -> Agent {
        self.bearer(tokens.field("access_token"))
    }

    pub async fn service(&self, name: &str) -> Agent {
        self.bearer(
            self.post("keys", json!({"service": name})).await.expect(201).json["key"].as_str().unwrap(),
        )
    }

    pub async fn agent(&self) -> Agent {
        self.service("agent").await
    }

    pub async fn cli(&self, arguments: &[&str]) -> Output {
        self.cli_as(&self.bearer(ADMIN_KEY), arguments).await
    }

    pub async fn cli_as(&self, who: &Agent, arguments: &[&str]) -> Output {
        Output::of(&mut self.command_as(who, arguments)).await
    }

    pub fn command_as(&self, who: &Agent, arguments: &[&str]) -> Command {
        let mut command = self.setup.command(arguments);
        command.env("TOOLGATE_URL", &self.url).env("TOOLGATE_TOKEN", &who.token);
        command
    }

    /// A request to `/v1/{path}`: with a body a POST, and else a GET.
    pub fn v1(&self, who: &Agent, path: &str, body: Option<&str>) -> RequestBuilder {
        let request =
            self.request(if body.is_some() { Method::POST } else { Method::GET }, &format!("/v1/{path}"));
        request.bearer_auth(&who.token).body(body.unwrap_or_default().to_owned())
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The log's entries whose message starts with `start`.
    pub fn logged(&self, start: &str) -> Vec<Value> {
        let log = self.log();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries
            .filter(|entry| entry["message"].as_str().is_some_and(|message| message.starts_with(start)))
            .collect()
    }

    /// The address in the log's entry with this message.
    pub fn address_of(&self, message: &str) -> String {
        format!("http://{}", self.logged(message)[0]["address"].as_str().unwrap())
    }

    pub async fn metrics(&self) -> String {
        Reply::to(http().get(self.address_of("metrics are served") + "/metrics")).await.expect(200).text
    }

    /// The sum of the series with this name that have all of these labels, each written `name="value"`.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        let text = self.metrics().await;
        let series = text.lines().filter(|line| {
            line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|label| line.contains(label))
        });
        series
            .map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap())
            .reduce(|sum, value| sum + value)
    }

    pub fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }

    pub async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// Rewrites the file, and returns the log's entry on the reload.
    pub async fn reload(&self, config: &str) -> Value {
        let earlier = self.logged("reload").len();
        self.setup.write("toolgate.yaml", config);
        self.signal("HUP").await;
        eventually("the reload is logged", async || self.logged("reload").len() > earlier).await;
        self.logged("reload").remove(earlier)
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        self.process.wait().await.unwrap().code()
    }

    pub async fn stop(&mut self) {
        self.signal("TERM").await;
        assert_eq!(self.exit_code().await, Some(0), "{}", self.log());
    }
}
