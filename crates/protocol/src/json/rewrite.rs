use serde_json::value::RawValue;

use super::{ObjectWriter, RawObject};

/// A step of a path that stands for every item of an array.
pub const EACH: &str = "[]";

/// Replaces the values at `path` for which `change` gives new JSON text, and leaves every other value as it
/// was written. `None` if nothing changed.
pub fn rewrite(json: &str, path: &[&str], change: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    match path {
        [] => change(json),
        [EACH, rest @ ..] => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let changed: Vec<_> = items.iter().map(|item| rewrite(item.get(), rest, change)).collect();
            changed.iter().any(Option::is_some).then(|| {
                let items = items.iter().zip(&changed).map(|(old, new)| new.as_deref().unwrap_or(old.get()));
                format!("[{}]", items.collect::<Vec<_>>().join(","))
            })
        }
        [wanted, rest @ ..] => {
            let object = RawObject::parse(json).ok()?;
            let changed = rewrite(object.get(wanted)?, rest, change)?;
            let mut writer = ObjectWriter::new();
            for (key, value) in object.iter() {
                writer.raw(key, if key == *wanted { &changed } else { value });
            }
            Some(writer.finish())
        }
    }
}

/// [`rewrite`] for strings.
pub fn rewrite_string(json: &str, path: &[&str], change: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    rewrite(json, path, &|json| Some(super::quote(&change(&serde_json::from_str::<String>(json).ok()?)?)))
}
