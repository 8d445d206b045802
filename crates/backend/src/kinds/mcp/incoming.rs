//! Reading what a server sends, at least as leniently as MCP's own clients do.

use protocol::RpcError;
use protocol::json::{RawObject, items, plain};

use crate::non_finite;

/// How far from either end of a garbled response its `id` is looked for.
const ENVELOPE_BYTES: usize = 200;

/// A message from a server. Ids, params and results are JSON text.
#[derive(Debug)]
pub(super) enum Incoming {
    Notice {
        method: String,
        params: String,
    },
    Question(Question),
    Response {
        id: Option<u64>,
        outcome: Result<String, RpcError>,
    },
    /// A response that is not JSON. Its call should fail now, not at its deadline.
    Garbled {
        id: Option<u64>,
    },
}

/// A server's request to the client.
#[derive(Debug)]
pub(super) struct Question {
    pub id: String,
    pub method: String,
    pub params: String,
}

impl Incoming {
    /// The messages in one body, event or line: several for a batch, and none for noise.
    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.starts_with('[') {
            let json = non_finite::as_json(text).unwrap_or_default();
            return items(&json).into_iter().flatten().filter_map(Self::parse).collect();
        }
        Self::parse(text).into_iter().collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let Ok(envelope) = RawObject::parse_keeping_last(text) else {
            return non_finite::quoted(text)
                .map_or_else(|| Self::garbled(text), |mended| Self::parse(&mended));
        };
        if !is_envelope(&envelope) {
            return None;
        }
        let given = |key| envelope.get(key).filter(|json| *json != "null");
        let params = || given("params").filter(|json| json.starts_with('{')).unwrap_or("{}").to_owned();
        let outcome = match (envelope.string("method"), given("error"), envelope.get("result")) {
            (Some(method), None, None | Some("null")) => {
                let (method, params) = (method.into(), params());
                return Some(match given("id") {
                    Some(id) => Self::Question(Question { id: id.into(), method, params }),
                    None => Self::Notice { method, params },
                });
            }
            (_, Some(error), _) => Err(read_error(error)),
            (_, None, result) => Ok(result?.to_owned()),
        };
        Some(Self::Response { id: given("id").map(our_id), outcome })
    }

    /// The members before its outcome and those after it can still be read, whatever is wrong in between.
    fn garbled(text: &str) -> Option<Self> {
        let start = model::clip(text, ENVELOPE_BYTES);
        let outcome_at = ["\"result\"", "\"error\""].iter().filter_map(|key| start.find(key)).min()?;
        let before = format!("{}\"result\":0}}", &start[..outcome_at]);
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(ENVELOPE_BYTES))..];
        let after = end.match_indices(',').map(|(at, _)| format!("{{{}", &end[at + 1..]));
        let after = after.into_iter().find(|json| RawObject::parse(json).is_ok()).unwrap_or("{}".into());
        let (before, after) = (RawObject::parse(&before).ok()?, RawObject::parse(&after).ok()?);
        let member = |key| before.get(key).or(after.get(key));
        member("jsonrpc").map(|_| Self::Garbled { id: member("id").map(our_id) })
    }

    /// Whether it ends a request.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Response { .. } | Self::Garbled { .. })
    }

    /// The request of ours that the message says it belongs to.
    pub fn addressee(&self) -> Option<u64> {
        match self {
            Self::Response { id, .. } | Self::Garbled { id } => *id,
            Self::Notice { params, .. } => {
                let params = RawObject::parse(params).ok()?;
                let subscription = params.object("_meta").ok()?.get(protocol::meta::SUBSCRIPTION_ID);
                params.get(protocol::meta::PROGRESS_TOKEN).or(subscription).map(our_id)
            }
            Self::Question(_) => None,
        }
    }
}

impl Question {
    pub fn answer(&self, outcome: Result<String, RpcError>) -> String {
        match outcome {
            Ok(result) => protocol::success(&self.id, &result),
            Err(error) => error.response(Some(&self.id)),
        }
    }
}

