//! Between a guard and the fields of its form.

use model::{Guard, GuardAction, GuardPattern};
use serde_json::{Value, json};

use crate::Fields;
use crate::fields::lines;

/// A new guard begins in shadow mode, since it applies to every caller at once.
pub(super) fn blank() -> Fields {
    let fields = [
        ("tools", "*/*"),
        ("inspect", "arguments"),
        ("inspect", "results"),
        ("action", "mask"),
        ("mode", "shadow"),
    ];
    fields.into_iter().collect()
}

pub(super) fn fields_of(guard: &Guard) -> Fields {
    let text = |value: Option<String>| value.unwrap_or_default();
    let own = [
        ("description", text(guard.description.clone())),
        ("tools", Vec::from_iter(guard.covered().iter().map(ToString::to_string)).join("\n")),
        ("patterns", Vec::from_iter(guard.patterns.iter().map(GuardPattern::regex)).join("\n")),
        ("webhook", text(guard.webhook.as_ref().map(|webhook| webhook.url.to_string()))),
        ("presidio", text(guard.presidio.as_ref().map(|presidio| presidio.url.to_string()))),
        ("action", guard.action.to_string()),
        ("by", text(guard.by.as_ref().map(ToString::to_string))),
        ("labels", Vec::from_iter(guard.labels.iter().map(ToString::to_string)).join(", ")),
        ("on_failure", text(guard.on_failure.map(|passage| passage.to_string()))),
        ("on_media", text(guard.on_media.map(|passage| passage.to_string()))),
        ("mode", guard.mode.to_string()),
        ("message", text(guard.message.clone())),
    ];
    let inspect = guard.directions().iter().map(|direction| ("inspect", direction.to_string()));
    own.into_iter()
        .chain(inspect)
        .chain(guard.detect.iter().map(|detector| ("detect", detector.to_string())))
        .collect()
}

/// The guard as the API would be sent it. The names of its patterns, and its checkers' other settings, stay as they are stored.
pub(super) fn written(form: &Fields, stored: Option<&Guard>) -> Value {
    let (old, old_patterns) = (json!(stored), stored.map_or(&[][..], |stored| &stored.patterns));
    let checker = |key: &str| {
        let (url, mut settings) = (form.given(key)?, old[key].clone());
        settings["url"] = url.into();
        Some(settings)
    };
    // A stored expression may have several lines, which the box can't tell from several expressions.
    let stored_text = Vec::from_iter(old_patterns.iter().map(GuardPattern::regex)).join("\n");
    let pattern = |line: &str| {
        old_patterns.iter().find(|old| old.regex() == line).map_or_else(|| json!(line), |old| json!(old))
    };
    let patterns = match form.get("patterns").replace("\r\n", "\n") {
        typed if typed.trim() == stored_text.trim() => json!(old_patterns),
        typed => typed.lines().filter(|line| !line.trim().is_empty()).map(pattern).collect(),
    };
    json!({
        "name": stored.map_or(form.get("name").trim(), |stored| stored.name.as_str()),
        "description": form.given("description"),
        "tools": Vec::from_iter(lines(form.get("tools"))),
        "inspect": Vec::from_iter(form.all("inspect")),
        "detect": Vec::from_iter(form.all("detect")),
        "patterns": patterns,
        "webhook": checker("webhook"),
        "presidio": checker("presidio"),
        "action": form.get("action"),
        "by": form.given("by").filter(|_| form.get("action") == GuardAction::RequireApproval.as_str()),
        "labels": Vec::from_iter(form.words("labels")),
        "on_failure": form.given("on_failure"),
        "on_media": form.given("on_media"),
        "mode": form.given("mode").unwrap_or("enforce"),
        "message": form.given("message"),
    })
}
