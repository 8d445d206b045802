use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::checked_string;
use crate::{Interval, ParseError, clip};

const ADVICE: &str = "write 2027-01-31, or 2027-01-31T18:00:00Z with its zone";

checked_string!(
    /// A time in RFC 3339, or a date, which means its start in UTC.
    #[schema(value_type = String, examples("2027-01-31T18:00:00Z"))]
    Moment,
    |text| parse_moment(text).map(drop).ok_or_else(|| ParseError::malformed(clip(text, 80), "a time", ADVICE))
);

/// A time (in UTC unless it has a zone), a date (its start in UTC), or a length of time ago, such as `24h`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, examples("24h"))]
pub struct When(pub DateTime<Utc>);

impl Moment {
    pub fn time(&self) -> DateTime<Utc> {
        parse_moment(&self.0).expect("a moment is checked when it is made")
    }
}

fn parse_moment(text: &str) -> Option<DateTime<Utc>> {
    let day = || text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN).and_utc());
    // A year of two digits would be taken as written, so 05-06-07 is no date.
    text.parse().or_else(|_| day()).ok().filter(|_| text.find('-') == Some(4))
}

impl When {
    /// It takes every form in which a page or a command writes a time. What is relative counts back from `now`.
    pub fn as_of(text: &str, now: DateTime<Utc>) -> Result<Self, ParseError> {
        let bare = bare(text);
        absolute(&bare).or_else(|| relative(&bare, now)).map(Self).ok_or_else(|| {
            let advice = "write 2027-01-31, 2027-01-31 18:00:00 in UTC, a time with its zone (in a URL, `+` is %2B), \
                          or 24h for so long ago";
            ParseError::malformed(clip(text.trim(), 80), "a time", advice)
        })
    }

    /// Whether it is a time whose meaning turns on when it is read.
    pub fn is_relative(text: &str) -> bool {
        relative(&bare(text), Utc::now()).is_some()
    }
}

/// Without the spacing, the punctuation and the `UTC` that come along when it is copied.
fn bare(text: &str) -> String {
    let words = text.trim().trim_end_matches(['.', ',']).split_whitespace();
    Vec::from_iter(words.filter(|word| *word != "UTC")).join(" ")
}

fn absolute(text: &str) -> Option<DateTime<Utc>> {
    let in_utc = |formats: &[&str]| {
        let parse = |format: &&str| NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), format).ok();
        formats.iter().find_map(parse).map(|time| time.and_utc())
    };
    match text.find('-') {
        Some(4) => parse_moment(text).or_else(|| in_utc(&["%F %T%.f", "%FT%T%.f", "%F %R", "%FT%R"])),
        None if text.find('T') == Some(8) => in_utc(&["%Y%m%dT%H%M%S"]),
        _ => None,
    }
}

/// A length of time ago, or the latest time that fits a chart's label: `18:00`, `Mon 18:00` or `Jan 31`.
fn relative(text: &str, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    if let Ok(ago) = text.parse::<Interval>() {
        return now.checked_sub_signed(chrono::TimeDelta::from_std(ago.duration()).ok()?);
    }
    let (day, clock) = text.rsplit_once(' ').unwrap_or(("", text));
    let clock = ["%T", "%R"].iter().find_map(|format| NaiveTime::parse_from_str(clock, format).ok());
    let (day, clock) = clock.map_or((text, NaiveTime::MIN), |clock| (day, clock));
    let is_meant = |date: &NaiveDate| {
        day.is_empty() || ["%a", "%b %-d"].iter().any(|format| date.format(format).to_string() == day)
    };
    let dates = std::iter::successors(Some(now.date_naive()), NaiveDate::pred_opt).take(if text.is_empty() {
        0
    } else {
        367
    });
    dates.filter(is_meant).map(|date| date.and_time(clock).and_utc()).find(|time| *time <= now)
}

impl FromStr for When {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::as_of(text, Utc::now().trunc_subsecs(3))
    }
}

impl TryFrom<String> for When {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checked::check_parse;

    #[test]
    fn a_moment_is_a_date_or_a_time_with_its_zone() {
        for text in ["2027-01-31", "2027-01-31T00:00:00Z", "2027-01-31T02:00:00+02:00"] {
            assert_eq!(text.parse::<Moment>().unwrap().time().to_rfc3339(), "2027-01-31T00:00:00+00:00");
        }
        for text in ["05-06-07", "2027-02-30", "2027-01-31T18:00:00", "24h"] {
            check_parse::<Moment>(text, Some("is not a time: write 2027-01-31"));
        }
        check_parse::<When>(" 24h ", None);
        check_parse::<When>("soon", Some("with its zone (in a URL, `+` is %2B), or 24h for so long ago"));
    }

    #[test]
    fn every_time_that_is_printed_can_be_read_back() {
        let now = "2027-02-03T12:00:00Z".parse().unwrap();
        for (text, expected, is_relative) in [
            ("2027-01-31 18:00:05", "2027-01-31 18:00:05", false),
            ("2027-01-31\u{a0}18:00:05.204 UTC,", "2027-01-31 18:00:05.204", false),
            ("2027-01-31 18:00", "2027-01-31 18:00:00", false),
            ("2027-01-31T18:00", "2027-01-31 18:00:00", false),
            ("2027-01-31T18:00:05", "2027-01-31 18:00:05", false),
            ("2027-01-31T20:00:05+02:00", "2027-01-31 18:00:05", false),
            ("20270131T180005Z", "2027-01-31 18:00:05", false),
            ("2027-01-31 UTC", "2027-01-31 00:00:00", false),
            ("1h 30m", "2027-02-03 10:30:00", true),
            ("11:30:05", "2027-02-03 11:30:05", true),
            ("18:00", "2027-02-02 18:00:00", true),
            ("Mon 18:00", "2027-02-01 18:00:00", true),
            ("Dec 5", "2026-12-05 00:00:00", true),
        ] {
            let time = When::as_of(text, now).unwrap().0.naive_utc().to_string();
            assert_eq!((time.as_str(), When::is_relative(text)), (expected, is_relative), "{text}");
        }
        for text in ["", "UTC", "05-06-07 18:00", "2027-01-31T18:00:00 02:00", "2027-02-30 18:00", "25:00"] {
            check_parse::<When>(text, Some("is not a time"));
        }
    }
}
