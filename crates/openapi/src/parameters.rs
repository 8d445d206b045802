use serde_json::{Value, json};

use crate::error::ImportError;
use crate::inputs::{Inputs, described};
use crate::operation::{Escaping, Field, Style};
use crate::{Document, Place, shape};

/// Headers that say who is asking, of whom, or how the message is framed. No argument may set them.
const GATEWAY_HEADERS: [&str; 16] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "host",
    "proxy-authorization",
    "te",
    "traceparent",
    "tracestate",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(crate) fn import(
    document: &Document,
    path: &str,
    declared: &[&Value],
    reserved: &[(Place, String)],
    inputs: &mut Inputs,
) -> Result<Vec<(Place, Field)>, ImportError> {
    let mut parameters: Vec<(Place, Field)> = Vec::new();
    // The path decides which path parameters there are, whatever the document forgot or left behind.
    for name in variables(path) {
        if parameters.iter().all(|(_, known)| known.name != name) {
            let undeclared = json!({"schema": {"type": "string"}});
            let source = declaration(name, declared);
            let unnamed = if name.contains(['=', ':']) { shape::bare_name(name) } else { name };
            let called = source.and_then(|source| source["name"].as_str()).unwrap_or(unnamed);
            let field = field(document, called, Place::Path, source.unwrap_or(&undeclared), inputs)?;
            let escaping = path_escaping(document, name, declared);
            parameters.push((Place::Path, Field { name: name.to_owned(), escaping, ..field }));
        }
    }
    for source in declared {
        let name =
            source["name"].as_str().filter(|name| !name.is_empty()).ok_or(ImportError::UnnamedParameter)?;
        let place = match place_of(source).as_str() {
            "query" | "querystring" => Place::Query,
            "header" => Place::Header,
            "cookie" => Place::Cookie,
            "path" => continue,
            _ => {
                return Err(ImportError::UnknownPlace { name: name.into(), place: source["in"].to_string() });
            }
        };
        if !is_reserved(name, place, reserved) {
            parameters.push((place, field(document, name, place, source, inputs)?));
        }
    }
    Ok(parameters)
}

/// A parameter's `in`, which some generators write as `Query`.
pub(crate) fn place_of(parameter: &Value) -> String {
    parameter["in"].as_str().unwrap_or_default().trim().to_lowercase()
}

/// What is between each pair of braces.
pub(crate) fn variables(path: &str) -> impl Iterator<Item = &str> {
    path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// A template's `{name=projects/*}` or `{+name}` is usually declared as `name`.
fn declaration<'a>(variable: &str, declared: &[&'a Value]) -> Option<&'a Value> {
    [variable, shape::bare_name(variable)].into_iter().find_map(|name| {
        declared.iter().copied().find(|source| place_of(source) == "path" && source["name"] == name)
    })
}

pub(crate) fn path_escaping(document: &Document, variable: &str, declared: &[&Value]) -> Escaping {
    let source = declaration(variable, declared).unwrap_or(&Value::Null);
    // In Swagger a parameter is its own schema.
    let schema = document.resolve(source.get("schema").unwrap_or(source)).unwrap_or(&Value::Null);
    escaping_of(variable, source, schema)
}

fn escaping_of(variable: &str, source: &Value, schema: &Value) -> Escaping {
    Escaping {
        allows_reserved: variable.starts_with('+') || allows_reserved(source),
        shapes: shape::of(variable, source, schema),
        is_implied: false,
    }
}

/// Finds the path parameters whose escaping a reviewer can tell from the path and the tool's input schema.
pub(crate) fn note_implied(parameters: &mut [(Place, Field)], input_schema: &Value) {
    for (_, field) in parameters.iter_mut().filter(|(place, _)| *place == Place::Path) {
        let property = &input_schema["properties"][&field.argument];
        let shared = property["$ref"].as_str().and_then(|to| input_schema.pointer(to.strip_prefix('#')?));
        field.escaping.is_implied = !field.escaping.shapes.is_empty()
            && field.escaping == escaping_of(&field.name, &Value::Null, shared.unwrap_or(property));
    }
}

fn allows_reserved(source: &Value) -> bool {
    ["allowReserved", "x-AllowReserved", "x-ms-skip-url-encoding"].iter().any(|key| source[key] == true)
}

/// The path item's parameters and the operation's, which win.
pub(crate) fn declared<'a>(
    document: &'a Document,
    item: &'a Value,
    operation: &'a Value,
) -> Result<Vec<&'a Value>, ImportError> {
    let mut declared: Vec<&Value> = Vec::new();
    for source in [item, operation].into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten() {
        let source = document.resolve(source)?;
        declared.retain(|earlier| earlier["name"] != source["name"] || place_of(earlier) != place_of(source));
        declared.push(source);
    }
    Ok(declared)
}

fn is_reserved(name: &str, place: Place, reserved: &[(Place, String)]) -> bool {
    reserved.iter().any(|(at, reserved)| *at == place && reserved.eq_ignore_ascii_case(name))
        || (place == Place::Header && GATEWAY_HEADERS.contains(&name.to_ascii_lowercase().as_str()))
}

fn field(
    document: &Document,
    name: &str,
    place: Place,
    source: &Value,
    inputs: &mut Inputs,
) -> Result<Field, ImportError> {
    let (word, usual_style) = match place {
        Place::Path => ("path", Style::Simple),
        Place::Query => ("query", Style::Form),
        Place::Header => ("header", Style::Simple),
        Place::Cookie => ("cookie", Style::Form),
    };
    if place == Place::Header && name.parse::<http::HeaderName>().is_err() {
        return Err(ImportError::HeaderName(name.into()));
    }
    let (schema, style) = match source["content"].as_object().and_then(|content| content.iter().next()) {
        Some((media_type, _)) if place_of(source) == "querystring" && !media_type.contains("form") => {
            return Err(ImportError::WholeQuery { name: name.into(), media_type: media_type.clone() });
        }
        Some((media_type, media)) => (
            &document.resolve(media)?["schema"],
            if media_type.contains("json") { Style::Json } else { usual_style },
        ),
        None => (&source["schema"], style_of("parameter", name, source)?.unwrap_or(usual_style)),
    };
    let required = place == Place::Path || source["required"] == true;
    let argument = inputs.add(name, word, described(schema, source), required);
    // Documents that were converted from Swagger leave the default beside the schema.
    inputs.defaults.extend(source.get("default").map(|default| (argument.clone(), default.clone())));
    let escaping = Escaping { allows_reserved: allows_reserved(source), ..Escaping::default() };
    Ok(Field { argument, name: name.to_owned(), style, explode: explodes(source, style), escaping })
}

/// The `style` of a parameter, or of a form's `encoding`.
pub(crate) fn style_of(
    owner: &'static str,
    name: &str,
    source: &Value,
) -> Result<Option<Style>, ImportError> {
    serde_json::from_value(source["style"].clone()).map_err(|_| ImportError::UnknownStyle {
        owner,
        name: name.into(),
        style: source["style"].to_string(),
    })
}

pub(crate) fn explodes(source: &Value, style: Style) -> bool {
    source["explode"].as_bool().unwrap_or(matches!(style, Style::Form | Style::Cookie | Style::Plain))
}
