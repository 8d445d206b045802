//! Sending one request many times on a connection that is kept, without copying its body or keeping its reply.

use std::net::Ipv4Addr;

use anyhow::{bail, ensure};
use bytes::Bytes;
use http::Method;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::SendRequest;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::client::{Request, speak_http};
use crate::{tool, wrk};

/// Of the end of a reply.
const KEPT_BYTES: usize = 2048;

#[derive(Clone)]
pub struct Prepared {
    pub method: Method,
    pub port: u16,
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
    /// What a success has near its end. A refusal over MCP is a 200 too.
    pub answer: &'static str,
    /// Its last byte is never sent.
    pub is_unfinished: bool,
}

pub struct Connection(Option<SendRequest<Full<Bytes>>>);

impl From<Request> for Prepared {
    fn from(Request { endpoint, headers, body }: Request) -> Self {
        let (method, port, path) = (Method::POST, endpoint.port, endpoint.path);
        Self { method, port, path, headers, body: body.into(), answer: tool::ANSWER, is_unfinished: false }
    }
}

impl Connection {
    /// It connects when it is first used, and again if the gateway has hung up.
    pub fn new() -> Self {
        Self(None)
    }

    /// Gives the end of the reply. Anything but a success is an error.
    pub async fn succeed(&mut self, prepared: &Prepared) -> anyhow::Result<String> {
        let Prepared { method, port, path, headers, body, .. } = prepared;
        if prepared.is_unfinished {
            let (mut stream, mut start) = (connect(*port).await?, [0; 256]);
            stream.write_all(wrk::head(*port, path, headers, body.len()).as_bytes()).await?;
            stream.write_all(&body[..body.len() - 1]).await?;
            let read = stream.read(&mut start).await?;
            bail!("it was cut off: {:?}", String::from_utf8_lossy(&start[..read]));
        }
        let kept = match self.0.take() {
            Some(mut sender) => sender.ready().await.ok().map(|()| sender),
            None => None,
        };
        let sender = self.0.insert(match kept {
            Some(sender) => sender,
            None => speak_http(connect(*port).await?).await?,
        });
        let start =
            http::Request::builder().method(method).uri(path).header("Host", format!("127.0.0.1:{port}"));
        let request = headers.iter().fold(start, |request, (name, value)| request.header(*name, value));
        let (head, mut body) =
            sender.send_request(request.body(Full::new(body.clone()))?).await?.into_parts();
        let mut end = Vec::new();
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            end.extend_from_slice(&data[data.len().saturating_sub(KEPT_BYTES)..]);
            end.drain(..end.len().saturating_sub(KEPT_BYTES));
        }
        let end = String::from_utf8_lossy(&end).into_owned();
        let is_success = head.status.is_success() && end.contains(prepared.answer);
        ensure!(is_success, "{} {}", head.status, model::clip(&end, 300));
        Ok(end)
    }
}

async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
