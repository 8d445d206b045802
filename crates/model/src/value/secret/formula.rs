//! References that say more than where a secret is: a default, another place to look, or text around it.

use std::path::PathBuf;

use serde::Serialize;

use super::Secret;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Formula {
    Variable(Variable),
    /// The parts, one after the other.
    Join {
        join: Vec<Secret>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Variable {
    pub env: String,
    /// It is read from this file, and not from the environment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_file: Option<PathBuf>,
    /// For when it is unset or empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Secret>,
    /// A process does without it if it is unset.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// It is a setting, which need not be kept out of replies.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub visible: bool,
}

impl Formula {
    /// Whether it comes to a secret however the variables are set.
    pub fn is_always_secret(&self) -> bool {
        let is_secret = |part: &Secret| match part {
            Secret::Formula(formula) => formula.is_always_secret(),
            other => other.value().is_none(),
        };
        match self {
            Self::Variable(variable) => !variable.visible && variable.default.iter().all(is_secret),
            Self::Join { join } => join.iter().any(is_secret),
        }
    }
}
