//! The defaults that a tool's schema declares and its backend applies. Rules must see them, or a caller could
//! pass a rule by leaving the argument out.

mod typed;

use std::collections::BTreeSet;

use metering::{spend, spend_on_json};
use protocol::Arguments;
use protocol::json::{ObjectWriter, RawNode, RawTree};
use serde_json::Value;

pub use self::typed::as_declared;
use crate::as_text::{IsText, is_blank};
use crate::validation::{InputSchema, of_member};

/// A condition reads no more values than this.
const MAX_DEFAULTS: usize = 10_000;

/// In a recursive schema, a default can call for itself.
const MAX_NESTED_DEFAULTS: usize = 8;

/// How many absent objects within each other are supposed, where a rule reads a whole value and names none of them.
const MAX_UNNAMED_OBJECTS: usize = 2;

/// How many rival defaults of one value are tried.
const MAX_RIVALS: usize = 16;

const STEPS_PER_ITEM: usize = 10;
const STEPS_PER_MEMBER: usize = 80;
/// In writing a changed object or array.
const BYTES_PER_STEP: usize = 2;

/// What is declared of a tool's arguments, and what rules read of them.
pub struct Context<'a> {
    pub schema: &'a InputSchema,
    /// A second schema of the arguments, with the defaults that the first has lost, or else `null`.
    pub outline: &'a Value,
    /// What each `$ref` in the outline is an index into.
    pub shared: &'a [Value],
    /// Whether a rule reads the value under these keys, or a value within it.
    pub is_read: &'a dyn Fn(&[String]) -> bool,
    pub is_text: IsText<'a>,
}

/// The ways in which the backend can understand a call.
#[derive(Default)]
pub struct Readings {
    /// With the default of each absent value whose object is there. `None` if there is no such value.
    pub declared: Option<WithDefaults>,
    /// With the defaults that only some backends apply: those within an absent object, and the members of an
    /// object's own default.
    pub possible: Vec<Value>,
}

/// Arguments as the backend will understand them.
pub struct WithDefaults {
    pub arguments: Arguments<'static>,
    /// The top-level arguments that a default went into.
    pub changed: Vec<String>,
    /// Some backends take `null` for a value, and others for its absence.
    pub replaced_null: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    #[error("give `{0}` explicitly, since rules read it and its schema declares several defaults")]
    SeveralDefaults(String),
    #[error("they leave out over {MAX_DEFAULTS} values that rules read and that have a default")]
    TooMany,
    #[error("with their declared defaults, {0}")]
    Unreadable(protocol::ArgumentsError),
}

struct Walk<'a> {
    context: &'a Context<'a>,
    arguments: &'a Value,
    /// For a possible reading: which of a value's rival defaults to take.
    guess: Option<usize>,
    /// The most defaults that one value had.
    rivals: usize,
    /// The keys that lead to the value at hand.
    path: Vec<String>,
    added: usize,
    /// How many defaults and supposed objects hold the value at hand.
    depth: usize,
    replaced_null: bool,
}

pub fn apply(context: &Context<'_>, arguments: &Arguments<'_>) -> Result<Readings, Unclear> {
    let tree = RawTree::parse(arguments.text()).map_err(|why| Unclear::Unreadable(why.into()))?;
    let read = |guess| {
        let (arguments, path) = (arguments.value(), Vec::new());
        let mut walk =
            Walk { context, arguments, guess, rivals: 0, path, added: 0, depth: 0, replaced_null: false };
        let root = walk.applicable(vec![context.schema.root(), context.outline]);
        walk.object(&root, tree.root()).map(|completed| completed.map(|completed| (completed, walk)))
    };
    let declared = read(None)?.map(|((text, changed), Walk { replaced_null, .. })| {
        parse(&text).map(|arguments| WithDefaults {
            arguments: arguments.into_owned(),
            changed,
            replaced_null,
        })
    });
    let declared = declared.transpose()?;
    let understood = declared.as_ref().map_or(arguments, |declared| &declared.arguments);
    let mut possible = Vec::new();
    for guess in 0..MAX_RIVALS {
        let Some(((text, _), walk)) = read(Some(guess))? else { break };
        if text != understood.text() {
            possible.extend(
                Some(parse(&text)?.value()).filter(|reading| *reading != understood.value()).cloned(),
            );
        }
        if guess + 1 >= walk.rivals {
            break;
        }
    }
    Ok(Readings { declared, possible })
}

