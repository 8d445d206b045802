use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{HeaderMap, StatusCode};

use crate::support::*;

async fn get(gateway: &Gateway, agent: &Agent, query: &str) -> Value {
    Reply::to(gateway.request(reqwest::Method::GET, &format!("/v1/tools?{query}")).bearer_auth(&agent.token))
        .await
        .expect(200)
        .json
}

async fn catalog() -> MockMcp {
    let tools = [
        ("getWeatherForecast", "Temperature by day."),
        ("book_vehicle", "Reserve an automobile."),
        ("a.b", "查询火车票余票"),
    ];
    MockMcp::with_tools(
        Speaks::Stateless,
        tools.map(|(name, description)| tool(name, description, json!({}))).into(),
    )
    .await
}

#[tokio::test]
async fn keywords_need_no_set_up_and_follow_the_catalog() {
    let (backend, gateway) = (catalog().await, Gateway::start(ALLOW_ALL).await);
    let agent = gateway.agent().await;
    assert_eq!(
        get(&gateway, &agent, "q=weather").await,
        json!({"items": [], "next_cursor": null, "ranking": "keyword"})
    );
    gateway.put("servers/s", json!({"mcp": {"url": backend.url}})).await.expect(201);
    gateway.settle().await;
    for (query, name) in
        [("forecasting", "getWeatherForecast"), ("BOOKING", "book_vehicle"), ("火车票", "a.b")]
    {
        assert_includes(
            &get(&gateway, &agent, &format!("q={query}&limit=1")).await["items"][0],
            json!({"server": "s", "name": name}),
        );
    }
    let first = get(&gateway, &agent, "limit=2").await;
    assert_includes(
        &first["items"][0],
        json!({"name": "a.b", "exposed_name": "s__a_b_2e7336dc", "read_only": false}),
    );
    let rest =
        get(&gateway, &agent, &format!("limit=2&cursor={}", first["next_cursor"].as_str().unwrap())).await;
    assert_includes(
        &json!([rest["items"][0]["name"], rest["next_cursor"], rest["ranking"]]),
        json!(["getWeatherForecast", null, null]),
    );
}

#[tokio::test]
async fn an_endpoint_adds_meaning_once_and_keywords_serve_without_it() {
    // Whether it is up, and every text that it has embedded.
    let state = Arc::new(Mutex::new((false, Vec::new())));
    let shared = state.clone();
    let embed = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let (is_up, embedded) = &mut *shared.lock().unwrap();
        if !*is_up || headers["authorization"] != "Bearer marker-key" {
            return Err((StatusCode::UNAUTHORIZED, format!("{headers:?}")));
        }
        let texts = body["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        embedded.extend(texts.clone().map(str::to_owned));
        let vector = |text: &str| {
            if text.contains("automobile") || text.contains("taxi") { [1.0, 0.0] } else { [0.0, 1.0] }
        };
        Ok(Json(
            json!({"data": texts.enumerate().map(|(index, text)| json!({"index": index, "embedding": vector(text)})).collect::<Vec<_>>()}),
        ))
    };
    let (url, backend) = (
        serve(axum::Router::new().route("/v1/embeddings", axum::routing::post(embed))).await,
        catalog().await,
    );
    let setup = Setup::new(&format!(
        "{}{ALLOW_ALL}search: {{url: '{url}/v1', api_key: marker-key}}",
        backend.config("s")
    ))
    .await;
    let gateway = setup.env("TOOLGATE_SEARCH_MODEL", "any").start().await;
    let agent = gateway.agent().await;
    eventually("the failure shows", async || {
        gateway.get("context").await.json["search"]["error"].is_string()
    })
    .await;
    assert_eq!(get(&gateway, &agent, "q=weather").await["ranking"], "keyword");
    assert!(
        !gateway.get("context").await.text.contains("marker-key") && !gateway.log().contains("marker-key")
    );

    state.lock().unwrap().0 = true;
    for gateway in [&gateway, &gateway.setup.start().await] {
        eventually("it is hybrid", async || get(gateway, &agent, "q=taxi").await["ranking"] == "hybrid")
            .await;
        assert_eq!(get(gateway, &agent, "q=taxi").await["items"][0]["name"], "book_vehicle");
    }
    state.lock().unwrap().1.clear();
    let restarted = gateway.setup.start().await;
    eventually("it is hybrid", async || restarted.get("context").await.json["search"]["ranking"] == "hybrid")
        .await;
    assert_eq!(state.lock().unwrap().1, Vec::<String>::new());

    state.lock().unwrap().0 = false;
    let found = get(&restarted, &agent, "q=weather").await;
    assert_eq!([&found["ranking"], &found["items"][0]["name"]], ["keyword", "getWeatherForecast"]);
}
