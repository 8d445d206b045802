//! No bytes from a client or a backend panic this crate, and what it writes of them is JSON.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::value::RawValue;

use crate::json::{EACH, RawObject, rewrite};
use crate::*;

const SEEDS: [&str; 5] = [
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"é","arguments":{"a":[1.5e3]},"_meta":{"k":{}}}}"#,
    r#"[{"jsonrpc":"2.0","id":"a","error":{"code":-1,"message":"\ud83d\ude00"}},{"jsonrpc":"2.0","method":"n"}]"#,
    r#"{"name":"t","uri":"u","inputSchema":{"properties":{"a":true}},"outputSchema":{"type":"array"}}"#,
    r#"{"content":[{"type":"resource_link","uri":"u"}],"structuredContent":[1],"resultType":"complete"}"#,
    "\u{feff}event: message\r\ndata: {\ndata:}\r\n\r\n: ping\n\n",
];

/// Real messages with a few bytes replaced, inserted or cut, which get further than noise does.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"{}[]\",:\\\r\n\0 0-e"[..])];
    let edits = prop::collection::vec(
        (any::<prop::sample::Index>(), 0..8usize, prop::collection::vec(byte, 0..3)),
        0..4,
    );
    let edited = (prop::sample::select(&SEEDS[..]), edits).prop_map(|(seed, edits)| {
        edits.into_iter().fold(seed.as_bytes().to_vec(), |mut bytes, (place, cut, new)| {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + cut), new);
            bytes
        })
    });
    prop_oneof![1 => any::<Vec<u8>>(), 9 => edited]
}

#[track_caller]
fn assert_json(text: &str) {
    assert!(serde_json::from_str::<&RawValue>(text).is_ok(), "{text}");
}

fn decode(bytes: &[u8], chunk_size: usize) -> Vec<sse::Event> {
    let (mut decoder, mut events) = (sse::Decoder::new(4096), Vec::new());
    for mut chunk in bytes.chunks(chunk_size) {
        while let Some(event) = decoder.next(&mut chunk).unwrap() {
            events.push(event);
        }
    }
    events
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn envelopes(bytes in bytes()) {
        let batch = split_batch(&bytes).and_then(Result::ok).unwrap_or_default();
        for message in batch.into_iter().map(str::as_bytes).chain([bytes.as_slice()]).map(Message::parse) {
            match message {
                Ok(Message::Request(request)) => {
                    _ = (dialect(&request, &http::HeaderMap::new()), Arguments::parse(request.params.get("arguments")));
                    assert_json(&success(request.id, "{}"));
                }
                Ok(Message::Notification { method, params }) => assert_json(&notification(&method, params)),
                Ok(Message::Response(response)) => assert_json(response.id.unwrap_or("null")),
                Err(error) => assert_json(&error.response(None)),
            }
        }
    }

    #[test]
    fn definitions_and_results(bytes in bytes()) {
        let text = String::from_utf8_lossy(&bytes);
        for era in [Era::Session, Era::Stateless] {
            let mut list = String::from("[0");
            if let Ok(tool) = ToolDefinition::parse(&text) {
                list.push(',');
                tool.write(&mut list, tool.name(), era);
            }
            if let Ok(entry) = Entry::parse(List::Resources, &text) {
                list.push(',');
                entry.write(&mut list, entry.key());
            }
            assert_json(&(list + "]"));
            if let Ok(result) = RawObject::parse(&text) {
                assert_json(&ToolResult::new(&result).into_json(era));
                assert_json(&complete_result(&result, Method::ReadResource, era));
                let fitted = rewrite(&text, &["content", EACH], &|block| fit_content_block(block, Revision::March2025));
                assert_json(fitted.as_deref().unwrap_or("{}"));
            }
        }
    }

    #[test]
    fn event_streams(bytes in bytes(), chunk_size in 1..9usize) {
        prop_assert_eq!(decode(&bytes, chunk_size), decode(&bytes, usize::MAX));
        prop_assert!(decode(sse::encode(&String::from_utf8_lossy(&bytes)).as_bytes(), chunk_size).len() <= 1);
    }
}
