use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::unreadable::{MAX_DEPTH, MAX_LEVELS};
use super::*;
use crate::{Detector, Scanner};

fn masked_with(scanner: &Scanner, json: &str, shape: Shape) -> String {
    let document = Document::read(json, shape).unwrap();
    document.masked(&scanner.scan(&document), &mut Placeholders::default())
}

fn masked(json: &str, shape: Shape) -> String {
    masked_with(&Scanner::new(Detector::EACH, &[]).unwrap(), json, shape)
}

/// Also with both inside a string, several times over.
#[track_caller]
fn check(text: &str, expected: &str) {
    let (mut json, mut expected) = (text.to_owned(), expected.to_owned());
    for _ in 0..3 {
        (json, expected) = (json!([json]).to_string(), json!([expected]).to_string());
        assert_eq!(masked(&json, Shape::Plain), expected);
    }
}

fn found(document: &Document<'_>, part: &str, kind: &str) -> Match {
    let start = document.text().find(part).unwrap();
    Match { range: start..start + part.len(), kind: kind.into() }
}

#[test]
fn the_text_has_every_key_string_and_number() {
    let json =
        r#" {"a": [1.50, "\u00e9\ud83d\ude00\n", null], "a": {"\ud800": "{\"b\": \"\\u0040\"}", "": true}} "#;
    assert_eq!(Document::read(json, Shape::Plain).unwrap().text(), "a\n1.50\né😀\n\na\n\u{fffd}\nb\n@\n\n");
}

#[test]
fn what_is_not_json_is_unreadable() {
    for json in [
        "",
        "{",
        "[1,]",
        "{\"a\" 1}",
        "{\"a\":1,}",
        "01",
        "1 2",
        "[1}",
        "\"\\x\"",
        "\"\n\"",
        "nul",
        "-",
        "1.e1",
    ] {
        assert!(matches!(Document::read(json, Shape::Plain), Err(Unreadable::NotJson { .. })), "{json}");
    }
}

