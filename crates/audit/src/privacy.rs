//! What is kept of a call's arguments and result: all but their secrets, within a bounded size.

mod code;
mod cut;
mod declared;
mod marks;
mod read;
mod tokens;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeSet;

use model::digest::sha256;
use model::{Field, Hex, Recorded, ServerAudit};
use policy::RulesOn;
use protocol::json::{canonical, parse_strict, quote};
use secrets::Kind;
use serde_json::value::{RawValue, to_raw_value};
use store::Content;

pub use self::code::without_fields;
pub use self::declared::DeclaredKeys;
use self::read::{KeyNames, Reader};
use self::tree::Node;
use crate::AuditSigner;
use crate::chain::digest;
use crate::chain::signer::MAX_CANONICAL_BYTES;

pub const MAX_CONTENT_BYTES: usize = 64 * 1024;
/// Larger arguments may not fit in a URL, so `digest_of` is given their [`fingerprint`].
pub const MAX_QUERY_BYTES: usize = 16 * 1024;
/// An approver must see a value such as the currency in `?token=USDC`.
const SHORTEST_KEPT_FROM_APPROVERS: usize = 12;

/// What a call's server, its tool's schemas and the rules on it ask of its record.
#[derive(Clone, Copy, Default)]
pub struct Privacy<'a> {
    pub server: Option<&'a ServerAudit>,
    pub marked_keys: &'a [String],
    pub declared: Option<&'a DeclaredKeys>,
    pub rules: Option<RulesOn<'a>>,
}

/// What the outcome must keep to, since a backend may repeat the arguments.
#[derive(Debug, Default)]
pub(crate) struct RedactionPlan {
    /// The text of what was redacted.
    secrets: Vec<String>,
    pub is_digest_only: bool,
    /// The fields to redact in the result, if that is recorded.
    result_marks: Option<Vec<String>>,
}

/// What a record keeps of a call's arguments, and the plan for its outcome. `redact` has the operator's fields.
pub(crate) fn of_arguments(
    text: &str,
    is_sound: bool,
    privacy: Privacy<'_>,
    redact: &[Field],
    signer: &AuditSigner,
) -> (Content, RedactionPlan) {
    let of_server = privacy.server.iter().flat_map(|server| &server.redact);
    let fields = redact.iter().chain(of_server).map(Field::as_str);
    let marks: Vec<_> = fields.chain(privacy.marked_keys.iter().map(String::as_str)).collect();
    // In what is not JSON, the fields to redact can't be told from the rest.
    let is_json = is_sound || serde_json::from_str::<&RawValue>(text).is_ok();
    let mut reader = Reader::new(KeyNames::OfCaller, &marks, &[]);
    let tree = reader.read(if is_json { text } else { "\"(not JSON)\"" }, privacy.declared);

    let is_digest_only = privacy.server.is_some_and(|server| server.arguments == Recorded::Digest);
    // Large arguments of a refused call have not been parsed.
    let is_sound =
        |json: &str| is_sound || !is_json || (text.len() > MAX_CONTENT_BYTES && is_sound_object(json));
    let content = match is_digest_only {
        true if text.len() <= MAX_QUERY_BYTES => content(signer.keyed_digest(text), false),
        true => content(signer.digests_of(text), false),
        false => bounded(tree, reader.has_cut(), is_sound, |tree| {
            let read = privacy.rules.map(RulesOn::keys_read).unwrap_or_default();
            cut::rank(tree, privacy.declared, &read);
            Some(signer.digests_of(text))
        }),
    };

    let keeps_results = privacy.server.is_some_and(|server| server.results);
    let result_marks = keeps_results.then(|| marks.iter().copied().map(Into::into).collect());
    (content, RedactionPlan { secrets: reader.into_secrets(), is_digest_only, result_marks })
}

/// What stands for arguments that are too large to be sent in a query.
pub fn fingerprint(arguments: &str) -> String {
    let canonical = (arguments.len() <= MAX_CANONICAL_BYTES).then(|| canonical(arguments));
    format!("sha256:{}", Hex(sha256(canonical.as_deref().unwrap_or(arguments.trim()))))
}

