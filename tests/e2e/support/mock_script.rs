//! What the mock MCP server answers. A call returns its arguments as text, unless they hold one of these:
//!
//! - `result` or `error`: JSON text to answer with. `status`: an HTTP status to fail with.
//! - `wait`: first take a permit. `progress`: so many steps, each after a permit. `log`: two log messages.
//! - `ask`: a question for the client, put in the era's own way; the call returns the answer.
//! - `show_request`: the call returns its own URI and headers.

use std::collections::HashMap;

use axum::http::StatusCode;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::mock_mcp::{MockMcp, Received, Speaks};

pub fn failure(mock: &MockMcp, request: &Received) -> Option<StatusCode> {
    let mut state = mock.state();
    if request.json["method"] == "tools/call" && state.failures > 0 {
        state.failures -= 1;
        return Some(StatusCode::SERVICE_UNAVAILABLE);
    }
    request.json["params"]["arguments"]["status"]
        .as_u64()
        .map(|status| StatusCode::from_u16(status as u16).unwrap())
}

pub async fn answer(mock: MockMcp, request: Received, out: mpsc::Sender<String>) {
    let (id, params, speaks) = (&request.json["id"], &request.json["params"], mock.state().speaks);
    let changing = json!({"listChanged": true, "subscribe": true});
    let mut introduction = json!({"capabilities": {"tools": changing, "prompts": {}, "resources": changing}, "instructions": "Be kind."});
    let result = |value: Value| format!(r#""result":{value}"#);
    let outcome = match request.json["method"].as_str().unwrap() {
        "server/discover" => {
            introduction["supportedVersions"] = json!(["2026-07-28"]);
            result(introduction)
        }
        "initialize" => {
            introduction["protocolVersion"] =
                json!(if speaks == Speaks::OldSse { "2024-11-05" } else { "2025-06-18" });
            result(introduction)
        }
        "subscriptions/listen" => {
            notify(
                &out,
                "notifications/subscriptions/acknowledged",
                json!({"notifications": params["notifications"]}),
            )
            .await;
            mock.state().streams.insert(id.to_string(), out);
            return;
        }
        "ping" | "resources/subscribe" | "resources/unsubscribe" => result(json!({})),
        "tools/list" => list(&mock, &params["cursor"]),
        "tools/call" => call(&mock, &request, &out).await,
        "prompts/list" => {
            result(json!({"prompts": [{"name": "greet", "description": null}, {"name": "private"}]}))
        }
        "prompts/get" => result(
            json!({"messages": [{"role": "user", "content": link()}], "description": params.to_string()}),
        ),
        "resources/list" => result(
            json!({"resources": [{"uri": "file:///public/a", "name": "a"}, {"uri": "file:///secret/b", "name": "b"}, {"uri": "ui://page"}]}),
        ),
        "resources/templates/list" => {
            result(json!({"resourceTemplates": [{"uriTemplate": "file:///public/{name}", "name": "t"}]}))
        }
        "resources/read" if params["uri"] == "file:///public/gone" => {
            format!(
                r#""error":{{"code":{},"message":"gone"}}"#,
                if speaks == Speaks::Stateless { -32602 } else { -32002 }
            )
        }
        "resources/read" => {
            result(json!({"contents": [{"uri": params["uri"], "text": "hello"}], "cacheScope": "public"}))
        }
        "completion/complete" if params["ref"]["type"] == "ref/resource" => {
            result(json!({"completion": {"values": [params["ref"]["uri"]]}}))
        }
        "tasks/get" => result(
            json!({"taskId": params["taskId"], "status": "completed", "result": {"content": [link()]}}),
        ),
        _ => r#""error":{"code":-32601,"message":"no such method"}"#.into(),
    };
    _ = out.send(format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#)).await;
}

fn link() -> Value {
    json!({"type": "resource_link", "uri": "file:///public/a", "name": "a"})
}

async fn notify(out: &mpsc::Sender<String>, method: &str, params: Value) {
    _ = out.send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()).await;
}

fn list(mock: &MockMcp, cursor: &Value) -> String {
    let state = mock.state();
    let index: usize = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let next = match index + 1 {
        next if next < state.tools.len() => json!(next.to_string()),
        _ if state.repeats_cursor => json!(index.to_string()),
        _ => Value::Null,
    };
    format!(
        r#""result":{{"tools":[{}],"nextCursor":{next}}}"#,
        state.tools.get(index).map_or("", String::as_str)
    )
}

async fn call(mock: &MockMcp, request: &Received, out: &mpsc::Sender<String>) -> String {
    let _running = mock.state().running.clone();
    let params = &request.json["params"];
    let asked = &params["arguments"];
    if asked["wait"] == true {
        mock.release.acquire().await.unwrap().forget();
    }
    for step in 1..=asked["progress"].as_u64().unwrap_or(0) {
        let progress = json!({"progressToken": params["_meta"]["progressToken"], "progress": step, "message": asked["name"]});
        notify(out, "notifications/progress", progress).await;
        mock.release.acquire().await.unwrap().forget();
    }
    for level in ["debug", "warning"].into_iter().filter(|_| asked["log"] == true) {
        notify(out, "notifications/message", json!({"level": level, "data": level})).await;
    }
    if let Some(result) = &mock.state().fixed_result {
        return format!(r#""result":{result}"#);
    }
    if let Some(outcome) =
        ["result", "error"].iter().find_map(|key| Some(format!(r#""{key}":{}"#, asked[key].as_str()?)))
    {
        return outcome;
    }
    let member = |json: &str, key: &str| {
        serde_json::from_str::<HashMap<String, Box<RawValue>>>(json).unwrap()[key].to_string()
    };
    let speaks = mock.state().speaks;
    let text = match asked.get("ask") {
        Some(question) if speaks != Speaks::Stateless => ask(mock, question, out).await.to_string(),
        Some(_) if params["requestState"] == "mock-state" => params["inputResponses"]["q"].to_string(),
        Some(question) => {
            let rounds = json!({"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "mock-state"});
            return format!(r#""result":{rounds}"#);
        }
        None if asked["show_request"] == true => format!("{} {:?}", request.uri, request.headers),
        None => member(&member(&request.text, "params"), "arguments"),
    };
    format!(r#""result":{}"#, json!({"content": [{"type": "text", "text": text}]}))
}

async fn ask(mock: &MockMcp, question: &Value, out: &mpsc::Sender<String>) -> Value {
    let id = question["id"].as_str().map_or_else(|| uuid::Uuid::now_v7().to_string(), str::to_owned);
    _ = out
        .send(
            json!({"jsonrpc": "2.0", "method": question["method"], "params": question["params"], "id": id})
                .to_string(),
        )
        .await;
    let answer = || {
        mock.state()
            .received
            .iter()
            .find(|received| received.json["id"] == id)
            .map(|received| received.json.clone())
    };
    let answer = loop {
        match answer() {
            Some(answer) => break answer,
            None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
        }
    };
    answer.get("result").unwrap_or(&answer["error"]).clone()
}
