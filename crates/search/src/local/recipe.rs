//! What a model's small files say about running it, and whether that is supported.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::ModelError;
use super::bert::Config;
use super::folder::{self, Folder};

/// A text's start says what a tool is for, and time grows with every token.
///
/// Bound (Search and lists): Tokens of a text that a model in the gateway's process embeds.
const MAX_TOKENS: usize = 128;
const MIN_TOKENS: usize = 8;

pub(super) struct Recipe {
    pub config: Config,
    pub pooling: Pooling,
    pub max_tokens: usize,
    pub lowercases: bool,
    pub query_prompt: String,
    pub document_prompt: String,
}

#[derive(Clone, Copy)]
pub(super) enum Pooling {
    First,
    Max,
    Mean,
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
struct Input {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct Prompts {
    #[serde(default)]
    prompts: HashMap<String, String>,
}

impl Recipe {
    pub fn read(files: &mut Folder) -> Result<Self, ModelError> {
        let config =
            Config::new(files.json(folder::CONFIG)?.ok_or_else(|| folder::missing(folder::CONFIG))?)?;
        let modules: Option<Vec<Module>> = files.json(folder::MODULES)?;
        for Module { class } in modules.iter().flatten() {
            if !matches!(class.rsplit('.').next(), Some("Transformer" | "Pooling" | "Normalize")) {
                return Err(ModelError::Module(class.clone()));
            }
        }
        let input: Input = files.json(folder::INPUT)?.unwrap_or_default();
        let max_tokens = input.max_seq_length.unwrap_or(MAX_TOKENS).min(MAX_TOKENS).min(config.max_tokens());
        if max_tokens < MIN_TOKENS {
            return Err(ModelError::FewTokens(max_tokens));
        }
        let Prompts { prompts } = files.json(folder::PROMPTS)?.unwrap_or_default();
        let prompt = |names: &[&str]| {
            let mut declared = names.iter().filter_map(|name| prompts.get(*name));
            declared.find(|prompt| !prompt.is_empty()).cloned().unwrap_or_default()
        };
        let pooling = match files.json::<Value>(folder::POOLING)? {
            Some(pooling)
                if pooling["include_prompt"] == false && prompts.values().any(|p| !p.is_empty()) =>
            {
                return Err(ModelError::PoolingWithoutPrompt);
            }
            Some(pooling) => Pooling::new(&pooling)?,
            None if modules.is_some() => return Err(folder::missing(folder::POOLING)),
            // What sentence-transformers does with a bare transformer.
            None => Pooling::Mean,
        };
        Ok(Self {
            config,
            pooling,
            max_tokens,
            lowercases: input.do_lower_case,
            query_prompt: prompt(&["query"]),
            document_prompt: prompt(&["document", "passage", "corpus"]),
        })
    }
}

impl Pooling {
    fn new(config: &Value) -> Result<Self, ModelError> {
        let switched_on = config.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
        let modes: Vec<_> = match config["pooling_mode"].as_str() {
            Some(mode) => vec![mode],
            None => switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect(),
        };
        match modes[..] {
            ["cls" | "cls_token"] => Ok(Self::First),
            ["max" | "max_tokens"] => Ok(Self::Max),
            // The last differs only in length, which normalizing removes.
            ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            _ => Err(ModelError::Pooling(modes.into_iter().map(Into::into).collect())),
        }
    }

    /// One text's vector, from those of its tokens.
    pub fn apply(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut pooled = tokens[..width].to_vec();
        for token in tokens.chunks_exact(width).skip(1) {
            let pairs = pooled.iter_mut().zip(token);
            match self {
                Self::First => break,
                Self::Max => pairs.for_each(|(most, value)| *most = most.max(*value)),
                // Normalizing does the division.
                Self::Mean => pairs.for_each(|(sum, value)| *sum += value),
            }
        }
        pooled
    }
}
