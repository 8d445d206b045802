use serde_json::json;

use super::*;

/// A hundredth of the real budget, so that the tests are quick. Their valid arguments are smaller to match.
const STEPS: usize = MAX_STEPS / 100;
const QUADRATIC: &str = r"(?=.*\d)(?=.*[A-Z])";
const PASSWORD: &str = r"^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?!.*\s).{8,64}$";

fn check(schema: &Value, value: Value) -> Result<(), String> {
    let schema = InputSchema::compile(&json!({"properties": {"a": schema}}).to_string()).unwrap();
    schema.check_within(STEPS, &json!({"a": value})).map_err(|why| why.to_string())
}

fn long() -> String {
    "a".repeat(20_000)
}

#[test]
fn a_cheap_keyword_refuses_with_its_own_message() {
    for schema in [
        json!({"pattern": QUADRATIC, "maxLength": 64}),
        json!({"allOf": [{"pattern": QUADRATIC}, {"maxLength": 64}]}),
        json!({"anyOf": [{"pattern": QUADRATIC, "maxLength": 64}, {"type": "null"}]}),
    ] {
        let why = check(&schema, long().into()).unwrap_err();
        assert!(why.starts_with("`a` is longer than 64 characters"), "{why}");
    }
    let schema = json!({"properties": {"b": {"pattern": QUADRATIC}}, "required": ["c"]});
    assert_eq!(check(&schema, json!({"b": long()})).unwrap_err(), r#"in `a`, "c" is a required property"#);
}

#[test]
fn a_pattern_that_does_not_match_is_named() {
    assert_eq!(check(&json!({"pattern": "^b"}), json!("a")).unwrap_err(), r#"`a` does not match "^b""#);
    let why = check(&json!({"propertyNames": {"pattern": "^b"}}), json!({"c": 1})).unwrap_err();
    assert_eq!(why, r#"in `a`, "c" does not match "^b""#);
}

#[test]
fn nothing_around_a_costly_pattern_lets_the_call_through() {
    let (costly, by_key) = (json!({"pattern": QUADRATIC}), json!({QUADRATIC: false}));
    let (text, keyed) = (Value::from(long()), json!({long(): 1}));
    for (schema, value) in [
        (costly.clone(), &text),
        (json!({"not": costly}), &text),
        (json!({"if": costly, "then": false}), &text),
        (json!({"anyOf": [costly, true]}), &text),
        (json!({"oneOf": [costly, true]}), &text),
        (json!({"propertyNames": {"not": costly}}), &keyed),
        (json!({"patternProperties": by_key}), &keyed),
        (json!({"patternProperties": by_key, "additionalProperties": {"type": "integer"}}), &keyed),
        (json!({"allOf": [{"patternProperties": by_key}], "unevaluatedProperties": true}), &keyed),
    ] {
        assert_eq!(check(&schema, value.clone()), Err(Mismatch::TooCostly.to_string()), "{schema}");
    }
}

#[test]
fn the_budget_is_for_all_values_together() {
    let options = Vec::from_iter((0..1000).map(|number| f64::from(number) + 0.5));
    for (schema, item) in [
        (json!({"not": {"pattern": QUADRATIC}}), json!("a".repeat(200))),
        (json!({"not": {"pattern": r"^(a+)+\1b"}}), json!("a".repeat(10))),
        (json!({"enum": options}), json!(999.5)),
        (json!({"anyOf": Vec::from_iter(options.iter().map(|most| json!({"maximum": most})))}), json!(999)),
    ] {
        let list = |count| check(&json!({"items": schema}), vec![item.clone(); count].into());
        assert_eq!((list(1), list(3000)), (Ok(()), Err(Mismatch::TooCostly.to_string())), "{schema:.80}");
    }
}

#[test]
fn large_ordinary_arguments_pass() {
    let keys = Map::from_iter((0..1000).map(|number| (format!("key-{number}"), 1.into())));
    // Each is a different tree of empty arrays.
    let tree = |number: u32| {
        (0..8).map(|bit| if number >> bit & 1 == 1 { json!([[]]) } else { json!([]) }).collect::<Value>()
    };
    for (schema, value) in [
        (json!({"pattern": "^(?:[A-Za-z0-9+/]{4})*$"}), json!("abcd".repeat(40_000))),
        (json!({"pattern": r"^[\s\S]{1,1000000}$"}), json!("abcd".repeat(40_000))),
        (json!({"items": {"pattern": PASSWORD}}), json!(vec!["Correct1horse"; 2000])),
        (json!({"items": {"type": "integer", "minimum": 0}, "uniqueItems": true}), (0..10_000).collect()),
        (json!({"uniqueItems": true}), (0..256).map(tree).collect()),
        (
            json!({"patternProperties": {"^(?!x-)[a-z0-9-]+$": true}, "additionalProperties": false}),
            keys.into(),
        ),
    ] {
        assert_eq!(check(&schema, value), Ok(()), "{schema}");
    }
}

#[test]
fn items_are_unique_as_json_schema_means_it() {
    for (items, is_unique) in [
        (json!([1, 1.0]), false),
        (json!([0, -0.0]), false),
        (json!([1.5, 2, 1.5]), false),
        (json!([{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}]), false),
        (json!([u64::MAX, u64::MAX - 1]), true),
        (json!([[1, 2], [2, 1], [], {}, "", 0, false, null]), true),
    ] {
        assert_eq!(check(&json!({"uniqueItems": true}), items.clone()).is_ok(), is_unique, "{items}");
    }
}

#[test]
fn a_recursive_schema_does_not_double_the_work_with_each_level() {
    let branch = |name: &str| json!({"properties": {"next": {"$ref": "#/properties/a"}}, "required": [name]});
    let nested = |leaf: Value| (0..60).fold(leaf, |next, _| json!({"next": next, "y": 1}));
    for keyword in ["anyOf", "oneOf"] {
        for closed in [true, false] {
            let schema = json!({keyword: [branch("x"), branch("y")], "unevaluatedProperties": !closed, "properties": {"y": true}});
            assert!(check(&schema, nested(json!({}))).is_err(), "{schema}");
            assert_eq!(check(&schema, nested(json!({"y": 1}))), Ok(()), "{schema}");
        }
    }
}

#[test]
fn errors_under_a_long_key_are_not_all_collected() {
    let schema = json!({"additionalProperties": {"items": {"type": "string"}}});
    assert_eq!(check(&schema, json!({long(): vec![0; 200]})), Err(Mismatch::TooLargeToExplain.to_string()));
}
