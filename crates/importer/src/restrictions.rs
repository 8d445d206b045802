//! What a client's files forbid. Where two readings are possible, the one that allows less is taken.

use std::path::{Path, PathBuf};

use policy::Glob;
use serde_json::Value;

use crate::ImportError;
use crate::document::{get, strings, switch};
use crate::error::Omission;

const INCLUDE_KEYS: [&str; 5] = ["includeTools", "enabled_tools", "enabledTools", "allowedTools", "tools"];
const EXCLUDE_KEYS: [&str; 5] =
    ["excludeTools", "disabled_tools", "disabledTools", "blockedTools", "deniedTools"];
/// Each with the value that turns a server off.
const SWITCHES: [(&str, bool); 3] = [("disabled", true), ("enabled", false), ("isActive", false)];

/// Which of a server's tools may be used.
#[derive(Clone, Default)]
pub(crate) struct Tools {
    pub include: Option<Vec<String>>,
    /// Here a `*` matches any characters.
    pub exclude: Vec<String>,
}

/// What a file says of servers from outside their definitions.
pub(crate) struct Restriction {
    file: PathBuf,
    /// Set if it holds only in this project.
    project: Option<PathBuf>,
    effect: Effect,
}

enum Effect {
    Disable(Selector),
    AllowOnly(Vec<Selector>),
    Narrow(Selector, Tools),
}

enum Selector {
    Name(String),
    Command(Vec<String>),
    Url(String),
}

pub(crate) fn is_restriction_key(key: &str, value: &Value) -> bool {
    // Codex's table of `tools` also says which ones the user is asked about, and that is not carried over.
    (INCLUDE_KEYS.contains(&key) && !value.is_object())
        || EXCLUDE_KEYS.contains(&key)
        || SWITCHES.iter().any(|(name, _)| *name == key)
}

/// Whether a definition turns its own server off.
pub(crate) fn is_disabled(definition: &Value) -> bool {
    SWITCHES.iter().any(|(key, off)| get(definition, key).is_some_and(|value| switch(value) != Some(!off)))
}

impl Tools {
    pub fn of(definition: &Value) -> Result<Self, Omission> {
        let mut tools = Self::default();
        for key in INCLUDE_KEYS.into_iter().chain(EXCLUDE_KEYS) {
            let Some(value) = get(definition, key) else { continue };
            if let ("tools", Some(table)) = (key, value.as_object()) {
                tools
                    .exclude
                    .extend(table.iter().filter(|(_, tool)| is_disabled(tool)).map(|(name, _)| name.clone()));
                continue;
            }
            let names = strings(value)
                .ok_or_else(|| Omission::Shape { key: key.into(), expected: "a list of names" })?;
            // Gemini CLI lets a name have arguments after it.
            let mut names = Vec::from_iter(
                names.iter().filter_map(|name| Some(name.split('(').next()?.trim().to_owned())),
            );
            if EXCLUDE_KEYS.contains(&key) {
                tools.narrow(&Self { include: None, exclude: names });
            } else if key != "tools" || !names.contains(&"*".into()) {
                // To the clients a `*` in a name is a character, so it must not come to match more.
                names.retain(|name| !name.contains('*') && !name.is_empty());
                tools.narrow(&Self { include: Some(names), exclude: Vec::new() });
            }
        }
        Ok(tools)
    }

    pub fn narrow(&mut self, other: &Self) {
        match (&mut self.include, &other.include) {
            (Some(ours), Some(theirs)) => ours.retain(|name| theirs.contains(name)),
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
        for name in &other.exclude {
            if !name.is_empty() && !self.exclude.contains(name) {
                self.exclude.push(name.clone());
            }
        }
    }
}

impl Selector {
    fn of(value: &Value) -> Option<Self> {
        let name = || Some(Self::Name(value.as_str().or(value["serverName"].as_str())?.trim().into()));
        let url = || Some(Self::Url(value["serverUrl"].as_str()?.into()));
        name().or_else(url).or_else(|| strings(&value["serverCommand"]).map(Self::Command))
    }

    fn matches(&self, name: &str, definition: &Value) -> bool {
        match self {
            Self::Name(pattern) => {
                // In the name of a tool, clients write `_` for what a model's API would refuse.
                let in_tools = name
                    .replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
                [name, &in_tools]
                    .iter()
                    .any(|name| Glob::new(&pattern.to_lowercase()).matches(&name.to_lowercase()))
            }
            Self::Command(words) => ["command", "args"]
                .iter()
                .filter_map(|key| strings(&definition[key]))
                .flatten()
                .eq(words.iter().cloned()),
            Self::Url(pattern) => {
                definition["url"].as_str().is_some_and(|url| Glob::new(pattern).matches(url))
            }
        }
    }