/// A line of a JSON log may have an `id`, an `error` or a `method` too.
fn is_envelope(object: &RawObject<'_>) -> bool {
    object.get("jsonrpc").is_some()
        || (object.get("id").is_some()
            && object.iter().all(|(key, _)| matches!(key, "id" | "result" | "error")))
}

/// Whatever its shape, it says that the request failed.
fn read_error(json: &str) -> RpcError {
    serde_json::from_str(json).unwrap_or_else(|_| {
        let members = RawObject::parse_keeping_last(json).unwrap_or_default();
        let code = members.get("code").and_then(whole_number).unwrap_or(RpcError::INTERNAL);
        let data = members.get("data").and_then(|data| serde_json::from_str(data).ok());
        RpcError { data, ..RpcError::new(code, plain(members.get("message").unwrap_or(json))) }
    })
}

/// Our ids count from 1.
fn our_id(json: &str) -> u64 {
    whole_number(json).and_then(|id| id.try_into().ok()).unwrap_or(0)
}

/// Some servers write a number as a string, or as `1.0`.
fn whole_number(json: &str) -> Option<i64> {
    json.trim_matches('"').trim_end_matches(".0").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let described = Incoming::all_in(text.as_bytes()).into_iter().map(|message| match message {
            Incoming::Response { id, outcome: Ok(result) } => format!("{id:?} {result}"),
            Incoming::Response { id, outcome: Err(error) } => format!("{id:?} {error}"),
            Incoming::Garbled { id } => format!("{id:?} garbled"),
            Incoming::Notice { method, params } => format!("{method} {params}"),
            Incoming::Question(question) => format!("{}?", question.method),
        });
        described.collect()
    }

    #[test]
    fn odd_messages_are_read_and_noise_is_not() {
        for (text, expected) in [
            ("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"7\",\"result\":{},\"error\":null}\r", "Some(7) {}"),
            (r#"[{"id":7.0,"result":1,"result":2}]"#, "Some(7) 2"),
            (r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","result":{}}"#, "Some(7) {}"),
            (r#"{"jsonrpc":"2.0","id":7,"error":"no"}"#, "Some(7) no (error -32603)"),
            (r#"{"jsonrpc":"2.0","id":7,"error":{"code":"-1","message":"no"}}"#, "Some(7) no (error -1)"),
            (r#"{"jsonrpc":"2.0","id":null,"method":"m","params":null}"#, "m {}"),
            (r#"{"jsonrpc": "2.0", "id": 7, "result": {"id": 1, "n": nan}}"#, "Some(7) garbled"),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"n":NaN}}"#, r#"Some(7) {"n":"NaN"}"#),
            (r#"[{"jsonrpc":"2.0","id":7,"result":[-Infinity]}]"#, r#"Some(7) ["-Infinity"]"#),
            (
                r#"{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":"no","data":NaN}}"#,
                "Some(7) no (error 1)",
            ),
            (r#"{"jsonrpc":"2.0","method":"m","params":{"n":Infinity}}"#, r#"m {"n":"Infinity"}"#),
            (r#"{"jsonrpc":"2.0","id":7,"result":[NaN,]}"#, "Some(7) garbled"),
            (r#"{"result":{"n":nan,"id":1},"jsonrpc":"2.0","id":7}"#, "Some(7) garbled"),
            (r#"{"jsonrpc":"2.0","error":{"message":"a "b"},"id":"7"}"#, "Some(7) garbled"),
            (r#"{"jsonrpc":"2.0","result":{"n":nan,"id":1}}"#, "None garbled"),
            (r#"sending {"jsonrpc":"2.0","id":7,"result":{}}"#, ""),
            (r#"{"level":"warn","id":7,"error":"slow"}"#, ""),
            (r#"{"jsonrpc":"2.0","method":"m","params":{"id":7,"result":nan}}"#, ""),
            ("[INFO] ready", ""),
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }
}
