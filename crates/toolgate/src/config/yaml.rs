//! A YAML file whose every mistake is reported with its line.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use model::{Mistake, clip, nearest};
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Error, Options, Spanned, UserMessageFormatter};

use super::host::read_text;

const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;

/// By default, no file: an empty text in the current folder.
#[derive(Default)]
pub struct YamlFile {
    pub path: PathBuf,
    text: String,
}

fn options() -> Options {
    // Snippets are off because the lines around a mistake may hold a secret.
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
    }
}

impl YamlFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: path.to_owned(), text: read_text(path, MAX_FILE_BYTES).map_err(|why| anyhow!(why))? })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self) -> anyhow::Result<T> {
        let parsed = serde_saphyr::from_str_with_options::<Option<T>>(&self.text, options());
        parsed.map(Option::unwrap_or_default).map_err(|error| {
            self.error_at(error.location().map(|location| location.line()), &explain(error.original_error()))
        })
    }

    /// Finds the line of a mistake that was noticed after parsing.
    pub fn locate(&self, mistake: Mistake) -> anyhow::Error {
        let outline =
            serde_saphyr::from_str_with_options::<Outline>(&self.text, options()).unwrap_or_default();
        let steps = mistake.pointer.split('/').skip(1).scan(&outline, |node, step| {
            let (_, line, child) = node.0.iter().find(|(key, ..)| key == step)?;
            *node = child;
            Some(*line)
        });
        self.error_at(steps.last(), &mistake.message)
    }

    fn error_at(&self, line: Option<u64>, message: &str) -> anyhow::Error {
        match line {
            Some(line) => anyhow!("{}:{line}: {message}", self.path.display()),
            None if self.path.as_os_str().is_empty() => anyhow!("{message}"),
            None => anyhow!("{}: {message}", self.path.display()),
        }
    }
}

fn explain(error: &Error) -> String {
    let advice = |word: &str, valid: &[&'static str]| {
        let nearest = nearest(word, valid.iter().copied()).unwrap_or_default();
        format!("did you mean `{nearest}`? Valid here: {}", valid.join(", "))
    };
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key `{}`; {}", clip(field, 80), advice(field, expected))
        }
        // The word is repeated only if it looks like a slip: `credential: abc123` would put a secret here.
        Error::SerdeUnknownVariant { variant, expected, .. }
            if variant.len() <= 12 && !variant.contains(char::is_numeric) =>
        {
            format!("unknown word `{variant}`; {}", advice(variant, expected))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            format!("unknown word; {}", advice(variant, expected))
        }
        Error::UnknownAnchor { .. } => {
            "YAML reads a leading `*` as an alias; put this value in quotes".into()
        }
        Error::Unexpected { expected: "sequence start", .. } => "expected a list, such as [a, b]".into(),
        Error::Unexpected { expected: "mapping start", .. } => {
            "expected keys with values, such as {key: value}".into()
        }
        other => {
            let message = other.render_with_formatter(&UserMessageFormatter);
            message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message).to_owned()
        }
    }
}

/// The keys or indexes of a node, each with its line and its own outline.
#[derive(Default)]
struct Outline(Vec<(String, u64, Outline)>);

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! ignore_scalars {
    ($($method:ident($($kind:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    ignore_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, child)) = members.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), child));
        }
        Ok(self)
    }
}
