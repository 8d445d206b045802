//! What people are shown in place of a client's id.

use std::time::Duration;

use model::{CLI_CLIENT, CONSOLE_CLIENT, Hex, one_line, show_invisible};
use vault::RecordKind;

use super::Clients;
use super::registration::REGISTERED;
use crate::client::Client;

/// So that every replica can name a client without fetching its document.
const DOCUMENT_NAME: RecordKind =
    RecordKind { name: "client_name", lifetime: Duration::from_secs(90 * 86_400), limit: 10_000 };

impl Clients {
    /// A name that the client chose is in quotes, beside whatever vouches for it.
    pub async fn name(&self, id: &str) -> Result<Option<String>, store::Error> {
        if let Some(name) = self.known(id).and_then(|known| known.name.clone()) {
            return Ok(Some(name));
        }
        Ok(match id {
            CONSOLE_CLIENT => Some("Toolgate console".into()),
            CLI_CLIENT => Some("Toolgate CLI".into()),
            _ if id.starts_with("https://") => {
                let name = self.records.get::<String>(&DOCUMENT_NAME, id).await?;
                let url = url::Url::parse(id).ok();
                name.zip(url.as_ref().and_then(url::Url::host_str))
                    .map(|(name, host)| claimed(&name.value, host))
            }
            _ if id.parse::<Hex<16>>().is_ok() => {
                let registered = self.records.get::<Client>(&REGISTERED, id).await?;
                registered.and_then(|client| client.value.name).map(|name| claimed(&name, "self-registered"))
            }
            _ => None,
        })
    }

    /// For a client with a document, as `principal` signs in with it.
    pub(crate) async fn keep_name(&self, id: &str, name: &str, principal: &str) -> Result<(), store::Error> {
        match self.records.get::<String>(&DOCUMENT_NAME, id).await? {
            Some(kept) if kept.value == name => return Ok(()),
            Some(kept) => _ = self.records.remove(&kept).await?,
            None => {}
        }
        self.records.add(&DOCUMENT_NAME, principal, id, &name).await.map(drop)
    }
}

fn claimed(name: &str, basis: &str) -> String {
    format!("“{}” ({basis})", show_invisible(&one_line(&name.replace(['“', '”'], "'"), 100)))
}
