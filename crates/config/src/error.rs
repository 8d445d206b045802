use std::path::{Path, PathBuf};

use model::{MAX_SKILL_BYTES, MAX_SKILL_FILES, SKILL_MD};

/// Why something that a file or a command refers to can't be taken from this machine. Each message includes its cause,
/// since most end up in a [`model::Mistake`], which keeps only the text.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, std::io::Error),
    #[error("cannot read {}: it is not UTF-8 text; save it as UTF-8", .0.display())]
    NotText(PathBuf),
    #[error("cannot read {}: its name is not UTF-8", .0.display())]
    NameNotText(PathBuf),
    #[error("cannot read {}: it is larger than the limit of {limit} bytes", .path.display())]
    TooLarge { path: PathBuf, limit: usize },
    #[error("there is no file {}", .0.display())]
    NoFile(PathBuf),
    #[error("the OpenAPI document {} is unusable: {flaw}", .path.display())]
    Document { path: PathBuf, flaw: String },
    #[error("{} is not a folder with a {SKILL_MD} in it", .0.display())]
    NotASkill(PathBuf),
    #[error("{} is a link that leaves the skill's folder; copy it in", .0.display())]
    LinkLeavesSkill(PathBuf),
    #[error("a skill may have {MAX_SKILL_FILES} files and {MAX_SKILL_BYTES} bytes")]
    SkillTooLarge,
    #[error("{0}")]
    SkillPath(model::ParseError),
    #[error("the environment variable {0} is not set")]
    UnsetVariable(String),
    #[error("there is no variable {} in {}", .0, .1.display())]
    NotInFile(String, PathBuf),
    #[error("write the value, {{env: NAME}} or {{file: PATH}}")]
    StoredSecret,
}

impl ReadError {
    pub(crate) fn io(path: &Path, error: impl Into<std::io::Error>) -> Self {
        Self::Io(path.to_owned(), error.into())
    }
}
