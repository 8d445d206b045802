//! Serving `/mcp/` as `/mcp`. A redirect would not do, since some clients drop their token or their body at one.

use axum::extract::Request;
use axum::http::Uri;

/// Call it before the route is chosen.
pub(crate) fn ignore_trailing_slash(request: &mut Request) {
    if let Some(uri) = without_slash(request.uri()) {
        *request.uri_mut() = uri;
    }
}

fn without_slash(uri: &Uri) -> Option<Uri> {
    let path = uri.path().strip_suffix('/')?;
    let endpoint = path.strip_prefix(web::RESOURCE_METADATA).unwrap_or(path);
    if endpoint != "/mcp" && !endpoint.starts_with("/mcp/") {
        return None;
    }
    crate::prefix::with_path(uri, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mcp_endpoints_and_their_metadata_lose_the_slash() {
        for (sent, served) in [
            ("/mcp/", Some("/mcp")),
            ("/mcp/servers/git/?a=/", Some("/mcp/servers/git?a=/")),
            ("/.well-known/oauth-protected-resource/mcp/", Some("/.well-known/oauth-protected-resource/mcp")),
            ("/mcp", None),
            ("/mcpx/", None),
            ("/console/", None),
        ] {
            assert_eq!(without_slash(&Uri::from_static(sent)), served.map(Uri::from_static));
        }
    }
}
