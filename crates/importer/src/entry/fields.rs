//! The keys of a server's definition, as each client spells them.

use std::collections::BTreeSet;
use std::time::Duration;

use model::McpClient;
use serde_json::Value;

use super::{Backend, Oauth, Process, Remote, SignIn};
use crate::document::{get, scalar, strings, switch};
use crate::error::Omission;
use crate::home;
use crate::launcher::{self, McpRemote};
use crate::names::quoted;
use crate::restrictions::{Tools, is_restriction_key};
use crate::sensitive;
use crate::source::Machine;
use crate::text::{Origin, Syntax, Text, is_identifier};

/// These only concern the client, or ask for nothing that the gateway does not do anyway.
const NEEDLESS: [&str; 10] = [
    "name",
    "gallery",
    "version",
    "dev",
    "required",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "trust",
    "autoApprove",
    "alwaysAllow",
];
const TRANSPORTS: [&str; 7] = ["stdio", "local", "http", "sse", "streamablehttp", "remote", "url"];
/// Every process has these, or a shell sets them.
const AMBIENT: [&str; 6] = ["PATH", "HOME", "LANG", "TMPDIR", "PWD", "SHELL"];

pub(super) struct Fields<'a> {
    definition: &'a Value,
    syntax: Syntax<'a>,
    machine: &'a Machine,
    read: BTreeSet<&'static str>,
    tools: Tools,
    notes: Vec<String>,
}

fn misshapen(key: &str, expected: &'static str) -> Omission {
    Omission::Shape { key: key.into(), expected }
}

/// The last value for a name wins.
fn set(pairs: &mut Vec<(String, Text)>, name: &str, value: Text) {
    pairs.retain(|(earlier, _)| earlier != name);
    pairs.push((name.into(), value));
}

impl<'a> Fields<'a> {
    pub fn new(definition: &'a Value, syntax: Syntax<'a>, machine: &'a Machine, tools: Tools) -> Self {
        Self { definition, syntax, machine, read: NEEDLESS.into(), tools, notes: Vec::new() }
    }

    /// With a note of each key that nothing has read.
    pub fn finish(mut self) -> (Tools, Vec<String>) {
        for (key, value) in self.definition.as_object().into_iter().flatten() {
            let is_empty =
                value.is_null() || ["[]", "{}", "false", "\"\""].contains(&value.to_string().as_str());
            let is_comment = key.starts_with(['_', '$', '/', '#']) || key == "comment";
            if !self.read.contains(key.as_str())
                && !is_restriction_key(key, value)
                && !is_empty
                && !is_comment
            {
                self.notes.push(format!("{} is not carried over.", quoted(key)));
            }
        }
        (self.tools, self.notes)
    }

    fn take(&mut self, key: &'static str) -> Option<&'a Value> {
        self.read.insert(key);
        get(self.definition, key).filter(|value| **value != "")
    }

    fn string(&mut self, key: &'static str) -> Result<Option<String>, Omission> {
        self.take(key).map(|value| scalar(value).ok_or_else(|| misshapen(key, "a string"))).transpose()
    }

    fn list(&mut self, key: &'static str) -> Result<Vec<String>, Omission> {
        self.take(key)
            .map_or(Ok(Vec::new()), |value| strings(value).ok_or_else(|| misshapen(key, "a list of strings")))
    }

    fn table(&mut self, key: &'static str) -> Result<Vec<(&'a str, String)>, Omission> {
        let Some(value) = self.take(key).filter(|value| !value.as_array().is_some_and(Vec::is_empty)) else {
            return Ok(Vec::new());
        };
        let pairs = value.as_object().and_then(|table| {
            let given = table.iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| Some((name.as_str(), scalar(value)?))).collect()
        });
        pairs.ok_or_else(|| misshapen(key, "an object of strings"))
    }

    pub fn description(&mut self) -> Option<String> {
        self.string("description").ok()?.filter(|text| sensitive::find("", text).is_empty())
    }

    pub fn timeout(&mut self) -> Option<Duration> {
        let mut number = |key| {
            let number = scalar(self.take(key)?).and_then(|text| text.trim().parse::<f64>().ok());
            self.notes
                .extend(number.is_none().then(|| format!("`{key}` is no number, and is not carried over.")));
            number.filter(|number| *number > 0.0)
        };
        // Gemini CLI and Claude Code count milliseconds, and some other clients count seconds.
        let either = number("timeout").map(|number| if number < 1000.0 { number } else { number / 1000.0 });
        Duration::try_from_secs_f64(number("tool_timeout_sec").or(either)?).ok()
    }

