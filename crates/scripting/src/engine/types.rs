//! Overwriting TypeScript's annotations with blanks, which leaves JavaScript.

use std::collections::HashSet;

use oxc_allocator::ArenaVec;
use oxc_ast::AstKind;
use oxc_ast::ast::{Declaration, Function, PropertyKey, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

const MODIFIERS: [&str; 5] = ["public", "protected", "private", "readonly", "override"];

/// A position, and what to do about the syntax there.
type Refusal = (u32, &'static str);

pub(super) struct Eraser<'s> {
    code: &'s str,
    erased: Vec<u8>,
    refusal: Option<Refusal>,
    /// The names that the code refers to.
    pub used: HashSet<String>,
    /// Where statements begin that take a value apart.
    pub destructurings: Vec<u32>,
}

pub(super) fn is_only_type(statement: &Statement<'_>) -> bool {
    let is_type = |declaration: &Declaration<'_>| match declaration {
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => true,
        Declaration::FunctionDeclaration(function) => function.body.is_none(),
        other => other.declare(),
    };
    match statement {
        Statement::ImportDeclaration(import) => import.import_kind.is_type(),
        Statement::ExportDeclaration(export) => is_type(&export.declaration),
        Statement::ExportNamedDeclaration(_) => true,
        other => other.as_declaration().is_some_and(is_type),
    }
}

impl<'s> Eraser<'s> {
    pub fn new(code: &'s str) -> Self {
        Self { code, erased: code.into(), refusal: None, used: HashSet::new(), destructurings: Vec::new() }
    }

    pub fn finish(self) -> Result<String, Refusal> {
        self.refusal.map_or_else(|| Ok(String::from_utf8_lossy(&self.erased).into_owned()), Err)
    }

    pub fn erase(&mut self, span: Span) {
        let bytes = self.erased[span.start as usize..span.end as usize].iter_mut();
        bytes.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }

    /// Its neighbours must not run together.
    fn erase_statement(&mut self, span: Span) {
        self.erase(span);
        self.erased[span.start as usize] = b';';
    }

    /// Each of these words between two positions.
    fn erase_words(&mut self, from: u32, to: u32, words: &[&str]) {
        let between = &self.code[from as usize..to.max(from) as usize];
        for (offset, word) in words.iter().flat_map(|word| between.match_indices(word)) {
            self.erase(Span::sized(from + offset as u32, word.len() as u32));
        }
    }

    /// The `?`, `!` or `,` that follows a position, if there is one.
    fn erase_mark(&mut self, after: u32, marks: &[char]) {
        let rest = self.code[after as usize..].trim_start_matches([' ', '\t', ']']);
        if rest.starts_with(marks) {
            self.erase(Span::sized((self.code.len() - rest.len()) as u32, 1));
        }
    }

    fn erase_around_key(&mut self, member: Span, key: &PropertyKey<'_>) {
        self.erase_words(member.start, key.span().start, &MODIFIERS);
        self.erase_mark(key.span().end, &['?', '!']);
    }

    fn erase_this(&mut self, function: &Function<'_>) {
        if let Some(this) = &function.this_param {
            self.erase(this.span);
            self.erase_mark(this.span.end, &[',']);
        }
    }

    fn refuse(&mut self, span: Span, advice: &'static str) {
        self.refusal.get_or_insert((span.start, advice));
    }
}

impl<'a> Visit<'a> for Eraser<'_> {
    fn visit_statements(&mut self, statements: &ArenaVec<'a, Statement<'a>>) {
        let destructures = |statement: &&Statement<'a>| match statement {
            Statement::VariableDeclaration(all) => {
                all.declarations.iter().any(|one| one.id.is_destructuring_pattern())
            }
            other => matches!(other, Statement::ForOfStatement(_)),
        };
        self.destructurings
            .extend(statements.iter().filter(destructures).map(|statement| statement.span().start));
        walk::walk_statements(self, statements);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        match statement {
            _ if is_only_type(statement) => return self.erase_statement(statement.span()),
            Statement::ExportDeclaration(export) => {
                self.erase_statement(Span::new(export.span.start, export.declaration.span().start));
            }
            Statement::ExportDefaultDeclaration(export) => {
                self.erase_statement(Span::new(export.span.start, export.declaration.span().start));
            }
            _ if statement.is_module_declaration() => self.refuse(
                statement.span(),
                "remove this `import` or `export`. A script has no modules, and `tools` is already defined",
            ),
            _ => {}
        }
        walk::walk_statement(self, statement);
    }

    /// On the way out, so that nothing within a node erases what is put there.
    fn leave_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_)
            | AstKind::TSIndexSignature(_) => self.erase(node.span()),
            AstKind::TSAsExpression(cast) => self.erase(Span::new(cast.expression.span().end, cast.span.end)),
            AstKind::TSSatisfiesExpression(cast) => self.erase(Span::new(cast.expression.span().end, cast.span.end)),
            AstKind::TSNonNullExpression(cast) => self.erase(Span::new(cast.expression.span().end, cast.span.end)),
            AstKind::TSTypeAssertion(cast) => self.erase(Span::new(cast.span.start, cast.expression.span().start)),
            AstKind::VariableDeclarator(variable) if variable.definite => {
                self.erase_mark(variable.id.span().end, &['!']);
            }
            AstKind::FormalParameter(parameter) if parameter.accessibility.is_some() || parameter.readonly => self.refuse(
                parameter.span,
                "remove `private`, `public` or `readonly` from this parameter, and assign it to `this` in the constructor",
            ),
            AstKind::FormalParameter(parameter) if parameter.optional => {
                self.erase_mark(parameter.pattern.span().end, &['?']);
            }
            AstKind::Function(function) => self.erase_this(function),
            // No line may end between `)` and `=>`.
            AstKind::ArrowFunctionExpression(arrow) => {
                if let Some(result) = &arrow.return_type {
                    self.erased.swap(arrow.params.span.end as usize - 1, result.span.end as usize - 1);
                }
            }
            AstKind::Class(class) => {
                if class.r#abstract {
                    self.erase(Span::sized(class.span.start, "abstract".len() as u32));
                }
                if let Some((first, last)) = class.implements.first().zip(class.implements.last()) {
                    let keyword = self.code[..first.span.start as usize].rfind("implements").unwrap_or_default();
                    self.erase(Span::new(keyword as u32, last.span.end));
                }
            }
            AstKind::PropertyDefinition(field) if field.declare || field.r#type.is_abstract() => {
                self.erase_statement(field.span);
            }
            AstKind::MethodDefinition(method) if method.value.body.is_none() => self.erase_statement(method.span),
            AstKind::PropertyDefinition(field) => self.erase_around_key(field.span, &field.key),
            AstKind::MethodDefinition(method) => self.erase_around_key(method.span, &method.key),
            AstKind::TSEnumDeclaration(_) => self.refuse(node.span(), "replace this `enum` with a plain object"),
            AstKind::TSNamespaceDeclaration(_) => self.refuse(node.span(), "remove this `namespace`, and keep its contents"),
            AstKind::TSImportEqualsDeclaration(_) => self.refuse(node.span(), "remove this `import`. A script has no modules"),
            AstKind::IdentifierReference(name) => _ = self.used.insert(name.name.as_str().into()),
            AstKind::Decorator(_) => self.refuse(node.span(), "remove this decorator"),
            _ => {}
        }
    }
}
