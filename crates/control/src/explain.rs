//! Who may call what, and why.

mod judge;
mod someone;

use std::sync::Arc;

use catalog::{ReviewStatus, Snapshot};
use model::{Item, ItemKind, Member, Mistake, ResourceKind};
use pipeline::SeenUsers;
use serde_json::json;

pub(crate) use self::judge::judge;
pub use self::judge::{CitedGuard, CitedRule, Decision, Explanation, Reach};
pub(crate) use self::someone::{AssumedCaller, users_called};
pub use self::someone::{Basis, Question};
use crate::editor::Admin;
use crate::error::{AdminError, did_you_mean};

pub struct Explainer {
    pub seen: Arc<SeenUsers>,
}

impl Explainer {
    pub async fn explain(&self, admin: &Admin, question: &Question) -> Result<Explanation, AdminError> {
        let Question { server, tool, arguments, .. } = question;
        let principal = &self.member_called(&question.principal).await?;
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
            let item = Item::parse(server, tool);
            let mut answer =
                judge(&snapshot, &someone, server, item, arguments).explained(&snapshot, &someone);
            answer.reason += &hint_on(&snapshot, server, item);
            answer
        };
        Ok(admission::cpu::run(&admin.caller().principal.id, judging).await)
    }

    async fn member_called(&self, text: &str) -> Result<Member, AdminError> {
        let malformed = match text.parse::<Member>() {
            Ok(member) => return Ok(member),
            Err(malformed) => malformed,
        };
        let seen = catalog::off_workers(self.seen.load(None)).await?;
        let problem = match users_called(&seen, text).as_slice() {
            [user] if let Ok(member) = user.id.parse() => return Ok(member),
            [] | [_] => format!("{malformed}. No user with that email or name has been seen lately"),
            several => {
                let labels = Vec::from_iter(several.iter().take(10).map(|user| user.label()));
                format!("several users are called so; write the id of one, such as {}", labels.join(" or "))
            }
        };
        Err(Mistake::at("/principal", problem).into())
    }

    pub async fn who_can(&self, admin: &Admin, server: &str, tool: &str) -> Result<Reach, AdminError> {
        let item = Item::parse(server, tool);
        let found = match item.kind {
            ItemKind::Skill => admin.resource(ResourceKind::Skill, item.name).await,
            _ => admin.resource(ResourceKind::Server, server).await,
        };
        if let Err(AdminError::NotFound(what)) = found {
            return Err(AdminError::NotFound(what + &hint_on(&admin.snapshots.load(), server, item)));
        }
        admin.note("roles.who_can", Some(server), json!({"tool": model::clip(tool, 512)})).await;
        let (seen, snapshot) =
            (catalog::off_workers(self.seen.load(None)).await?, admin.snapshots.load_full());
        if matches!(item.kind, ItemKind::Tool | ItemKind::Prompt)
            && snapshot.catalogs.get(server).is_none_or(|catalog| catalog.items.find(item).is_none())
        {
            let obstacle = obstacle_to(&snapshot, server, item).map(|obstacle| format!("; {obstacle}"));
            return Err(AdminError::NotFound(format!(
                "{} `{}` on server `{server}`{}{}",
                item.kind.as_str(),
                item.name,
                hint_on(&snapshot, server, item),
                obstacle.unwrap_or_default()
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
                obstacle: obstacle_to(&snapshot, server, item),
                rules: rules.into_iter().map(Into::into).collect(),
            }
        };
        Ok(admin.compute(judge_everyone).await)
    }
}

/// For an item that is not there, the end of a sentence that says what may have been meant. Otherwise empty.
fn hint_on(snapshot: &Snapshot, server: &str, item: Item<'_>) -> String {
    let skills = &snapshot.configuration.skills;
    match (item.kind, snapshot.catalogs.get(server)) {
        (ItemKind::Skill, _) if !skills.contains_key(item.name) => {
            did_you_mean(item.name, skills.keys().map(String::as_str))
        }
        (ItemKind::Skill, _) => String::new(),
        (_, None) => did_you_mean(server, snapshot.catalogs.keys().map(String::as_str)),
        _ if snapshot.is_unlisted(server) => "; that server has not listed its tools yet".into(),
        (ItemKind::Tool, Some(catalog)) if catalog.items.find(item).is_none() => {
            did_you_mean(item.name, catalog.items.tools.iter().map(|tool| tool.name()))
        }
        _ => String::new(),
    }
}

fn obstacle_to(snapshot: &Snapshot, server: &str, item: Item<'_>) -> Option<String> {
    let catalog = snapshot.catalogs.get(server);
    if catalog.is_some_and(|catalog| catalog.review_status == ReviewStatus::Pending) {
        return Some(format!("server `{server}` serves nobody until an admin accepts it"));
    }
    let is_withheld = match catalog {
        Some(catalog) => catalog.withholds(Some(catalog.items.find(item)?.hash())),
        None => snapshot.configuration.skills.get(item.name)?.served.is_none(),
    };
    is_withheld
        .then(|| "it is new or has changed, and is withheld from everyone until an admin accepts it".into())
}
