//! Arguments to an HTTP request. No argument can change the host, leave the path, or set another parameter.

use std::cell::LazyCell;

use http::header::{CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use protocol::json::RawObject;

use crate::names::TakenNames;
use crate::operation::{Field, Style};
use crate::style::{
    encode, encode_reserved_in_path, encode_reserved_in_query, encode_segments, room_for_names,
};
use crate::{ArgumentProblem, Operation, Place, RequestError, shape};

pub(crate) const NOT_IN_A_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\');

#[derive(Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// Encoded, and starting with `/`. It goes after the base URL.
    pub path: String,
    /// Encoded `name=value` pairs.
    pub query: Vec<String>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl HttpRequest {
    /// One encoded pair for [`HttpRequest::query`].
    pub fn query_pair(name: &str, value: &str) -> String {
        format!("{}={}", encode(name), encode(value))
    }
}

impl Operation {
    /// `arguments` is the text of a JSON object. The error names the argument that can't be sent.
    pub fn request(&self, arguments: &str) -> Result<HttpRequest, RequestError> {
        let (mut room, arguments) = (room_for_names(arguments.len()), RawObject::parse(arguments)?);
        let mut request = HttpRequest {
            method: self.method.parse().map_err(|_| RequestError::Method(self.method.clone()))?,
            path: utf8_percent_encode(&self.path, NOT_IN_A_PATH).to_string(),
            query: self.fixed_query.clone(),
            headers: HeaderMap::new(),
            body: Vec::new(),
        };
        for (place, field) in &self.parameters {
            let placed = match arguments.get(&field.argument).filter(|json| *json != "null") {
                Some(json) => field
                    .check_names(json, &mut room)
                    .and_then(|()| self.place(&mut request, *place, field, json)),
                None if *place == Place::Path => Err(ArgumentProblem::Missing),
                None => Ok(()),
            };
            placed.map_err(|problem| problem.of(&field.argument))?;
        }
        if leaves_path(&request.path) {
            return Err(RequestError::LeavesPath);
        }
        if let Some((media_type, body)) =
            self.body.as_ref().map(|body| body.payload(&arguments, self, room)).transpose()?.flatten()
        {
            request.headers.insert(CONTENT_TYPE, media_type.try_into().map_err(|_| RequestError::MediaType)?);
            request.body = body;
        }
        Ok(request)
    }

    fn place(
        &self,
        request: &mut HttpRequest,
        place: Place,
        field: &Field,
        json: &str,
    ) -> Result<(), ArgumentProblem> {
        match place {
            Place::Path => {
                let variable = format!("{{{}}}", utf8_percent_encode(&field.name, NOT_IN_A_PATH));
                let follows_slash = request.path.contains(&format!("/{variable}"));
                let text = path_text(field, json, follows_slash)?;
                if text.ends_with('/') && request.path.contains(&format!("{variable}/")) {
                    return Err(ArgumentProblem::OuterSlash("end"));
                }
                request.path = request.path.replace(&variable, &text);
            }
            Place::Query => {
                let escape = if field.escaping.allows_reserved { encode_reserved_in_query } else { encode };
                request.query.extend(self.own_pairs(place, field, json, escape)?);
            }
            Place::Header => {
                field.check_items(json, str::to_owned)?;
                field.check_unpadded(json)?;
                let name = HeaderName::try_from(&field.name).map_err(|_| ArgumentProblem::HeaderName)?;
                request.headers.insert(
                    name,
                    HeaderValue::try_from(field.text(json, str::to_owned))
                        .map_err(|_| ArgumentProblem::HeaderValue)?,
                );
            }
            Place::Cookie => {
                if field.style == Style::Cookie {
                    field.check_unpadded(json)?;
                }
                let pairs = self.own_pairs(
                    place,
                    field,
                    json,
                    if field.style == Style::Cookie { str::to_owned } else { encode },
                )?;
                if pairs.iter().any(|pair| pair.contains(';')) {
                    return Err(ArgumentProblem::Cookie);
                }
                let earlier = request
                    .headers
                    .get(COOKIE)
                    .map(|cookies| String::from_utf8_lossy(cookies.as_bytes()).into_owned());
                let all = earlier.into_iter().chain(pairs).collect::<Vec<_>>().join("; ");
                request
                    .headers
                    .insert(COOKIE, HeaderValue::try_from(all).map_err(|_| ArgumentProblem::HeaderValue)?);
            }
        }
        Ok(())
    }

    /// An exploded object chooses its own names, which must not be those of anything else in that place.
    fn own_pairs(
        &self,
        place: Place,
        field: &Field,
        json: &str,
        escape: fn(&str) -> String,
    ) -> Result<Vec<String>, ArgumentProblem> {
        let taken = LazyCell::new(|| {
            let neighbours =
                self.parameters.iter().filter(|(at, other)| *at == place && other.name != field.name);
            let fixed = self.fixed_query.iter().filter_map(|pair| pair.split('=').next());
            let names = neighbours
                .map(|(_, other)| other.name.as_str())
                .chain(fixed)
                .chain(self.reserved_query.as_deref());
            TakenNames::new(names.map(|name| (name, ())))
        });
        let is_taken = |escaped: &str| {
            let name = percent_decode_str(escaped).decode_utf8_lossy();
            name != field.name && taken.owners(&name).next().is_some()
        };
        field.check_items(json, escape)?;
        let pairs = field.pairs(json, escape).into_iter();
        pairs
            .map(|(name, value)| {
                if is_taken(&name) {
                    Err(ArgumentProblem::NamesAnother)
                } else {
                    Ok(format!("{name}={value}"))
                }
            })
            .collect()
    }
}

fn path_text(field: &Field, json: &str, follows_slash: bool) -> Result<String, ArgumentProblem> {
    let shapes = &field.escaping.shapes;
    let escape = match (shapes.is_empty(), field.escaping.allows_reserved) {
        (true, _) => encode,
        (false, false) => encode_segments,
        (false, true) => encode_reserved_in_path,
    };
    field.check_items(json, escape)?;
    let text = field.text(json, escape);
    let decoded = percent_decode_str(&text).decode_utf8_lossy();
    // A path without one of its segments is another path.
    if decoded.chars().all(|character| "/\\".contains(character))
        || (decoded.starts_with(';') && field.style == Style::Simple)
    {
        return Err(ArgumentProblem::Empty);
    }
    if shapes.is_empty() {
        return Ok(text);
    }
    // Before a suffix such as `:run`, the whole path would not show it.
    if leaves_path(&decoded) {
        return Err(ArgumentProblem::DotSegment);
    }
    let fits = |value: &str, is_rooted: bool| {
        let mut wanted = shapes.iter().filter(|shape| shape.starts_with('/') == is_rooted);
        wanted.any(|shape| shape::fits(shape.trim_start_matches('/'), value))
    };
    match decoded.strip_prefix('/') {
        None if fits(&decoded, false) => Ok(text),
        // It would be a second spelling of the value without the slash, and pass a rule about that one.
        Some(rest) if follows_slash && fits(rest, false) => Err(ArgumentProblem::OuterSlash("start")),
        Some(rest) if follows_slash && fits(rest, true) => Ok(text[1..].to_owned()),
        Some(rest) if fits(rest, false) || fits(rest, true) => Ok(text),
        _ => Err(ArgumentProblem::Shape(shapes.join("` or `"))),
    }
}

/// Some servers decode `%2F`, or drop what follows a `;`, before they resolve `..`.
fn leaves_path(path: &str) -> bool {
    percent_decode_str(path)
        .decode_utf8_lossy()
        .split(['/', '\\'])
        .any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
