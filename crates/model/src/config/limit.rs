use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::{checked_string, keywords};
use crate::{Mistake, ParseError, ServerName, ToolPattern, clip};

const MAX_LIMITS: usize = 100;

/// A limit has a rate, a daily quota or both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The limit counts calls to the tools that match these patterns. A role writes them as `server/tool`, and a server leaves
    /// its own name out. The default is all tools.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub tools: Option<Vec<String>>,
    /// Calls may come at this rate. The whole number may come in one burst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// This many calls may be made from one midnight in UTC to the next. A call that is refused, held or never sent does not
    /// count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daily: Option<u32>,
    /// Each of these things gets a count of its own. `role` counts all of the role's members together. The default is `principal`
    /// in a role, and `server` in a server.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::one_or_more")]
    pub per: Vec<Per>,
}

keywords!(Per {
    Principal = "principal",
    /// All of the role's members together.
    Role = "role",
    Server = "server",
    Tool = "tool",
});

checked_string!(
    /// A number of requests in a time from a second to a day, such as `10/s`, `600/min` or `50/15m`.
    #[schema(value_type = String, examples("600/min"))]
    Rate,
    |text| parse_rate(text).map(drop)
);

impl Rate {
    pub fn count_and_period(&self) -> (u32, Duration) {
        parse_rate(&self.0).expect("a rate is checked when it is made")
    }
}

fn parse_rate(text: &str) -> Result<(u32, Duration), ParseError> {
    let parsed = text.split_once('/').and_then(|(count, period)| {
        let period = period.trim();
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        Some((count.trim().parse().ok()?, humantime::parse_duration(&[one, period].concat()).ok()?))
    });
    let periods = Duration::from_secs(1)..=Duration::from_secs(86_400);
    parsed.filter(|(count, period)| *count > 0 && periods.contains(period)).ok_or_else(|| {
        let advice = "write a number over a time from a second to a day, such as 10/s or 600/min";
        ParseError::malformed(clip(text, 80), "a rate", advice)
    })
}

impl Limit {
    /// `server` is the one whose limit it is, if it is no role's.
    pub fn patterns(&self, server: Option<&ServerName>) -> Result<Vec<ToolPattern>, Mistake> {
        let all = [if server.is_some() { "*" } else { "*/*" }.to_owned()];
        ToolPattern::all_of(server, self.tools.as_deref().unwrap_or(&all))
            .map_err(|mistake| mistake.within("/tools"))
    }

    pub(crate) fn check_all(limits: &[Self], server: Option<&ServerName>) -> Result<(), Mistake> {
        if limits.len() > MAX_LIMITS {
            return Err(Mistake::at("/limits", format!("there may be at most {MAX_LIMITS} limits")));
        }
        limits.iter().enumerate().try_for_each(|(index, limit)| {
            limit.check(server).map_err(|mistake| mistake.within(format_args!("/limits/{index}")))
        })
    }

    fn check(&self, server: Option<&ServerName>) -> Result<(), Mistake> {
        let (pointer, problem) = match (self.per.contains(&Per::Role), self.daily) {
            (_, None) if self.rate.is_none() => ("", "a limit has a `rate`, a `daily` quota or both"),
            _ if self.tools.as_ref().is_some_and(Vec::is_empty) => (
                "/tools",
                "the list of tools is empty, so the limit would count nothing; leave it out to count all",
            ),
            (_, Some(0)) => ("/daily", "it must be at least 1; to allow no call, write a `deny`"),
            (true, _) if server.is_some() => ("/per", "a limit per `role` is written in that role"),
            (true, _) if self.per.contains(&Per::Principal) => {
                ("/per", "choose one of `role` and `principal`")
            }
            _ => return self.patterns(server).map(drop),
        };
        Err(Mistake::at(pointer, problem))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::checked::check_parse;

    #[test]
    fn a_rate_is_a_count_over_a_second_to_a_day() {
        for (text, count, seconds) in [("10/s", 10, 1), ("600 / min", 600, 60), ("50/15m", 50, 900)] {
            assert_eq!(
                text.parse::<Rate>().unwrap().count_and_period(),
                (count, Duration::from_secs(seconds))
            );
        }
        for text in ["10", "0/s", "-1/s", "1/500ms", "1/2d"] {
            check_parse::<Rate>(text, Some("is not a rate"));
        }
    }

    #[test]
    fn a_limit_that_would_count_nothing_is_refused_at_its_key() {
        for (limit, server, pointer) in [
            (json!({"daily": 1, "per": ["role"]}), None, None),
            (json!({}), None, Some("/limits/0")),
            (json!({"daily": 0}), None, Some("/limits/0/daily")),
            (json!({"daily": 1, "tools": []}), None, Some("/limits/0/tools")),
            (json!({"daily": 1, "tools": ["push"]}), None, Some("/limits/0/tools/0")),
            (json!({"daily": 1, "tools": ["push"]}), Some("git"), None),
            (json!({"daily": 1, "per": ["role"]}), Some("git"), Some("/limits/0/per")),
            (json!({"daily": 1, "per": ["role", "principal"]}), None, Some("/limits/0/per")),
        ] {
            let server = server.map(|name| name.parse().unwrap());
            let checked = Limit::check_all(&[Limit::deserialize(&limit).unwrap()], server.as_ref());
            assert_eq!(checked.err().map(|mistake| mistake.pointer).as_deref(), pointer, "{limit}");
        }
    }
}
