//! `$(NAME)` in the `command` of a `stdio` server, which stands for one of the server's own variables. The command can
//! then be shown to anyone, since its secrets are in `env`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::StdioBackend;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$+)\(([A-Za-z_][A-Za-z0-9_]*)\)").expect("the literal is a pattern"));

impl StdioBackend {
    /// `word` with the values from `env`. Before such a name, `$$` is one dollar sign. All else is left as it is.
    pub fn expand(&self, word: &str) -> String {
        let fill = |found: &Captures<'_>| match self.env.get(&found[2]).and_then(|value| value.value()) {
            Some(value) if found[1].len() % 2 == 1 => format!("{}{value}", "$".repeat(found[1].len() / 2)),
            Some(_) => found[0][found[1].len() / 2..].to_owned(),
            None => found[0].to_owned(),
        };
        VARIABLE.replace_all(word, fill).into_owned()
    }
}

/// What [`StdioBackend::expand`] makes `text` of.
pub fn escape_variables(text: &str, is_defined: impl Fn(&str) -> bool) -> Cow<'_, str> {
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        format!("{}{}", if is_defined(&found[2]) { &found[1] } else { "" }, &found[0])
    })
}

/// Adds a variable to the end of a word.
pub fn push_variable(word: &mut String, name: &str) {
    let dollars = word.len() - word.trim_end_matches('$').len();
    *word += &format!("{}$({name})", "$".repeat(dollars));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_server_s_own_variables_are_filled_in_and_only_once() {
        let stdio: StdioBackend =
            serde_json::from_value(serde_json::json!({"command": ["a"], "env": {"A": "$(B)", "B": "b"}}))
                .unwrap();
        assert_eq!(stdio.expand("$(A) $(PATH) $$(pwd) $$(B) $$$(B)"), "$(B) $(PATH) $$(pwd) $(B) $b");
        let text = "$(A) $$(B) $(date) $";
        let mut word = escape_variables(text, |name| stdio.env.contains_key(name)).into_owned();
        push_variable(&mut word, "B");
        assert_eq!(stdio.expand(&word), format!("{text}b"));
    }
}
