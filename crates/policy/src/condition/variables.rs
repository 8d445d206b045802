//! `args`, `caller`, `tool` and `history` as CEL values. Only what a condition reads is converted, and text is borrowed.

use std::collections::HashMap;

use cel::Context;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use metering::spend;
use model::Identity;
use serde_json::Value;

use super::analysis::{Analysis, CALLER_FIELDS, TOOL_FIELDS};
use super::reads::Reads;
use super::{Facts, Verdict};
use crate::{Hints, Target};

/// So much text counts as one value.
const BYTES_IN_A_VALUE: usize = 100;
const STEPS_PER_VALUE: usize = 50;

type Cel<'a> = Box<dyn Val + 'a>;

/// Binds what it can. The answer is what an error in evaluating then means, if something was left unbound.
pub(super) fn bind<'a>(
    context: &mut Context<'_, 'a>,
    analysis: &Analysis,
    facts: &Facts<'a>,
) -> Option<Verdict> {
    let (most, mut gap) = (analysis.most_values(), None);
    let mut bind = |name: &str, value: Option<Cel<'a>>| match value {
        Some(value) => context.add_variable_as_val(name, value),
        None => {
            gap = Some(Verdict::Failed(format!("it reads more of `{name}` than the limit of {most} values")))
        }
    };
    if let Some((reads, arguments)) = analysis.arguments.as_ref().zip(facts.arguments) {
        bind("args", convert(arguments, Some(reads), &mut { most }));
    }
    if let Some((reads, identity)) = analysis.caller.as_ref().zip(facts.caller) {
        bind("caller", caller(identity, facts.client, reads, most));
    }
    if let Some(reads) = &analysis.tool {
        bind("tool", Some(tool(facts.target, reads)));
    }
    if let Some(history) = facts.history.filter(|_| analysis.history.is_some()) {
        bind(
            "history",
            Some(map([("labels", texts(&history.labels)), ("before_script", texts(&history.before_script))])),
        );
    }
    let is_open = (analysis.arguments.is_some() && facts.arguments.is_none())
        || (analysis.history.is_some() && facts.history.is_none())
        || (analysis.caller.is_some() && facts.caller.is_none());
    if is_open { Some(Verdict::Open) } else { gap }
}

fn caller<'a>(identity: &'a Identity, client: &'a str, reads: &Reads, most: usize) -> Option<Cel<'a>> {
    let fields = wanted(&CALLER_FIELDS, reads).map(|field| {
        let value = match field {
            "id" => text(&identity.id),
            "issuer" => text(identity.issuer.as_deref().unwrap_or_default()),
            "client" => text(client),
            "groups" => texts(&identity.groups),
            "scopes" => texts(&identity.scopes),
            _ if identity.claims.is_object() => convert(&identity.claims, part(reads, field), &mut { most })?,
            _ => map([]),
        };
        Some((field, value))
    });
    fields.collect::<Option<Vec<_>>>().map(map)
}

fn tool<'a>(target: Target<'a>, reads: &Reads) -> Cel<'a> {
    let flag = |hint| -> Cel<'a> { Box::new(CelBool::from(hint)) };
    map(wanted(&TOOL_FIELDS, reads).map(|field| {
        let value = match field {
            "server" => text(target.server),
            "name" => text(target.item.name),
            "kind" => text(target.item.kind.as_str()),
            _ => map(Hints::NAMES.into_iter().zip(target.hints.values().map(flag))),
        };
        (field, value)
    }))
}

fn wanted(fields: &'static [&'static str], reads: &Reads) -> impl Iterator<Item = &'static str> {
    fields.iter().copied().filter(|field| reads.is_whole || reads.members.contains_key(*field))
}

/// `None` for all of it.
fn part<'r>(reads: &'r Reads, key: &str) -> Option<&'r Reads> {
    reads.members.get(key).filter(|_| !reads.is_whole)
}

/// `None` if it takes more than `room` values.
fn convert<'a>(value: &'a Value, reads: Option<&Reads>, room: &mut usize) -> Option<Cel<'a>> {
    let reads = reads.filter(|reads| !reads.is_whole);
    let length = value.as_str().filter(|_| reads.is_none()).map_or(0, str::len);
    *room = room.checked_sub(1 + length / BYTES_IN_A_VALUE)?;
    spend(STEPS_PER_VALUE);
    Some(match (value, reads) {
        (Value::Object(members), Some(reads)) => {
            let read = reads.keys().filter_map(|key| members.get_key_value(key));
            let converted =
                read.map(|(key, member)| Some((key.as_str(), convert(member, part(reads, key), room)?)));
            map(converted.collect::<Option<Vec<_>>>()?)
        }
        (Value::Object(members), None) => {
            let converted = members.iter().map(|(key, member)| {
                spend(STEPS_PER_VALUE + key.len());
                Some((key.as_str(), convert(member, None, room)?))
            });
            map(converted.collect::<Option<Vec<_>>>()?)
        }
        // Only its presence is asked about.
        (_, Some(_)) | (Value::Null, _) => Box::new(CelNull),
        (Value::Array(items), _) => Box::new(CelList::from(
            items.iter().map(|item| convert(item, None, room)).collect::<Option<Vec<_>>>()?,
        )),
        (Value::String(content), _) => text(content),
        (Value::Bool(flag), _) => Box::new(CelBool::from(*flag)),
        (Value::Number(number), _) => match (number.as_i64(), number.as_u64()) {
            (Some(small), _) => Box::new(CelInt::from(small)),
            (_, Some(large)) => Box::new(CelUInt::from(large)),
            _ => Box::new(CelDouble::from(number.as_f64()?)),
        },
    })
}

fn texts(all: &[String]) -> Cel<'_> {
    Box::new(CelList::from(all.iter().map(|one| text(one)).collect::<Vec<_>>()))
}

fn text(content: &str) -> Cel<'_> {
    Box::new(CelString::from(content))
}

fn map<'a>(members: impl IntoIterator<Item = (&'a str, Cel<'a>)>) -> Cel<'a> {
    let members = members.into_iter().map(|(key, value)| (CelMapKey::from(key), value));
    Box::new(CelMap::from(members.collect::<HashMap<_, _>>()))
}
