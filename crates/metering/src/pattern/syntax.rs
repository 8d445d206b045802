//! A pattern's syntax to its matchers. As much as possible goes to automata, which are the faster.

use std::sync::Arc;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_automata::util::look::Look;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use super::automaton::Automaton;
use super::program::{Node, Program, Test};
use super::{Matcher, PatternError};

struct Compiler {
    max_bytes: usize,
    /// What programs may still take.
    room: usize,
    /// Without backreferences, groups need not be saved.
    saves_groups: bool,
    groups: usize,
}

pub(super) fn regular(pattern: &str, max_bytes: usize) -> Result<Matcher, PatternError> {
    let hir = regex_syntax::parse(pattern).map_err(Box::new)?;
    Compiler { max_bytes, room: max_bytes, saves_groups: false, groups: 0 }.automaton(&hir)
}

pub(super) fn extended(pattern: &str, max_bytes: usize) -> Result<Vec<Matcher>, PatternError> {
    let root = Expr::parse_tree(pattern).map_err(Box::new)?.expr;
    let saves_groups = root.has_descendant_or_self(|part| {
        matches!(part, Expr::Backref { .. } | Expr::BackrefExistsCondition { .. })
    });
    let mut compiler = Compiler { max_bytes, room: max_bytes, saves_groups, groups: 0 };
    match &root {
        Expr::Alt(branches) if !compiler.is_regular(&root) => {
            branches.iter().map(|branch| compiler.matcher(branch)).collect()
        }
        _ => Ok(vec![compiler.matcher(&root)?]),
    }
}

impl Compiler {
    fn is_regular(&self, expression: &Expr) -> bool {
        !expression.has_descendant_or_self(|part| match part {
            Expr::Assertion(assertion) => {
                matches!(assertion, Assertion::EndTextIgnoreTrailingNewlines { .. })
            }
            Expr::Group(_) => self.saves_groups,
            Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => false,
            Expr::Concat(_) | Expr::Alt(_) | Expr::Repeat { .. } => false,
            _ => true,
        })
    }

    fn automaton(&mut self, hir: &Hir) -> Result<Matcher, PatternError> {
        let automaton = Box::new(Automaton::new(hir, self.max_bytes)?);
        let has_boundary = hir.properties().look_set().contains_word_unicode();
        let program = has_boundary.then(|| Program::new(&node_of(hir)?, false, &mut self.room));
        Ok(Matcher::Automaton(automaton, program.transpose()?))
    }

    /// For a part that is read forward, and of whose match the end does not matter.
    fn matcher(&mut self, expression: &Expr) -> Result<Matcher, PatternError> {
        let node = match expression {
            _ if self.is_regular(expression) => return self.automaton(&hir_of(expression)?),
            Expr::Concat(parts) => {
                let regular = parts.iter().rev().take_while(|part| self.is_regular(part)).count();
                let (head, tail) = parts.split_at(parts.len() - regular);
                let (mut nodes, tail) = (self.nodes(head, false)?, Expr::Concat(tail.to_vec()));
                nodes.push(match tail.has_descendant(|part| matches!(part, Expr::Repeat { .. })) {
                    true => Node::Test(Test::Around { body: Arc::new(self.matcher(&tail)?), expected: true }),
                    false => self.node(&tail, false)?,
                });
                Node::Sequence(nodes)
            }
            _ => self.node(expression, false)?,
        };
        Program::new(&node, false, &mut self.room).map(Matcher::Program)
    }

    fn nodes(&mut self, parts: &[Expr], is_backward: bool) -> Result<Vec<Node>, PatternError> {
        parts.iter().map(|part| self.node(part, is_backward)).collect()
    }

    fn program(&mut self, expression: &Expr, is_backward: bool) -> Result<Program, PatternError> {
        Program::new(&self.node(expression, is_backward)?, is_backward, &mut self.room)
    }

