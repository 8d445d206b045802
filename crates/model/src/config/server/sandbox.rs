//! How a server's processes are confined: what the operator asks for, and what is in force.

use std::fmt;
use std::path::PathBuf;

use bytesize::ByteSize;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// No program starts in less, so a smaller number lacks its unit.
const SMALLEST_MEMORY: ByteSize = ByteSize::mb(16);

/// How a server's processes are confined, if not in the default way.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum SandboxSettings {
    Off(NoSandbox),
    Strict(StrictSandbox),
}

/// The processes are not confined. They can do whatever the gateway's user can.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoSandbox {
    Off,
}

/// These settings make the sandbox stricter than it is by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StrictSandbox {
    /// A process may read only these files and folders, besides those of `write`, its own folders, its program and the system's
    /// libraries. The default is all that the sandbox does not protect.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    #[schema(value_type = Option<Vec<String>>)]
    pub read: Option<Vec<PathBuf>>,
    /// A process may change only these files and folders, besides its own folders. The default is all that the sandbox does not
    /// protect, or nothing if `read` is set.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    #[schema(value_type = Option<Vec<String>>)]
    pub write: Option<Vec<PathBuf>>,
    /// If this is false, a process can open no socket: not TCP, not UDP, and not a Unix socket. The default is `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<bool>,
    /// A process is killed when it and all that it started use more memory than this, such as `512MiB`. The default is no bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub memory: Option<MemorySize>,
    /// A process is killed when it and all that it started are more processes than this. The default is no bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<u32>,
}

/// An amount of memory, with the words that it was written in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct MemorySize {
    written: String,
    bytes: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a size of at least 16MB with its unit, such as 512MiB or 2GB")]
pub struct NoMemorySize;

/// What confines a server's processes on the replica that answered.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SandboxStatus {
    pub method: SandboxMethod,
    /// Whether each caller's processes have their own home, temporary folder and `{user_dir}`.
    pub separates_users: bool,
    /// All that they may read besides their own folders and programs. Null if they may read all that is not protected.
    #[schema(value_type = Option<Vec<String>>)]
    pub read: Option<Vec<PathBuf>>,
    /// The same for writing.
    #[schema(value_type = Option<Vec<String>>)]
    pub write: Option<Vec<PathBuf>>,
    /// Whether they may open sockets.
    pub network: bool,
    pub memory_bytes: Option<u64>,
    pub processes: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxMethod {
    /// The server has `sandbox: off`.
    Off,
    /// The gateway has not yet tried what this system allows.
    #[default]
    Pending,
    /// A mount namespace, together with Landlock.
    MountNamespace,
    Landlock,
}

impl SandboxSettings {
    pub fn strict(&self) -> Option<&StrictSandbox> {
        if let Self::Strict(strict) = self { Some(strict) } else { None }
    }
}

impl StrictSandbox {
    /// A process that may read only some files must not be able to change the others.
    pub fn writable(&self) -> Option<Vec<PathBuf>> {
        self.write.clone().or_else(|| self.read.as_ref().map(|_| Vec::new()))
    }
}

impl MemorySize {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl TryFrom<String> for MemorySize {
    type Error = NoMemorySize;

    fn try_from(written: String) -> Result<Self, NoMemorySize> {
        let size = written.trim().parse::<ByteSize>().ok().filter(|size| *size >= SMALLEST_MEMORY);
        Ok(Self { bytes: size.ok_or(NoMemorySize)?.as_u64(), written })
    }
}

impl From<MemorySize> for String {
    fn from(size: MemorySize) -> Self {
        size.written
    }
}

impl SandboxStatus {
    pub fn new(method: SandboxMethod, separates_users: bool, strict: &StrictSandbox) -> Self {
        Self {
            method,
            separates_users,
            read: strict.read.clone(),
            write: strict.writable(),
            network: strict.network != Some(false),
            memory_bytes: strict.memory.as_ref().map(MemorySize::bytes),
            processes: strict.processes,
        }
    }
}

impl fmt::Display for SandboxStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.method {
            SandboxMethod::Off => return f.write_str("off, so nothing confines its processes"),
            SandboxMethod::Pending => "on",
            SandboxMethod::MountNamespace => "a mount namespace and Landlock",
            SandboxMethod::Landlock => "Landlock alone",
        })?;
        f.write_str(if self.separates_users {
            "; a home for each user"
        } else {
            "; one home for all users"
        })?;
        for (verb, paths) in [("reads", &self.read), ("writes", &self.write)] {
            let Some(paths) = paths else { continue };
            write!(f, "; {verb} only its own files")?;
            paths.iter().try_for_each(|path| write!(f, ", {}", path.display()))?;
        }
        f.write_str(if self.network { "; any network" } else { "; no network" })?;
        if let Some(bytes) = self.memory_bytes {
            write!(f, "; up to {} of memory", ByteSize(bytes))?;
        }
        self.processes.iter().try_for_each(|count| write!(f, "; up to {count} processes"))
    }
}

// An untagged enum would replace the cause of a mistake with "did not match any variant".
impl<'de> Deserialize<'de> for SandboxSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrKeys)
    }
}

struct WordOrKeys;

impl<'de> Visitor<'de> for WordOrKeys {
    type Value = SandboxSettings;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a word or keys. Valid here: off, or keys such as {network: false}")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<SandboxSettings, E> {
        NoSandbox::deserialize(StrDeserializer::new(word)).map(SandboxSettings::Off)
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<SandboxSettings, A::Error> {
        StrictSandbox::deserialize(MapAccessDeserializer::new(keys)).map(SandboxSettings::Strict)
    }
}