    pub fn backend(&mut self, name: &str) -> Result<Backend, Omission> {
        let kinds = ["type", "transport", "transportType"].map(|key| self.take(key));
        let kind = kinds.into_iter().flatten().find_map(|kind| kind.as_str().or(kind["type"].as_str()));
        let kind = kind.map(|kind| kind.to_lowercase().replace(['-', '_', ' '], ""));
        if kind.as_deref().is_some_and(|kind| !TRANSPORTS.contains(&kind)) {
            return Err(Omission::Transport);
        }
        // Gemini CLI takes `httpUrl` if it has both. The gateway finds out by itself which transport a URL speaks.
        let url = self.string("httpUrl")?.or(self.string("url")?).or(self.string("serverUrl")?);
        let command = self.list("command")?;
        match url.filter(|_| command.is_empty() || !matches!(kind.as_deref(), Some("stdio" | "local"))) {
            Some(_) if name == "toolgate" => Err(Omission::Gateway),
            Some(url) => self.remote(&url).map(Backend::Remote),
            None if command.is_empty() => Err(Omission::NoBackend),
            None => self.process(command),
        }
    }

    fn remote(&mut self, url: &str) -> Result<Remote, Omission> {
        let mut headers = Vec::new();
        for (name, value) in [self.table("headers")?, self.table("http_headers")?].concat() {
            set(&mut headers, name, self.syntax.parse(&value));
        }
        for (name, variable) in self.table("env_http_headers")? {
            set(&mut headers, name, named_variable("env_http_headers", &variable, Origin::Environment)?);
        }
        let token = match self.string("bearer_token_env_var")? {
            Some(variable) => Some(named_variable("bearer_token_env_var", &variable, Origin::Environment)?),
            None => self.string("bearer_token")?.map(|token| self.syntax.parse(&token)),
        };
        if let Some(token) = token {
            let mut value = Text::literal("Bearer ");
            value.push(token);
            set(&mut headers, "Authorization", value);
        }
        let settings =
            self.take("oauth").or(self.take("auth").filter(|auth| auth.is_object() || **auth == "oauth"));
        let scopes = self.list("scopes")?;
        let sign_in = match settings {
            Some(settings) if switch(settings).or(switch(&settings["enabled"])) == Some(false) => {
                SignIn::Never
            }
            None if scopes.is_empty() => SignIn::Unknown,
            _ => self.oauth(settings.unwrap_or(&Value::Null), scopes),
        };
        Ok(Remote { url: self.syntax.parse(url.trim()), headers, sign_in })
    }

    fn oauth(&self, settings: &Value, mut scopes: Vec<String>) -> SignIn {
        let first = |keys: &[&str]| {
            keys.iter().find_map(|key| scalar(&settings[key])).filter(|text| !text.is_empty())
        };
        scopes.extend(["scopes", "scope"].iter().filter_map(|key| strings(&settings[key])).flatten());
        SignIn::Oauth(Box::new(Oauth {
            client_id: first(&["clientId", "client_id", "CLIENT_ID"]).map(|id| self.syntax.parse(&id)),
            client_secret: first(&["clientSecret", "client_secret", "CLIENT_SECRET"])
                .map(|secret| self.syntax.parse(&secret)),
            endpoints: first(&["authorizationUrl"]).zip(first(&["tokenUrl"])).map(Into::into),
            scopes: scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(Into::into).collect(),
        }))
    }

    fn process(&mut self, command: Vec<String>) -> Result<Backend, Omission> {
        if self.take("sandboxEnabled").is_some_and(|value| switch(value) != Some(false)) {
            return Err(Omission::Sandboxed);
        }
        let words = launcher::words(command, self.list("args")?, self.syntax.project);
        if launcher::is_gateway(&words) {
            return Err(Omission::Gateway);
        }
        let (mut env, cwd) = (self.env()?, self.string("cwd")?.map(|cwd| self.syntax.parse(&cwd)));
        if let Some(bridge) = McpRemote::in_command(&words) {
            return Ok(Backend::Remote(self.behind(bridge, &env)));
        }
        let (script, mut inherited) = (launcher::script_in(&words), launcher::passed_to_container(&words));
        let home =
            self.syntax.home.and_then(|home| home.to_str()).filter(|_| !launcher::runs_elsewhere(&words));
        env.iter_mut().for_each(|(_, value)| *value = home::spelled_out(value.clone(), home));
        let mut command = Vec::new();
        for (index, word) in words.iter().enumerate() {
            command.push(if Some(index) == script {
                let (text, names) = self.syntax.parse_script(word);
                inherited.extend(names);
                if let Some(home) = home.filter(|_| home::is_named_in_script(word))
                    && env.iter().all(|(name, _)| name != "HOME")
                {
                    env.push(("HOME".into(), Text::literal(home)));
                    self.notes
                        .push("Its script uses your home folder, so all of its callers share that.".into());
                }
                text
            } else if word.starts_with("~/")
                && matches!(self.syntax.client, Some(McpClient::VsCode | McpClient::Cursor))
            {
                self.syntax.parse(&word.replacen('~', "${userHome}", 1))
            } else {
                home::spelled_out(self.syntax.parse(word), home)
            });
        }
        // A client passes on its whole environment, and the gateway only what is named.
        for name in inherited.iter().filter(|name| !AMBIENT.contains(&name.as_str())) {
            if env.iter().all(|(given, _)| given != name) {
                env.push((name.clone(), Text::variable(name, Origin::Optional)));
            }
        }
        Ok(Backend::Process(Process { command, env, cwd }))
    }

