//! Queries: their CTEs, unions and select lists.

use std::sync::Arc;

use sqlparser::ast::{
    ExcludeSelectItem, Expr, GroupByExpr, OrderBy, OrderByKind, Query, RenameSelectItem, Select, SelectFlavor,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, WildcardAdditionalOptions,
};

use super::{Follower, Scope, last_of, renamed};
use crate::readers::catalog::{Form, Name, Relation, Value, column_key};

/// No database allows more columns. Stars over self-joins would double them at each level.
const MOST_COLUMNS: usize = 10_000;

/// The name that a database gives a column without an alias.
fn usual_name(expr: &Expr) -> &str {
    match expr {
        Expr::Identifier(name) => &name.value,
        Expr::CompoundIdentifier(path) => path.last().map_or("", |name| &name.value),
        Expr::Cast { expr, .. } | Expr::Nested(expr) => usual_name(expr),
        Expr::Function(function) => last_of(&function.name),
        _ => "",
    }
}

fn union(mut left: Relation, right: &Relation, quantifier: SetQuantifier) -> Relation {
    let is_by_name =
        matches!(quantifier, SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName);
    // Beside the star of a table that is not known, positions are not known either.
    if is_by_name || left.is_open || right.is_open {
        left.add_by_name(right);
        return left;
    }
    left.rows.add(&right.rows);
    right.columns.iter().skip(left.columns.len()).for_each(|(_, value)| left.rows.add(&value.uses));
    left.columns.iter_mut().zip(&right.columns).for_each(|(ours, theirs)| ours.1.add(&theirs.1));
    left
}

