//! The device flow (RFC 8628).

use std::sync::Arc;
use std::time::{Duration, Instant};

use authn::SECRET_PREFIX;
use model::OauthSettings;
use model::digest::sha256;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use vault::{RecordKind, Records, random, random_secret};

use crate::access::Access;
use crate::client::Client;
use crate::grants::SignedIn;
use crate::request::network_of;
use crate::{ClientRequest, Clients, Flow, Grants, IssuedTokens, OauthError, Origin};

const DEVICES: RecordKind = RecordKind { name: "device", lifetime: CODE_LIFETIME, limit: MAX_CODES };
/// Bound (Sign-in and tokens): The lifetime of a device code.
const CODE_LIFETIME: Duration = Duration::from_secs(600);
/// Bound (Sign-in and tokens): Device codes in progress. The oldest from the address that has the most make way.
const MAX_CODES: i64 = 10_000;
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// No vowels, so no words; and none that looks like a digit.
const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
const CODE_LETTERS: usize = 10;

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DeviceAuthorization {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: String,
    pub expires_in: u64,
    pub interval: u64,
}

/// Stored under its user code.
#[derive(Serialize, Deserialize)]
struct Device {
    access: Access,
    device_code_hash: [u8; 32],
    answer: Answer,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    #[default]
    Awaited,
    Refused,
    Allowed(Box<SignedIn>),
}

/// Gives out device codes, and redeems them once their user has answered.
pub struct DeviceFlow {
    pub(crate) public_url: String,
    pub(crate) settings: Arc<OauthSettings>,
    pub(crate) records: Records,
    pub(crate) clients: Arc<Clients>,
    pub(crate) grants: Arc<Grants>,
    /// When each device code was last polled at this replica.
    pub(crate) polls: Cache<[u8; 32], Instant>,
}

impl DeviceFlow {
    pub async fn authorize(&self, request: &ClientRequest) -> Result<DeviceAuthorization, OauthError> {
        let client = self.clients.authenticate(request).await?.client;
        // Such a client is a program on someone's machine, as one that redirects to loopback is.
        if !self.settings.device_flow
            || !client.has_device_flow
            || (client.origin != Origin::Operator && !self.clients.allows_redirect("localhost"))
        {
            return Err(OauthError::new(
                "unauthorized_client",
                "this gateway does not allow this client the device flow",
            ));
        }
        let may_administer = self.clients.known(&client.id).is_some_and(|known| known.admin);
        let access = Access::requested(
            &self.public_url,
            &client,
            request.form.get("resource"),
            request.form.get("scope"),
            may_administer,
        )?;
        loop {
            let letter = |_| char::from(LETTERS[u32::from_le_bytes(random()) as usize % LETTERS.len()]);
            let letters: String = (0..CODE_LETTERS).map(letter).collect();
            let device_code = format!("{SECRET_PREFIX}device_{}_{letters}", random_secret());
            let device = Device {
                access: access.clone(),
                device_code_hash: sha256(&device_code),
                answer: Answer::Awaited,
            };
            if self.records.add(&DEVICES, &network_of(request.source), &letters, &device).await? {
                let (user_code, verification_uri) =
                    (user_code_as_shown(&letters), format!("{}/oauth/device", self.public_url));
                return Ok(DeviceAuthorization {
                    verification_uri_complete: format!("{verification_uri}?user_code={user_code}"),
                    device_code,
                    user_code,
                    verification_uri,
                    expires_in: DEVICES.lifetime.as_secs(),
                    interval: POLL_INTERVAL.as_secs(),
                });
            }
        }
    }

    /// What the device with this user code asks for. `None` if none is waiting.
    pub(crate) async fn waiting(&self, letters: &str) -> Result<Option<Access>, OauthError> {
        let waiting = self
            .records
            .get::<Device>(&DEVICES, letters)
            .await?
            .filter(|device| matches!(device.value.answer, Answer::Awaited));
        Ok(waiting.map(|device| device.value.access))
    }

    /// With nobody signed in, it is a refusal.
    pub(crate) async fn answer(&self, letters: &str, signed_in: Option<SignedIn>) -> Result<(), OauthError> {
        let gone = || {
            OauthError::request("the device's code has expired or was answered; start again on the device")
        };
        let found = self.records.get::<Device>(&DEVICES, letters).await?;
        let mut device =
            found.filter(|device| matches!(device.value.answer, Answer::Awaited)).ok_or_else(gone)?;
        device.value.answer =
            signed_in.map_or(Answer::Refused, |signed_in| Answer::Allowed(Box::new(signed_in)));
        if self.records.save(&device).await? { Ok(()) } else { Err(gone()) }
    }

    pub(crate) async fn poll(
        &self,
        client: &Client,
        request: &ClientRequest,
    ) -> Result<IssuedTokens, OauthError> {
        let code = request.form.require("device_code")?;
        let expired = || OauthError::new("expired_token", "the device code has expired or was used");
        let mut device = self
            .records
            .get::<Device>(&DEVICES, code.rsplit('_').next().unwrap_or_default())
            .await?
            .ok_or_else(expired)?;
        let hash = sha256(code);
        if device.value.device_code_hash != hash || device.value.access.client_id != client.id {
            return Err(OauthError::grant("the device code is unknown, or is another client's"));
        }
        match std::mem::take(&mut device.value.answer) {
            Answer::Awaited => {
                let previous = self.polls.get(&hash);
                self.polls.insert(hash, Instant::now());
                // Half, since a client's timer and the network are not exact.
                Err(match previous.is_some_and(|time| time.elapsed() < POLL_INTERVAL / 2) {
                    true => OauthError::new("slow_down", "wait for the interval between requests"),
                    false => OauthError::new("authorization_pending", "the user has not answered yet"),
                })
            }
            Answer::Refused => Err(OauthError::denied("the user refused")),
            Answer::Allowed(signed_in) => {
                let for_token =
                    device.value.access.narrow(&self.public_url, request.form.get("resource"), None)?;
                if !self.records.remove(&device).await? {
                    return Err(expired());
                }
                self.grants
                    .create(
                        Flow::Device,
                        &random_secret(),
                        device.value.access,
                        &for_token,
                        *signed_in,
                        request.source,
                    )
                    .await
            }
        }
    }
}

pub(crate) fn user_code_as_shown(letters: &str) -> String {
    let (first, second) = letters.split_at(letters.len() / 2);
    format!("{first}-{second}")
}
