//! Tells a call that is made for its effect from one that is made for its value.
//!
//! In Rhai a block gives its last statement's value even after a semicolon, so a hook that ends
//! with `state_update(…);` would seem to reply with a number.

use std::collections::HashSet;

use rhai::{AST, ASTFlags, ASTNode, Expr, Position, Stmt, StmtBlock};

use crate::syntax::Parsed;

/// The calls that are a whole statement.
pub(crate) fn calls(ast: &AST) -> HashSet<Position> {
    let mut found = HashSet::new();
    ast.walk(&mut |path| {
        if let Some(ASTNode::Stmt(statement)) = path.last() {
            found.extend(call_of(statement));
        }
        true
    });
    found
}

fn call_of(statement: &Stmt) -> Option<Position> {
    let mut expression = match statement {
        Stmt::FnCall(_, at) => return Some(*at),
        Stmt::Expr(expression) => &**expression,
        _ => return None,
    };
    loop {
        match expression {
            Expr::FnCall(_, at) | Expr::MethodCall(_, at) => return Some(*at),
            Expr::Dot(chain, ..) => expression = &chain.rhs,
            Expr::Index(chain, flags, _) if !flags.contains(ASTFlags::BREAK) => {
                expression = &chain.rhs;
            }
            _ => return None,
        }
    }
}

/// Whether every way out of the function gives a written-out map, nothing, or the value of a call
/// that ends with a semicolon. Any value but a map is then such a call's, and no reply.
pub(crate) fn returns_only_maps(parsed: &Parsed, name: &str, parameters: usize) -> bool {
    // Not `clone_functions_only_filtered`: in Rhai 1.27 that ignores its filter.
    let mut function = parsed.ast.clone_functions_only();
    function.retain_functions(|_, _, other, count| other == name && count == parameters);
    let check = ResultCheck(&parsed.calls_before_semicolon);
    let mut last = true;
    let mut exits = true;
    function.walk(&mut |path| {
        if let [ASTNode::Stmt(statement)] = path {
            last = check.statement(statement);
        }
        match path.last() {
            Some(ASTNode::Stmt(Stmt::Return(Some(value), flags, _))) => {
                let throws = flags.contains(ASTFlags::BREAK);
                exits &= throws || check.expression(value);
            }
            Some(ASTNode::Stmt(Stmt::BreakLoop(Some(_), ..))) => exits = false,
            _ => {}
        }
        true
    });
    last && exits
}

/// Applies that test to the last statement of each branch. It holds the calls before a semicolon.
struct ResultCheck<'a>(&'a HashSet<Position>);

impl ResultCheck<'_> {
    fn block(&self, block: &StmtBlock) -> bool {
        block
            .statements()
            .last()
            .is_none_or(|last| self.statement(last))
    }

    fn statement(&self, statement: &Stmt) -> bool {
        if let Some(call) = call_of(statement) {
            return self.0.contains(&call);
        }
        match statement {
            Stmt::If(flow, _) | Stmt::TryCatch(flow, _) => {
                self.block(&flow.body) && self.block(&flow.branch)
            }
            Stmt::Switch(switch, _) => switch
                .1
                .expressions
                .iter()
                .all(|case| self.expression(&case.rhs)),
            Stmt::Block(block) => self.block(block),
            Stmt::Expr(expression) => self.expression(expression),
            _ => true,
        }
    }

    fn expression(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Map(..) | Expr::Unit(_) => true,
            Expr::Stmt(block) => self.block(block),
            _ => false,
        }
    }
}
