//! The gateway's sessions with a server of the `initialize` era. Two principals never share one.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Era, Revision, headers, meta};
use quick_cache::sync::Cache;

use super::transport::Transport;
use crate::failure::Failure;

const MAX_SESSIONS: usize = 10_000;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Sessions {
    transport: Arc<Transport>,
    by_holder: Cache<String, Arc<Session>>,
}

/// Ends itself at the server when it is dropped.
pub(super) struct Session {
    transport: Arc<Transport>,
    /// A server that keeps no state gives none.
    id: Option<HeaderValue>,
    pub revision: Revision,
    pub instructions: Option<String>,
    last_used: Mutex<Instant>,
}

impl Sessions {
    pub fn new(transport: Arc<Transport>) -> Self {
        Self { transport, by_holder: Cache::new(MAX_SESSIONS) }
    }

    /// The holder's session, opened once however many calls ask at the same time.
    pub async fn of(&self, holder: &str) -> Result<Arc<Session>, Failure> {
        let opening = async { Box::pin(Session::open(&self.transport)).await.map(Arc::new) };
        let session = self.by_holder.get_or_insert_async(holder, opening).await;
        let session = session.map_err(|cause| Failure::Handshake(Box::new(cause)))?;
        *session.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        Ok(session)
    }

    pub async fn request(
        &self,
        holder: &str,
        method: &str,
        params: &str,
        sent: HeaderMap,
    ) -> Result<String, Failure> {
        let mut may_reopen = true;
        loop {
            let session = self.of(holder).await?;
            match self.transport.request(method, params, session.identify(sent.clone())).await {
                // The server has forgotten the session, so the request did not run. The specification says
                // 404; servers built on its SDK examples say 400.
                Err(Failure::Status { status: StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST, .. })
                    if may_reopen =>
                {
                    self.by_holder.remove_if(holder, |current| Arc::ptr_eq(current, &session));
                    may_reopen = false;
                }
                outcome => return Ok(outcome?.result),
            }
        }
    }

    pub fn close_idle(&self) {
        self.by_holder.retain(|_, session| {
            session.last_used.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < IDLE_TIMEOUT
        });
    }
}

impl Session {
    async fn open(transport: &Arc<Transport>) -> Result<Self, Failure> {
        let params = ObjectWriter::new()
            .string("protocolVersion", Revision::NEWEST_WITH_SESSIONS.as_str())
            .raw("capabilities", "{}")
            .raw("clientInfo", meta::IMPLEMENTATION)
            .finish();
        let reply = transport.request("initialize", &params, HeaderMap::new()).await?;
        let result = RawObject::parse(&reply.result).map_err(|error| Failure::Unusable(error.to_string()))?;
        let named = result.string("protocolVersion").unwrap_or_default();
        let revision = Revision::parse(&named).filter(|revision| revision.era() == Era::Session);
        let session = Self {
            transport: transport.clone(),
            id: reply.session_id,
            revision: revision
                .ok_or_else(|| Failure::Unusable(format!("it speaks the unknown revision `{named}`")))?,
            instructions: result.string("instructions").map(Into::into),
            last_used: Mutex::new(Instant::now()),
        };
        let initialized = protocol::notification("notifications/initialized");
        transport.tell(Method::POST, initialized, session.identify(HeaderMap::new())).await?;
        Ok(session)
    }

    fn identify(&self, mut sent: HeaderMap) -> HeaderMap {
        sent.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(self.revision.as_str()));
        sent.extend(self.id.clone().map(|id| (headers::SESSION_ID, id)));
        sent
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let (Some(_), Ok(runtime)) = (&self.id, tokio::runtime::Handle::try_current()) {
            let (transport, sent) = (self.transport.clone(), self.identify(HeaderMap::new()));
            runtime.spawn(async move {
                _ = tokio::time::timeout(
                    GOODBYE_TIMEOUT,
                    transport.tell(Method::DELETE, String::new(), sent),
                )
                .await;
            });
        }
    }
}
