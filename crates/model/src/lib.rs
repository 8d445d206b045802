//! Names, resources, principals and error kinds: plain data, with no I/O.

mod api;
mod audit;
mod checked;
mod config;
pub mod digest;
mod empty;
mod error;
mod identity;
mod reading;
mod text;
mod value;

pub use api::activity::{Counts, Period};
pub use api::call_error::{CallError, ErrorFacts, ErrorKind, ProtocolCode, RECORD_META, Remedy};
pub use api::client_setup::{McpClient, Route};
pub use api::lock::{Lock, LockKind};
pub use api::reading::Reading;
pub use audit::filter::{AuditFilter, GroupBy, Outcomes};
pub use audit::finding::{Finding, Observations};
pub use audit::{AuditKind, AuditRecord, Door, Outcome};
pub use config::approval::{ApprovalSettings, ApprovalState, Webhook};
pub use config::audit::{AuditMode, AuditSettings, Field, Recorded, ServerAudit, Sink, SinkFormat, TraceUrl};
pub use config::credential::{Assertion, ClientAuth, ClientCertificate, Credential, Exchange, OauthClient};
pub use config::egress::{AddressRange, AllowedHost, EgressSettings};
pub use config::guard::{
    Detector, Direction, Guard, GuardAction, GuardPattern, GuardWebhook, NamedPattern, Passage, Presidio,
};
pub use config::history::HistorySettings;
pub use config::issuer::{ANY_TENANT, Algorithm, ClaimPointer, Issuer, issuer_covers};
pub use config::limit::{Limit, Per, Rate};
pub use config::login::{Introspection, Login};
pub use config::named_secret::NamedSecret;
pub use config::oauth::{
    CLI_CLIENT, CONSOLE_CLIENT, KnownClient, LONGEST_ACCESS_TOKEN_LIFETIME, OauthSettings,
};
pub use config::oauth_request::{Parameters, Scopes};
pub use config::profile::{Discovery, DiscoverySettings, Profile};
pub use config::registry::RegistrySettings;
pub use config::resource::{Resource, ResourceKind, Resources, Source};
pub use config::results::{Budget, ResultSettings};
pub use config::role::{Effect, Grant, Mode, Role, Rule, Share};
pub use config::scripts::ScriptSettings;
pub use config::search::SearchSettings;
pub use config::server::headers::Headers;
pub use config::server::{
    CodeError, McpUrl, ScriptBackend, ScriptTool, check_code, escape_variables, push_variable,
};
pub use config::server::{
    CommandBackend, CommandTool, Endpoint, McpBackend, Override, Piece, Preset, RestBackend, SandboxMethod,
    SandboxSettings, SandboxStatus, Selector, Server, ServerKind, ServerKindMut, Stdin, StdioBackend,
    StrictSandbox, USER_DIR, value_of_variable, with_user_dir,
};
pub use config::skill::file::{SkillFile, SkillPath};
pub use config::skill::frontmatter::{Frontmatter, FrontmatterError};
pub use config::skill::{
    GENERATED_SKILL_PREFIX, MAX_SKILL_BYTES, MAX_SKILL_FILES, SKILL_MD, Skill, SkillName,
};
pub use config::user_secret::{UserBasic, UserSecret};
pub use empty::{one_or_more, or_empty};
pub use error::mistake::Mistake;
pub use error::parse::ParseError;
pub use identity::issuer_terms::IssuerTerms;
pub use identity::member::{Member, MemberKind};
pub use identity::membership::Membership;
pub use identity::{ADMIN_SERVICE, Identity};
pub use reading::untyped::Untyped;
pub use reading::{read_json, read_yaml};
pub use text::similarity::{is_similar, letters_of, likeliest, nearest, suggestions};
pub use text::{abridge, clip, one_line, show_invisible, tokens_in, without_markup};
pub use value::base_url::BaseUrl;
pub use value::hex_bytes::Hex;
pub use value::interval::Interval;
pub use value::item::{Item, ItemKind, NO_SERVER};
pub use value::moment::{Moment, When};
pub use value::name::{Name, ServerName};
pub use value::pattern::ToolPattern;
pub use value::redirect_uri::RedirectUri;
pub use value::secret::{Formula, Secret, Variable};
pub use value::web_url::WebUrl;
