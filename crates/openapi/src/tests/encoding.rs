use super::*;

/// The rows of "Style Examples" in the OpenAPI Specification 3.2.0: a string, an array and an object.
#[test]
fn the_specifications_style_table() {
    let values = [r#""blue""#, r#"["blue","black","brown"]"#, r#"{"R":100,"G":200,"B":150}"#];
    for (place, style, explode, expected) in [
        ("path", "matrix", false, [";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"]),
        (
            "path",
            "matrix",
            true,
            [";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
        ),
        ("path", "label", false, [".blue", ".blue,black,brown", ".R,100,G,200,B,150"]),
        ("path", "label", true, [".blue", ".blue.black.brown", ".R=100.G=200.B=150"]),
        ("path", "simple", false, ["blue", "blue,black,brown", "R,100,G,200,B,150"]),
        ("path", "simple", true, ["blue", "blue,black,brown", "R=100,G=200,B=150"]),
        ("header", "simple", false, ["blue", "blue,black,brown", "R,100,G,200,B,150"]),
        ("header", "simple", true, ["blue", "blue,black,brown", "R=100,G=200,B=150"]),
        ("query", "form", false, ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"]),
        ("query", "form", true, ["color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"]),
        (
            "query",
            "spaceDelimited",
            false,
            ["", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            ["", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
        ),
        ("query", "deepObject", true, ["", "", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"]),
        ("cookie", "cookie", false, ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"]),
        (
            "cookie",
            "cookie",
            true,
            ["color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"],
        ),
    ] {
        let (path, start) = match place {
            "path" => ("/p/{color}", "/p/"),
            "query" => ("/p", "/p?"),
            "header" => ("/p", "/p\ncolor: "),
            _ => ("/p", "/p\ncookie: "),
        };
        let tool = tool(
            path,
            json!({"parameters": [{"name": "color", "in": place, "style": style, "explode": explode}]}),
            json!({}),
        );
        for (value, expected) in values.iter().zip(expected).filter(|(_, expected)| !expected.is_empty()) {
            assert_eq!(
                sent(&tool, format!(r#"{{"color":{value}}}"#)),
                format!("{start}{expected}"),
                "{style} {explode}"
            );
        }
    }
}

#[test]
fn parameters_keep_the_apis_names_and_the_paths_own_query() {
    let parameters = json!([
        {"name": "page[size]", "in": "query"},
        {"name": "Date<", "in": "query"},
        {"name": "where", "in": "query", "content": {"application/json": {}}},
        {"name": "rest", "in": "querystring", "content": {"application/x-www-form-urlencoded": {}}},
        {"name": "id", "in": "cookie"},
    ]);
    let tool = tool("/p/{id}?v=2#variant", json!({"parameters": parameters}), json!({}));
    let arguments = json!({"id": 1, "page_size": 2, "Date_lt": "x", "where": {"a": 1}, "rest": {"k": "v"}, "cookie_id": "a;b"});
    assert_eq!(
        sent(&tool, arguments),
        "/p/1?v=2&page%5Bsize%5D=2&Date%3C=x&where=%7B%22a%22%3A1%7D&k=v\ncookie: id=a%3Bb"
    );
}

#[test]
fn each_kind_of_body_is_encoded_as_declared() {
    let object = json!({"properties": {"n": {}, "tags": {}, "meta": {}, "deep": {}}});
    let arguments = r#"{"n":1.10,"tags":["a b","&"],"meta":{"k":1},"deep":{"a":[{"b":2}]}}"#;
    let form = "n=1.10&tags=a%20b&tags=%26&meta=%7B%22k%22%3A1%7D&deep%5Ba%5D%5B0%5D%5Bb%5D=2";
    for (media_type, media, arguments, expected) in [
        ("application/vnd.api+json", json!({"schema": object}), arguments, arguments),
        (
            "application/x-www-form-urlencoded",
            json!({"schema": object, "encoding": {"deep": {"style": "deepObject"}}}),
            arguments,
            form,
        ),
        ("application/x-www-form-urlencoded", json!({}), r#"{"body":{"a":"1"}}"#, "a=1"),
        ("application/xml", json!({"schema": object}), r#"{"body":"<a>é</a>"}"#, "<a>é</a>"),
        ("image/png", json!({}), r#"{"body":"UE5H"}"#, "PNG"),
    ] {
        let tool = tool("/p", with_body(media_type, media), json!({}));
        assert_eq!(sent(&tool, arguments), format!("/p\ncontent-type: {media_type}\n{expected}"));
    }
    let binary = tool("/p", with_body("image/png", json!({})), json!({}));
    assert_eq!(
        binary.operation.request(r#"{"body":"not base64!"}"#).unwrap_err().to_string(),
        "`body` must be the content in base64"
    );
}

#[test]
fn a_multipart_body_has_its_fields_and_then_its_files() {
    let schema =
        json!({"properties": {"file": {"type": "string", "format": "binary"}, "meta": {}, "title": {}}});
    let tool = tool("/p", with_body("multipart/form-data", json!({"schema": schema})), json!({}));
    let request =
        sent(&tool, json!({"file": "aGk=", "file_filename": "a\"\r\n.txt", "meta": {"k": 1}, "title": "T"}));
    let boundary = request.split_once("boundary=").unwrap().1.lines().next().unwrap();
    let expected = "/p\ncontent-type: multipart/form-data; boundary=B\n\
        --B\r\nContent-Disposition: form-data; name=\"meta\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}\r\n\
        --B\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nT\r\n\
        --B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a%22%0D%0A.txt\"\r\n\
        Content-Type: application/octet-stream\r\n\r\nhi\r\n--B--\r";
    assert_eq!(request.replace(boundary, "B"), expected);
}

#[test]
fn swagger_parameters_bodies_and_forms() {
    let list = |name: &str, place: &str, format: &str| json!({"name": name, "in": place, "type": "array", "items": {"type": "string"}, "collectionFormat": format});
    let import = import(
        json!({"swagger": "2.0", "definitions": {"Pet": {"properties": {"name": {"type": "string"}}}}, "paths": {
            "/a": {"get": {"parameters": [list("c", "query", "csv"), list("m", "query", "multi"), list("t", "query", "tsv"), list("f", "formData", "pipes")]}},
            "/b": {"post": {"consumes": ["*/*"], "parameters": [{"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}]}},
            "/c": {"post": {"parameters": [list("c", "formData", "csv")]}},
            "/d": {"post": {"parameters": [{"name": "up", "in": "formData", "type": "file", "required": true}]}},
        }}),
    );
    let [get, json, form, upload] = &import.tools[..] else { panic!("{:?}", import.skipped) };
    assert_eq!(
        sent(get, json!({"c": ["a", "b"], "m": ["a", "b"], "t": ["a", "b"], "f": ["a", "b"]})),
        "/a?c=a,b&m=a&m=b&t=a%09b&f=a%7Cb"
    );
    assert_eq!(sent(json, json!({"name": "Rex"})), "/b\ncontent-type: application/json\n{\"name\":\"Rex\"}");
    assert_eq!(
        sent(form, json!({"c": ["a", "b"]})),
        "/c\ncontent-type: application/x-www-form-urlencoded\nc=a,b"
    );
    assert_eq!(definition(upload)["inputSchema"]["required"], json!(["up"]));
    assert!(sent(upload, json!({"up": "aGk="})).contains("filename=\"up\""));
}

#[test]
fn a_long_name_is_not_repeated_for_each_of_many_values() {
    let deep = json!({"name": "q", "in": "query", "style": "deepObject", "schema": {"type": "object"}});
    let query = tool("/p", json!({"parameters": [deep]}), json!({}));
    let open = json!({"schema": {"type": "object", "properties": {"a": {"type": "string"}}}});
    let form = tool("/p", with_body("application/x-www-form-urlencoded", open), json!({}));
    let under = |key_bytes| json!({"k".repeat(key_bytes): vec![1; 5000]});
    for (key_bytes, is_sent) in [(30, true), (5000, false)] {
        for (tool, arguments) in [(&query, json!({"q": under(key_bytes)})), (&form, under(key_bytes))] {
            let refusal = tool.operation.request(&arguments.to_string()).err().map(|why| why.to_string());
            assert_eq!(
                refusal.map(|why| why.ends_with("make the request too large")),
                (!is_sent).then_some(true)
            );
        }
    }
}
