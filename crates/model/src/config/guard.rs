use std::fmt;
use std::time::Duration;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::role::check_message;
use crate::checked::keywords;
use crate::{Interval, Mistake, Mode, Name, ToolPattern, WebUrl};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Presidio gives this to a telephone number with no word such as "phone" near it.
const DEFAULT_MIN_SCORE: f64 = 0.4;

/// A guard looks into the arguments and results of calls, whoever makes them. It needs at least one of `detect`, `patterns`,
/// `webhook` and `presidio`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// Refusals and records refer to the guard by this name.
    pub name: Name,
    /// This text says what the guard is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The guard inspects the tools, prompts and resources that match these patterns. The default is `*/*`, which is all of them.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub tools: Option<Vec<ToolPattern>>,
    /// `arguments` is all that goes to a backend, and `results` is all that comes back. The default is both.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub inspect: Option<Vec<Direction>>,
    /// The guard looks for these built-in kinds of data.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub detect: Vec<Detector>,
    /// The guard looks for these regular expressions. Write one as `{name: …, regex: …}` to name what it finds.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub patterns: Vec<GuardPattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<GuardWebhook>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presidio: Option<Presidio>,
    /// The guard does this when it finds something.
    pub action: GuardAction,
    /// The members of this role approve what `require_approval` holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
    /// A finding adds these labels to the caller's `history.labels`.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub labels: Vec<Name>,
    /// This happens to content that the guard can't read, and when its outside checker fails. The default is `block`, or `allow`
    /// if the action is `record`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<Passage>,
    /// This happens to images and audio, which only a `webhook` can look into. The default is `allow`, which records them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_media: Option<Passage>,
    /// In the mode `shadow` the guard changes nothing, and records what it would have done. The default is `enforce`.
    #[serde(default, skip_serializing_if = "Mode::is_enforced")]
    pub mode: Mode,
    /// The caller is told this text, of up to 500 bytes, when the guard blocks or holds something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

keywords!(Direction { Arguments = "arguments", Results = "results" });

keywords!(Detector {
    Secret = "secret",
    CreditCard = "credit_card",
    Iban = "iban",
    UsSsn = "us_ssn",
    Email = "email",
    Phone = "phone",
    IpAddress = "ip_address",
    HiddenText = "hidden_text",
});

keywords!(GuardAction {
    Mask = "mask",
    Block = "block",
    RequireApproval = "require_approval",
    Record = "record",
});

keywords!(Passage { Block = "block", Allow = "allow" });

/// A regular expression, with or without a name.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum GuardPattern {
    Bare(String),
    Named(NamedPattern),
}

/// A pattern that is written with these keys gives its name to its findings and placeholders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedPattern {
    /// This is the kind of what the pattern finds, such as `employee_id`.
    pub name: Name,
    /// If this regular expression has a group named `value`, only that group is masked.
    pub regex: String,
}

/// The guard asks your own service what it finds. Each request is signed with the gateway's published keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardWebhook {
    /// The gateway posts the content to this URL.
    pub url: WebUrl,
    /// The service has this long to answer. The value is at most `1m`. The default is `5s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Interval>,
}

/// The guard asks a Presidio analyzer what it finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Presidio {
    /// The analyzer is at this URL, such as `http://presidio:3000`.
    pub url: WebUrl,
    /// The analyzer reads the text in this language. The default is `en`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// The analyzer looks for these entities, such as `PERSON`. The default is all that it knows, which includes dates and URLs.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub entities: Vec<String>,
    /// A finding counts if it has at least this score, from 0 to 1. The default is `0.4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_score: Option<f64>,
    /// The analyzer has this long to answer. The value is at most `1m`. The default is `5s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Interval>,
}

impl Guard {
    pub fn covered(&self) -> Vec<ToolPattern> {
        self.tools.clone().unwrap_or_else(|| vec!["*/*".parse().expect("the literal is a pattern")])
    }

    pub fn directions(&self) -> &[Direction] {
        self.inspect.as_deref().unwrap_or(Direction::EACH)
    }

    pub fn asks_outside(&self) -> bool {
        self.webhook.is_some() || self.presidio.is_some()
    }

    pub fn blocks_on_failure(&self) -> bool {
        self.on_failure.map_or(self.action != GuardAction::Record, |passage| passage == Passage::Block)
    }

    /// For people: each kind of thing that it looks for, and each checker that it asks.
    pub fn looks_for(&self) -> Vec<&str> {
        let own = self.detect.iter().map(|detector| detector.as_str());
        let outside = [self.webhook.as_ref().map(|_| "webhook"), self.presidio.as_ref().map(|_| "presidio")];
        let mut all = Vec::from_iter(own.chain(self.patterns.iter().map(GuardPattern::name)));
        all.dedup();
        all.into_iter().chain(outside.into_iter().flatten()).collect()
    }

    /// All but its regular expressions, which `policy` compiles.
    pub fn check(&self) -> Result<(), Mistake> {
        check_message(self.message.as_deref())?;
        let is_held = self.action == GuardAction::RequireApproval;
        let (pointer, problem) = match self {
            _ if self.looks_for().is_empty() => {
                ("", "say what the guard looks for, with `detect`, `patterns`, `webhook` or `presidio`")
            }
            _ if self.covered().is_empty() => (
                "/tools",
                "the list is empty, so the guard would do nothing; name some tools, such as `mail/*`, or remove the key",
            ),
            _ if self.covered().iter().any(ToolPattern::is_of_skills) => {
                ("/tools", "guards inspect only calls; to review a skill, give it `pin: true`")
            }
            _ if self.directions().is_empty() => (
                "/inspect",
                "the list is empty, so the guard would do nothing; write `arguments`, `results` or both",
            ),
            Self { by: None, .. } if is_held => ("/action", "name the role that approves, with `by`"),
            Self { by: Some(_), .. } if !is_held => ("/by", "`by` goes with `action: require_approval`"),
            Self { webhook: Some(webhook), .. } if webhook.timeout() > LONGEST_TIMEOUT => {
                ("/webhook/timeout", "a checker's timeout is at most 1m")
            }
            Self { presidio: Some(presidio), .. } if presidio.timeout() > LONGEST_TIMEOUT => {
                ("/presidio/timeout", "a checker's timeout is at most 1m")
            }
            Self { presidio: Some(presidio), .. } if !(0.0..=1.0).contains(&presidio.min_score()) => {
                ("/presidio/min_score", "a score is from 0 to 1")
            }
            _ => return Ok(()),
        };
        Err(Mistake::at(pointer, problem))
    }
}

impl GuardPattern {
    pub fn name(&self) -> &str {
        if let Self::Named(pattern) = self { pattern.name.as_str() } else { "pattern" }
    }

    pub fn regex(&self) -> &str {
        let (Self::Bare(regex) | Self::Named(NamedPattern { regex, .. })) = self;
        regex
    }
}

impl GuardWebhook {
    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Interval::duration)
    }
}

impl Presidio {
    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Interval::duration)
    }

    pub fn min_score(&self) -> f64 {
        self.min_score.unwrap_or(DEFAULT_MIN_SCORE)
    }
}

// An untagged enum would replace the cause of a mistake with "did not match any variant".
impl<'de> Deserialize<'de> for GuardPattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherForm)
    }
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = GuardPattern;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r"a regular expression in single quotes, such as 'E-\d{6}', or {name: …, regex: …}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<GuardPattern, E> {
        Ok(GuardPattern::Bare(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<GuardPattern, A::Error> {
        NamedPattern::deserialize(MapAccessDeserializer::new(map)).map(GuardPattern::Named)
    }
}
