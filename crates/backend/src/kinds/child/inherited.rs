//! What a child gets of the gateway's environment, the rest of which holds the gateway's own secrets.
//!
//! Names match in either case, as proxies' and npm's do.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use model::{Secret, Server};
use percent_encoding::percent_decode_str;

const PLAIN: &str = "PATH LANG SYSTEMROOT NO_PROXY DENO_TLS_CA_STORE NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA \
    NPM_CONFIG_NOPROXY NPM_CONFIG_STRICT_SSL PIP_NO_INDEX PIP_TRUSTED_HOST UV_INDEX_STRATEGY UV_INSECURE_HOST \
    UV_NATIVE_TLS UV_SYSTEM_CERTS";
/// These name certificates or settings, which the child must be able to read.
const FILES: &str = "AWS_CA_BUNDLE CARGO_HTTP_CAINFO CURL_CA_BUNDLE DENO_CERT GIT_SSL_CAINFO GIT_SSL_CAPATH \
    GRPC_DEFAULT_SSL_ROOTS_FILE_PATH HTTPLIB2_CA_CERTS NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS NPM_CONFIG_CAFILE \
    NPM_CONFIG_GLOBALCONFIG NPM_CONFIG_USERCONFIG PIP_CERT PIP_CONFIG_FILE REQUESTS_CA_BUNDLE SSL_CERT_DIR \
    SSL_CERT_FILE UV_CONFIG_FILE";
/// These name proxies and registries, whose URLs may hold a password.
const ADDRESSES: &str = "ALL_PROXY HTTP_PROXY HTTPS_PROXY COREPACK_NPM_REGISTRY NPM_CONFIG_HTTPS_PROXY \
    NPM_CONFIG_PROXY NPM_CONFIG_REGISTRY PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_INDEX_URL PIP_PROXY UV_DEFAULT_INDEX \
    UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INDEX UV_INDEX_URL UV_PYTHON_INSTALL_MIRROR";

#[derive(PartialEq)]
enum Kind {
    Plain,
    Files,
    Addresses,
    Password,
}

fn kind_of(name: &OsStr) -> Option<Kind> {
    let name = name.to_str()?.to_ascii_uppercase();
    let is_in = |list: &str| list.split(' ').any(|listed| listed == name);
    let is_like = |start, end| name.starts_with(start) && name.ends_with(end);
    Some(match () {
        () if is_in(PLAIN) || is_like("UV_INDEX_", "_USERNAME") => Kind::Plain,
        () if is_in(FILES) => Kind::Files,
        () if is_in(ADDRESSES) || is_like("NPM_CONFIG_@", ":REGISTRY") => Kind::Addresses,
        () if is_like("UV_INDEX_", "_PASSWORD") => Kind::Password,
        () => return None,
    })
}

pub(super) fn variables() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter_map(|(name, value)| {
        if kind_of(&name)? != Kind::Files {
            return Some((name, value));
        }
        // The child runs in another folder than the gateway.
        let paths = std::env::split_paths(&value).map(|path| std::path::absolute(&path).unwrap_or(path));
        Some((name, std::env::join_paths(paths).ok()?))
    })
}

/// The gateway's variables, and then those of a server's `env`.
fn with_given(env: &BTreeMap<String, Secret>) -> impl Iterator<Item = (OsString, OsString)> {
    variables().chain(env.iter().filter_map(|(name, secret)| Some((name.into(), secret.value()?.into()))))
}

/// The certificates and settings that a child's variables name.
pub(super) fn files(env: &BTreeMap<String, Secret>) -> Vec<PathBuf> {
    let lists = with_given(env).filter(|(name, _)| kind_of(name) == Some(Kind::Files));
    lists.flat_map(|(_, list)| Vec::from_iter(std::env::split_paths(&list))).collect()
}

/// The passwords of proxies and registries that this server's processes are given.
pub(crate) fn passwords(server: &Server) -> Vec<String> {
    let envs =
        server.stdio.iter().map(|stdio| &stdio.env).chain(server.command.iter().map(|command| &command.env));
    let of_variable = |(name, value): (OsString, OsString)| match (kind_of(&name), value.to_str()) {
        (Some(Kind::Addresses), Some(list)) => list.split_whitespace().flat_map(passwords_in).collect(),
        (Some(Kind::Password), Some(password)) => vec![password.into()],
        _ => Vec::new(),
    };
    envs.flat_map(with_given).flat_map(of_variable).filter(|password| !password.is_empty()).collect()
}

/// No URL parser is used, since programs take what those refuse: a proxy without a scheme, or a bare `#` or `/`.
fn passwords_in(address: &str) -> Vec<String> {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let Some((login, _)) = address.rsplit_once('@') else { return Vec::new() };
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match login.split_once(':').filter(|(_, password)| !password.is_empty()) {
        // A short password is hidden only where it stands out, as it does between these marks.
        Some((_, password)) => {
            let in_place = (password.len() < 8).then(|| format!("{login}@"));
            [password.into(), decode(password), STANDARD.encode(decode(login))]
                .into_iter()
                .chain(in_place)
                .collect()
        }
        None if login.contains('/') => Vec::new(),
        // A registry's token often stands alone.
        None => vec![login.trim_end_matches(':').into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_however_the_address_is_written() {
        for (address, expected) in [
            ("http://me:p%40ssword@proxy:3128", Some("p@ssword")),
            ("me:pass/w#rd@proxy:3128", Some("pass/w#rd")),
            ("internal=https://a-token@registry/simple", Some("a-token")),
            ("http://me:pw@proxy", Some("me:pw@")),
            ("https://registry/@scope", None),
            ("http://proxy:3128", None),
        ] {
            let found = passwords_in(address);
            assert!(
                expected.map_or(found.is_empty(), |one| found.contains(&one.into())),
                "{address}: {found:?}"
            );
        }
    }
}
