use std::io::{ErrorKind, IsTerminal, Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

use super::PATH;
use super::filters::Filters;
use crate::client::{Client, ClientArgs};
use crate::output::printable;
use crate::progress::Progress;

#[derive(clap::Args)]
pub(super) struct Export {
    /// Only JSON Lines can be verified [default: csv if --output ends in .csv, and else jsonl]
    #[arg(long, value_parser = ["jsonl", "csv"])]
    format: Option<String>,
    /// Write here, and only if the export is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    client: ClientArgs,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let is_csv = self
            .output
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|end| end.eq_ignore_ascii_case("csv"));
        let format = self.format.as_deref().unwrap_or(if is_csv { "csv" } else { "jsonl" });
        let (client, path) =
            (self.client.connect()?, format!("{PATH}/export{}format={format}", self.filters.query()));
        let Some(output) = self.output.filter(|output| output != Path::new("-")) else {
            return match copy(&client, &path, &mut stdout(), stdout().is_terminal()).await {
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|error: &std::io::Error| error.kind() == ErrorKind::BrokenPipe) =>
                {
                    Ok(())
                }
                outcome => outcome,
            };
        };
        let unwritable = || format!("cannot write {}", output.display());
        let mut file = NamedTempFile::new_in(output.parent().unwrap_or(&output)).with_context(unwritable)?;
        copy(&client, &path, &mut file, false).await?;
        file.persist(&output).map(drop).with_context(unwritable)
    }
}

async fn copy(client: &Client, path: &str, out: &mut impl Write, is_terminal: bool) -> anyhow::Result<()> {
    let (mut progress, mut bytes) = (Progress::new("MB"), 0);
    let write = |piece: &[u8]| {
        if is_terminal {
            return Ok(
                out.write_all(printable(&String::from_utf8_lossy(piece).replace("\r\n", "\n")).as_bytes())?
            );
        }
        bytes += piece.len() as u64;
        progress.show(bytes / 1_000_000);
        Ok(out.write_all(piece)?)
    };
    client.download(path, write).await?;
    Ok(out.flush()?)
}
