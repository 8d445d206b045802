//! Skills' versions: reviewing and accepting one that waits, and looking back.

use std::borrow::Cow;
use std::collections::BTreeSet;

use catalog::{Edition, PinKind, skill_files};
use discovery::{FoundSkill, SkillContent};
use model::digest::sha256;
use model::{ResourceKind, SkillFile};

use super::{Review, Reviews, Waiting, diff};
use crate::editor::{Admin, Editor};
use crate::error::AdminError;
use crate::skill_versions::{SkillVersion, put_in_force};

impl Reviews {
    pub async fn review_skill(&self, editor: &Editor, name: &str) -> Result<Review, AdminError> {
        editor.resource(ResourceKind::Skill, name).await?;
        let (configuration, name) = (self.writer.snapshots().configuration(), name.to_owned());
        let describe = move || {
            let waiting = configuration.skills.get(&name).filter(|skill| skill.is_waiting());
            Vec::from_iter(waiting.map(|skill| Waiting {
                kind: PinKind::Skill,
                hash: hex::encode(skill.written.digest),
                is_new: skill.served.is_none(),
                diff: changes(skill.served.as_deref(), &skill.written),
                name: name.clone(),
            }))
        };
        Ok(Review::of(editor, describe).await)
    }

    /// Newest first. For an admin it outlives the skill.
    pub async fn skill_history(
        &self,
        editor: &Editor,
        name: &str,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<SkillVersion>, AdminError> {
        // An earlier skill of the same name is none of a publisher's business.
        let since = match editor.owners {
            Some(_) => editor.resource(ResourceKind::Skill, name).await?.ownership.created_at,
            None => None,
        };
        let rows = self.writer.store.skill_history(&name.replace('\0', ""), before, limit).await?;
        let mut versions = rows.iter().map(SkillVersion::read).collect::<Result<Vec<_>, _>>()?;
        versions.retain(|version| Some(version.accepted_at) >= since);
        Ok(versions)
    }

    pub async fn skill_version(
        &self,
        editor: &Editor,
        name: &str,
        number: i64,
    ) -> Result<SkillContent, AdminError> {
        let missing = || AdminError::NotFound(format!("version {number} of skill `{name}`"));
        let found = self.skill_history(editor, name, Some(number.saturating_add(1)), 1).await?.pop();
        found.filter(|found| found.version == number).ok_or_else(missing)?;
        let files = skill_files(&self.writer.store, name, number).await?.ok_or_else(missing)?;
        Ok(SkillContent {
            about: FoundSkill::new(
                &*Edition::new(files.clone())?,
                Some(number),
                &self.writer.snapshots().configuration(),
            ),
            files,
        })
    }

    /// Puts in force exactly the version with the hash, if one is given.
    pub async fn accept_skill(&self, admin: &Admin, name: &str, hashes: &[String]) -> Result<(), AdminError> {
        let attempt = || async {
            admin.resource(ResourceKind::Skill, name).await?;
            let configuration = self.writer.snapshots().configuration();
            let waiting =
                configuration.skills.get(name).filter(|skill| skill.is_waiting()).map(|skill| &skill.written);
            match waiting.filter(|edition| hashes == [hex::encode(edition.digest)]) {
                Some(edition) => {
                    let by = Some(admin.caller().principal.id.as_str());
                    put_in_force(&self.writer, edition, by, |action, detail| {
                        admin.attempt.event(action, detail)
                    })
                    .await
                }
                None if hashes.is_empty() => Ok(Some(())),
                None => Err(AdminError::Conflict(format!(
                    "skill `{name}` has changed since that review; review it again"
                ))),
            }
        };
        self.writer.change(attempt).await
    }
}

fn changes(old: Option<&Edition>, new: &Edition) -> String {
    let paths: BTreeSet<_> =
        old.into_iter().chain([new]).flat_map(|side| side.files.iter().map(|file| &file.path)).collect();
    let describe = |path: &model::SkillPath| {
        let sides = [old, Some(new)].map(|side| side?.file(path.as_str()));
        let [was, is] = sides.map(|file| match file {
            None => "(absent)",
            Some(file) if file.executable => "(executable)",
            Some(_) => "",
        });
        let [before, after] = sides.map(|file| file.map(readable).unwrap_or_default());
        (was != is || before != after)
            .then(|| format!("--- {path} {was}\n+++ {path} {is}\n{}", diff(&before, &after)))
    };
    paths.into_iter().filter_map(describe).collect()
}

/// By its content, so that neither base64 nor a stray byte hides a script from its reviewer.
fn readable(file: &SkillFile) -> String {
    let bytes = file.bytes();
    let text = String::from_utf8_lossy(&bytes);
    let noise = text.matches(['\0', char::REPLACEMENT_CHARACTER]).count();
    let identity = format!("{} bytes, sha256 {}", bytes.len(), hex::encode(sha256(&bytes)));
    match text {
        Cow::Borrowed(text) => text.to_owned(),
        Cow::Owned(text) if noise < bytes.len() / 4 => format!("(not UTF-8: {identity})\n{text}"),
        Cow::Owned(_) => format!("(binary, which no diff can show: {identity})\n"),
    }
}
