pub(crate) mod file;
pub(crate) mod frontmatter;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::checked_string;
use crate::value::name::is_server_character;
use crate::{Frontmatter, Membership, Mistake, Name, ParseError, Share, SkillFile, clip};

pub const SKILL_MD: &str = "SKILL.md";
/// This and the next are what the Skills over MCP extension asks hosts to take.
///
/// Bound (Skills): Files in one skill.
pub const MAX_SKILL_FILES: usize = 512;
/// Bound (Skills): All files of one skill together.
pub const MAX_SKILL_BYTES: usize = 16 * 1024 * 1024;
/// Of the skills that `toolgate skills sync` writes for servers.
pub const GENERATED_SKILL_PREFIX: &str = "toolgate-";

checked_string!(
    /// A skill's name: up to 64 of `a-z` and `0-9`, with single hyphens between.
    #[schema(value_type = String, pattern = "^[a-z0-9]+(-[a-z0-9]+)*$")]
    SkillName,
    check_name
);

/// A skill is a set of instructions for agents, in the Agent Skills format. Rules refer to it as `skill:NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    /// This name must be the same as in the skill's SKILL.md, and may not start with `toolgate-`.
    pub name: SkillName,
    /// This role is responsible for the skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// These members may use the skill, in addition to the callers whom roles allow. A role's `deny` still wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub access: Vec<Membership>,
    /// If this is true, a new version waits until an admin accepts it. The default is `true` only for a publisher's skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<bool>,
    /// The skill is read from this folder, in place of `files`. The admin API does not accept a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// These are the skill's files, in the form that the admin API takes.
    #[serde(default)]
    #[schema(value_type = Vec<SkillFile>)]
    pub files: Arc<[SkillFile]>,
}

impl Skill {
    pub fn check(&self) -> Result<(), Mistake> {
        if self.name.as_str().starts_with(GENERATED_SKILL_PREFIX) {
            let problem =
                format!("names that start with `{GENERATED_SKILL_PREFIX}` are for generated skills");
            return Err(Mistake::at("/name", problem));
        }
        if self.path.is_some() {
            return Err(Mistake::at("/path", "a path is read only from a file; send the skill's `files`"));
        }
        Share::check_size(&self.access, 1).map_err(|mistake| mistake.within("/access"))?;
        self.check_files().map_err(|mistake| mistake.within("/files"))?;
        match Frontmatter::of(&self.files).map_err(|why| Mistake::at("/files", why))?.name {
            name if name == self.name => Ok(()),
            other => {
                Err(Mistake::at("/name", format!("its {SKILL_MD} names it `{other}`; the two must agree")))
            }
        }
    }

    pub fn size(&self) -> usize {
        self.files.iter().map(SkillFile::size).sum()
    }

    fn check_files(&self) -> Result<(), Mistake> {
        if self.files.len() > MAX_SKILL_FILES || self.size() > MAX_SKILL_BYTES {
            let limits = format!("a skill may have {MAX_SKILL_FILES} files and {MAX_SKILL_BYTES} bytes");
            return Err(Mistake::at("", limits));
        }
        // Some file systems ignore case, and there one would overwrite the other.
        let paths: Vec<_> = self.files.iter().map(|file| file.path.as_str().to_lowercase()).collect();
        let folders = paths.iter().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        let mut taken: HashSet<_> = folders.collect();
        for (index, (file, path)) in self.files.iter().zip(&paths).enumerate() {
            file.check().map_err(|mistake| mistake.within(format_args!("/{index}")))?;
            if !taken.insert(path) {
                let problem = format!("another file or folder is named `{}` too, but for case", file.path);
                return Err(Mistake::at(format!("/{index}/path"), problem));
            }
        }
        Ok(())
    }
}

fn check_name(text: &str) -> Result<(), ParseError> {
    if text.len() <= 64 && text.bytes().all(is_server_character) && !text.split('-').any(str::is_empty) {
        return Ok(());
    }
    let advice = "use 1 to 64 of a-z and 0-9, with single hyphens between";
    Err(ParseError::malformed(clip(text, 80), "a skill's name", advice))
}
