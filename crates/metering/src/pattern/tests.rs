use fastrand::Rng;

use super::*;
use crate::{Budget, Exhausted};

const MAX_BYTES: usize = 10 << 20;

fn within(steps: usize, pattern: &str, text: &str) -> Result<bool, Exhausted> {
    let pattern = Pattern::extended(pattern, MAX_BYTES).unwrap();
    Budget::new(steps).run(|| pattern.is_match(text))
}

fn any_pattern(random: &mut Rng, depth: usize) -> String {
    let atoms = ["a", "b", "é", ".", "[ab]", "[^a]", r"\w", " ", "(?i:A)", "^", "$", r"\b", r"\B", "(?m:^)"];
    let behind = ["(?<=a)", "(?<!b)", "(?<=aé|b)", "(?<![ab] )"];
    if depth == 0 {
        return random.choice(atoms.iter().chain(&behind).collect::<Vec<_>>()).unwrap().to_string();
    }
    let [one, other] = [(); 2].map(|()| {
        let depth = random.usize(..depth);
        any_pattern(random, depth)
    });
    match random.usize(..8) {
        0..3 => format!("{one}{other}"),
        3 => format!("(?:{one}|{other})"),
        4 => format!("(?{}{one}){other}", random.choice(["=", "!"]).unwrap()),
        5 => format!("(?>[ab]{}){one}", random.choice(["*", "+?", "{1,2}"]).unwrap()),
        _ => format!("(?:{one}){}{other}", random.choice(["*", "+", "?", "*?", "{2}", "{1,3}"]).unwrap()),
    }
}

#[test]
fn it_matches_what_the_library_matches() {
    let (mut random, mut compared) = (Rng::with_seed(1), 0);
    for round in 0..1200 {
        let [one, other] = [3, 2].map(|depth| any_pattern(&mut random, depth));
        let text = match round % 4 {
            0 => format!(r"([abé]+){one}\1{other}"),
            1 => format!(r"(?!.*(.)\1){one}|(a)?{other}(?(2)\2|b)"),
            _ => one + &other,
        };
        let Ok(theirs) = fancy_regex::Regex::new(&text) else { continue };
        let ours = Pattern::extended(&text, MAX_BYTES).unwrap();
        for _ in 0..12 {
            let subject: String = (0..random.usize(..7))
                .filter_map(|_| random.choice(['a', 'a', 'b', 'é', ' ', '\n']))
                .collect();
            assert_eq!(ours.is_match(&subject), theirs.is_match(&subject).unwrap(), "{text} on {subject:?}");
            compared += 1;
        }
    }
    assert!(compared > 10_000, "{compared}");
}

#[test]
fn ordinary_patterns_take_a_few_steps_for_each_byte() {
    let long = "abcd".repeat(50_000);
    for (pattern, text, expected, steps_per_byte) in [
        (r"^(?:[A-Za-z0-9+/]{4})*$", long.clone(), true, 4),
        (r"^(a+)+$", "a".repeat(200_000) + "!", false, 4),
        (r"^(?!\s*$)(?=.*\d).+$", long.clone() + "1", true, 8),
        (r"\bdrop\b", "é ".repeat(100_000) + "drop", true, 40),
        (r"^(?:(?!secret).)*$", long.clone(), true, 200),
        (r"^(?:a+)+(?=b)", "a".repeat(10_000), false, 500),
        (r"^.{0,5000}$", "é".repeat(5000), true, 2000),
    ] {
        assert_eq!(within(text.len() * steps_per_byte, pattern, &text), Ok(expected), "{pattern}");
    }
}

#[test]
fn costly_searches_stop() {
    let mut random = Rng::with_seed(1);
    let noise: String = (0..200_000).filter_map(|_| random.choice(['a', 'b'])).collect();
    for (pattern, text) in [
        (r"(?=.*\d)(?=.*[A-Z])", "a".repeat(200_000)),
        (r"^(a*)*(a*)*(a*)*\1\2\3b", "a".repeat(200)),
        (r"(?<=^a*)b", "a".repeat(200_000)),
        // Nearly every byte needs a new state, and each is large.
        (r"a[ab]{500}c", noise),
    ] {
        assert_eq!(within(20_000_000, pattern, &text), Err(Exhausted), "{pattern}");
    }
}

#[test]
fn a_library_is_charged_for_the_work_that_it_would_repeat() {
    let pattern = Pattern::extended(r"^(?:a+)+(?=b)", MAX_BYTES).unwrap();
    let charge = |length| Budget::new(1_000_000).run(|| pattern.spend_for_library(&"a".repeat(length)));
    assert_eq!((charge(5), charge(30)), (Ok(()), Err(Exhausted)));
}

#[test]
fn a_pattern_that_expands_without_end_is_refused() {
    for pattern in ["(?:(?:a{1000}){1000}){1000}", "(?:(?:(?=a)b){10000}){10000}"] {
        assert!(matches!(Pattern::extended(pattern, 1 << 20), Err(PatternError::TooLarge)), "{pattern}");
    }
}

#[test]
fn word_boundaries_are_found_in_a_long_text_beyond_ascii() {
    let words = "word ".repeat(200_000);
    for (start, expected) in [("é end ", true), ("éend ", false)] {
        assert_eq!(within(500_000_000, r"^[\s\S]*\bend\b", &format!("{start}{words}")), Ok(expected));
    }
}
