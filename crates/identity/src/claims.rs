//! What a token whose signature is good must also say, and who it then names.

use model::{ClaimPointer, Identity, Issuer};
use serde_json::Value;

use crate::AuthError;

/// Where the providers put the OAuth client's id.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "cid", "appid"];

pub(crate) fn identify(issuer: &Issuer, typ: Option<&str>, claims: Value) -> Result<Identity, AuthError> {
    check_is_access_token(issuer, typ, &claims)?;
    for (pointer, accepted) in &issuer.required_claims {
        let claim = claims.pointer(pointer.as_str()).unwrap_or(&Value::Null);
        if !accepted.iter().any(|value| Identity::claim_holds(claim, value)) {
            return Err(AuthError::invalid(format!("the token's claim {pointer} is not an accepted value")));
        }
    }
    // A missing group could be the one that a `deny` depends on.
    let overflows = claims.pointer("/_claim_names/groups").is_some() || claims.get("hasgroups").is_some();
    if overflows && issuer.groups_claim.as_str() == "/groups" {
        return Err(AuthError::invalid(
            "the user is in too many groups for the provider to list them in a token; \
             have it send only the groups assigned to the application, or use app roles",
        ));
    }
    let subject = match claims.pointer(issuer.subject_claim.as_str()) {
        Some(Value::String(subject)) if !subject.is_empty() => subject.clone(),
        Some(Value::Number(subject)) => subject.to_string(),
        _ => return Err(AuthError::invalid(format!("the token has no subject at {}", issuer.subject_claim))),
    };
    let name = &issuer.name;
    Ok(Identity {
        id: format!("user:{name}/{subject}"),
        issuer: Some(name.to_string()),
        groups: texts(&claims, &issuer.groups_claim).map(|group| format!("group:{name}/{group}")).collect(),
        client: CLIENT_CLAIMS.iter().find_map(|claim| claims[claim].as_str()).map(str::to_owned),
        claims,
    })
}

/// A claim that may be one string or a list of them.
pub(crate) fn texts<'a>(
    claims: &'a Value,
    pointer: &ClaimPointer,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = match claims.pointer(pointer.as_str()) {
        Some(Value::Array(items)) => items.as_slice(),
        Some(single) => std::slice::from_ref(single),
        None => &[],
    };
    values.iter().filter_map(Value::as_str)
}

fn check_is_access_token(issuer: &Issuer, typ: Option<&str>, claims: &Value) -> Result<(), AuthError> {
    let typ = typ.unwrap_or("jwt").to_ascii_lowercase();
    let has = |claim: &str| claims.get(claim).is_some();
    let problem = match typ.trim_start_matches("application/") {
        _ if has("cnf") => "the token is bound to a key (`cnf`), which the gateway can't check",
        "at+jwt" => return Ok(()),
        _ if issuer.require_at_jwt => "the token's `typ` is not at+jwt",
        "jwt" | "jose" => {
            let is_id_token = claims["token_use"] == "id"
                || claims["typ"] == "ID"
                || has("at_hash")
                || has("c_hash")
                || (has("nonce") && !has("scope") && !has("scp"));
            if !is_id_token {
                return Ok(());
            }
            "this is an ID token; send an access token"
        }
        _ => "the token's `typ` is not that of an access token",
    };
    Err(AuthError::invalid(problem))
}
