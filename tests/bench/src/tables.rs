//! The main benchmark: each table of scenarios, the noisy neighbours, and the time to start.

use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use http::Method;

use crate::Length;
use crate::client::Request;
use crate::database::Database;
use crate::neighbours::{self, Neighbour};
use crate::report;
use crate::rig::Rig;
use crate::scenario::{ORDINARY, Scenario, TABLES, Table};

const NEIGHBOURS: &str = "neighbours";
const START: &str = "start";
const STARTS: usize = 11;

#[derive(clap::Args)]
#[group(id = "tables")]
pub struct Flags {
    /// Only these parts
    #[arg(long, value_name = "PART", value_delimiter = ',', value_parser = parts())]
    only: Vec<String>,
    /// Of the neighbours, only these and the baseline
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    beside: Vec<Neighbour>,
}

fn parts() -> PossibleValuesParser {
    PossibleValuesParser::new(TABLES.iter().map(|table| table.name).chain([NEIGHBOURS, START]))
}

pub async fn measure(
    flags: &Flags,
    length: Length,
    rig: &mut Rig<'_>,
    database: &Database,
) -> anyhow::Result<()> {
    let is_wanted = |part: &str| flags.only.is_empty() || flags.only.iter().any(|wanted| wanted == part);
    for table in TABLES.iter().filter(|table| is_wanted(table.name)) {
        measure_table(table, length, rig, database).await?;
    }
    if is_wanted(NEIGHBOURS) {
        // One long run, since a p99 needs many calls at a quiet pace.
        neighbours::measure(&flags.beside, Duration::from_secs(3 * length.seconds), rig, &database.url)
            .await?;
    }
    if is_wanted(START) {
        measure_start(rig).await?;
    }
    // Those rows have databases of their own, so no gateway has used this one.
    if flags.only == [NEIGHBOURS] {
        return Ok(());
    }
    let trail = database.audit_trail(&rig.stub.calls_from_gateway(), &rig.calls_to_stalled_server()).await?;
    report::audit(&trail);
    trail.check()
}

async fn measure_table(
    table: &Table,
    length: Length,
    rig: &mut Rig<'_>,
    database: &Database,
) -> anyhow::Result<()> {
    let (mut rows, mut commits) =
        (Vec::from_iter(table.rows.iter().map(|row| (row.name, Vec::new()))), Vec::new());
    for round in 0..length.rounds {
        // Each round starts one further on, so no scenario always meets the smallest audit tables.
        for index in (0..table.rows.len()).map(|turn| (round as usize + turn) % table.rows.len()) {
            let sample = rig.run(&table.rows[index], length.seconds).await?;
            report::progress(round + 1, rows[index].0, &sample);
            rows[index].1.push(sample);
        }
        if table.rows[0].connections == 1 {
            commits.push(database.commit_us().await?);
        }
    }
    report::figures(table.name, &rows);
    if !commits.is_empty() {
        println!("\nA commit of one small row takes {:.0} µs.", report::median(commits));
    }
    Ok(())
}

/// This leaves the stub down, so it comes last.
async fn measure_start(rig: &Rig<'_>) -> anyhow::Result<()> {
    let scenario = Scenario { tools: 10_000, ..ORDINARY };
    let mut first = rig.start_gateway(&scenario).await?;
    first.wait_for_tools(rig.token(), scenario.tools).await?;
    // A catalog is served a moment before it is stored.
    tokio::time::sleep(Duration::from_secs(2)).await;
    first.stop().await?;
    rig.stub.go_down();
    let mut times = Vec::new();
    for _ in 0..STARTS {
        let started = Instant::now();
        let gateway = rig.start_gateway(&scenario).await?;
        let probe = Request { endpoint: gateway.port.into(), headers: Vec::new(), body: String::new() };
        probe.exchange_at(Method::GET, "/readyz").await?;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        let listed = gateway.count_tools(rig.token()).await?;
        ensure!(listed == scenario.tools, "the gateway was ready with only {listed} tools");
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    println!(
        "\nWith {} stored tools and every backend down, it is ready {:.0} ms after its start; the slowest of {STARTS} took {slowest:.0} ms.",
        scenario.tools,
        report::median(times),
    );
    Ok(())
}
