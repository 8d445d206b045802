use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Mistake, Secret, WebUrl};

/// These settings add an embedding model to the search for tools. Without a model, tools are ranked by keywords alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    /// This is the embedding model's name on the model hub, or its folder. With `url`, it is that endpoint's name for the model.
    pub model: Option<String>,
    /// This OpenAI-compatible endpoint, such as `https://api.example.com/v1`, computes the embeddings in place of the gateway.
    pub url: Option<WebUrl>,
    /// The gateway sends this key to `url`.
    pub api_key: Option<Secret>,
}

impl SearchSettings {
    pub fn check(&self) -> Result<(), Mistake> {
        match self {
            Self { url: Some(_), model: None, .. } => {
                Err(Mistake::at("/url", "name the endpoint's `model` too"))
            }
            Self { api_key: Some(_), url: None, .. } => Err(Mistake::at("/api_key", "a key is for a `url`")),
            _ => Ok(()),
        }
    }
}
