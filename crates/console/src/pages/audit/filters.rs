//! The filters in the address of the list: their labels, and the period that they stand for.

use chrono::{DateTime, SecondsFormat, SubsecRound, TimeDelta, Utc};
use model::{AuditFilter, When};
use web::Problem;
use web::extract::from_pairs;

use crate::Fields;

/// Every other parameter is a filter as the API takes it, or `at`: the time from which a relative period counts back.
pub(super) const VIEW_PARAMETERS: [&str; 4] = ["before", "live", "cursor", "format"];
const ENDS: [&str; 2] = ["since", "until"];

pub(super) struct Filter {
    pub name: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
}

const fn filter(name: &'static str, label: &'static str, hint: &'static str) -> Filter {
    Filter { name, label, hint }
}

/// So many of the first are always in sight.
pub(super) const MAIN_FILTERS: usize = 8;
pub(super) static FILTERS: [Filter; 30] = [
    filter("since", "From", ""),
    filter("until", "Before", ""),
    filter("kind", "Kind", ""),
    filter("outcome", "Outcome", ""),
    filter("principal", "Principal", ""),
    filter("server", "Server", ""),
    filter("tool", "Tool", ""),
    filter("text", "Text in the arguments", ""),
    filter("action", "Action", "Such as `role.update`, or `role.*`"),
    filter("rule", "Rule", "The one that decided, or its start, such as `developer#*`"),
    filter("name", "Name", "The person's whole name"),
    filter("email", "Email", "The person's whole address"),
    filter("group", "Group", "Such as `group:corp/eng`"),
    filter("client", "Client", "Its id, which a record's page shows"),
    filter("approver", "Approved by", "Their id, which a record's page shows"),
    filter("guard", "Found by guard", "Its name, or `*` for any"),
    filter("finding", "Kind of finding", "Such as `credit_card`"),
    filter("shadow", "Would act, in shadow mode", "Such as `developer#2` or `guard:cards`, or `*` for any"),
    filter("source", "Address", "The caller's IP address"),
    filter("door", "Came in through", "`mcp`, `rest`, `admin`, `oauth`, `console` or `host`"),
    filter("reason", "Text in the reason", ""),
    filter("detail", "Text in the detail", ""),
    filter(
        "digest_of",
        "Exact arguments",
        "All of them as JSON, to find a call whose arguments were cut or not kept",
    ),
    filter("min_duration", "Took at least", "Such as `2s`"),
    filter("min_result_bytes", "Result of at least", "A number of bytes"),
    filter("id", "Record id", ""),
    filter("parent", "Made by script", "The id of the script's record"),
    filter("trace_id", "Trace id", ""),
    filter("definition_hash", "Tool definition's SHA-256", ""),
    filter("result_digest", "Result's SHA-256", ""),
];

pub(super) fn label_of(name: &str) -> Option<&'static str> {
    FILTERS.iter().find(|filter| filter.name == name).map(|filter| filter.label)
}

pub fn address_time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// The same address, but such that it means the same period whenever it is opened.
pub(super) fn with_fixed_period(address: &Fields) -> Fields {
    let relative = Vec::from_iter(ENDS.into_iter().filter(|name| When::is_relative(address.get(name))));
    // Just after now, so that the period has every record so far.
    let now = Utc::now().trunc_subsecs(3) + TimeDelta::milliseconds(1);
    if address.given("live").is_some() {
        // `at` would also end the period, and a tail has no end.
        let at = address.get("at").parse().map_or(now, |When(at)| at);
        relative.into_iter().fold(address.without(&["at"]), |fixed, name| {
            match When::as_of(address.get(name), at) {
                Ok(When(time)) => fixed.with(name, address_time(time)),
                Err(_) => fixed,
            }
        })
    } else if relative.is_empty() || address.given("at").is_some() {
        address.clone()
    } else {
        address.with("at", address_time(now))
    }
}

pub(super) fn filter_in(fields: &Fields) -> Result<AuditFilter, Problem> {
    if fields.given("min_result_bytes").is_some_and(|bytes| bytes.parse::<i64>().is_err()) {
        return Err(Problem::bad_request("min_result_bytes: write a whole number, such as 5000"));
    }
    let mut filter: AuditFilter = from_pairs(fields.without(&VIEW_PARAMETERS).without(&["at"]).pairs())?;
    if let Some(at) = fields.given("at") {
        let When(at) =
            at.parse().map_err(|error| Problem::bad_request(format_args!("In the address, {error}")))?;
        let [since, until] = ENDS.map(|name| When::as_of(fields.get(name), at).ok());
        (filter.since, filter.until) = (since, until.or(Some(When(at))));
    }
    if filter.since.zip(filter.until).is_some_and(|(since, until)| since.0 >= until.0) {
        return Err(Problem::bad_request(
            "since: the period must start before it ends, and a date means the start of that day",
        ));
    }
    Ok(filter)
}

pub(super) fn period_in_words(filter: &AuditFilter) -> Option<String> {
    let until = filter.until?.0.format("%F %T");
    Some(match filter.since {
        Some(When(since)) => format!("From {} to {until}.", since.format("%F %T")),
        None => format!("Before {until}."),
    })
}

pub(super) fn ends_in_the_future(filter: &AuditFilter) -> bool {
    // A fixed period's end is rounded up, and may come from another replica's clock.
    filter.until.is_some_and(|When(until)| until > Utc::now() + TimeDelta::seconds(5))
}

/// A mistake that starts with a filter's name gets its label instead, and points at its field.
pub(super) fn labelled(mut problem: Problem) -> Problem {
    if let Some((name, mistake)) = problem.detail.split_once(": ")
        && let Some(label) = label_of(name)
    {
        (problem.pointer, problem.detail) = (Some(format!("/{name}")), format!("{label}: {mistake}"));
    }
    problem
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use utoipa::IntoParams;

    use super::*;

    #[test]
    fn every_filter_of_the_api_has_a_field() {
        let names = AuditFilter::into_params(|| None).into_iter().map(|parameter| parameter.name);
        assert_eq!(BTreeSet::from_iter(names), FILTERS.iter().map(|filter| filter.name.to_owned()).collect());
    }

    #[test]
    fn a_period_is_fixed_once() {
        for (query, expected) in [
            ("since=2027-01-31", "since=2027-01-31"),
            ("since=soon", "since=soon"),
            ("since=1h&at=2027-01-31", "since=1h&at=2027-01-31"),
            ("since=1d&at=2027-01-31&live=1", "live=1&since=2027-01-30T00:00:00Z"),
        ] {
            let fixed = with_fixed_period(&Fields::parse(query.as_bytes()));
            assert_eq!(fixed.pairs(), Fields::parse(expected.as_bytes()).pairs());
            assert_eq!(with_fixed_period(&fixed).pairs(), fixed.pairs());
        }
        let filter = filter_in(&with_fixed_period(&Fields::parse(b"since=1h"))).unwrap();
        assert_eq!(filter.until.unwrap().0 - filter.since.unwrap().0, TimeDelta::hours(1));
    }
}
