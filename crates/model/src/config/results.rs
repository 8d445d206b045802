use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Interval, ParseError};

/// The most bytes of a result that go to the caller at once. It is at least 1000, or 0 for no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "usize")]
pub struct Budget(usize);

/// These settings say when a result is too large for a model's context, and how such a result is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResultSettings {
    /// This budget applies to servers and tools that set none of their own. The default is `40000`.
    pub budget: Budget,
    /// A result that is over its budget is stored for this long. The default is `1h`.
    pub lifetime: Option<Interval>,
    /// One principal may have this many bytes of results stored. The default is `268435456`.
    pub quota: u32,
}

impl Budget {
    /// Room for the notice, the outline and a preview.
    pub const SMALLEST: usize = 1000;
    pub fn bytes(self) -> Option<usize> {
        Some(self.0).filter(|bytes| *bytes > 0)
    }
}

impl TryFrom<usize> for Budget {
    type Error = ParseError;

    fn try_from(bytes: usize) -> Result<Self, ParseError> {
        match bytes {
            1..Self::SMALLEST => Err(ParseError::SmallBudget(Self::SMALLEST)),
            _ => Ok(Self(bytes)),
        }
    }
}

impl std::str::FromStr for Budget {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse::<usize>()?.try_into()
    }
}

impl ResultSettings {
    pub fn lifetime(&self) -> Duration {
        self.lifetime.as_ref().map_or(Duration::from_secs(3600), Interval::duration)
    }
}

impl Default for ResultSettings {
    fn default() -> Self {
        Self { budget: Budget(40_000), lifetime: None, quota: 256 * 1024 * 1024 }
    }
}
