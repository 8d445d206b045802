//! A guard's `webhook`. The real Presidio is among the outside peers.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation};

use crate::guards::{EMAIL, assert_clean};
use crate::metrics::SCRAPED;
use crate::support::*;

#[derive(Clone, Default)]
struct Checker {
    url: String,
    /// The signature and the body of each request.
    asked: Arc<Mutex<Vec<(String, String)>>>,
}

impl Checker {
    /// It finds `Falcon`, and misbehaves as the content's other words say.
    async fn start() -> Self {
        let mut checker = Self::default();
        let asked = checker.asked.clone();
        let check = async move |headers: HeaderMap, body: String| {
            asked
                .lock()
                .unwrap()
                .push((headers["toolgate-signature"].to_str().unwrap().into(), body.clone()));
            let findings = |findings: Value| (StatusCode::OK, json!({"findings": findings}).to_string());
            match () {
                _ if body.contains("hang") => std::future::pending().await,
                _ if body.contains("notifications/progress") => {
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    findings(json!([]))
                }
                _ if body.contains("crash") => (StatusCode::INTERNAL_SERVER_ERROR, body),
                _ if body.contains("babble") => (StatusCode::OK, r#"{"allow": true}"#.into()),
                _ if body.contains("rude") => findings(json!([{"kind": "tone"}])),
                _ if body.contains("Falcon") => findings(
                    json!([{"kind": "Project", "value": "Falcon"}, {"kind": "project", "value": "Falcon"}]),
                ),
                _ => findings(json!([])),
            }
        };
        checker.url = serve(axum::Router::new().fallback(check)).await + "/check";
        checker
    }

    fn guard(&self, more: &str) -> String {
        format!(
            "guards:\n  - {{name: dlp, inspect: [arguments], webhook: {{url: '{}', timeout: 2s}}, {more}}}\n",
            self.url
        )
    }
}

#[tokio::test]
async fn a_webhook_gets_a_signed_request_and_its_findings_are_masked() {
    let (backend, checker) = (MockMcp::start(Speaks::Stateless, &["echo"]).await, Checker::start().await);
    let guards = checker.guard("action: mask") + "  - {name: mail, detect: [email], action: mask}";
    let gateway = Gateway::start(&(backend.config("s") + ALLOW_ALL + &guards)).await;
    let agent = gateway.agent().await;
    let reply = agent.call("s__echo", format!(r#"{{"text":"Falcon and F\u0061lcon","to":"{EMAIL}"}}"#)).await;
    assert_eq!(reply.said(), r#"{"text":"[PROJECT_1] and [PROJECT_1]","to":"[EMAIL_1]"}"#);
    assert_includes(
        &gateway.calls().await[0]["findings"][1],
        json!({"guard": "dlp", "kind": "project", "place": "arguments/text", "count": 2}),
    );

    let (signature, body) = checker.asked.lock().unwrap().pop().unwrap();
    let expected = json!({"guard": "dlp", "direction": "arguments", "part": "arguments", "principal": "service:agent", "method": "tools/call",
        "server": "s", "tool": "echo", "content": {"to": "[EMAIL_1]"}, "text": "text\nFalcon and Falcon\nto\n[EMAIL_1]\n"});
    assert_includes(&serde_json::from_str(&body).unwrap(), expected);
    let metadata =
        Reply::to(gateway.request(reqwest::Method::GET, "/.well-known/oauth-authorization-server"))
            .await
            .json;
    let path = url::Url::parse(metadata["jwks_uri"].as_str().unwrap()).unwrap().path().to_owned();
    let keys: JwkSet =
        serde_json::from_value(Reply::to(gateway.request(reqwest::Method::GET, &path)).await.json).unwrap();
    let header = jsonwebtoken::decode_header(&signature).unwrap();
    let mut validation = Validation::new(header.alg);
    validation.set_audience(&[&checker.url]);
    validation.set_issuer(&[metadata["issuer"].as_str().unwrap()]);
    let key = DecodingKey::from_jwk(keys.find(header.kid.as_ref().unwrap()).unwrap()).unwrap();
    let claims = jsonwebtoken::decode::<Value>(&signature, &key, &validation).unwrap().claims;
    assert_eq!(claims["body_sha256"], model::Hex(model::digest::sha256(&body)).to_string());
    assert_eq!(gateway.bearer(&signature).list().await.status, 401);

    // What a checker does not place can't be masked.
    assert_contains(
        agent.call("s__echo", json!({"text": "rude"})).await.said(),
        "Blocked this call, since the guard `dlp` found `tone`",
    );
    gateway.service("stranger").await.call("s__echo", json!({"text": "from nobody"})).await;
    assert_eq!((backend.calls().len(), checker.asked.lock().unwrap().len()), (1, 1));
}

#[tokio::test]
async fn a_checkers_failure_blocks_unless_the_guard_says_otherwise() {
    let (backend, checker) = (MockMcp::start(Speaks::Stateless, &["echo"]).await, Checker::start().await);
    let large = "x".repeat(5 << 20);
    for (settings, kind) in [
        ("action: block", "denied"),
        ("action: block, on_failure: allow", "ok"),
        ("action: block, mode: shadow", "ok"),
    ] {
        let gateway =
            Gateway::start(&(backend.config("s") + ALLOW_ALL + SCRAPED + &checker.guard(settings))).await;
        let agent = gateway.agent().await;
        for (text, cause) in [
            ("hang", "did not answer within 2s"),
            ("crash", "HTTP 500"),
            ("babble", "its reply is not"),
            (&large, "over the limit"),
        ] {
            let reply = agent.call("s__echo", json!({"text": text})).await;
            assert_eq!(reply.kind(), kind, "{settings} {cause}");
            let record = gateway.calls().await.pop().unwrap();
            assert_eq!(record["findings"][0]["kind"], "checker_failed");
            if kind == "denied" {
                assert_contains(
                    reply.said(),
                    "the guard `dlp` got no usable answer from its checker. The tool did not run.",
                );
                assert_contains(&record["reason"], cause);
            }
        }
        assert_eq!(gateway.metric("toolgate_guard_checker_failures_total", &[]).await, Some(4.0));
    }
}

#[tokio::test]
async fn a_checker_that_an_admin_names_is_held_to_the_address_guard() {
    let (backend, checker) = (MockMcp::start(Speaks::Stateless, &["echo"]).await, Checker::start().await);
    let gateway =
        Gateway::start(&(backend.config("s") + ALLOW_ALL + "egress: {allow: [dlp.example.com]}")).await;
    gateway.put("guards/dlp", json!({"webhook": {"url": checker.url}, "action": "block"})).await.expect(201);
    let reply = gateway.agent().await.call("s__echo", json!({"to": "nobody"})).await;
    assert_eq!(reply.kind(), "denied");
    assert_clean(&reply.text);
    assert_contains(&gateway.calls().await[0]["reason"], "it is not in `egress.allow`");
    assert!(checker.asked.lock().unwrap().is_empty());
}

#[tokio::test]
async fn what_a_checker_masks_is_in_no_record_and_decides_no_rule_under_an_idempotency_key() {
    let (backend, checker) = (MockMcp::start(Speaks::Stateless, &["echo"]).await, Checker::start().await);
    let roles = "roles: [{name: all, members: [service:agent], rules: [{allow: ['*/*']}, {deny: [s/echo], when: \"args.text.contains('Fal')\"}]}]\n";
    let guards = checker.guard("action: mask") + "  - {name: mail, detect: [email], action: mask}";
    let gateway = Gateway::start(&(backend.config("s") + roles + &guards)).await;
    let agent = gateway.agent().await;
    for (text, status) in [("Falcon", 200), ("Falcon", 200), ("Falcon 2", 422)] {
        let arguments = json!({"text": text, "to_Falcon": {"mail": EMAIL}}).to_string();
        Reply::to(gateway.v1(&agent, "tools/s/echo", Some(&arguments)).header("idempotency-key", "k"))
            .await
            .expect(status);
    }
    gateway.service("stranger").await.call("s__echo", json!({"text": "Falcon"})).await;
    assert_eq!(gateway.calls().await[0]["findings"][0]["place"], "arguments/?/mail");
    assert!(!gateway.setup.database.dump().await.contains("Falcon"));
}

#[tokio::test]
async fn a_slow_checker_of_notices_uses_none_of_the_backends_time() {
    let (backend, checker) = (MockMcp::start(Speaks::Stateless, &["echo"]).await, Checker::start().await);
    let guard = checker.guard("action: block, mode: shadow").replace("[arguments]", "[results]");
    let gateway = Gateway::start(&(backend.config_with("s", "timeout: 3s") + ALLOW_ALL + &guard)).await;
    backend.release.add_permits(4);
    let request =
        gateway.agent().await.call_request("s__echo", json!({"progress": 4}), r#""progressToken":1"#);
    let text = request.send().await.unwrap().text().await.unwrap();
    assert_eq!(text.matches("notifications/progress").count(), 4, "{text}");
    assert_eq!(gateway.calls().await[0]["outcome"], "ok");
}
