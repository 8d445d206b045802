//! Skills: which version of each is in force.

mod edition;

use std::collections::BTreeMap;
use std::sync::Arc;

use model::SkillFile;
use serde::{Deserialize, Serialize};
use store::Store;
use utoipa::ToSchema;

pub use self::edition::{Edition, SEGMENT, is_skill_uri, split_skill_uri};
use crate::inputs::Inputs;

#[derive(Clone)]
pub struct LiveSkill {
    /// As it was last written.
    pub written: Arc<Edition>,
    /// The same, unless that waits for an admin. Absent while the first version does.
    pub served: Option<Arc<Edition>>,
    /// Of what is served. Absent if another replica's file has since given the skill other content.
    pub version: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkillStatus {
    /// Of the version that was last written.
    pub description: String,
    /// The one in force.
    pub version: Option<i64>,
    pub pinned: bool,
    /// Whether what was last written waits for an admin.
    pub waiting: bool,
}

impl LiveSkill {
    pub fn is_waiting(&self) -> bool {
        self.served.as_ref().is_none_or(|served| served.digest != self.written.digest)
    }
}

/// What is as in `current` is neither hashed nor read again.
pub async fn prepare_skills(
    store: &Store,
    inputs: &Inputs,
    current: &BTreeMap<String, LiveSkill>,
) -> Result<BTreeMap<String, LiveSkill>, store::Error> {
    let mut skills = BTreeMap::new();
    for defined in inputs.definitions.values() {
        let Some(skill) = defined.resource.as_skill() else { continue };
        let (name, known) = (skill.name.as_str(), current.get(skill.name.as_str()));
        let written = match known.filter(|known| Arc::ptr_eq(&known.written.files, &skill.files)) {
            Some(known) => known.written.clone(),
            None => Edition::new(skill.files.clone())?,
        };
        let accepted = inputs.skill_versions.get(name);
        let (served, version) = match accepted {
            Some(accepted) if accepted.digest == written.digest => {
                (Some(written.clone()), Some(accepted.number))
            }
            _ if !defined.is_pinned() => (Some(written.clone()), None),
            None => (None, None),
            Some(accepted) => {
                let kept = known.and_then(|known| known.served.clone());
                let served = match kept.filter(|kept| accepted.digest == kept.digest) {
                    Some(kept) => Some(kept),
                    None => skill_files(store, name, accepted.number).await?.map(Edition::new).transpose()?,
                };
                (served, Some(accepted.number))
            }
        };
        skills.insert(name.to_owned(), LiveSkill { written, served, version });
    }
    Ok(skills)
}

pub async fn skill_files(
    store: &Store,
    name: &str,
    number: i64,
) -> Result<Option<Arc<[SkillFile]>>, store::Error> {
    let json = store.skill_files(name, number).await?;
    let files = json.map(|json| serde_json::from_str(&json)).transpose();
    files.map_err(|error| store::Error::Unreadable(format!("skill `{name}`: {error}")))
}
