//! Listing skills, and reading one, which leaves a record.

mod over_mcp;

use std::sync::Arc;
use std::time::Duration;

use audit::{Audit, Event};
use authn::Caller;
use catalog::{Configuration, Edition, Scope, Snapshots, split_skill_uri};
use model::{
    AuditKind, CallError, ErrorKind, ItemKind, Name, Outcome, ResourceKind, SKILL_MD, SkillFile, SkillName,
    clip, tokens_in,
};
use pipeline::allow_skill;
use serde::{Deserialize, Serialize};
use serde_json::json;
use telemetry::{Activity, TraceContext};
use utoipa::ToSchema;

pub use self::over_mcp::SkillMethod;
pub(crate) use self::over_mcp::skill_resources;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundSkill {
    pub name: SkillName,
    pub description: String,
    pub version: Option<i64>,
    /// It changes whenever a file does.
    pub digest: String,
    /// Of its SKILL.md, on `/mcp`.
    pub uri: String,
    /// An estimate of what its SKILL.md costs in a model's context.
    pub tokens: usize,
    pub owner: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkillContent {
    #[serde(flatten)]
    pub about: FoundSkill,
    #[schema(value_type = Vec<SkillFile>)]
    pub files: Arc<[SkillFile]>,
}

impl FoundSkill {
    pub fn new(edition: &Edition, version: Option<i64>, configuration: &Configuration) -> Self {
        Self {
            name: edition.frontmatter.name.clone(),
            description: edition.frontmatter.description.clone(),
            version,
            digest: hex::encode(edition.digest),
            uri: edition.uri(SKILL_MD),
            tokens: tokens_in(edition.file(SKILL_MD).map_or(0, SkillFile::size)),
            owner: configuration.owner(ResourceKind::Skill, edition.name()),
        }
    }
}

pub struct Skills {
    pub snapshots: Snapshots,
    pub audit: Audit,
    pub activity: Arc<Activity>,
}

/// By name.
pub fn skills_for(configuration: &Configuration, caller: &Caller) -> Vec<FoundSkill> {
    let visible = configuration.visible_skills(caller, &Scope::All);
    visible.map(|(edition, version)| FoundSkill::new(edition, version, configuration)).collect()
}

impl Skills {
    /// Every file at once.
    pub async fn skill_for(
        &self,
        caller: &Caller,
        name: &str,
        trace: &TraceContext,
    ) -> Result<SkillContent, CallError> {
        let (edition, version) = self.read_skill(caller, &Scope::All, name, None, trace).await?;
        Ok(SkillContent {
            about: FoundSkill::new(&edition, version, &self.snapshots.configuration()),
            files: edition.files.clone(),
        })
    }

    /// One file for a model to read, of at most `budget` bytes. After SKILL.md come the URIs of the others.
    pub(crate) async fn skill_text(
        &self,
        caller: &Caller,
        scope: &Scope,
        uri: &str,
        budget: usize,
        trace: &TraceContext,
    ) -> Result<String, CallError> {
        let (name, path) = split_skill_uri(uri);
        let (edition, _) = self.read_skill(caller, scope, name, Some(&path), trace).await?;
        let text =
            edition.file(&path).and_then(|file| file.text.as_ref()).filter(|text| text.len() <= budget);
        let Some(text) = text else {
            return Ok(format!(
                "{uri} is binary or over {budget} bytes. Read it as a resource, or install it with `toolgate skills sync`."
            ));
        };
        let others = edition.files.iter().filter(|file| path == SKILL_MD && file.path.as_str() != SKILL_MD);
        let uris: String = others.map(|file| format!("\n{}", edition.uri(file.path.as_str()))).collect();
        Ok(if uris.is_empty() { text.clone() } else { format!("{text}\n\nThe skill's other files:{uris}") })
    }

    /// Nothing is given out before its record is committed. `path` is absent for all of it.
    async fn read_skill(
        &self,
        caller: &Caller,
        scope: &Scope,
        name: &str,
        path: Option<&str>,
        trace: &TraceContext,
    ) -> Result<(Arc<Edition>, Option<i64>), CallError> {
        let (configuration, audit) = (self.snapshots.configuration(), &self.audit);
        let skill = configuration.skills.get(name);
        let (served, version) =
            (skill.and_then(|skill| skill.served.as_ref()), skill.and_then(|skill| skill.version));
        let mut tally = self.activity.begin(&caller.principal.id, None);
        let mut event = Event::new(AuditKind::Call, "skills/read", caller.actor());
        event
            .trace_id(trace.id().to_bytes())
            .tool(ItemKind::Skill.named(name), served.map(|edition| edition.digest));
        event
            .detail(&json!({"version": version, "path": path.map(|path| clip(path, 256).replace('\0', ""))}));
        let (gate, unknown) =
            (configuration.gate(&caller.principal, scope), |reason: &str| unknown(name, path, reason));
        let permitted =
            allow_skill(&configuration, &gate, name, unknown).and_then(|(edition, permit)| match path {
                Some(path) if edition.file(path).is_none() => Err(unknown("it has no such file").into()),
                _ => Ok((edition, permit)),
            });
        let edition = match permitted {
            Ok((edition, permit)) => {
                event.rule(Some(&permit.rule().label));
                edition.clone()
            }
            Err(stop) => {
                let refusal = stop.cited_in(&mut event);
                tally.outcome = refusal.kind.outcome();
                let record = audit.record(event, refusal.kind.outcome(), &refusal.reason).await;
                return Err(record.into_iter().fold(refusal, CallError::recorded_as));
            }
        };
        let receipt = audit.record_intent(event, Duration::ZERO).await.map_err(|cause| {
            tally.outcome = Outcome::Failed;
            CallError::unavailable(
                &format!("The gateway gives out no skill while {cause}"),
                cause.to_string(),
            )
        })?;
        receipt.finish(Outcome::Ok, None, None);
        tally.outcome = Outcome::Ok;
        Ok((edition, version))
    }
}

/// The same for a hidden skill as for one that does not exist, but for `reason`.
fn unknown(name: &str, path: Option<&str>, reason: &str) -> CallError {
    let what = path.map_or_else(|| format!("skill: {name}"), |path| format!("skill or file: {name}/{path}"));
    CallError::new(
        ErrorKind::UnknownTool,
        format!("Unknown {}. {}", clip(&what, 300), CallError::ADVICE_ON_UNKNOWN),
        reason,
    )
}
