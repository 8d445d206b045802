//! Trying a backend layer by layer, to say which one broke.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use model::{Server, WebUrl};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::credential::Credential;
use crate::failure::Failure;
use crate::layer::Layer;
use crate::listing::About;
use crate::resilience::{Credentials, within};

const REACH_TIMEOUT: Duration = Duration::from_secs(12);
const TOKEN_TIMEOUT: Duration = Duration::from_secs(20);

const CHECK_OAUTH: &str =
    "Check the client id, secret and scopes in `credential` at the authorization server.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepResult {
    Ok,
    Failed,
    /// The probe learned nothing of it, so it may be broken.
    NotChecked,
    /// The server has no such layer.
    NotUsed,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub layer: Layer,
    /// False only if it failed. `result` says whether it was checked.
    pub ok: bool,
    pub result: StepResult,
    pub detail: String,
    /// What to try, if it failed.
    pub advice: Option<String>,
}

impl Step {
    pub fn new(layer: Layer, result: StepResult, detail: impl ToString) -> Self {
        Self { layer, ok: result != StepResult::Failed, result, detail: detail.to_string(), advice: None }
    }

    pub fn passed(layer: Layer, detail: impl ToString) -> Self {
        Self::new(layer, StepResult::Ok, detail)
    }

    pub fn failed(layer: Layer, detail: impl ToString, advice: &str) -> Self {
        Self { advice: Some(advice.to_owned()), ..Self::new(layer, StepResult::Failed, detail) }
    }

    pub fn refused_credential(detail: impl ToString) -> Self {
        Self::failed(
            Layer::Credential,
            detail,
            "Set or renew the server's `credential`, in the form that it expects.",
        )
    }
}

/// A probe under way: the steps that have not failed, and the checks that kinds of server have in common.
pub(crate) struct Probe<'a> {
    pub about: &'a About,
    credentials: &'a Credentials,
    steps: Vec<Step>,
}

impl<'a> Probe<'a> {
    pub fn new(about: &'a About, credentials: &'a Credentials) -> Self {
        Self { about, credentials, steps: Vec::new() }
    }

    pub fn pass(&mut self, layer: Layer, detail: impl ToString) {
        self.steps.push(Step::passed(layer, detail));
    }

    /// A request that needs no credential is answered with a wrong one too. So the credential passes only with a `proof`:
    /// the name of a request that was refused without it, and answered with it.
    pub fn judge_credential(&mut self, server: &Server, proof: Option<&str>) {
        let unchecked = |detail: &str| (StepResult::NotChecked, detail.to_owned());
        let (result, detail) = match (&server.credential, proof) {
            (None, _) => (StepResult::NotUsed, "none is set".into()),
            (Some(credential), _) if credential.is_personal() => {
                unchecked("each caller has their own, so only a call checks yours")
            }
            (Some(_), Some(request)) => {
                (StepResult::Ok, format!("{request} is refused without it, and answered with it"))
            }
            (Some(model::Credential::ClientCredentials(_)), None) => {
                unchecked("a token was issued, but only a call shows whether the server takes it")
            }
            (Some(_), None) => unchecked("only a call shows whether the server takes it"),
        };
        self.steps.push(Step::new(Layer::Credential, result, detail));
    }

    pub fn end_with(mut self, last: Step) -> Vec<Step> {
        self.steps.push(last);
        self.steps
    }

    /// The credential with which the gateway lists, which may take a request for a token.
    pub async fn credential(&self) -> Result<Arc<Credential>, Step> {
        let credential = within(TOKEN_TIMEOUT, self.credentials.for_listing()).await;
        credential.map_err(|failure| Step::failed(Layer::Credential, failure, CHECK_OAUTH))
    }

    /// DNS, the connection and TLS.
    pub async fn reach(&mut self, client: &egress::Client, url: &WebUrl) -> Result<(), Step> {
        let url = url.url();
        let (host, port) =
            (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let reaching = async { Ok(client.reach(url.as_str().parse().unwrap_or_default()).await?) };
        let broken = match within(REACH_TIMEOUT, reaching).await {
            Ok(()) => None,
            Err(Failure::Transport(egress::Error::Connect(layer, why))) => Some((layer, why)),
            // The dialer has a shorter limit of its own, so this is a handshake that never ended.
            Err(silence) => Some((egress::Layer::Tls, silence.to_string())),
        };
        let check = |tried, layer, advice| match &broken {
            Some((at, why)) if *at == tried => Err(Step::failed(layer, why, advice)),
            _ => Ok(()),
        };
        check(
            egress::Layer::Dns,
            Layer::Dns,
            "Check the host name, and that the gateway's resolver knows it.",
        )?;
        self.pass(Layer::Dns, format_args!("{host} resolves"));
        check(
            egress::Layer::Guard,
            Layer::Connection,
            "Use another address, or have the operator extend `egress.allow`.",
        )?;
        check(
            egress::Layer::Tcp,
            Layer::Connection,
            "Check that the server runs on this port, and that no firewall is in the way.",
        )?;
        self.pass(Layer::Connection, format_args!("port {port} is open"));
        let advice = "For a private authority set `egress.ca_bundle`. Check the certificate's names, and that the port speaks TLS.";
        check(egress::Layer::Tls, Layer::Tls, advice)?;
        self.steps.push(match url.scheme() {
            "https" => Step::passed(Layer::Tls, "the certificate is trusted"),
            _ => Step::new(Layer::Tls, StepResult::NotUsed, "the address is plain HTTP"),
        });
        Ok(())
    }
}

/// The failed step, if the fault is with the server's process or its credential.
pub(crate) fn refusal(failure: &Failure) -> Option<Step> {
    match (failure.cause(), failure.status()) {
        (cause @ Failure::Spawn(_), _) => Some(Step::failed(
            Layer::Process,
            cause,
            "Check `stdio.command` and the gateway's PATH. What the program said is in the gateway's log.",
        )),
        (cause @ (Failure::ProcessEnded { .. } | Failure::KeepsExiting { .. }), _) => Some(Step::failed(
            Layer::Process,
            cause.in_full(),
            "Check `stdio.command`, `stdio.env` and the server's `sandbox`. All that the program said is in the gateway's log.",
        )),
        (cause @ Failure::Token(_), _) => Some(Step::failed(Layer::Credential, cause, CHECK_OAUTH)),
        (cause, Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)) => {
            Some(Step::refused_credential(cause))
        }
        _ => None,
    }
}

/// Whether the server has one credential for all callers, which the gateway can try by itself.
pub(crate) fn has_shared_credential(server: &Server) -> bool {
    server.credential.as_ref().is_some_and(|credential| !credential.is_personal())
}
