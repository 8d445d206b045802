use authn::Audience;
use model::{Budget, Discovery, DiscoverySettings, Name, Profile, ServerName};
use policy::Selection;

/// What an endpoint offers, and under which names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Every server's, named `server__tool`.
    All,
    /// Some of that.
    Profile(Name),
    /// One server's, under their own names.
    Server(ServerName),
}

/// How `/mcp` or a profile presents its tools.
#[derive(Default)]
pub struct Endpoint {
    /// Absent for all.
    pub tools: Option<Selection>,
    pub discovery: Discovery,
    pub pinned: Selection,
    pub result_budget: Option<Budget>,
    /// Whether `run_script` is always listed, or is off.
    pub scripts: Option<bool>,
}

impl Scope {
    pub fn audience(&self) -> Audience<'_> {
        match self {
            Self::All => Audience::AllTools,
            Self::Profile(name) => Audience::Profile(name.as_str()),
            Self::Server(name) => Audience::Server(name.as_str()),
        }
    }

    /// Whether it has several servers' items, and so merged names, meta-tools, skills and result budgets.
    pub fn is_merged(&self) -> bool {
        !matches!(self, Self::Server(_))
    }

    pub fn covers(&self, server: &str) -> bool {
        !matches!(self, Self::Server(name) if name.as_str() != server)
    }
}

impl From<&Profile> for Endpoint {
    fn from(profile: &Profile) -> Self {
        Self {
            tools: profile.tools.as_deref().map(Selection::new),
            discovery: profile.discovery,
            pinned: Selection::new(&profile.pinned),
            result_budget: profile.result_budget,
            scripts: profile.scripts,
        }
    }
}

impl From<&DiscoverySettings> for Endpoint {
    fn from(settings: &DiscoverySettings) -> Self {
        Self {
            tools: None,
            discovery: settings.mode,
            pinned: Selection::new(&settings.pinned),
            result_budget: None,
            scripts: settings.scripts,
        }
    }
}
