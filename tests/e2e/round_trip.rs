//! Arbitrary JSON survives the trip, byte for byte.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::*;

/// JSON text, with the spellings that a parse and rewrite would lose.
fn json_text() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        "null|true|false",
        r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?",
        any::<String>().prop_map(|text| json!(text).to_string()),
        r#""(\\u00[0-9a-f]{2}|\\/|\\ud83d\\ude00|[a-z]){0,6}""#,
    ];
    scalar.prop_recursive(5, 40, 5, |inner| {
        let members = prop::collection::btree_map(
            prop_oneof![any::<String>(), "name|_meta|id|result|uri|type"],
            inner.clone(),
            0..5,
        );
        prop_oneof![
            prop::collection::vec(inner, 0..5).prop_map(|items| format!("[ {}]", items.join(" ,\t"))),
            members.prop_map(|members| {
                let members: Vec<_> =
                    members.iter().map(|(key, value)| format!("{}: {value}", json!(key))).collect();
                format!("{{{}}}", members.join(","))
            }),
        ]
    })
}

#[tokio::test]
async fn in_definitions_arguments_and_results() {
    let mut runner = TestRunner::deterministic();
    for speaks in Speaks::ALL {
        let values: Vec<String> =
            (0..40).map(|_| json_text().new_tree(&mut runner).unwrap().current()).collect();
        let tool = |(number, value)| {
            format!(r#"{{"name":"t{number}","x":{value},"inputSchema":{{"type":"object","y":{value}}}}}"#)
        };
        let backend = MockMcp::with_tools(speaks, values.iter().enumerate().map(tool).collect()).await;
        let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL)).await;
        for era in Era::BOTH {
            let agent = gateway.agent().await.speaking(era).await;
            let list = agent.list().await.text;
            for (number, value) in values.iter().enumerate() {
                assert_contains(&list, &tool((number, value)).replacen("\"t", "\"s__t", 1));
                let arguments = format!(r#"{{"v":{value}}}"#);
                assert_eq!(agent.call("s__t0", &arguments).await.said(), arguments);
                let members = format!(
                    r#""content":[{{"type":"resource","z":{value}}}],"x":{value},"structuredContent":{arguments}"#
                );
                assert_contains(
                    agent.call("s__t0", json!({"result": format!("{{{members}}}")})).await.text,
                    &members,
                );
            }
        }
    }
}
