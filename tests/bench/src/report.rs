//! The figures on standard output, and progress on standard error.

use crate::database::{AuditTrail, Database, Tally};
use crate::machine::Machine;
use crate::process::Process;
use crate::rig::Sample;
use crate::scenario::{Hop, SCENARIOS, Scenario};
use crate::stall::{QUEUED, RUNNING};

const MAX_COMPLAINTS: usize = 10;
const HEADINGS: [&str; 11] = [
    "",
    "connections",
    "CPU µs/call",
    "range",
    "x nginx",
    "calls/s",
    "p50 ms",
    "p99 ms",
    "PostgreSQL µs/call",
    "resident MB",
    "peak MB",
];

pub fn setting(machine: &Machine, database: &Database, rounds: u64, seconds: u64) {
    let Machine { processor, cores, proxy_core, load_core, .. } = machine;
    println!("tools/call with 200 bytes of arguments, an RS256 token, a role and strict audit");
    println!(
        "{processor}, {cores} cores: the hop on core {proxy_core}, wrk and the stub on core {load_core}"
    );
    println!("PostgreSQL {}, unpinned, with fsync on", database.version);
    println!("A stall: another server of the gateway has {RUNNING} calls unanswered and {QUEUED} queued");
    println!("Medians of {rounds} alternating runs of {seconds} s");
}

pub fn memory_before_stalls(gateway: Process) -> anyhow::Result<()> {
    let (resident, peak) = (gateway.resident_bytes()? / 1e6, gateway.peak_resident_bytes()? / 1e6);
    println!("Warmed up, and before any stall, the gateway has {resident:.1} MB resident, peak {peak:.1} MB");
    println!("All its rows are one process, so their memory includes what the stalls left");
    Ok(())
}

pub fn progress(round: usize, scenario: &Scenario, sample: &Sample) {
    let Sample { cpu_us, calls_per_second, .. } = sample;
    eprintln!("round {round}: {}: {cpu_us:.1} µs/call, {calls_per_second:.0} calls/s", scenario.name);
}

/// `samples` holds the runs of each scenario, in the order of [`SCENARIOS`].
pub fn figures(samples: &[Vec<Sample>]) {
    let yardstick = median(&samples[0], |run| run.cpu_us);
    let rows = SCENARIOS.iter().zip(samples).map(|(scenario, runs)| row(scenario, runs, yardstick));
    let table: Vec<_> = [HEADINGS.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    println!();
    for row in &table {
        print!("{:<1$}", row[0], width(0));
        for (column, cell) in row.iter().enumerate().skip(1) {
            print!("  {cell:>0$}", width(column));
        }
        println!();
    }
    println!();
}

pub fn audit(trail: &AuditTrail) {
    println!("Every reply to wrk was a success.");
    let Tally { calls, recorded } = trail.forwarded;
    println!("The stub saw {calls} calls from the gateway; {recorded} have their audit record.");
    let Tally { calls, recorded } = trail.stalled;
    println!("The stalls took {calls} calls, forwarded or not; {recorded} have their audit record.");
    for (server, outcomes) in &trail.outcomes {
        let outcomes: Vec<_> = outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        println!("All records of `{server}`: {}.", outcomes.join(", "));
    }
    println!("Calls in flight are hung up on when a run ends. Two refused calls prove each stall full.");
}

pub fn complaints(lines: &[String]) {
    lines.iter().take(MAX_COMPLAINTS).for_each(|line| eprintln!("logged: {line}"));
    if lines.len() > MAX_COMPLAINTS {
        eprintln!("and {} more lines", lines.len() - MAX_COMPLAINTS);
    }
}

fn row(scenario: &Scenario, runs: &[Sample], yardstick: f64) -> [String; HEADINGS.len()] {
    let cpu = median(runs, |run| run.cpu_us);
    let all_cpu = sorted(runs, |run| run.cpu_us);
    let peak = runs.iter().map(|run| run.peak_resident_bytes).fold(0.0, f64::max);
    [
        scenario.name.to_owned(),
        scenario.connections.to_string(),
        format!("{cpu:.1}"),
        format!("{:.1}-{:.1}", all_cpu[0], all_cpu[all_cpu.len() - 1]),
        format!("{:.2}", cpu / yardstick),
        format!("{:.0}", median(runs, |run| run.calls_per_second)),
        format!("{:.2}", median(runs, |run| run.p50_us) / 1e3),
        format!("{:.2}", median(runs, |run| run.p99_us) / 1e3),
        match scenario.hop {
            Hop::Gateway => format!("{:.1}", median(runs, |run| run.postgres_cpu_us)),
            Hop::Nginx => "-".to_owned(),
        },
        format!("{:.1}", median(runs, |run| run.resident_bytes) / 1e6),
        format!("{:.1}", peak / 1e6),
    ]
}

fn median(runs: &[Sample], figure: fn(&Sample) -> f64) -> f64 {
    let values = sorted(runs, figure);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn sorted(runs: &[Sample], figure: fn(&Sample) -> f64) -> Vec<f64> {
    let mut values: Vec<_> = runs.iter().map(figure).collect();
    values.sort_by(f64::total_cmp);
    values
}
