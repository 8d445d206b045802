use std::time::Duration;

use crate::checked::checked_string;
use crate::clip;

const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

checked_string!(
    /// A length of time with its unit, such as `500ms`, `30s`, `5m`, `12h` or `90d`.
    #[schema(value_type = String, examples("30s"))]
    Interval,
    check
);

impl Interval {
    pub fn duration(&self) -> Duration {
        humantime::parse_duration(&self.0).expect("an interval is checked when it is made")
    }
}

fn check(text: &str) -> Result<(), String> {
    let problem = match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => "it must be more than zero",
        Ok(duration) if duration > LONGEST => "it must be at most 100 years",
        Ok(_) => return Ok(()),
        Err(_) => "write a number and a unit, such as 500ms, 30s, 5m, 12h or 90d",
    };
    Err(format!("`{}` is not a length of time: {problem}", clip(text, 80)))
}
