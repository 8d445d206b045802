//! Scalar settings as `TOOLGATE_<NAME>`. They win over the file; an empty one counts as unset.

use anyhow::anyhow;
use model::{Mistake, Secret};
use serde::de::DeserializeOwned;

use crate::Config;

pub(crate) fn overlay(config: &mut Config) -> anyhow::Result<()> {
    let secret = |text: String| Some(Secret::Value(text.into()));
    set("/listen", &mut config.listen, |address| address)?;
    set("/admin_listen", &mut config.admin_listen, Some)?;
    set("/admin_url", &mut config.admin_url, Some)?;
    set("/metrics_listen", &mut config.metrics_listen, Some)?;
    set("/public_url", &mut config.public_url, Some)?;
    set("/data_dir", &mut config.data_dir, |path| path)?;
    set("/database_url", &mut config.database_url, secret)?;
    // A retired key stays retired, even where the old variable is still set.
    if config.admin_key.as_ref().and_then(Secret::value) != Some("disabled") {
        set("/admin_key", &mut config.admin_key, secret)?;
    }
    set("/tls/cert", &mut config.tls.cert, Some)?;
    set("/tls/key", &mut config.tls.key, Some)?;
    set("/egress/ca_bundle", &mut config.egress.ca_bundle, Some)?;
    set("/egress/proxy", &mut config.egress.proxy, secret)?;
    let oauth = &mut config.oauth;
    set("/oauth/access_token_lifetime", &mut oauth.access_token_lifetime, Some)?;
    set("/oauth/grant_lifetime", &mut oauth.grant_lifetime, Some)?;
    set("/oauth/refresh_reuse_window", &mut oauth.refresh_reuse_window, Some)?;
    set("/oauth/session_lifetime", &mut oauth.session_lifetime, Some)?;
    set("/oauth/signing_key_lifetime", &mut oauth.signing_key_lifetime, Some)?;
    set("/oauth/dynamic_registration", &mut oauth.dynamic_registration, |is_on| is_on)?;
    set("/oauth/metadata_documents", &mut oauth.metadata_documents, |is_on| is_on)?;
    set("/oauth/device_flow", &mut oauth.device_flow, |is_on| is_on)?;
    set("/discovery/mode", &mut config.discovery.mode, |mode| mode)?;
    set("/discovery/max_tokens", &mut config.discovery.max_tokens, |tokens| tokens)?;
    set("/discovery/max_tools", &mut config.discovery.max_tools, |tools| tools)?;
    set("/discovery/scripts", &mut config.discovery.scripts, Some)?;
    set("/history/window", &mut config.history.window, Some)?;
    let scripts = &mut config.scripts;
    set("/scripts/enabled", &mut scripts.enabled, |is_on| is_on)?;
    set("/scripts/sandbox", &mut scripts.sandbox, Some)?;
    set("/scripts/cpu", &mut scripts.cpu, Some)?;
    set("/scripts/timeout", &mut scripts.timeout, Some)?;
    set("/scripts/memory", &mut scripts.memory, Some)?;
    set("/scripts/calls", &mut scripts.calls, |calls| calls)?;
    set("/scripts/parallel", &mut scripts.parallel, |calls| calls)?;
    set("/scripts/depth", &mut scripts.depth, |depth| depth)?;
    set("/scripts/output_bytes", &mut scripts.output_bytes, |bytes| bytes)?;
    set("/search/model", &mut config.search.model, Some)?;
    set("/search/url", &mut config.search.url, Some)?;
    set("/search/api_key", &mut config.search.api_key, secret)?;
    set("/results/budget", &mut config.results.budget, |bytes| bytes)?;
    set("/results/lifetime", &mut config.results.lifetime, Some)?;
    set("/results/quota", &mut config.results.quota, |bytes| bytes)?;
    set("/registry/enabled", &mut config.registry.enabled, |is_on| is_on)?;
    set("/registry/namespace", &mut config.registry.namespace, Some)?;
    set("/approvals/lifetime", &mut config.approvals.lifetime, Some)?;
    set("/approvals/webhook/url", &mut config.approvals.webhook.url, secret)?;
    set("/approvals/webhook/secret", &mut config.approvals.webhook.secret, secret)?;
    set("/anonymous_rate", &mut config.anonymous_rate, |rate| rate)?;
    set("/catalog_refresh", &mut config.catalog_refresh, Some)?;
    set("/max_request_bytes", &mut config.max_request_bytes, |bytes| bytes)?;
    set("/max_concurrent_requests", &mut config.max_concurrent_requests, |requests| requests)?;
    set("/memory_limit_bytes", &mut config.memory_limit_bytes, Some)?;
    set("/client_timeout", &mut config.client_timeout, Some)?;
    set("/shutdown/delay", &mut config.shutdown.delay, Some)?;
    set("/shutdown/timeout", &mut config.shutdown.timeout, Some)?;
    set("/tool_name_length", &mut config.tool_name_length, |length| length)?;
    let audit = &mut config.audit;
    set("/audit/mode", &mut audit.mode, |mode| mode)?;
    set("/audit/retention", &mut audit.retention, Some)?;
    set("/audit/arguments_retention", &mut audit.arguments_retention, Some)?;
    set("/audit/checkpoint_interval", &mut audit.checkpoint_interval, Some)?;
    set("/audit/trace_url", &mut audit.trace_url, Some)?;
    set("/audit/sink/url", &mut audit.sink.url, Some)?;
    set("/audit/sink/format", &mut audit.sink.format, |format| format)?;
    set("/audit/sink/token", &mut audit.sink.token, secret)?;
    Ok(())
}

/// The mistake as one in the environment, if that is where its setting came from.
pub(crate) fn blame(mistake: &Mistake) -> Option<anyhow::Error> {
    variable(&mistake.pointer).map(|(name, _)| anyhow!("{name}: {}", mistake.message))
}

fn set<T: DeserializeOwned, S>(pointer: &str, setting: &mut S, wrap: impl Fn(T) -> S) -> anyhow::Result<()> {
    if let Some((name, text)) = variable(pointer) {
        *setting = wrap(model::read_json(&text.into()).map_err(|error| anyhow!("{name}: {error}"))?);
    }
    Ok(())
}

fn variable(pointer: &str) -> Option<(String, String)> {
    let name = format!("TOOLGATE{}", pointer.replace('/', "_").to_uppercase());
    let text = std::env::var(&name).ok()?.trim().to_owned();
    (!text.is_empty()).then_some((name, text))
}
