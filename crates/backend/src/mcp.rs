//! An MCP server, of either era.

mod sessions;
mod transport;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use http::{HeaderMap, HeaderValue, StatusCode};
use model::WebUrl;
use protocol::json::ObjectWriter;
use protocol::{Era, Revision, RpcError, ToolResult, headers, meta};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::sessions::Sessions;
use self::transport::Transport;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::{About, Call, ListedTool, Listing};

const MAX_TOOLS: usize = 20_000;
const MAX_LISTING_BYTES: usize = 64 * 1024 * 1024;
/// The holder of the session in which the gateway lists tools. No principal has this id.
const GATEWAY: &str = "";

pub(crate) struct McpBackend {
    transport: Arc<Transport>,
    sessions: Sessions,
    /// As last seen by this process.
    era: Mutex<Option<Era>>,
}

/// A request before it is put in one era's words.
struct Outgoing<'a> {
    holder: &'a str,
    method: &'static str,
    /// Writes every member of `params` but `_meta`.
    params: &'a (dyn Fn(&mut ObjectWriter) + Sync),
    call: Option<(&'a str, &'a Call<'a>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Discovered {
    supported_versions: Vec<String>,
    instructions: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolPage {
    tools: Option<Vec<Box<RawValue>>>,
    next_cursor: Option<String>,
}

impl McpBackend {
    pub fn new(url: &WebUrl, credential: Arc<Credential>, client: &egress::Client) -> Result<Self, String> {
        let transport = Arc::new(Transport::new(url, credential, client)?);
        Ok(Self { sessions: Sessions::new(transport.clone()), transport, era: Mutex::default() })
    }

    pub async fn discover(&self) -> Result<Listing, Failure> {
        let listing = async {
            let about = self.introduce(self.known_era()).await?;
            let era = about.revision.map_or(Era::Session, Revision::era);
            Ok(Listing { about, tools: self.list_tools(era).await?, skipped: Vec::new() })
        };
        listing.await.inspect_err(|_| self.set_era(None))
    }

    pub async fn call(&self, tool: &str, call: Call<'_>) -> Result<ToolResult, Failure> {
        let params = |writer: &mut ObjectWriter| {
            writer.string("name", tool).raw("arguments", call.arguments.text());
            writer
                .copy(call.params, &["name", "arguments", "_meta", "task", "inputResponses", "requestState"]);
        };
        let request = Outgoing {
            holder: &call.caller.id,
            method: "tools/call",
            params: &params,
            call: Some((tool, &call)),
        };
        let era = self.known_era().or(call.about.revision.map(Revision::era)).unwrap_or(Era::Session);
        let result = match self.send(era, &request).await {
            // The server turned the request away unread, so it may have been replaced by one of the other era.
            Err(refusal) if suggests_other_era(&refusal) => match self.introduce(None).await {
                Ok(About { revision: Some(revision), .. }) if revision.era() != era => {
                    self.send(revision.era(), &request).await?
                }
                _ => return Err(refusal),
            },
            outcome => outcome?,
        };
        ToolResult::parse(&result).map_err(Failure::Unusable)
    }

    pub fn close_idle_sessions(&self) {
        self.sessions.close_idle();
    }

    /// Tries the stateless protocol, unless the server is known to need sessions, and then `initialize`.
    async fn introduce(&self, known: Option<Era>) -> Result<About, Failure> {
        if known != Some(Era::Session) {
            let request =
                Outgoing { holder: GATEWAY, method: "server/discover", params: &|_| {}, call: None };
            match self
                .send(Era::Stateless, &request)
                .await
                .map(|json| serde_json::from_str::<Discovered>(&json))
            {
                Ok(Ok(found))
                    if found
                        .supported_versions
                        .iter()
                        .any(|version| version == Revision::NEWEST_STATELESS.as_str()) =>
                {
                    self.set_era(Some(Era::Stateless));
                    let revision = Some(Revision::NEWEST_STATELESS);
                    return Ok(About { revision, instructions: found.instructions, base_url: None });
                }
                Err(unreachable @ Failure::Transport(egress::Error::Connect(_))) => return Err(unreachable),
                _ => {}
            }
        }
        let session = self.sessions.of(GATEWAY).await?;
        self.set_era(Some(Era::Session));
        Ok(About {
            revision: Some(session.revision),
            instructions: session.instructions.clone(),
            base_url: None,
        })
    }

    async fn list_tools(&self, era: Era) -> Result<Vec<ListedTool>, Failure> {
        let (mut tools, mut bytes, mut cursors) = (Vec::new(), 0, HashSet::new());
        let mut cursor: Option<String> = None;
        loop {
            let params =
                |writer: &mut ObjectWriter| _ = cursor.as_ref().map(|cursor| writer.string("cursor", cursor));
            let request = Outgoing { holder: GATEWAY, method: "tools/list", params: &params, call: None };
            let json = match self.send(era, &request).await {
                Err(failure)
                    if cursor.is_none() && error_code(&failure) == Some(RpcError::METHOD_NOT_FOUND) =>
                {
                    break;
                }
                outcome => outcome?,
            };
            let page: ToolPage = serde_json::from_str(&json)
                .map_err(|error| Failure::Unusable(format!("its tool list is malformed: {error}")))?;
            tools.extend(
                page.tools.into_iter().flatten().map(|definition| ListedTool { definition, operation: None }),
            );
            bytes += json.len();
            if tools.len() > MAX_TOOLS || bytes > MAX_LISTING_BYTES {
                let limit = format!(
                    "its tool list is over the limit of {MAX_TOOLS} tools or {MAX_LISTING_BYTES} bytes"
                );
                return Err(Failure::Unusable(limit));
            }
            cursor = page.next_cursor.filter(|next| cursors.insert(next.clone()));
            if cursor.is_none() {
                break;
            }
        }
        Ok(tools)
    }

    async fn send(&self, era: Era, request: &Outgoing<'_>) -> Result<String, Failure> {
        let params = request.params_for(era);
        let mut sent = request.call.map(|(_, call)| call.trace.clone()).unwrap_or_default();
        match era {
            Era::Session => self.sessions.request(request.holder, request.method, &params, sent).await,
            Era::Stateless => {
                request.mirror_into(&mut sent);
                Ok(self.transport.request(request.method, &params, sent).await?.result)
            }
        }
    }

    fn known_era(&self) -> Option<Era> {
        *self.era.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_era(&self, era: Option<Era>) {
        *self.era.lock().unwrap_or_else(PoisonError::into_inner) = era;
    }
}

impl Outgoing<'_> {
    fn params_for(&self, era: Era) -> String {
        let mut hop = ObjectWriter::new();
        if era == Era::Stateless {
            hop.string(meta::PROTOCOL_VERSION, Revision::NEWEST_STATELESS.as_str());
            hop.raw(meta::CLIENT_CAPABILITIES, "{}").raw(meta::CLIENT_INFO, meta::IMPLEMENTATION);
        }
        if let Some((_, call)) = self.call {
            hop.copy(call.meta, &meta::PER_HOP);
            for (name, value) in &call.trace {
                hop.string(name.as_str(), value.to_str().unwrap_or_default());
            }
        }
        let mut params = ObjectWriter::new();
        (self.params)(&mut params);
        if !hop.is_empty() {
            params.raw("_meta", &hop.finish());
        }
        params.finish()
    }

    /// The headers in which a stateless request repeats parts of its body.
    fn mirror_into(&self, sent: &mut HeaderMap) {
        sent.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(Revision::NEWEST_STATELESS.as_str()));
        sent.insert(headers::METHOD, HeaderValue::from_static(self.method));
        if let Some((tool, call)) = self.call {
            sent.insert(headers::NAME, headers::encode(tool));
            for parameter in call.mirrored {
                sent.extend(
                    parameter.value(call.arguments.value()).map(|value| (parameter.header.clone(), value)),
                );
            }
        }
    }
}

fn error_code(failure: &Failure) -> Option<i64> {
    match failure {
        Failure::Rpc(error) => Some(error.code),
        Failure::Status { code, .. } => *code,
        _ => None,
    }
}

fn suggests_other_era(failure: &Failure) -> bool {
    match failure {
        Failure::Handshake(cause) => !matches!(**cause, Failure::Transport(_)),
        Failure::Status {
            status: StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::UNPROCESSABLE_ENTITY,
            ..
        } => true,
        _ => false,
    }
}
