use inspection::Shape;
use model::Direction;

/// Something that passes between a caller and a backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Arguments,
    /// `{"uri": …}`, for a resource that is read or subscribed to.
    Resource,
    /// The other members of an MCP request's `params` that travel on, such as `_meta` and `inputResponses`.
    Request,
    /// To a server's question.
    Answer,
    Result,
    /// `{"message": …, "data": …}`
    Error,
    /// Progress, or a log message.
    Notice,
    /// What a server asks the client.
    Question,
}

impl Part {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Arguments => "arguments",
            Self::Resource => "resource",
            Self::Request => "request",
            Self::Answer => "answer",
            Self::Result => "result",
            Self::Error => "error",
            Self::Notice => "notice",
            Self::Question => "question",
        }
    }

    pub fn direction(self) -> Direction {
        match self {
            Self::Arguments | Self::Resource | Self::Request | Self::Answer => Direction::Arguments,
            Self::Result | Self::Error | Self::Notice | Self::Question => Direction::Results,
        }
    }

    /// All that a caller writes is data, or it could hide a value under one of the protocol's keys.
    pub(crate) fn shape(self) -> Shape {
        match self {
            Self::Arguments | Self::Request | Self::Answer => Shape::Plain,
            Self::Resource | Self::Result | Self::Error | Self::Notice | Self::Question => Shape::Mcp,
        }
    }
}
