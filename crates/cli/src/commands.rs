//! The commands, and their help. The enums have plain comments, since clap would print a doc comment as help.

mod access;
mod account;
mod host;
mod monitor;
mod resources;
mod tools;

use clap::Subcommand;

/// The examples at the end of a command's help.
#[macro_export]
macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("Examples:", $("\n  ", $line),+) };
}

// Those for the users and the admins of a running gateway.
#[derive(Subcommand)]
pub enum ClientCommand {
    /// Sign in to a gateway, and keep the login
    #[command(after_help = examples!(
        "toolgate login https://tools.example.com",
        "toolgate login --admin",
        "toolgate login https://staging.example.com --name staging --with-token < key.txt",
    ))]
    Login(account::login::Login),
    /// End a login, here and at its gateway
    #[command(after_help = examples!("toolgate logout --gateway staging", "toolgate logout --admin"))]
    Logout(account::logins::Logout),
    /// Show who the gateway takes you for, and your roles
    #[command(after_help = examples!("toolgate whoami --gateway staging"))]
    Whoami(account::logins::Whoami),
    /// List your logins, and choose among them
    #[command(subcommand, after_help = examples!("toolgate gateways use staging"))]
    Gateways(account::logins::Gateways),
    /// Find a tool by what it does
    #[command(after_help = examples!("toolgate search refund a payment"))]
    Search(tools::search::Search),
    /// List servers, list a server's tools, or call a tool
    #[command(after_help = concat!(examples!(
        "toolgate call",
        "toolgate call git --help",
        "toolgate call git create_issue --help",
        "toolgate call git create_issue --title 007 --labels bug --labels ui --body @body.md",
        "toolgate call --idempotency-key order-17 billing createRefund - < refund.json",
    ), "\n\n", include_str!("commands/exit_codes.txt")))]
    Call(tools::call::Call),
    /// Run a script that calls tools, and print what it returns
    #[command(after_help = examples!("toolgate run overdue.js", "toolgate run overdue.js --args '{\"project\":\"apollo\"}'"))]
    Run(tools::run::Run),
    /// Install, publish and review skills
    #[command(after_help = examples!(
        "toolgate skills sync ~/.claude/skills",
        "toolgate skills publish ./release-notes --access group:corp/eng",
    ))]
    Skills(resources::skills::Skills),
    /// Print the configuration that an MCP client needs
    #[command(after_help = examples!("toolgate connect claude-code > .mcp.json", "toolgate connect codex --profile review"))]
    Connect(tools::connect::Connect),
    /// Speak MCP on standard input and output, for a client that can only start a process
    #[command(after_help = examples!("toolgate stdio --profile full"))]
    Stdio(tools::stdio::Stdio),
    /// Create or replace the servers, roles, profiles, skills and guards in some files, all or none
    #[command(after_help = examples!("toolgate apply -f tools.yaml --dry-run", "toolgate apply -f tools.yaml --set platform --prune"))]
    Apply(resources::apply::Apply),
    /// Write the stored resources as YAML that `apply` takes
    #[command(after_help = examples!("toolgate export --set platform > tools.yaml"))]
    Export(resources::export::Export),
    /// Add, review, accept and remove servers, and see their usage
    #[command(after_help = examples!(
        "toolgate servers add billing --openapi billing.yaml --dry-run",
        "toolgate servers review billing",
    ))]
    Servers(resources::servers::Servers),
    /// See and change roles, explain a decision, and review access
    #[command(after_help = examples!("toolgate roles explain service:ci-bot git/push", "toolgate roles edit developer"))]
    Roles(resources::roles::Roles),
    /// See and change profiles
    #[command(after_help = examples!("toolgate profiles get review"))]
    Profiles(resources::profiles::Profiles),
    /// See and change the guards that inspect arguments and results
    #[command(after_help = examples!("toolgate guards list", "toolgate guards edit no-secrets-out"))]
    Guards(resources::guards::Guards),
    /// See what the rules and guards in shadow mode would have done, and enforce one
    #[command(after_help = examples!("toolgate shadow list --period 24h", "toolgate shadow enforce guard:no-secrets-out"))]
    Shadow(resources::shadow::Shadow),
    /// See and clear the labels of what a caller has read
    #[command(after_help = examples!("toolgate history list service:ci-bot", "toolgate history clear service:ci-bot"))]
    History(access::history::History),
    /// See the calls that wait for a person, and approve or refuse them
    #[command(after_help = examples!("toolgate approvals list", "toolgate approvals refuse ID --reason duplicate"))]
    Approvals(access::approvals::Approvals),
    /// Stop a server, a tool, a principal, a client or all writes, at once
    #[command(after_help = examples!("toolgate locks add tool git/push --reason INC-42"))]
    Locks(access::locks::Locks),
    /// Query, follow, count, export, verify and prune the audit trail
    #[command(after_help = examples!("toolgate audit query --outcome denied --since 24h", "toolgate audit verify --config toolgate.yaml"))]
    Audit(monitor::audit::Audit),
    /// Make, list and revoke API keys
    #[command(after_help = examples!("toolgate keys create ci-bot --expires-in 30d"))]
    Keys(access::keys::Keys),
    /// List and revoke what people and services have let OAuth clients do
    #[command(after_help = examples!("toolgate grants revoke user:corp/00u1ab"))]
    Grants(access::delegations::Grants),
    /// List and disconnect users' own accounts at backends, or store a service's own token
    #[command(after_help = examples!("toolgate connections remove user:corp/00u1ab git"))]
    Connections(access::delegations::Connections),
    /// Show each server's health and last error, and what servers and profiles cost in tokens
    #[command(after_help = examples!("toolgate status --json"))]
    Status(monitor::status::Status),
    /// Count calls, errors and refusals, and name the busiest tools and callers
    #[command(after_help = examples!("toolgate overview --period 7d"))]
    Overview(monitor::overview::Overview),
    /// Try a server layer by layer, and say which one broke
    #[command(after_help = examples!("toolgate probe git"))]
    Probe(monitor::probe::Probe),
}

