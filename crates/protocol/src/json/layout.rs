//! Writing the same JSON in another way.

use super::{MAX_DEPTH, RawNode, RawTree, compact, outside_strings, quote};

/// Each line is indented, so without a limit deep JSON would grow a hundredfold.
const MAX_INDENT_LEVELS: usize = 32;

/// One text for all ways of writing a value: keys in order, no white space, and strings escaped alike. Numbers
/// stay as they are written, since two that differ may be the same float.
/// Stored fingerprints and pins are digests of this text, so it must never change.
pub fn canonical(json: &str) -> String {
    let Ok(tree) = RawTree::parse(json.trim()) else { return compact(json.trim()) };
    let mut out = String::with_capacity(json.len());
    write_canonical(tree.root(), 0, &mut out);
    out
}

/// What readers could disagree on, such as an object with a key twice, only loses its white space.
fn write_canonical(node: RawNode<'_, '_>, depth: usize, out: &mut String) {
    let json = node.text();
    if !json.starts_with(['{', '[']) {
        let escaped = json.contains('\\').then(|| serde_json::from_str::<String>(json).ok()).flatten();
        out.push_str(escaped.map(|text| quote(&text)).as_deref().unwrap_or(json));
    } else if depth <= MAX_DEPTH
        && let Some(items) = node.items()
    {
        out.push('[');
        for (index, item) in items.enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            write_canonical(item, depth + 1, out);
        }
        out.push(']');
    } else if depth <= MAX_DEPTH
        && let Some(mut members) = node.members()
        && {
            members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            members.windows(2).all(|pair| pair[0].0 != pair[1].0)
        }
    {
        out.push('{');
        for (index, (key, value)) in members.into_iter().enumerate() {
            out.extend([if index == 0 { "" } else { "," }, &quote(&key), ":"]);
            write_canonical(value, depth + 1, out);
        }
        out.push('}');
    } else {
        out.push_str(&compact(json));
    }
}

/// The same JSON for people: a member or an item on each line.
pub fn indented(json: &str) -> String {
    let mut depth = 0_usize;
    outside_strings(&compact(json), |between, out| {
        let mut rest = between.chars().peekable();
        while let Some(mark) = rest.next() {
            let new_line = |out: &mut String, depth: usize| {
                out.extend(["\n", &"  ".repeat(depth.min(MAX_INDENT_LEVELS))])
            };
            match mark {
                '{' | '[' if let Some(closer) = rest.next_if(|next| "}]".contains(*next)) => {
                    out.extend([mark, closer])
                }
                '{' | '[' | ',' => {
                    depth += usize::from(mark != ',');
                    out.push(mark);
                    new_line(out, depth);
                }
                '}' | ']' => {
                    depth = depth.saturating_sub(1);
                    new_line(out, depth);
                    out.push(mark);
                }
                ':' => out.push_str(": "),
                _ => out.push(mark),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::value::RawValue;

    use super::*;
    use crate::json::RawObject;

    /// The form that stored digests were made from, in the plain way that parses again at each level.
    fn expected(json: &str, depth: usize) -> String {
        let inner = |opener| Some(json).filter(|json| json.starts_with(opener) && depth <= MAX_DEPTH);
        if let Some(object) = inner('{').and_then(|json| RawObject::parse(json).ok()) {
            let mut members = Vec::from_iter(object.iter());
            members.sort_unstable();
            let members =
                members.iter().map(|(key, value)| format!("{}:{}", quote(key), expected(value, depth + 1)));
            format!("{{{}}}", Vec::from_iter(members).join(","))
        } else if let Some(items) =
            inner('[').and_then(|json| serde_json::from_str::<Vec<&RawValue>>(json).ok())
        {
            format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|item| expected(item.get(), depth + 1))).join(",")
            )
        } else {
            let escaped = Some(json)
                .filter(|json| json.contains('\\'))
                .and_then(|json| serde_json::from_str(json).ok());
            escaped.map_or_else(|| compact(json), |text: String| quote(&text))
        }
    }

    fn any_json() -> impl Strategy<Value = String> {
        const STRINGS: &[&str] = &[
            r#""a""#,
            r#""\u0061""#,
            r#""b ]""#,
            r#""""#,
            r#""é\/""#,
            r#""\\""#,
            r#""\"{,""#,
            r#""\ud800""#,
            r#""\n""#,
        ];
        const OTHERS: &[&str] = &["1.10", "-0", "1e400", "null", "true"];
        let string = || prop::sample::select(STRINGS);
        let scalar = prop_oneof![string(), prop::sample::select(OTHERS)].prop_map(String::from);
        scalar.prop_recursive(5, 40, 4, move |inner| {
            let gap = || prop::sample::select(&["", " ", "\n\t\r"][..]);
            let member = (string(), gap(), inner.clone())
                .prop_map(|(key, gap, value)| format!("{key}{gap}:{gap}{value}"));
            prop_oneof![
                (prop::collection::vec(inner, 0..4), gap())
                    .prop_map(|(items, gap)| format!("[{gap}{}{gap}]", items.join(&format!("{gap},")))),
                (prop::collection::vec(member, 0..4), gap())
                    .prop_map(|(members, gap)| format!("{{{gap}{}{gap}}}", members.join(&format!(",{gap}")))),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_canonical_form_is_the_stored_one(json in any_json(), depth in 97..103_usize, cut in 0..40_usize) {
            let deep = format!("{}{json}{}", "[ ".repeat(depth), "]".repeat(depth));
            let broken = json[..json.floor_char_boundary(cut)].to_owned();
            for json in [format!("\u{a0} {json}\n"), deep, broken] {
                prop_assert_eq!(canonical(&json), expected(json.trim(), 0));
            }
        }
    }

    #[test]
    fn no_depth_overflows_the_stack() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert_eq!(canonical(&deep), deep);
    }
}
