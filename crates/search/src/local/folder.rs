//! The files of a sentence-transformers model.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use aws_lc_rs::digest::{Context, SHA256};
use serde::de::DeserializeOwned;

use super::ModelError;

pub(super) const CONFIG: &str = "config.json";
pub(super) const MODULES: &str = "modules.json";
pub(super) const INPUT: &str = "sentence_bert_config.json";
pub(super) const PROMPTS: &str = "config_sentence_transformers.json";
pub(super) const POOLING: &str = "1_Pooling/config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// Bound (Search and lists): An embedding model's weights.
const MAX_WEIGHTS_BYTES: u64 = 3 << 30;
/// Bound (Search and lists): An embedding model's tokenizer.
const MAX_TOKENIZER_BYTES: u64 = 64 << 20;

pub(super) fn max_bytes(file: &str) -> u64 {
    match file {
        WEIGHTS => MAX_WEIGHTS_BYTES,
        TOKENIZER => MAX_TOKENIZER_BYTES,
        _ => 1 << 20,
    }
}

pub(super) fn too_large(file: &'static str) -> ModelError {
    ModelError::TooLarge { file, max_bytes: max_bytes(file) }
}

pub(super) fn missing(file: &'static str) -> ModelError {
    if file == WEIGHTS { ModelError::NoWeights(file) } else { ModelError::Missing(file) }
}

/// Reads files, and keeps a digest of all that it has read.
pub(super) struct Folder<'a> {
    path: &'a Path,
    digest: Context,
}

impl<'a> Folder<'a> {
    pub fn new(path: &'a Path) -> Result<Self, ModelError> {
        if !path.is_dir() {
            return Err(ModelError::NoFolder(path.into()));
        }
        Ok(Self { path, digest: Context::new(&SHA256) })
    }

    pub fn bytes(&mut self, file: &'static str) -> Result<Vec<u8>, ModelError> {
        self.read(file)?.ok_or_else(|| missing(file))
    }

    pub fn json<T: DeserializeOwned>(&mut self, file: &'static str) -> Result<Option<T>, ModelError> {
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|error| ModelError::Malformed(file, error.into()))
        };
        self.read(file)?.map(parse).transpose()
    }

    pub fn digest(self) -> String {
        hex::encode(&self.digest.finish().as_ref()[..16])
    }

    fn read(&mut self, file: &'static str) -> Result<Option<Vec<u8>>, ModelError> {
        let unreadable = |error| ModelError::Unreadable(file, error);
        let opened = match File::open(self.path.join(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(unreadable)?,
        };
        let size = opened.metadata().map_err(unreadable)?.len();
        if size > max_bytes(file) {
            return Err(too_large(file));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        opened.take(size).read_to_end(&mut bytes).map_err(unreadable)?;
        self.digest.update(file.as_bytes());
        self.digest.update(&bytes);
        Ok(Some(bytes))
    }
}
