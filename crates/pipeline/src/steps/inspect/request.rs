//! Inspecting what a caller sends, before any rule decides on it.

use std::borrow::Cow;
use std::sync::Arc;

use catalog::uri;
use guards::{Hiding, Objection, Part, Verdict};
use model::{CallError, Direction, ErrorKind, ItemKind};
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Arguments, Method, meta};

use super::{Watch, blocked, in_words};
use crate::refusal::Stop;
use crate::request::{McpParts, Request};
use crate::steps::find::Subject;

/// The members of `params` that are inspected as another part, or that never reach a backend as they are.
const NOT_PASSED_ON: [&str; 8] =
    ["name", "arguments", "uri", "ref", "taskId", "task", "requestState", "_meta"];

/// A request that the guards let through, with what they changed in it.
pub(crate) struct Masked {
    pub watch: Arc<Watch>,
    name: Option<String>,
    arguments: Option<String>,
    params: Option<String>,
    masks: Vec<Objection>,
    /// The call needs each one's approval.
    pub holds: Vec<Objection>,
    block: Option<Objection>,
    /// Why the labels of its findings are not stored.
    outage: Option<store::Error>,
}

impl Masked {
    pub async fn of(watch: Arc<Watch>, request: &Request<'_>, subject: &Subject<'_>) -> Self {
        let (masks, holds) = Default::default();
        let mut masked = Self {
            watch,
            name: None,
            arguments: None,
            params: None,
            masks,
            holds,
            block: None,
            outage: None,
        };
        // An approver is shown only the item and the arguments, and only a use of the item waits for one.
        let may_wait = request.method.may_ask();
        if request.kind == ItemKind::Resource {
            let json = ObjectWriter::new().string("uri", subject.item().name).finish();
            masked.name = masked.inspect(Part::Resource, &json, may_wait).await.and_then(|json| {
                let own = RawObject::parse(&json).ok()?.string("uri")?;
                Some(if request.scope.is_merged() {
                    uri::merged(subject.catalog.name(), &own)
                } else {
                    own.into()
                })
            });
        }
        // A completion's argument travels among the other members.
        if let Some(json) = request.arguments.as_deref().filter(|_| request.method != Method::Complete) {
            masked.arguments = masked.inspect(Part::Arguments, json, may_wait).await;
        }
        if let Some(mcp) = request.mcp
            && let Some(rest) = passed_on(mcp)
        {
            masked.params =
                masked.inspect(Part::Request, &rest, false).await.map(|rest| with_rest(mcp, &rest));
        }
        masked.outage = masked.watch.remember(false).await.err();
        masked
    }

    async fn inspect(&mut self, part: Part, json: &str, may_wait: bool) -> Option<String> {
        if self.block.is_some() {
            return None;
        }
        let verdict = self.watch.screen.inspect(part, json).await;
        let Verdict { masked, masks, holds, block } = verdict;
        self.block = block.or_else(|| holds.first().filter(|_| !may_wait).cloned());
        self.masks.extend(masks);
        self.holds.extend(holds);
        masked
    }

    /// Arguments that are no JSON object get the usual refusal, which says more than a guard's.
    pub fn refusal(&self, request: &Request<'_>) -> Option<Stop<'_>> {
        let Some(objection) = &self.block else {
            let what = "What a guard found can't be added to your history now";
            return Some(CallError::unavailable(what, self.outage.as_ref()?.to_string()).into());
        };
        Some(match Arguments::parse(request.arguments.as_deref()) {
            Err(why) => CallError::invalid_arguments(why).into(),
            Ok(_) => Stop::by_rule(
                Some(&objection.guard.rule),
                blocked(objection, "this call", "The tool did not run."),
            ),
        })
    }

    /// For the record of a request that was let through.
    pub fn narrow(&self, hiding: &mut Hiding<'_>) {
        hiding.passed(&self.watch.screen.notes(), !self.holds.is_empty());
    }

    /// A resource's URI as all but an approver may see it, if a guard holds it for what is in it.
    pub fn hidden_uri(&self, subject: &Subject<'_>) -> Option<String> {
        let item = Some(subject.item()).filter(|item| item.kind == ItemKind::Resource)?;
        let mut hiding = Hiding::by(self.watch.screen.guards(Direction::Arguments));
        self.narrow(&mut hiding);
        hiding.in_uri(item.name)
    }

    pub fn params(&self) -> Option<RawObject<'_>> {
        RawObject::parse(self.params.as_ref()?).ok()
    }

