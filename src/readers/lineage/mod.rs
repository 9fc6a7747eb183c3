//! Following the names in one statement to the feed's columns.

mod expressions;
mod functions;
mod queries;
mod scope;
mod statements;
mod tables;

use std::ops::ControlFlow;

use expressions::Sense;
use scope::Scope;
use sqlparser::{
    ast::{Expr, ObjectName, Query, Statement, TableWithJoins, Visit, Visitor},
    tokenizer::Location,
};

use super::{
    catalog::{Catalog, Name, Relation, column_key},
    usage::Uses,
};

/// What one statement does. Its literals are still slots.
#[derive(Default)]
pub struct Lineage {
    pub reads: Uses,
    /// What a query gives back, or what it writes to `defines`.
    pub result: Relation,
    pub defines: Option<Name>,
    /// It defines a view, which goes on reading long after the statement has run.
    pub is_view: bool,
    /// It has a part that is not followed, such as the body of a function.
    pub is_opaque: bool,
    /// It may run one of its literals as a query, or take it for the name of a table.
    pub runs_literals: bool,
}

struct Follower<'a> {
    catalog: &'a Catalog,
    slots: &'a [Location],
    /// How a comparison counts outside any `CASE`.
    sense: Sense,
    /// How many closed lists it has met.
    lists: u64,
    lineage: Lineage,
}

/// Hands the outermost expressions, queries and statements within a node to the follower.
struct Outermost<'a, 'b> {
    follower: &'a mut Follower<'b>,
    scope: &'a Scope<'a>,
    sense: Sense,
    /// It is below zero while the node itself, if it is of one of these sorts, has not been entered.
    depth: isize,
    uses: Uses,
}

impl Outermost<'_, '_> {
    fn enter(&mut self, follow: impl FnOnce(&mut Self) -> Uses) -> ControlFlow<()> {
        if self.depth == 0 {
            let uses = follow(self);
            self.uses.add(&uses);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn leave(&mut self) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

impl Visitor for Outermost<'_, '_> {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        self.enter(|this| this.follower.value(expr, this.scope, this.sense).uses)
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.leave()
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.enter(|this| this.follower.query(query, this.scope).uses())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.leave()
    }

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        self.enter(|this| this.follower.statement(statement, this.scope).uses())
    }

    fn post_visit_statement(&mut self, _: &Statement) -> ControlFlow<()> {
        self.leave()
    }
}

fn parts_of(name: &ObjectName) -> Vec<&str> {
    name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.as_str()).collect()
}

fn name_of(name: &ObjectName) -> Name {
    Name::of(parts_of(name))
}

fn last_of(name: &ObjectName) -> &str {
    parts_of(name).last().copied().unwrap_or("")
}

/// Gives the first columns other names.
fn renamed<'a>(mut relation: Relation, names: impl IntoIterator<Item = &'a str>) -> Relation {
    relation.columns.iter_mut().zip(names).for_each(|(column, name)| column.0 = column_key(name));
    relation
}

impl Follower<'_> {
    fn visit(&mut self, node: &impl Visit, depth: isize, scope: &Scope<'_>, sense: Sense) -> Uses {
        let mut visitor = Outermost { follower: self, scope, sense, depth, uses: Uses::default() };
        let _ = node.visit(&mut visitor);
        visitor.uses
    }

    /// What the expressions of a clause do.
    fn clause(&mut self, node: &impl Visit, scope: &Scope<'_>) -> Uses {
        let uses = self.visit(node, 0, scope, self.sense);
        self.lineage.reads.add(&uses);
        uses
    }

    fn scope_of<'s, 't>(
        &mut self,
        tables: impl IntoIterator<Item = &'t TableWithJoins>,
        outer: &'s Scope<'s>,
    ) -> Scope<'s> {
        let mut scope = Scope::within(outer);
        tables.into_iter().for_each(|table| self.join(table, &mut scope));
        scope
    }
}

impl Lineage {
    /// A dbt test selects the rows that fail it, so with `is_test` it is `NOT IN` that makes a closed list.
    pub fn of(statement: &Statement, slots: &[Location], catalog: &Catalog, is_test: bool) -> Self {
        let sense = if is_test { Sense::Excludes } else { Sense::Selects };
        let mut follower = Follower { catalog, slots, sense, lists: 0, lineage: Self::default() };
        let result = follower.statement(statement, &Scope::default());
        if follower.lineage.defines.is_none() || !matches!(statement, Statement::AlterTable(_)) {
            follower.lineage.reads.add(&result.uses());
        }
        Self { result, ..follower.lineage }
    }
}
