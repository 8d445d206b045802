//! From code as models write it to a function that QuickJS can compile. Every line stays where it is.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Declaration, ExportDefaultDeclarationKind, Expression, Function, Statement};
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
    let mut body = eraser.finish().map_err(|(position, advice)| at(position, advice.into()))?;
    for (position, text) in entry_point(&parsed.program.body).into_iter().rev() {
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
fn entry_point(program: &[Statement<'_>]) -> Vec<Insertion> {
    let is_code = |statement: &&Statement<'_>| {
        !is_only_type(statement) && !matches!(statement, Statement::EmptyStatement(_))
    };
    let statements = Vec::from_iter(program.iter().filter(is_code));
    let called = |Span { start, end, .. }| vec![(start, ";return (".into()), (end, ")(args)".into())];
    let is_declared = |name: &str| statements.iter().any(|statement| declares_function(statement, name));
    match statements.last() {
        Some(Statement::ExportDefaultDeclaration(export)) => match &export.declaration {
            ExportDefaultDeclarationKind::ClassDeclaration(_) => Vec::new(),
            function => called(function.span()),
        },
        Some(Statement::ExpressionStatement(last)) => match last.expression.get_inner_expression() {
            function if function.is_function() => called(last.expression.span()),
            call if calls_own_function(call, &is_declared) => vec![(last.span.start, ";return ".into())],
            _ => Vec::new(),
        },
        Some(last) => {
            let names = statements.iter().map(|statement| Some(function_of(statement)?.name()?.as_str()));
            let name = match names.collect::<Option<Vec<_>>>().as_deref() {
                Some([only]) => *only,
                Some(names) if names.contains(&"main") => "main",
                _ => return Vec::new(),
            };
            vec![(last.span().end, format!(";return {name}(args)"))]
        }
        None => Vec::new(),
    }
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

fn declares_function(statement: &Statement<'_>, name: &str) -> bool {
    match statement {
        Statement::VariableDeclaration(variables) => variables.declarations.iter().any(|variable| {
            variable.id.get_identifier_name().is_some_and(|declared| declared.as_str() == name)
                && variable.init.as_ref().is_some_and(Expression::is_function)
        }),
        _ => {
            function_of(statement).and_then(Function::name).is_some_and(|declared| declared.as_str() == name)
        }
    }
}

fn function_of<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s Function<'a>> {
    let declaration = match statement {
        Statement::ExportDeclaration(export) => &export.declaration,
        other => other.as_declaration()?,
    };
    if let Declaration::FunctionDeclaration(function) = declaration { Some(function) } else { None }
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
                .eval(format!("var args = {{n: 3}}; {source}().then(value => String(value))"))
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
            ("}); (function () {", "line 1: SyntaxError"),
        ] {
            let thrown = as_function(code).unwrap_err().to_string();
            assert!(thrown.starts_with(said), "{code}: {thrown}");
        }
    }
}
