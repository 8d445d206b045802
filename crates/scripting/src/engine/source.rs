//! From code as models write it to a function that QuickJS can compile. Every line stays where it is.

use std::collections::HashSet;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Declaration, ExportDefaultDeclarationKind, Expression, Statement};
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};

use super::types::{Eraser, is_only_type};
use crate::failure::Thrown;

const FENCES: [&str; 2] = ["```", "~~~"];

/// Text to put in before a position.
type Insertion = (u32, String);

pub(super) fn as_function(code: &str) -> Result<String, Thrown> {
    let code = without_fence(code.trim_start_matches('\u{feff}'));
    let at = |position: u32, message: String| {
        let line = code.bytes().take(position as usize).filter(|byte| *byte == b'\n').count() + 1;
        Thrown { message: format!("SyntaxError: {message}"), line: Some(line), call: None }
    };
    if let Some(position) = code.find('\0') {
        return Err(at(position as u32, "write the character U+0000 as `\\0`".into()));
    }
    let (memory, options) = (
        Allocator::default(),
        ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() },
    );
    let parsed =
        Parser::new(&memory, &code, SourceType::ts().with_module(true)).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let position = error.labels.iter().map(|label| label.offset()).max().unwrap_or_default();
        return Err(match code.lines().position(|line| line.starts_with(FENCES[0])) {
            Some(fence) => {
                let message = "SyntaxError: send only the code, without this fence and the words around it";
                Thrown { message: message.into(), line: Some(fence + 1), call: None }
            }
            None => at(position, error.message.to_string()),
        });
    }
    let mut eraser = Eraser::new(&code);
    eraser.visit_program(&parsed.program);
    parsed.program.hashbang.iter().for_each(|line| eraser.erase(line.span));
    let entry = entry_point(&parsed.program.body, &code, &eraser.used);
    // QuickJS gives a failed destructuring the line of whatever came before it.
    let marks = eraser.destructurings.iter().map(|position| (*position, ";(()=>{})();".to_owned()));
    let mut insertions =
        Vec::from_iter(marks.chain(entry.map_err(|(position, advice)| at(position, advice))?));
    insertions.sort_by_key(|(position, _)| *position);
    let mut body = eraser.finish().map_err(|(position, advice)| at(position, advice.into()))?;
    for (position, text) in insertions.into_iter().rev() {
        body.insert_str(position as usize, &text);
    }
    Ok(format!("(async function () {{{body}\n}})"))
}

fn without_fence(code: &str) -> String {
    let fenced = FENCES.into_iter().find_map(|fence| {
        let (opening, rest) = code.split_at(code.len() - code.trim_start().strip_prefix(fence)?.len());
        let mark = fence.chars().next()?;
        let rest = rest.trim_start_matches(mark);
        let (language, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or_default());
        let is_language = ["js", "javascript", "ts", "typescript"].contains(&&*language.to_ascii_lowercase());
        let body = if is_language { after } else { rest }.trim_end();
        let body = body.strip_suffix(fence).map_or(body, |body| body.trim_end_matches(mark));
        Some(opening.replace(mark, "") + body)
    });
    fenced.unwrap_or_else(|| code.to_owned())
}

/// Models often wrap the body in a function. What they plainly mean is to call it and to return its value.
fn entry_point(
    program: &[Statement<'_>],
    code: &str,
    used: &HashSet<String>,
) -> Result<Vec<Insertion>, (u32, String)> {
    let is_code = |statement: &&Statement<'_>| {
        !is_only_type(statement) && !matches!(statement, Statement::EmptyStatement(_))
    };
    let statements = Vec::from_iter(program.iter().filter(is_code));
    let called = |Span { start, end, .. }| vec![(start, ";return (".into()), (end, ")(args)".into())];
    let functions = Vec::from_iter(statements.iter().flat_map(|statement| functions_in(statement)));
    let is_declared = |name: &str| functions.contains(&name);
    let Some(last) = statements.last() else { return Ok(Vec::new()) };
    match last {
        Statement::ExportDefaultDeclaration(export)
            if !matches!(export.declaration, ExportDefaultDeclarationKind::ClassDeclaration(_)) =>
        {
            return Ok(called(export.declaration.span()));
        }
        Statement::ExpressionStatement(last) if last.expression.get_inner_expression().is_function() => {
            return Ok(called(last.expression.span()));
        }
        Statement::ExpressionStatement(last) if calls_own_function(&last.expression, &is_declared) => {
            return Ok(vec![(last.span.start, ";return ".into())]);
        }
        _ => {}
    }
    // In code that does something by itself, a function that is never called may be meant not to be.
    let is_idle = |statement: &&Statement<'_>| {
        let text = statement.span().source_text(code);
        let is_preparing = statement.is_declaration() || text.starts_with("console.");
        !functions_in(statement).is_empty()
            || (is_preparing && !text.contains("await") && !text.contains("tools"))
    };
    let uncalled = Vec::from_iter(functions.iter().copied().filter(|name| !used.contains(*name)));
    let name = match uncalled.as_slice() {
        _ if uncalled.is_empty() || !statements.iter().all(is_idle) => return Ok(Vec::new()),
        [only] => only,
        several if several.contains(&"main") => "main",
        several => {
            let advice = format!(
                "`{}` are never called. End the script with `return await` and one of them",
                several.join("` and `")
            );
            return Err((last.span().start, advice));
        }
    };
    Ok(vec![(last.span().end, format!(";return {name}(args)"))])
}