#[test]
fn what_is_nested_too_deeply_is_unreadable() {
    let error = |json: &str| Document::read(json, Shape::Plain).err();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(error(&nested(MAX_DEPTH)), None);
    assert_eq!(error(&nested(MAX_DEPTH + 1)), Some(Unreadable::TooDeep));
    assert_eq!(error(&json!(nested(100_000)).to_string()), Some(Unreadable::TooDeep));
    let wrapped = |levels| (0..levels).fold(r#"["a@b.co"]"#.to_owned(), |json, _| json!([json]).to_string());
    assert!(masked(&wrapped(MAX_LEVELS), Shape::Plain).contains("[EMAIL_1]"));
    assert_eq!(error(&wrapped(MAX_LEVELS + 1)), Some(Unreadable::TooManyLevels));
    let escaped = format!("a \\{}u0040", "u005c".repeat(MAX_LEVELS));
    assert_eq!(error(&json!(escaped).to_string()), Some(Unreadable::TooManyLevels));
}

#[test]
fn masking_keeps_all_other_bytes() {
    check(
        r#"{ "n" : 1.0E+2, "n":4111111111111111, "s": "\u00e9\/ ann\u0040example.com\ud800\n" }"#,
        r#"{ "n" : 1.0E+2, "n":"[CREDIT_CARD_1]", "s": "\u00e9\/ [EMAIL_1]\ud800\n" }"#,
    );
}

#[test]
fn json_in_a_text_hides_nothing() {
    for (text, expected) in [
        (r#"Got {"phone": 4155550123} from a@b.co."#, r#"Got {"phone": "[PHONE_1]"} from [EMAIL_1]."#),
        ("{\"a\":\"a\\u0040b.co\"}\n[4111111111111111]\n", "{\"a\":\"[EMAIL_1]\"}\n[\"[CREDIT_CARD_1]\"]\n"),
        (
            r#"{"phone": 4155550123, "cut": "a\u0040b.co and"#,
            r#"{"phone": "[PHONE_1]", "cut": "[EMAIL_1] and"#,
        ),
        (r#"log="{\"phone\":4155550123}" ok"#, r#"log="{\"phone\":\"[PHONE_1]\"}" ok"#),
        (r#""\u0061\u0040b.co""#, r#""[EMAIL_1]""#),
        (r"C:\new {'a': 'a\\u0040b.co\u005cu006d'}", r"C:\new {'a': '[EMAIL_1]'}"),
        (r#"[4111 1111 1111 1111] {"phone": 555-0123}"#, r#"[[CREDIT_CARD_1]] {"phone": [PHONE_1]}"#),
    ] {
        check(text, expected);
    }
}

#[test]
fn two_keys_never_become_one() {
    check(
        r#"{"a@b.co": 1, "A@b.co": {"a@b.co": 2}, "[EMAIL_1]": 3, "[EMAIL_1] (2)": 4}"#,
        r#"{"[EMAIL_1] (3)": 1, "[EMAIL_1] (4)": {"[EMAIL_1]": 2}, "[EMAIL_1]": 3, "[EMAIL_1] (2)": 4}"#,
    );
}

#[test]
fn one_value_has_one_placeholder_in_all_documents() {
    let (scanner, mut placeholders) = (Scanner::new(Detector::EACH, &[]).unwrap(), Placeholders::default());
    let masked =
        [r#"["a@b.co", 4111111111111111]"#, r#"["c@b.co A@B.co", "4111-1111-1111-1111"]"#].map(|json| {
            let document = Document::read(json, Shape::Plain).unwrap();
            document.masked(&scanner.scan(&document), &mut placeholders)
        });
    assert_eq!(
        masked,
        [r#"["[EMAIL_1]", "[CREDIT_CARD_1]"]"#, r#"["[EMAIL_2] [EMAIL_1]", "[CREDIT_CARD_1]"]"#]
    );
}

#[test]
fn an_outside_checker_s_matches_may_be_untidy() {
    let document = Document::read(r#"["éa", 12345, "Ann Lee"]"#, Shape::Plain).unwrap();
    let matches =
        [(14, 99, "b"), (1, 6, "a\"x"), (10, 16, "person"), (9, 10, "gap"), (8, 7, "c"), (99, 100, "d")]
            .map(|(start, end, kind)| Match { range: start..end, kind: kind.into() });
    assert_eq!(
        document.masked(&matches, &mut Placeholders::default()),
        r#"["[A_X_1]", "[A_X_2]345", "[PERSON_1]"]"#
    );
}

#[test]
fn a_pattern_is_anchored_to_each_value() {
    let scanner = Scanner::new(&[], &[("badge", r"^E\d+$"), ("pair", r"a\sb")]).unwrap();
    assert_eq!(
        masked_with(&scanner, r#"["E1", "E2\nE3", "{\"E4\": \"Ｅ5\"}", "a", "b"]"#, Shape::Plain),
        r#"["[BADGE_1]", "E2\nE3", "{\"[BADGE_2]\": \"[BADGE_3]\"}", "a", "b"]"#
    );
}

#[test]
fn a_place_has_no_index_and_no_found_value() {
    let long = "é".repeat(20);
    let deep = (0..6).fold(json!("three"), |inner, _| json!({long.as_str(): inner}));
    let json = json!({"@ab": [[{"to_ann": {"~\0": "one"}}, "{\"x\": [\"two\"]}"]], "d": deep, "n2": 44,
        "Jo Bloggs": {"u10442": {"jo.bloggs": "four"}}})
    .to_string();
    let document = Document::read(&json, Shape::Plain).unwrap();
    let hidden = [found(&document, "ann", "name")];
    let place = |part| document.place(&found(&document, part, "").range, &hidden);
    assert_eq!(
        ["one", "ann", "two", "44\n", "four"].map(place),
        ["/@ab/*/*/?/?", "/@ab/*/*/?", "/@ab/*/*", "/n2", "/?/?/?"]
    );
    assert!(place("three").len() <= 200 && place("three").ends_with("é…"));
}

#[test]
fn a_blob_of_text_is_masked_and_other_binary_content_is_opaque() {
    let result = |text: &str| {
        json!({"content": [
            {"type": "resource", "resource": {"uri": "file:///a", "blob": STANDARD.encode(text)}},
            {"data": "4111111111111111", "type": "image"},
            {"type": "resource", "resource": {"blob": STANDARD.encode(b"\xff a@b.co")}},
        ]})
        .to_string()
    };
    let json = result(r#"{"to": "a\u0040b.co"}"#);
    assert_eq!(masked(&json, Shape::Mcp), result(r#"{"to": "[EMAIL_1]"}"#));
    let document = Document::read(&json, Shape::Mcp).unwrap();
    assert_eq!(document.opaque(), ["/content/1/data", "/content/2/resource/blob"]);
    assert_eq!(document.place(&found(&document, "a@b.co", "").range, &[]), "/content/*/resource/blob");
    assert!(Document::read(&json, Shape::Plain).unwrap().opaque().is_empty());
}

#[test]
fn the_protocol_s_own_parts_are_never_masked() {
    let everything = Scanner::new(&[], &[("x", "(?s).+")]).unwrap();
    let message = |[text, uri]: [&str; 2]| {
        json!({"jsonrpc": "2.0", "id": 7, "result": {
            "resultType": "input_required", "requestState": "a1", "task": {"taskId": "b2", "ttl": 60000},
            "_meta": {"progressToken": 5}, "isError": false,
            "content": [{"type": "text", "text": text, "annotations": {"audience": ["user"], "priority": 0.5}}],
            "messages": [{"role": "user", "content": {"type": "resource_link", "uri": uri, "mimeType": "text/csv"}}],
        }})
        .to_string()
    };
    assert_eq!(
        masked_with(&everything, &message(["a", "https://b/c"]), Shape::Mcp),
        message(["[X_1]", "https://X_2"])
    );
    let contents = |uris: [&str; 3]| json!({"contents": uris.map(|uri| json!({"uri": uri}))}).to_string();
    assert_eq!(
        masked(
            &contents(["http://10.1.2.3:80/a@b.co", "http://[2001:db8::1]/", "mailto:a@b.co"]),
            Shape::Mcp
        ),
        contents(["http://IP_ADDRESS_1:80/[EMAIL_1]", "http://IP_ADDRESS_2/", "mailto:[EMAIL_1]"])
    );
}

#[test]
fn the_protocol_s_words_hide_nothing_elsewhere() {
    let card = "4111111111111111";
    let data = json!({"type": "image", "data": card, "taskId": card, "requestState": card, "blob": card});
    for result in [
        json!({"structuredContent": data}),
        json!({"structuredContent": {"content": [data]}, "_meta": {"a": data}, "data": data, "other": data}),
        json!({"content": [{"type": "text", "text": data.to_string(), "data": card, "taskId": card}]}),
        json!({"content": [{"type": card, "mimeType": card}, {"type": "image", "data": format!("a {card}")}]}),
        json!({"role": card, "contents": [{"blob": format!("no base64: {card}")}], "createdAt": card}),
    ] {
        let masked = masked(&result.to_string(), Shape::Mcp);
        assert!(!masked.contains(card) && serde_json::from_str::<Value>(&masked).is_ok(), "{masked}");
    }
}
