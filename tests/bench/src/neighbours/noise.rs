//! The noisy caller and its backends. They have a thread of their own at the lowest priority, so that moving their
//! megabytes does not delay the quiet caller on the same core.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use super::connection::{Connection, Prepared};
use crate::stub::{Stub, lock};

const LOWEST_PRIORITY: i32 = 19;

/// Each connection sends the requests in turn, one after each reply and pause.
pub struct Abuse {
    pub requests: Vec<Prepared>,
    pub connections: usize,
    pub pause: Duration,
}

#[derive(Clone, Default)]
pub struct Endings {
    pub sent: usize,
    pub served: usize,
    /// With those whose connection was cut.
    pub refused: usize,
    pub first_refusal: Option<String>,
}

/// Dropping it hangs up on everything.
pub struct Noise {
    pub stub_port: u16,
    runtime: Option<Runtime>,
    endings: Arc<Mutex<Endings>>,
}

impl Noise {
    pub async fn start() -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let starting = runtime.spawn(async {
            // On Linux this is the calling thread's alone.
            rustix::process::setpriority_process(None, LOWEST_PRIORITY)?;
            anyhow::Ok(Stub::start().await?.port)
        });
        let mut noise = Self { stub_port: 0, runtime: Some(runtime), endings: Arc::default() };
        noise.stub_port = starting.await??;
        Ok(noise)
    }

    pub fn make(&self, abuse: Abuse) {
        let (abuse, endings) = (Arc::new(abuse), self.endings.clone());
        let starting = async move {
            for first in 0..abuse.connections {
                tokio::spawn(keep_sending(abuse.clone(), first, endings.clone()));
            }
        };
        self.runtime.as_ref().map(|runtime| runtime.spawn(starting));
    }

    pub fn endings(&self) -> Endings {
        lock(&self.endings).clone()
    }
}

impl Drop for Noise {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn keep_sending(abuse: Arc<Abuse>, first: usize, endings: Arc<Mutex<Endings>>) {
    let mut connection = Connection::new();
    for request in abuse.requests.iter().cycle().skip(first % abuse.requests.len()) {
        lock(&endings).sent += 1;
        match connection.succeed(request).await {
            Ok(_) => lock(&endings).served += 1,
            Err(refusal) => {
                let mut endings = lock(&endings);
                endings.refused += 1;
                endings.first_refusal.get_or_insert_with(|| format!("{refusal:#}"));
            }
        }
        if !abuse.pause.is_zero() {
            tokio::time::sleep(abuse.pause).await;
        }
    }
}
