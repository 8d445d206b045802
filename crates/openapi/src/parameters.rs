use serde_json::{Value, json};

use crate::import::{Inputs, described};
use crate::operation::Parameter;
use crate::{Document, Options, Place};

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
    item: &Value,
    operation: &Value,
    options: &Options,
    inputs: &mut Inputs,
) -> Result<Vec<Parameter>, String> {
    let declared = declared(document, item, operation)?;
    let mut parameters = Vec::new();
    // The path decides which path parameters there are, whatever the document forgot or left behind.
    for name in path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        if parameters.iter().all(|known: &Parameter| known.name != name) {
            let undeclared = json!({"schema": {"type": "string"}});
            let source = declared.iter().find(|source| source["in"] == "path" && source["name"] == name);
            parameters.push(parameter(name, Place::Path, source.unwrap_or(&&undeclared), inputs)?);
        }
    }
    for source in declared {
        let name = source["name"].as_str().ok_or("a parameter has no name")?;
        let place = match source["in"].as_str() {
            Some("query") => Place::Query,
            Some("header") => Place::Header,
            Some("path") => continue,
            _ if source["required"] != true => continue,
            _ => return Err(format!("parameter `{name}` is in {}, which is not supported", source["in"])),
        };
        if !is_reserved(name, place, options) {
            parameters.push(parameter(name, place, source, inputs)?);
        }
    }
    Ok(parameters)
}

/// The path item's parameters and the operation's, which win.
fn declared<'a>(
    document: &'a Document,
    item: &'a Value,
    operation: &'a Value,
) -> Result<Vec<&'a Value>, String> {
    let mut declared: Vec<&Value> = Vec::new();
    for source in [item, operation].into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten() {
        let source = document.resolve(source)?;
        declared.retain(|earlier| earlier["name"] != source["name"] || earlier["in"] != source["in"]);
        declared.push(source);
    }
    Ok(declared)
}

fn is_reserved(name: &str, place: Place, options: &Options) -> bool {
    let is_credential =
        |(at, reserved): &(Place, String)| *at == place && reserved.eq_ignore_ascii_case(name);
    options.reserved.as_ref().is_some_and(is_credential)
        || (place == Place::Header && GATEWAY_HEADERS.contains(&name.to_ascii_lowercase().as_str()))
}

fn parameter(name: &str, place: Place, source: &Value, inputs: &mut Inputs) -> Result<Parameter, String> {
    let (word, usual_style) = match place {
        Place::Path => ("path", "simple"),
        Place::Query => ("query", "form"),
        Place::Header => ("header", "simple"),
    };
    if source["style"].as_str().is_some_and(|style| style != usual_style) || source.get("content").is_some() {
        return Err(format!("parameter `{name}` is not in the {usual_style} style, the only one supported"));
    }
    if place == Place::Header && name.parse::<http::HeaderName>().is_err() {
        return Err(format!("`{name}` is not a header name"));
    }
    let required = place == Place::Path || source["required"] == true;
    Ok(Parameter {
        argument: inputs.add(name, word, described(&source["schema"], source), required),
        name: name.to_owned(),
        place,
        explode: source["explode"].as_bool().unwrap_or(place == Place::Query),
    })
}
