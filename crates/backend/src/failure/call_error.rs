//! A failure in the caller's words, which say whether the tool ran and what to do next.

use credentials::TokenError;
use http::StatusCode;
use model::{CallError, ErrorKind, Remedy, ServerName};
use protocol::{Era, Method, RpcError};

use super::{Failure, name_scopes};
use crate::excerpt::excerpt;

impl Failure {
    /// `era` is the client's.
    pub fn into_call_error(self, server: &ServerName, method: Method, era: Era) -> CallError {
        CallError { was_not_sent: self.did_not_run(), ..self.explain(server, method, era) }
    }

    fn explain(&self, server: &ServerName, method: Method, era: Era) -> CallError {
        let reason = self.to_string();
        let of_server = |what: &str| format!("Server `{server}` {what}");
        let in_doubt = |kind, what: &str| CallError::in_doubt(kind, &of_server(what), &reason);
        if let Some((error, code)) =
            self.rpc_error().and_then(|error| Some((error, passed_on_code(error.code, method, era)?)))
        {
            let passed_on =
                CallError::new(ErrorKind::BackendError, excerpt(&error.message, 2000).to_owned(), reason);
            return passed_on.with_code(code, error.data.as_deref().cloned());
        }
        match self {
            Self::BadArguments(_) => CallError::invalid_arguments(reason),
            Self::Refused(refusal) => CallError::clone(refusal),
            Self::Token(TokenError::NotConnected { link, .. }) => {
                CallError::connection_required(server.as_str(), link.clone(), reason)
            }
            Self::Token(TokenError::Ineligible(why)) => {
                let message = format!(
                    "Server `{server}` can't serve this caller: {why}. The tool did not run, and retrying will not help."
                );
                CallError::new(ErrorKind::Denied, message, reason)
            }
            Self::Token(TokenError::Refused(_)) => {
                let advice = "The tool did not run. If signing in again does not help, an administrator must look at the audit record.";
                CallError::new(
                    ErrorKind::BackendError,
                    format!("The gateway was refused a token for server `{server}`. {advice}"),
                    reason,
                )
            }
            Self::Token(TokenError::Unavailable(_)) => {
                CallError::unavailable(&format!("No token for server `{server}` can be had now"), reason)
            }
            Self::NotParked => {
                CallError::in_doubt(ErrorKind::InvalidArguments, "The call that asked is over", reason)
                    .with_code(RpcError::INVALID_PARAMS, None)
            }
            _ if let Self::Busy(limit, what) = self.cause() => {
                CallError::unavailable(&of_server(&format!("is at its limit of {limit} {what}")), reason)
            }
            _ if let Self::RateLimited { wait, said } = self.cause() => {
                let when = wait.map_or("later".into(), |wait| format!("in {}s", wait.as_secs()));
                let what = format!("is limiting requests. The tool did not run; it is safe to retry {when}.");
                let limited = CallError::new(ErrorKind::RateLimited, of_server(&what) + &quote(said), reason);
                CallError { remedy: wait.map(|wait| Remedy::Wait(wait).into()), ..limited }
            }
            Self::NeedsConsent { scopes, link } => {
                let message = of_server(&format!(
                    "needs {} of the user's account. The tool did not run; call it again once they have granted it. \
                     Ask the user to open this link: {link}",
                    name_scopes(scopes)
                ));
                CallError { message, ..CallError::connection_required(server.as_str(), link.clone(), reason) }
            }
            _ if let Self::NeedsScopes { scopes, said } = self.cause() => {
                let what = format!(
                    "needs {}, which the gateway's credential lacks. The tool did not run, and retrying will not help \
                     until an administrator grants it.",
                    name_scopes(scopes)
                );
                CallError::new(ErrorKind::BackendError, of_server(&what) + &quote(said), reason)
            }
            Self::BreakerOpen(pause) => {
                let seconds = pause.as_secs() + 1;
                CallError::unavailable(
                    &of_server(&format!("keeps failing, so it is left alone for {seconds}s")),
                    reason,
                )
            }
            _ if self.status() == Some(StatusCode::UNAUTHORIZED) => {
                let advice =
                    "The tool did not run, and retrying will not help until an administrator corrects it.";
                let message = of_server(&format!("refused the gateway's credential. {advice}"));
                CallError::new(ErrorKind::BackendError, message, reason)
            }
            _ if self.sent_nothing() => CallError::unavailable(&of_server("can't be reached"), reason),
            Self::Status { .. } if self.did_not_run() => {
                let what =
                    format!("turned the request away: {}. The tool did not run.", excerpt(&reason, 2000));
                CallError::new(ErrorKind::BackendError, of_server(&what), reason)
            }
            Self::Transport(egress::Error::Broken(_)) | Self::ProcessEnded { .. } => {
                in_doubt(ErrorKind::Unavailable, "dropped the connection")
            }
            Self::TimedOut(limit) => {
                in_doubt(ErrorKind::Timeout, &format!("did not answer within {limit:?}"))
            }
            Self::Unanswered => {
                in_doubt(ErrorKind::Timeout, "asked a question that was not answered in time")
            }
            Self::Status { status, .. } if self.is_transient() => {
                in_doubt(ErrorKind::Unavailable, &format!("is unavailable (HTTP {status})"))
            }
            _ => in_doubt(
                ErrorKind::BackendError,
                &format!("failed: {}", excerpt(&reason, 2000).trim_end_matches('.')),
            ),
        }
    }
}

fn quote(said: &str) -> String {
    if said.is_empty() { String::new() } else { format!(" It said: {said}") }
}

/// The code under which a backend's error reaches the client as an error. A tool's becomes a result instead,
/// unless it is one that the client itself acts on.
fn passed_on_code(code: i64, method: Method, era: Era) -> Option<i64> {
    match (code, era) {
        (RpcError::MISSING_CAPABILITY, Era::Stateless)
        | (RpcError::URL_ELICITATION_REQUIRED, Era::Session) => Some(code),
        _ if method == Method::CallTool => None,
        (RpcError::RESOURCE_NOT_FOUND, Era::Stateless) => Some(RpcError::INVALID_PARAMS),
        (RpcError::INVALID_PARAMS, Era::Session) if method == Method::ReadResource => {
            Some(RpcError::RESOURCE_NOT_FOUND)
        }
        // These are about the gateway's own request, or belong to the other era.
        (-32099..=-32020, _) => Some(RpcError::INTERNAL),
        _ => Some(code),
    }
}
