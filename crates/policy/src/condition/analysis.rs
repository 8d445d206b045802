//! Checking a condition when it is loaded, and finding what it reads.

use std::collections::{BTreeSet, HashMap};

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::{Context, ExecutionError, IdedExpr};
use metering::Pattern;
use model::{clip, nearest};

use super::ENV;
use super::error::{ConditionError, UnknownName};
use super::reads::Reads;
use crate::Hints;

const VARIABLES: [&str; 4] = ["args", "caller", "tool", "history"];
const HISTORY_FIELDS: [&str; 2] = ["labels", "before_script"];
pub(super) const CALLER_FIELDS: [&str; 6] = ["id", "issuer", "groups", "claims", "client", "scopes"];
pub(super) const TOOL_FIELDS: [&str; 4] = ["server", "name", "kind", "annotations"];
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
/// Those to suggest for a misspelt one.
const COMMON_FUNCTIONS: [&str; 14] = [
    "startsWith",
    "endsWith",
    "contains",
    "matches",
    "size",
    "lowerAscii",
    "upperAscii",
    "trim",
    "split",
    "replace",
    "exists",
    "filter",
    "all",
    "has",
];
/// By how deeply loops are nested.
const MOST_VALUES: [usize; 3] = [10_000, 10_000, 500];
const MAX_PATTERN_BYTES: usize = 1024 * 1024;
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(super) struct Analysis {
    pub arguments: Option<Reads>,
    pub caller: Option<Reads>,
    pub tool: Option<Reads>,
    pub history: Option<Reads>,
    /// Keys that are read at a place known only as it runs, as in `args.items.all(item, item.price < 5)`.
    pub loose_keys: BTreeSet<String>,
    pub patterns: HashMap<String, Pattern>,
    deepest_loop: usize,
}

/// Where in the expression the walk is.
#[derive(Clone, Default)]
struct Place<'e> {
    locals: Vec<&'e str>,
    loops: usize,
    depth: usize,
}

impl Analysis {
    pub fn of(expression: &IdedExpr) -> Result<Self, ConditionError> {
        let mut analysis = Self::default();
        analysis.walk(expression, &Place::default())?;
        check_fields("caller", &analysis.caller, &CALLER_FIELDS, "claims")?;
        check_fields("tool", &analysis.tool, &TOOL_FIELDS, "annotations")?;
        check_fields("history", &analysis.history, &HISTORY_FIELDS, "")?;
        let hints = analysis.tool.as_ref().and_then(|tool| tool.members.get("annotations"));
        if let Some(hint) = hints.into_iter().flat_map(Reads::keys).find(|hint| !Hints::NAMES.contains(hint))
        {
            return Err(ConditionError::Field(UnknownName::new("tool.annotations.", hint, &Hints::NAMES)));
        }
        let groups = analysis.caller.as_ref().and_then(|caller| caller.members.get("groups"));
        if let Some(group) =
            groups.into_iter().flat_map(Reads::keys).find(|group| !group.starts_with("group:"))
        {
            return Err(ConditionError::BareGroup(clip(group, 80).into()));
        }
        if !may_be_boolean(expression) {
            return Err(ConditionError::NotBoolean);
        }
        Ok(analysis)
    }

    pub fn most_values(&self) -> usize {
        MOST_VALUES[self.deepest_loop]
    }

