//! The body of a request, in the format that its operation declares.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use protocol::json::{ObjectWriter, RawObject, items, plain};

use crate::names::TakenNames;
use crate::operation::{Body, Field, Format, Style};
use crate::style::{encode, room_for_names};
use crate::{ArgumentProblem, Operation, RequestError};

/// A field with its JSON. One that the operation declares is borrowed.
type Given<'a> = (Cow<'a, Field>, &'a str);

impl Body {
    /// The content type and the bytes, if there is a body to send. `room` is for the names that a form repeats.
    pub fn payload(
        &self,
        arguments: &RawObject<'_>,
        operation: &Operation,
        room: usize,
    ) -> Result<Option<(String, Vec<u8>)>, RequestError> {
        let parameters = operation.parameters.iter().map(|(_, field)| field.argument.as_str());
        let elsewhere: HashSet<_> =
            parameters.chain(self.files.iter().map(|file| file.filename_argument.as_str())).collect();
        let given = match &self.whole {
            None => self.with_fields(arguments.iter().filter(|(argument, _)| !elsewhere.contains(argument))),
            Some(argument) => {
                let Some(json) = arguments.get(argument) else { return Ok(None) };
                let bytes = match self.format {
                    Format::Json => json.into(),
                    Format::Text => plain(json).into(),
                    Format::Binary => decode(argument, json)?,
                    Format::Form | Format::Multipart => {
                        let object =
                            RawObject::parse(json).map_err(|_| ArgumentProblem::NotAnObject.of(argument))?;
                        return self
                            .of_fields(self.with_fields(object.iter()), arguments, operation, room)
                            .map(Some);
                    }
                };
                return Ok(Some((self.media_type.clone(), bytes)));
            }
        };
        (self.required || !given.is_empty())
            .then(|| self.of_fields(given, arguments, operation, room))
            .transpose()
    }

    fn with_fields<'a>(&'a self, members: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Given<'a>> {
        let declared: HashMap<_, _> =
            self.fields.iter().rev().map(|field| (field.argument.as_str(), field)).collect();
        let undeclared = |argument: &str| Field {
            argument: argument.into(),
            name: argument.into(),
            style: Style::Plain,
            explode: true,
            escaping: Default::default(),
        };
        let field = |argument| {
            declared
                .get(argument)
                .map_or_else(|| Cow::Owned(undeclared(argument)), |field| Cow::Borrowed(*field))
        };
        members.map(|(argument, json)| (field(argument), json)).collect()
    }

    fn of_fields(
        &self,
        mut given: Vec<Given<'_>>,
        arguments: &RawObject<'_>,
        operation: &Operation,
        mut room: usize,
    ) -> Result<(String, Vec<u8>), RequestError> {
        // Under its own name, a field that goes by another would escape validation and overrides.
        let renamed = LazyCell::new(|| {
            TakenNames::new(
                self.fields
                    .iter()
                    .filter(|field| field.name != field.argument)
                    .map(|field| (&*field.name, field)),
            )
        });
        let mut undeclared = given.iter().filter(|(field, _)| matches!(field, Cow::Owned(_)));
        if let Some(&declared) = undeclared.find_map(|(field, _)| renamed.owners(&field.name).next()) {
            let Field { name, argument, .. } = declared.clone();
            return Err(RequestError::RenamedField { name, argument });
        }
        if self.format == Format::Json {
            let mut object = ObjectWriter::new();
            given.iter().for_each(|(field, json)| _ = object.raw(&field.name, json));
            return Ok((self.media_type.clone(), object.finish().into()));
        }
        given.retain(|(_, json)| *json != "null");
        // Many servers merge a form with the query.
        let taken = LazyCell::new(|| {
            let fields = self.fields.iter().chain(operation.parameters.iter().map(|(_, field)| field));
            let reserved = operation.reserved_query.as_deref().map(|name| (name, None));
            TakenNames::new(fields.map(|field| (&*field.name, Some(&field.argument))).chain(reserved))
        });
        for (field, json) in &given {
            let escape = if self.format == Format::Multipart { str::to_owned } else { encode };
            let checked = field.check_names(json, &mut room).and_then(|()| field.check_items(json, escape));
            checked.map_err(|problem| problem.of(&field.argument))?;
            let is_anothers = |(name, _): &(String, String)| {
                taken.owners(name).any(|owner| *owner != Some(&field.argument))
            };
            let chooses_names = json.starts_with('{') && field.style == Style::Form;
            if (chooses_names || matches!(field, Cow::Owned(_)))
                && field.pairs(json, str::to_owned).iter().any(is_anothers)
            {
                return Err(ArgumentProblem::SetsAnother.of(&field.argument));
            }
        }
        if self.format == Format::Multipart {
            return self.multipart(&given, arguments);
        }
        let pairs = given
            .iter()
            .flat_map(|(field, json)| field.pairs(json, encode))
            .map(|(name, value)| format!("{name}={value}"));
        Ok((self.media_type.clone(), pairs.collect::<Vec<_>>().join("&").into()))
    }

    fn multipart(
        &self,
        given: &[Given<'_>],
        arguments: &RawObject<'_>,
    ) -> Result<(String, Vec<u8>), RequestError> {
        let boundary = format!("toolgate-{:032x}", fastrand::u128(..));
        let mut bytes = Vec::new();
        let mut add = |name: &str, more: &str, content: &[u8]| {
            let head = format!(
                "--{boundary}\r\nContent-Disposition: form-data; name={}{more}\r\n\r\n",
                quoted(name)
            );
            bytes.extend([head.as_bytes(), content, b"\r\n"].concat());
        };
        // Some servers read fields only up to the first file.
        let file_of = |field: &Field| self.files.iter().find(|file| file.argument == field.argument);
        for (field, json) in given.iter().filter(|(field, _)| file_of(field).is_none()) {
            let is_json =
                json.trim_start_matches(|first: char| first == '[' || first.is_whitespace()).starts_with('{')
                    && field.style == Style::Plain;
            for (name, value) in field.pairs(json, str::to_owned) {
                add(&name, if is_json { "\r\nContent-Type: application/json" } else { "" }, value.as_bytes());
            }
        }
        for (field, json, file) in
            given.iter().filter_map(|(field, json)| Some((field, *json, file_of(field)?)))
        {
            let filename = arguments.string(&file.filename_argument).unwrap_or(field.name.as_str().into());
            let more = format!("; filename={}\r\nContent-Type: {}", quoted(&filename), file.media_type);
            let contents = items(json).unwrap_or(vec![json]);
            if contents.len() * filename.len() > room_for_names(json.len() + filename.len()) {
                return Err(ArgumentProblem::TooManyNames.of(&field.argument));
            }
            for content in contents {
                add(&field.name, &more, &decode(&field.argument, content)?);
            }
        }
        bytes.extend(format!("--{boundary}--\r\n").bytes());
        Ok((format!("{}; boundary={boundary}", self.media_type), bytes))
    }
}

/// As browsers write a name in a part's header.
fn quoted(name: &str) -> String {
    let escape = |character: char| {
        if character.is_control() || "\"\\".contains(character) {
            encode(&character.to_string())
        } else {
            character.into()
        }
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

fn decode(argument: &str, json: &str) -> Result<Vec<u8>, RequestError> {
    let unwrapped = plain(json).replace(['\r', '\n'], "");
    STANDARD_PAD_INDIFFERENT.decode(unwrapped).map_err(|_| ArgumentProblem::NotBase64.of(argument))
}
