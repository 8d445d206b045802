//! Who may call what, and why.

mod judge;
mod someone;

use std::sync::Arc;

use model::{Item, ItemKind, ResourceKind};
use pipeline::SeenUsers;
use serde_json::json;

pub use self::judge::{CitedRule, Decision, Explanation, Reach};
pub(crate) use self::judge::{judge, judge_at};
pub(crate) use self::someone::AssumedCaller;
pub use self::someone::{Basis, Question};
use crate::editor::Admin;
use crate::error::AdminError;

pub struct Explainer {
    pub seen: Arc<SeenUsers>,
}

impl Explainer {
    pub async fn explain(&self, admin: &Admin, question: &Question) -> Result<Explanation, AdminError> {
        let Question { principal, server, tool, arguments, .. } = question;
        admin
            .note(
                "roles.explain",
                Some(server),
                json!({"principal": principal, "tool": model::clip(tool, 512)}),
            )
            .await;
        let seen = self.seen.load(Some(principal.as_str())).await?.pop();
        let someone =
            seen.map_or_else(|| AssumedCaller::named(principal), AssumedCaller::seen).supposing(question);
        let (snapshot, arguments) = (admin.snapshots.load_full(), arguments.as_ref().map(|json| json.get()));
        let judging = || {
            judge(&snapshot, &someone, server, Item::parse(server, tool), arguments)
                .explained(&snapshot, &someone)
        };
        Ok(admission::cpu::run(&admin.caller().principal.id, judging).await)
    }

    pub async fn who_can(&self, admin: &Admin, server: &str, tool: &str) -> Result<Reach, AdminError> {
        let item = Item::parse(server, tool);
        match item.kind {
            ItemKind::Skill => admin.resource(ResourceKind::Skill, item.name).await?,
            _ => admin.resource(ResourceKind::Server, server).await?,
        };
        admin.note("roles.who_can", Some(server), json!({"tool": model::clip(tool, 512)})).await;
        let (seen, snapshot) =
            (catalog::off_workers(self.seen.load(None)).await?, admin.snapshots.load_full());
        if matches!(item.kind, ItemKind::Tool | ItemKind::Prompt)
            && snapshot.catalogs.get(server).is_none_or(|catalog| catalog.items.find(item).is_none())
        {
            return Err(AdminError::NotFound(format!(
                "{} `{}` on server `{server}`",
                item.kind.as_str(),
                item.name
            )));
        }
        let policy = &snapshot.configuration.policy;
        let judge_everyone = || {
            let everyone = AssumedCaller::all(seen, policy.members());
            let judged =
                everyone.iter().map(|someone| (someone, judge(&snapshot, someone, server, item, None)));
            let able = judged.filter(|(_, judgement)| judgement.decision != Decision::UnknownTool);
            let rules = policy.rules_on(server, item, snapshot.aliases(server, item));
            Reach {
                items: able.map(|(someone, judgement)| judgement.explained(&snapshot, someone)).collect(),
                rules: rules.into_iter().map(Into::into).collect(),
            }
        };
        Ok(admin.compute(judge_everyone).await)
    }
}