    fn walk<'e>(&mut self, expression: &'e IdedExpr, outer: &Place<'e>) -> Result<(), ConditionError> {
        let place = &Place { depth: outer.depth + 1, ..outer.clone() };
        if place.depth > MAX_DEPTH {
            return Err(ConditionError::TooDeep(MAX_DEPTH));
        }
        if let Some(reads) = self.reads_of(expression, place) {
            reads.is_whole = true;
            return Ok(());
        }
        match &expression.expr {
            Expr::Ident(name) if place.locals.contains(&name.as_str()) || TYPES.contains(&name.as_str()) => {
                Ok(())
            }
            Expr::Ident(name) => Err(unknown_variable(name, false)),
            Expr::Select(select) => self.walk_member(&select.operand, &select.field, place),
            Expr::Call(call) => self.walk_call(call, place),
            Expr::List(list) => list.elements.iter().try_for_each(|item| self.walk(item, place)),
            Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => {
                    [&entry.key, &entry.value].into_iter().try_for_each(|part| self.walk(part, place))
                }
                EntryExpr::StructField(_) => Err(ConditionError::Message),
            }),
            Expr::Comprehension(each) => {
                [&each.iter_range, &each.accu_init]
                    .into_iter()
                    .try_for_each(|part| self.walk(part, place))?;
                let mut inner = place.clone();
                inner.locals.extend(
                    [&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).map(String::as_str),
                );
                inner.loops += usize::from(!matches!(each.iter_range.expr, Expr::List(_)));
                if inner.loops >= MOST_VALUES.len() {
                    return Err(ConditionError::DeepLoops);
                }
                self.deepest_loop = self.deepest_loop.max(inner.loops);
                [&each.loop_cond, &each.loop_step, &each.result]
                    .into_iter()
                    .try_for_each(|part| self.walk(part, &inner))
            }
            Expr::Literal(_) => Ok(()),
            Expr::Struct(_) | Expr::Unspecified => Err(ConditionError::Message),
        }
    }

    /// A key of `holder` that is asked about, or that is read where no path from a variable leads.
    fn walk_member<'e>(
        &mut self,
        holder: &'e IdedExpr,
        key: &str,
        place: &Place<'e>,
    ) -> Result<(), ConditionError> {
        if let Some(reads) = self.reads_of(holder, place) {
            reads.at(&[key]);
            return Ok(());
        }
        self.loose_keys.insert(key.to_owned());
        self.walk(holder, place).map_err(|error| match (&holder.expr, error) {
            (Expr::Ident(name), ConditionError::Variable { .. }) => unknown_variable(name, true),
            (_, error) => error,
        })
    }

    fn walk_call<'e>(&mut self, call: &'e CallExpr, place: &Place<'e>) -> Result<(), ConditionError> {
        let operands: Vec<&IdedExpr> = call.target.as_deref().into_iter().chain(&call.args).collect();
        if let Some(list) = labels_as_text(&call.func_name, &operands, place) {
            return Err(ConditionError::LabelsAsText(clip(list, 80).into()));
        }
        match (call.func_name.as_str(), operands.as_slice()) {
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [_, key])
                if let Some(key) = text_of(key) =>
            {
                self.loose_keys.insert(key.to_owned());
            }
            (operators::IN, [key, holder]) if let Some(key) = text_of(key) => {
                match self.reads_of(holder, place) {
                    Some(reads) => _ = reads.at(&[key]),
                    None => _ = self.loose_keys.insert(key.to_owned()),
                }
            }
            ("matches", [_, pattern]) if let Some(pattern) = text_of(pattern) => {
                let compiled = Pattern::new(pattern, MAX_PATTERN_BYTES).map_err(|error| {
                    ConditionError::Pattern { pattern: clip(pattern, 80).into(), problem: error.to_string() }
                })?;
                self.patterns.insert(pattern.to_owned(), compiled);
            }
            ("matches", _) => {
                return Err(ConditionError::ComputedPattern);
            }
            (name, _) if name.starts_with(char::is_alphabetic) && !is_function(call) => {
                let guess = nearest(name, COMMON_FUNCTIONS).filter(|guess| *guess != name);
                return Err(ConditionError::Function { name: clip(name, 80).into(), guess });
            }
            _ => {}
        }
        operands.into_iter().try_for_each(|operand| self.walk(operand, place))
    }

    /// Notes the path, if the expression is one from a variable, such as `args.a["b"]`.
    fn reads_of(&mut self, expression: &IdedExpr, place: &Place<'_>) -> Option<&mut Reads> {
        let (mut path, mut at) = (Vec::new(), expression);
        let root = loop {
            let (holder, key) = match &at.expr {
                Expr::Ident(name) if !place.locals.contains(&name.as_str()) => break name,
                Expr::Select(select) if !select.test => (&*select.operand, select.field.as_str()),
                Expr::Call(CallExpr { func_name, args, .. })
                    if [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT]
                        .contains(&func_name.as_str()) =>
                {
                    (args.first()?, text_of(args.get(1)?)?)
                }
                _ => return None,
            };
            path.insert(0, key);
            at = holder;
        };
        let variable = match root.as_str() {
            "args" => &mut self.arguments,
            "caller" => &mut self.caller,
            "tool" => &mut self.tool,
            "history" => &mut self.history,
            _ => return None,
        };
        (path.len() <= MAX_DEPTH).then(|| variable.get_or_insert_default().at(&path))
    }
}

