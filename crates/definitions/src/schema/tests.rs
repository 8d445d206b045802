use serde_json::{Value, json};

use super::{Options, repair};
use crate::pattern::is_portable;
use crate::{Source, repair_tool};

#[track_caller]
fn check(given: Value, expected: Value) {
    let repaired = repair(&given, Options::new(&is_portable)).schema;
    assert_eq!(repaired, expected);
    assert!(jsonschema::meta::is_valid(&repaired), "{repaired}");
}

#[test]
fn a_valid_schema_stays_as_it_is() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"id": {"$ref": "#/definitions/id"}, "type": {"const": {"type": "x", "$id": 1}}, "b": true},
        "definitions": {"id": {"type": ["string", "null"], "default": null, "pattern": "^a+$", "x-own": []}},
    });
    check(schema.clone(), schema);
}

#[test]
fn older_drafts_and_other_languages_are_rewritten() {
    check(
        json!({"properties": [], "additionalProperties": [], "required": null}),
        json!({"properties": {}, "additionalProperties": {}}),
    );
    check(
        json!({"minimum": 0, "exclusiveMinimum": true, "maximum": "9", "exclusiveMaximum": false}),
        json!({"exclusiveMinimum": 0, "maximum": 9}),
    );
    check(
        json!({"maximum": "9", "exclusiveMaximum": "true", "maxItems": "2", "uniqueItems": "true"}),
        json!({"exclusiveMaximum": 9, "maxItems": 2, "uniqueItems": true}),
    );
    check(
        json!({"type": "Int", "nullable": true, "enum": [1, 1]}),
        json!({"type": ["integer", "null"], "enum": [1, null]}),
    );
    check(
        json!({"properties": {"a": "str", "b": {"type": "any", "required": true}}}),
        json!({"properties": {"a": {"type": "string"}, "b": {}}}),
    );
    check(
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "number"}, {"$ref": "#/items/0"}], "additionalItems": false}),
        json!({"prefixItems": [{"type": "number"}, {"$ref": "#/prefixItems/0"}], "items": false}),
    );
}

#[test]
fn every_reference_becomes_a_pointer_or_goes() {
    check(
        json!({"$id": "urn:a", "properties": {
            "by_id": {"$ref": "Node"},
            "node": {"$id": "Node", "items": {"$ref": "#"}},
            "nested": {"$ref": "#/$defs/L[x]", "$defs": {"L[x]": {}}},
            "component": {"$ref": "#/components/Pet"},
            "outside": {"$ref": "https://example.com/a.json", "title": "T"},
        }, "components": {"Pet": {"type": "dict"}}}),
        json!({"properties": {
            "by_id": {"$ref": "#/properties/node"},
            "node": {"items": {"$ref": "#/properties/node"}},
            "nested": {"$ref": "#/properties/nested/$defs/L%5Bx%5D", "$defs": {"L[x]": {}}},
            "component": {"$ref": "#/components/Pet"},
            "outside": {"title": "T"},
        }, "components": {"Pet": {"type": "object"}}}),
    );
}

#[test]
fn leaving_a_pattern_out_refuses_nothing_more() {
    let (odd, told) = (json!({"pattern": "^[^]*$"}), json!({"description": "Must match the pattern ^[^]*$"}));
    check(json!({"not": odd, "if": odd, "else": false}), json!({}));
    check(json!({"oneOf": [odd, {"type": "string"}]}), json!({"anyOf": [told, {"type": "string"}]}));
    check(
        json!({"patternProperties": {"[\\w-.]": {}}, "additionalProperties": false}),
        json!({"patternProperties": {}}),
    );
}

/// Whether the checked, the listed and the output form of a schema take `value` as its member `x`.
fn takes(schema: &Value, value: &Value, source: Source<'_>) -> [bool; 3] {
    let given = json!({"name": "t", "inputSchema": schema, "outputSchema": schema});
    let repaired = repair_tool(&given.to_string(), source).unwrap();
    let parsed = |json: Option<String>| json.map(|json| serde_json::from_str::<Value>(&json).unwrap());
    let listed = parsed(repaired.definition).unwrap_or(given);
    let checked = parsed(repaired.checked_schema).unwrap_or(listed["inputSchema"].clone());
    [&checked, &listed["inputSchema"], &listed["outputSchema"]]
        .map(|form| jsonschema::is_valid(form, &json!({"x": value})))
}