    fn env(&mut self) -> Result<Vec<(String, Text)>, Omission> {
        let mut env = Vec::new();
        for variable in self
            .take("env_vars")
            .map_or(&[][..], |list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
        {
            let name = variable.as_str().or(variable["name"].as_str()).unwrap_or_default();
            set(&mut env, name, named_variable("env_vars", name, Origin::Optional)?);
        }
        if let Some(written) = self.string("envFile")? {
            let path = self.syntax.parse(&written).now().unwrap_or(written);
            let path = self.machine.resolve(self.syntax.project, path.as_ref());
            match config::read_env_file(&path) {
                Ok(variables) => {
                    variables.keys().for_each(|name| {
                        set(&mut env, name, Text::variable(name, Origin::EnvFile(path.clone())))
                    });
                }
                Err(why) => self
                    .notes
                    .push(format!("`envFile` is not carried over: {why}. Import again when it is there.")),
            }
        }
        for (name, value) in self.table("env")? {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(misshapen("env", "an object with a key for each variable's name"));
            }
            let value = self.syntax.parse(&value);
            // `"KEY": "${env:KEY}"` beside an `envFile` that has KEY means that one.
            let is_in_file = env.iter().any(|(known, text)| {
                known == name
                    && text.variables().iter().any(|known| matches!(known.origin, Origin::EnvFile(_)))
            });
            if !(is_in_file && value == Text::variable(name, Origin::Environment)) {
                set(&mut env, name, value);
            }
        }
        Ok(env)
    }

    /// The server that `mcp-remote` would connect to.
    fn behind(&mut self, bridge: McpRemote<'_>, env: &[(String, Text)]) -> Remote {
        let mut used = BTreeSet::new();
        let mut fill = |written: &str, is_secret_anyway: bool| {
            // The bridge itself reads `${name}`, whatever its client does.
            let text = Syntax { client: None, ..self.syntax }.parse(written);
            used.extend(text.variables().iter().map(|variable| variable.name.clone()));
            text.filled_from(env, |name| !is_secret_anyway && sensitive::is_secret_name(name))
        };
        let (url, mut headers) = (fill(bridge.url, false), Vec::new());
        for header in bridge.headers {
            let parts = fill(header, header.to_lowercase().starts_with("authorization")).split_once(':');
            match parts.as_ref().and_then(|(name, value)| Some((name.as_literal()?, value))) {
                Some((name, value)) => set(&mut headers, name.trim(), value.trimmed()),
                None => self.notes.push("A `--header` that is not `NAME: VALUE` is not carried over.".into()),
            }
        }
        // The bridge ignores case.
        let patterns =
            bridge.ignored_tools.iter().filter(|name| name.contains('*')).map(|name| name.to_lowercase());
        let exclude = bridge.ignored_tools.iter().map(|name| (*name).to_owned()).chain(patterns).collect();
        self.tools.narrow(&Tools { include: None, exclude });
        let unused = env
            .iter()
            .map(|(name, _)| name.as_str())
            .filter(|name| !used.contains(*name) && !AMBIENT.contains(name));
        for name in unused.chain(bridge.unknown_flags) {
            self.notes.push(format!("{} was for mcp-remote, and is not carried over.", quoted(name)));
        }
        let sign_in = bridge.oauth.map_or(SignIn::Unknown, |settings| self.oauth(&settings, Vec::new()));
        Remote { url, headers, sign_in }
    }
}

/// People put the token itself where its variable's name belongs.
fn named_variable(key: &str, name: &str, origin: Origin) -> Result<Text, Omission> {
    let name = name.trim_matches(['$', '{', '}']);
    match is_identifier(name) && sensitive::find("", name).is_empty() {
        true => Ok(Text::variable(name, origin)),
        false => Err(misshapen(key, "the name of a variable")),
    }
}
