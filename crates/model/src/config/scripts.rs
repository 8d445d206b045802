use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::server::{MemorySize, NoSandbox};
use crate::{Interval, Mistake};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// These settings bound `run_script` and the tools of `script` servers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptSettings {
    /// If this is false, no script runs, published or not. The default is `true`.
    pub enabled: bool,
    /// Scripts are off on a system that can't confine them. The value `off` runs them without confinement. The default is the
    /// sandbox.
    pub sandbox: Option<NoSandbox>,
    /// A script may compute for this long, together with the scripts that it calls. The default is `10s`.
    pub cpu: Option<Interval>,
    /// A script may take this long, its calls included. The value is at most `1h`. A published script is also bound by its server's
    /// `timeout`. The default is `5m`.
    pub timeout: Option<Interval>,
    /// A script's values may take this much memory, such as `256MiB`. The default is `128MiB`.
    #[schema(value_type = Option<String>)]
    pub memory: Option<MemorySize>,
    /// A script may make this many calls, together with the scripts that it calls. The default is `1000`.
    pub calls: u32,
    /// This many of a script's calls run at once, and further ones wait for their turn. The default is `16`.
    pub parallel: u16,
    /// This many scripts may run within one another. The default is `4`.
    pub depth: u8,
    /// The JSON of the value that a script returns may have this many bytes. The default is `4194304`.
    pub output_bytes: u32,
}

impl ScriptSettings {
    pub fn cpu(&self) -> Duration {
        self.cpu.as_ref().map_or(Duration::from_secs(10), Interval::duration)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(Duration::from_secs(300), Interval::duration)
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory.as_ref().map_or(128 << 20, |size| size.bytes() as usize)
    }

    pub fn check(&self) -> Result<(), Mistake> {
        let counts = [
            ("/calls", self.calls),
            ("/parallel", self.parallel.into()),
            ("/depth", self.depth.into()),
            ("/output_bytes", self.output_bytes),
        ];
        match counts.into_iter().find(|(_, count)| *count == 0) {
            Some((pointer, _)) => Err(Mistake::at(pointer, "it must be at least 1")),
            None if self.timeout() > LONGEST_TIMEOUT => {
                Err(Mistake::at("/timeout", "a timeout is at most 1h"))
            }
            None => Ok(()),
        }
    }
}

impl Default for ScriptSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            sandbox: None,
            cpu: None,
            timeout: None,
            memory: None,
            calls: 1000,
            parallel: 16,
            depth: 4,
            output_bytes: 4 << 20,
        }
    }
}
