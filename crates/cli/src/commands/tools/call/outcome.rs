//! What a call gives: progress on standard error, and then its result.

use std::borrow::Cow;

use anyhow::Context;
use http::{Response, StatusCode};
use hyper::body::Incoming;
use protocol::json::{RawObject, items, quote};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Exit;
use crate::client::{Failure, HttpClient, cite_record};
use crate::output::{on_plain_lines, print, remark};

/// The JSON of the result.
pub(crate) async fn receive(http: &HttpClient, reply: Response<Incoming>) -> anyhow::Result<String> {
    let mut result = None;
    http.events(reply, "result", |event| {
        match event.name.as_slice() {
            b"result" => result = Some(String::from_utf8(event.data)?),
            b"problem" => {
                let problem: Value = serde_json::from_slice(&event.data)?;
                let status = StatusCode::from_u16(serde_json::from_value(problem["status"].clone())?)?;
                return Err(Failure::Refused { status, problem }.into());
            }
            _ => show_progress(&serde_json::from_slice(&event.data)?),
        }
        Ok(())
    })
    .await?;
    Ok(result.ok_or_else(|| http.broke_off(&"there was no result"))?)
}

fn show_progress(notice: &Value) {
    let params = &notice["params"];
    if notice["method"] == "notifications/progress" {
        let total = params["total"].as_f64().map(|total| format!("/{total}")).unwrap_or_default();
        let message = model::one_line(params["message"].as_str().unwrap_or_default(), 500);
        remark(
            format!("progress: {}{total} {message}", params["progress"].as_f64().unwrap_or_default())
                .trim_end(),
        );
    }
}

/// Its structure, or else its text. With anything else in it, only the MCP result is the whole of it.
pub(crate) fn show(json: &str, as_json: bool) -> anyhow::Result<()> {
    let result = RawObject::parse(json).context("the gateway's answer is not a tool's result")?;
    let text_of = |block| {
        let block = RawObject::parse(block).ok()?;
        block.string("text").filter(|_| block.string("type").as_deref() == Some("text"))
    };
    let texts: Option<Vec<_>> =
        result.get("content").and_then(items).unwrap_or_default().into_iter().map(text_of).collect();
    let structure = result.get("structuredContent").filter(|json| *json != "null");
    let is_error = result.get("isError") == Some("true");
    match texts.filter(|_| !as_json) {
        None => print(json)?,
        Some(texts) if is_error => {
            let text = texts.join("\n");
            let said = Some(text.trim())
                .filter(|text| !text.is_empty())
                .or(structure)
                .unwrap_or("it gave no reason");
            let meta = result.object("_meta").unwrap_or_default();
            // A script's error says so itself.
            let start = if meta.get("toolgate/script").is_some() { "" } else { "the tool failed: " };
            let record = cite_record(meta.string(model::RECORD_META).as_deref());
            remark(&format!("error: {start}{}{record}", on_plain_lines(said)));
        }
        Some(mut texts) => {
            // The gateway repeats a block of its own in `_meta`. It is no part of what the tool printed.
            let meta = result.object("_meta").unwrap_or_default();
            let own_keys = meta.iter().map(|(key, _)| key).filter(|key| key.starts_with("toolgate/"));
            let notices = Vec::from_iter(own_keys.filter_map(|key| meta.string(key)));
            while let Some(notice) = texts.pop_if(|last| notices.contains(last)) {
                remark(&format!("note: {}", on_plain_lines(notice.trim())));
            }
            show_success(&texts, structure)?;
        }
    }
    if is_error { Err(exit_of(&result).into()) } else { Ok(()) }
}

/// A script that a refusal has ended exits as the refused call would.
fn exit_of(result: &RawObject<'_>) -> Exit {
    let meta = result.object("_meta").unwrap_or_default();
    let facts = meta
        .get("toolgate/script")
        .and(meta.get("toolgate/error"))
        .and_then(|json| serde_json::from_str(json).ok());
    facts.map_or(Exit::TOOL_ERROR, |problem| {
        Exit(Failure::Refused { status: StatusCode::OK, problem }.exit_code())
    })
}

/// Beside JSON, prose is a note, such as where the next page is.
fn show_success(texts: &[Cow<'_, str>], structure: Option<&str>) -> anyhow::Result<()> {
    let is_json = |text: &&str| {
        text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
    };
    let (json, prose): (Vec<&str>, Vec<&str>) = texts.iter().map(AsRef::as_ref).partition(is_json);
    let (output, notes) = match structure {
        Some(structure) => {
            (vec![structure], prose.into_iter().filter(|text| !structure.contains(&quote(text))).collect())
        }
        None if json.is_empty() => (prose, Vec::new()),
        None => (json, prose),
    };
    notes.into_iter().for_each(|note| remark(&format!("note: {}", on_plain_lines(note.trim()))));
    output
        .into_iter()
        .filter(|text| !text.is_empty())
        .try_for_each(|text| print(text.strip_suffix('\n').unwrap_or(text)))
}
