//! Explaining a decision, API keys and locks.

use askama::Template;
use chrono::Utc;
use control::{Admin, Basis, Explanation, LockRequest, Names, Question, Reach};
use model::{Lock, LockKind, Mistake, NO_SERVER};
use serde_json::json;
use serde_json::value::RawValue;
use store::KeyRow;
use web::Problem;
use web::extract::JsonBody;

use super::{Reply, Visit};
use crate::{Fields, Paged, show};

const ON_A_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "explain.html")]
struct Explain<'a> {
    form: &'a Fields,
    /// For a question about one principal.
    explanation: Option<Explanation>,
    /// For one about everyone.
    reach: Option<Reach>,
}

#[derive(Template)]
#[template(path = "keys.html")]
struct Keys<'a> {
    /// Newest first, each with its state.
    keys: Paged<(KeyRow, &'static str)>,
    /// Whether nothing names the service of the key that was made.
    is_roleless: bool,
    /// The key itself, which is shown this once.
    made: Option<(String, KeyRow)>,
    form: &'a Fields,
}

#[derive(Template)]
#[template(path = "locks.html")]
struct Locks<'a> {
    locks: Paged<Lock>,
    /// For each of those shown, why it may stop nothing.
    doubts: Vec<Option<String>>,
    names: Names,
    form: &'a Fields,
}

impl Locks<'_> {
    /// Of the person or the client that a lock is on.
    fn name_in(&self, lock: &Lock) -> Option<&str> {
        self.names.get(lock.target.as_deref().filter(|_| is_on_caller(lock))?)
    }
}

fn is_on_caller(lock: &Lock) -> bool {
    matches!(lock.kind, LockKind::Principal | LockKind::Client)
}

fn state(key: &KeyRow, is_locked: bool) -> &'static str {
    match key.revoked_at {
        Some(_) => "revoked",
        None if key.expires_at <= Utc::now() => "expired",
        None if is_locked => "locked",
        None => "active",
    }
}

pub(super) async fn question(visit: Visit) -> Reply {
    visit.admin().await?;
    visit.show(&Explain { form: &visit.form, explanation: None, reach: None })
}

/// With no principal, for everyone.
pub(super) async fn explain(mut visit: Visit) -> Reply {
    let (admin, form) = (visit.admin().await?, visit.form.clone());
    let named = form.get("tool").trim();
    let (server, tool) = named.split_once('/').unwrap_or((NO_SERVER, named));
    let mut page = Explain { form: &form, explanation: None, reach: None };
    if server == NO_SERVER && !tool.starts_with("skill:") {
        visit.note(Err::<(), _>(Mistake::at("/tool", "write `SERVER/TOOL`, or `skill:NAME`")));
    } else if form.given("principal").is_none() && form.given("arguments").or(form.given("groups")).is_some()
    {
        let problem = "name one to ask about these arguments or groups, or empty those boxes to see everyone";
        visit.note(Err::<(), _>(Mistake::at("/principal", problem)));
    } else if form.given("principal").is_none() {
        page.reach = visit.note(visit.app.control.explainer.who_can(&admin, server, tool).await);
    } else if let Some(question) = visit.note(asked(&form, server, tool)) {
        page.explanation = visit.note(visit.app.control.explainer.explain(&admin, &question).await);
    }
    visit.show(&page)
}

fn asked(form: &Fields, server: &str, tool: &str) -> Result<Question, Mistake> {
    let groups = form
        .given("groups")
        .map(|text| Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty())));
    let labels =
        form.given("labels").map(|_| Vec::from_iter(form.words("labels").filter(|label| *label != "-")));
    let question = json!({"principal": form.given("principal"), "server": server, "tool": tool, "groups": groups, "labels": labels});
    let arguments = form.given("arguments").map(|json| RawValue::from_string(json.into())).transpose();
    let arguments =
        arguments.map_err(|error| Mistake::at("/arguments", format_args!("they are not JSON: {error}")))?;
    Ok(Question { arguments, ..JsonBody(question).into()? })
}

pub(super) async fn keys(visit: Visit) -> Reply {
    show_keys(&visit, &visit.admin().await?, None)
}

pub(super) async fn create_key(mut visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let [service, description, expires_in] =
        ["service", "description", "expires_in"].map(|name| visit.form.given(name));
    let request =
        json!({"service": service.unwrap_or_default(), "description": description, "expires_in": expires_in});
    let making =
        async { Ok::<_, Problem>(visit.app.control.keys.create(&admin, JsonBody(request).into()?).await?) };
    let made = making.await;
    let made = visit.note(made).inspect(|_| visit.form = Fields::default());
    show_keys(&visit, &admin, made)
}

pub(super) async fn revoke_key(visit: Visit) -> Reply {
    visit.app.control.keys.revoke(&visit.admin().await?, visit.parameter("id")).await?;
    visit.done("/console/keys", "The key is revoked.")
}

fn show_keys(visit: &Visit, admin: &Admin, made: Option<(String, KeyRow)>) -> Reply {
    let service = &visit.app.control.keys;
    let with_state = |key| {
        let state = state(&key, service.is_locked(admin, &key));
        (key, state)
    };
    let keys = service.list(admin).into_iter().rev().map(with_state).collect();
    let is_roleless = made.as_ref().is_some_and(|(_, key)| !service.has_a_role(admin, key));
    visit.show(&Keys { keys: Paged::of(keys, ON_A_PAGE, &visit.form), is_roleless, made, form: &visit.form })
}

pub(super) async fn locks(visit: Visit) -> Reply {
    show_locks(&visit, &visit.admin().await?).await
}

pub(super) async fn lock(mut visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let locking = async {
        let [kind, target, reason] = ["kind", "target", "reason"].map(|name| visit.form.given(name));
        let LockRequest { kind, target, reason } =
            JsonBody(json!({"kind": kind, "target": target, "reason": reason})).into()?;
        Ok::<_, Problem>(visit.app.control.locks.lock(&admin, kind, target, reason).await?)
    };
    let locked = locking.await;
    let Some(lock) = visit.note(locked) else { return show_locks(&visit, &admin).await };
    match visit.app.control.locks.doubt_on(&admin, &lock).await {
        Some(doubt) => {
            visit.done("/console/locks", format_args!("The lock is added, but it may stop nothing: {doubt}."))
        }
        None => visit.done("/console/locks", "The lock is in force."),
    }
}

pub(super) async fn unlock(visit: Visit) -> Reply {
    let (admin, locks) = (visit.admin().await?, &visit.app.control.locks);
    let lifted = locks.unlock(&admin, visit.parameter("id")).await?;
    let others = control::still_locked(&lifted, &locks.list(&admin)).map(|others| format!(", but {others}"));
    visit.done("/console/locks", format_args!("The lock is lifted{}.", others.unwrap_or_default()))
}

async fn show_locks(visit: &Visit, admin: &Admin) -> Reply {
    let locks = Paged::of(visit.app.control.locks.list(admin), ON_A_PAGE, &visit.form);
    let doubts = visit.app.control.locks.doubts_on(admin, &locks.items).await;
    let callers =
        locks.items.iter().filter(|lock| is_on_caller(lock)).filter_map(|lock| lock.target.as_deref());
    let ids = Vec::from_iter(callers.chain(locks.items.iter().map(|lock| lock.created_by.as_str())));
    let names = visit.names(ids).await;
    visit.show(&Locks { locks, doubts, names, form: &visit.form })
}
