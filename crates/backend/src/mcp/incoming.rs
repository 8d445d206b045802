use protocol::json::{ObjectWriter, RawObject};
use protocol::{Message, RpcError};

/// A message from a server. Ids, params and results are JSON text.
#[derive(Debug)]
pub(super) enum Incoming {
    Notice { method: String, params: String },
    Question(Question),
    Response { id: Option<u64>, outcome: Result<String, RpcError> },
}

/// A server's request to the client.
#[derive(Debug)]
pub(super) struct Question {
    pub id: String,
    pub method: String,
    pub params: String,
}

impl Incoming {
    pub fn parse(bytes: &[u8]) -> Result<Self, RpcError> {
        Ok(match Message::parse(bytes)? {
            Message::Notification { method, params } => {
                Self::Notice { method: method.into(), params: params.into() }
            }
            Message::Request(request) => {
                let params = ObjectWriter::new().copy(&request.params, &[]).finish();
                Self::Question(Question { id: request.id.into(), method: request.method.into(), params })
            }
            Message::Response(response) => {
                Self::Response { id: response.id.map(our_id), outcome: response.outcome.map(str::to_owned) }
            }
        })
    }

    /// The messages in one event or line: several for a 2025-03-26 batch, and none for noise.
    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        match protocol::split_batch(bytes) {
            Some(batch) => {
                batch.into_iter().flatten().filter_map(|text| Self::parse(text.as_bytes()).ok()).collect()
            }
            None => Self::parse(bytes).ok().or_else(|| Self::spoiled(bytes)).into_iter().collect(),
        }
    }

    /// A response that is not JSON, as with Python's `NaN`. Its call should fail now, not at its deadline.
    fn spoiled(bytes: &[u8]) -> Option<Self> {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).replace(' ', "");
        let (envelope, _) = start.split_once("\"result\":")?;
        let id = envelope.split_once("\"id\":")?.1.split(',').next().map(our_id);
        Some(Self::Response {
            id,
            outcome: Err(RpcError::new(RpcError::PARSE, "its reply is not valid JSON")),
        })
    }

    /// The request of ours that the message says it belongs to.
    pub fn addressee(&self) -> Option<u64> {
        match self {
            Self::Response { id, .. } => *id,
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

/// Our ids count from 1. Some servers send them back as strings.
fn our_id(json: &str) -> u64 {
    json.trim_matches('"').parse().unwrap_or(0)
}