impl Follower<'_> {
    pub(super) fn query(&mut self, query: &Query, outer: &Scope<'_>) -> Relation {
        let mut scope = Scope::within(outer);
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let name = cte.alias.name.value.to_lowercase();
            let columns = || cte.alias.columns.iter().map(|column| &*column.name.value);
            let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive) && cte.query.with.is_none();
            let relation = match &*cte.query.body {
                // It reads itself, as its first part defines it.
                SetExpr::SetOperation { left, right, set_quantifier, .. } if is_recursive => {
                    let first = renamed(self.body(left, None, &scope), columns());
                    scope.ctes.push((name.clone(), Arc::new(first.clone())));
                    union(first, &self.body(right, None, &scope), *set_quantifier)
                }
                _ => renamed(self.query(&cte.query, &scope), columns()),
            };
            scope.ctes.push((name, Arc::new(relation)));
        }
        self.lineage.is_opaque |= !query.pipe_operators.is_empty();
        let result = self.body(&query.body, query.order_by.as_ref(), &scope);
        let Some(order) = &query.order_by else { return result };
        if !matches!(*query.body, SetExpr::Select(_)) {
            scope.selected.clone_from(&result.columns);
            self.clause(order, &scope);
        }
        // `ORDER BY 3` may be any column of a star.
        if !matches!(&order.kind, OrderByKind::Expressions(by) if !by.iter().any(|by| matches!(by.expr, Expr::Value(_))))
        {
            self.lineage.reads.add(&result.uses());
        }
        result
    }

    fn body(&mut self, body: &SetExpr, order: Option<&OrderBy>, scope: &Scope<'_>) -> Relation {
        match body {
            SetExpr::Select(select) => self.select(select, order, scope),
            SetExpr::Query(query) => self.query(query, scope),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let (left, right) = (self.body(left, None, scope), self.body(right, None, scope));
                let mut result = union(left, &right, *set_quantifier);
                if *op != SetOperator::Union {
                    result.rows = result.uses();
                    self.lineage.reads.add(&result.rows);
                } else if !matches!(set_quantifier, SetQuantifier::All | SetQuantifier::AllByName) {
                    // It compares whole rows, to drop the repeats.
                    self.lineage.reads.add(&result.uses());
                }
                result
            }
            SetExpr::Values(values) => {
                let mut result = Relation::default();
                for (at, expr) in values.rows.iter().flat_map(|row| row.content.iter().enumerate()) {
                    if at == result.columns.len() {
                        result.columns.push((format!("column{}", at + 1), Value::default()));
                    }
                    result.columns[at].1.add(&self.value(expr, scope, self.sense));
                }
                result
            }
            SetExpr::Table(table) => {
                let parts = table.schema_name.iter().chain(&table.table_name).map(|part| &*part.value);
                (*self.named(&Name::of(parts), scope)).clone()
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => self.statement(statement, scope),
        }
    }

    /// The columns of a star, with its `EXCEPT`, `REPLACE` and `RENAME`.
    fn star(&mut self, mut all: Relation, options: &WildcardAdditionalOptions, scope: &Scope<'_>) -> Relation {
        let excluded = options.opt_exclude.iter().flat_map(|exclude| match exclude {
            ExcludeSelectItem::Single(name) => std::slice::from_ref(name),
            ExcludeSelectItem::Multiple(names) => names,
        });
        let excepted = options
            .opt_except
            .iter()
            .flat_map(|except| [&except.first_element].into_iter().chain(&except.additional_elements));
        let left_out: Vec<String> =
            excluded.map(last_of).chain(excepted.map(|name| &*name.value)).map(column_key).collect();
        all.columns.retain(|column| !left_out.contains(&column.0));
        for item in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let (key, value) = (column_key(&item.column_name.value), self.read(&item.expr, scope));
            all.columns.retain(|column| column.0 != key);
            all.columns.push((key, value));
        }
        let renames = options.opt_rename.iter().flat_map(|rename| match rename {
            RenameSelectItem::Single(one) => std::slice::from_ref(one),
            RenameSelectItem::Multiple(several) => several,
        });
        for rename in renames {
            let old = column_key(&rename.ident.value);
            all.columns
                .iter_mut()
                .filter(|column| column.0 == old)
                .for_each(|column| column.0 = column_key(&rename.alias.value));
        }
        all
    }

    /// An expression that is written out is read. A star's columns are only read if the statement goes on to use them.
    fn read(&mut self, expr: &Expr, scope: &Scope<'_>) -> Value {
        let value = self.value(expr, scope, self.sense);
        self.lineage.reads.add(&value.uses);
        value
    }

    pub(super) fn project(&mut self, items: &[SelectItem], scope: &mut Scope<'_>) -> Relation {
        let mut is_open = false;
        self.lineage.is_opaque |= items.len() > MOST_COLUMNS;
        for item in items.iter().take(MOST_COLUMNS) {
            let (expr, names) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, vec![usual_name(expr)]),
                SelectItem::ExprWithAlias { expr, alias } => (expr, vec![&*alias.value]),
                SelectItem::ExprWithAliases { expr, aliases } => {
                    (expr, aliases.iter().map(|alias| &*alias.value).collect())
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::Expr(expr), _) => (expr, vec![""]),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                    let of_column = || Relation {
                        columns: vec![(String::new(), scope.column(&super::parts_of(name)))],
                        ..Relation::unknown()
                    };
                    let all = scope.source(last_of(name)).map_or_else(of_column, |source| (**source).clone());
                    let star = self.star(all, options, scope);
                    is_open |= self.select_all(star, scope);
                    continue;
                }
                SelectItem::Wildcard(options) => {
                    let star = self.star(scope.all(), options, scope);
                    is_open |= self.select_all(star, scope);
                    continue;
                }
            };
            let value = self.read(expr, scope);
            scope.selected.extend(names.into_iter().map(|name| (column_key(name), value.clone())));
        }
        Relation { columns: scope.selected.clone(), rows: scope.rows.clone(), is_open }
    }

    /// Says whether the star has columns that are not known.
    fn select_all(&mut self, star: Relation, scope: &mut Scope<'_>) -> bool {
        scope.selected.extend(star.columns);
        self.lineage.is_opaque |= scope.selected.len() > MOST_COLUMNS;
        scope.selected.truncate(MOST_COLUMNS);
        star.is_open
    }

    fn select(&mut self, select: &Select, order: Option<&OrderBy>, outer: &Scope<'_>) -> Relation {
        let mut scope = self.scope_of(&select.from, outer);
        let mut result = match select.flavor {
            SelectFlavor::FromFirstNoSelect => scope.all(),
            _ => self.project(&select.projection, &mut scope),
        };
        let clauses = [
            self.clause(&select.lateral_views, &scope),
            self.clause(&select.prewhere, &scope),
            self.clause(&select.selection, &scope),
            self.clause(&select.connect_by, &scope),
            self.clause(&select.group_by, &scope),
            self.clause(&select.having, &scope),
            self.clause(&select.named_window, &scope),
            self.clause(&select.qualify, &scope),
            self.clause(&select.distinct, &scope),
            self.clause(&select.sort_by, &scope),
        ];
        clauses.iter().for_each(|uses| result.rows.add(uses));
        order.into_iter().for_each(|order| drop(self.clause(order, &scope)));
        // `GROUP BY 1` and `DISTINCT` name no column, and still make the rows depend on some.
        let grouped: Vec<&Value> = match &select.group_by {
            GroupByExpr::Expressions(by, _)
                if !by.iter().any(|expr| matches!(expr, Expr::Value(_))) && select.distinct.is_none() =>
            {
                Vec::new()
            }
            _ => result
                .columns
                .iter()
                .map(|column| &column.1)
                .filter(|value| value.carried.iter().any(|carried| carried.form != Form::Other))
                .collect(),
        };
        grouped.into_iter().for_each(|value| result.rows.add(&value.uses));
        result
    }
}
