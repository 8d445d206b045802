//! `openapi/toolgate.json`, and `routes.md` from it.

use super::markdown::{assert_page_current, one_line, table};
use super::permissions;
use crate::support::*;

const INTRODUCTION: &str = "# Routes

This page lists every HTTP route of the gateway, and who may use it. [openapi/toolgate.json](../../openapi/toolgate.json) has the
parameters and bodies, and a running gateway serves the same description at `/openapi.json`.
";

const ADMIN_API: &str = "These routes need a token for the [admin API](administration.md#the-admin-api). The last column names the callers that a route lets in.
A caller with several roles may use the routes of each.

| Caller | Who that is |
|---|---|
| admin | The caller has the `admin` grant. |
| owner | The caller has the `publish` grant, through the role that owns the server or skill in the request. |
| publisher | The caller has the `publish` grant, but another role owns the server or skill. |
| approver | The caller is in the role that a rule names to approve the held call. |
| auditor | The caller has the `audit` grant. |
| user | The caller has a role that allows tools, and no grant. |";

/// Each has a heading, the starts of its paths and an introduction. A route is in the first that fits.
const GROUPS: [(&str, &[&str], &str); 7] = [
    (
        "MCP",
        &["/mcp"],
        "These routes need an agent's token, and the caller's roles decide which tools it gets. [MCP](mcp.md) describes them.",
    ),
    (
        "Tools over HTTP",
        &["/v1/"],
        "These routes take the same tokens and follow the same roles as `/mcp`. [The HTTP API](http.md) describes them.",
    ),
    (
        "The MCP registry",
        &["/v0.1/"],
        "These routes need no token, and answer only if [the registry](registry.md) is on.",
    ),
    ("The admin API", &["/admin/"], ADMIN_API),
    (
        "Sign-in",
        &["/oauth/", "/.well-known/"],
        "Clients and browsers use these routes to [sign in](sign-in.md), and to connect accounts at backends.",
    ),
    (
        "The console",
        &["/console"],
        "A browser uses these routes. Each page of [the console](console.md) needs the same permission as the API route that does its job.",
    ),
    ("Health and description", &["/"], "These routes need no token."),
];

#[tokio::test]
async fn the_api_description_is_current() {
    let description = description().await;
    assert_current("openapi/toolgate.json", &format!("{description:#}\n"));
    for rest in description.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(description.pointer(pointer).is_some(), "nothing is at {pointer}");
    }
}

#[tokio::test]
async fn the_page_of_routes_and_permissions_is_current() {
    let description = description().await;
    let permitted = permissions::measure(&description).await;
    let mut paths = Vec::from_iter(description["paths"].as_object().unwrap());
    paths.sort_by_key(|(path, _)| *path);
    let mut page = INTRODUCTION.to_owned();
    for (heading, starts, introduction) in GROUPS {
        let mut rows = Vec::new();
        for (path, item) in
            paths.extract_if(.., |(path, _)| starts.iter().any(|start| path.starts_with(start)))
        {
            for (method, operation) in item.as_object().unwrap() {
                let route = format!("{} {path}", method.to_uppercase());
                let summary =
                    operation["summary"].as_str().unwrap_or_else(|| panic!("{route} has no summary"));
                let more = one_line(operation["description"].as_str().unwrap_or_default());
                let mut row = vec![format!("`{route}`"), format!("{summary}. {more}")];
                row.extend(permitted.get(&route).map(|callers| callers.join(", ")));
                rows.push(row);
            }
        }
        let headings = &["Route", "What it does", "Who may use it"][..rows[0].len()];
        page += &format!("\n## {heading}\n\n{introduction}\n\n{}", table(headings, rows));
    }
    assert_page_current(
        "routes.md",
        "the OpenAPI description, and from trying each admin route as each kind of caller",
        &page,
    );
}

async fn description() -> Value {
    let gateway = Gateway::start("").await;
    Reply::to(gateway.request(reqwest::Method::GET, "/openapi.json")).await.json
}
