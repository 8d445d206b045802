//! What a change does to the inspection of calls, which gives and takes no tool.

use model::{Guard, GuardAction, Mode, ResourceKind};
use policy::Selection;

use super::{Comparison, Replay};

impl Comparison {
    pub(super) fn notes_on_guards(&self, replay: &Replay) -> Vec<String> {
        let mut notes = Vec::new();
        for (kind, name) in self.touched.iter().filter(|(kind, _)| *kind == ResourceKind::Guard) {
            let [before, after] =
                self.sides().map(|side| side.configuration.defined(*kind, name)?.resource.as_guard());
            notes.extend(match (before, after) {
                (_, Some(guard)) => Some(format!("guard `{name}` will {}", self.work_of(guard))),
                (Some(guard), None) => Some(format!("guard `{name}` will no longer {}", self.work_of(guard))),
                (None, None) => None,
            });
        }
        for (count, what) in [
            (replay.with_findings, "a guard would newly find something in the arguments of"),
            (replay.shadowed, "a rule or a guard in shadow mode would newly note"),
        ] {
            notes.extend((count > 0).then(|| format!("{what} {count} of the {} recent calls", replay.calls)));
        }
        if replay.with_findings > 0 {
            let tools = Vec::from_iter(replay.tools_with_findings.iter().map(String::as_str)).join(", ");
            notes.push(format!("the calls with new findings are of {}", model::abridge(&tools, 500, "…")));
        }
        notes
    }

    fn work_of(&self, guard: &Guard) -> String {
        let covered = Selection::new(&guard.covered());
        let catalogs = self.after.catalogs.values();
        let tools = catalogs.flat_map(|catalog| {
            catalog.items.tools.iter().filter(|tool| covered.covers(catalog.name(), tool.item()))
        });
        let verb = match guard.action {
            _ if guard.mode == Mode::Shadow => "record, in shadow mode,",
            GuardAction::RequireApproval => "hold for approval",
            action => action.as_str(),
        };
        let directions =
            Vec::from_iter(guard.directions().iter().map(|direction| direction.as_str())).join(" and ");
        let count = tools.count();
        format!(
            "{verb} what it finds in the {directions} of {count} tool{} ({})",
            if count == 1 { "" } else { "s" },
            guard.looks_for().join(", ")
        )
    }
}
