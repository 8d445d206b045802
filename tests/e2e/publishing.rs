//! `toolgate servers`.

use crate::support::*;

fn write_documents(setup: &Setup) {
    let paths = "/pets: {$ref: 'parts/pets.yaml'}, /broken: {get: {operationId: broken, parameters: [{$ref: '#/gone'}]}}";
    setup.write("apis/pets.yaml", format!("openapi: 3.1.0\npaths: {{{paths}}}"));
    setup.write(
        "apis/parts/pets.yaml",
        "get: {operationId: listPets, summary: List the pets}\ndelete: {operationId: purge}",
    );
}

#[tokio::test]
async fn a_file_is_previewed_with_no_gateway_and_a_folder_is_inspected() {
    let setup = Setup::new("").await;
    write_documents(&setup);
    let add = ["servers", "add", "pets", "--openapi", "apis/pets.yaml", "--dry-run"];
    assert_contains(setup.run(&add).await.failure(), "base_url");
    let shown = setup
        .run(&[&add[..], &["--base-url", "https://pets.internal", "--exclude", "method=DELETE"]].concat())
        .await
        .success();
    let expected = "TOOL      TOKENS  DESCRIPTION\nlistPets  42      List the pets\n\
        skipped broken: `#/gone` points at nothing, at /paths/~1broken/get\n\
        1 tools in about 42 tokens, 1 skipped. Dry run: nothing was added.\n";
    assert_eq!(shown, expected);

    setup.write("apis/other.json", "{}");
    let output = setup.run(&["servers", "inspect", "apis"]).await;
    assert_contains(output.stdout.split_whitespace().collect::<Vec<_>>().join(" "), "pets.yaml 2 1 ");
    assert_contains(output.failure(), "other.json: the OpenAPI document is unusable");
}

#[tokio::test]
async fn servers_are_previewed_added_and_removed() {
    let (api, mcp) =
        (MockRest::start(json!({}), json!({})).await, MockMcp::start(Speaks::Sessions, &["echo"]).await);
    let gateway = Setup::new(ALLOW_ALL).await.env("PETS_TOKEN", "pets-secret").start().await;
    write_documents(&gateway.setup);
    let preview =
        gateway.cli(&["servers", "add", "m", "--mcp", &mcp.url, "--dry-run", "--json"]).await.success();
    assert_includes(
        &preview.parse::<Value>().unwrap()["tools"][0],
        json!({"name": "echo", "definition": {"name": "m__echo"}}),
    );
    assert!(gateway.items("servers").await.is_empty());

    let add = [
        "servers",
        "add",
        "pets",
        "--openapi",
        "apis/pets.yaml",
        "--base-url",
        &api.url,
        "--bearer-env",
        "PETS_TOKEN",
    ];
    assert_contains(gateway.cli(&add).await.success(), "added, with 2 tools");
    assert_eq!(gateway.agent().await.call("pets__listPets", "{}").await.kind(), "ok");
    assert_eq!(api.last().headers["authorization"], "Bearer pets-secret");
    assert_contains(
        gateway.cli(&["servers", "add", "pets", "--mcp", &mcp.url]).await.failure(),
        "exists already",
    );
    gateway.cli(&["servers", "remove", "pets"]).await.success();
    assert!(gateway.items("servers").await.is_empty());
}
