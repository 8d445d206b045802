//! An override or an exclusion that matches no tool restricts nothing. It is a slip, or the backend has renamed
//! the tool, so the tools that it may have been meant for are withheld.

use model::{Mistake, Preset, Selector, Server, is_similar, letters_of};
use serde_json::Value;

use crate::listing::{ListedTool, Listing, Skipped};

/// Each compares a name with every tool's.
const MAX_NEAR_SEARCHES: usize = 20;

/// A tool that was chosen by name and has gone must not just be missing from the list.
pub(super) fn note_inclusions(server: &Server, included: &[bool], listing: &mut Listing) {
    let entries = server.include.iter().flatten().zip(included);
    let idle = entries.filter(|(selector, has_matched)| !**has_matched && is_exact(selector));
    for (count, name) in idle.map(|(selector, _)| named_by(selector)).enumerate() {
        let others = listing.excluded.iter().filter(|_| count < MAX_NEAR_SEARCHES).map(String::as_str);
        let reason = format!("`include` names `{name}`, which matches no tool{}", nearest(name, others));
        listing.skipped.push(Skipped { name: name.to_owned(), reason });
    }
}

/// `near_misses` has, for each entry of `exclude` that matched nothing, the tools that it nearly matches.
pub(super) fn withhold(server: &Server, near_misses: Vec<Option<Vec<String>>>, listing: &mut Listing) {
    if server.overrides.is_empty() && server.exclude.is_empty() {
        return;
    }
    let offered = listing.tools.iter().map(ListedTool::name);
    let others = listing.skipped.iter().map(|tool| &tool.name).chain(&listing.excluded);
    let names: Vec<String> = offered.chain(others.cloned()).collect();
    let names = || names.iter().map(String::as_str);

    for (name, changes) in server.overrides.iter().filter(|(name, _)| !names().any(|known| known == *name)) {
        let likeliest = model::likeliest(name, names());
        let may_be_meant = |tool: &ListedTool| {
            let has_like_name = is_similar(name, &tool.name()) || likeliest == Some(&tool.name());
            let own = server.overrides.get(&tool.name()).map_or(&[][..], |own| &own.labels);
            let lacks_a_label =
                changes.labels.iter().any(|label| !own.contains(label) && !server.labels.contains(label));
            (has_like_name && lacks_a_label)
                || changes.arguments.iter().any(|(argument, preset)| {
                    !has_preset(tool, argument, preset) && (has_like_name || takes(tool, argument))
                })
        };
        let mistake = unknown_override(name, names());
        set_aside(listing, name, &mistake, may_be_meant);
        listing.mistakes.push(mistake);
    }
    for (index, (selector, near)) in server.exclude.iter().zip(near_misses).enumerate() {
        let Some(near) = near.filter(|_| is_exact(selector)) else { continue };
        let mistake = idle_exclusion(index, selector, near.iter().map(String::as_str));
        // With nothing like it on offer, the tool is gone or is still to come, and nothing is exposed.
        if set_aside(listing, named_by(selector), &mistake, |tool| near.contains(&tool.name())) {
            listing.mistakes.push(mistake);
        }
    }
}

/// For a server that is being changed, and whose tools are known from before: the first name that `next` adds
/// to its `overrides` or `exclude`, and that is no tool's.
pub fn first_unknown_name<'a>(
    previous: &Server,
    next: &Server,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Option<Mistake> {
    let is_unknown = |name: &str| !names.clone().any(|known| known == name);
    let overridden =
        next.overrides.keys().find(|name| !previous.overrides.contains_key(*name) && is_unknown(name));
    let excluded = next.exclude.iter().enumerate().find(|(_, selector)| {
        !previous.exclude.contains(selector)
            && is_exact(selector)
            && selector
                .id
                .as_deref()
                .is_some_and(|id| is_unknown(id) && names.clone().any(|name| is_similar(id, name)))
    });
    let of_override = overridden.map(|name| unknown_override(name, names.clone()));
    of_override.or(excluded.map(|(index, selector)| idle_exclusion(index, selector, names.clone())))
}

/// Whether any tool was withheld.
fn set_aside(
    listing: &mut Listing,
    name: &str,
    mistake: &Mistake,
    may_be_meant: impl Fn(&ListedTool) -> bool,
) -> bool {
    let reason = format!("it is withheld, since it may be the one that was meant: {}", mistake.message);
    listing.skipped.push(Skipped { name: name.to_owned(), reason: mistake.message.clone() });
    let offered = listing.tools.len();
    for tool in listing.tools.extract_if(.., |tool| may_be_meant(tool)) {
        listing.skipped.push(Skipped { name: tool.name(), reason: reason.clone() });
    }
    listing.tools.len() < offered
}

fn unknown_override<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Mistake {
    let problem = format!("`overrides` names `{name}`, but there is no such tool{}", nearest(name, names));
    Mistake::at(format!("/overrides/{}", name.replace('~', "~0").replace('/', "~1")), problem)
}

fn idle_exclusion<'a>(index: usize, selector: &Selector, names: impl Iterator<Item = &'a str>) -> Mistake {
    let nearest = nearest(named_by(selector), names);
    let problem = format!("`exclude` names `{}`, which matches no tool{nearest}", named_by(selector));
    Mistake::at(format!("/exclude/{index}"), problem)
}

fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> String {
    model::likeliest(name, Vec::from_iter(names).into_iter())
        .map(|known| format!("; the nearest is `{known}`"))
        .unwrap_or_default()
}

fn parts_of(selector: &Selector) -> impl Iterator<Item = &str> {
    [&selector.id, &selector.path, &selector.tag].into_iter().flatten().map(String::as_str)
}

fn named_by(selector: &Selector) -> &str {
    parts_of(selector).next().unwrap_or_default()
}

/// A wildcard, or a method alone, may be meant for tools that are still to come.
fn is_exact(selector: &Selector) -> bool {
    parts_of(selector).next().is_some() && parts_of(selector).all(|part| !part.contains('*'))
}

/// Whether its own override restricts the argument as much as `wanted` would.
fn has_preset(tool: &ListedTool, argument: &str, wanted: &Preset) -> bool {
    let own = tool.curated.as_ref().and_then(|curated| curated.presets.get(argument));
    own.is_some_and(|own| own.is_withheld() || !wanted.is_withheld())
}

/// Anywhere in its input: also within another argument, a choice or a definition.
pub(super) fn takes(tool: &ListedTool, argument: &str) -> bool {
    // A definition that is too deep to read may take anything.
    let Ok(definition) = serde_json::from_str::<Value>(tool.definition.get()) else { return true };
    let (wanted, mut pending) = (letters_of(argument), vec![&definition["inputSchema"]]);
    while let Some(part) = pending.pop() {
        let declared = part["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let required = part["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if declared.chain(required).any(|name| letters_of(name) == wanted) {
            return true;
        }
        pending.extend(part.as_object().into_iter().flat_map(|members| members.values()));
        pending.extend(part.as_array().into_iter().flatten());
    }
    false
}