    fn node(&mut self, expression: &Expr, is_backward: bool) -> Result<Node, PatternError> {
        Ok(match expression {
            _ if self.is_regular(expression) => node_of(&hir_of(expression)?)?,
            Expr::Concat(parts) => Node::Sequence(self.nodes(parts, is_backward)?),
            Expr::Alt(choices) => Node::Either(self.nodes(choices, is_backward)?),
            Expr::Repeat { child, lo, hi, greedy } => Node::Repeat {
                body: Box::new(self.node(child, is_backward)?),
                least: *lo,
                most: Some(*hi).filter(|most| *most != usize::MAX),
                is_greedy: *greedy,
            },
            Expr::Group(body) if self.saves_groups => {
                self.groups += 1;
                let [start, end] = [0, 1].map(|side| Node::Test(Test::Save(2 * self.groups + side)));
                Node::Sequence(vec![start, self.node(body, is_backward)?, end])
            }
            Expr::Group(body) => self.node(body, is_backward)?,
            Expr::LookAround(body, kind) => {
                let body = match kind {
                    LookAround::LookAhead | LookAround::LookAheadNeg => self.matcher(body)?,
                    LookAround::LookBehind | LookAround::LookBehindNeg => {
                        Matcher::Program(self.program(body, true)?)
                    }
                };
                let expected = matches!(kind, LookAround::LookAhead | LookAround::LookBehind);
                Node::Test(Test::Around { body: Arc::new(body), expected })
            }
            Expr::AtomicGroup(body) => Node::Test(Test::Atomic(Arc::new(self.program(body, is_backward)?))),
            Expr::Backref { group, casei } => {
                Node::Test(Test::Backreference { group: *group, ignores_case: *casei })
            }
            Expr::Conditional { condition, true_branch, false_branch } => {
                let Expr::BackrefExistsCondition { group, .. } = **condition else {
                    return Err(PatternError::Unsupported);
                };
                let mut branch = |expected, body: &Expr| {
                    let condition = Node::Test(Test::HasMatched { group, expected });
                    self.node(body, is_backward).map(|body| Node::Sequence(vec![condition, body]))
                };
                Node::Either(vec![branch(true, true_branch)?, branch(false, false_branch)?])
            }
            _ => return Err(PatternError::Unsupported),
        })
    }
}

fn hir_of(regular: &Expr) -> Result<Hir, PatternError> {
    let mut text = String::new();
    regular.to_str(&mut text, 0);
    Ok(regex_syntax::parse(&text).map_err(Box::new)?)
}

fn node_of(hir: &Hir) -> Result<Node, PatternError> {
    let character = |class| Node::Test(Test::Character(Arc::new(class)));
    let each = |parts: &[Hir]| parts.iter().map(node_of).collect::<Result<Vec<_>, _>>();
    Ok(match hir.kind() {
        HirKind::Empty => Node::Sequence(Vec::new()),
        HirKind::Literal(literal) => {
            let only = |one| character(ClassUnicode::new([ClassUnicodeRange::new(one, one)]));
            Node::Sequence(String::from_utf8_lossy(&literal.0).chars().map(only).collect())
        }
        HirKind::Class(Class::Unicode(class)) => character(class.clone()),
        HirKind::Class(Class::Bytes(class)) => {
            character(class.to_unicode_class().ok_or(PatternError::Unsupported)?)
        }
        // The two libraries number their assertions alike.
        HirKind::Look(look) => {
            Node::Test(Test::Look(Look::from_repr(look.as_repr()).ok_or(PatternError::Unsupported)?))
        }
        HirKind::Repetition(repetition) => Node::Repeat {
            body: Box::new(node_of(&repetition.sub)?),
            least: repetition.min as usize,
            most: repetition.max.map(|most| most as usize),
            is_greedy: repetition.greedy,
        },
        HirKind::Capture(group) => node_of(&group.sub)?,
        HirKind::Concat(parts) => Node::Sequence(each(parts)?),
        HirKind::Alternation(choices) => Node::Either(each(choices)?),
    })
}
