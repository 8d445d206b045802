//! `{user_dir}`, which stands for the folder that a server's processes have for one user.

use crate::Secret;

pub const USER_DIR: &str = "{user_dir}";
const ESCAPED: &str = "{{user_dir}}";

pub fn names_user_dir(text: &str) -> bool {
    text.split(ESCAPED).any(|part| part.contains(USER_DIR))
}

/// `{{user_dir}}` becomes the text `{user_dir}`. Any other brace is itself.
pub fn with_user_dir(text: &str, folder: &str) -> String {
    Vec::from_iter(text.split(ESCAPED).map(|part| part.replace(USER_DIR, folder))).join(USER_DIR)
}

/// What a process gets for one of its variables. A secret that happens to hold the placeholder is passed on as it is.
pub fn value_of_variable(variable: &Secret, is_hidden: bool, user_dir: &str) -> Option<String> {
    let value = variable.value()?;
    let is_in_secret = is_hidden && variable.hidden_parts().iter().any(|part| part.contains(USER_DIR));
    Some(if is_in_secret { value.to_owned() } else { with_user_dir(value, user_dir) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_placeholder_is_replaced() {
        for (text, expected, is_named) in [
            ("--db={user_dir}/a:{user_dir}/b", "--db=/u/a:/u/b", true),
            (r#"{"path":"{user_dir}"}"#, r#"{"path":"/u"}"#, true),
            ("{{user_dir}} {other} {{other}}", "{user_dir} {other} {{other}}", false),
        ] {
            assert_eq!((with_user_dir(text, "/u").as_str(), names_user_dir(text)), (expected, is_named));
        }
    }
}
