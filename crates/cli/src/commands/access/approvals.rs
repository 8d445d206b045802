use control::ApprovalView;
use model::Name;
use protocol::json::indented;
use server::{Page, Verdict};

use crate::client::{ClientArgs, encode};
use crate::output::{print, print_json, printable, table, time};

const PATH: &str = "/admin/v1/approvals";

#[derive(clap::Args)]
pub struct Approvals {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the calls that wait, and those that are approved and have not run yet
    List {
        /// Also those that are refused, used, withdrawn or expired
        #[arg(long)]
        all: bool,
    },
    /// Show a held call with its exact arguments
    Show(Held),
    /// Let it run once, when its caller makes it again
    Approve {
        #[command(flatten)]
        held: Held,
        /// For the audit trail
        #[arg(long)]
        reason: Option<String>,
    },
    /// Refuse it, or take back an approval that was not used
    Refuse {
        #[command(flatten)]
        held: Held,
        /// The caller is told this
        #[arg(long)]
        reason: String,
    },
}

#[derive(clap::Args)]
struct Held {
    /// Its id, or its link
    id: String,
}

impl Held {
    fn path(&self) -> String {
        format!("{PATH}/{}", encode(self.id.trim().rsplit('/').next().unwrap_or_default()))
    }
}

impl Approvals {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let view: ApprovalView = match self.command {
            Command::List { all } => {
                let items: Vec<ApprovalView> =
                    client.list(&format!("{PATH}{}", if all { "" } else { "?open=true" })).await?;
                return match self.json {
                    true => print_json(&Page { items, next_cursor: None }),
                    false => print(table(
                        ["ID", "STATE", "CALLER", "TOOL", "WAITS FOR", "EXPIRES", "NOTE"],
                        items.iter().map(row),
                    )),
                };
            }
            Command::Show(held) => client.get(&held.path()).await?,
            Command::Approve { held, reason } => {
                client.post(&(held.path() + "/approve"), &Verdict { reason }).await?
            }
            Command::Refuse { held, reason } => {
                client.post(&(held.path() + "/refuse"), &Verdict { reason: Some(reason) }).await?
            }
        };
        if self.json { print_json(&view) } else { print(describe(&view)) }
    }
}

fn row(view: &ApprovalView) -> [String; 7] {
    let approval = &view.approval;
    let notes = [
        (approval.holds_result, "the tool ran, and this is about its result"),
        (view.is_own, "your own call"),
        (view.approved_by_you, "you approved it"),
        (view.has_locked_approver, "void, since an approver is locked"),
        (approval.withdrawn_because.is_some(), approval.withdrawn_because.as_deref().unwrap_or_default()),
    ];
    [
        approval.id.clone(),
        approval.state.to_string(),
        approval.caller(),
        format!("{}/{}", approval.server, approval.tool),
        Vec::from_iter(view.missing_roles.iter().map(Name::as_str)).join(", "),
        time(approval.expires_at),
        Vec::from_iter(notes.into_iter().filter_map(|(holds, note)| holds.then_some(note))).join("; "),
    ]
    // A caller's text must not be able to pass for another line.
    .map(|cell| cell.replace('\n', " "))
}

fn describe(view: &ApprovalView) -> String {
    let (approval, [id, state, caller, tool, missing, expires, note]) = (&view.approval, row(view));
    let client = approval.client.as_deref().unwrap_or_default().replace('\n', " ");
    let client = view.client_name.as_ref().map(|name| format!("{name}, id {client}")).unwrap_or(client);
    let facts = [
        ("Approval", id),
        ("State", state),
        ("Caller", caller),
        ("Client", client),
        ("Tool", tool),
        ("Waits for", missing),
        ("Expires", expires),
        ("Note", note),
    ];
    let rules = approval.rules.iter().map(|rule| ("Rule", rule.clone()));
    let findings = approval.findings.iter().map(|finding| ("Because", finding.clone()));
    let history = approval.history.iter().map(|read| {
        let record = read.record.map(|id| format!(", record {id}")).unwrap_or_default();
        (
            "Has read",
            format!(
                "{}: {}/{} at {}{record}",
                read.label,
                read.server,
                read.tool.replace('\n', " "),
                time(read.time)
            ),
        )
    });
    let decisions = approval.decisions.iter().map(|decision| {
        let reason = decision.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        (
            if decision.approved { "Approved" } else { "Refused" },
            format!("by {} at {}{reason}", decision.approver(), time(decision.time)),
        )
    });
    let arguments = view.arguments.as_ref().map(|json| indented(json.get()));
    let arguments =
        arguments.or(view.arguments_erased.then(|| "(erased)".into())).map(|text| ("Arguments", text));
    let lines = facts
        .into_iter()
        .chain(rules)
        .chain(findings)
        .chain(history)
        .chain(decisions)
        .chain(arguments)
        .chain(view.result.as_ref().map(|json| ("Result", indented(json.get()))))
        .filter(|(_, value)| !value.is_empty());
    printable(&lines.map(|(label, value)| format!("{label:<10} {value}")).collect::<Vec<_>>().join("\n"))
}
