//! Server-sent events: writing them, and reading them in linear time and bounded memory.

use std::time::Duration;

use bytes::Bytes;

use crate::json::on_one_line;

/// Says nothing, and keeps proxies from closing a quiet stream.
pub const KEEP_ALIVE: &str = ":\n\n";

const MAX_KEPT_LINE_BYTES: usize = 16 * 1024;

/// One JSON message as an event.
pub fn encode(json: &str) -> String {
    encode_as("message", json)
}

pub fn encode_as(name: &str, json: &str) -> String {
    ["event: ", name, "\ndata: ", &on_one_line(json), "\n\n"].concat()
}

/// The same for JSON that is in pieces and may be large. They are sent from where they lie.
pub fn encode_pieces(name: &str, json: impl IntoIterator<Item = Bytes>) -> Vec<Bytes> {
    let on_one_line = |piece: Bytes| {
        if memchr::memchr2(b'\n', b'\r', &piece).is_none() {
            return piece;
        }
        let mut bytes = Vec::from(piece);
        bytes.iter_mut().for_each(|byte| *byte = if matches!(*byte, b'\n' | b'\r') { b' ' } else { *byte });
        bytes.into()
    };
    let head = Bytes::from(["event: ", name, "\ndata: "].concat());
    [head].into_iter().chain(json.into_iter().map(on_one_line)).chain(["\n\n".into()]).collect()
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Empty for the default type, `message`.
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("an event is larger than the limit of {0} bytes")]
pub struct TooLarge(pub usize);

#[derive(Debug)]
pub struct Decoder {
    limit: usize,
    line: Vec<u8>,
    event: Event,
    after_carriage_return: bool,
    /// Of the event that is being read. It counts only once that is whole, or resuming would skip the event.
    pending_id: Option<Vec<u8>>,
    pub position: Position,
}

/// What a reader needs to resume a stream that has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// For `Last-Event-ID`. Empty if the stream can't be resumed.
    pub last_id: Vec<u8>,
    /// How long the server wants the reader to wait first.
    pub retry: Option<Duration>,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        let (line, event, position) = Default::default();
        Self { limit, line, event, after_carriage_return: false, pending_id: None, position }
    }

    /// Of the event that is being read.
    pub fn buffered_bytes(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    /// The event that the stream ended in without a blank line. It may be cut short.
    pub fn unfinished(&mut self) -> Option<Event> {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.pending_id = None;
        self.end_line()
    }

    /// Consumes `bytes` up to the end of the next event that has data, or all of them if none ends there.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>, TooLarge> {
        while let Some((&first, rest)) = bytes.split_first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                *bytes = rest;
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let (piece, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            if self.line.len() + piece.len() + self.event.data.len() > self.limit {
                return Err(TooLarge(self.limit));
            }
            self.line.extend_from_slice(piece);
            self.after_carriage_return = rest.first() == Some(&b'\r');
            *bytes = rest.get(1..).unwrap_or_default();
            if let Some(event) = end.and_then(|_| self.end_line()) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn end_line(&mut self) -> Option<Event> {
        if self.line.is_empty() {
            if let Some(id) = self.pending_id.take() {
                self.position.last_id = id;
            }
            let mut event = std::mem::take(&mut self.event);
            event.data.pop();
            return (!event.data.is_empty()).then_some(event);
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.get(1..)).unwrap_or_default();
        match field {
            // A large line becomes the data, so that it is not copied and its buffer is not kept.
            b"data" if self.event.data.is_empty() && value.len() > MAX_KEPT_LINE_BYTES => {
                let start = self.line.len() - value.len();
                self.event.data = std::mem::take(&mut self.line);
                self.event.data.drain(..start);
                self.event.data.push(b'\n');
            }
            b"data" => {
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"event" => self.event.name = value.to_vec(),
            b"id" => self.pending_id = Some(value.to_vec()),
            b"retry" => {
                let millis = std::str::from_utf8(value).ok().and_then(|text| text.parse().ok());
                self.position.retry = millis.map(Duration::from_millis).or(self.position.retry);
            }
            _ => {}
        }
        self.line.clear();
        self.line.shrink_to(2 * MAX_KEPT_LINE_BYTES);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(stream: &str, chunk_size: usize) -> Result<Vec<String>, TooLarge> {
        let (mut decoder, mut events) = (Decoder::new(32), Vec::new());
        for mut chunk in stream.as_bytes().chunks(chunk_size) {
            while let Some(event) = decoder.next(&mut chunk)? {
                events.push(String::from_utf8([event.name, event.data].join(&b'|')).unwrap());
            }
        }
        Ok(events)
    }

    #[test]
    fn any_line_ending_and_any_chunking_give_the_same_events() {
        let stream =
            "\u{feff}data: é\n\n: ping\n\nid: 1\ndata:\n\nevent: e\nodd\ndata:a\ndata:  b\n\ndata: cut";
        for ending in ["\n", "\r\n", "\r"] {
            for chunk_size in 1..20 {
                assert_eq!(decode(&stream.replace('\n', ending), chunk_size).unwrap(), ["|é", "e|a\n b"]);
            }
        }
    }

    #[test]
    fn the_position_is_that_of_the_last_whole_event() {
        let mut decoder = Decoder::new(32);
        assert_eq!(
            decoder.next(&mut &b"id: 1\nretry: 20\n\nretry: soon\nid: 2\ndata: cut"[..]).unwrap(),
            None
        );
        assert_eq!(decoder.unfinished().unwrap().data, b"cut");
        assert_eq!(
            decoder.position,
            Position { last_id: b"1".into(), retry: Some(Duration::from_millis(20)) }
        );
    }

    #[test]
    fn an_event_is_bounded_but_a_stream_is_not() {
        assert_eq!(decode(&"data: 1\n\n".repeat(100), 7).unwrap().len(), 100);
        assert!(decode(&"data: 1\n".repeat(100), 7).is_err());
        assert!(decode(&"x".repeat(100), 7).is_err());
    }
}
