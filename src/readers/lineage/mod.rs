//! Following the names in one statement to the feed's columns.

mod expressions;
mod queries;
mod scope;
mod tables;

use std::ops::ControlFlow;

use expressions::Sense;
use scope::Scope;
use sqlparser::{
    ast::{
        AlterTableOperation, CopySource, Expr, FromTable, MergeAction, MergeInsertKind, MergeUpdateKind, ObjectName,
        Query, RenameTableNameKind, SetExpr, Statement, TableFactor, TableObject, TableWithJoins, UpdateTableFromKind,
        Visit, Visitor,
    },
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
}

struct Follower<'a> {
    catalog: &'a Catalog,
    slots: &'a [Location],
    /// How a comparison counts outside any `CASE`.
    sense: Sense,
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

    fn define(&mut self, name: Name, relation: Relation) -> Relation {
        self.lineage.reads.add(&relation.uses());
        self.lineage.defines = Some(name);
        relation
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

    /// What a statement that changes rows does, with the columns that it gives back.
    fn changing(
        &mut self,
        node: &impl Visit,
        returning: Option<&Vec<sqlparser::ast::SelectItem>>,
        mut scope: Scope<'_>,
    ) -> Relation {
        let uses = self.clause(node, &scope);
        scope.rows.add(&uses);
        self.project(returning.map_or(&[], Vec::as_slice), &mut scope)
    }

    fn merge(&mut self, merge: &sqlparser::ast::Merge, outer: &Scope<'_>) -> Relation {
        let mut scope = Scope::within(outer);
        self.table(&merge.source, &mut scope);
        let source = scope.all();
        self.table(&merge.table, &mut scope);
        self.clause(&merge.on, &scope);
        self.clause(&merge.clauses, &scope);
        let takes_all = merge.clauses.iter().any(|clause| match &clause.action {
            MergeAction::Insert(insert) => !matches!(insert.kind, MergeInsertKind::Values(_)),
            MergeAction::Update(update) => matches!(update.kind, MergeUpdateKind::Wildcard),
            _ => false,
        });
        // The target's columns are taken to have the names of the source's.
        let mut written = source;
        written.columns.retain(|(_, value)| {
            takes_all || value.uses.0.keys().any(|column| self.lineage.reads.0.contains_key(column))
        });
        match &merge.table {
            TableFactor::Table { name, .. } => self.define(name_of(name), written),
            _ => written,
        }
    }

    fn statement(&mut self, statement: &Statement, scope: &Scope<'_>) -> Relation {
        match statement {
            Statement::Query(query) => {
                let result = self.query(query, scope);
                let into = if let SetExpr::Select(select) = &*query.body { select.into.as_ref() } else { None };
                match into.and_then(|into| into.targets.first()) {
                    Some(target) => self.define(Name::of([target.to_string().as_str()]), result),
                    None => result,
                }
            }
            Statement::CreateView(view) => {
                self.lineage.is_view = true;
                let result =
                    renamed(self.query(&view.query, scope), view.columns.iter().map(|column| &*column.name.value));
                self.define(name_of(&view.name), result)
            }
            Statement::CreateTable(table) => {
                let copied = table.clone.as_ref().and_then(|original| self.catalog.find(&name_of(original)));
                let result = table.query.as_ref().map(|query| self.query(query, scope)).or(copied.as_deref().cloned());
                let names = table.columns.iter().map(|column| &*column.name.value);
                result.map(|result| self.define(name_of(&table.name), renamed(result, names))).unwrap_or_default()
            }
            Statement::Insert(insert) => {
                let result = insert.source.as_ref().map(|query| self.query(query, scope)).unwrap_or_default();
                match &insert.table {
                    TableObject::TableName(name) => {
                        self.define(name_of(name), renamed(result, insert.columns.iter().map(last_of)))
                    }
                    _ => result,
                }
            }
            Statement::Update(update) => {
                let (UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) =
                    update.from.as_ref().unwrap_or(const { &UpdateTableFromKind::AfterSet(Vec::new()) });
                let scope = self.scope_of([&update.table].into_iter().chain(from), scope);
                self.clause(&update.assignments, &scope);
                self.changing(&update.selection, update.returning.as_ref(), scope)
            }
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
                let scope = self.scope_of(from.iter().chain(delete.using.iter().flatten()), scope);
                self.changing(&delete.selection, delete.returning.as_ref(), scope)
            }
            Statement::Merge(merge) => self.merge(merge, scope),
            Statement::Copy { source: CopySource::Table { table_name, columns }, to: true, .. } => {
                let mut copied = (*self.named(&name_of(table_name), scope)).clone();
                copied.columns.retain(|known| {
                    columns.is_empty() || columns.iter().any(|column| column_key(&column.value) == known.0)
                });
                copied
            }
            Statement::CopyIntoSnowflake { from_obj: Some(table), .. } => (*self.named(&name_of(table), scope)).clone(),
            // dbt builds a model under another name, and then renames it. That reads no row.
            Statement::AlterTable(table) => {
                let old = name_of(&table.name);
                if let [AlterTableOperation::RenameTable { table_name }] = &table.operations[..] {
                    let (RenameTableNameKind::As(new) | RenameTableNameKind::To(new)) = table_name;
                    self.lineage.defines = Some(old.beside(&name_of(new)));
                }
                self.catalog
                    .find(&old)
                    .filter(|_| self.lineage.defines.is_some())
                    .as_deref()
                    .cloned()
                    .unwrap_or_default()
            }
            other => {
                self.lineage.is_opaque |= matches!(
                    other,
                    Statement::CreateFunction(_)
                        | Statement::Execute { immediate: true, .. }
                        | Statement::Unload { query: None, .. }
                );
                Relation { rows: self.visit(other, -1, scope, self.sense), ..Relation::default() }
            }
        }
    }
}

impl Lineage {
    /// A dbt test selects the rows that fail it, so with `is_test` it is `NOT IN` that makes a closed list.
    pub fn of(statement: &Statement, slots: &[Location], catalog: &Catalog, is_test: bool) -> Self {
        let sense = if is_test { Sense::Excludes } else { Sense::Selects };
        let mut follower = Follower { catalog, slots, sense, lineage: Self::default() };
        let result = follower.statement(statement, &Scope::default());
        if follower.lineage.defines.is_none() || !matches!(statement, Statement::AlterTable(_)) {
            follower.lineage.reads.add(&result.uses());
        }
        Self { result, ..follower.lineage }
    }
}
