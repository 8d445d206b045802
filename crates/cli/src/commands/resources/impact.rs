//! A dry run's impact, for people.

use control::{Impact, Replay};

use crate::output::{table, word};

/// `--json` has them all.
const NAMED_TOOLS: usize = 8;

pub(super) fn describe(Impact { access, notes, is_complete, replay }: &Impact) -> String {
    let mut text = String::new();
    for change in access {
        if let Some(name) = &change.name {
            text += &format!("For {name}:\n");
        }
        let indent = if change.name.is_some() { "  " } else { "" };
        for (verb, names) in change.statements() {
            let (named, others) = names.split_at(names.len().min(NAMED_TOOLS));
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            text += &format!("{indent}{} {verb} {}{more}\n", change.principal, named.join(", "));
        }
        if change.is_unseen {
            text += &format!(
                "{} has not been seen lately, so their groups may give or deny more\n",
                change.principal
            );
        }
    }
    text.extend(notes.iter().map(|note| format!("Note: {note}.\n")));
    if !is_complete {
        text += "There was too much to compare, so others may gain or lose tools too.\n";
    }
    if let Some(Replay { calls, skipped, refused, .. }) = replay {
        let stopped: usize = refused.iter().map(|group| group.calls).sum();
        let left_out =
            if *skipped == 0 { String::new() } else { format!(" ({skipped} more can't be replayed)") };
        text += &format!("Of {calls} recent calls{left_out}, {stopped} would now be refused or held.\n");
        let rows = refused.iter().map(|group| {
            let rule = group.rule.clone().unwrap_or_default();
            [
                group.principal.clone(),
                group.tool.clone(),
                group.calls.to_string(),
                word(&group.decision),
                rule,
                group.name.clone().unwrap_or_default(),
            ]
        });
        text.extend(
            (stopped > 0)
                .then(|| table(["PRINCIPAL", "TOOL", "CALLS", "WOULD GET", "RULE", "NAME"], rows) + "\n"),
        );
    }
    text
}
