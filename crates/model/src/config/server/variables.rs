//! `$(NAME)` in the `command` of a `stdio` server, which stands for one of the server's own variables. The command can
//! then be shown to anyone, since its secrets are in `env`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{StdioBackend, value_of_variable};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$+)\(([A-Za-z_][A-Za-z0-9_]*)\)").expect("the literal is a pattern"));

impl StdioBackend {
    /// `word` with the values from `env`. Before such a name, `$$` is one dollar sign. All else is left as it is.
    pub fn expand(&self, word: &str, user_dir: &str) -> String {
        let value_of = |name: &str| {
            let is_hidden = self.hidden.iter().any(|hidden| hidden == name);
            value_of_variable(self.env.get(name)?, is_hidden, user_dir)
        };
        let fill = |found: &Captures<'_>| match value_of(&found[2]) {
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
    use crate::Secret;

    #[test]
    fn only_the_server_s_own_variables_are_filled_in_and_only_once() {
        let stdio: StdioBackend =
            serde_json::from_value(serde_json::json!({"command": ["a"], "env": {"A": "$(B)", "B": "b"}}))
                .unwrap();
        assert_eq!(stdio.expand("$(A) $(PATH) $$(pwd) $$(B) $$$(B)", "/u"), "$(B) $(PATH) $$(pwd) $(B) $b");
        let text = "$(A) $$(B) $(date) $";
        let mut word = escape_variables(text, |name| stdio.env.contains_key(name)).into_owned();
        push_variable(&mut word, "B");
        assert_eq!(stdio.expand(&word, "/u"), format!("{text}b"));
    }

    #[test]
    fn a_variable_leads_to_the_user_s_folder_unless_a_secret_holds_the_placeholder() {
        let written = r#"{"command": ["a"], "env": {"PLAIN": "{user_dir}/a", "KEY": "k{user_dir}"}}"#;
        let mut stdio: StdioBackend = serde_json::from_str(written).unwrap();
        let joined = Secret::Composed { value: "{user_dir}/b?key=k".into(), hidden: vec!["k".into()] };
        stdio.env.insert("JOINED".into(), joined);
        stdio.hidden = vec!["KEY".into(), "JOINED".into()];
        assert_eq!(stdio.expand("$(PLAIN) $(JOINED) $(KEY)", "/u"), "/u/a /u/b?key=k k{user_dir}");
    }
}
