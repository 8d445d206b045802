//! A string from a client's file, in which variables may stand.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::McpClient;
use regex::Regex;
use serde_json::Value;

use crate::names::variable_name;

/// Stands where a variable does. No argument, variable or header can hold this character.
pub(crate) const MARK: char = '\0';

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Text {
    marked: String,
    variables: Vec<Variable>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Variable {
    pub name: String,
    pub origin: Origin,
    pub default: Option<Text>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Origin {
    Environment,
    /// The same, but it is passed on only if it is set.
    Optional,
    /// The client asks its user.
    Prompt {
        is_password: bool,
    },
    EnvFile(PathBuf),
    /// The server's own `env` gives it this value.
    Written(String),
}

pub(crate) enum Part<'a> {
    Literal(&'a str),
    Variable(&'a Variable),
}

/// What the variables in one file mean.
#[derive(Clone, Copy)]
pub(crate) struct Syntax<'a> {
    pub client: Option<McpClient>,
    pub project: &'a Path,
    pub home: Option<&'a Path>,
    /// VS Code's `inputs`.
    pub inputs: &'a [Value],
}

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{((?:[^{}]|\{[^{}]*\})*)\}|\$([A-Za-z_][A-Za-z0-9_]*)|^%([A-Z][A-Z0-9_]+)%")
        .expect("the literal is a pattern")
});

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_capitals(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

impl Text {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { marked: text.into(), variables: Vec::new() }
    }

    pub fn variable(name: &str, origin: Origin) -> Self {
        Variable { name: name.into(), origin, default: None }.into()
    }

    /// With [`MARK`] for each variable.
    pub fn marked(&self) -> &str {
        &self.marked
    }

    pub fn as_literal(&self) -> Option<&str> {
        self.variables.is_empty().then_some(&self.marked)
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Each with its place in [`Self::marked`].
    pub fn parts(&self) -> Vec<(Range<usize>, Part<'_>)> {
        let (mut parts, mut start, mut variables) = (Vec::new(), 0, self.variables.iter());
        for literal in self.marked.split(MARK) {
            let end = start + literal.len();
            parts.extend((end > start).then_some((start..end, Part::Literal(literal))));
            parts.extend(variables.next().map(|variable| (end..end + 1, Part::Variable(variable))));
            start = end + 1;
        }
        parts
    }

    pub fn push(&mut self, other: Self) {
        self.marked += &other.marked;
        self.variables.extend(other.variables);
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let count = |end: usize| self.marked[..end].matches(MARK).count();
        let variables = self.variables[count(range.start)..count(range.end)].to_vec();
        Self { marked: self.marked[range].into(), variables }
    }

    pub fn after(&self, start: usize) -> Self {
        self.slice(start..self.marked.len())
    }

    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        let at = self.marked.find(separator)?;
        Some((self.slice(0..at), self.after(at + separator.len_utf8())))
    }

    pub fn trimmed(&self) -> Self {
        let start = self.marked.len() - self.marked.trim_start().len();
        self.slice(start..self.marked.trim_end().len().max(start))
    }

    /// Puts in the values that the server's own `env` has. One for which `stays_apart` holds remains a variable.
    pub fn filled_from(&self, env: &[(String, Self)], stays_apart: impl Fn(&str) -> bool) -> Self {
        let mut filled = Self::default();
        for (_, part) in self.parts() {
            filled.push(match part {
                Part::Literal(literal) => Self::literal(literal),
                Part::Variable(variable) => {
                    let own = env.iter().find(|(name, value)| {
                        *name == variable.name
                            && variable.origin == Origin::Environment
                            && value.variables.iter().all(|inner| inner.origin != Origin::Optional)
                    });
                    match own.map(|(name, value)| (name, value, value.as_literal())) {
                        Some((name, _, Some(value))) if stays_apart(name) => {
                            Self::variable(name, Origin::Written(value.into()))
                        }
                        Some((_, value, _)) => value.clone(),
                        None => variable.clone().into(),
                    }
                }
            });
        }
        filled
    }

    /// Its value on this machine now, or else the variable that has none.
    pub fn now(&self) -> Result<String, &Variable> {
        let values = self.parts().into_iter().map(|(_, part)| match part {
            Part::Literal(literal) => Ok(literal.to_owned()),
            Part::Variable(variable) => {
                std::env::var(&variable.name).or_else(|_| variable.default.as_ref().ok_or(variable)?.now())
            }
        });
        values.collect()
    }
}

impl From<Variable> for Text {
    fn from(variable: Variable) -> Self {
        Self { marked: MARK.into(), variables: vec![variable] }
    }
}

