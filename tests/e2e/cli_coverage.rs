//! A new admin route fails here until some command uses it.

use crate::support::*;

const ROLES: &str = "roles: [{name: r, members: [service:agent], rules: [{allow: ['*/*']}, {require_approval: ['*/*'], by: r}]}]";
const COMMANDS: &str = "
apply -f all.yaml; export; status; overview; probe x; whoami
servers add y --mcp MCP --dry-run; servers list; servers edit x; servers accept x; servers history x; servers usage x
roles list; roles edit x; roles explain service:a x/get; roles who-can x/get; roles report
profiles list; profiles edit x
guards list; guards edit x; shadow list; shadow enforce guard:x; history list service:a; history clear service:a
skills list --managed; skills accept x; skills history x; skills rollback x 1
approvals list; approvals show 1; approvals approve 1; approvals refuse 1 --reason no
locks add writes; locks list; locks remove 1; keys create a; keys list; keys revoke 1
grants list; grants revoke service:a; grants revoke 1; connections remove user:corp/u1 wiki; connections remove user:corp/u1
audit query; audit stats; audit export; audit status
servers remove x; roles remove x; profiles remove x; guards remove x; skills remove x";

#[tokio::test]
async fn every_admin_route_has_a_command() {
    let (backend, gateway) = (MockMcp::start(Speaks::Stateless, &["get"]).await, Gateway::start(ROLES).await);
    let all = json!({"servers": [{"name": "x", "mcp": {"url": backend.url}}], "roles": [{"name": "x"}], "profiles": [{"name": "x"}], "skills": [skill("x", "")],
        "guards": [{"name": "x", "detect": ["secret"], "action": "mask", "mode": "shadow"}]});
    gateway.setup.write("all.yaml", all.to_string());
    let (relay, admin) = (Relay::start(&gateway).await, gateway.bearer(ADMIN_KEY));
    let command = |words: &str| {
        let mut command = gateway.command_as(&admin, &Vec::from_iter(words.split_whitespace()));
        command.env("TOOLGATE_URL", &relay.url).env("VISUAL", "true");
        command
    };
    for words in COMMANDS.replace("MCP", &backend.url).trim().split([';', '\n']) {
        let output = Output::of(&mut command(words)).await;
        assert!(matches!(output.code, Some(0 | 1)), "{words}: {output:?}");
    }
    let mut tail = command("audit tail --since 1h").stdout(std::process::Stdio::piped()).spawn().unwrap();
    drop(tail.stdout.take());
    assert!(tail.wait().await.unwrap().success());

    let seen = relay.take();
    let is_used = |route: &str| {
        let steps = || route.split('/');
        let fits = |request: &str| {
            request.split('/').count() == steps().count()
                && request.split('/').zip(steps()).all(|(one, step)| one == step || step.starts_with('{'))
        };
        seen.iter().any(|(request, _)| fits(request))
    };
    let description = Reply::to(gateway.request(reqwest::Method::GET, "/openapi.json")).await.json;
    let admin_paths =
        description["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/admin/"));
    let routes = admin_paths.flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    // These two take a real sign-in, so `cli_login` and `connections` run their commands.
    let elsewhere = ["DELETE /admin/v1/connections/{id}", "GET /admin/v1/me"];
    assert_eq!(
        Vec::from_iter(routes.filter(|route| !is_used(route) && !elsewhere.contains(&route.as_str()))),
        [""; 0]
    );
}
