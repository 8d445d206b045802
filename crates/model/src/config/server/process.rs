//! Backends that are processes on the gateway's host. Only the operator's file may define one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::user_dir::names_user_dir;
use crate::{Mistake, Secret};

/// The backend is an MCP server that the gateway runs as a child process. Only the operator's file may define one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StdioBackend {
    /// The gateway runs this program with these arguments. No shell reads them. Here, in `env` and in `cwd`, `{user_dir}` stands
    /// for a lasting folder that only this user's processes of this server can use. Here, `$(NAME)` stands for a variable of `env`.
    pub command: Vec<String>,
    /// The process gets these variables, besides its own `HOME` and `TMPDIR`, and the gateway's `PATH`, `LANG` and settings for
    /// certificates, proxies and registries. Values that come from `env` or `file` are kept out of replies and logs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "crate::or_empty")]
    pub env: BTreeMap<String, Secret>,
    /// The process runs in this folder. The default is the file's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// The variables whose values came from `env` or `file`, and are kept out of replies and logs.
    #[serde(skip)]
    pub hidden: Vec<String>,
}

/// The backend is a set of programs, each of which runs once for a call. Only the operator's file may define one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandBackend {
    /// Each entry offers one program as a tool.
    pub tools: Vec<CommandTool>,
    /// The programs get these variables, besides their own `HOME` and `TMPDIR`, and the gateway's `PATH`, `LANG` and settings for
    /// certificates, proxies and registries. Values that come from `env` or `file` are kept out of results.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "crate::or_empty")]
    pub env: BTreeMap<String, Secret>,
    /// The programs run in this folder. The default is the file's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// A program is killed if it writes more than this many bytes to either output stream. The default is `4194304`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_bytes: Option<u32>,
    /// The variables whose values came from `env` or `file`, and are kept out of replies.
    #[serde(skip)]
    pub hidden: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandTool {
    /// The tool has this name.
    pub name: String,
    /// This text tells agents what the tool does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// This JSON Schema describes the tool's arguments. The default is any object.
    #[serde(default = "any_object")]
    #[schema(value_type = Object)]
    pub input_schema: Value,
    /// The tool is listed with these MCP hints, such as `readOnlyHint`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub annotations: Option<Value>,
    /// The gateway runs this program with these arguments. Write `{name}` where one of the tool's arguments goes, and `{user_dir}`
    /// for the caller's own lasting folder. No shell reads them.
    pub run: Vec<String>,
    /// With `json`, the program gets all arguments as a JSON object on its standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<Stdin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stdin {
    Json,
}

/// A part of one element of `run`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Argument(&'a str),
}

pub(super) fn any_object() -> Value {
    json!({"type": "object"})
}

impl<'a> Piece<'a> {
    /// `{name}` is an argument and `{{name}}` is the text `{name}`. Any other brace is itself.
    pub fn all_in(mut element: &'a str) -> Vec<Self> {
        let is_name = |name: &&str| {
            name.starts_with(|first: char| first.is_alphabetic() || first == '_')
                && name.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
        };
        let mut pieces = Vec::new();
        while let Some(start) = element.find('{') {
            let (before, rest) = element.split_at(start);
            let named = |open: &str, close: &str| {
                rest.strip_prefix(open)?.split_once(close).map(|(name, _)| name).filter(is_name)
            };
            let (piece, length) = match (named("{{", "}}"), named("{", "}")) {
                (Some(name), _) => (Self::Text(&rest[1..name.len() + 3]), name.len() + 4),
                (None, Some(name)) => (Self::Argument(name), name.len() + 2),
                (None, None) => (Self::Text("{"), 1),
            };
            pieces.extend([Self::Text(before), piece]);
            element = &rest[length..];
        }
        pieces.push(Self::Text(element));
        pieces.retain(|piece| *piece != Self::Text(""));
        pieces
    }
}

impl CommandTool {
    /// Whether `{name}` in `run` is the caller's folder. A property that the tool itself declares comes first.
    pub fn is_user_dir(&self, name: &str) -> bool {
        name == "user_dir" && self.input_schema["properties"].get(name).is_none()
    }
}

fn has_user_dir(env: &BTreeMap<String, Secret>, cwd: Option<&PathBuf>) -> bool {
    env.values().filter_map(Secret::value).chain(cwd.and_then(|cwd| cwd.to_str())).any(names_user_dir)
}

impl StdioBackend {
    pub(super) fn uses_user_dir(&self) -> bool {
        self.command.iter().any(|word| names_user_dir(word)) || has_user_dir(&self.env, self.cwd.as_ref())
    }

    pub(crate) fn check(&self) -> Result<(), Mistake> {
        if self.command.first().is_none_or(String::is_empty) {
            return Err(Mistake::at("/command", "name the program to run"));
        }
        Ok(())
    }
}

impl CommandBackend {
    pub(super) fn uses_user_dir(&self) -> bool {
        let in_run = |tool: &CommandTool| {
            tool.is_user_dir("user_dir") && tool.run.iter().any(|word| names_user_dir(word))
        };
        self.tools.iter().any(in_run) || has_user_dir(&self.env, self.cwd.as_ref())
    }

    pub(crate) fn check(&self) -> Result<(), Mistake> {
        for (index, tool) in self.tools.iter().enumerate() {
            let at = |key: &str, problem: String| Err(Mistake::at(format!("/tools/{index}/{key}"), problem));
            if self.tools[..index].iter().any(|earlier| earlier.name == tool.name) {
                return at("name", format!("tool `{}` is defined twice", tool.name));
            }
            if !tool.run.first().is_some_and(|program| matches!(Piece::all_in(program)[..], [Piece::Text(_)]))
            {
                return at("run", "start with the program, which no argument may choose".into());
            }
            for piece in tool.run.iter().flat_map(|element| Piece::all_in(element)) {
                if let Piece::Argument(name) = piece
                    && tool.input_schema["properties"].get(name).is_none()
                    && !tool.is_user_dir(name)
                {
                    return at(
                        "run",
                        format!(
                            "`{name}` is not a property of `input_schema`; for the text itself write {{{{{name}}}}}"
                        ),
                    );
                }
            }
        }
        Ok(())
    }
}
