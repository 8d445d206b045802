//! A server at a URL as `mcp`, with its `credential` and `headers`.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::{SIGN_IN_NOTE, check};
use crate::ImportedServer;
use crate::entry::{Oauth, Remote, SignIn};
use crate::error::Omission;
use crate::names::quoted;
use crate::references::{Place, References};
use crate::sensitive;
use crate::text::{MARK, Text};

pub(super) fn write(
    remote: &Remote,
    place: Place<'_>,
    references: &mut References,
    server: &mut ImportedServer,
) -> Result<(), Omission> {
    let (mut headers, mut credential) = (Map::new(), None);
    for (name, value) in &remote.headers {
        let value = value.trimmed();
        let is_secret = value.as_literal().is_some_and(|value| secrets::header_holds_secret(name, value));
        let place = Place { what: &format!("the header {}", quoted(name)), name, is_secret, ..place };
        if value.marked().is_empty()
            || (name.eq_ignore_ascii_case("authorization") && value.marked() == "Bearer")
        {
            server.notes.push(format!("The header {} is empty, and is not carried over.", quoted(name)));
        } else if name.eq_ignore_ascii_case("authorization") {
            credential = Some(authorization(&value, place, references)?);
        } else if check(&json!({"name": "a", "mcp": {"url": "https://a.example"}, "headers": {name: "a"}}))
            .is_ok()
        {
            headers.retain(|earlier, _| !earlier.eq_ignore_ascii_case(name));
            headers.insert(name.clone(), references.value(place, &value)?);
        } else if !["accept", "content-type"].contains(&name.to_lowercase().as_str()) {
            server.notes.push(format!(
                "The gateway can't send the header {}, so it is not carried over.",
                quoted(name)
            ));
        }
    }
    if let (SignIn::Oauth(oauth), None) = (&remote.sign_in, &credential) {
        credential = Some(user_oauth(oauth, place, references, &mut server.notes)?);
    }

    let mut url = remote.url.clone();
    if let Some((_, rest)) = url.marked().split_once("://")
        && let Some(at) = rest.find('#').filter(|at| !rest[*at..].contains('@'))
    {
        url = url.slice(0..url.marked().len() - rest.len() + at);
    }
    if credential.is_none() {
        credential = match take_login(&mut url, place, references)? {
            Some(login) => Some(login),
            None => take_parameter(&mut url, place, references)?,
        };
    }
    let mut written = references.value(Place { what: "the URL", name: "url", ..place }, &url)?;
    // A whole URL may hold a key anywhere.
    if let (true, Some(reference)) = (url.marked().len() == 1, written.as_object_mut()) {
        reference.shift_remove("visible");
    }
    if let Some(text) = written.as_str() {
        let parsed = url::Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let parsed =
            parsed.ok_or(Omission::Shape { key: "url".into(), expected: "an http:// or https:// URL" })?;
        if text.parse::<model::WebUrl>().is_err() {
            written = parsed.as_str().into();
        }
    }

    let has_secret = |value: &Value| !value.is_string() && value["visible"] != true;
    server.may_need_sign_in = credential.is_none()
        && remote.sign_in == SignIn::Unknown
        && !headers.values().any(has_secret)
        && (written.is_string() || url.as_literal().is_none());
    server.definition["mcp"] = json!({"url": written});
    if let Some(credential) = credential {
        server.definition["credential"] = credential;
    }
    if !headers.is_empty() {
        server.definition["headers"] = headers.into();
    }
    Ok(())
}

fn authorization(value: &Text, place: Place<'_>, references: &mut References) -> Result<Value, Omission> {
    // A bearer token can't be empty, but a header can have nothing after its scheme.
    let may_be_empty = value.variables().iter().any(|variable| variable.default == Some(Text::default()));
    let place = Place { is_secret: true, ..place };
    Ok(match value.split_once(' ') {
        Some((scheme, token)) if scheme.marked().eq_ignore_ascii_case("bearer") && !may_be_empty => {
            let what = &format!("what follows `Bearer` in {}", place.what);
            json!({"bearer": references.value(Place { what, name: "token", ..place }, &token.trimmed())?})
        }
        _ => json!({"header": {"name": "Authorization", "value": references.value(place, value)?}}),
    })
}