impl ClientCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Login(login) => login.run().await,
            Self::Logout(logout) => logout.run().await,
            Self::Whoami(whoami) => whoami.run().await,
            Self::Gateways(gateways) => gateways.run().await,
            Self::Search(search) => search.run().await,
            Self::Call(call) => call.run().await,
            Self::Run(run) => run.run().await,
            Self::Skills(skills) => skills.run().await,
            Self::Connect(connect) => connect.run().await,
            Self::Stdio(stdio) => stdio.run().await,
            Self::Apply(apply) => apply.run().await,
            Self::Export(export) => export.run().await,
            Self::Servers(servers) => servers.run().await,
            Self::Roles(roles) => roles.run().await,
            Self::Profiles(profiles) => profiles.run().await,
            Self::Guards(guards) => guards.run().await,
            Self::Shadow(shadow) => shadow.run().await,
            Self::History(history) => history.run().await,
            Self::Approvals(approvals) => approvals.run().await,
            Self::Locks(locks) => locks.run().await,
            Self::Audit(audit) => audit.run().await,
            Self::Keys(keys) => keys.run().await,
            Self::Grants(grants) => grants.run().await,
            Self::Connections(connections) => connections.run().await,
            Self::Status(status) => status.run().await,
            Self::Overview(overview) => overview.run().await,
            Self::Probe(probe) => probe.run().await,
        }
    }
}

// Those that run where the gateway's file or database is.
#[derive(Subcommand)]
pub enum HostCommand {
    /// Validate a configuration file, with no network and no database
    #[command(after_help = examples!("toolgate check toolgate.yaml --skip-secrets"))]
    Check(host::check::Check),
    /// Print a configuration with the MCP servers of Claude Code, Claude Desktop, Cursor, VS Code, Codex or Gemini CLI
    #[command(after_help = examples!(
        "toolgate import --secrets-dir .toolgate/secrets > toolgate.yaml",
        "toolgate import .vscode/mcp.json ~/.codex/config.toml",
    ))]
    Import(host::import::Import),
    /// Bring the database's schema up to date
    #[command(after_help = examples!("toolgate migrate --grant toolgate_serve"))]
    Migrate(host::migrate::Migrate),
    /// Change the master key, the signing keys or the audit key, while the gateway runs
    #[command(after_help = examples!("toolgate rotate master-key"))]
    Rotate(host::rotate::Rotate),
}

impl HostCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Check(check) => check.run().await,
            Self::Import(import) => import.run().await,
            Self::Migrate(migrate) => migrate.run().await,
            Self::Rotate(rotate) => rotate.run().await,
        }
    }
}
