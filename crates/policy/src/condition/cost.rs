//! Making a condition spend from the running budget. The interpreter counts nothing, so each operand whose size
//! decides the work is passed through a function that spends for it. No condition can write their names.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators};
use cel::common::types::{CelBytes, CelInt, CelList, CelMap, CelOptional, CelString};
use cel::common::value::{CowVal, Val};
use cel::{Context, ExecutionError, FunctionContext, IdedExpr};
use metering::spend;

const STEPS_PER_NODE: usize = 70;
const STEPS_PER_BYTE: usize = 2;
const STEPS_TO_COMPARE: usize = 8;
const STEPS_TO_COPY: usize = 40;
/// More than its time, so that the budget also bounds the memory.
const STEPS_PER_NEW_BYTE: usize = 8;
const STEPS_PER_NEW_STRING: usize = 200;

/// Each takes an operand, and gives it back.
const READ: &str = "@read";
const SEARCH: &str = "@search";
const COMPARE: &str = "@compare";
const COPY: &str = "@copy";
/// With the steps of one round.
const LOOP: &str = "@loop";
/// Functions whose work can be the product of two operands' sizes. `@NAME` takes the same operands as `NAME`.
const PRODUCTS: [(&str, Cost); 5] = [
    ("replace", replacing),
    ("split", splitting),
    ("join", joining),
    ("indexOf", finding),
    ("lastIndexOf", finding),
];

/// The steps for a first operand, given the others.
type Cost = fn(&dyn Val, &[CowVal<'_, '_>]) -> usize;
type Outcome<'c, 'v> = Result<CowVal<'c, 'v>, ExecutionError>;
type Function = Box<dyn for<'c, 'v> Fn(&mut FunctionContext<'c, 'v>) -> Outcome<'c, 'v> + Send + Sync>;

pub(super) fn add_functions(context: &mut Context<'static, 'static>) {
    let linear: [(&str, Cost); 5] =
        [
            (READ, |value, _| text(value).len() * STEPS_PER_BYTE),
            (SEARCH, |value, _| {
                if value.downcast_ref::<CelMap>().is_some() { 0 } else { weight(value, STEPS_TO_COMPARE) }
            }),
            (COMPARE, |value, _| weight(value, STEPS_TO_COMPARE)),
            (COPY, |value, _| weight(value, STEPS_TO_COPY)),
            (LOOP, looping),
        ];
    for (name, cost) in linear.into_iter().chain(PRODUCTS) {
        let function: Function = Box::new(move |call| {
            let operand = call.args.remove(0);
            spend(cost(operand.as_ref(), &call.args));
            Ok(operand)
        });
        let name = format!("@{}", name.trim_start_matches('@'));
        context.add_function(&name, function).expect("no function of the library has such a name");
    }
}

/// Adds the calls that spend. Gives the steps of one evaluation, apart from what those spend.
pub(super) fn meter(expression: &mut IdedExpr) -> usize {
    let within: usize = match &mut expression.expr {
        Expr::Literal(LiteralValue::String(text)) => text.inner().len(),
        Expr::Select(select) => meter(&mut select.operand),
        Expr::List(list) => list.elements.iter_mut().map(|item| meter_operand(item, COPY)).sum(),
        Expr::Map(map) => {
            let parts = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            parts.flatten().map(|part| meter_operand(part, COPY)).sum()
        }
        Expr::Comprehension(each) => {
            let round = meter(&mut each.loop_cond) + meter(&mut each.loop_step);
            let once = meter(&mut each.iter_range)
                + meter_operand(&mut each.accu_init, COPY)
                + meter(&mut each.result);
            wrap(&mut each.iter_range, LOOP, [node(Expr::Literal(LiteralValue::Int((round as i64).into())))]);
            once
        }
        Expr::Call(call) => {
            let (steps, name) = (meter_operands(call), call.func_name.clone());
            if [operators::OPT_INDEX, operators::OPT_SELECT].contains(&name.as_str()) {
                wrap(expression, COPY, []);
            } else if PRODUCTS.iter().any(|(product, _)| *product == name) {
                meter_product(expression);
            }
            steps
        }
        _ => 0,
    };
    STEPS_PER_NODE + within
}

