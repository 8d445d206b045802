use serde::{Deserialize, Serialize};

/// Where each of a tool's arguments goes in the HTTP request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub method: String,
    /// With `{name}` for each path parameter.
    pub path: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parameter {
    /// The tool's name for it.
    pub argument: String,
    /// The API's name for it.
    pub name: String,
    pub place: Place,
    pub explode: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Path,
    Query,
    Header,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body {
    pub media_type: String,
    pub shape: BodyShape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BodyShape {
    /// One argument is the whole body.
    Whole { argument: String },
    /// Every argument that is not a parameter is a field of the body.
    Fields {
        /// Arguments that had to take another name than their field's, each with that field's name.
        renamed: Vec<(String, String)>,
        /// Whether the body is sent even with no field.
        required: bool,
    },
}