/// Such as `main()`, `await main().catch(…)` or `(async () => {…})()`.
fn calls_own_function(expression: &Expression<'_>, is_declared: &dyn Fn(&str) -> bool) -> bool {
    match expression.get_inner_expression() {
        Expression::AwaitExpression(awaited) => calls_own_function(&awaited.argument, is_declared),
        Expression::CallExpression(call) => match call.callee.get_inner_expression() {
            Expression::Identifier(function) => is_declared(function.name.as_str()),
            Expression::StaticMemberExpression(method) => {
                ["then", "catch", "finally"].contains(&method.property.name.as_str())
                    && calls_own_function(&method.object, is_declared)
            }
            callee => callee.is_function(),
        },
        _ => false,
    }
}

/// The names of the functions that it declares.
fn functions_in<'a>(statement: &Statement<'a>) -> Vec<&'a str> {
    let declaration = match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        other => other.as_declaration(),
    };
    let names = match declaration {
        Some(Declaration::FunctionDeclaration(function)) => Vec::from_iter(function.name()),
        Some(Declaration::VariableDeclaration(variables)) => {
            let functions = variables
                .declarations
                .iter()
                .filter(|one| one.init.as_ref().is_some_and(Expression::is_function));
            functions.filter_map(|one| one.id.get_identifier_name()).collect()
        }
        _ => Vec::new(),
    };
    names.iter().map(|name| name.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use rquickjs::{Context, Promise, Runtime};

    use super::*;

    fn value_of(code: &str) -> String {
        let source = as_function(code).unwrap_or_else(|thrown| panic!("{code}: {thrown}"));
        let runtime = Runtime::new().unwrap();
        Context::full(&runtime).unwrap().with(|context| {
            let promise: Promise<'_> = context
                .eval(format!("var args = {{n: 3}}, console = {{}}; {source}().then(value => String(value))"))
                .unwrap_or_else(|_| panic!("{source}: {:?}", context.catch()));
            promise.finish().unwrap_or_else(|_| panic!("{source}: {:?}", context.catch()))
        })
    }

    #[test]
    fn code_runs_as_models_write_it() {
        for code in [
            "return 3",
            "\u{feff}```js\r\nreturn 3\r\n```\r\n",
            "\n````TypeScript\nreturn `${3}`\n````",
            "```return 3```",
            "~~~\nreturn 3 // done",
            "#!/usr/bin/env -S toolgate run\nreturn 3",
            "const n: number = 3, é: 'é' = 'é'; return n as unknown as string",
            "interface T { a?: number }\ntype U<V> = V[]\nconst t = <T>{a: 3} satisfies T; return t.a!",
            "import type { T } from 'x'\ndeclare const tools: any\nlet n!: number; n = 3; return n",
            "function f<T>(this: void, a: T, b?: T, ...c: T[]): T { return a }\nreturn f<number>(3)",
            "function f(a: string): string\nfunction f(a: any) { return a }\nreturn f(3)",
            "const f = async <T,>(a: T): Promise<{\n a: T\n}> => ({a}); return (await f(3)).a",
            "const m = new Map<string, number[]>([['a', [3]]]); try { return m.get('a')![0] } catch (e: any) {}",
            "class A<T> extends Array<T> implements B, C { private static readonly n?: number = 3; declare m: T; public f?(): T { return A.n } }\nreturn new A().f()",
            "const a = 1\ntype T = number\n[3].length; return a < 2 ? 3 : 4",
            "async () => { return 3 }",
            "async ({n}) => n;",
            "(async () => { return 3 })();",
            "const n = 3\nawait (async function () { return n })()",
            "async function job(args: {n: number}) { return args.n }",
            "function one() { return 1 }\nexport async function main() { return one() + 2 }",
            "const main = async () => 3\nmain().catch(() => 4)",
            "const main = async () => 3",
            "const N = 3; console.log = () => {}\nfunction one() { return N }\nasync function run() { return one() }",
            "const [{a}] = [{a: 3}]\nfor (const {b} of [{b: a}]) return b",
            "export default async function () { return 3 }",
            "const n = 3\nexport default () => n",
        ] {
            assert_eq!(value_of(code), "3", "{code}");
        }
        assert_eq!(value_of("const a = [1]; a.push(2)"), "undefined");
    }

    #[test]
    fn what_cannot_run_is_refused_with_its_line() {
        for (code, said) in [
            ("```js\nconst a = 1\nconst = 2\n```", "line 3: SyntaxError"),
            ("\nimport fs from 'fs'", "line 2: SyntaxError: remove this `import`"),
            ("\n\nenum A { B }", "line 3: SyntaxError: replace this `enum`"),
            ("class A { constructor(private a: number) {} }", "line 1: SyntaxError: remove `private`"),
            ("Here it is:\n```js\nreturn 1\n```", "line 2: SyntaxError: send only the code"),
            ("function a() {}\nfunction b() {}", "line 2: SyntaxError: `a` and `b` are never called"),
            ("}); (function () {", "line 1: SyntaxError"),
        ] {
            let thrown = as_function(code).unwrap_err().to_string();
            assert!(thrown.starts_with(said), "{code}: {thrown}");
        }
    }
}
