use reqwest::RequestBuilder;
use serde_json::Value;

/// The messages of an event stream, read as they arrive.
pub struct Events {
    response: reqwest::Response,
    unread: String,
}

impl Events {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream", "{response:?}");
        Self { response, unread: String::new() }
    }

    /// Null at the end of the stream.
    pub async fn next(&mut self) -> Value {
        loop {
            while let Some((event, rest)) = self.unread.clone().split_once("\n\n") {
                self.unread = rest.to_owned();
                if let Some((_, json)) = event.split_once("data: ") {
                    return serde_json::from_str(json).unwrap();
                }
            }
            let chunk = tokio::time::timeout(std::time::Duration::from_secs(60), self.response.chunk());
            let Some(chunk) = chunk.await.expect("an event arrives").unwrap() else { return Value::Null };
            self.unread += std::str::from_utf8(&chunk).unwrap();
        }
    }
}
