//! The tools of a `script` server in the form: a group of fields for each, and one more that is empty.

use axum::body::Body;
use axum::http::HeaderMap;
use model::{Mistake, ScriptBackend};
use protocol::inputs::check_json;
use protocol::json::{ObjectWriter, indented};
use serde_json::{Value, json};
use web::{Problem, ScriptCall};

use crate::Fields;
use crate::try_it::Answer;
use crate::visit::Visit;

/// The names of one tool's fields.
pub(super) struct Group {
    pub index: usize,
    pub name: String,
    pub description: String,
    pub input_schema: String,
    pub is_read_only: String,
    pub code: String,
    /// Only for trying it.
    pub arguments: String,
}

/// What came of trying the code of one group.
pub(super) struct Trial {
    pub index: usize,
    pub answer: Answer,
}

impl Group {
    fn at(index: usize) -> Self {
        let [name, description, input_schema, is_read_only, code, arguments] =
            ["name", "description", "input_schema", "read_only", "code", "arguments"]
                .map(|key| format!("script_{index}_{key}"));
        Self { index, name, description, input_schema, is_read_only, code, arguments }
    }

    fn is_filled(&self, form: &Fields) -> bool {
        form.given(&self.name).is_some() || form.given(&self.code).is_some()
    }
}

pub(super) fn groups(form: &Fields) -> Vec<Group> {
    // Each that was sent has several fields, which bounds what a made-up index can cost.
    let indices = form.pairs().iter().filter(|(_, text)| !text.trim().is_empty()).filter_map(|(key, _)| {
        let (index, field) = key.strip_prefix("script_")?.split_once('_')?;
        index
            .parse::<usize>()
            .ok()
            .filter(|index| field != "read_only" && *index < form.pairs().len().min(1000))
    });
    (0..=indices.max().map_or(0, |last| last + 1)).map(Group::at).collect()
}

pub(super) fn fields_of(settings: &ScriptBackend) -> impl Iterator<Item = (String, String)> {
    settings.tools.iter().enumerate().flat_map(|(index, tool)| {
        let Group { name, description, input_schema, is_read_only, code, .. } = Group::at(index);
        let reads = tool.annotations.as_ref().is_some_and(|hints| hints["readOnlyHint"] == true);
        [
            (name, tool.name.clone()),
            (description, tool.description.clone().unwrap_or_default()),
            (input_schema, indented(&tool.input_schema.to_string())),
            (is_read_only, if reads { "on" } else { "off" }.into()),
            (code, tool.code.clone()),
        ]
    })
}

/// What the form has no field for stays as the stored tool of that name has it.
pub(super) fn written(form: &Fields, stored: Option<&ScriptBackend>) -> Result<Value, Mistake> {
    let mut tools = Vec::new();
    for group in groups(form).into_iter().filter(|group| group.is_filled(form)) {
        let name = form.get(&group.name).trim();
        let before = stored.and_then(|stored| stored.tools.iter().find(|tool| tool.name == name));
        let mut tool = before.map_or_else(|| json!({"name": name}), |before| json!(before));
        // A text area can't keep its edges or its line ends, and any change may need a review.
        for (key, typed) in [("description", form.get(&group.description)), ("code", form.get(&group.code))] {
            if !tool[key].as_str().unwrap_or_default().trim().lines().eq(typed.trim().lines()) {
                tool[key] = typed.replace("\r\n", "\n").into();
            }
        }
        tool["code"] = tool["code"].as_str().unwrap_or_default().into();
        let schema = form.given(&group.input_schema).unwrap_or(r#"{"type": "object"}"#);
        let pointer = format!("/script/tools/{}/input_schema", tools.len());
        tool["input_schema"] =
            serde_json::from_str(object_in(schema, &pointer)?).map_err(|why| Mistake::at(pointer, why))?;
        let is_read_only = form.get(&group.is_read_only) == "on";
        if (tool.pointer("/annotations/readOnlyHint") == Some(&json!(true))) != is_read_only {
            let mut hints = tool["annotations"].as_object().cloned().unwrap_or_default();
            hints.insert("readOnlyHint".into(), is_read_only.into());
            tool["annotations"] = hints.into();
        }
        tools.push(tool);
    }
    match tools.is_empty() {
        true => Err(Mistake::at("/script/tools/0/name", "give a script a name and its code")),
        false => Ok(json!({"tools": tools})),
    }
}

/// The name and the label of the field that a mistake's pointer is about.
pub(super) fn field_of(pointer: &str, form: &Fields) -> Option<(String, &'static str)> {
    let mut steps = pointer.split_once("/script/tools/")?.1.split('/');
    let mut filled = groups(form).into_iter().filter(|group| group.is_filled(form));
    let group = filled.nth(steps.next()?.parse().ok()?).unwrap_or_else(|| Group::at(0));
    Some(match steps.next()? {
        "name" => (group.name, "Tool's name"),
        "input_schema" => (group.input_schema, "Input schema"),
        _ => (group.code, "Code"),
    })
}

/// The field of the code that a syntax error is in, and the error from its tool's name on.
pub(super) fn code_named_in<'d>(detail: &'d str, form: &Fields) -> Option<(String, &'d str)> {
    groups(form).into_iter().find_map(|group| {
        let start = detail.find(&format!("in `{}`, line ", form.get(&group.name).trim()))?;
        Some((group.code, &detail[start..]))
    })
}

/// Runs the code whose button was pressed, as the visitor. `None` if no such button was.
pub(super) async fn try_one(visit: &mut Visit) -> Option<Trial> {
    let group = Group::at(visit.form.get("step").strip_prefix("try-")?.parse().ok()?);
    let arguments = object_in(visit.form.given(&group.arguments).unwrap_or("{}"), "").map(String::from);
    let arguments =
        arguments.map_err(|mistake| Problem::bad_request(format_args!("Arguments: {}", mistake.message)));
    let arguments = visit.note_at(&group.arguments, arguments)?;
    let body =
        ObjectWriter::new().string("code", visit.form.get(&group.code)).raw("args", &arguments).finish();
    let ticket =
        visit.note(visit.app.ingress.load.admit(&visit.caller, &HeaderMap::new(), &Body::empty()))?;
    let call =
        ScriptCall { caller: visit.caller.clone(), headers: HeaderMap::new(), body, outbox: None, ticket };
    let outcome = visit.app.calls.clone().run_script(call).await.outcome;
    Some(Trial { index: group.index, answer: Answer::new(&visit.note(outcome)?, false) })
}

fn object_in<'a>(json: &'a str, pointer: &str) -> Result<&'a str, Mistake> {
    check_json(json).map_err(|fault| Mistake::at(pointer, format!("the JSON {fault}")))?;
    let json = Some(json.trim()).filter(|json| json.starts_with('{'));
    json.ok_or_else(|| Mistake::at(pointer, "the JSON must be an object, in `{` and `}`"))
}
