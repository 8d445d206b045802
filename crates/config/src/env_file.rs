//! Files of `NAME=value` lines, read as editors read an `envFile`: nothing in a value is expanded.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::ReadError;
use crate::sources::read_secret;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"[ \t]*'([^']*)'|[ \t]*"((?:\\.|[^"\\])*)"|([^\n]*?)"#;
    Regex::new(&format!(
        r"(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_]*)[ \t]*=(?:{value})(?:[ \t]+#.*|[ \t]*)$"
    ))
    .expect("the literal is a pattern")
});

pub fn read_env_file(path: &Path) -> Result<BTreeMap<String, String>, ReadError> {
    read_secret(path).map(|text| variables_in(&text))
}

pub(crate) fn variables_in(text: &str) -> BTreeMap<String, String> {
    let text = text.replace("\r\n", "\n");
    let variables = ASSIGNMENT.captures_iter(&text).map(|found| {
        let value = match (found.get(2), found.get(3), found.get(4)) {
            (Some(quoted), ..) => quoted.as_str().to_owned(),
            (_, Some(quoted), _) => quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
            (.., plain) => plain.map_or("", |plain| plain.as_str().trim()).to_owned(),
        };
        (found[1].to_owned(), value)
    });
    variables.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_taken_as_it_is_written() {
        let text = "# A=no\r\nexport A = pa$s#1 two # why\r\nB= 'x # y'\nC=\"1\\n2\nD=3\" # why\nE=C:\\tmp\nF= # none\n";
        let variables = super::variables_in(text);
        let pairs = Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}:{value}")));
        assert_eq!(pairs, ["A:pa$s#1 two", "B:x # y", "C:1\n2\nD=3", "E:C:\\tmp", "F:"]);
    }
}
