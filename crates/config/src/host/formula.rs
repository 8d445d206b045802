//! Working out a reference that has a default, an `env_file` or several parts.

use model::{Formula, Mistake, Secret, Server, Variable};

use super::Host;
use crate::ReadError;
use crate::env_file::variables_in;
use crate::sources::without_line_break;

pub(super) fn compose(host: &Host, formula: &Formula) -> Result<Secret, ReadError> {
    let mut hidden = Vec::new();
    let value = evaluate(host, formula, &mut hidden)?;
    hidden.retain(|part| !part.is_empty());
    Ok(Secret::Composed { value: value.into(), hidden: hidden.into_iter().map(Into::into).collect() })
}

/// Whether it is an `optional` variable that has no value.
pub(super) fn is_absent(host: &Host, secret: &Secret) -> bool {
    let Secret::Formula(formula) = secret else { return false };
    matches!(&**formula, Formula::Variable(variable)
        if variable.optional && variable.default.is_none() && !host.skip_secrets && matches!(look_up(host, variable), Ok(None)))
}

/// A `user:password@` in the URL becomes the credential of a server that has none.
pub(super) fn resolve_url(host: &Host, server: &mut Server) -> Result<(), Mistake> {
    let Some(mcp) = &mut server.mcp else { return Ok(()) };
    let Some(mut url) = mcp.url.reference() else { return Ok(()) };
    host.reveal_setting(&mut url).map_err(|why| Mistake::at("/mcp/url", why))?;
    let login = mcp.url.resolve(&url).map_err(|mistake| mistake.within("/mcp"))?;
    server.credential = server.credential.take().or(login);
    Ok(())
}

fn evaluate(host: &Host, formula: &Formula, hidden: &mut Vec<String>) -> Result<String, ReadError> {
    let variable = match formula {
        Formula::Join { join } => return join.iter().map(|part| value_of(host, part, hidden)).collect(),
        Formula::Variable(variable) => variable,
    };
    let value = match (look_up(host, variable)?, &variable.default, &variable.env_file) {
        (Some(value), default, _) if !value.is_empty() || default.is_none() => value,
        (_, Some(default), _) => return value_of(host, default, hidden),
        (_, None, Some(path)) => return Err(ReadError::NotInFile(variable.env.clone(), host.path(path))),
        (_, None, None) => return Err(ReadError::UnsetVariable(variable.env.clone())),
    };
    if variable.visible {
        // A setting can still hold a secret, as a URL holds a password.
        hidden.extend(secrets::find(&value).into_iter().map(|secret| value[secret.range].to_owned()));
    } else {
        hidden.push(value.clone());
    }
    Ok(value)
}

fn value_of(host: &Host, part: &Secret, hidden: &mut Vec<String>) -> Result<String, ReadError> {
    let mut revealed = part.clone();
    host.reveal_setting(&mut revealed)?;
    if part.reads_host() {
        hidden.extend(revealed.hidden_parts().into_iter().map(Into::into));
    }
    Ok(revealed.value().unwrap_or_default().into())
}

fn look_up(host: &Host, variable: &Variable) -> Result<Option<String>, ReadError> {
    let Some(path) = &variable.env_file else {
        return Ok(std::env::var(&variable.env).ok().map(|value| without_line_break(&value).into()));
    };
    let mut file = Secret::File(path.clone());
    host.reveal(&mut file)?;
    Ok(variables_in(file.value().unwrap_or_default()).remove(&variable.env))
}