impl AuditSigner {
    /// Keyed, or whoever reads the trail could try guesses at a redacted secret against it.
    pub fn digest_of_fingerprint(&self, fingerprint: &str) -> String {
        self.keyed_digest(&quote(fingerprint))
    }

    /// One by which `digest_of` finds the arguments themselves, and one for their fingerprint.
    fn digests_of(&self, arguments: &str) -> String {
        format!("{} {}", self.keyed_digest(arguments), self.digest_of_fingerprint(&fingerprint(arguments)))
    }
}

impl RedactionPlan {
    pub fn conceal(&mut self, values: impl IntoIterator<Item = String>) {
        let worth_hiding = values.into_iter().filter(|value| value.len() >= read::SHORTEST_REMEMBERED);
        self.secrets.extend(worth_hiding.take(read::MAX_REMEMBERED));
    }

    pub fn without_secrets<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = secrets::find(text).into_iter().map(|secret| secret.range);
        secrets::redact_ranges(text, found.collect(), self.secrets.iter().map(String::as_str))
    }

    /// If it is cut, the record's `result_digest` covers the whole.
    pub fn result(&self, json: &str) -> Option<Content> {
        let marks: Vec<_> = self.result_marks.as_ref()?.iter().map(String::as_str).collect();
        let tree = Reader::new(KeyNames::OfBackend, &marks, &self.secrets).read(json, None);
        let rank = |tree: &mut Node<'_>| {
            cut::rank(tree, None, &BTreeSet::new());
            None
        };
        Some(bounded(tree, false, |json| parse_strict(json).is_ok(), rank))
    }
}

/// A name or a reason, without its secrets and with a mark where it is cut. No database refuses it.
pub(crate) fn excerpt(text: &str, max_bytes: usize) -> String {
    let text = marks::escaped(secrets::redact(text).replace('\0', "\u{fffd}").into());
    if text.len() <= max_bytes { text.into() } else { cut::shortened(&text, max_bytes) }
}

/// Arguments as an approver sees them: whole, but for the secrets that are found within strings.
pub fn for_approver(arguments: String) -> String {
    let hides = |kind, length| kind != Kind::Named || length >= SHORTEST_KEPT_FROM_APPROVERS;
    let mut reader = Reader::new(KeyNames::Ignored, &[], &[]).hiding_only(hides);
    let tree = reader.read(&arguments, None);
    if reader.has_redacted() { tree.to_json() } else { arguments }
}

fn is_sound_object(json: &str) -> bool {
    parse_strict(json).is_ok_and(|value| value.is_object())
}

/// `before_cutting` ranks the tree, and gives the digest to keep with what is left of it.
fn bounded(
    mut tree: Node<'_>,
    is_cut_already: bool,
    is_sound: impl Fn(&str) -> bool,
    before_cutting: impl FnOnce(&mut Node<'_>) -> Option<String>,
) -> Content {
    if tree.size <= MAX_CONTENT_BYTES && !is_cut_already {
        match tree.to_json() {
            json if is_sound(&json) => return content(json, true),
            json if quote(&json).len() <= MAX_CONTENT_BYTES => return content(json, false),
            _ => {}
        }
    }
    let digest = before_cutting(&mut tree);
    match cut::fitted(&tree, MAX_CONTENT_BYTES, digest.as_deref()) {
        json if is_sound(&json) => content(json, true),
        // Quoting can double its size.
        _ => content(cut::fitted(&tree, MAX_CONTENT_BYTES / 2 - 1, digest.as_deref()), false),
    }
}

fn content(text: String, is_json: bool) -> Content {
    let json = if is_json { RawValue::from_string(text) } else { to_raw_value(&text) };
    let (json, mut salt) = (json.unwrap_or_default(), Hex([0; 16]));
    aws_lc_rs::rand::fill(&mut salt.0).expect("the system has a source of randomness");
    Content { digest: digest::salted(&salt, json.get()), json, salt }
}

#[cfg(test)]
mod tests;