/// A name that stands alone is an argument's far more often than a misspelt variable.
fn unknown_variable(name: &str, has_members: bool) -> ConditionError {
    let name = clip(name, 80);
    let guess = match name.to_lowercase().as_str() {
        "arg" | "args" | "arguments" | "params" => "args".to_owned(),
        word @ ("true" | "false" | "null") => word.to_owned(),
        "user" | "principal" if has_members => "caller".to_owned(),
        "groups" | "claims" | "scopes" | "issuer" => format!("caller.{name}"),
        "annotations" => format!("tool.{name}"),
        "labels" => "history.labels".to_owned(),
        _ => match nearest(name, VARIABLES).filter(|_| has_members) {
            Some(variable) => variable.to_owned(),
            None => format!("args.{name}"),
        },
    };
    ConditionError::Variable { name: name.to_owned(), guess }
}

/// The list of labels that a call takes for one label. Such a condition would never hold, or never be checked.
fn labels_as_text<'e>(function: &str, operands: &[&'e IdedExpr], place: &Place<'_>) -> Option<&'e str> {
    let list = |operand: &'e IdedExpr| match &operand.expr {
        Expr::Select(select) if !select.test && !place.locals.contains(&"history") => {
            matches!(&select.operand.expr, Expr::Ident(name) if name == "history")
                .then_some(select.field.as_str())
        }
        _ => None,
    };
    match (function, operands) {
        (operators::EQUALS | operators::NOT_EQUALS, [text, other] | [other, text])
            if text_of(text).is_some() =>
        {
            list(other)
        }
        (operators::IN, [item, holder]) if matches!(item.expr, Expr::List(_)) => list(holder),
        (operators::IN | "contains" | "startsWith" | "endsWith" | "matches", [first, _]) => list(first),
        _ => None,
    }
}

fn text_of(expression: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &expression.expr { Some(text.inner()) } else { None }
}

/// The library does not list its functions, so this calls it on nulls and sees whether the name is the complaint.
fn is_function(call: &CallExpr) -> bool {
    let null = || IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::Null) };
    let trial = CallExpr {
        func_name: call.func_name.clone(),
        target: call.target.as_ref().map(|_| Box::new(null())),
        args: call.args.iter().map(|_| null()).collect(),
    };
    let outcome = Context::with_env(ENV.clone()).resolve(&IdedExpr { id: 0, expr: Expr::Call(trial) });
    !matches!(outcome, Err(ExecutionError::UndeclaredReference(_)))
}

fn may_be_boolean(expression: &IdedExpr) -> bool {
    use operators::{ADD, DIVIDE, MODULO, MULTIPLY, NEGATE, SUBSTRACT};
    match &expression.expr {
        Expr::Literal(value) => matches!(value, LiteralValue::Boolean(_)),
        Expr::Call(call) => {
            ![ADD, SUBSTRACT, MULTIPLY, DIVIDE, MODULO, NEGATE, "size"].contains(&call.func_name.as_str())
        }
        Expr::Ident(_) | Expr::List(_) | Expr::Map(_) => false,
        _ => true,
    }
}

/// Only `nested` has members of its own.
fn check_fields(
    variable: &str,
    reads: &Option<Reads>,
    fields: &'static [&'static str],
    nested: &str,
) -> Result<(), ConditionError> {
    for (field, inner) in reads.iter().flat_map(|reads| &reads.members) {
        if !fields.contains(&field.as_str()) {
            return Err(ConditionError::Field(UnknownName::new(&format!("{variable}."), field, fields)));
        }
        // `'x' in caller.groups` is noted as a member too, and marks the list as whole.
        if let Some(key) = inner.keys().next().filter(|_| field != nested && !inner.is_whole) {
            return Err(ConditionError::NoFields {
                path: format!("{variable}.{field}"),
                key: clip(key, 80).into(),
            });
        }
    }
    Ok(())
}