fn user_oauth(
    oauth: &Oauth,
    place: Place<'_>,
    references: &mut References,
    notes: &mut Vec<String>,
) -> Result<Value, Omission> {
    let mut client = json!({});
    notes.push(SIGN_IN_NOTE.into());
    if let Some([authorization, token]) = &oauth.endpoints {
        (client["authorization_url"], client["token_url"]) =
            (authorization.as_str().into(), token.as_str().into());
    }
    match (oauth.client_id.as_ref().map(Text::now), &oauth.client_secret) {
        (Some(Err(variable)), _) => {
            notes.push(format!("Its OAuth client is not carried over, since {} is not set.", variable.name))
        }
        (Some(Ok(id)), secret) => {
            client["client_id"] = id.into();
            notes.push(format!(
                "Let its OAuth client redirect to /oauth/connect/{}/callback at the gateway.",
                place.server
            ));
            match secret {
                Some(secret) if oauth.endpoints.is_some() => {
                    let place = Place { what: "the OAuth client", name: "client_secret", is_secret: true, ..place };
                    client["client_secret"] = references.value(place, secret)?;
                }
                Some(_) => notes.push("Its client secret is not carried over. Add `client_secret`, with an `issuer_url` to say who may get it.".into()),
                None => {}
            }
        }
        (None, _) => {}
    }
    if !oauth.scopes.is_empty() {
        client["scopes"] = oauth.scopes.as_slice().into();
    }
    Ok(json!({"user_oauth": client}))
}

fn decoded(text: &Text) -> Text {
    text.as_literal().map_or_else(
        || text.clone(),
        |literal| Text::literal(percent_decode_str(literal).decode_utf8_lossy()),
    )
}

/// Moves `user:password@` to a credential, if the user's name is no secret.
fn take_login(
    url: &mut Text,
    place: Place<'_>,
    references: &mut References,
) -> Result<Option<Value>, Omission> {
    let Some(start) = url.marked().find("://").map(|at| at + 3) else { return Ok(None) };
    let authority = url.marked()[start..].split(['/', '?']).next().unwrap_or_default();
    let Some(end) = authority.rfind('@').map(|at| start + at) else { return Ok(None) };
    let Some((user, password)) = url.slice(start..end).split_once(':') else { return Ok(None) };
    let user = decoded(&user);
    let is_plain = |user: &&str| {
        !secrets::looks_like_password(user) && sensitive::find("", user).is_empty() && !user.contains(':')
    };
    let Some(user) = user.as_literal().filter(is_plain).filter(|_| !password.marked().is_empty()) else {
        return Ok(None);
    };
    let place = Place { what: "the password in the URL", name: "password", is_secret: true, ..place };
    let credential =
        json!({"basic": {"username": user, "password": references.value(place, &decoded(&password))?}});
    cut(url, start, end + 1);
    Ok(Some(credential))
}

/// Moves the first secret of the query to a credential.
fn take_parameter(
    url: &mut Text,
    place: Place<'_>,
    references: &mut References,
) -> Result<Option<Value>, Omission> {
    let marked = url.marked().to_owned();
    let Some(mut start) = marked.find('?').map(|at| at + 1) else { return Ok(None) };
    let found = sensitive::find("", &marked);
    for pair in marked[start..].split('&') {
        let end = start + pair.len();
        if let Some((name, value)) =
            pair.split_once('=').filter(|(name, value)| !name.contains(MARK) && !value.is_empty())
            && found.iter().any(|secret| secret.start < end && secret.end > end - value.len())
            && url.slice(start..end).variables().iter().all(|variable| variable.default.is_none())
            && !value.contains('+')
        {
            let name = &percent_decode_str(name).decode_utf8_lossy().into_owned();
            let place = Place {
                what: &format!("the parameter {} of the URL", quoted(name)),
                name,
                is_secret: true,
                ..place
            };
            let value = references.value(place, &decoded(&url.slice(end - value.len()..end)))?;
            if end < marked.len() {
                cut(url, start, end + 1)
            } else {
                cut(url, start - 1, end)
            }
            return Ok(Some(json!({"query": {"name": name, "value": value}})));
        }
        start = end + 1;
    }
    Ok(None)
}

fn cut(text: &mut Text, start: usize, end: usize) {
    let rest = text.after(end);
    *text = text.slice(0..start);
    text.push(rest);
}