fn meter_operands(call: &mut CallExpr) -> usize {
    use operators::*;
    let has_constant = call.args.iter().any(|operand| matches!(operand.expr, Expr::Literal(_)));
    let uses: [Option<&str>; 2] = match call.func_name.as_str() {
        LOGICAL_AND | LOGICAL_OR | LOGICAL_NOT | NOT_STRICTLY_FALSE | CONDITIONAL => [None; 2],
        // These end where the constant does.
        EQUALS | NOT_EQUALS | LESS | LESS_EQUALS | GREATER | GREATER_EQUALS | "startsWith" | "endsWith"
            if has_constant =>
        {
            [None; 2]
        }
        EQUALS | NOT_EQUALS | LESS | LESS_EQUALS | GREATER | GREATER_EQUALS => [Some(COMPARE); 2],
        INDEX | OPT_INDEX | OPT_SELECT => [None, Some(COPY)],
        IN => [Some(COMPARE), Some(SEARCH)],
        "size" => [Some(READ); 2],
        _ => [Some(COPY); 2],
    };
    let operands = call.target.as_deref_mut().into_iter().chain(&mut call.args).enumerate();
    let metered = operands.map(|(place, operand)| match uses[place.min(1)] {
        Some(function) => meter_operand(operand, function),
        None => meter(operand),
    });
    metered.sum()
}

fn meter_operand(operand: &mut IdedExpr, function: &str) -> usize {
    let steps = meter(operand);
    match &operand.expr {
        Expr::Literal(_) | Expr::List(_) | Expr::Map(_) => steps,
        // A loop's result so far. The interpreter adds to it without a copy only if it stands as the parser wrote it.
        Expr::Ident(name) if name.starts_with('@') => steps,
        _ => {
            wrap(operand, function, []);
            steps + STEPS_PER_NODE
        }
    }
}

/// `a.split(b)` becomes `@split(a, @0).split(@0)`, where `@0` is `b`. CEL names a value with a loop over nothing.
fn meter_product(expression: &mut IdedExpr) {
    let Expr::Call(CallExpr { func_name, target: Some(target), args }) = &mut expression.expr else { return };
    let mut named = Vec::new();
    for (place, operand) in
        args.iter_mut().enumerate().filter(|(_, operand)| !matches!(operand.expr, Expr::Literal(_)))
    {
        let name = format!("@{place}");
        named.push((std::mem::replace(operand, node(Expr::Ident(name.clone()))), name));
    }
    wrap(target, &format!("@{func_name}"), args.clone());
    for (value, name) in named.into_iter().rev() {
        *expression = node(Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: node(Expr::List(ListExpr::default())),
            accu_var: name,
            accu_init: value,
            result: std::mem::take(expression),
            ..ComprehensionExpr::default()
        })));
    }
}

fn wrap(operand: &mut IdedExpr, function: &str, others: impl IntoIterator<Item = IdedExpr>) {
    let args = [std::mem::take(operand)].into_iter().chain(others).collect();
    *operand = node(Expr::Call(CallExpr { func_name: function.into(), target: None, args }));
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

/// Empty unless it is a string.
fn text(value: &dyn Val) -> &str {
    value.downcast_ref::<CelString>().map_or("", CelString::inner)
}

fn text_at<'a>(operands: &'a [CowVal<'_, '_>], place: usize) -> &'a str {
    operands.get(place).map_or("", |operand| text(operand.as_ref()))
}

fn length(value: &dyn Val) -> usize {
    value.as_sizer().map_or(0, |sizer| *sizer.size().inner() as usize)
}

fn weight(value: &dyn Val, steps_per_value: usize) -> usize {
    let of = |inner: &dyn Val| weight(inner, steps_per_value);
    let within = if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| of(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, member)| STEPS_TO_COPY + of(key.inner()) + of(member.as_ref())).sum()
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.inner().map_or(0, of)
    } else {
        let bytes = value.downcast_ref::<CelBytes>().map_or(text(value).len(), |bytes| bytes.inner().len());
        bytes * STEPS_PER_BYTE * steps_per_value / STEPS_TO_COPY
    };
    steps_per_value + within
}

/// Each item is copied for its round.
fn looping(items: &dyn Val, others: &[CowVal<'_, '_>]) -> usize {
    let round = others[0].downcast_ref::<CelInt>().map_or(0, |steps| *steps.inner() as usize);
    weight(items, STEPS_TO_COPY) + length(items) * round
}

fn replacing(value: &dyn Val, others: &[CowVal<'_, '_>]) -> usize {
    text(value).matches(text_at(others, 0)).count() * (4 + text_at(others, 1).len()) * STEPS_PER_NEW_BYTE
}

fn splitting(value: &dyn Val, others: &[CowVal<'_, '_>]) -> usize {
    text(value).matches(text_at(others, 0)).count() * STEPS_PER_NEW_STRING
}

fn joining(items: &dyn Val, others: &[CowVal<'_, '_>]) -> usize {
    length(items) * text_at(others, 0).len() * STEPS_PER_NEW_BYTE
}

fn finding(value: &dyn Val, others: &[CowVal<'_, '_>]) -> usize {
    text(value).len() * (4 + text_at(others, 0).len() / 8)
}
