//! Completing the arguments before the decision, so that what is authorized is what runs.

use backend::{About, Backend};
use catalog::{ServerCatalog, Tool};
use definitions::as_text;
use definitions::defaults::{self, Readings};
use model::CallError;
use policy::{Access, Reachable};
use protocol::Arguments;
use serde_json::Value;

/// A tool, with what is known of the backend that will read its arguments.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub(super) tool: &'a Tool,
    pub(super) about: &'a About,
    /// Absent if its server is misconfigured.
    pub(super) backend: Option<&'a Backend>,
}

impl<'a> Callee<'a> {
    pub fn new(catalog: &'a ServerCatalog, tool: &'a Tool) -> Self {
        Self { tool, about: &catalog.items.about, backend: catalog.server.backend().ok() }
    }
}

/// The fixed values and the defaults of the server's `overrides`.
pub(crate) fn add_presets(tool: &Tool, arguments: &mut Arguments<'_>) -> Result<(), CallError> {
    tool.curated
        .iter()
        .try_for_each(|curated| curated.complete(arguments))
        .map_err(|withheld| CallError::invalid_arguments(withheld.to_string()))
}

/// Adds the defaults that the gateway applies, and those of the backend's own that a rule reads.
///
/// A schema can be wrong about its backend. So a declared default that the decision or an approver relies on is sent
/// explicitly, unless sending it could change the call. The result is every other way in which the backend may read
/// the arguments, and each must be allowed too.
pub(crate) fn add_defaults<'a>(
    access: &Access<'a>,
    reachable: &Reachable<'a>,
    Callee { tool, about, backend }: Callee<'_>,
    arguments: &mut Arguments<'_>,
) -> Result<Vec<Value>, CallError> {
    backend.iter().for_each(|backend| backend.add_defaults(tool.name(), arguments));
    let (schema, rules, binding) = (tool.schema()?, reachable.rules(), tool.binding.as_deref());
    if rules.iter().all(|rule| rule.when().is_none()) {
        return Ok(Vec::new());
    }
    let is_read = &|path: &[String]| rules.iter().any(|rule| rule.reads_value_of(path));
    let is_hidden = |name: &str| tool.curated.as_ref().is_some_and(|curated| curated.withholds(name));
    let is_text = &|name: &str, value: &Value| {
        backend.as_ref().is_some_and(|backend| backend.sends_as_text(tool.name(), binding, name, value))
    };
    // In any argument, since a list on a command line also moves the values after it.
    if is_read(&[]) {
        as_text::refuse_ambiguous(schema, arguments.value(), &|name, value| {
            !is_hidden(name) && is_text(name, value)
        })
        .map_err(|why| CallError::invalid_arguments(why.to_string()))?;
    }

    let outline =
        binding.and_then(|binding| binding.defaults()).inspect(|json| metering::spend_on_json(json));
    let outline = outline.and_then(|json| serde_json::from_str(json).ok()).unwrap_or(Value::Null);
    let Readings { declared, possible: mut readings } = if schema.may_have_defaults || !outline.is_null() {
        let shared = &about.shared_defaults;
        defaults::apply(&defaults::Context { schema, outline: &outline, shared, is_read, is_text }, arguments)
            .map_err(|why| CallError::invalid_arguments(why.to_string()))?
    } else {
        Readings::default()
    };
    let understood = declared.as_ref().map_or(arguments.value(), |declared| declared.arguments.value());
    let as_sent = readings.iter().chain([understood]).filter_map(|one| as_text::without_unsent(one, is_text));
    readings.extend(as_sent.collect::<Vec<_>>());

    let Some(declared) = declared else { return Ok(readings) };
    let runs_at_once = |arguments: &Arguments<'_>| {
        access
            .decide(reachable.target(), Some(arguments.value()))
            .is_ok_and(|allowance| allowance.approvals().is_empty())
    };
    if binding.is_some_and(|binding| binding.is_partial_update())
        || declared.replaced_null
        || declared.changed.iter().any(|name| is_hidden(name))
    {
        readings.push(declared.arguments.value().clone());
    } else if !runs_at_once(&declared.arguments) || !runs_at_once(arguments) {
        *arguments = declared.arguments;
    }
    Ok(readings)
}
