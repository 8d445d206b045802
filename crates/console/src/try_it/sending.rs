//! From what the form sent to the arguments. The fields and the JSON box are one form, so neither wipes the other.

use model::digest::sha256;
use model::{Hex, Mistake, one_line};
use protocol::inputs::{Node, check_json, insert};
use protocol::json::indented;
use serde::{Deserialize, Serialize};

use super::input::Input;
use crate::Fields;

pub(crate) const JSON_BOX: &str = "json";
/// The digest of what the fields last put in the box. While it matches, nobody has typed there.
const JSON_START: &str = "json_start";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FieldError {
    /// Its name in the form.
    pub field: String,
    pub message: String,
}

pub(crate) struct Sending {
    /// To show again. A box in which nobody has typed says what the fields say.
    pub form: Fields,
    /// JSON. Absent if no call is to be made.
    pub arguments: Option<String>,
    pub errors: Vec<FieldError>,
}

impl Sending {
    /// The button `send` says what to do: call with the `fields` or the `json`, `fill` the box from the fields, or let
    /// it `follow` them.
    pub fn of(inputs: &[Input<'_>], sent: &Fields) -> Self {
        let (of_fields, errors) = from_fields(inputs, sent);
        let (button, typed) = (sent.get("send"), sent.get(JSON_BOX));
        if sends_json(sent) {
            let fault = match check_json(typed) {
                Err(_) if typed.trim().is_empty() => {
                    Some("the JSON is empty; for no arguments, write `{}`".into())
                }
                Err(fault) => Some(format!("the JSON {fault}")),
                Ok(()) if !typed.trim_start().starts_with('{') => {
                    Some("the JSON must be an object, in `{` and `}`".into())
                }
                Ok(()) => None,
            };
            let errors = Vec::from_iter(fault.map(|message| FieldError { field: JSON_BOX.into(), message }));
            return Self { form: sent.clone(), arguments: errors.is_empty().then(|| typed.into()), errors };
        }
        let json = indented(&of_fields);
        let form = match button == "fill" || typed == json || !Self::has_own_json(sent) {
            true => sent.with(JSON_START, digest(&json)).with(JSON_BOX, json),
            false => sent.clone(),
        };
        let calls = errors.is_empty() && !matches!(button, "fill" | "follow");
        Self { form, arguments: calls.then_some(of_fields), errors }
    }

    /// Whether someone has typed in the box.
    pub fn has_own_json(form: &Fields) -> bool {
        form.given(JSON_BOX).is_some() && form.get(JSON_START) != digest(form.get(JSON_BOX))
    }

    /// The schema's objections, each with the field that it is about, if there is one.
    pub fn place(inputs: &[Input<'_>], form: &Fields, mistakes: &[Mistake]) -> Vec<FieldError> {
        let placed = |mistake: &Mistake| {
            let field = match sends_json(form) {
                true => Some(JSON_BOX.into()),
                false => inputs.iter().find(|input| input.covers(&mistake.pointer)).map(Input::name),
            };
            FieldError { field: field.unwrap_or_default(), message: for_people(mistake) }
        };
        mistakes.iter().map(placed).collect()
    }
}

/// Without the remark that an optional value is not null either, and with items counted from one.
fn for_people(Mistake { pointer, message }: &Mistake) -> String {
    let clauses = Vec::from_iter(
        message.split(", and ").filter(|clause| !clause.ends_with(r#"is not of type "null""#)),
    );
    let message = if clauses.is_empty() { message.clone() } else { clauses.join(", and ") };
    let path = pointer.trim_start_matches('/');
    let place = match path.rsplit_once('/').and_then(|(list, index)| Some((list, index.parse::<u32>().ok()?)))
    {
        Some((list, index)) => format!("item {} of `{}`", u64::from(index) + 1, list.replace('/', ".")),
        None => format!("`{}`", path.replace('/', ".")),
    };
    message.replace(&format!("`{path}`"), &place)
}

/// Where no button was pressed, the box counts only if it did not come with the fields.
fn sends_json(form: &Fields) -> bool {
    match form.get("send") {
        "" => form.given(JSON_BOX).is_some() && form.given(JSON_START).is_none(),
        button => button == "json",
    }
}

/// The JSON lacks each field that has an error.
fn from_fields(inputs: &[Input<'_>], form: &Fields) -> (String, Vec<FieldError>) {
    let (mut members, mut errors) = (Vec::new(), Vec::new());
    for input in inputs {
        match (input.read(form), &input.path[..]) {
            (Ok(Some(node)), path) => _ = insert(&mut members, path, node),
            (Ok(None), [object, _]) if input.is_in_required => {
                insert(&mut members, std::slice::from_ref(object), Node::Object(Vec::new()));
            }
            (Ok(None), _) => {}
            (Err(kind), _) => errors.push(FieldError {
                field: input.name(),
                message: format!("`{}` takes {kind}", input.label()),
            }),
        }
    }
    // The tool's definition may have changed since the page was shown.
    let names = Vec::from_iter(inputs.iter().map(Input::name));
    let is_lost =
        |(name, text): &&(String, String)| name.starts_with('[') && !text.is_empty() && !names.contains(name);
    errors.extend(form.pairs().iter().find(is_lost).map(|(name, text)| {
        let label = serde_json::from_str::<Vec<String>>(name).unwrap_or_default().join(".");
        let message = format!(
            "the tool has changed, and its form no longer has `{label}`, where you typed `{}`",
            one_line(text, 200)
        );
        FieldError { field: name.clone(), message }
    }));
    (Node::Object(members).json(), errors)
}

fn digest(text: &str) -> String {
    Hex(sha256(text)).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::try_it::input::inputs;

    fn schema() -> Value {
        json!({"type": "object", "properties": {
            "id": {"type": ["string", "null"]},
            "count": {"type": "number"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "level": {"anyOf": [{"enum": ["", "1", 1, "a\r\nb"]}, {"type": "null"}]},
            "any": {},
        }})
    }

    #[test]
    fn what_is_typed_is_sent_exactly_or_not_at_all() {
        const UNCLOSED: &str = "takes this as JSON, but it ends before each quote and bracket is closed";
        let schema = schema();
        for (name, text, expected) in [
            (r#"["id"]"#, "007", r#"{"id":"007"}"#),
            (r#"["id"]"#, " ", r#"{"id":" "}"#),
            (r#"["id"]"#, "[\"a\n", r#"{"id":"[\"a\n"}"#),
            (r#"["id"]"#, "", "{}"),
            (r#"if empty ["id"]"#, r#""""#, r#"{"id":""}"#),
            (r#"if empty ["id"]"#, "null", r#"{"id":null}"#),
            (r#"if empty ["tags"]"#, "[]", r#"{"tags":[]}"#),
            (
                r#"["count"]"#,
                "123456789012345678901234567890.10",
                r#"{"count":123456789012345678901234567890.10}"#,
            ),
            (r#"["count"]"#, " ", "{}"),
            (r#"["count"]"#, "1,5", "`count` takes a number, not `1,5`"),
            (r#"["tags"]"#, "a\n\n b\n", r#"{"tags":["a"," b"]}"#),
            (r#"["tags"]"#, "[bug] one\n[2]", r#"{"tags":["[bug] one","[2]"]}"#),
            (r#"["tags"]"#, r#"["a", ""]"#, r#"{"tags":["a",""]}"#),
            (r#"["tags"]"#, r#"["a","b""#, UNCLOSED),
            (r#"["tags"]"#, "[a, b]", "has a mistake at line 1, column 2"),
            (r#"["tags"]"#, "[\"a\",\n\"b\",]", "has a mistake at line 2"),
            (r#"["any"]"#, r#"{"a": 1"#, UNCLOSED),
            (r#"["any"]"#, "[see, above]", r#"{"any":"[see, above]"}"#),
            (r#"["level"]"#, "1", r#"{"level":1}"#),
            (r#"["level"]"#, r#""1""#, r#"{"level":"1"}"#),
            (r#"["level"]"#, r#""""#, r#"{"level":""}"#),
            (r#"["level"]"#, r#""a\r\nb""#, r#"{"level":"a\r\nb"}"#),
            (r#"["level"]"#, "null", r#"{"level":null}"#),
            (r#"["gone"]"#, "x", "no longer has `gone`, where you typed `x`"),
            ("json", r#"{"other": 1e999}"#, r#"{"other": 1e999}"#),
            ("json", r#"{"other": "#, "the JSON ends before"),
            ("json", "[1]", "must be an object"),
        ] {
            let sending = Sending::of(&inputs(&schema), &Fields::default().with(name, text));
            match sending.arguments {
                Some(arguments) => assert_eq!(arguments, expected),
                None => {
                    assert!(sending.errors[0].message.contains(expected), "{}", sending.errors[0].message)
                }
            }
        }
    }

    #[test]
    fn the_box_follows_the_fields_until_someone_types_in_it() {
        let schema = schema();
        let press = |form: &Fields, id: &str, button: &str| {
            Sending::of(&inputs(&schema), &form.with(r#"["id"]"#, id).with("send", button))
        };
        let followed = press(&press(&Fields::default(), "a", "follow").form, "b", "follow");
        assert_eq!((followed.form.get("json"), &followed.arguments), ("{\n  \"id\": \"b\"\n}", &None));

        let edited = followed.form.with("json", "{}");
        for (button, json, arguments) in [
            ("follow", "{}", None),
            ("fields", "{}", Some(r#"{"id":"c"}"#)),
            ("", "{}", Some(r#"{"id":"c"}"#)),
            ("json", "{}", Some("{}")),
            ("fill", "{\n  \"id\": \"c\"\n}", None),
        ] {
            let sending = press(&edited, "c", button);
            assert_eq!(
                (sending.form.get(r#"["id"]"#), sending.form.get("json"), sending.arguments.as_deref()),
                ("c", json, arguments)
            );
        }
    }
}
