use crate::checked::checked_string;
use crate::clip;

checked_string!(
    /// A server's name: up to 32 of `a-z`, `0-9` and `-`.
    #[schema(value_type = String, pattern = "^[a-z0-9-]{1,32}$")]
    ServerName,
    check_server_name
);

checked_string!(
    /// The name of a role, an issuer or a service.
    #[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
    Name,
    check_name
);

/// No underscore, so that `server__tool` can't mean two servers.
pub(crate) fn is_server_character(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-'
}

fn check_server_name(text: &str) -> Result<(), String> {
    if (1..=32).contains(&text.len()) && text.bytes().all(is_server_character) {
        return Ok(());
    }
    Err(format!("`{}` is not a server name: use 1 to 32 of a-z, 0-9 and -", clip(text, 80)))
}

pub(crate) fn check_name(text: &str) -> Result<(), String> {
    let legal = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if legal && text.len() <= 64 && text.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(format!(
        "`{}` is not a name: use 1 to 64 letters, digits, `.`, `_` and `-`, starting with a letter or digit",
        clip(text, 80)
    ))
}