    /// `params` is that of [`Self::params`], with its `_meta`.
    pub fn applied_to<'a>(
        &'a self,
        request: &'a Request<'a>,
        params: Option<(&'a RawObject<'a>, &'a RawObject<'a>)>,
    ) -> Request<'a> {
        let completed = params
            .filter(|_| request.method == Method::Complete)
            .and_then(|(params, _)| params.get("argument"));
        let mcp = request.mcp.map(|mcp| {
            let (params, meta) = params.unwrap_or((mcp.params, mcp.meta));
            // The headers repeat the values that were masked. A backend gets new ones.
            McpParts { params, meta, mirrored_in: mcp.mirrored_in.filter(|_| self.arguments.is_none()) }
        });
        // A caller's `tracestate` reaches the backend too. No call depends on it, so it is dropped and not refused.
        let is_stopped = |state: String| {
            Hiding::by(self.watch.screen.guards(Direction::Arguments)).in_text(&state).is_some()
        };
        let has_stopped_state = request.trace.state().is_some_and(is_stopped);
        Request {
            name: Cow::Borrowed(self.name.as_deref().unwrap_or(&request.name)),
            arguments: completed
                .or(self.arguments.as_deref())
                .or(request.arguments.as_deref())
                .map(Cow::Borrowed),
            mcp,
            client: sessions::Client { filter: Some(self.watch.filter()), ..request.client.clone() },
            trace: if has_stopped_state { request.trace.without_state() } else { request.trace.clone() },
            ..request.borrowed()
        }
    }

    /// A rule or a schema may refuse a placeholder where it would take the caller's value.
    pub fn explain(mut refusal: CallError, masked: &Self) -> CallError {
        if let (ErrorKind::InvalidArguments | ErrorKind::Denied, Some(remark)) =
            (refusal.kind, masked.remark())
        {
            refusal.message = format!("{} {remark}", refusal.message);
        }
        refusal
    }

    /// A sentence for a caller who would otherwise believe that its own values were used.
    pub fn remark(&self) -> Option<String> {
        (!self.masks.is_empty()).then(|| {
            format!("Placeholders replaced values in this request, since {}.", in_words(&self.masks))
        })
    }
}

fn passed_on(McpParts { params, meta, .. }: McpParts<'_>) -> Option<String> {
    let (mut rest, mut own_meta) = (ObjectWriter::new(), ObjectWriter::new());
    rest.copy(params, &NOT_PASSED_ON);
    if !own_meta.copy(meta, &meta::PER_HOP).is_empty() {
        rest.raw("_meta", &own_meta.finish());
    }
    (!rest.is_empty()).then(|| rest.finish())
}

/// The request's `params`, with `rest` in place of what [`passed_on`] gave. The item and the arguments are taken from the permit.
fn with_rest(McpParts { params, meta, .. }: McpParts<'_>, rest: &str) -> String {
    let rest = RawObject::parse(rest).unwrap_or_default();
    let (mut all, mut all_meta) = (ObjectWriter::new(), ObjectWriter::new());
    all.copy(&rest, &["_meta"]);
    params.get("requestState").inspect(|state| _ = all.raw("requestState", state));
    all_meta.copy(&rest.object("_meta").unwrap_or_default(), &[]);
    for (key, json) in meta.iter().filter(|(key, _)| meta::PER_HOP.contains(key)) {
        all_meta.raw(key, json);
    }
    all.raw("_meta", &all_meta.finish()).finish()
}
