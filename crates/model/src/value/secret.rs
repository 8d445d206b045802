mod formula;

use std::fmt;
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use utoipa::openapi::{RefOr, Schema};

pub use self::formula::{Formula, Variable};
use crate::Name;

/// A secret, or a reference to one. Its value serializes as `{"redacted": true}` and never prints.
#[derive(Clone, Debug)]
pub enum Secret {
    Value(SecretString),
    Env(String),
    File(PathBuf),
    Formula(Box<Formula>),
    /// What a [`Formula`] came to. Only its `hidden` parts are kept out of replies.
    Composed {
        value: SecretString,
        hidden: Vec<SecretString>,
    },
    /// One that the operator has declared.
    Named(Name),
    /// Stands for the stored value.
    Redacted,
    /// A value on its way to the admin API: the only form that serializes as itself.
    Disclosed(SecretString),
}

impl Secret {
    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Value(value) | Self::Disclosed(value) | Self::Composed { value, .. } => {
                Some(value.expose_secret())
            }
            Self::Env(_) | Self::File(_) | Self::Formula(_) | Self::Named(_) | Self::Redacted => None,
        }
    }

    /// What must stay out of replies: its value, or the secrets that the value was made of.
    pub fn hidden_parts(&self) -> Vec<&str> {
        match self {
            Self::Composed { hidden, .. } => hidden.iter().map(ExposeSecret::expose_secret).collect(),
            _ => self.value().into_iter().collect(),
        }
    }

    /// The rest of its value.
    pub fn without_hidden_parts(&self) -> String {
        let mut parts = self.hidden_parts();
        // One may lie within another.
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        parts.into_iter().fold(self.value().unwrap_or_default().into(), |text, part| text.replace(part, ""))
    }

    /// Whether what it reads from the host is a secret, and not just a setting.
    pub fn reads_secret_of_host(&self) -> bool {
        if let Self::Formula(formula) = self { formula.is_always_secret() } else { self.reads_host() }
    }

    /// Whether it names a variable or a file, and so works only in a file.
    pub fn reads_host(&self) -> bool {
        matches!(self, Self::Env(_) | Self::File(_) | Self::Formula(_))
    }

    pub fn disclose(&mut self) {
        if let Self::Value(value) | Self::Composed { value, .. } = self {
            *self = Self::Disclosed(value.clone());
        }
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Env(a), Self::Env(b)) => a == b,
            (Self::File(a), Self::File(b)) => a == b,
            (Self::Formula(a), Self::Formula(b)) => a == b,
            (Self::Named(a), Self::Named(b)) => a == b,
            (Self::Redacted, Self::Redacted) => true,
            _ => self.value().is_some() && self.value() == other.value(),
        }
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(_) | Self::Composed { .. } | Self::Redacted => {
                json!({"redacted": true}).serialize(serializer)
            }
            Self::Formula(formula) => formula.serialize(serializer),
            Self::Env(name) => json!({"env": name}).serialize(serializer),
            Self::File(path) => json!({"file": path.to_string_lossy()}).serialize(serializer),
            Self::Named(name) => json!({"secret": name}).serialize(serializer),
            Self::Disclosed(value) => serializer.serialize_str(value.expose_secret()),
        }
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecretVisitor)
    }
}

struct SecretVisitor;

const FORMS: &str = "a secret is a string, {env: NAME}, {file: PATH} or {secret: NAME}";

impl SecretVisitor {
    // serde's own message would repeat the value, and YAML has already lost the zeros of `007`.
    fn unquoted<E: de::Error>() -> Result<Secret, E> {
        Err(E::custom(format_args!("{FORMS}: put this one in quotes")))
    }
}

impl<'de> Visitor<'de> for SecretVisitor {
    type Value = Secret;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, {env: NAME}, {file: PATH} or {secret: NAME}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Secret, E> {
        Ok(Secret::Value(text.into()))
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Secret, E> {
        Self::unquoted()
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Secret, E> {
        Self::unquoted()
    }

    fn visit_u128<E: de::Error>(self, _: u128) -> Result<Secret, E> {
        Self::unquoted()
    }

    fn visit_i128<E: de::Error>(self, _: i128) -> Result<Secret, E> {
        Self::unquoted()
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Secret, E> {
        Self::unquoted()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Secret, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "snake_case")]
        enum Key {
            Env,
            File,
            Secret,
            Redacted,
            Join,
            EnvFile,
            Default,
            Optional,
            Visible,
        }

        let (mut forms, mut more) = (Vec::new(), Variable::default());
        while let Some(key) = map.next_key()? {
            match key {
                Key::Env => forms.push(Some(Secret::Env(map.next_value()?))),
                Key::File => forms.push(Some(Secret::File(map.next_value()?))),
                Key::Secret => forms.push(Some(Secret::Named(map.next_value()?))),
                Key::Redacted => forms.push(map.next_value::<bool>()?.then_some(Secret::Redacted)),
                Key::Join => {
                    forms.push(Some(Secret::Formula(Formula::Join { join: map.next_value()? }.into())))
                }
                Key::EnvFile => more.env_file = Some(map.next_value()?),
                Key::Default => more.default = Some(map.next_value()?),
                Key::Optional => more.optional = map.next_value()?,
                Key::Visible => more.visible = map.next_value()?,
            }
        }
        match <[_; 1]>::try_from(forms) {
            Ok([Some(secret)]) if more == Variable::default() => Ok(secret),
            Ok([Some(Secret::Env(env))]) => {
                Ok(Secret::Formula(Formula::Variable(Variable { env, ..more }).into()))
            }
            Ok([Some(_)]) => {
                Err(de::Error::custom("`env_file`, `default`, `optional` and `visible` go with `env`"))
            }
            _ => Err(de::Error::custom(FORMS)),
        }
    }
}

impl utoipa::ToSchema for Secret {}

impl utoipa::PartialSchema for Secret {
    fn schema() -> RefOr<Schema> {
        let only = |key: &str, kind: &str, description: &str| {
            json!({
                "type": "object",
                "description": description,
                "properties": {key: {"type": kind}},
                "required": [key],
                "additionalProperties": false,
            })
        };
        let mut env = only("env", "string", "The value of an environment variable. Only in files.");
        let mut join =
            only("join", "array", "These strings and references, one after the other. Only in files.");
        let any_form = json!({"type": ["string", "object"]});
        join["properties"]["join"]["items"] = any_form.clone();
        env["properties"]["default"] = any_form;
        for (key, kind) in [("env_file", "string"), ("optional", "boolean"), ("visible", "boolean")] {
            env["properties"][key] = json!({"type": kind});
        }
        serde_json::from_value(json!({"description": "A string, `{env: NAME}`, `{file: PATH}`, `{join: [PART, …]}` or, in a server, `{secret: NAME}`.", "oneOf": [
            {"type": "string"},
            env,
            join,
            only("file", "string", "The content of a file. Only in files."),
            only("secret", "string", "One of the `secrets` that the operator has declared. Only in servers."),
            only("redacted", "boolean", "How a secret reads back. Writing it keeps the stored value."),
        ]}))
        .expect("the literal is a schema")
    }
}
