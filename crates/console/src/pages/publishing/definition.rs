//! From a stored server to the form's fields, and back.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use model::{Mistake, Name, Server};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::scripts;
use crate::Fields;
use crate::visit::Visit;

const KEPT_FOR: Duration = Duration::from_secs(86_400);

/// What was sent once, and a page can't show again.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Kept {
    pub document: Option<String>,
    pub secret: Option<String>,
    /// The values of headers, by their names in lower case.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Of the source whose tools were last shown.
    pub previewed: Option<u64>,
    /// Those that the page shows. A change is saved only once all of its own have been shown.
    pub warnings: Vec<String>,
}

impl Kept {
    pub fn encrypt(&self, visit: &Visit) -> String {
        visit.encrypt("kept", KEPT_FOR, self)
    }

    pub fn decrypt(visit: &Visit) -> Option<Self> {
        visit.decrypt("kept", visit.form.get("kept"))
    }

    pub fn take_from(&mut self, form: &Fields) {
        self.document = form.given("document").map(|_| form.get("document").into()).or(self.document.take());
        self.secret = form.given("secret").map(Into::into).or(self.secret.take());
    }

    pub fn holds_input(&self) -> bool {
        self.document.is_some() || self.holds_secret()
    }

    pub fn holds_secret(&self) -> bool {
        self.secret.is_some() || !self.headers.is_empty()
    }
}

/// How the form begins for a server that is stored.
pub(super) fn fields_of(server: &Server, is_pinned: bool) -> Fields {
    let (rest, headers) = (server.rest.as_ref(), server.headers.to_lines());
    let labels = Vec::from_iter(server.labels.iter().map(Name::as_str)).join(", ");
    // The form has no fields for the other ways to send a user's token.
    let user_secret = server.user_secret().filter(|own| own.basic.is_none() && own.prefix.is_none());
    let fields = [
        ("description", server.description.as_deref()),
        ("owner", server.owner.as_ref().map(Name::as_str)),
        ("pin", is_pinned.then_some("on")),
        ("registry", server.registry.then_some("on")),
        ("labels", Some(labels.as_str())),
        ("headers", Some(headers.as_str())),
        ("kind", server.kind().ok().map(model::ServerKind::key)),
        ("mcp", server.mcp.as_ref().map(|mcp| mcp.url.as_str())),
        ("openapi", rest.and_then(|rest| rest.openapi.as_deref())),
        ("base_url", rest.and_then(|rest| rest.base_url.as_ref()).map(|url| url.as_str())),
        ("credential", user_secret.map(|_| "user_secret").or(server.credential.as_ref().map(|_| "kept"))),
        ("help", user_secret.and_then(|own| own.help.as_deref())),
        ("user_header", user_secret.and_then(|own| own.header.as_deref())),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    fields.chain(server.script.iter().flat_map(scripts::fields_of)).collect()
}

/// The server as the API would be sent it. All that the form has no field for stays as it is stored.
pub(super) fn written(
    form: &Fields,
    kept: &Kept,
    stored: Option<&Server>,
    is_pinned: bool,
) -> Result<Value, Mistake> {
    let mut server = stored.map_or_else(|| json!({"name": form.get("name").trim()}), |stored| json!(stored));
    // A text area can't keep its edges or its line ends, and any change may need a review.
    let description = server["description"].as_str().unwrap_or_default();
    if !description.trim().lines().eq(form.get("description").trim().lines()) {
        server["description"] = json!(form.given("description"));
    }
    server["owner"] = json!(form.given("owner"));
    if let Some(pin) = form.given("pin").map(|choice| choice == "on").filter(|pin| *pin != is_pinned) {
        server["pin"] = json!(pin);
    }
    if let Some(choice) = form.given("registry") {
        server["registry"] = json!(choice == "on");
    }
    // Only an admin's form has the field.
    if form.all("labels").next().is_some() {
        server["labels"] = json!(Vec::from_iter(form.words("labels")));
    }
    if form.get("kind") == "script" {
        ["mcp", "rest", "credential"].into_iter().for_each(|key| server[key] = Value::Null);
        server["script"] = scripts::written(form, stored.and_then(|stored| stored.script.as_ref()))?;
        return Ok(server);
    }
    server["script"] = Value::Null;
    if form.get("kind") == "rest" {
        server["mcp"] = Value::Null;
        // A URL that is typed in after a file was sent takes its place. The file is kept, in case the URL is wrong.
        let (rest, url) = (&mut server["rest"], form.given("openapi"));
        if kept.document.is_some() || url.is_some() {
            rest["document"] = json!(kept.document.as_ref().filter(|_| url.is_none()));
        }
        (rest["openapi"], rest["base_url"]) = (json!(url), json!(form.given("base_url")));
    } else {
        (server["rest"], server["mcp"]) = (Value::Null, json!({"url": form.get("mcp").trim()}));
    }
    let secret = kept.secret.as_deref().unwrap_or_default();
    server["credential"] = match form.get("credential") {
        "kept" => server["credential"].take(),
        "bearer" => json!({"bearer": secret}),
        "header" => json!({"header": {"name": form.get("header").trim(), "value": secret}}),
        "named" => json!({"bearer": {"secret": form.get("named").trim()}}),
        "user_oauth" => json!({"user_oauth": {}}),
        "user_secret" => {
            let help = form.given("help").map(|help| help.replace("\r\n", "\n"));
            json!({"user_secret": {"help": help, "header": form.given("user_header")}})
        }
        _ => Value::Null,
    };
    Ok(server)
}

/// A digest of all in the form that decides which tools there are.
pub(super) fn source_of(server: &Server) -> u64 {
    let mut hasher = DefaultHasher::new();
    json!(server.source()).to_string().hash(&mut hasher);
    hasher.finish()
}
