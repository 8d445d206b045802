use std::path::Path;

use axum::response::IntoResponse;
use http::StatusCode;
use model::{SearchSettings, Secret};
use serde_json::{Value, json};

use crate::Embedder;
use crate::mock::{Mock, egress};

const KEY: &str = "sk-very-secret";

async fn endpoint(status: u16, reply: Value) -> (Mock, Embedder) {
    let status = StatusCode::from_u16(status).unwrap();
    let mock = Mock::start(move |_| (status, reply.to_string()).into_response()).await;
    let settings = SearchSettings {
        model: Some("small".into()),
        url: Some(format!("{}/v1/?version=2", mock.url).parse().unwrap()),
        api_key: Some(Secret::Value(KEY.into())),
    };
    (mock, Embedder::load(&settings, Path::new("unused"), &egress()).await.unwrap())
}

#[tokio::test]
async fn vectors_come_back_in_order_and_normalized() {
    let reply = json!({"data": [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]});
    let (mock, embedder) = endpoint(200, reply).await;
    assert_eq!(
        embedder.embed_documents(vec!["a".into(), "b".into()]).await.unwrap(),
        [[0.6, 0.8], [0.0, 1.0]]
    );
    let seen = &mock.seen()[0];
    assert_eq!(seen.target, "/v1/embeddings?version=2");
    assert_eq!(seen.authorization, Some(format!("Bearer {KEY}")));
    assert_eq!(seen.body, r#"{"model":"small","input":["a","b"]}"#);
}

#[tokio::test]
async fn errors_explain_and_keep_the_key() {
    for (status, reply, expected) in [
        (401, json!({"error": {"message": "sk-very-***"}}), "check `search.api_key`"),
        (404, json!({"error": {"message": format!("no model for {KEY}")}}), "no model for [redacted]"),
        (200, json!({"data": KEY}), "not a list of embeddings"),
        (200, json!({"data": []}), "0 vectors for 1 texts"),
        (200, json!({"data": [{"embedding": []}]}), "0 dimensions"),
        (200, json!("x".repeat(1 << 20)), "larger than the limit"),
    ] {
        let error = endpoint(status, reply).await.1.embed_query("a").await.unwrap_err();
        assert!(error.contains(expected) && !error.contains("sk-very"), "{error}");
    }
}

#[cfg(not(feature = "embeddings"))]
#[tokio::test]
async fn a_build_without_embeddings_says_so() {
    let settings = SearchSettings { model: Some("owner/name".into()), ..Default::default() };
    let error = Embedder::load(&settings, Path::new("unused"), &egress()).await.err().unwrap();
    assert!(error.contains("`embeddings` feature"), "{error}");
}
