//! The tables and joins of a `FROM`.

use std::sync::Arc;

use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, PivotValueSource, TableAlias, TableFactor, TableWithJoins};

use super::{Follower, Scope, Sense, last_of, name_of, renamed};
use crate::readers::{
    catalog::{Name, Relation, Value, column_key},
    usage::Matching,
};

fn constraint_of(operator: &JoinOperator) -> Option<&JoinConstraint> {
    match operator {
        JoinOperator::Join(constraint)
        | JoinOperator::Inner(constraint)
        | JoinOperator::Left(constraint)
        | JoinOperator::LeftOuter(constraint)
        | JoinOperator::Right(constraint)
        | JoinOperator::RightOuter(constraint)
        | JoinOperator::FullOuter(constraint)
        | JoinOperator::Semi(constraint)
        | JoinOperator::LeftSemi(constraint)
        | JoinOperator::Anti(constraint)
        | JoinOperator::LeftAnti(constraint)
        | JoinOperator::AsOf { constraint, .. } => Some(constraint),
        _ => None,
    }
}

impl Follower<'_> {
    /// A CTE, the feed's table, a view of it, or a table that is not known.
    pub(super) fn named(&mut self, name: &Name, scope: &Scope<'_>) -> Arc<Relation> {
        let cte = scope.cte(name.last()).filter(|_| !name.is_qualified()).cloned();
        cte.or_else(|| self.catalog.find(name)).unwrap_or_else(|| Arc::new(Relation::unknown()))
    }

    pub(super) fn join(&mut self, tables: &TableWithJoins, scope: &mut Scope<'_>) {
        self.table(&tables.relation, scope);
        for join in &tables.joins {
            let before = scope.sources.len();
            self.table(&join.relation, scope);
            let shared: Vec<String> = match constraint_of(&join.join_operator) {
                Some(JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _)) => {
                    names.iter().map(|name| last_of(name).to_owned()).collect()
                }
                Some(JoinConstraint::Natural) => {
                    let may_have = |side: &[(String, Arc<Relation>)], name: &String| {
                        side.iter()
                            .any(|(_, table)| table.is_open || table.columns.iter().any(|column| column.0 == *name))
                    };
                    let (left, right) = scope.sources.split_at(before);
                    let names =
                        scope.sources.iter().flat_map(|source| &source.1.columns).map(|column| column.0.clone());
                    names.filter(|name| may_have(left, name) && may_have(right, name)).collect()
                }
                _ => Vec::new(),
            };
            let mut uses = self.clause(&join.join_operator, scope);
            for name in shared {
                let sides = scope.column(&[&name]);
                let other = Value { literals: sides.literals.clone(), ..Value::default() };
                uses.add(&self.compared(sides, other, Matching::Equal, None).uses);
            }
            self.lineage.reads.add(&uses);
            scope.rows.add(&uses);
        }
    }

    /// A table that is made of another's rows, such as by `PIVOT`. All that it does counts for each of its rows.
    fn reshaped(&mut self, factor: &TableFactor, inner: &TableFactor, outer: &Scope<'_>) -> Relation {
        let mut scope = Scope::within(outer);
        self.table(inner, &mut scope);
        let mut result = Relation { is_open: true, ..scope.all() };
        if let TableFactor::Pivot { value_column, value_source: PivotValueSource::List(codes), .. } = factor
            && let [column] = &value_column[..]
        {
            let codes = self.any_of(codes.iter().map(|code| &code.expr), &scope, Sense::Selects);
            let column = self.value(column, &scope, Sense::Selects);
            let list = Some(self.new_list());
            result.rows.add(&self.compared(column, codes, Matching::Equal, list).uses);
        }
        let own = match factor {
            TableFactor::Pivot { aggregate_functions, value_column, .. } => {
                [self.clause(aggregate_functions, &scope), self.clause(value_column, &scope)]
            }
            TableFactor::Unpivot { columns, .. } => [self.clause(columns, &scope), Default::default()],
            _ => [result.uses(), Default::default()],
        };
        own.iter().for_each(|uses| result.rows.add(uses));
        result
    }

    /// A table of the items of some lists.
    fn unnested(&mut self, lists: &[Expr], alias: Option<&TableAlias>, scope: &Scope<'_>) -> Relation {
        let name = alias.map_or_else(String::new, |alias| column_key(&alias.name.value));
        let columns: Vec<_> = lists.iter().map(|list| (name.clone(), self.value(list, scope, self.sense))).collect();
        let mut result = Relation { columns, ..Relation::unknown() };
        result.rows = result.uses();
        result
    }

    /// Adds one table to a scope.
    pub(super) fn table(&mut self, factor: &TableFactor, scope: &mut Scope<'_>) {
        let mut own_name = String::new();
        let (relation, alias) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                // Snowflake's `IDENTIFIER('raw.orders')` has the name in a literal.
                self.lineage.runs_literals |= name.0.iter().any(|part| part.as_ident().is_none());
                let name = name_of(name);
                name.last().clone_into(&mut own_name);
                (self.named(&name, scope), alias)
            }
            TableFactor::Derived { subquery, alias, .. } => (Arc::new(self.query(subquery, scope)), alias),
            TableFactor::NestedJoin { table_with_joins, alias: None } => return self.join(table_with_joins, scope),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (Arc::new(self.scope_of([&**table_with_joins], scope).all()), alias)
            }
            TableFactor::UNNEST { array_exprs, alias, .. } => {
                (Arc::new(self.unnested(array_exprs, alias.as_ref(), scope)), alias)
            }
            TableFactor::Pivot { table, alias, .. }
            | TableFactor::Unpivot { table, alias, .. }
            | TableFactor::MatchRecognize { table, alias, .. } => {
                (Arc::new(self.reshaped(factor, table, scope)), alias)
            }
            other => {
                // A function such as `crosstab` may have a query, or the name of a table, in a literal.
                self.lineage.runs_literals = true;
                let rows = self.clause(other, scope);
                (Arc::new(Relation { rows, ..Relation::unknown() }), &None)
            }
        };
        let relation = match alias.as_ref().filter(|alias| !alias.columns.is_empty()) {
            Some(alias) => {
                Arc::new(renamed((*relation).clone(), alias.columns.iter().map(|column| &*column.name.value)))
            }
            None => relation,
        };
        self.lineage.reads.add(&relation.rows);
        scope.rows.add(&relation.rows);
        scope.sources.push((alias.as_ref().map_or(own_name, |alias| alias.name.value.to_lowercase()), relation));
    }
}
