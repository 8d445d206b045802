//! `toolgate run`: a script from a file, run at the gateway.

use std::path::PathBuf;

use anyhow::Context;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use serde_json::value::RawValue;

use super::call::outcome;
use crate::client::ClientArgs;
use crate::output::remark;

#[derive(clap::Args)]
pub struct Run {
    /// The body of an async JavaScript function, or - for standard input
    file: PathBuf,
    /// A JSON object, which the code reads as `args`
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Print the whole MCP result
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

impl Run {
    pub async fn run(self) -> anyhow::Result<()> {
        let args = self.args.map(RawValue::from_string).transpose();
        let args = args.map_err(|error| crate::Misuse(format!("--args is not JSON: {error}")))?;
        let code = match self.file.to_str() {
            Some("-") => std::io::read_to_string(std::io::stdin()).context("cannot read standard input")?,
            _ => config::read_text(&self.file, 1024 * 1024)?,
        };
        let (client, body) = (self.client.connect()?, serde_json::to_vec(&server::Script { code, args })?);
        let headers =
            HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"))]);
        let running = async {
            let reply = client.request(Method::POST, "/v1/scripts", headers, body.into()).await?;
            outcome::receive(&client.http, reply).await
        };
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => {
                remark("Stopped the script. The audit trail has the calls that it had made.");
                Err(crate::Exit::INTERRUPTED.into())
            }
            result = running => outcome::show(&result?, self.json),
        }
    }
}
