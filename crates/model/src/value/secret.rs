use std::fmt;
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use utoipa::openapi::{RefOr, Schema};

use crate::Name;

/// A secret, or a reference to one. Its value serializes as `{"redacted": true}` and never prints.
#[derive(Clone, Debug)]
pub enum Secret {
    Value(SecretString),
    Env(String),
    File(PathBuf),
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
            Self::Value(value) | Self::Disclosed(value) => Some(value.expose_secret()),
            Self::Env(_) | Self::File(_) | Self::Named(_) | Self::Redacted => None,
        }
    }

    pub fn disclose(&mut self) {
        if let Self::Value(value) = self {
            *self = Self::Disclosed(value.clone());
        }
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Env(a), Self::Env(b)) => a == b,
            (Self::File(a), Self::File(b)) => a == b,
            (Self::Named(a), Self::Named(b)) => a == b,
            (Self::Redacted, Self::Redacted) => true,
            _ => self.value().is_some() && self.value() == other.value(),
        }
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(_) | Self::Redacted => json!({"redacted": true}).serialize(serializer),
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
        }

        let secret = match map.next_key()? {
            Some(Key::Env) => Some(Secret::Env(map.next_value()?)),
            Some(Key::File) => Some(Secret::File(map.next_value()?)),
            Some(Key::Secret) => Some(Secret::Named(map.next_value()?)),
            Some(Key::Redacted) => map.next_value::<bool>()?.then_some(Secret::Redacted),
            None => return Err(de::Error::custom(FORMS)),
        };
        let alone = map.next_key::<Key>()?.is_none();
        secret.filter(|_| alone).ok_or_else(|| de::Error::custom(FORMS))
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
        serde_json::from_value(json!({"description": "A string, `{env: NAME}`, `{file: PATH}` or, in a server, `{secret: NAME}`.", "oneOf": [
            {"type": "string"},
            only("env", "string", "The value of an environment variable. Only in files."),
            only("file", "string", "The content of a file. Only in files."),
            only("secret", "string", "One of the `secrets` that the operator has declared. Only in servers."),
            only("redacted", "boolean", "How a secret reads back. Writing it keeps the stored value."),
        ]}))
        .expect("the literal is a schema")
    }
}
