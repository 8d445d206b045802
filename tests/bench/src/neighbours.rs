//! What a quiet caller sees beside each kind of noisy one.

mod abuses;
mod connection;
mod noise;
mod quiet;

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use url::Url;

pub use self::abuses::Neighbour;
use self::abuses::{ADMIN_KEY, BUSY_SERVER, Callers, HELD_REQUESTS, LOOSE_SERVER, STALLED_SERVERS};
use self::noise::{Endings, Noise};
use self::quiet::Timings;
use crate::client::Client;
use crate::database::Database;
use crate::rig::Rig;
use crate::scenario::{Era, ORDINARY};
use crate::{gateway_file, process, report, stall, stub, tool};

const WARM_UP: Duration = Duration::from_secs(1);
/// The most that a quiet caller's p99 may be, in times its p99 under an ordinary full load.
const TARGET: f64 = 5.0;

struct Row {
    quiet: Timings,
    locks: Option<Timings>,
    noisy: Endings,
    peak_resident_bytes: f64,
    trail_bytes: i64,
}

/// The baseline is always measured. With none `wanted`, so are all the others.
pub async fn measure(
    wanted: &[Neighbour],
    length: Duration,
    rig: &Rig<'_>,
    postgres: &Url,
) -> anyhow::Result<()> {
    let is_wanted =
        |row: &&Neighbour| wanted.is_empty() || wanted.contains(row) || **row == Neighbour::Ordinary;
    let mut rows = Vec::new();
    for &neighbour in Neighbour::value_variants().iter().filter(is_wanted) {
        let title = neighbour.title();
        // Or the roles and records of one row would weigh on the next.
        let database = Database::create(postgres).await?;
        let row = measure_row(neighbour, length, rig, &database).await;
        database.remove().await?;
        let row = row.with_context(|| title.clone())?;
        eprintln!("{title}: p99 {:.1} ms", row.quiet.percentile_ms(99));
        row.quiet.errors.first().inspect(|error| eprintln!("  the quiet caller's first error: {error}"));
        row.noisy.first_refusal.iter().for_each(|refusal| eprintln!("  the first refusal: {refusal}"));
        rows.push((neighbour, row));
    }
    print(&rows, length)
}

async fn measure_row(
    neighbour: Neighbour,
    length: Duration,
    rig: &Rig<'_>,
    database: &Database,
) -> anyhow::Result<Row> {
    let files = HELD_REQUESTS + STALLED_SERVERS * stall::RUNNING + 4096;
    let has_files = neighbour != Neighbour::Requests || process::open_file_limit()? >= files;
    ensure!(has_files, "`ulimit -n` must be at least {files}");
    let noise = Noise::start().await?;
    let config = config(rig, noise.stub_port, &database.url);
    let mut gateway = rig.start_gateway_with(&config, vec![("TOOLGATE_ADMIN_KEY", ADMIN_KEY.into())]).await?;
    gateway.wait_for_tools(rig.token(), 3 + STALLED_SERVERS).await?;

    let issuer = &rig.stub.issuer;
    let callers =
        Callers { port: gateway.port, member: issuer.token(1)?, outsider: issuer.token_of(2, &[])? };
    let abuse = neighbour.prepare(&callers).await?;
    let client = Client::connect(gateway.port, Era::Stateless, rig.token()).await?;
    let call = client.request("tools/call", tool::call_params(tool::SERVER)?).into();
    quiet::call(&call, WARM_UP).await;
    gateway.process.forget_peak()?;
    let trail_before = database.trail_bytes().await?;

    abuse.into_iter().for_each(|abuse| noise.make(abuse));
    let locking = async {
        match neighbour {
            Neighbour::DryRun => quiet::lock(&callers, length).await.map(Some),
            _ => Ok(None),
        }
    };
    let (quiet, locks) = tokio::join!(quiet::call(&call, length), locking);
    report::complaints(&gateway.complaints());
    Ok(Row {
        quiet,
        locks: locks?,
        noisy: noise.endings(),
        peak_resident_bytes: gateway.process.peak_resident_bytes()?,
        trail_bytes: database.trail_bytes().await? - trail_before,
    })
}

/// The quiet caller's server is the benchmark's usual stub, and all others are the noisy caller's own.
fn config(rig: &Rig<'_>, noisy_port: u16, database: &Url) -> Value {
    let server = |name: &str, port: u16, path: &str| json!({"name": name, "mcp": {"url": format!("http://127.0.0.1:{port}{path}/1")}, "timeout": "1h"});
    let answering = [
        server(tool::SERVER, rig.stub.port, stub::PLAIN_PATH),
        server(BUSY_SERVER, noisy_port, stub::PLAIN_PATH),
        server(LOOSE_SERVER, noisy_port, stub::LOOSE_PATH),
    ];
    let stalled =
        (0..STALLED_SERVERS).map(|number| server(&abuses::stalled(number), noisy_port, stub::STALLED_PATH));
    let mut config = gateway_file::of(&ORDINARY, &rig.stub, database);
    config["servers"] = answering.into_iter().chain(stalled).collect();
    config
}

fn print(rows: &[(Neighbour, Row)], length: Duration) -> anyhow::Result<()> {
    let baseline = rows.iter().find(|(neighbour, _)| *neighbour == Neighbour::Ordinary);
    let baseline = baseline.context("there is no baseline")?.1.quiet.percentile_ms(99);
    println!(
        "\n| A quiet caller, beside | Errors | p50 | p99 | Times the baseline | On target | Peak memory | Noisy: served | Refused | Unanswered | Trail |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    for (neighbour, Row { quiet, noisy, peak_resident_bytes, trail_bytes, .. }) in rows {
        let (p99, errors) = (quiet.percentile_ms(99), quiet.errors.len());
        println!(
            "| {} | {:.1}% | {:.1} ms | {p99:.1} ms | {:.1} | {} | {:.0} MB | {} | {} | {} | {:.1} MB |",
            neighbour.title(),
            errors as f64 * 100.0 / quiet.count() as f64,
            quiet.percentile_ms(50),
            p99 / baseline,
            if errors == 0 && p99 <= TARGET * baseline { "yes" } else { "no" },
            peak_resident_bytes / 1e6,
            noisy.served,
            noisy.refused,
            noisy.sent - noisy.served - noisy.refused,
            *trail_bytes as f64 / 1e6,
        );
    }
    let lateness = rows.iter().map(|(_, row)| row.quiet.latest_start).max().unwrap_or_default();
    println!(
        "\nEach row is one run of {} s. No quiet call was sent more than {:.1} ms late.",
        length.as_secs(),
        lateness.as_secs_f64() * 1e3
    );
    for locks in rows.iter().filter_map(|(_, row)| row.locks.as_ref()) {
        let (median, slowest) = (locks.percentile_ms(50), locks.percentile_ms(100));
        println!(
            "During the dry runs a lock took {median:.0} ms; the slowest of {} took {slowest:.0} ms.",
            locks.count()
        );
    }
    Ok(())
}
