//! A resource as it was written, and who answers for it, which decides who may change it and how far it is trusted.

use chrono::{DateTime, Utc};
use egress::Trust;
use model::digest::sha256;
use model::{Name, Resource, ResourceKind, Skill, SkillFile, Source};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

/// A resource, with its secrets, and where it came from.
#[derive(Debug, PartialEq)]
pub struct ResourceDefinition {
    pub resource: Resource,
    pub source: Source,
    pub ownership: Ownership,
    /// The store's revision that last wrote it; 0 for the file's.
    pub revision: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ownership {
    /// Only an `apply` of this set changes it.
    pub set: Option<Name>,
    /// An admin put it in the set, so its owners can't change it even by naming the set.
    pub is_admins_set: bool,
    #[serde(rename = "standing")]
    pub review_status: ReviewStatus,
    /// What an earlier resource of the same name did is none of its owner's business.
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Standing)]
pub enum ReviewStatus {
    /// By an admin or the operator.
    #[default]
    Declared,
    /// A publisher's. It serves nobody until an admin accepts it.
    Pending,
    /// A publisher's server, accepted at its present address; or a publisher's skill, whose versions are accepted one by one.
    Accepted,
}

impl ResourceDefinition {
    pub fn key(&self) -> (ResourceKind, String) {
        (self.resource.kind(), self.resource.name().to_owned())
    }

    /// As it was written, with secrets redacted.
    pub fn view(&self) -> Value {
        serde_json::to_value(&self.resource).expect("a resource has only string keys")
    }

    /// For lists, diffs and the audit trail: a document or a file, which can be megabytes, is shown as its digest.
    pub fn summary(&self) -> Value {
        let mut view = self.resource.as_skill().map_or_else(|| self.view(), skill_summary);
        self.ownership.set.iter().for_each(|set| view["set"] = set.as_str().into());
        if let Some(Value::String(text)) = view.pointer_mut("/rest/document") {
            *text = format!("({} bytes, sha256 {})", text.len(), hex::encode(sha256(&text)));
        }
        view
    }

    pub fn etag(&self) -> String {
        match self.source {
            Source::Api => format!("\"{}\"", self.revision),
            Source::File => format!("\"file-{}\"", hex::encode(&sha256(self.view().to_string())[..8])),
        }
    }
    pub fn is_pinned(&self) -> bool {
        let chosen = match &self.resource {
            Resource::Server(server) => server.pin,
            Resource::Skill(skill) => skill.pin,
            Resource::Role(_) | Resource::Profile(_) | Resource::Guard(_) => Some(false),
        };
        chosen.unwrap_or(self.ownership.review_status != ReviewStatus::Declared)
    }

    pub fn trusts_annotations(&self) -> bool {
        self.is_pinned() || self.ownership.review_status == ReviewStatus::Declared
    }

    pub fn trust(&self) -> Trust {
        match (self.source, self.ownership.review_status) {
            (Source::File, _) => Trust::Operator,
            (Source::Api, ReviewStatus::Pending) => Trust::Unreviewed,
            (Source::Api, ReviewStatus::Declared | ReviewStatus::Accepted) => Trust::Api,
        }
    }
}

fn skill_summary(skill: &Skill) -> Value {
    let outline = |file: &SkillFile| {
        let text = format!("({} bytes, sha256 {})", file.size(), hex::encode(sha256(file.bytes())));
        SkillFile::new(file.path.clone(), text.into(), file.executable)
    };
    json!(Skill { files: skill.files.iter().map(outline).collect(), ..skill.clone() })
}