impl Syntax<'_> {
    pub fn parse(&self, written: &str) -> Text {
        self.parse_where(written, |_, _| true)
    }

    /// For what a shell will read. Gives also the variables that are left for the shell to fill in, which does so
    /// without taking their values for commands.
    pub fn parse_script(&self, written: &str) -> (Text, Vec<String>) {
        let is_for_shell = |before: &str, name: &str| {
            let is_quoted = before.matches('\'').count() % 2 == 1;
            is_identifier(name) && !is_quoted && (is_capitals(name) || self.predefined(name).is_none())
        };
        let names = REFERENCE.captures_iter(written).filter_map(|found| {
            let name = found.get(1).or(found.get(2))?.as_str();
            (is_for_shell(&written[..found.get(0)?.start()], name) && is_capitals(name))
                .then(|| name.to_owned())
        });
        (self.parse_where(written, |before, name| !is_for_shell(before, name)), names.collect())
    }

    fn parse_where(&self, written: &str, is_wanted: impl Fn(&str, &str) -> bool) -> Text {
        let (mut text, mut copied) = (Text::default(), 0);
        for found in REFERENCE.captures_iter(written) {
            let (Some(whole), Some(inner)) = (found.get(0), found.iter().skip(1).flatten().next()) else {
                continue;
            };
            let (before, inner, after) = (&written[..whole.start()], inner.as_str(), &written[whole.end()..]);
            let is_reference = found.get(2).is_none() || self.is_bare_variable(before, inner, after);
            if is_reference
                && is_wanted(before, inner)
                && let Some(value) = self.reference(inner)
            {
                text.push(Text::literal(&written[copied..whole.start()]));
                text.push(value);
                copied = whole.end();
            }
        }
        text.push(Text::literal(&written[copied..]));
        text
    }

    /// Passwords have dollar signs too. Only Gemini CLI reads `$NAME`, and it leaves one that is not set as it is.
    fn is_bare_variable(&self, before: &str, name: &str, after: &str) -> bool {
        let starts_word = !before.ends_with(|last: char| last.is_alphanumeric() || last == '$');
        let is_usual =
            is_capitals(name) && (name.contains('_') || name.bytes().all(|byte| byte.is_ascii_alphabetic()));
        match self.client {
            Some(McpClient::Gemini) => (starts_word && is_usual) || std::env::var_os(name).is_some(),
            None => starts_word && is_usual,
            Some(_) => {
                is_usual
                    && (before.is_empty() || before.ends_with([' ', '=']))
                    && (after.is_empty() || after.starts_with('/'))
            }
        }
    }

    /// What stands between `${` and `}`. `None` if it is only text.
    fn reference(&self, inner: &str) -> Option<Text> {
        let (name, default) =
            inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let prefixed = ["env:", "env.", "process.env."].iter().find_map(|prefix| name.strip_prefix(prefix));
        if let Some(value) = self.predefined(prefixed.unwrap_or(name)) {
            return Some(Text::literal(value));
        }
        let default = default.map(|default| self.parse(default));
        let expands_any = matches!(self.client, None | Some(McpClient::ClaudeCode | McpClient::Gemini));
        match (prefixed, name.split_once(':')) {
            (Some(name), _) => Some(name).filter(|name| is_identifier(name)),
            (None, Some(("input", id))) => return Some(self.input(id)),
            // Only the editor knows these, so the user must supply them.
            (None, Some(("config" | "command" | "workspaceFolder", _))) => {
                return Some(Text::variable(&variable_name(name), Origin::Prompt { is_password: false }));
            }
            (None, _) => Some(name).filter(|name| is_identifier(name) && (expands_any || is_capitals(name))),
        }
        .map(|name| Variable { name: name.into(), origin: Origin::Environment, default }.into())
    }

    fn predefined(&self, name: &str) -> Option<String> {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" | "cwd" | "PWD" | "CLAUDE_PROJECT_DIR"
            | "CLAUDE_PLUGIN_ROOT" | "workspacePath" | "extensionPath" => self.project,
            "workspaceFolderBasename" => self.project.file_name()?.as_ref(),
            "userHome" | "HOME" | "USERPROFILE" => self.home?,
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.as_ref(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    fn input(&self, id: &str) -> Text {
        let declared = self.inputs.iter().find(|input| input["id"] == id);
        let is_password =
            declared.is_some_and(|input| crate::document::switch(&input["password"]) == Some(true));
        let default = declared.and_then(|input| crate::document::scalar(&input["default"]));
        // With no inputs, so that a default can't refer to itself.
        let default = default.map(|default| Syntax { inputs: &[], ..*self }.parse(&default));
        Variable { name: variable_name(id), origin: Origin::Prompt { is_password }, default }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &Text) -> String {
        let parts = text.parts().into_iter().map(|(_, part)| match part {
            Part::Literal(literal) => literal.to_owned(),
            Part::Variable(Variable { name, default: None, .. }) => format!("<{name}>"),
            Part::Variable(Variable { name, default: Some(default), .. }) => {
                format!("<{name}|{}>", shown(default))
            }
        });
        parts.collect()
    }

    #[test]
    fn each_client_s_variables_are_read_and_other_dollar_signs_are_text() {
        use McpClient::{ClaudeCode, Codex, Cursor, Gemini, VsCode};
        let inputs = [serde_json::json!({"id": "api-host", "default": "${input:api-host}"})];
        for (client, written, expected) in [
            (ClaudeCode, "a${B}c${d:-${E:-f}}", "a<B>c<d|<E|f>>"),
            (ClaudeCode, "pa$SWORD {x} ${1} ${", "pa$SWORD {x} ${1} ${"),
            (ClaudeCode, "Bearer $API_TOKEN", "Bearer <API_TOKEN>"),
            (Cursor, "${workspaceFolder}${/}${env:k}:${userHome}", "/p/<k>:/h"),
            (VsCode, "https://${input:api-host}/", "https://<API_HOST|<API_HOST>>/"),
            (Codex, "${name} ${NAME}", "${name} <NAME>"),
            (Gemini, "u:$DB_PW@$HOST/pa$$w0rd$X9z", "u:<DB_PW>@<HOST>/pa$$w0rd$X9z"),
        ] {
            let syntax = Syntax {
                client: Some(client),
                project: "/p".as_ref(),
                home: Some("/h".as_ref()),
                inputs: &inputs,
            };
            assert_eq!(shown(&syntax.parse(written)), expected);
        }
    }

    #[test]
    fn a_shell_fills_in_its_own_variables() {
        let syntax = Syntax { client: None, project: "/p".as_ref(), home: None, inputs: &[] };
        let (text, names) = syntax.parse_script("cd ${workspaceFolder}; x \"${A}\" $f '${B}' ${env:C}");
        assert_eq!((shown(&text).as_str(), names), ("cd /p; x \"${A}\" $f '<B>' <C>", vec!["A".to_owned()]));
    }
}
