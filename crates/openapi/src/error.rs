/// Why one operation can't become a tool.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("it needs the file `{file}`, which is unusable: {cause}")]
    UnusableFile { file: String, cause: String },
    #[error("`{0}` is outside the document, and is no file that was read with it")]
    OutsideReference(String),
    #[error("`{0}` points at nothing")]
    DanglingReference(String),
    #[error("references form a loop, or a chain of more than {0}")]
    ReferenceLoop(usize),
    #[error("the limit of {tools} tools or {bytes} bytes of them is reached")]
    TooManyTools { tools: usize, bytes: usize },
    #[error("it is not an operation on a path that starts with `/`")]
    NotAnOperation,
    #[error("the gateway does not send {0} requests")]
    Method(String),
    #[error("it is on a server of its own, {0}; publish it apart, with that as `rest.base_url`")]
    OwnServer(String),
    #[error("write the path parameter `{0}` as {{{0}}} before any `?`, or make it a query parameter")]
    MisplacedParameter(String),
    #[error("a parameter has no name")]
    UnnamedParameter,
    #[error("parameter `{name}` is in {place}, which is no place of a request")]
    UnknownPlace { name: String, place: String },
    #[error("`{0}` is not a header name")]
    HeaderName(String),
    #[error("parameter `{name}` is a whole query string in {media_type}; only a form is supported")]
    WholeQuery { name: String, media_type: String },
    #[error("{owner} `{name}` has the unknown style {style}")]
    UnknownStyle { owner: &'static str, name: String, style: String },
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// Why a call's arguments can't be sent as its operation's request.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("`{0}` {1}")]
    Argument(String, ArgumentProblem),
    #[error("the path arguments form `.` or `..`, which would leave this operation's path")]
    LeavesPath,
    #[error("the body's `{name}` is the argument `{argument}`")]
    RenamedField { name: String, argument: String },
    #[error("`{0}` is not a method")]
    Method(String),
    #[error("its media type is not legal in a header")]
    MediaType,
}

/// Each reads on from the argument's name.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentProblem {
    #[error("is part of the path, so it is required")]
    Missing,
    #[error("is part of the path, so it can't be empty")]
    Empty,
    #[error("is part of the path, so it can't have a `.` or `..` segment")]
    DotSegment,
    #[error("is part of the path, and must have the form `{0}` with no empty segment")]
    Shape(String),
    #[error("is part of the path, which has a `/` on that side already, so it can't {0} with one")]
    OuterSlash(&'static str),
    #[error("is sent as a list joined by `{0}`, so no item can hold that")]
    Separator(String),
    #[error("goes in a header, so it can't start or end with white space")]
    Padded,
    #[error("has no legal header name")]
    HeaderName,
    #[error("goes in a header, so it can't hold a line break or another control character")]
    HeaderValue,
    #[error("goes in a cookie, so it can't hold `;`")]
    Cookie,
    #[error("has a key that names another parameter")]
    NamesAnother,
    #[error("would set another field or parameter")]
    SetsAnother,
    #[error(
        "is sent with a name before each of its values, and those names would make the request too large"
    )]
    TooManyNames,
    #[error("must be an object")]
    NotAnObject,
    #[error("must be the content in base64")]
    NotBase64,
}

impl ArgumentProblem {
    pub(crate) fn of(self, argument: &str) -> RequestError {
        RequestError::Argument(argument.to_owned(), self)
    }
}
