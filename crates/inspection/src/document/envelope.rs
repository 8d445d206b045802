//! Which parts of an MCP message are the protocol's own.
//!
//! A member counts only at its own place and with a value of its own form. Any other is data, so that writing
//! `"type"` before a card's number hides nothing.

use self::Holds::{Blob, Data, Handle, Map, Media, MediaType, Number, Part, Time, Uri, Word};
use self::Role::{Annotations, Block, Field, Message, Meta, Resource, Schema};

/// What an object is to the protocol.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A message, or its result, parameters, error or task.
    Message,
    /// A block of content.
    Block,
    /// The contents of a resource.
    Resource,
    Annotations,
    Meta,
    /// The form of a question to the user, and one of its fields.
    Schema,
    Field,
}

/// What a member holds. If its value is an array, this is said of each item.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Data,
    Part(Role),
    /// An object with keys of the sender's choice.
    Map(Role),
    /// One of [`WORDS`].
    Word,
    Number,
    /// What only its maker can read, and must get back as it was.
    Handle,
    MediaType,
    Time,
    /// Data, which must still be a URI once it is masked.
    Uri,
    /// Base64, if its block is an image or audio.
    Media,
    Blob,
}

/// The values of the protocol's enumerations.
const WORDS: &str = "\
    2.0 accept alert allServers array assistant audio auto boolean cancel cancelled complete completed \
    critical dark date date-time debug decline elicitation/create email emergency endTurn error failed form \
    image info input_required integer light none notice number object private public required resource \
    resource_link roots/list sampling/createMessage string task text thisServer tool_result tool_use uri url \
    user warning working";

const MEMBERS: &[(&str, &[Role], Holds)] = &[
    ("type", &[Block, Schema, Field], Word),
    ("text", &[Block, Resource], Data),
    ("content", &[Message, Block], Part(Block)),
    ("structuredContent", &[Message, Block], Data),
    ("isError", &[Message, Block], Data),
    ("data", &[Block], Media),
    ("mimeType", &[Block, Resource], MediaType),
    ("uri", &[Message, Block, Resource], Uri),
    ("resource", &[Block], Part(Resource)),
    ("contents", &[Message], Part(Resource)),
    ("blob", &[Resource], Blob),
    ("name", &[Block, Resource], Data),
    ("title", &[Block, Resource, Schema, Field], Data),
    ("description", &[Message, Block, Schema, Field], Data),
    ("size", &[Block], Number),
    ("icons", &[Block], Part(Block)),
    ("src", &[Block], Uri),
    ("theme", &[Block], Word),
    ("id", &[Block], Data),
    ("input", &[Block], Data),
    ("toolUseId", &[Block], Data),
    ("annotations", &[Block, Resource], Part(Annotations)),
    ("audience", &[Annotations], Word),
    ("priority", &[Annotations], Number),
    ("lastModified", &[Annotations], Time),
    ("_meta", &[Message, Block, Resource], Part(Meta)),
    ("io.modelcontextprotocol/related-task", &[Meta], Part(Meta)),
    ("progressToken", &[Message, Meta], Handle),
    ("taskId", &[Message, Meta], Handle),
    ("requestState", &[Message], Handle),
    ("requestId", &[Message], Handle),
    ("elicitationId", &[Message], Handle),
    ("nextCursor", &[Message], Handle),
    ("resultType", &[Message], Word),
    ("jsonrpc", &[Message], Word),
    ("id", &[Message], Number),
    ("method", &[Message], Word),
    ("params", &[Message], Part(Message)),
    ("result", &[Message], Part(Message)),
    ("error", &[Message], Part(Message)),
    ("code", &[Message], Number),
    ("message", &[Message], Data),
    ("data", &[Message], Data),
    ("messages", &[Message], Part(Message)),
    ("role", &[Message], Word),
    ("completion", &[Message], Part(Message)),
    ("values", &[Message], Data),
    ("hasMore", &[Message], Data),
    ("progress", &[Message], Number),
    ("total", &[Message], Number),
    ("level", &[Message], Word),
    ("logger", &[Message], Data),
    ("task", &[Message], Part(Message)),
    ("tasks", &[Message], Part(Message)),
    ("status", &[Message], Word),
    ("statusMessage", &[Message], Data),
    ("createdAt", &[Message], Time),
    ("lastUpdatedAt", &[Message], Time),
    ("ttl", &[Message], Number),
    ("ttlMs", &[Message], Number),
    ("pollInterval", &[Message], Number),
    ("pollIntervalMs", &[Message], Number),
    ("cacheScope", &[Message], Word),
    ("inputRequests", &[Message], Map(Message)),
    ("inputResponses", &[Message], Map(Message)),
    ("action", &[Message], Word),
    ("mode", &[Message], Word),
    ("url", &[Message], Uri),
    ("model", &[Message], Data),
    ("stopReason", &[Message], Word),
    ("systemPrompt", &[Message], Data),
    ("includeContext", &[Message], Word),
    ("toolChoice", &[Message], Part(Message)),
    ("maxTokens", &[Message], Number),
    ("temperature", &[Message], Number),
    ("roots", &[Message], Part(Resource)),
    ("requestedSchema", &[Message], Part(Schema)),
    ("properties", &[Schema], Map(Field)),
    ("required", &[Schema], Data),
    ("items", &[Field], Part(Field)),
    ("oneOf", &[Field], Part(Field)),
    ("anyOf", &[Field], Part(Field)),
    ("enum", &[Field], Data),
    ("const", &[Field], Data),
    ("format", &[Field], Word),
    ("minimum", &[Field], Number),
    ("maximum", &[Field], Number),
    ("minLength", &[Field], Number),
    ("maxLength", &[Field], Number),
    ("minItems", &[Field], Number),
    ("maxItems", &[Field], Number),
];

