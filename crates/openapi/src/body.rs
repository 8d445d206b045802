use serde_json::{Map, Value, json};

use crate::Document;
use crate::import::{Inputs, described};
use crate::operation::{Body, BodyShape};

const MAX_MERGED_PARTS: usize = 256;
/// Keywords that constrain an object as a whole, which its fields as separate arguments can't express.
const WHOLE_OBJECT_KEYWORDS: [&str; 5] = ["oneOf", "anyOf", "not", "if", "patternProperties"];

/// A body that is a plain object gives one argument for each field. Any other is one argument, `body`.
pub(crate) fn import(
    document: &Document,
    operation: &Value,
    inputs: &mut Inputs,
) -> Result<Option<Body>, String> {
    let source = document.resolve(&operation["requestBody"])?;
    let Some(content) = source["content"].as_object().filter(|content| !content.is_empty()) else {
        return Ok(None);
    };
    let required = source["required"] == true;
    let (media_type, media) = json_media(content).ok_or("its body is not JSON, the only kind supported")?;
    let shape = match PlainObject::of(document, &media["schema"])? {
        Some(object) => object.add_fields(document, required, inputs)?,
        None => BodyShape::Whole {
            argument: inputs.add("body", "request", described(&media["schema"], source), required),
        },
    };
    Ok(Some(Body { media_type, shape }))
}

fn json_media(content: &Map<String, Value>) -> Option<(String, &Value)> {
    let essence =
        |media_type: &str| media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let ranked = content.iter().filter_map(|(media_type, media)| match essence(media_type) {
        exact if exact == "application/json" => Some((0, exact, media)),
        wild if wild == "*/*" || wild == "application/*+json" => {
            Some((2, "application/json".to_owned(), media))
        }
        suffixed if suffixed.ends_with("json") => Some((1, suffixed, media)),
        _ => None,
    });
    ranked.min_by_key(|(rank, ..)| *rank).map(|(_, media_type, media)| (media_type, media))
}

/// An object schema with its `allOf` parts merged.
#[derive(Default)]
struct PlainObject<'a> {
    properties: Map<String, Value>,
    required: Vec<&'a str>,
    others: Option<&'a Value>,
}

impl<'a> PlainObject<'a> {
    fn of(document: &'a Document, schema: &'a Value) -> Result<Option<Self>, String> {
        let mut object = Self::default();
        let mut parts = vec![schema];
        for _ in 0..MAX_MERGED_PARTS {
            let Some(part) = parts.pop() else {
                return Ok((!object.properties.is_empty()).then_some(object));
            };
            let part = document.resolve(part)?;
            let is_object = part.get("type").is_none_or(|kind| kind == "object");
            if !is_object || WHOLE_OBJECT_KEYWORDS.iter().any(|keyword| part.get(keyword).is_some()) {
                break;
            }
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                let earlier = object.properties.get(name).filter(|earlier| *earlier != property);
                let merged =
                    earlier.map_or(property.clone(), |earlier| json!({"allOf": [earlier, property]}));
                object.properties.insert(name.clone(), merged);
            }
            object
                .required
                .extend(part["required"].as_array().into_iter().flatten().filter_map(Value::as_str));
            object.others = part.get("additionalProperties").or(object.others);
            parts.extend(part["allOf"].as_array().into_iter().flatten().rev());
        }
        Ok(None)
    }

    fn add_fields(
        self,
        document: &Document,
        required: bool,
        inputs: &mut Inputs,
    ) -> Result<BodyShape, String> {
        let mut renamed = Vec::new();
        for (field, schema) in self.properties {
            if schema["readOnly"] == true || document.resolve(&schema)?["readOnly"] == true {
                continue;
            }
            let argument =
                inputs.add(&field, "body", schema, required && self.required.contains(&field.as_str()));
            if argument != field {
                renamed.push((argument, field));
            }
        }
        inputs.others = Some(self.others.cloned().unwrap_or(Value::Bool(true)));
        Ok(BodyShape::Fields { renamed, required })
    }
}
