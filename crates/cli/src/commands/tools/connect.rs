use std::time::Duration;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use model::{McpClient, Name, Route, WebUrl};

use crate::client::{Address, ClientArgs, HttpClient};
use crate::output::{print, remark};

/// The command also works where the gateway is out of reach.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Connect {
    /// The MCP client to set up
    #[arg(value_name = "CLIENT", value_parser = PossibleValuesParser::new(McpClient::EACH.iter().map(|client| client.as_str())).try_map(|name| name.parse::<McpClient>()))]
    mcp_client: McpClient,
    /// Offer only this profile [default: `full` for a client that searches tools itself]
    #[arg(long)]
    profile: Option<Name>,
    /// Have it start `toolgate stdio`, which uses your login here
    #[arg(long)]
    stdio: bool,
    /// Have it send the token in this variable, in place of signing in
    #[arg(long, value_name = "VARIABLE", conflicts_with = "stdio")]
    token_env: Option<Name>,
    #[command(flatten)]
    client: ClientArgs,
}

impl Connect {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, (address, saved)) = (self.mcp_client, self.client.locate()?);
        let path = self.profile.map_or(client.path().into(), |profile| format!("/mcp/profiles/{profile}"));
        let token_variable = self.token_env.as_ref().map(Name::as_str);
        ensure!(
            token_variable.is_none() || !client.needs_stdio(),
            "{client} takes no token from a variable; leave --token-env out"
        );
        let (text, next) = if self.stdio || client.needs_stdio() {
            let profile = path.strip_prefix("/mcp/profiles/").map(|profile| ["--profile", profile]);
            let [option, gateway] = self.client.repeated()?;
            let words = ["stdio", &option, &gateway].into_iter().chain(profile.into_iter().flatten());
            // A desktop application has its own PATH.
            let (program, arguments) = (std::env::current_exe()?, Vec::from_iter(words.map(String::from)));
            let next =
                if saved.is_some() { "restart it".into() } else { format!("run `toolgate login {gateway}`") };
            (
                client.configuration(&Route::Stdio {
                    command: &program.to_string_lossy(),
                    arguments: &arguments,
                }),
                next,
            )
        } else {
            let url = format!("{}{path}", gateway_at(address, &self.client).await?.without_trailing_slash());
            let next = token_variable
                .map_or(client.sign_in().into(), |name| format!("start it with a token in {name}"));
            (client.configuration(&Route::Http { url: &url, token_variable }), next)
        };
        print(text)?;
        remark(&format!("Add this to {}. Then {next}.", client.file()));
        Ok(())
    }
}

async fn gateway_at(address: Address, options: &ClientArgs) -> anyhow::Result<WebUrl> {
    if address.longer().is_empty() {
        return Ok(address.likeliest().clone());
    }
    let http = HttpClient::new(address, options.ca_bundle())?;
    if let Ok(Ok(url)) = tokio::time::timeout(PATIENCE, http.gateway()).await {
        return Ok(url.clone());
    }
    remark(&format!(
        "warning: the gateway could not be asked, so its own address is taken to be {}",
        http.url
    ));
    Ok(http.url.clone())
}
