use std::path::PathBuf;

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["docs", "docs/guides", "docs/reference"].map(|folder| repository().join(folder));
    let manual =
        folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let paths = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths
        .chain([repository().join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[tokio::test]
async fn generated_files_are_current() {
    let gateway = Gateway::start("").await;
    let description = Reply::to(gateway.request(reqwest::Method::GET, "/openapi.json")).await.json;
    assert_current("openapi/toolgate.json", &format!("{description:#}\n"));
    for rest in description.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(description.pointer(pointer).is_some(), "nothing is at {pointer}");
    }
    assert_current("toolgate.schema.json", &gateway.setup.run(&["check", "--schema"]).await.success());
}

#[tokio::test]
async fn every_yaml_example_passes_check_and_the_schema() {
    let setup = Setup::new("").await;
    setup.write("billing.yaml", std::fs::read(repository().join("examples/billing.yaml")).unwrap());
    setup.write("skills/release-notes/SKILL.md", skill_md("release-notes", "", ""));
    let schema: Value = serde_json::from_str(&setup.run(&["check", "--schema"]).await.success()).unwrap();
    let mut examples = vec![std::fs::read_to_string(repository().join("examples/toolgate.yaml")).unwrap()];
    examples.extend(pages().iter().flat_map(|(_, page)| blocks(page, "yaml")).map(str::to_owned));
    assert!(examples.len() > 5);
    for example in examples {
        setup.write("toolgate.yaml", &example);
        setup.run(&["check", "--skip-secrets"]).await.success();
        // As editors read it, by YAML 1.2, in which `off` is a word.
        let options = serde_saphyr::options! { strict_booleans: true };
        let parsed: Value = serde_saphyr::from_str_with_options(&example, options).unwrap();
        jsonschema::validate(&schema, &parsed).unwrap_or_else(|error| panic!("{error}\n{example}"));
    }
    assert!(!jsonschema::is_valid(&schema, &json!({"servers": [{"name": "a", "mpc": {}}]})));
}

/// Blocks marked `bash` are run in order, against one gateway for each page: a new one, or the demo's.
#[tokio::test]
async fn every_bash_example_runs() {
    let binaries = PathBuf::from(env!("CARGO_BIN_EXE_toolgate")).parent().unwrap().to_owned();
    let pages: Vec<_> = pages().into_iter().filter(|(_, page)| !blocks(page, "bash").is_empty()).collect();
    assert!(!pages.is_empty());
    for (_, page) in pages {
        let gateway = Setup::new("").await.env("TOOLGATE_ADMIN_KEY", "").launch().await;
        let admin_key = std::fs::read_to_string(gateway.setup.path(".toolgate/admin.key")).unwrap();
        let (mut script, mut demo) = (blocks(&page, "bash").concat(), None);
        if page.contains("The examples use `toolgate demo`") {
            let (_, shown) = demo.insert(start_demo(&gateway.setup.path("")).await);
            script = format!("{}\n{script}", shown.lines().find(|line| line.starts_with("export")).unwrap());
        }
        let mut shell = tokio::process::Command::new("bash");
        shell
            .args(["-euc", &script.replace("http://127.0.0.1:8080", &gateway.url)])
            .current_dir(gateway.setup.path(""));
        shell
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .env("TOOLGATE_DATABASE_URL", gateway.setup.database.url().unwrap_or_default())
            .env("XDG_CONFIG_HOME", gateway.setup.path("config"))
            .env("no_proxy", "*");
        Output::of(shell.env("TOOLGATE_URL", &gateway.url).env("TOOLGATE_TOKEN", admin_key.trim()))
            .await
            .success();
    }
}

#[test]
fn every_relative_link_leads_somewhere() {
    for (path, page) in pages() {
        for target in page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                target.contains("://") || path.parent().unwrap().join(target).exists(),
                "{target} in {}",
                path.display()
            );
        }
    }
}
