//! What the chain holds for a record. `docs/reference/evidence.md` describes it for other verifiers.

use std::fmt::Display;
use std::io::Write;

use model::digest::{of_pieces, sha256};
use model::{AuditRecord, Finding, Hex, Outcome};
use store::OutcomeRow;

pub(crate) type Digest = Hex<32>;

pub(crate) fn salted(salt: &Hex<16>, json: &str) -> Digest {
    Hex(of_pieces([&salt.0[..], json.as_bytes()]))
}

/// Absent fields are left out, so that adding one changes no earlier digest.
struct Fields(Vec<u8>);

impl Fields {
    fn new() -> Self {
        Self(Vec::with_capacity(1024))
    }

    fn each(&mut self, name: &str, values: impl IntoIterator<Item = impl Display>) -> &mut Self {
        for value in values {
            self.0.extend_from_slice(name.as_bytes());
            _ = write!(self.0, "={value}");
            // No UTF-8 text holds this byte.
            self.0.push(0xff);
        }
        self
    }

    fn digest(&self) -> Digest {
        Hex(sha256(&self.0))
    }
}

pub(crate) fn of_intent(record: &AuditRecord) -> Digest {
    Fields::new()
        .each("id", [record.id])
        .each("time", [record.time.timestamp_micros()])
        .each("kind", [record.kind])
        .each("action", [&record.action])
        .each("principal", &record.principal)
        .each("name", &record.name)
        .each("email", &record.email)
        .each("groups", &record.groups)
        .each("client", &record.client)
        .each("source", &record.source)
        .each("door", [record.door])
        .each("server", &record.server)
        .each("tool", &record.tool)
        .each("definition_hash", record.definition_hash)
        .each("rule", &record.rule)
        .each("approvers", &record.approvers)
        .each("arguments_bytes", record.arguments_bytes)
        .each("arguments_digest", record.arguments_digest)
        .each("trace_id", record.trace_id)
        .each("detail", record.lasting_detail())
        .each("parent", record.parent)
        .digest()
}

pub(crate) fn of_whole(intent: Digest, outcome: &OutcomeRow) -> Digest {
    ending(
        intent,
        outcome.outcome,
        outcome.lasting_reason(),
        [outcome.duration_us, outcome.result_bytes],
        [
            outcome.result_digest,
            outcome.result.as_ref().map(|result| result.digest),
            outcome.reason_digest().copied(),
        ],
        outcome.observations.as_ref().map_or((&[], &[]), |noted| (&noted.findings, &noted.shadow)),
    )
}

pub(crate) fn of_abandoned(intent: Digest) -> Digest {
    ending(intent, Outcome::Unknown, None, [None; 2], [None; 3], (&[], &[]))
}

pub(crate) fn of_record(record: &AuditRecord) -> Digest {
    let (numbers, digests) = (
        [record.duration_us(), record.result_bytes],
        [record.result_digest, record.result_copy_digest, record.reason_digest],
    );
    let lasting_reason = record.reason.as_deref().filter(|_| record.reason_digest.is_none());
    ending(
        of_intent(record),
        record.outcome,
        lasting_reason,
        numbers,
        digests,
        (&record.findings, &record.shadow),
    )
}

fn ending(
    intent: Digest,
    outcome: Outcome,
    reason: Option<&str>,
    [duration_us, result_bytes]: [Option<i64>; 2],
    [result_digest, result_copy_digest, reason_digest]: [Option<Digest>; 3],
    (findings, shadow): (&[Finding], &[String]),
) -> Digest {
    let findings = findings.iter().flat_map(|Finding { guard, kind, place, count, action }| {
        [guard as &dyn Display, kind, place, count, action]
    });
    Fields::new()
        .each("intent", [intent])
        .each("outcome", [outcome])
        .each("reason", reason)
        .each("duration_us", duration_us)
        .each("result_bytes", result_bytes)
        .each("result_digest", result_digest)
        .each("result_copy_digest", result_copy_digest)
        .each("reason_digest", reason_digest)
        .each("findings", findings)
        .each("shadow", shadow)
        .digest()
}