fn parse(text: &str) -> Result<Arguments<'_>, Unclear> {
    spend_on_json(text);
    Arguments::parse(Some(text)).map_err(Unclear::Unreadable)
}

impl<'a> Walk<'a> {
    fn applicable(&self, schemas: Vec<&'a Value>) -> Vec<&'a Value> {
        self.context.schema.applicable_with(schemas, self.context.shared)
    }

    /// Its new text, if that differs. All that the caller wrote keeps its spelling.
    fn value(&mut self, schemas: &[&'a Value], json: RawNode<'_, '_>) -> Result<Option<String>, Unclear> {
        match json.text().as_bytes().first() {
            _ if schemas.is_empty() => Ok(None),
            Some(b'{') => Ok(self.object(schemas, json)?.map(|(text, _)| text)),
            Some(b'[') => self.array(schemas, json),
            _ => Ok(None),
        }
    }

    fn array(&mut self, schemas: &[&'a Value], json: RawNode<'_, '_>) -> Result<Option<String>, Unclear> {
        let inner = schemas.iter().flat_map(|schema| ["items", "prefixItems"].map(|key| &schema[key]));
        let (inner, mut completed) = (self.applicable(inner.collect()), Vec::new());
        let items = || json.items().into_iter().flatten().enumerate();
        for (index, item) in items() {
            spend(STEPS_PER_ITEM);
            completed.extend(self.value(&inner, item)?.map(|text| (index, text)));
        }
        if completed.is_empty() {
            return Ok(None);
        }
        spend(json.text().len() / BYTES_PER_STEP);
        let (mut written, mut completed) = (String::new(), completed.into_iter().peekable());
        for (index, item) in items() {
            let new = completed.next_if(|(at, _)| *at == index).map(|(_, text)| text);
            written.extend([if index == 0 { "[" } else { "," }, new.as_deref().unwrap_or(item.text())]);
        }
        Ok(Some(written + "]"))
    }

    /// With the keys that changed.
    fn object(
        &mut self,
        schemas: &[&'a Value],
        json: RawNode<'_, '_>,
    ) -> Result<Option<(String, Vec<String>)>, Unclear> {
        spend(schemas.len() * STEPS_PER_MEMBER);
        let given = json.members().unwrap_or_default();
        let declared = schemas.iter().flat_map(|schema| [&schema["properties"], &schema["default"]]);
        let declared = declared.filter_map(Value::as_object).flat_map(|all| all.keys());
        let mut absent =
            BTreeSet::from_iter(declared.map(String::as_str).inspect(|_| spend(STEPS_PER_MEMBER)));
        given.iter().for_each(|(key, _)| _ = absent.remove(key.as_ref()));

        let (mut members, mut changed) = (Vec::new(), Vec::new());
        let given = given.iter().map(|(key, json)| (key.as_ref(), Some(*json)));
        for (key, json) in given.chain(absent.into_iter().map(|key| (key, None))) {
            spend(STEPS_PER_MEMBER + key.len());
            self.path.push(key.to_owned());
            let is_read = (self.context.is_read)(&self.path);
            let completed = if is_read { self.member(schemas, key, json)? } else { None };
            changed.extend(self.path.pop().filter(|_| completed.is_some()));
            members.push((key, completed, json.map(RawNode::text)));
        }
        if changed.is_empty() {
            return Ok(None);
        }
        let mut written = ObjectWriter::new();
        for (key, completed, json) in members {
            if let Some(json) = completed.as_deref().or(json) {
                spend(json.len() / BYTES_PER_STEP);
                written.raw(key, json);
            }
        }
        Ok(Some((written.finish(), changed)))
    }

    fn member(
        &mut self,
        outer: &[&'a Value],
        key: &str,
        json: Option<RawNode<'_, '_>>,
    ) -> Result<Option<String>, Unclear> {
        spend(outer.len() * (STEPS_PER_MEMBER + key.len()));
        let mut own =
            Vec::from_iter(outer.iter().copied().filter_map(|schema| schema["properties"].get(key)));
        if own.is_empty() {
            own.extend(outer.iter().copied().flat_map(|schema| of_member(schema, key)));
        }
        let schemas = self.applicable(own.clone());
        let given = json.filter(|json| json.text() != "null");
        if let Some(json) = given.filter(|json| !self.sends_nothing(*json)) {
            return self.value(&schemas, json);
        }
        // A property's own default outranks that of the type which it refers to.
        let has_own = own.iter().any(|schema| schema.get("default").is_some());
        let declared = if has_own { &own } else { &schemas }.iter().map(|schema| &schema["default"]);
        let of_outer = outer.iter().filter(|_| self.guess.is_some()).map(|schema| &schema["default"][key]);
        let mut defaults = Vec::new();
        for default in of_outer.chain(declared).filter(|default| !default.is_null()) {
            let default = as_declared(default, &schemas);
            spend((1 + defaults.len()) * STEPS_PER_MEMBER);
            if !defaults.contains(&default) {
                defaults.push(default);
            }
        }
        self.rivals = self.rivals.max(defaults.len());
        let default = match (&defaults[..], self.guess, given) {
            ([], _, Some(json)) => return self.value(&schemas, json),
            ([], Some(_), None) => return self.absent_object(&schemas),
            ([], None, None) => return Ok(None),
            ([single], ..) => single.to_string(),
            (all, Some(guess), _) if all.len() <= MAX_RIVALS => all[guess % all.len()].to_string(),
            _ => return Err(Unclear::SeveralDefaults(key.to_owned())),
        };
        self.added += 1;
        self.replaced_null |= json.is_some();
        if self.added > MAX_DEFAULTS {
            return Err(Unclear::TooMany);
        }
        // A default of `{}` stands for the defaults within it.
        Ok(Some(self.within(&schemas, &default)?.unwrap_or(default)))
    }

    /// Whether the value at hand reaches the backend as no word at all.
    fn sends_nothing(&self, json: RawNode<'_, '_>) -> bool {
        let is_text = |name: &String| {
            spend(STEPS_PER_MEMBER + name.len());
            (self.context.is_text)(name, &self.arguments[name])
        };
        self.path.first().is_some_and(is_text) && is_blank(json)
    }

    /// Some backends make an absent object of the defaults within it.
    fn absent_object(&mut self, schemas: &[&'a Value]) -> Result<Option<String>, Unclear> {
        // No rule names the empty key, so only one that reads the whole object reads that.
        self.path.push(String::new());
        let is_read_whole = (self.context.is_read)(&self.path);
        self.path.pop();
        if is_read_whole && self.depth >= MAX_UNNAMED_OBJECTS { Ok(None) } else { self.within(schemas, "{}") }
    }

    fn within(&mut self, schemas: &[&'a Value], json: &str) -> Result<Option<String>, Unclear> {
        spend_on_json(json);
        let tree = RawTree::parse(json).map_err(|why| Unclear::Unreadable(why.into()))?;
        self.depth += 1;
        let completed =
            if self.depth <= MAX_NESTED_DEFAULTS { self.value(schemas, tree.root()) } else { Ok(None) };
        self.depth -= 1;
        completed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn readings(schema: &Value, given: &str) -> Result<Readings, Unclear> {
        let context = Context {
            schema: &InputSchema::compile(&schema.to_string()).unwrap(),
            outline: &Value::Null,
            shared: &[],
            is_read: &|path| path.iter().all(|key| key != "unread"),
            is_text: &|name, _| name == "query",
        };
        apply(&context, &Arguments::parse(Some(given)).unwrap())
    }

    fn completed(schema: &Value, given: &str) -> Result<Option<String>, String> {
        let declared = readings(schema, given).map_err(|why| why.to_string())?.declared;
        Ok(declared.map(|all| all.arguments.text().to_owned()))
    }

    #[test]
    fn a_value_of_which_nothing_is_sent_counts_as_null() {
        let schema = json!({"properties": {"query": {"default": ["prod"]}, "body": {"default": ["prod"]}}});
        for nothing in ["[]", "[null]", "{}", r#""""#] {
            let given = format!(r#"{{"query":{nothing},"body":{nothing}}}"#);
            let declared = readings(&schema, &given).unwrap().declared.unwrap();
            assert_eq!(declared.arguments.text(), format!(r#"{{"query":["prod"],"body":{nothing}}}"#));
            assert!(declared.replaced_null);
        }
    }

    #[test]
    fn defaults_that_only_some_backends_apply_are_possible_readings() {
        let env = |default| json!({"properties": {"env": {"default": default}}});
        let opts = |schema: Value| json!({"properties": {"opts": schema}});
        for (schema, expected) in [
            (opts(env("prod")), json!([{"opts": {"env": "prod"}}])),
            (opts(json!({"properties": {"unread": {"default": 1}}})), json!([])),
            (json!({"default": {"env": "prod"}}), json!([{"env": "prod"}])),
            (json!({"allOf": [env("dev")], "default": {"env": "prod"}}), json!([{"env": "prod"}])),
            (
                opts(json!({"anyOf": [env("dev"), env("prod")]})),
                json!([{"opts": {"env": "prod"}}, {"opts": {"env": "dev"}}]),
            ),
        ] {
            assert_eq!(json!(readings(&schema, "{}").unwrap().possible), expected, "{schema}");
        }
    }

    #[test]
    fn defaults_are_found_wherever_generators_put_them() {
        let schema = json!({
            "properties": {
                "env": {"$ref": "#/$defs/Env", "default": "prod"},
                "unread": {"default": 1},
                "none": {"default": null},
                "steps": {"items": {"anyOf": [{"$ref": "#/$defs/Step"}, {"type": "null"}]}},
            },
            "allOf": [{"properties": {"options": {"$ref": "#/$defs/Step", "default": {}}}}],
            "$defs": {"Env": {"default": "dev"}, "Step": {"properties": {"env": {"$ref": "#/$defs/Env"}}}},
        });
        for (given, expected) in [
            ("{}", Some(r#"{"env":"prod","options":{"env":"dev"}}"#)),
            (
                r#"{"env":null,"n":1.10,"options":{"env":"x"},"steps":[{},null,{"env":"y"}]}"#,
                Some(
                    r#"{"env":"prod","n":1.10,"options":{"env":"x"},"steps":[{"env":"dev"},null,{"env":"y"}]}"#,
                ),
            ),
            (r#"{"env":"x","options":{"env":"x"}}"#, None),
        ] {
            assert_eq!(completed(&schema, given), Ok(expected.map(Into::into)));
        }
    }

    #[test]
    fn depth_does_not_multiply_the_work() {
        let schema = json!({"properties": {"next": {"$ref": "#"}, "env": {"default": "prod"}}});
        let numbers = json!({"env": "dev", "next": vec![1; 20_000]});
        let deep = (0..95).fold(numbers, |next, _| json!({"next": next, "env": "dev"})).to_string();
        // Compiling takes five million.
        let completing = metering::Budget::new(6_000_000).run(|| completed(&schema, &deep));
        assert_eq!(completing, Ok(Ok(None)));
    }

    #[test]
    fn a_default_that_holds_itself_ends_and_rival_defaults_are_refused() {
        let endless = json!({"properties": {"next": {"$ref": "#", "default": {}}}});
        assert!(completed(&endless, "{}").is_ok_and(|text| text.is_some_and(|text| text.len() < 200)));
        let with_default = |env| json!({"properties": {"env": {"default": env}}});
        let rivals = json!({"anyOf": [with_default("dev"), with_default("prod")]});
        assert!(completed(&rivals, "{}").is_err_and(|why| why.contains("give `env` explicitly")));
    }
}
