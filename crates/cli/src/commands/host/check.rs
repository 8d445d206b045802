use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use catalog::{KnownItems, Preview};
use config::{ConfigArg, Host, Loaded, json_schema};
use model::{Credential, Mistake, ResourceKind, Secret};
use server::Certificate;

use crate::output::{print, printable};

#[derive(clap::Args)]
pub struct Check {
    /// The file, if not given as --config
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArg,
    /// Read no `env` or `file` secret and no TLS key, and look for no program, as in a pipeline that has none
    #[arg(long)]
    skip_secrets: bool,
    /// Print the file's JSON Schema instead
    #[arg(long)]
    schema: bool,
}

impl Check {
    pub async fn run(self) -> anyhow::Result<()> {
        if self.schema {
            return print(json_schema());
        }
        let file = ConfigArg { config: self.file.or(self.config.config) }.file()?;
        ensure!(!file.path.as_os_str().is_empty(), "there is no toolgate.yaml here; name the file to check");
        let mut host = Host::beside(&file);
        host.skip_secrets = self.skip_secrets;
        let loaded = Loaded::new(&host, file)?;
        let Loaded { file, config, resources, .. } = &loaded;

        let mut warnings = loaded.warnings();
        for (pointer, server) in
            resources.iter().filter_map(|(pointer, resource)| Some((pointer, resource.as_server()?)))
        {
            let at =
                |key: &str, message: String| file.locate(Mistake::at(format!("{pointer}/{key}"), message));
            for (key, _) in
                server.secrets().filter(|(_, secret)| **secret == Secret::Redacted && !self.skip_secrets)
            {
                warnings.push(
                    at(&key, "only `apply` can keep a stored secret; `serve` needs the value".into())
                        .to_string(),
                );
            }
            if let Some(Credential::TokenExchange(exchange) | Credential::OnBehalfOf(exchange)) =
                &server.credential
                && !config.issuers.iter().any(|issuer| issuer.name == exchange.issuer)
            {
                warnings.push(
                    at("credential", format!("this file has no issuer `{}`", exchange.issuer)).to_string(),
                );
            }
            if server.is_self_described() {
                let key = server.kind().map_err(|mistake| file.locate(mistake.within(pointer)))?.key();
                let preview = Preview::offline(server, config.tool_name_length);
                for tool in preview.map_err(|mistake| file.locate(mistake.within(pointer)))?.skipped {
                    warnings.push(
                        at(key, format!("tool `{}` is skipped: {}", tool.name, tool.reason)).to_string(),
                    );
                }
            }
        }
        let known = KnownItems::offline(resources.iter().map(|(_, resource)| resource));
        let roles = || resources.iter().filter_map(|(_, resource)| Some(resource.as_role()?.name.as_str()));
        for (pointer, resource) in resources {
            // The role may be in the database, so only a likely slip is worth a word.
            if let Some(owner) = resource.owner().filter(|owner| roles().all(|role| role != owner.as_str()))
                && let Some(nearest) = model::nearest(owner.as_str(), roles())
            {
                let doubt = format!("this file has no role `{owner}`; the nearest is `{nearest}`");
                warnings.push(file.locate(Mistake::at(format!("{pointer}/owner"), doubt)).to_string());
            }
            for idle in known.idle_in(resource) {
                let located = file.locate(idle.mistake.within(pointer));
                ensure!(!idle.is_slip, located);
                warnings.push(located.to_string());
            }
            // A server that is stored is not known here, so only what nearly matches is a doubt.
            let misspelt = known.idle_allows_in(resource).into_iter().filter(|(_, is_near)| *is_near);
            warnings.extend(misspelt.map(|(mistake, _)| file.locate(mistake.within(pointer)).to_string()));
        }
        if !self.skip_secrets {
            Certificate::load(config.tls.files()).await?;
            egress::Egress::new(&config.egress, &[config.listen]).map_err(|why| anyhow!(why))?;
        }
        warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
        let count = |kind| resources.iter().filter(|(_, resource)| resource.kind() == kind).count();
        print(format_args!(
            "{} is valid. Issuers: {}, servers: {}, roles: {}, profiles: {}, skills: {}, guards: {}.",
            file.path.display(),
            config.issuers.len(),
            count(ResourceKind::Server),
            count(ResourceKind::Role),
            count(ResourceKind::Profile),
            count(ResourceKind::Skill),
            count(ResourceKind::Guard),
        ))
    }
}
