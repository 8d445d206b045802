//! What the rules in shadow mode would have done to a call that is allowed.

use policy::{Access, Rule, Target};
use protocol::Arguments;

use crate::steps::authorize::permit;
use crate::steps::complete::Callee;

/// Each rule that would refuse or hold the call. It is decided again with that rule enforced, since a rule also changes which
/// defaults are filled in.
pub fn shadowing<'a>(
    access: &Access<'a>,
    target: Target<'a>,
    callee: Option<Callee<'_>>,
    arguments: Option<&'a str>,
    is_use: bool,
) -> Vec<&'a Rule> {
    let would_act = |rule: &&'a Rule| {
        let access = access.enforcing(rule);
        let Ok(reachable) = access.reach(target) else { return true };
        metering::spend_on_json(arguments.unwrap_or_default());
        let Ok(arguments) = Arguments::parse(arguments) else { return false };
        permit(&access, reachable, callee, arguments, is_use, |_| {}).map_or(true, |permit| {
            is_use && permit.approvals().iter().any(|other| std::ptr::eq(*other, *rule))
        })
    };
    access.shadow_rules_on(target).into_iter().filter(would_act).collect()
}
