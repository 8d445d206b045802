//! What a token whose signature is good must also say, and who it then names.

use model::{Identity, Issuer, Login, clip};
use oauth_client::texts;
use serde_json::Value;

use crate::AuthError;

/// Where the providers put the OAuth client's id.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "cid", "appid"];

const NAME_CLAIMS: [&str; 1] = ["name"];
/// Entra has `email` only on request, and otherwise the sign-in name, which has the same form.
const EMAIL_CLAIMS: [&str; 3] = ["email", "upn", "preferred_username"];

/// Each required claim must be in one of the statements: a sign-in's ID token and access token differ.
pub(super) fn check_required(issuer: &Issuer, statements: &[Value]) -> Result<(), AuthError> {
    for (pointer, accepted) in &issuer.required_claims {
        let mut found = statements.iter().filter_map(|claims| claims.pointer(pointer.as_str()));
        if !found.any(|claim| accepted.iter().any(|value| Identity::claim_holds(claim, value))) {
            return Err(AuthError::invalid(format!("the token's claim {pointer} is not an accepted value")));
        }
    }
    Ok(())
}

pub(super) fn merge(statements: Vec<Value>) -> Value {
    let members = statements
        .into_iter()
        .filter_map(|claims| if let Value::Object(members) = claims { Some(members) } else { None });
    members.flatten().collect()
}

pub(super) fn lasting(issuer: &Issuer, claims: &Value) -> Value {
    let pointers = issuer.required_claims.keys().chain([&issuer.subject_claim]);
    let first_steps: Vec<String> = pointers
        .filter_map(|pointer| Some(pointer.as_str().split('/').nth(1)?.replace("~1", "/").replace("~0", "~")))
        .collect();
    let is_lasting = |name: &str| {
        name == "sub"
            || NAME_CLAIMS.contains(&name)
            || EMAIL_CLAIMS.contains(&name)
            || first_steps.iter().any(|step| step == name)
    };
    claims
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| is_lasting(name))
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// Entra leaves the groups out when there are too many. A missing one could be what a `deny` depends on.
pub(super) fn omits_groups(issuer: &Issuer, claims: &Value) -> bool {
    let overflows = claims.pointer("/_claim_names/groups").is_some() || claims.get("hasgroups").is_some();
    overflows && issuer.groups_claim.as_str() == "/groups"
}

pub(super) fn identify(issuer: &Issuer, claims: Value) -> Result<Identity, AuthError> {
    let subject = match claims.pointer(issuer.subject_claim.as_str()) {
        Some(Value::String(subject)) if !subject.is_empty() => subject.clone(),
        Some(Value::Number(subject)) => subject.to_string(),
        _ => return Err(AuthError::invalid(format!("the token has no subject at {}", issuer.subject_claim))),
    };
    let name = &issuer.name;
    let first = |names: &[&str], is_fit: fn(&&str) -> bool| {
        names
            .iter()
            .find_map(|name| claims[name].as_str().filter(is_fit))
            .map(|text| clip(text, 256).to_owned())
    };
    Ok(Identity {
        id: format!("user:{name}/{subject}"),
        name: first(&NAME_CLAIMS, |name| !name.is_empty()),
        email: first(&EMAIL_CLAIMS, |email| email.contains('@')),
        issuer: Some(name.to_string()),
        issuer_terms: None,
        groups: texts(&claims, issuer.groups_claim.as_str())
            .map(|group| format!("group:{name}/{group}"))
            .collect(),
        client: CLIENT_CLAIMS.iter().find_map(|claim| claims[claim].as_str()).map(str::to_owned),
        scopes: ["/scope", "/scp"]
            .iter()
            .flat_map(|place| texts(&claims, place))
            .flat_map(str::split_whitespace)
            .map(Into::into)
            .collect(),
        claims,
    })
}

pub(super) fn check_is_access_token(issuer: &Issuer, typ: &str, claims: &Value) -> Result<(), AuthError> {
    let has = |claim: &str| claims.get(claim).is_some();
    let problem = match typ {
        _ if has("cnf") => "the token is bound to a key (`cnf`), which the gateway can't check",
        "at+jwt" => return Ok(()),
        _ if issuer.require_at_jwt => "the token's `typ` is not at+jwt",
        "jwt" | "jose" => {
            let has_scope = has("scope") || has("scp");
            let is_for_login = |login: &Login| claims["aud"] == *login.client_id;
            let is_id_token = claims["token_use"] == "id"
                || claims["typ"] == "ID"
                || has("at_hash")
                || has("c_hash")
                || (has("nonce") && !has_scope)
                // A refreshed one has no nonce. An application's own access token has no scope either, but names its client.
                || (issuer.login.as_ref().is_some_and(is_for_login) && !has_scope && !has("azp") && !has("appid"));
            if !is_id_token {
                return Ok(());
            }
            "this is an ID token; send an access token"
        }
        _ => "the token's `typ` is not that of an access token",
    };
    Err(AuthError::invalid(problem))
}
