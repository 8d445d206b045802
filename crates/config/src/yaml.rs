//! A YAML file whose every mistake is reported with its line.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use model::{Mistake, Untyped};
use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny};
use serde_saphyr::granit_parser::{Scanner, StrInput, TokenType};
use serde_saphyr::{Error, Options, UserMessageFormatter};

use crate::outline::{Outline, Spelling};
use crate::read_text;

/// Bound (Administration): A configuration file.
const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;

/// By default, no file: an empty text in the current folder.
#[derive(Clone, Default)]
pub struct YamlFile {
    pub path: PathBuf,
    text: String,
}

fn options() -> Options {
    // Snippets are off because the lines around a mistake may hold a secret.
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_recorded_anchor_events: 200_000 },
    }
}

impl YamlFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: path.to_owned(), text: read_text(path, MAX_FILE_BYTES)? })
    }

    /// Comments don't count.
    pub fn is_blank(&self) -> bool {
        self.parse::<Option<IgnoredAny>>().is_ok_and(|content| content.is_none())
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self) -> anyhow::Result<T> {
        // Read as a tag, the `!` of `when: ! args.force` would vanish without a word.
        let mut tokens = Scanner::new(StrInput::new(&self.text)).map_while(Result::ok);
        if let Some(tag) =
            tokens.find(|token| matches!(token.token_type(), TokenType::Tag { handle, .. } if handle != "!!"))
        {
            let advice = "YAML reads a leading `!` as a tag; put this value in quotes";
            return Err(self.error_at(Some(tag.span().start.line() as u64), advice));
        }
        let Untyped(value) = serde_saphyr::from_str_with_options(&self.text, options())
            .map_err(|error| self.unreadable::<T>(&error))?;
        if value.is_null() {
            return Ok(T::default());
        }
        let spelling = serde_saphyr::with_deserializer_from_str_with_options(&self.text, options(), |text| {
            Spelling(&value).deserialize(text)
        });
        let spelling = spelling.map_err(|error| self.unreadable::<T>(&error))?;
        model::read_yaml(&value, &spelling).map_err(|mistake| self.locate(mistake))
    }

    /// Adds the line and the keys that lead to a mistake.
    pub fn locate(&self, Mistake { pointer, message }: Mistake) -> anyhow::Error {
        let outline =
            serde_saphyr::from_str_with_options::<Outline>(&self.text, options()).unwrap_or_default();
        let step = |step: &str| match step.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{step}"),
        };
        let keys: String = pointer.split('/').skip(1).map(step).collect();
        match keys.strip_prefix('.') {
            Some(keys) => self.error_at(outline.line(&pointer), &format!("{message} (at `{keys}`)")),
            None => self.error_at(None, &message),
        }
    }

    /// A file that is some other YAML altogether is better told by its first key than by a limit that it passes.
    fn unreadable<T: DeserializeOwned>(&self, error: &Error) -> anyhow::Error {
        let line = |error: &Error| error.location().map(|location| location.line());
        if error.budget_breach().is_some()
            && let Err(earlier) = serde_saphyr::from_str_with_options::<T>(&self.text, options())
            && let Error::SerdeUnknownField { field, .. } = earlier.original_error()
            && earlier.location().is_some_and(|location| location.column() == 1)
        {
            return self.error_at(line(&earlier), &format!("unknown key `{}`", model::clip(field, 80)));
        }
        // What comes with a text that was copied from a web page. The parser often notices it a line late.
        let near = line(error).map_or(0, |line| line.saturating_sub(2));
        for (number, text) in (1..).zip(self.text.lines()).skip(near as usize).take(2) {
            if text.starts_with("```") {
                return self
                    .error_at(Some(number), "this is Markdown's fence; remove it and the closing one");
            }
            if text.contains(":\u{a0}") || text.trim_start_matches([' ', '-']).starts_with('\u{a0}') {
                return self.error_at(Some(number), "this line has a no-break space; type a plain space");
            }
        }
        self.error_at(line(error), &explain(error.original_error()))
    }

    fn error_at(&self, line: Option<u64>, message: &str) -> anyhow::Error {
        match line {
            Some(line) => anyhow!("{}:{line}: {message}", self.path.display()),
            None if self.path.as_os_str().is_empty() => anyhow!("{message}"),
            None => anyhow!("{}: {message}", self.path.display()),
        }
    }
}

/// Why a text is not YAML.
fn explain(error: &Error) -> String {
    let advice = match error {
        Error::UnknownAnchor { .. } => "YAML reads a leading `*` as an alias; put this value in quotes",
        Error::MultipleDocuments { .. } => "a file holds one YAML document; remove this `---`",
        Error::Unexpected { .. } | Error::NullIntoString { .. } => {
            "a key is plain text; put a value that starts with `{` in quotes"
        }
        other => {
            let message = other.render_with_formatter(&UserMessageFormatter);
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            let hints = [
                ("tab", "indent with spaces"),
                ("mapping values", "check the indentation, and put a value that holds `: ` in quotes"),
                ("expected key", "check the indentation and the quotes of this line and the one before"),
                ("simple key", "write `key: value`, with a space after the colon"),
                ("unexpected character", "put this value in quotes"),
                ("escape", "put a value that holds `\\` in single quotes"),
            ];
            let hint =
                hints.iter().find(|(sign, _)| message.contains(sign) && !message.contains("duplicate"));
            return hint.map_or(message.to_owned(), |(_, hint)| format!("{message}; {hint}"));
        }
    };
    advice.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_placed_at_the_last_key_that_the_file_has() {
        let text = "listen: here\nroles:\n  - name: a\n  - name: b\n    members: []\n";
        let file = YamlFile { path: "t.yaml".into(), text: text.into() };
        for (pointer, expected) in [
            ("", "t.yaml: wrong"),
            ("/listen", "t.yaml:1: wrong (at `listen`)"),
            ("/roles/1/members", "t.yaml:5: wrong (at `roles[1].members`)"),
            ("/roles/0/rules", "t.yaml:3: wrong (at `roles[0].rules`)"),
        ] {
            assert_eq!(file.locate(Mistake::at(pointer, "wrong")).to_string(), expected);
        }
    }
}
