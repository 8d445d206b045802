//! The console's routes. Each handler gets a [`Visit`], which only a session can make, and takes the same
//! operations of the gateway as the API does.

mod access;
mod approvals;
mod audit;
mod catalog;
mod editing;
mod guards;
mod overview;
mod personal;
mod publishing;
mod reviews;
mod roles;
mod servers;
mod tool;

use utoipa_axum::router::OpenApiRouter;

use crate::App;
use crate::route::{action, fragment, page};
use crate::visit::Sender::{Admin, Anyone, Approver, Auditor, Editor};
use crate::visit::{Reply, Visit};

pub fn routes() -> OpenApiRouter<App> {
    [
        page("/console", "Go on to your first page", personal::home),
        page("/console/", "Go on to your first page", personal::home),
        page("/console/catalog", "The servers, tools and skills that you may use", catalog::catalog),
        page("/console/catalog/{server}", "Your tools on one server", catalog::server),
        page("/console/catalog/{server}/{tool}", "A tool, with a form to try it", tool::tool),
        action(Anyone, "/console/catalog/{server}/{tool}", "Call a tool", tool::call),
        page(
            "/console/catalog/{server}/{tool}/results/{id}",
            "Download the result of your call, or one block of it",
            tool::download,
        ),
        page("/console/skills/{name}", "A skill's files", catalog::skill),
        page("/console/connect", "What each client needs", personal::connect),
        page("/console/me", "Your connections, clients and calls", personal::me),
        action(Anyone, "/console/me/grants/{id}/revoke", "Revoke a client of yours", personal::revoke),
        action(
            Anyone,
            "/console/me/connections/{server}/remove",
            "Disconnect your account",
            personal::disconnect,
        ),
        action(Anyone, "/console/me/history/clear", "Clear your history", personal::clear_history),
        page("/console/approvals", "The calls that wait for you", approvals::inbox),
        page(
            "/console/approvals/{id}",
            "A held call, where `approval_required` links to",
            approvals::held_call,
        ),
        action(Approver, "/console/approvals/{id}", "Approve or refuse a call", approvals::decide),
        page("/console/servers", "The servers that you look after", servers::servers),
        page("/console/servers/{name}", "How a server is doing", servers::server),
        action(Editor, "/console/servers/{name}", "Probe a server", servers::probe),
        fragment("/console/servers/{name}/usage", "A server's calls in the last week", servers::usage),
        action(Admin, "/console/servers/{name}/switch", "Disable or enable a server", servers::switch),
        action(Editor, "/console/servers/{name}/delete", "Delete a server", servers::delete),
        page("/console/new-server", "A form to publish a server", publishing::form),
        action(Editor, "/console/new-server", "Preview or publish a server", publishing::submit),
        page("/console/servers/{name}/edit", "A form to change a server", publishing::form),
        action(Editor, "/console/servers/{name}/edit", "Preview or save a server", publishing::submit),
        page("/console/overview", "Charts of all calls", overview::overview),
        page("/console/reviews", "What waits for an admin", reviews::reviews),
        page("/console/reviews/{kind}/{name}", "What waits of one server or skill", reviews::review),
        action(Admin, "/console/reviews/{kind}/{name}", "Accept what was reviewed", reviews::accept),
        page("/console/roles", "The roles", roles::roles),
        page("/console/new-role", "A form to make a role", roles::form),
        action(Admin, "/console/new-role", "Preview or make a role", roles::submit),
        page("/console/roles/{name}", "A form to change a role", roles::form),
        action(Admin, "/console/roles/{name}", "Preview or save a role", roles::submit),
        action(Admin, "/console/roles/{name}/delete", "Delete a role", roles::delete),
        page("/console/guards", "The guards", guards::guards),
        page("/console/new-guard", "A form to make a guard", guards::form),
        action(Admin, "/console/new-guard", "Preview or make a guard", guards::submit),
        page("/console/guards/{name}", "A form to change a guard", guards::form),
        action(Admin, "/console/guards/{name}", "Preview or save a guard", guards::submit),
        action(Admin, "/console/guards/{name}/delete", "Delete a guard", guards::delete),
        page("/console/shadow", "What the rules and guards in shadow mode would have done", guards::shadow),
        action(Admin, "/console/shadow", "Enforce a rule or a guard", guards::enforce),
        page("/console/explain", "A form to ask about a decision", access::question),
        action(Admin, "/console/explain", "Explain a decision", access::explain),
        page("/console/keys", "The API keys", access::keys),
        action(Admin, "/console/keys", "Make an API key", access::create_key),
        action(Admin, "/console/keys/{id}/revoke", "Revoke an API key", access::revoke_key),
        page("/console/locks", "The locks in force", access::locks),
        action(Admin, "/console/locks", "Add a lock", access::lock),
        action(Admin, "/console/locks/{id}/lift", "Lift a lock", access::unlock),
        page("/console/audit", "The audit records that match the query", audit::explorer),
        fragment("/console/audit/histogram", "The number of matching records over time", audit::histogram),
        fragment("/console/audit/tail", "The matching records that are new", audit::tail),
        action(Auditor, "/console/audit/export", "Download the matching records", audit::export),
        page("/console/audit/{id}", "One audit record", audit::record),
        page("/console/verification", "The state of the trail's verification", audit::verification),
        action(Auditor, "/console/verification", "Verify the trail", audit::verify),
    ]
    .into_iter()
    .fold(OpenApiRouter::new(), OpenApiRouter::routes)
    .merge(crate::respond::routes())
    .merge(crate::sign_out::routes())
}
