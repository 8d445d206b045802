//! The web pages, each with its handler. Templates escape every value, and no page has an inline script or style.

mod chart;
mod cookie;
mod fields;
mod form;
mod frame;
mod kept_pages;
mod links;
mod navigation;
mod notice;
mod pages;
mod paging;
mod respond;
mod route;
mod show;
mod sign_in;
mod sign_out;
mod try_it;
mod visit;

use std::sync::Arc;

use catalog::Snapshots;
use control::AdminServices;
use discovery::{Directory, Skills, ToolSearch};
use oauth::Grants;
use vault::Vault;
use web::{HttpCalls, Ingress};

use self::fields::Fields;
use self::frame::Frame;
use self::paging::Paged;

pub use self::kept_pages::KeptPages;
pub use self::links::prefix_links;
pub use self::navigation::{Navigation, at_another_port, wants_page};
pub use self::pages::routes;
pub use self::sign_in::{SignIn, routes as sign_in_routes};

/// What the pages of a signed-in person use.
pub struct Console {
    pub ingress: Arc<Ingress>,
    pub grants: Arc<Grants>,
    pub vault: Arc<Vault>,
    pub kept_pages: Arc<KeptPages>,
    pub snapshots: Snapshots,
    pub directory: Arc<Directory>,
    pub search: Arc<ToolSearch>,
    pub skills: Arc<Skills>,
    pub calls: Arc<HttpCalls>,
    pub control: Arc<AdminServices>,
}

type App = Arc<Console>;
