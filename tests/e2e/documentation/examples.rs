use std::path::{Path, PathBuf};

use super::markdown::{Document, files, one_line};
use crate::support::*;

fn pages() -> Vec<Document> {
    files("md")
        .into_iter()
        .filter(|page| page.path.starts_with("docs") || page.path == Path::new("README.md"))
        .collect()
}

/// These pages need real peers, so the interop tests follow them from start to end.
fn is_walkthrough(page: &Document) -> bool {
    ["docs/tutorial.md", "docs/troubleshooting.md", "docs/guides"]
        .iter()
        .any(|path| page.path.starts_with(path))
}

/// A walkthrough also shows other programs' files, and parts that need the files of an earlier step.
fn is_whole_configuration(block: &str, schema: &Value) -> bool {
    let Ok(Value::Object(keys)) = serde_saphyr::from_str(block) else { return false };
    let entries = |key| keys.get(key).and_then(Value::as_array).into_iter().flatten();
    let paths = entries("servers")
        .map(|server| &server["rest"]["openapi"])
        .chain(entries("skills").map(|skill| &skill["path"]));
    keys.keys().all(|key| schema["properties"].get(key).is_some())
        && paths.filter_map(Value::as_str).all(|path| path.contains("://"))
}

#[tokio::test]
async fn every_yaml_example_passes_check_and_the_schema() {
    let setup = Setup::new("").await;
    setup.write("billing.yaml", std::fs::read(repository().join("examples/billing.yaml")).unwrap());
    setup.write("skills/release-notes/SKILL.md", skill_md("release-notes", "", ""));
    let schema: Value = serde_json::from_str(&setup.run(&["check", "--schema"]).await.success()).unwrap();
    let mut examples = vec![std::fs::read_to_string(repository().join("examples/toolgate.yaml")).unwrap()];
    for page in pages() {
        let blocks = page.blocks("yaml").into_iter();
        examples
            .extend(blocks.filter(|block| !is_walkthrough(&page) || is_whole_configuration(block, &schema)));
    }
    assert!(examples.len() > 5);
    for example in examples {
        setup.write("toolgate.yaml", &example);
        let checked = setup.run(&["check", "--skip-secrets"]).await;
        assert_eq!(checked.code, Some(0), "{}\n{example}", checked.stderr);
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
    let pages: Vec<_> =
        pages().into_iter().filter(|page| !is_walkthrough(page) && !page.blocks("bash").is_empty()).collect();
    assert!(!pages.is_empty());
    for page in pages {
        println!("running {}", page.path.display());
        let gateway = Setup::new("").await.env("TOOLGATE_ADMIN_KEY", "").launch().await;
        let admin_key = std::fs::read_to_string(gateway.setup.path(".toolgate/admin.key")).unwrap();
        let (mut script, mut demo) = (page.blocks("bash").concat(), None);
        if one_line(&page.text).contains("The examples use `toolgate demo`") {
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
