//! A rule's `when`, in CEL.

mod analysis;
mod cost;
mod error;
mod reads;
mod syntax;
mod variables;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::types::CelBool;
use cel::extractors::This;
use cel::{Context, Env, ExecutionError, IdedExpr};
use metering::{Pattern, spend};
use model::{Identity, clip};
use serde_json::Value;

use self::analysis::Analysis;
use self::error::ConditionError;
pub use self::reads::RulesOn;
use crate::{History, Target};

const MAX_TEXT_BYTES: usize = 4096;
/// Each level costs the parser and the interpreter much stack.
const MAX_NESTING: u16 = 32;
/// The parser does not count a chain such as `a.b.c` as nesting, yet recurses along it.
const PARSER_STACK_BYTES: usize = 128 * 1024 * 1024;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings).expect("the extension fits the standard library");
    Arc::new(env)
});

pub(crate) struct Condition {
    pub text: String,
    expression: IdedExpr,
    /// What an evaluation takes whatever its values.
    steps: usize,
    analysis: Analysis,
    /// Has `matches`, with this condition's patterns compiled, and the functions that spend.
    functions: Context<'static, 'static>,
}

/// What is known when a rule is tried.
pub(crate) struct Facts<'a> {
    pub caller: Option<&'a Identity>,
    /// What `caller.client` reads as.
    pub client: &'a str,
    pub target: Target<'a>,
    pub arguments: Option<&'a Value>,
    pub history: Option<&'a History>,
}

#[derive(PartialEq)]
pub(crate) enum Verdict {
    True,
    False,
    /// It turns on a fact that is not known.
    Open,
    /// The text never quotes a value.
    Failed(String),
}

impl Condition {
    pub fn compile(text: &str) -> Result<Arc<Self>, ConditionError> {
        if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
            return Err(ConditionError::Length(MAX_TEXT_BYTES));
        }
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            let parsing = parser.spawn_scoped(scope, || Self::parse(text))?;
            parsing.join().unwrap_or(Err(ConditionError::Unparsed))
        })
    }

    fn parse(text: &str) -> Result<Arc<Self>, ConditionError> {
        let mut expression = ENV.parser().max_recursion_depth(MAX_NESTING).parse(text).map_err(|errors| {
            errors.errors.first().map_or(ConditionError::Unparsed, |error| syntax::explain(text, error))
        })?;
        let mut analysis = Analysis::of(&expression)?;
        let mut functions = with_patterns(std::mem::take(&mut analysis.patterns));
        cost::add_functions(&mut functions);
        let steps = cost::meter(&mut expression);
        Ok(Arc::new(Self { text: text.to_owned(), expression, steps, analysis, functions }))
    }

    pub fn reads_caller(&self) -> bool {
        self.analysis.caller.is_some()
    }

    pub fn reads_history(&self) -> bool {
        self.analysis.history.is_some()
    }

    /// Whether it looks at the value under these keys of the arguments, or within it, and not only at whether it was given.
    pub fn reads_value_of(&self, path: &[String]) -> bool {
        fn reaches_a_value(reads: &reads::Reads) -> bool {
            reads.is_whole || reads.members.values().any(reaches_a_value)
        }
        let Some(all) = &self.analysis.arguments else { return false };
        spend(20 + path.len());
        let at = path
            .iter()
            .try_fold(all, |reads, key| if reads.is_whole { Some(reads) } else { reads.members.get(key) });
        at.is_some_and(reaches_a_value)
    }

    /// Some backends would read `Amount` as `amount`, which this condition has not seen.
    pub fn lookalike(&self, arguments: &Value) -> Option<String> {
        let (key, twin) =
            self.analysis.arguments.as_ref()?.lookalike(arguments, &self.analysis.loose_keys)?;
        Some(format!("`{}` differs only by case from `{twin}`", clip(key, 100)))
    }

    /// An unknown fact is left unbound. CEL's `&&` and `||` absorb that error wherever the other side decides.
    pub fn evaluate(&self, facts: &Facts<'_>) -> Verdict {
        spend(self.steps);
        let mut context = self.functions.new_inner_scope();
        let gap = variables::bind(&mut context, &self.analysis, facts);
        let value = cel::Value::resolve_val(&self.expression, &context);
        match value.as_ref().map(|value| value.downcast_ref::<CelBool>().map(|truth| *truth.inner())) {
            Ok(Some(true)) => Verdict::True,
            Ok(Some(false)) => Verdict::False,
            Ok(None) => Verdict::Failed("it is neither true nor false".into()),
            Err(_) if let Some(verdict) = gap => verdict,
            Err(error) => Verdict::Failed(match error {
                ExecutionError::NoSuchKey(key) if self.text.contains(key.as_str()) => {
                    format!("there is no `{key}`")
                }
                ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_) => {
                    "there is no such key or index".into()
                }
                ExecutionError::NoSuchOverload(mismatch) => format!(
                    "`{}` does not work on values of the type {}",
                    mismatch.function().trim_matches(['_', '@']),
                    mismatch.argument_types().join(" and ")
                ),
                _ => "a value has the wrong type or range".into(),
            }),
        }
    }
}

/// The arguments that a condition names.
pub fn arguments_read(condition: &str) -> Vec<String> {
    let Ok(condition) = Condition::compile(condition) else { return Vec::new() };
    condition.analysis.arguments.iter().flat_map(|reads| reads.keys()).map(Into::into).collect()
}

/// The labels that a condition asks about, as in `'private' in history.labels`.
pub fn labels_read(condition: &str) -> Vec<String> {
    let compiled = condition.contains("history").then(|| Condition::compile(condition).ok()).flatten();
    let lists = compiled.iter().flat_map(|condition| &condition.analysis.history);
    lists.flat_map(|reads| reads.members.values()).flat_map(|list| list.keys()).map(Into::into).collect()
}

fn with_patterns(patterns: HashMap<String, Pattern>) -> Context<'static, 'static> {
    let mut context = Context::with_env(ENV.clone());
    let matches = move |This(text): This<Arc<String>>, pattern: Arc<String>| {
        patterns.get(pattern.as_str()).is_some_and(|pattern| pattern.is_match(&text))
    };
    context.add_function("matches", matches).expect("the library is built without its own `matches`");
    context
}
