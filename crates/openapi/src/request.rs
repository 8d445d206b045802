//! Arguments to an HTTP request. Values stay JSON text until they are placed, so no number is rounded.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use protocol::json::{ObjectWriter, RawObject};
use serde_json::value::RawValue;

use crate::operation::{Body, BodyShape, Parameter};
use crate::{Operation, Place};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\');

#[derive(Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// Encoded, and starting with `/`. It goes after the base URL.
    pub path: String,
    /// Encoded `name=value` pairs.
    pub query: Vec<String>,
    pub headers: HeaderMap,
    pub body: Option<String>,
}

impl HttpRequest {
    /// One encoded pair for [`HttpRequest::query`].
    pub fn query_pair(name: &str, value: &str) -> String {
        format!("{}={}", encode(name), encode(value))
    }
}

impl Operation {
    /// `arguments` is the text of a JSON object. The error names the argument that can't be sent.
    pub fn request(&self, arguments: &str) -> Result<HttpRequest, String> {
        let arguments = RawObject::parse(arguments).map_err(|error| error.to_string())?;
        let mut request = HttpRequest {
            method: self.method.parse().map_err(|_| format!("`{}` is not a method", self.method))?,
            path: utf8_percent_encode(&self.path, NOT_IN_A_PATH).to_string(),
            query: Vec::new(),
            headers: HeaderMap::new(),
            body: None,
        };
        for parameter in &self.parameters {
            let value = arguments.get(&parameter.argument).filter(|json| *json != "null");
            parameter
                .place_in(&mut request, value)
                .map_err(|why| format!("`{}` {why}", parameter.argument))?;
        }
        if let Some(body) = &self.body {
            request.body = self.body_text(body, &arguments);
            if let (Some(_), Ok(media_type)) = (&request.body, HeaderValue::from_str(&body.media_type)) {
                request.headers.insert(CONTENT_TYPE, media_type);
            }
        }
        if request.path.split('/').any(is_dot_segment) {
            return Err("the path arguments form `.` or `..`, which would leave this operation's path".into());
        }
        Ok(request)
    }

    fn body_text(&self, body: &Body, arguments: &RawObject<'_>) -> Option<String> {
        match &body.shape {
            BodyShape::Whole { argument } => arguments.get(argument).map(str::to_owned),
            BodyShape::Fields { renamed, required } => {
                let mut fields = ObjectWriter::new();
                for (argument, json) in arguments.iter() {
                    if self.parameters.iter().all(|parameter| parameter.argument != argument) {
                        let field = renamed
                            .iter()
                            .find(|(name, _)| name == argument)
                            .map(|(_, field)| field.as_str());
                        fields.raw(field.unwrap_or(argument), json);
                    }
                }
                (*required || !fields.is_empty()).then(|| fields.finish())
            }
        }
    }
}

impl Parameter {
    fn place_in(&self, request: &mut HttpRequest, json: Option<&str>) -> Result<(), &'static str> {
        let values = match json {
            Some(json) => items(json)?,
            None => Vec::new(),
        };
        let encoded = || values.iter().map(|value| encode(value)).collect::<Vec<_>>().join(",");
        match self.place {
            Place::Path if values.iter().all(String::is_empty) => {
                return Err("is part of the path, so it can't be empty");
            }
            // Some servers decode `%2F` before they resolve `..`.
            Place::Path if values.iter().flat_map(|value| value.split(['/', '\\'])).any(is_dot_segment) => {
                return Err("is part of the path, so it can't hold `.` or `..` as a segment");
            }
            Place::Path => {
                let placeholder = format!("{{{}}}", utf8_percent_encode(&self.name, NOT_IN_A_PATH));
                request.path = request.path.replace(&placeholder, &encoded());
            }
            _ if values.is_empty() => {}
            Place::Query if self.explode => {
                request.query.extend(values.iter().map(|value| HttpRequest::query_pair(&self.name, value)));
            }
            Place::Query => request.query.push(format!("{}={}", encode(&self.name), encoded())),
            Place::Header => {
                let name = HeaderName::try_from(&self.name).map_err(|_| "has no legal header name")?;
                let value = HeaderValue::try_from(values.join(","));
                request
                    .headers
                    .insert(name, value.map_err(|_| "goes in a header, so it can't hold a line break")?);
            }
        }
        Ok(())
    }
}

/// A scalar, or each scalar of an array, as plain text.
fn items(json: &str) -> Result<Vec<String>, &'static str> {
    const TOO_NESTED: &str = "must be a string, a number, a boolean or a list of those";
    let scalar = |json: &str| match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(json).map_err(|_| TOO_NESTED),
        Some(b'{' | b'[') => Err(TOO_NESTED),
        _ => Ok(json.to_owned()),
    };
    match serde_json::from_str::<Vec<&RawValue>>(json) {
        Ok(items) => items.into_iter().map(|item| scalar(item.get())).collect(),
        Err(_) => Ok(vec![scalar(json)?]),
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

fn is_dot_segment(segment: &str) -> bool {
    matches!(segment.split(';').next(), Some("." | ".."))
}
