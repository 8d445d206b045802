use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use audit::{Checkpoint, ExportEntry, Failure, PublicKey, Signed, Summary, Verifier};
use config::ConfigArg;
use config::root_keys::open_existing;
use model::When;
use serde_json::{Value, json};
use store::Store;

use crate::Exit;
use crate::output::{print, print_json, printable, time};
use crate::progress::Progress;

/// The record of a change holds the resource twice, and an admin request may be 64 MiB.
const MAX_LINE_BYTES: u64 = 160 * 1024 * 1024;

#[derive(clap::Args)]
pub(super) struct Verify {
    /// An export in JSON Lines, or - for standard input [default: the database]
    #[arg(value_name = "EXPORT", requires = "key")]
    export: Option<PathBuf>,
    /// A public key to trust, as `toolgate audit status` shows it. May be repeated [default: those under the master key]
    #[arg(long, value_delimiter = ',')]
    key: Vec<PublicKey>,
    /// A file with checkpoints that were kept elsewhere: the gateway's log, the sink's lines, or an earlier export
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// Verify the database only from this time on
    #[arg(long, value_name = "TIME", conflicts_with = "export")]
    since: Option<When>,
    #[command(flatten)]
    file: ConfigArg,
}

impl Verify {
    pub async fn run(self, as_json: bool) -> anyhow::Result<()> {
        let error = match self.verify().await {
            Ok(summary) if as_json => return print_json(&json!({"verified": true, "summary": summary})),
            Ok(summary) => return print(describe(&summary)),
            Err(error) => error,
        };
        let Some(Failure::Tampered(problem)) = error.downcast_ref() else {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            return Err(Exit(2).into());
        };
        match as_json {
            true => print_json(&json!({"verified": false, "problem": problem}))?,
            false => print(printable(&format!("NOT VERIFIED: {problem}.")))?,
        }
        Err(Exit(1).into())
    }

    async fn verify(&self) -> anyhow::Result<Summary> {
        let mut progress = Progress::new("records");
        if let Some(export) = &self.export {
            let mut verifier = self.verifier(self.key.clone())?;
            each_line(export, |line| {
                verifier.check(&ExportEntry::parse(line).map_err(|why| verifier.unreadable(&why))?)?;
                progress.show(verifier.records());
                Ok(())
            })?;
            return Ok(verifier.finish()?);
        }
        let config = self.file.settings()?;
        let (store, vault) = match self.key.is_empty() {
            true => open_existing(&config).await.map(|(store, vault)| (store, Some(vault)))?,
            false => (Store::open_as_it_is(&config.database()?).await?, None),
        };
        let audit_signer = vault.as_ref().map(|vault| &**vault.audit_signer());
        let verifier =
            self.verifier(audit_signer.map_or(self.key.clone(), audit::AuditSigner::public_keys))?;
        Ok(audit::inspect(&store, verifier, audit_signer, self.since.map(|since| since.0), |count| {
            progress.show(count)
        })
        .await?)
    }

    fn verifier(&self, keys: Vec<PublicKey>) -> anyhow::Result<Verifier> {
        let mut verifier = Verifier::new(keys);
        for path in &self.checkpoint {
            let mut is_found = false;
            each_line(path, |line| {
                let Some(checkpoint) = checkpoint_in(line) else { return Ok(()) };
                is_found = true;
                verifier.witness(&checkpoint)
            })?;
            ensure!(is_found, "no line of {} is a checkpoint in JSON", path.display());
        }
        Ok(verifier)
    }
}

/// As the log has it, or the sink in either format. A log collector may have put its own words first.
fn checkpoint_in(line: &[u8]) -> Option<Signed<Checkpoint>> {
    let line = std::str::from_utf8(line).ok().filter(|line| line.contains("\"signature\""))?;
    let line: Value = serde_json::from_str(&line[line.find('{')?..]).ok()?;
    // Not from within a record, whose arguments anyone can write.
    ["", "/checkpoint", "/event/checkpoint"]
        .iter()
        .find_map(|place| serde_json::from_value(line.pointer(place)?.clone()).ok())
}

/// But for blank ones.
fn each_line(path: &Path, mut take: impl FnMut(&[u8]) -> Result<(), Failure>) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let file: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path).with_context(unreadable)?),
    };
    let decoded =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 20, decoded), Vec::new());
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).with_context(unreadable)? > 0 {
        if !line.trim_ascii().is_empty() {
            take(&line)?;
        }
        line.clear();
    }
    Ok(())
}

fn describe(summary: &Summary) -> String {
    let Summary { records, erased, first_sequence, last_sequence, witnessed, unsealed, .. } = summary;
    let mut lines = vec![match summary.last_checkpoint_at.filter(|_| last_sequence >= first_sequence) {
        Some(at) => format!(
            "Verified: {records} records, from place {first_sequence} to {last_sequence} in the chain, last signed at {}.",
            time(at)
        ),
        None => "Verified: no records.".into(),
    }];
    lines.extend(period(summary));
    lines.extend(summary.pruned_before.map(|cut| format!("Records from before {} were pruned.", time(cut))));
    lines.extend((*erased > 0).then(|| format!("Records whose arguments were erased, on record: {erased}.")));
    lines.extend(
        (*unsealed > 0).then(|| format!("Records that are running or too new for the chain: {unsealed}.")),
    );
    lines.push(match witnessed {
        0 => "Only a checkpoint that was kept elsewhere shows that the chain's end is not cut off: see --checkpoint.".into(),
        count => format!("Outside checkpoints that it leads through: {count}."),
    });
    lines.join("\n")
}

fn period(&Summary { since, until, exported_at, .. }: &Summary) -> Vec<String> {
    if let Some(made) = exported_at.filter(|made| since >= Some(*made)) {
        return vec![format!(
            "This covers no time: it was exported at {}, before its period began.",
            time(made)
        )];
    }
    let cause = if until == exported_at { ", when the export was made" } else { "" };
    let start = since.map(|since| format!("This covers the time from {}.", time(since)));
    let end = until.map(|until| format!("This covers the time before {}{cause}.", time(until)));
    start.into_iter().chain(end).collect()
}
