use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

/// Keeps no connections, since each test has a runtime of its own.
pub fn http() -> &'static reqwest::Client {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap()
    });
    &CLIENT
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        // On a busy machine any call can be slow enough to be answered as a stream, kept alive by comments.
        let json = text.trim_start_matches([':', '\n']).trim_start_matches("event: message\ndata: ");
        Self { status, headers, json: serde_json::from_str(json).unwrap_or_default(), text }
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn field(&self, name: &str) -> &str {
        self.json[name].as_str().unwrap_or_else(|| panic!("no `{name}` in {}", self.text))
    }

    /// An OAuth error.
    #[track_caller]
    pub fn refused(&self, code: &str, cause: &str) {
        assert!(
            self.status >= 400 && self.json["error"] == code && self.text.contains(cause),
            "not {code} `{cause}`: {}",
            self.text
        );
    }

    /// The first text of a tool's result.
    #[track_caller]
    pub fn said(&self) -> &str {
        self.json["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no text in {}", self.text))
    }

    /// What the gateway's error says to a program.
    pub fn error(&self) -> &Value {
        &self.json["result"]["_meta"]["toolgate/error"]
    }

    /// `ok`, `tool_error`, or the kind of the gateway's error.
    #[track_caller]
    pub fn kind(&self) -> &str {
        let result = &self.json["result"];
        match result["_meta"]["toolgate/error"]["kind"].as_str() {
            Some(kind) => kind,
            None if self.json["error"]["code"] == -32602 && self.text.contains("Unknown tool") => {
                "unknown_tool"
            }
            None if result["isError"] == true => "tool_error",
            None if result["content"].is_array() => "ok",
            None => panic!("not the answer to a call: {} {}", self.status, self.text),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Session,
    Stateless,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Session, Self::Stateless];
}

/// An MCP client that writes its JSON by hand, so that a test decides every byte.
#[derive(Clone)]
pub struct Agent {
    pub url: String,
    pub token: String,
    pub era: Era,
    pub session: Option<String>,
    pub capabilities: Value,
}

impl Agent {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            era: Era::Stateless,
            session: None,
            capabilities: json!({}),
        }
    }

    pub fn declaring(&self, capabilities: Value) -> Self {
        Self { capabilities, ..self.clone() }
    }

    pub fn at(&self, path: &str) -> Self {
        Self { url: format!("{}{path}", &self.url[..self.url.find("/mcp").unwrap()]), ..self.clone() }
    }

    /// The same client, with the load balancer now choosing another replica.
    pub fn via(&self, gateway: &super::Gateway) -> Self {
        Self {
            url: format!("{}{}", gateway.url, &self.url[self.url.find("/mcp").unwrap()..]),
            ..self.clone()
        }
    }

    pub async fn speaking(&self, era: Era) -> Self {
        let mut agent = Self { era, session: None, ..self.clone() };
        if era == Era::Session {
            agent.session =
                Some(agent.initialize("2025-11-25").await.expect(200).header("mcp-session-id").to_owned());
        }
        agent
    }

    pub async fn initialize(&self, revision: &str) -> Reply {
        let params = json!({"protocolVersion": revision, "capabilities": self.capabilities, "clientInfo": {"name": "test", "version": "1"}});
        Reply::to(
            self.post().json(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})),
        )
        .await
    }

    /// A POST with a token and a content type, and nothing else yet.
    pub fn post(&self) -> RequestBuilder {
        let request = http().request(Method::POST, &self.url).bearer_auth(&self.token);
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    /// `members` are those of `params`, and `meta` those of `_meta`, as JSON text without the braces.
    pub fn request(&self, method: &str, members: &str, meta: &str) -> RequestBuilder {
        let join = |parts: [&str; 2]| {
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",")
        };
        let version = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28""#;
        let stateless_meta =
            format!(r#"{version},"io.modelcontextprotocol/clientCapabilities":{}"#, self.capabilities);
        let (request, own_meta) = match (self.era, &self.session) {
            (Era::Stateless, _) => (
                self.post().header("mcp-protocol-version", "2026-07-28").header("mcp-method", method),
                &*stateless_meta,
            ),
            (Era::Session, Some(id)) => {
                (self.post().header("mcp-protocol-version", "2025-11-25").header("mcp-session-id", id), "")
            }
            (Era::Session, None) => (self.post(), ""),
        };
        let params = join([members, &format!(r#""_meta":{{{}}}"#, join([own_meta, meta]))]);
        request.body(format!(r#"{{"jsonrpc":"2.0","id":"r1","method":"{method}","params":{{{params}}}}}"#))
    }

    pub fn call_request(&self, name: &str, arguments: impl ToString, meta: &str) -> RequestBuilder {
        let members = format!(r#""name":{},"arguments":{}"#, json!(name), arguments.to_string());
        self.request("tools/call", &members, meta).header("mcp-name", protocol::headers::encode(name))
    }

    /// Any request, with the `Mcp-Name` header if its params have a subject.
    pub fn rpc_request(&self, method: &str, params: Value) -> RequestBuilder {
        let members = params.to_string();
        let request = self.request(method, &members[1..members.len() - 1], "");
        match ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()) {
            Some(subject) => request.header("mcp-name", protocol::headers::encode(subject)),
            None => request,
        }
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Value {
        Reply::to(self.rpc_request(method, params)).await.json
    }

    /// Sends a notification or an answer in the session.
    pub async fn tell(&self, message: Value) {
        Reply::to(self.post().header("mcp-session-id", self.session.as_ref().unwrap()).json(&message))
            .await
            .expect(202);
    }

    /// Opens the era's standing stream, for every list and for these resources.
    pub async fn listen(&self, uris: &[&str]) -> super::Events {
        let Some(session) = &self.session else {
            let filter = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": uris});
            let mut events =
                super::Events::of(self.rpc_request("subscriptions/listen", json!({"notifications": filter})))
                    .await;
            assert_eq!(events.next().await["method"], "notifications/subscriptions/acknowledged");
            return events;
        };
        for uri in uris {
            self.rpc("resources/subscribe", json!({"uri": uri})).await;
        }
        super::Events::of(http().get(&self.url).bearer_auth(&self.token).header("mcp-session-id", session))
            .await
    }

    pub async fn call(&self, name: &str, arguments: impl ToString) -> Reply {
        Reply::to(self.call_request(name, arguments, "")).await
    }

    pub async fn script(&self, code: &str) -> Reply {
        self.call("run_script", json!({"code": code})).await
    }

    pub async fn list(&self) -> Reply {
        Reply::to(self.request("tools/list", "", "")).await
    }

    /// Without `read_result`, which nearly every list has.
    pub async fn tools(&self) -> Vec<Value> {
        let listed = self.list().await.expect(200).json["result"]["tools"].as_array().unwrap().clone();
        listed.into_iter().filter(|tool| tool["name"] != "read_result").collect()
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}
