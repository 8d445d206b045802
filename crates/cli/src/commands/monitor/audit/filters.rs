use clap::{Arg, ArgMatches, Command};
use model::AuditFilter;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::client::encode;

/// A flag for each of the API's filters.
pub(super) struct Filters(Vec<(String, String)>);

#[derive(Deserialize)]
struct Parameter {
    name: String,
    description: String,
}

fn parameters() -> Vec<Parameter> {
    serde_json::from_value(serde_json::json!(AuditFilter::into_params(|| None)))
        .expect("each filter is described")
}

/// Arguments that would not fit in a URL are sent as their fingerprint.
fn arguments_to_find(given: &str) -> std::io::Result<String> {
    let json = given.strip_prefix('@').map_or_else(|| Ok(given.to_owned()), std::fs::read_to_string)?;
    if json.len() <= audit::MAX_QUERY_BYTES {
        return Ok(json);
    }
    serde_json::from_str::<serde::de::IgnoredAny>(&json)?;
    let canonical = protocol::json::canonical(&json);
    Ok(if canonical.len() <= audit::MAX_QUERY_BYTES { canonical } else { audit::fingerprint(&json) })
}

impl Filters {
    /// Starts with `?`, and ends so that more can follow.
    pub fn query(&self) -> String {
        self.0.iter().fold("?".into(), |query, (name, value)| format!("{query}{name}={}&", encode(value)))
    }
}

impl clap::Args for Filters {
    fn augment_args(command: Command) -> Command {
        command.args(parameters().into_iter().map(|Parameter { name, description }| {
            let flag = Arg::new(&name)
                .long(name.replace('_', "-"))
                .value_name("VALUE")
                .allow_hyphen_values(name == "text");
            match name.as_str() {
                "digest_of" => {
                    flag.value_parser(arguments_to_find).help(description + ". @FILE reads them from a file")
                }
                _ => flag.help(description),
            }
            .help_heading("Filters")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = parameters().into_iter().filter_map(|Parameter { name, .. }| {
            let value: &String = matches.get_one(&name)?;
            Some((name, value.clone()))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}
