//! Keeping the admin API and the console to a port of their own.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::{Extension, Router};
use web::{AdminPort, Problem};

use crate::Routers;

pub(crate) fn split(whole: Router, admin_url: Option<String>) -> Routers {
    let admin = whole.clone().layer(Extension(AdminPort));
    match admin_url {
        Some(admin_url) => {
            Routers { public: whole.layer(from_fn_with_state(admin_url, without_admin)), admin }
        }
        None => Routers { public: whole, admin },
    }
}

async fn without_admin(
    State(admin_url): State<String>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let path = request.uri().path();
    // The consent pages share the stylesheet.
    if (path.starts_with("/admin") || path.starts_with("/console")) && path != "/console/style.css" {
        if console::wants_page(request.headers()) {
            return Ok(console::at_another_port(&admin_url, request.uri()));
        }
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            format_args!("The admin API and the console are at {admin_url}."),
        ));
    }
    Ok(next.run(request).await)
}
