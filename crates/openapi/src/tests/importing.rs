use std::path::Path;

use super::*;

fn schema_of_body(media_type: &str, schema: Value, schemas: Value) -> Value {
    definition(&tool("/p", with_body(media_type, json!({"schema": schema})), schemas))["inputSchema"].take()
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

#[test]
fn every_operation_gets_a_distinct_name_and_a_useful_description() {
    let import = import(json!({"paths": {
        "/b": {"get": {"operationId": "listGuild_members"}, "query": {"deprecated": true}, "trace": {}},
        "/a/{id}": {"get": {"operationId": "listGuild_members", "responses": {"200": {"description": "All of its members"}}},
            "additionalOperations": {"COPY": {"summary": "Copy", "description": "Makes another."}}},
    }}));
    let tools: Vec<_> = import
        .tools
        .iter()
        .map(definition)
        .map(|tool| json!([tool["name"], tool["description"], tool["annotations"]["readOnlyHint"]]))
        .collect();
    let expected = json!([
        ["listGuild_members", "List guild members (GET /a/{id}). Returns: All of its members", true],
        ["listGuild_members_get_b", "List guild members (GET /b)", true],
        ["copy_a_id", "Copy\n\nMakes another.", false],
        ["query_b", "Deprecated. QUERY /b", true],
    ]);
    assert_eq!(json!(tools), expected);
    assert_eq!(
        import.skipped[0].1.to_string(),
        "the gateway does not send TRACE requests, at /paths/~1b/trace"
    );
}

#[test]
fn flawed_schemas_are_mended() {
    let (text, long) = (json!({"type": "string"}), "x".repeat(100));
    for (written, expected) in [
        (
            json!({"type": "String", "maxLength": "ten", "required": true, "xml": {}, "x-go": 1, "example": long}),
            text.clone(),
        ),
        (json!({"type": "string", "pattern": "(?<"}), text.clone()),
        (json!({"not": {"pattern": "(?<"}, "if": {"pattern": "(?<"}, "then": false}), json!({})),
        (
            json!({"patternProperties": {"(?<": {}}, "additionalProperties": false}),
            json!({"patternProperties": {}}),
        ),
        (json!({"type": "string", "example": "abc"}), json!({"type": "string", "examples": ["abc"]})),
        (json!({"type": "string", "enum": [1.10]}), text.clone()),
        (
            json!({"allOf": [{"properties": {"id": {"readOnly": true}}}, {"required": ["id", "b"]}]}),
            json!({"allOf": [{"properties": {}}, {"required": ["b"]}]}),
        ),
        (json!({"type": "datetime", "enum": []}), json!({})),
        (
            json!({"type": "string", "enum": [1, true], "nullable": true}),
            json!({"type": ["string", "null"], "enum": ["1", "true", null]}),
        ),
        (json!({"type": "array", "enum": ["a"]}), json!({"type": "array", "items": {"enum": ["a"]}})),
        (
            json!({"oneOf": [text], "x-nullable": true}),
            json!({"anyOf": [{"anyOf": [text]}, {"type": "null"}]}),
        ),
        (
            json!({"properties": {"id": {"readOnly": true}, "$ref": text}, "required": ["id"]}),
            json!({"properties": {}, "patternProperties": {"^\\$ref$": text}}),
        ),
    ] {
        assert_eq!(
            schema_of_body("application/json", json!({"properties": {"a": written}}), json!({}))["properties"]
                ["a"],
            expected,
            "{written}"
        );
    }
}

#[test]
fn the_root_is_a_plain_object_whatever_the_body_is() {
    let (cat, dog) =
        (json!({"properties": {"purr": {}}, "required": ["purr"]}), json!({"properties": {"bark": {}}}));
    let merged = schema_of_body("application/json", json!({"allOf": [cat, dog]}), json!({}));
    assert_eq!(
        merged,
        json!({"type": "object", "properties": {"purr": {}, "bark": {}}, "required": ["purr"]})
    );
    let either = schema_of_body("application/json", json!({"oneOf": [cat, dog]}), json!({}));
    assert_eq!(
        either,
        json!({"type": "object", "properties": {"body": {"anyOf": [cat, dog]}}, "required": ["body"], "additionalProperties": false})
    );
}

#[test]
fn a_merge_patch_may_leave_out_or_null_any_field() {
    let inner = json!({"type": "object", "properties": {"b": {"type": "integer"}}, "required": ["b"]});
    let schema = schema_of_body(
        "application/merge-patch+json",
        json!({"properties": {"a": inner}, "required": ["a"]}),
        json!({}),
    );
    for (patch, is_valid) in [
        (json!({}), true),
        (json!({"a": null}), true),
        (json!({"a": {"b": null}}), true),
        (json!({"a": {"b": "x"}}), false),
    ] {
        assert_eq!(jsonschema::is_valid(&schema, &patch), is_valid, "{patch}");
    }
}

#[test]
fn reference_chains_and_bombs_give_small_self_contained_schemas() {
    for (length, width) in [(5000, 1), (60, 10)] {
        let level = |number: usize| json!({"type": "object", "properties": (0..width).map(|key| (format!("p{key}"), reference(number + 1))).collect::<Value>()});
        let mut schemas: Value = (0..length).map(|number| (number.to_string(), level(number))).collect();
        schemas[length.to_string()] = json!({"type": "string"});
        let schema = schema_of_body("application/json", reference(0), schemas).to_string();
        assert!(schema.len() < 64 * 1024 && !schema.contains("components"), "{} bytes", schema.len());
    }
    let looped = json!({"paths": {"/p": {"post": with_body("application/json", json!({"schema": reference("A")}))}}, "components": {"schemas": {"A": reference("B"), "B": reference("A")}}});
    assert!(import(looped).skipped[0].1.reason.contains("loop"));
}

#[test]
fn an_alias_bomb_is_refused() {
    let level =
        |number: usize| format!("a{number}: &a{number} [{}]\n", format!("*a{}, ", number - 1).repeat(9));
    let bomb = format!("openapi: 3.0.0\na0: &a0 [x]\n{}", (1..15).map(level).collect::<String>());
    assert!(Document::parse(&bomb).unwrap_err().reason.contains("alias"));
}

#[test]
fn a_document_as_people_save_it_gives_the_same_tools() {
    let clean = "openapi: 3.1\npaths:\n  /cafés:\n    post:\n      description: |\n        Crée un café.\n        Vite.\n      responses: {200: {description: OK}}\n      requestBody: {content: {application/json: {schema: {properties: {a: {enum: [no]}, b: {}}}}}}\n";
    let reordered = json!({"paths": {"/cafés": {"post": {"requestBody": {"content": {"application/json": {"schema": {"properties": {"b": {}, "a": {"enum": ["no"]}}}}}}, "description": "Crée un café.\r\nVite.\r\n"}}}, "openapi": "3.1.0"});
    let tool_of = |text: &str| import_text(text).tools.remove(0);
    assert_eq!(sent(&tool_of(clean), "{}"), "/caf%C3%A9s");
    for variant in [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), format!("\u{feff}{reordered:#}")]
    {
        assert_eq!(tool_of(&variant).definition.get(), tool_of(clean).definition.get());
    }
}

