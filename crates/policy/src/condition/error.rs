use model::{clip, nearest};

/// Why a rule's `when` is refused when it is loaded.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ConditionError {
    #[error("a condition has from 1 to {0} bytes")]
    Length(usize),
    #[error(transparent)]
    NoThread(#[from] std::io::Error),
    #[error("the condition is not CEL")]
    Unparsed,
    #[error("the condition is not CEL, at line {line}, column {column}: {problem}")]
    Syntax { line: usize, column: usize, problem: String },
    #[error("the condition is nested more than {0} deep")]
    TooDeep(usize),
    #[error("loops may be nested only two deep")]
    DeepLoops,
    #[error("a condition must be true or false, as `args.amount <= 100` is")]
    NotBoolean,
    #[error("a name can't be followed by `{{`; write a map as `{{'key': 1}}`")]
    Message,
    #[error(
        "there is no `{name}`; did you mean `{guess}`? A condition reads `args`, `caller`, `tool` and `history`, and text goes in quotes"
    )]
    Variable { name: String, guess: String },
    #[error("{0}")]
    Field(UnknownName),
    #[error("`{path}` has no field `{key}`")]
    NoFields { path: String, key: String },
    #[error("there is no function `{name}` that is called in this way{}", guess.map(|guess| format!("; did you mean `{guess}`?")).unwrap_or_default())]
    Function { name: String, guess: Option<&'static str> },
    #[error("write the group as `members` does: 'group:ISSUER/{0}'")]
    BareGroup(String),
    #[error("`history.{0}` is a list, so write `'LABEL' in history.{0}` for each label")]
    LabelsAsText(String),
    #[error("`{pattern}` is not a regular expression: {problem}")]
    Pattern { pattern: String, problem: String },
    #[error("write `TEXT.matches('PATTERN')`, with the pattern in quotes")]
    ComputedPattern,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "there is no `{path}`{} Valid here: {}",
    guess.as_ref().map_or(".".into(), |guess| format!("; did you mean `{guess}`?")),
    known.join(", ")
)]
pub(crate) struct UnknownName {
    path: String,
    guess: Option<String>,
    known: &'static [&'static str],
}

impl UnknownName {
    pub fn new(prefix: &str, name: &str, known: &'static [&'static str]) -> Self {
        let guess = nearest(name, known.iter().copied()).map(|nearest| format!("{prefix}{nearest}"));
        Self { path: format!("{prefix}{}", clip(name, 80)), guess, known }
    }
}
