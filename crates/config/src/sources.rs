//! What a file took from the host when it was loaded. With it, a new secret comes into force alone, and no edit of the
//! file, a document or a skill that nobody has asked to load comes with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use model::{Mistake, Secret, SkillFile};

use crate::{ReadError, read_skill, read_text};

/// Bound (Administration): A file that holds a secret.
const MAX_SECRET_BYTES: usize = 64 * 1024;

/// By what uses them, such as one server. Its files may belong together, as a certificate and its key do.
pub type SecretFiles = BTreeMap<String, BTreeMap<PathBuf, Secret>>;

#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// What the secrets that are read next are for.
    pub user: String,
    pub secrets: SecretFiles,
    documents: BTreeMap<PathBuf, Arc<str>>,
    skills: BTreeMap<PathBuf, Arc<[SkillFile]>>,
}

impl Sources {
    pub fn secret(&mut self, path: PathBuf) -> Result<Secret, ReadError> {
        let files = self.secrets.entry(self.user.clone()).or_default();
        remembered(files, path, |path| Ok(Secret::Value(read_secret(path)?.into())))
    }

    pub fn document(
        &mut self,
        path: PathBuf,
        read: impl FnOnce(&Path) -> Result<String, Mistake>,
    ) -> Result<String, Mistake> {
        remembered(&mut self.documents, path, |path| read(path).map(Into::into)).map(|text| text.to_string())
    }

    pub fn skill(&mut self, folder: PathBuf) -> Result<Arc<[SkillFile]>, ReadError> {
        remembered(&mut self.skills, folder, read_skill)
    }

    /// Documents can be large, and are of no use where no secret can change.
    pub fn worth_keeping(self) -> Self {
        if self.secrets.is_empty() { Self::default() } else { self }
    }
}

pub fn read_secret(path: &Path) -> Result<String, ReadError> {
    read_text(path, MAX_SECRET_BYTES).map(|text| without_line_break(&text).to_owned())
}

/// Editors and `echo` end a file with a line break that is no part of the secret.
pub(crate) fn without_line_break(text: &str) -> &str {
    text.trim_end_matches(['\r', '\n'])
}

fn remembered<T: Clone, E>(
    known: &mut BTreeMap<PathBuf, T>,
    path: PathBuf,
    read: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    if let Some(content) = known.get(&path) {
        return Ok(content.clone());
    }
    let content = read(&path)?;
    Ok(known.entry(path).or_insert(content).clone())
}
