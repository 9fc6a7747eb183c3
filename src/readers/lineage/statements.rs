//! Statements: those that query, those that define a view or fill a table, and those that change rows.

use sqlparser::ast::{
    AlterTableOperation, CopySource, FromTable, MergeAction, MergeInsertKind, MergeUpdateKind, RenameTableNameKind,
    SetExpr, Statement, TableFactor, TableObject, UpdateTableFromKind, Visit,
};

use super::{Follower, Scope, last_of, name_of, renamed};
use crate::readers::catalog::{Name, Relation, column_key};

impl Follower<'_> {
    fn define(&mut self, name: Name, relation: Relation) -> Relation {
        self.lineage.reads.add(&relation.uses());
        self.lineage.defines = Some(name);
        relation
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

    pub(super) fn statement(&mut self, statement: &Statement, scope: &Scope<'_>) -> Relation {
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
                        let mut target = Scope::within(scope);
                        target.sources.push((last_of(name).to_lowercase(), self.named(&name_of(name), scope)));
                        let returned = self.changing(&insert.on, insert.returning.as_ref(), target);
                        self.lineage.reads.add(&returned.uses());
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
                self.lineage.is_opaque |= matches!(other, Statement::CreateFunction(_) | Statement::CreatePolicy(_));
                self.lineage.runs_literals |=
                    matches!(other, Statement::Call(_) | Statement::Execute { .. } | Statement::Unload { .. });
                Relation { rows: self.visit(other, -1, scope, self.sense), ..Relation::default() }
            }
        }
    }
}