/// One of the protocol's keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Member(u8);

impl Member {
    pub fn find(role: Role, key: &str) -> Option<Self> {
        let is_key = |name: &str| name.len() == key.len() && name.bytes().eq(key.bytes());
        let place = MEMBERS.iter().position(|(name, roles, _)| is_key(name) && roles.contains(&role))?;
        Some(Self(place.try_into().ok()?))
    }

    pub fn name(self) -> &'static str {
        MEMBERS[usize::from(self.0)].0
    }

    pub fn holds(self) -> Holds {
        MEMBERS[usize::from(self.0)].2
    }
}

impl Holds {
    pub fn owns_number(self) -> bool {
        matches!(self, Number | Handle)
    }

    pub fn owns_string(self, text: &str) -> bool {
        match self {
            Handle => true,
            Word => text == "text" || WORDS.split(' ').any(|word| word == text) || is_notification(text),
            MediaType => is_media_type(text),
            Time => is_time(text),
            _ => false,
        }
    }
}

fn is_notification(method: &str) -> bool {
    let is_in_name = |byte: u8| byte.is_ascii_lowercase() || matches!(byte, b'/' | b'_');
    method.strip_prefix("notifications/").is_some_and(|name| name.len() <= 32 && name.bytes().all(is_in_name))
}

/// With no room for a key or a long number.
fn is_media_type(text: &str) -> bool {
    let kinds = ["application", "audio", "font", "image", "inode", "message", "model", "text", "video"];
    let is_in_name = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".+-".contains(&byte);
    text.split_once('/').is_some_and(|(kind, name)| {
        kinds.contains(&kind)
            && name.len() <= 80
            && name.bytes().all(is_in_name)
            && name.bytes().filter(u8::is_ascii_digit).count() <= 4
    })
}

fn is_time(text: &str) -> bool {
    let form = b"0000-00-00T00:00:00";
    let Some((start, rest)) = text.as_bytes().split_at_checked(form.len()) else { return false };
    start.iter().zip(form).all(|(byte, wanted)| byte == wanted || (*wanted == b'0' && byte.is_ascii_digit()))
        && rest.len() <= ".123456789+00:00".len()
        && rest.iter().all(|byte| byte.is_ascii_digit() || b".+-:Z".contains(byte))
}
