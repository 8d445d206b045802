use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

use crate::{Mistake, clip, nearest};

/// A value that does not fit its place. The pointer grows as the error passes each key on its way out.
#[derive(Debug, thiserror::Error)]
#[error("{}", cause.message("key"))]
pub(super) struct Misfit {
    pointer: String,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Said(String),
    Missing(&'static str),
    Unknown { word: String, is_key: bool, valid: &'static [&'static str] },
}

impl From<Cause> for Misfit {
    fn from(cause: Cause) -> Self {
        Self { pointer: String::new(), cause }
    }
}

impl Misfit {
    pub fn expected(what: impl Display) -> Self {
        Cause::Said(format!("expected {what}")).into()
    }

    pub fn under(self, step: impl Display) -> Self {
        Self { pointer: format!("/{step}{}", self.pointer), ..self }
    }

    /// The key itself is what is wrong.
    pub fn in_key(self, key: &str) -> Self {
        if self.cause.may_be_secret() { self } else { self.under(clip(key, 80)) }
    }

    /// `noun` is what the format's users call a key.
    pub fn into_mistake(self, noun: &str) -> Mistake {
        Mistake::at(self.pointer, self.cause.message(noun))
    }
}

impl Cause {
    /// Around a credential, a word that is no slip of a valid one may be the secret, so it is not repeated.
    fn may_be_secret(&self) -> bool {
        let Self::Unknown { word, valid, .. } = self else { return false };
        let has_any = |keys: [&str; 3]| keys.iter().any(|key| valid.contains(key));
        (has_any(["bearer", "client_secret", "secret"])
            || (has_any(["password", "value", "env"]) && valid.len() <= 4))
            && valid.iter().all(|valid| strsim::damerau_levenshtein(word, valid) > 2)
    }

    fn message(&self, noun: &str) -> String {
        let (word, is_key, valid) = match self {
            Self::Said(message) => return message.clone(),
            Self::Missing(key) => return format!("the {noun} `{key}` is missing"),
            Self::Unknown { word, is_key, valid } => (word, *is_key, *valid),
        };
        let guess = nearest(word, valid.iter().copied());
        if guess.is_none() && valid == ["servers", "roles", "profiles", "skills", "guards"] {
            return format!(
                "`{word}` can't be applied: only `servers`, `roles`, `profiles`, `skills` and `guards` can, and settings belong in the gateway's own file"
            );
        }
        format!(
            "unknown {}{}{} Valid here: {}",
            if is_key { noun } else { "word" },
            if self.may_be_secret() { String::new() } else { format!(" `{word}`") },
            guess.map_or(".".into(), |guess| format!("; did you mean `{guess}`?")),
            if valid.is_empty() { "none".into() } else { valid.join(", ") },
        )
    }
}

impl de::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        match message.as_str() {
            "invalid socket address syntax" => {
                Self::expected("an IP address and a port, such as 127.0.0.1:8080")
            }
            "premature end of input" | "input contains invalid characters" | "trailing input" => {
                Self::expected("a time such as 2030-01-31T09:00:00Z")
            }
            other if other.starts_with("UUID parsing failed") => {
                Self::expected("a whole id, such as 0194b5a0-7c1e-7f3a-9d42-5b6c7d8e9f01")
            }
            _ => Cause::Said(message).into(),
        }
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match expected.to_string() {
            number if number.starts_with("a nonzero") => Self::expected("a whole number of at least 1"),
            other => Self::expected(other),
        }
    }

    fn unknown_variant(word: &str, valid: &'static [&'static str]) -> Self {
        Cause::Unknown { word: clip(word, 80).into(), is_key: false, valid }.into()
    }

    fn unknown_field(word: &str, valid: &'static [&'static str]) -> Self {
        Cause::Unknown { word: clip(word, 80).into(), is_key: true, valid }.into()
    }

    fn missing_field(key: &'static str) -> Self {
        Cause::Missing(key).into()
    }
}