#[test]
fn files_that_refer_to_each_other_become_one_document() {
    let main = "openapi: 3.0.0\npaths:\n  /a: {$ref: 'paths/a.yaml'}\n  /b: {$ref: /etc/b.yaml}\n  /c: {$ref: gone.yaml}\nId: {type: integer}";
    let read = |path: &Path| match path.to_str().unwrap() {
        "paths/a.yaml" => {
            Ok("get: {parameters: [{name: q, in: query, schema: {$ref: './../types.json#/Q'}}]}".to_owned())
        }
        "types.json" => Ok(json!({"Q": {"$ref": "#/R"}, "R": {"$ref": "api.yaml#/Id"}}).to_string()),
        "gone.yaml" => Err("it is gone".to_owned()),
        other => panic!("{other} must not be read"),
    };
    let import = import_text(&bundle(Path::new("api.yaml"), main.into(), read).unwrap());
    assert_eq!(definition(&import.tools[0])["inputSchema"]["properties"]["q"], json!({"type": "integer"}));
    assert_eq!(
        import.skipped.iter().map(|(_, flaw)| &flaw.pointer).collect::<Vec<_>>(),
        ["/paths/~1b", "/paths/~1c"]
    );
}

#[test]
fn an_operation_that_would_be_sent_wrongly_is_skipped() {
    let with_id = json!({"get": {"parameters": [{"name": "id", "in": "path"}]}});
    let paths = json!({"/a/:id": with_id, "/b?id={id}": with_id, "/c": {"servers": [{"url": "/v2"}], "get": {}}, "/d": {"GET": {}}});
    let import = import(json!({"paths": {"$ref": "#/x-paths"}, "x-paths": paths}));
    assert_eq!(
        import.skipped.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["get_a_id", "get_b_id_id", "get_c"]
    );
    assert_eq!(definition(&import.tools[0])["name"], "get_d");
}

#[test]
fn defaults_are_outlined_once_and_are_no_part_of_the_pin() {
    let body = json!({"schema": {"properties": {"a": reference("A"), "plain": reference("Plain")}}});
    let operation = json!({"post": with_body("application/json", body)});
    let schemas = json!({
        "A": {"properties": {"b": reference("B"), "plain": reference("Plain")}},
        "B": {"properties": {"a": reference("A"), "env": {"type": "string", "maxLength": 9, "default": "prod"}}},
        "Plain": {"properties": {"next": reference("Plain")}},
    });
    let import =
        import(json!({"paths": {"/p": operation, "/q": operation}, "components": {"schemas": schemas}}));
    let expected = json!([
        {"properties": {"a": {"$ref": 1}, "env": {"default": "prod", "type": "string"}}},
        {"properties": {"b": {"$ref": 0}}},
    ]);
    assert_eq!((json!(import.shared_defaults), import.tools.len()), (expected, 2));
    for tool in &import.tools {
        let outline: Value = serde_json::from_str(tool.operation.defaults.as_ref().unwrap()).unwrap();
        assert_eq!(outline["properties"], json!({"a": {"$ref": 1}}));
        assert!(json!(tool.operation.as_pinned()).get("defaults").is_none());
    }
}
