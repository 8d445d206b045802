use serde::{Deserialize, Serialize};

/// Where each of a tool's arguments goes in the HTTP request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub method: String,
    /// With `{name}` for each path parameter.
    pub path: String,
    /// Encoded pairs that the document wrote into the path itself.
    pub(crate) fixed_query: Vec<String>,
    /// The query parameter that carries the gateway's credential.
    pub(crate) reserved_query: Option<String>,
    pub(crate) parameters: Vec<(Place, Field)>,
    pub(crate) body: Option<Body>,
    /// The JSON text of an outline: a schema that has all of its arguments' defaults, and no constraint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defaults: Option<String>,
    /// The headers that its responses declare, in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reply_headers: Vec<String>,
    /// The index of the type of its answer, among its server's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<usize>,
}

impl Operation {
    /// All that decides a call's request, but for what the tool's definition says already.
    pub fn as_pinned(&self) -> Self {
        let mut pinned = Self { defaults: None, reply_headers: Vec::new(), result: None, ..self.clone() };
        for (_, field) in pinned.parameters.iter_mut().filter(|(_, field)| field.escaping.is_implied) {
            field.escaping = Escaping::default();
        }
        pinned
    }

    /// Whether the value is sent as words and not as JSON, so that an empty list is lost and a type is not kept.
    pub fn sends_as_text(&self, argument: &str, value: &serde_json::Value) -> bool {
        if let Some((_, field)) = self.parameters.iter().find(|(_, field)| field.argument == argument) {
            return field.style != Style::Json;
        }
        self.body.as_ref().is_some_and(|body| {
            let has_style = |field: &Field| field.argument == argument && field.style != Style::Plain;
            matches!(body.format, Format::Form | Format::Multipart)
                && (!value.is_object() || body.whole.is_some() || body.fields.iter().any(has_style))
        })
    }
}

/// What a parameter's value keeps. By default, every reserved character is percent-encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Escaping {
    pub allows_reserved: bool,
    /// The [shapes](crate::shape) of a path parameter that keeps its slashes.
    pub shapes: Vec<String>,
    /// It follows from the path and the input schema, which are pinned.
    pub is_implied: bool,
}

impl Escaping {
    fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// A parameter, or a field of a body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    /// The tool's name for it.
    pub argument: String,
    /// The API's name for it.
    pub name: String,
    pub style: Style,
    pub explode: bool,
    #[serde(default, skip_serializing_if = "Escaping::is_usual")]
    pub escaping: Escaping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    /// As `Form`, but with no percent-encoding.
    Cookie,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    /// The value's JSON, as one string.
    Json,
    /// A form's field with no style: as `Form`, but an object is its JSON.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body {
    pub media_type: String,
    pub format: Format,
    /// The one argument that is the whole body. Without one, every argument that is no parameter is a field.
    pub whole: Option<String>,
    /// The fields that have another name than their argument, or a style of their own.
    pub fields: Vec<Field>,
    pub files: Vec<File>,
    /// Whether it is sent even with no field.
    pub required: bool,
}

/// In the order of preference, where an operation takes several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Json,
    Form,
    Multipart,
    Text,
    Binary,
}

/// A field of a multipart body whose argument is a file's content in base64.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub argument: String,
    pub filename_argument: String,
    pub media_type: String,
}