#[test]
fn no_form_of_a_repaired_schema_refuses_what_the_backend_takes() {
    let to = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let mut definitions = json!({
        "letters": {"type": "string", "pattern": r"^\p{L}+$"},
        "braced": {"type": "string", "pattern": "^{[a-z]+}$"},
        "digits": {"type": "string", "pattern": "^[0-9]+$"},
        "20": to("braced"),
    });
    (0..20).for_each(|link| definitions[link.to_string()] = to(&(link + 1).to_string()));
    let nullable = json!({"type": "string", "nullable": true});
    for (x, value) in [
        (json!({"oneOf": [to("letters"), to("digits")]}), json!("12")),
        (json!({"oneOf": [to("braced"), to("digits")]}), json!("12")),
        (json!({"oneOf": [to("18"), to("digits")]}), json!("12")),
        (json!({"oneOf": [to("0"), to("digits")]}), json!("12")),
        (json!({"not": to("braced")}), json!("a")),
        (json!({"if": to("braced"), "then": false}), json!("a")),
        (json!({"contains": to("braced"), "minContains": 0, "maxContains": 0}), json!(["a"])),
        (json!({"oneOf": [nullable, {"type": "null"}]}), Value::Null),
        (json!({"$ref": "#/$defs/digits", "nullable": true}), Value::Null),
        (json!({"allOf": [to("digits")], "anyOf": [to("digits")], "nullable": true}), Value::Null),
    ] {
        let schema = json!({"type": "object", "properties": {"x": x}, "$defs": definitions});
        assert_eq!(takes(&schema, &value, Source::default()), [true; 3], "{x}");
    }
}

#[test]
fn a_repair_keeps_the_constraints_that_it_need_not_touch() {
    let schema = json!({
        "type": "object",
        "properties": {"x": {"oneOf": [{"$ref": "#/$defs/a"}, {"minimum": 0}]}, "y": {"$ref": "#/$defs/odd"}},
        "$defs": {"a": {"maximum": 9}, "odd": {"pattern": "^{a}$"}},
    });
    assert_eq!(takes(&schema, &json!(5), Source::default()), [false; 3]);
    let nullable =
        json!({"type": "object", "properties": {"x": {"allOf": [{"type": "string"}], "nullable": true}}});
    assert_eq!(takes(&nullable, &json!(5), Source::default()), [false; 3]);
}

#[test]
fn what_stands_beside_a_reference_counts_only_in_the_drafts_that_say_so() {
    let x = json!({"$ref": "#/definitions/text", "maxLength": 1});
    for (dialect, is_taken) in [
        ("http://json-schema.org/draft-04/schema#", true),
        ("http://json-schema.org/draft-07/schema#", true),
        ("https://json-schema.org/draft/2020-12/schema", false),
    ] {
        let properties = json!({"x": x, "tuple": {"items": [{}]}});
        let schema = json!({"$schema": dialect, "type": "object", "properties": properties, "definitions": {"text": {}}});
        assert_eq!(takes(&schema, &json!("ab"), Source::default()), [is_taken; 3], "{dialect}");
    }
}

#[test]
fn letters_beyond_ascii_are_left_to_a_backend_that_checks_them() {
    for (pattern, taken, refused) in [
        (r"^\w+$", "é", "é b"),
        (r"^[\w.-]{2}$", "é.", "é/"),
        (r"^[^\W\d_]+$", "é", "1"),
        (r"^\d+$", "٣", "a"),
        (r"^.\b$", "é", "-"),
        (r"^(?!.*\W)", "é", "-"),
    ] {
        let schema = json!({"type": "object", "properties": {"x": {"pattern": pattern}}});
        let checks = |value: &str, source| takes(&schema, &json!(value), source)[0];
        assert!(checks(taken, Source::default()) && !checks(refused, Source::default()), "{pattern}");
    }
    let schema = json!({"type": "object", "properties": {"x": {"pattern": r"^\w+$"}}});
    assert!(!takes(&schema, &json!("é"), Source { relies_on_gateway: true, ..Source::default() })[0]);
}
