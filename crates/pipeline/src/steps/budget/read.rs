//! `read_result`.

use std::sync::Arc;
use std::time::Instant;

use admission::{Claim, Holder};
use model::{CallError, ItemKind, NO_SERVER, clip};
use protocol::ToolResult;
use protocol::json::{ObjectWriter, RawObject};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use vault::Handle;

use super::parts::{Part, Parts};
use super::select::{SelectError, Selection};
use super::{Provenance, Results, View, grep};
use crate::request::Request;

/// What a page's footer takes of the budget.
const FOOTER_BYTES: usize = 300;
/// The longest character.
const SMALLEST_PAGE: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadResult {
    handle: String,
    part: Option<Part>,
    offset: Option<usize>,
    limit: Option<usize>,
    grep: Option<String>,
    path: Option<String>,
    fields: Option<Vec<String>>,
}

impl Results {
    /// Its first block is the text itself, and its second says where to go on.
    pub async fn read(&self, mut asked: ReadResult, request: &Request<'_>) -> Result<ToolResult, CallError> {
        // Models that must fill in every argument send empty ones.
        [&mut asked.grep, &mut asked.path]
            .into_iter()
            .for_each(|text| _ = text.take_if(|text| text.is_empty()));
        let pattern =
            asked.grep.as_deref().map(grep::compile).transpose().map_err(CallError::invalid_arguments)?;
        let view = self.view(&asked, request).await?;
        let (total, room) = (view.text.len(), view.provenance.budget - FOOTER_BYTES);
        let (offset, limit) = (
            asked.offset.unwrap_or_default(),
            asked.limit.filter(|limit| *limit > 0).unwrap_or(room).clamp(SMALLEST_PAGE, room),
        );
        if offset > total {
            return Err(CallError::invalid_arguments(format!("`offset` is past the end, which is {total}")));
        }
        let offset = view.text.floor_char_boundary(offset);
        let (text, next) = match pattern {
            Some(mut pattern) => {
                let searched = view.clone();
                let (lines, next) = work(self.reader(request).await, move || {
                    grep::grep(&searched.text, &mut pattern, offset, limit)
                })
                .await
                .map_err(CallError::invalid_arguments)?;
                (if lines.is_empty() { "No match.".into() } else { lines }, next)
            }
            None => {
                let page = clip(&view.text[offset..], limit);
                (page.to_owned(), Some(offset + page.len()).filter(|end| *end < total))
            }
        };
        self.savings.count_result(&view.provenance.server, 0, text.len());
        let footer = match next {
            Some(next) => {
                format!("Bytes {offset} to {next} of {total}. For more, repeat with offset {next}.")
            }
            None => format!("Bytes {offset} to {total} of {total}: the end."),
        };
        let content = format!("[{},{}]", ToolResult::text_block(&text), ToolResult::text_block(&footer));
        let meta = json!({"toolgate/result": {"offset": offset, "next_offset": next, "total_bytes": total}});
        let page = ObjectWriter::new().raw("content", &content).raw("_meta", &meta.to_string()).finish();
        Ok(ToolResult::new(&RawObject::parse(&page).unwrap_or_default()))
    }

    /// The caller must own the result, and still be allowed its tool at this endpoint.
    async fn view(&self, asked: &ReadResult, request: &Request<'_>) -> Result<Arc<View>, CallError> {
        let principal = &request.caller.principal;
        let is_handle = asked.handle.len() == 32 && asked.handle.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_handle || !self.store.has_result(&asked.handle, &principal.id).await.map_err(outage)? {
            return Err(no_such_result());
        }
        let key = json!([asked.handle, asked.part, asked.path, asked.fields]).to_string();
        let (provenance, text) = match self.views.get(&key) {
            Some((_, view)) => (view.provenance.clone(), Ok(view)),
            None => self.load_view(asked, request).await?,
        };
        let snapshot = self.snapshots.load_full();
        let gate = snapshot.configuration.gate(principal, &request.scope);
        let own = Some((&provenance.server, &provenance.tool)).filter(|(server, _)| *server != NO_SERVER);
        let tools = provenance.origin.tools.iter().map(|(server, tool)| (server, tool)).chain(own);
        let tools = Vec::from_iter(tools.map(|(server, tool)| (server.as_str(), tool.as_str())));
        for (server, tool) in &tools {
            let catalog = snapshot.catalogs.get(*server).ok_or_else(no_such_result)?;
            gate.reach(catalog, ItemKind::Tool.named(tool)).map_err(|_| no_such_result())?;
        }
        self.histories.add_again(&snapshot, principal, &tools, provenance.origin.labels.clone()).await?;
        text.inspect(|view| self.views.insert(key, (Instant::now(), Arc::clone(view))))
            .map_err(CallError::invalid_arguments)
    }

    async fn load_view(
        &self,
        asked: &ReadResult,
        request: &Request<'_>,
    ) -> Result<(Provenance, Result<Arc<View>, SelectError>), CallError> {
        let fields = asked.fields.clone().unwrap_or_default();
        let (path, reader) = (asked.path.clone(), self.reader(request).await);
        let encrypted =
            self.store.encrypted_result(&asked.handle).await.map_err(outage)?.ok_or_else(no_such_result)?;
        let (vault, holder, handle, part) =
            (self.vault.clone(), request.caller.principal.clone(), asked.handle.clone(), asked.part);
        let reading = work(reader, move || {
            let (provenance, raw): (Provenance, Box<RawValue>) =
                vault.decrypt_held(Handle::Result, &holder, &handle, &encrypted)?;
            let text = text_of(&Parts::of(raw.get()), part, path.as_deref(), fields);
            Some((provenance.clone(), text.map(|text| Arc::new(View { provenance, text }))))
        });
        reading.await.ok_or_else(no_such_result)
    }

    async fn reader(&self, request: &Request<'_>) -> Option<Claim> {
        self.readers.claim(Holder::new(&request.caller.principal.id), 1).await.ok()
    }
}

/// Off the workers. The place is held until the job ends, even if its caller has gone.
async fn work<T: Send + 'static>(place: Option<Claim>, job: impl FnOnce() -> T + Send + 'static) -> T {
    let working = tokio::task::spawn_blocking(move || {
        let _place = place;
        job()
    });
    working.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

fn text_of(
    parts: &Parts<'_>,
    part: Option<Part>,
    path: Option<&str>,
    fields: Vec<String>,
) -> Result<String, SelectError> {
    let text = parts.get(part.unwrap_or(parts.main())).ok_or(SelectError::NoSuchPart)?;
    if path.is_none() && fields.is_empty() {
        return Ok(text.to_owned());
    }
    // Its text may be prose beside the structure.
    let structure =
        parts.get(Part::Structured).filter(|_| part.is_none() && !text.trim_start().starts_with(['{', '[']));
    Selection::new(path, fields)?.apply(structure.unwrap_or(text))
}

/// The same whether it is someone else's, has expired or never was.
fn no_such_result() -> CallError {
    let message = "You have no stored result with this handle; it may have expired. Call the tool again, if that is safe.";
    CallError::new(model::ErrorKind::InvalidArguments, message.into(), "no such result")
}

fn outage(error: store::Error) -> CallError {
    CallError::unavailable("Stored results can't be read now", error.to_string())
}
