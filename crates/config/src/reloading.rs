//! Which settings a running gateway can change, and which certificate files it follows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use model::Secret;
use serde_json::Value;
use store::Location;

use crate::Config;

impl Config {
    /// These settings, with all of `wanted` that needs no restart. A new secret is taken only while it still goes to the
    /// same place, since the rest of its section stays as it is.
    pub fn following(&self, wanted: &Self) -> Self {
        let mut next =
            Self { issuers: wanted.issuers.clone(), secrets: wanted.secrets.clone(), ..self.clone() };
        if let (Ok(Location::Postgres(ours)), Ok(Location::Postgres(theirs))) =
            (self.database(), wanted.database())
            && ours.is_same_database(&theirs)
        {
            replace(&mut next.database_url, &wanted.database_url);
        }
        replace(&mut next.egress.proxy, &wanted.egress.proxy);
        if self.audit.sink.url == wanted.audit.sink.url {
            replace(&mut next.audit.sink.token, &wanted.audit.sink.token);
        }
        if self.search.url == wanted.search.url {
            replace(&mut next.search.api_key, &wanted.search.api_key);
        }
        replace(&mut next.approvals.webhook.url, &wanted.approvals.webhook.url);
        replace(&mut next.approvals.webhook.secret, &wanted.approvals.webhook.secret);
        for client in &mut next.oauth.clients {
            if let Some(same) = wanted.oauth.clients.iter().find(|other| other.id == client.id) {
                replace(&mut client.secret, &same.secret);
            }
        }
        next
    }

    /// The keys whose values are not those of `other`, such as `audit.sink.token`. It leaves out `issuers` and `secrets`.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|config| {
            let mut config = Self { issuers: Vec::new(), secrets: Vec::new(), ..config.clone() };
            let secrets =
                config.all_secrets().into_iter().map(|(pointer, secret)| (key(&pointer), secret.clone()));
            (BTreeMap::from_iter(secrets), serde_json::to_value(&config).unwrap_or_default())
        });
        let is_changed =
            |(key, secret): &(String, Secret)| theirs.0.get(key).is_some_and(|other| other != secret);
        let mut keys = BTreeSet::from_iter(ours.0.into_iter().filter(is_changed).map(|(key, _)| key));
        compare("", &ours.1, &theirs.1, &mut keys);
        keys.into_iter().collect()
    }

    /// The files of the authorities that outbound HTTP trusts.
    pub fn authority_files(&self) -> BTreeSet<PathBuf> {
        let of_exporters =
            ["", "TRACES_", "METRICS_"].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}CERTIFICATE"));
        let names = of_exporters.iter().map(String::as_str).chain(["SSL_CERT_FILE"]);
        names.filter_map(std::env::var_os).map(PathBuf::from).chain(self.egress.ca_bundle.clone()).collect()
    }

    /// The files that connections to the database are made with, besides that of its URL.
    pub fn database_files(&self) -> Vec<PathBuf> {
        let Ok(Location::Postgres(url)) = self.database() else { return Vec::new() };
        let passwords = std::env::var_os("PGPASSFILE").map(PathBuf::from);
        let passwords = passwords.or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
        url.tls_files().map(Into::into).chain(passwords).collect()
    }

    /// What each of [`Self::all_secrets`] is for. A team's named secrets count as one, since two may be a pair.
    pub(crate) fn users_of_secrets(&mut self) -> Vec<String> {
        let pointers = Vec::from_iter(self.all_secrets().into_iter().map(|(pointer, _)| pointer));
        let mut named = self.secrets.iter().map(|named| format!("the secrets of `{}`", named.owner));
        let user = |pointer: String| match pointer.starts_with("/secrets/") {
            true => named.next().unwrap_or_default(),
            false => key(&pointer),
        };
        pointers.into_iter().map(user).collect()
    }
}

/// Whether there is one at all decides what is started, so that stays.
fn replace(secret: &mut Option<Secret>, wanted: &Option<Secret>) {
    if secret.is_some() && wanted.is_some() {
        secret.clone_from(wanted);
    }
}

fn key(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}

fn compare(pointer: &str, ours: &Value, theirs: &Value, keys: &mut BTreeSet<String>) {
    match (ours, theirs) {
        _ if ours == theirs => {}
        (Value::Object(our_members), Value::Object(their_members)) => {
            for name in our_members.keys().chain(their_members.keys()) {
                compare(&format!("{pointer}/{name}"), &ours[name], &theirs[name], keys);
            }
        }
        _ => _ = keys.insert(key(pointer)),
    }
}
