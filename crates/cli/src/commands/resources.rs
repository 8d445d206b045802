//! Servers, roles, profiles, skills and guards: the commands for each, and here what they share.

pub(super) mod apply;
pub(super) mod export;
pub(super) mod guards;
mod history;
mod impact;
mod inspect;
pub(super) mod profiles;
mod report;
mod review;
pub(super) mod roles;
pub(super) mod servers;
pub(super) mod shadow;
pub(super) mod skills;

use anyhow::{Context, ensure};
use bytes::Bytes;
use config::YamlFile;
use control::Applied;
use http::header::{ETAG, IF_MATCH};
use http::{HeaderMap, Method};
use model::ResourceKind;
use serde_json::{Value, json};
use server::{ApplyRequest, Deletion};

use crate::client::{Client, encode};
use crate::confirm::Confirm;
use crate::output::{print, print_json, print_yaml, printable, table};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print one as YAML
    Get {
        /// Its name, as `list` shows it
        name: String,
    },
    /// Change one in your editor, unless someone else changes it meanwhile
    Edit {
        /// Its name, as `list` shows it
        name: String,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Remove one
    #[command(visible_alias = "delete")]
    Remove {
        /// Its name, as `list` shows it
        name: String,
        /// Show what would change and for whom, and remove nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        confirm: Confirm,
    },
}

pub(super) fn path(kind: ResourceKind, name: &str) -> String {
    format!("/admin/v1/{kind}s/{}", encode(name))
}

impl Command {
    pub async fn run(self, client: &Client, kind: ResourceKind, as_json: bool) -> anyhow::Result<()> {
        match self {
            Self::Get { name } => {
                let resource: Value = client.get(&path(kind, &name)).await?;
                if as_json { print_json(&resource) } else { print_yaml(&resource) }
            }
            Self::Edit { name, confirm } => {
                let resource = edit(client, kind, &name, &confirm).await?;
                if as_json {
                    print_json(&resource)
                } else {
                    print(printable(&format!("{kind} {name}: saved")))
                }
            }
            Self::Remove { name, dry_run, confirm } => {
                if dry_run || matches!(kind, ResourceKind::Role | ResourceKind::Server | ResourceKind::Guard)
                {
                    let delete = vec![Deletion { kind, name: name.clone() }];
                    let request = ApplyRequest { delete, dry_run: true, ..ApplyRequest::default() };
                    let planned: Applied = client.post(apply::PATH, &request).await?;
                    if dry_run {
                        if as_json { print_json(&planned) } else { apply::show(&planned) }?;
                        return apply::exit_on_drift(&planned);
                    }
                    planned
                        .impact
                        .iter()
                        .for_each(|effect| eprint!("{}", printable(&impact::describe(effect))));
                    apply::warn(&planned.warnings);
                }
                confirm.ask(&format!("Remove {kind} {name} at {}", client.http.gateway().await?))?;
                let () = client.delete(&path(kind, &name)).await?;
                match as_json {
                    true => print_json(&json!({"name": name, "removed": true})),
                    false => print(printable(&format!("{kind} {name}: removed"))),
                }
            }
        }
    }
}

/// Of roles or profiles.
pub(super) async fn list(client: &Client, kind: ResourceKind, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<Value> = client.list(&format!("/admin/v1/{kind}s")).await?;
    if as_json {
        return print_json(&json!({"items": items}));
    }
    let row = |item: &Value| {
        ["name", "source", "set", "description"]
            .map(|key| model::one_line(item[key].as_str().unwrap_or_default(), 100))
    };
    print(table(["NAME", "SOURCE", "SET", "DESCRIPTION"], items.iter().map(row)))
}

/// A resource without its read-only fields, and the header that writes over just this version of it.
pub(super) async fn read(client: &Client, path: &str) -> anyhow::Result<(Value, HeaderMap)> {
    let reply = client.request(Method::GET, path, HeaderMap::new(), Bytes::new()).await?;
    let condition = HeaderMap::from_iter(reply.headers().get(ETAG).map(|tag| (IF_MATCH, tag.clone())));
    let mut resource: serde_json::Map<_, _> = client.http.json(reply).await?;
    resource.retain(|key, _| !server::READ_ONLY_FIELDS.contains(&key.as_str()));
    Ok((resource.into(), condition))
}

pub(super) async fn write(
    client: &Client,
    path: &str,
    resource: &Value,
    condition: HeaderMap,
) -> anyhow::Result<Value> {
    client.http.json(client.request(Method::PUT, path, condition, resource.to_string().into()).await?).await
}

/// Says what is doubtful in an edited resource, and asks first if it shuts someone out.
async fn check_edit(
    client: &Client,
    kind: ResourceKind,
    name: &str,
    edited: &Value,
    confirm: &Confirm,
) -> anyhow::Result<()> {
    let mut edited = edited.clone();
    if let Some(fields) = edited.as_object_mut() {
        fields.retain(|key, _| !server::READ_ONLY_FIELDS.contains(&key.as_str()));
        fields.insert("name".into(), name.into());
    }
    let planned: Applied =
        client.post(apply::PATH, &json!({format!("{kind}s"): [edited], "dry_run": true})).await?;
    apply::warn(&planned.warnings);
    if planned.hazards.is_empty() { Ok(()) } else { confirm.ask("Save it anyway") }
}

/// As JSON, a header's unquoted `007` or `1.10` would lose its zeros.
fn read_edited(file: &YamlFile) -> anyhow::Result<Value> {
    #[derive(Default, serde::Deserialize)]
    struct WithHeaders {
        headers: Option<model::Headers>,
    }

    let mut edited: Value = file.parse()?;
    if let Some(mut headers) = file.parse::<WithHeaders>()?.headers {
        headers.0.values_mut().for_each(model::Secret::disclose);
        edited["headers"] = json!(headers);
    }
    Ok(edited)
}

async fn edit(client: &Client, kind: ResourceKind, name: &str, confirm: &Confirm) -> anyhow::Result<Value> {
    let path = &path(kind, name);
    let (resource, condition) = read(client, path).await?;
    let draft = tempfile::Builder::new().prefix("toolgate-").suffix(".yaml").tempfile()?.into_temp_path();
    std::fs::write(&draft, serde_saphyr::to_string(&resource)?)?;
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let editor = editor.context("set EDITOR to your editor's command, such as `nano` or `code --wait`")?;
    let mut words = editor.split_whitespace();
    let editing =
        std::process::Command::new(words.next().unwrap_or_default()).args(words).arg(&draft).status();
    ensure!(
        editing.with_context(|| format!("cannot start `{editor}`"))?.success(),
        "`{editor}` failed, so nothing was changed"
    );
    let saving = async {
        let edited = read_edited(&YamlFile::read(&draft)?)?;
        check_edit(client, kind, name, &edited, confirm).await?;
        write(client, path, &edited, condition).await
    };
    match saving.await {
        Ok(saved) => Ok(saved),
        Err(error) => Err(error.context(format!("your edit is kept in {}", draft.keep()?.display()))),
    }
}