    /// If an allow list names any commands, or any URLs, a server of that kind can't get in by its name.
    fn is_for_kind_of(&self, definition: &Value) -> bool {
        match self {
            Self::Name(_) => false,
            Self::Command(_) => definition.get("command").is_some(),
            Self::Url(_) => definition.get("url").is_some(),
        }
    }
}

impl Restriction {
    pub fn all_in(document: &Value, file: &Path) -> Result<Vec<Self>, ImportError> {
        let projects = document["projects"].as_object().into_iter().flatten();
        let mut all = Vec::new();
        for (project, settings) in
            projects.map(|(folder, settings)| (Some(folder), settings)).chain([(None, document)])
        {
            let restriction = |effect| Self { file: file.into(), project: project.map(Into::into), effect };
            all.extend(effects(settings, file)?.into_iter().map(restriction));
        }
        Ok(all)
    }

    /// Narrows the `tools` of a server that runs in `project`, or in every project, or says why the server is off.
    pub fn apply(
        &self,
        name: &str,
        definition: &Value,
        project: Option<&Path>,
        tools: &mut Tools,
    ) -> Result<(), Omission> {
        if self.project.as_deref().zip(project).is_some_and(|(ours, theirs)| ours != theirs) {
            return Ok(());
        }
        match &self.effect {
            Effect::Disable(selector) if selector.matches(name, definition) => {
                Err(Omission::Disabled(self.file.clone()))
            }
            Effect::AllowOnly(selectors) => {
                let is_by_kind = selectors.iter().any(|selector| selector.is_for_kind_of(definition));
                let allows = |selector: &Selector| match selector {
                    Selector::Name(allowed) => !is_by_kind && allowed == name,
                    _ => selector.matches(name, definition),
                };
                if selectors.iter().any(allows) {
                    Ok(())
                } else {
                    Err(Omission::NotAllowed(self.file.clone()))
                }
            }
            Effect::Narrow(selector, narrower) if selector.matches(name, definition) => {
                tools.narrow(narrower);
                Ok(())
            }
            Effect::Disable(_) | Effect::Narrow(..) => Ok(()),
        }
    }
}

fn effects(settings: &Value, file: &Path) -> Result<Vec<Effect>, ImportError> {
    let misshapen =
        |key: &str| ImportError::Shape { path: file.into(), key: key.into(), expected: "a list of names" };
    let selectors = |key: &str| {
        let read = |value: &Value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter()
                .map(Selector::of)
                .collect::<Option<Vec<_>>>()
        };
        get(settings, key).map(|value| read(value).ok_or_else(|| misshapen(key))).transpose()
    };
    let names = |key: &str| {
        get(settings, key).map_or(Ok(Vec::new()), |value| strings(value).ok_or_else(|| misshapen(key)))
    };

    let mut effects = Vec::new();
    for key in [
        "disabledMcpServers",
        "disabledMcpjsonServers",
        "deniedMcpServers",
        "mcp.excluded",
        "excludeMCPServers",
    ] {
        effects.extend(selectors(key)?.into_iter().flatten().map(Effect::Disable));
    }
    for key in ["allowedMcpServers", "mcp.allowed", "allowMCPServers"] {
        effects.extend(selectors(key)?.map(Effect::AllowOnly));
    }
    for rule in names("permissions.deny")? {
        if let Some(name) = rule.strip_prefix("mcp__") {
            effects.push(denial(name, "*"));
            effects.extend(denials_of(name, "__"));
        } else if let Some(name) = rule.strip_prefix("Mcp(").and_then(|rule| rule.strip_suffix(')')) {
            effects.extend(denials_of(name, ":"));
        }
    }
    for name in
        [names("tools.exclude")?, names("excludeTools")?].concat().iter().filter(|name| !name.contains('('))
    {
        effects.extend(name.strip_prefix("mcp_").into_iter().flat_map(|name| denials_of(name, "_")));
        effects.extend(denials_of(name, "__"));
        effects.extend((!name.contains("__") && !name.starts_with("mcp_")).then(|| denial("*", name)));
    }
    // A definition with no backend changes a server that another file defines.
    let is_enablement = file.ends_with("mcp-server-enablement.json");
    let changes = if is_enablement { Some(settings) } else { settings.get("mcp_servers") };
    for (name, change) in changes.and_then(Value::as_object).into_iter().flatten() {
        if change.get("command").or(change.get("url")).is_none() {
            let tools = Tools::of(change).map_err(|_| misshapen("mcp_servers"))?;
            effects.push(if is_disabled(change) {
                denial(name, "*")
            } else {
                Effect::Narrow(Selector::Name(name.clone()), tools)
            });
        }
    }
    Ok(effects)
}

/// Each way to read `name` as a server and a tool, since either may hold the separator.
fn denials_of<'a>(name: &'a str, separator: &'a str) -> impl Iterator<Item = Effect> + 'a {
    let starts = name.char_indices().map(|(at, _)| at).filter(move |at| name[*at..].starts_with(separator));
    starts.map(move |at| denial(&name[..at], &name[at + separator.len()..]))
}

fn denial(server: &str, tool: &str) -> Effect {
    match tool.split('(').next().unwrap_or(tool) {
        "*" => Effect::Disable(Selector::Name(server.into())),
        tool => {
            Effect::Narrow(Selector::Name(server.into()), Tools { include: None, exclude: vec![tool.into()] })
        }
    }
}
