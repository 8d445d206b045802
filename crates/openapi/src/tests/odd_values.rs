use std::path::Path;

use super::*;

fn schema_in(document: &str) -> Value {
    definition(&import_text(document).tools[0])["inputSchema"]["properties"]["q"].take()
}

#[test]
fn an_odd_value_in_yaml_costs_at_most_its_keyword() {
    let start = "openapi: 3.0.0\npaths:\n /a:\n  get:\n   parameters:\n   - name: q\n     in: query\n     schema:\n      minimum: 1\n      ";
    for (line, expected) in [
        ("maximum: 18446744073709552000", json!({"maximum": 18446744073709552000.0})),
        ("exclusiveMinimum: -9223372036854776000", json!({"exclusiveMinimum": -9223372036854776000.0})),
        ("maxLength: 18446744073709552000", json!({})),
        ("maximum: '1000'", json!({"maximum": 1000})),
        ("maximum: '9.5'\n      exclusiveMaximum: 'true'", json!({"exclusiveMaximum": 9.5})),
        ("multipleOf: '5'", json!({"multipleOf": 5})),
        ("maxLength: '10'", json!({"maxLength": 10})),
        ("maxItems: 10.0", json!({"maxItems": 10})),
        ("uniqueItems: 'true'", json!({"uniqueItems": true})),
        ("maximum: 'true'", json!({})),
        ("maximum: .inf", json!({})),
        ("maximum: -.Inf", json!({})),
        ("maximum: .NaN", json!({})),
        ("maximum: 1e999", json!({})),
        ("maximum: !!int many", json!({})),
        ("x-codes: {null: 1, ~: 2}", json!({})),
        ("example: !!binary /w==", json!({"examples": ["/w=="]})),
        ("example: {{id}}", json!({"examples": ["{{id}}"]})),
        ("default: *", json!({"default": "*"})),
        ("description: Note: \"this\"", json!({"description": "Note: \"this\""})),
        ("description: 'It's here'", json!({"description": "It's here"})),
        ("description: a\u{9f}b\u{b}c", json!({"description": "a b c"})),
        (r#"pattern: "^\d+$""#, json!({"pattern": r"^\d+$"})),
    ] {
        let mut expected = expected;
        expected["minimum"] = json!(1);
        assert_eq!(schema_in(&format!("{start}{line}\n")), expected, "{line}");
    }
    let broken = Document::parse(&format!("{start}description: a: b\n      type: c: d\n")).unwrap_err();
    assert!(broken.reason.contains("line 11"), "{broken}");
}

#[test]
fn an_odd_value_in_json_costs_at_most_its_keyword() {
    let document = json!({"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": [
        {"name": "q", "in": "query", "schema": {"description": "NaN, ] // Infinity", "ODD": 0}},
    ]}}}});
    for (members, expected) in [
        (r#""maximum": Infinity, "minimum": -Infinity, "default": NaN"#, json!({})),
        (r#""maximum": 1e999, "minimum": 1e2"#, json!({"minimum": 100.0})),
        (r#""default": "\ud83d \ud83d\ude00""#, json!({"default": "\u{fffd} 😀"})),
        ("\"default\": \"a\n\\d\\\\\"", json!({"default": "a\n\\d\\"})),
        ("/* a */ \"minimum\": 1, // b\n", json!({"minimum": 1})),
        ("minimum: 1", json!({"minimum": 1})),
    ] {
        let mut expected = expected;
        expected["description"] = json!("NaN, ] // Infinity");
        assert_eq!(schema_in(&document.to_string().replace(r#""ODD":0"#, members)), expected, "{members}");
    }
}

#[test]
fn a_flaw_in_another_file_is_told_by_its_cause() {
    let main = "openapi: 3.0.0\npaths:\n  /a: {$ref: 'bad.yaml#/a'}\n  /b: {$ref: gone.yaml}\n  /c: {$ref: './good.yaml#/nope'}\n  /d: {$ref: 'good.yaml#/d'}";
    let read = |path: &Path| match path.to_str().unwrap() {
        "bad.yaml" => Ok("a:\n  get: {}\n b: c".to_owned()),
        "good.yaml" => Ok("d: {get: {x-most: 18446744073709552000}}".to_owned()),
        _ => Err("there is no such file".to_owned()),
    };
    let import = import_text(&bundle(Path::new("api.yaml"), main.into(), read).unwrap());
    let [bad, gone, nope] = [0, 1, 2].map(|index| &import.skipped[index].1.reason);
    assert!(
        bad.contains("`bad.yaml`, which is unusable: it is not usable YAML") && bad.contains("line 3"),
        "{bad}"
    );
    assert!(gone.ends_with("`gone.yaml`, which is unusable: there is no such file"), "{gone}");
    assert_eq!(nope, "`good.yaml#/nope` points at nothing");
    assert_eq!(definition(&import.tools[0])["name"], "get_d");
}

#[test]
fn a_leading_comment_and_a_place_in_capitals_are_read() {
    let document = json!({"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": [{"name": "q", "in": "Query "}]}}}});
    assert_eq!(sent(&import_text(&format!("// Generated\n{document}")).tools[0], json!({"q": 1})), "/a?q=1");
}
