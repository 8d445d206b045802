//! What the gateway signs, and the lines of an export.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use chrono::{DateTime, Utc};
use model::{AuditRecord, Hex};
use serde::{Deserialize, Serialize};
use store::BlockRow;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::chain::Link;

/// Ed25519.
pub type PublicKey = Hex<32>;

pub trait Statement {
    /// What is signed.
    fn text(&self) -> String;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signed<T> {
    #[serde(flatten)]
    pub statement: T,
    #[schema(value_type = String)]
    pub key: PublicKey,
    #[schema(value_type = String)]
    pub signature: Hex<64>,
}

/// The state of the chain after one of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Checkpoint {
    pub number: i64,
    /// Of the last record so far.
    pub sequence: i64,
    #[schema(value_type = String)]
    pub hash: Hex<32>,
    /// No record so far is later.
    pub time: DateTime<Utc>,
}

/// What was removed on purpose. Arguments stand for results and erasable reasons too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Erased {
    ArgumentsOf(Uuid),
    ArgumentsBefore(DateTime<Utc>),
    RecordsBefore(DateTime<Utc>),
}

/// What an export holds, so that neither of its ends can be cut off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    /// The number of its last checkpoint.
    pub last: i64,
    /// When it was made. It covers nothing later, whatever `until` says.
    pub time: DateTime<Utc>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum ExportEntry {
    Record(Box<AuditRecord>),
    Note(Box<Note>),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Export(Signed<Manifest>),
    /// The checkpoint before the first record.
    Start(Signed<Checkpoint>),
    Checkpoint(Signed<Checkpoint>),
    /// It comes before what it accounts for.
    Erasure(Signed<Erased>),
    /// A record of the export's period that was not yet in the chain, such as a running call's. Nothing signs this.
    Running(Uuid),
    /// In place of a record that is outside the export's period, or gone.
    Omitted {
        id: Uuid,
        sequence: i64,
        digest: Hex<32>,
    },
}

impl<T: Statement> Signed<T> {
    pub fn is_signed_by(&self, keys: &[PublicKey]) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, self.key.0);
        keys.contains(&self.key) && key.verify(self.statement.text().as_bytes(), &self.signature.0).is_ok()
    }
}

impl Checkpoint {
    /// Before the first block.
    pub const ORIGIN: Self = Self { number: 0, sequence: 0, hash: Hex([0; 32]), time: DateTime::UNIX_EPOCH };
}

impl From<&BlockRow> for Signed<Checkpoint> {
    /// Bytes of the wrong length fail the signature, and so does an `oldest` that would hide a record from a period.
    fn from(block: &BlockRow) -> Self {
        fn hex<const N: usize>(bytes: &[u8]) -> Hex<N> {
            Hex(bytes.try_into().unwrap_or([0; N]))
        }
        let BlockRow { number, sequence, time, .. } = *block;
        let statement = Checkpoint { number, sequence, hash: hex(&block.hash), time };
        let is_true = block.oldest == Link::sealed(&block.entries).map(|link| link.id).min();
        Self { statement, key: hex(&block.key), signature: hex(if is_true { &block.signature } else { &[] }) }
    }
}

impl Statement for Checkpoint {
    fn text(&self) -> String {
        format!(
            "toolgate checkpoint {} {} {} {}",
            self.number,
            self.sequence,
            self.hash,
            self.time.timestamp_micros()
        )
    }
}

impl Statement for Erased {
    fn text(&self) -> String {
        match self {
            Self::ArgumentsOf(id) => format!("toolgate erasure arguments_of {id}"),
            Self::ArgumentsBefore(time) => {
                format!("toolgate erasure arguments_before {}", time.timestamp_micros())
            }
            Self::RecordsBefore(time) => {
                format!("toolgate erasure records_before {}", time.timestamp_micros())
            }
        }
    }
}

impl Statement for Manifest {
    fn text(&self) -> String {
        let [since, until] = [self.since, self.until]
            .map(|time| time.map_or("-".into(), |time| time.timestamp_micros().to_string()));
        format!("toolgate export {since} {until} {} {}", self.last, self.time.timestamp_micros())
    }
}

impl From<Note> for ExportEntry {
    fn from(note: Note) -> Self {
        Self::Note(note.into())
    }
}

impl ExportEntry {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        // An untagged enum can't keep raw JSON.
        serde_json::from_slice(json)
            .map(Self::Record)
            .or_else(|error| serde_json::from_slice(json).map(Self::Note).or(Err(error)))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(&mut *out, self).expect("a line has only string keys");
        out.push(b'\n');
    }
}
