//! Expressions: which columns they read, and which literals they compare them with.

use hashbrown::HashMap;
use sqlparser::ast::{self, BinaryOperator, CaseWhen, Expr, InTarget, JsonPathElem, UnaryOperator};

use super::{Follower, Scope, last_of};
use crate::readers::{
    catalog::{Carried, Form, Value},
    usage::{Filter, List, Literal, Matching, Taken},
};

/// What becomes of a code that no comparison names.
#[derive(Clone, Copy, PartialEq)]
pub enum Sense {
    /// A list selects its codes, and so leaves that one out.
    Selects,
    /// It stands under a `NOT`.
    Excludes,
    /// An `ELSE` takes it.
    HasDefault,
    /// The comparison is one of several that nothing follows, as in a `CASE` without `ELSE`.
    Closed(u64),
}

impl Sense {
    fn negated(self, is_negated: bool) -> Self {
        match self {
            Self::Selects if is_negated => Self::Excludes,
            Self::Excludes if is_negated => Self::Selects,
            Self::Closed(_) if is_negated => Self::HasDefault,
            same => same,
        }
    }

    /// The list that a single comparison is part of.
    fn list(self) -> List {
        if let Self::Closed(list) = self { Some(list) } else { None }
    }
}

/// How an operator compares, whether it ignores case, and whether it is negated.
fn comparison(operator: &BinaryOperator) -> Option<(Matching, bool, bool)> {
    Some(match operator {
        BinaryOperator::Eq | BinaryOperator::Spaceship => (Matching::Equal, false, false),
        BinaryOperator::PGCustomBinaryOperator(name) if name.last().is_some_and(|name| name == "=") => {
            (Matching::Equal, false, false)
        }
        BinaryOperator::AtArrow | BinaryOperator::ArrowAt | BinaryOperator::PGOverlap => {
            (Matching::Equal, false, false)
        }
        BinaryOperator::PGStartsWith => (Matching::Part, false, false),
        BinaryOperator::NotEq => (Matching::Equal, false, true),
        BinaryOperator::Gt | BinaryOperator::GtEq | BinaryOperator::Lt | BinaryOperator::LtEq => {
            (Matching::Order, false, true)
        }
        BinaryOperator::PGLikeMatch => (Matching::Like, false, false),
        BinaryOperator::PGNotLikeMatch => (Matching::Like, false, true),
        BinaryOperator::PGILikeMatch => (Matching::Like, true, false),
        BinaryOperator::PGNotILikeMatch => (Matching::Like, true, true),
        BinaryOperator::PGRegexMatch | BinaryOperator::Regexp => (Matching::Regex, false, false),
        BinaryOperator::PGRegexNotMatch => (Matching::Regex, false, true),
        BinaryOperator::PGRegexIMatch => (Matching::Regex, true, false),
        BinaryOperator::PGRegexNotIMatch => (Matching::Regex, true, true),
        _ => return None,
    })
}

fn carrying(value: Value, change: impl Fn(Carried) -> Carried) -> Value {
    Value { carried: value.carried.into_iter().map(change).collect(), ..value }
}

pub fn folded(value: Value, ignores_case: bool) -> Value {
    carrying(value, |carried| Carried { ignores_case: carried.ignores_case || ignores_case, ..carried })
}

pub fn part_of(value: Value) -> Value {
    carrying(value, |carried| Carried { form: carried.form.max(Form::Part), ..carried })
}

/// The result of a function or an operator whose workings are not known.
pub fn made_of(value: Value) -> Value {
    Value { literals: [].into(), ..carrying(value, |carried| Carried { form: Form::Other, ..carried }) }
}

pub fn taking(value: Value, taken: Taken) -> Value {
    let changed = |literal| if let Literal::Slot { at, .. } = literal { Literal::Slot { at, taken } } else { literal };
    Value { literals: value.literals.into_iter().map(changed).collect(), ..value }
}

pub fn joined(values: impl IntoIterator<Item = Value>) -> Value {
    values
        .into_iter()
        .reduce(|mut all, value| {
            all.add(&value);
            all
        })
        .unwrap_or_default()
}

fn path_of(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Identifier(name) => Some(vec![&name.value]),
        Expr::CompoundIdentifier(path) => Some(path.iter().map(|name| &*name.value).collect()),
        // Snowflake's `payload:customer.tier`.
        Expr::JsonAccess { value, path } => {
            let keys = path
                .path
                .iter()
                .map(|step| if let JsonPathElem::Dot { key, .. } = step { Some(key.as_str()) } else { None });
            path_of(value)?.into_iter().map(Some).chain(keys).collect()
        }
        _ => None,
    }
}

impl Follower<'_> {
    pub(super) fn new_list(&mut self) -> u64 {
        self.lists += 1;
        self.lists
    }

    /// The list that an `IN` makes or is part of.
    pub(super) fn list_of(&mut self, sense: Sense) -> List {
        if sense == Sense::Selects { Some(self.new_list()) } else { sense.list() }
    }

    /// The truth value of a comparison, with a filter for each column on one side and literal on the other.
    pub(super) fn compared(&self, left: Value, right: Value, matching: Matching, list: List) -> Value {
        let mut uses = left.uses.clone();
        uses.add(&right.uses);
        for (side, other) in [(&left, &right), (&right, &left)] {
            let may_keep = side.carried.iter().all(|carried| self.catalog.keeps_values_of(&carried.column));
            for &Carried { ref column, ignores_case, form } in &side.carried {
                let is_known = may_keep && form != Form::Other && !other.literals.is_empty();
                let unknown = (matching != Matching::Order && !is_known).then_some(&Literal::Unknown);
                let matching =
                    if form == Form::Part && matching == Matching::Equal { Matching::Part } else { matching };
                let list = list.filter(|_| form != Form::Other);
                let filter = |literal: &Literal| Filter {
                    literal: literal.clone(),
                    matching,
                    ignores_case,
                    list,
                    is_inherited: false,
                };
                let literals = other.literals.iter().filter(|_| is_known).chain(unknown);
                uses.0.entry(column.clone()).or_default().filters.extend(literals.map(filter));
            }
        }
        Value::computed_from(uses)
    }

    pub(super) fn any_of<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &Scope<'_>,
        sense: Sense,
    ) -> Value {
        joined(exprs.into_iter().map(|expr| self.value(expr, scope, sense)))
    }

    fn compare(
        &mut self,
        [left, right]: [&Expr; 2],
        (matching, ignores_case): (Matching, bool),
        list: List,
        scope: &Scope<'_>,
    ) -> Value {
        if let (Expr::Tuple(left), Expr::Tuple(right), Matching::Equal | Matching::Order) = (left, right, matching) {
            return joined(
                left.iter().zip(right).map(|pair| self.compare(pair.into(), (matching, ignores_case), list, scope)),
            );
        }
        let (left, right) = (self.value(left, scope, self.sense), self.value(right, scope, self.sense));
        self.compared(folded(left, ignores_case), right, matching, list)
    }

    fn is_in(&mut self, expr: &Expr, target: &InTarget, sense: Sense, scope: &Scope<'_>) -> Value {
        let list = self.list_of(sense);
        let is_in = |this: &mut Self, expr: &Expr, items: Value| {
            let (value, list) = (this.value(expr, scope, this.sense), list.filter(|_| !items.literals.is_empty()));
            this.compared(value, items, Matching::Equal, list)
        };
        let items = match (expr, target) {
            (Expr::Tuple(_), InTarget::List(rows)) => {
                return joined(rows.iter().map(|row| self.compare([expr, row], (Matching::Equal, false), list, scope)));
            }
            (Expr::Tuple(parts), InTarget::Subquery(query)) => {
                let result = self.query(query, scope);
                let all = Value::computed_from(result.uses());
                let columns =
                    result.columns.into_iter().map(|column| column.1).chain(std::iter::repeat(Value::default()));
                return joined(parts.iter().zip(columns).map(|(part, items)| is_in(self, part, items)).chain([all]));
            }
            (_, InTarget::List(items)) => self.any_of(items, scope, self.sense),
            (_, InTarget::Unnest(list)) => self.value(list, scope, self.sense),
            (_, InTarget::Subquery(query)) => self.subquery(query, scope),
            (_, InTarget::Table { .. }) => Value::default(),
        };
        is_in(self, expr, items)
    }

    pub(super) fn subquery(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Value {
        let result = self.query(query, scope);
        joined(result.columns.into_iter().map(|column| column.1).chain([Value::computed_from(result.rows)]))
    }

    /// `a = 'X' OR a = 'Y'` is a list too.
    fn either(&mut self, expr: &Expr, scope: &Scope<'_>, sense: Sense) -> Value {
        let (mut open, mut sides) = (vec![expr], Vec::new());
        while let Some(expr) = open.pop() {
            match expr {
                Expr::BinaryOp { left, op: BinaryOperator::Or, right } => open.extend([&**left, &**right]),
                Expr::Nested(inner) => open.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    let subject = if matches!(**left, Expr::Value(_)) { right } else { left };
                    sides.push((expr, Some(subject.to_string().to_lowercase())));
                }
                other => sides.push((other, None)),
            }
        }
        let mut times: HashMap<&String, usize> = HashMap::new();
        sides.iter().flat_map(|side| &side.1).for_each(|subject| *times.entry(subject).or_default() += 1);
        let is_listed = |subject: &Option<String>| {
            sense == Sense::Selects && subject.as_ref().is_some_and(|subject| times[subject] > 1)
        };
        let closed = Sense::Closed(self.new_list());
        let values = sides
            .iter()
            .map(|(side, subject)| self.value(side, scope, if is_listed(subject) { closed } else { sense }));
        Value::computed_from(joined(values).uses)
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[CaseWhen],
        default: Option<&Expr>,
        scope: &Scope<'_>,
    ) -> Value {
        let sense = if default.is_some() { Sense::HasDefault } else { Sense::Closed(self.new_list()) };
        let mut test = self.any_of(branches.iter().map(|branch| &branch.condition), scope, sense);
        if let Some(operand) = operand {
            let operand = self.value(operand, scope, self.sense);
            test = self.compared(operand, test, Matching::Equal, sense.list());
        }
        let results = self.any_of(branches.iter().map(|branch| &branch.result).chain(default), scope, self.sense);
        joined([results, Value::computed_from(test.uses)])
    }

    fn literal(&self, value: &ast::ValueWithSpan) -> Value {
        let literal = match (&value.value, self.slots.binary_search(&value.span.start)) {
            (ast::Value::Boolean(truth), _) => Some(Literal::Text(truth.to_string())),
            (_, at) => at.ok().map(|at| Literal::Slot { at, taken: Taken::AsWritten }),
        };
        Value { literals: literal.into_iter().collect(), ..Value::default() }
    }

    pub(super) fn value(&mut self, expr: &Expr, scope: &Scope<'_>, sense: Sense) -> Value {
        if let Some(path) = path_of(expr) {
            return scope.column(&path);
        }
        let list = |is_negated: bool| sense.negated(is_negated).list();
        match expr {
            Expr::Value(value) | Expr::TypedString(ast::TypedString { value, .. }) => self.literal(value),
            Expr::Nested(inner)
            | Expr::Cast { expr: inner, .. }
            | Expr::Convert { expr: inner, .. }
            | Expr::Collate { expr: inner, .. } => self.value(inner, scope, sense),
            Expr::Trim { expr, trim_what, trim_characters, .. } => {
                let trimmed =
                    self.any_of(trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten()), scope, sense);
                joined([self.value(expr, scope, sense), Value::computed_from(trimmed.uses)])
            }
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let bounds =
                    self.any_of([substring_from, substring_for].into_iter().filter_map(Option::as_deref), scope, sense);
                joined([part_of(self.value(expr, scope, sense)), Value::computed_from(bounds.uses)])
            }
            Expr::Position { expr, r#in } => self.compare([expr, r#in], (Matching::Part, false), None, scope),
            Expr::Tuple(items) => made_of(self.any_of(items, scope, sense)),
            Expr::Array(array) => self.any_of(&array.elem, scope, sense),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                Value::computed_from(self.value(expr, scope, sense.negated(true)).uses)
            }
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                taking(Value { carried: [].into(), ..self.value(expr, scope, sense) }, Taken::Negated)
            }
            Expr::BinaryOp { op: BinaryOperator::Or, .. } => self.either(expr, scope, sense),
            Expr::BinaryOp { left, op, right } => match comparison(op) {
                Some((matching, ignores_case, is_negated)) => {
                    self.compare([left, right], (matching, ignores_case), list(is_negated), scope)
                }
                None => made_of(self.any_of([&**left, &**right], scope, sense)),
            },
            Expr::AnyOp { left, compare_op, right, .. } | Expr::AllOp { left, compare_op, right } => {
                let (matching, ignores_case, is_negated) =
                    comparison(compare_op).unwrap_or((Matching::Order, false, true));
                let is_list = matching == Matching::Equal && !matches!(**right, Expr::Subquery(_));
                let list = self.list_of(sense.negated(is_negated)).filter(|_| is_list);
                let (value, items) = (self.value(left, scope, self.sense), self.value(right, scope, self.sense));
                self.compared(folded(value, ignores_case), taking(items, Taken::AsList), matching, list)
            }
            Expr::IsDistinctFrom(left, right) => self.compare([left, right], (Matching::Equal, false), None, scope),
            Expr::IsNotDistinctFrom(left, right) => {
                self.compare([left, right], (Matching::Equal, false), list(false), scope)
            }
            Expr::Like { expr, pattern, negated, .. } => {
                self.compare([expr, pattern], (Matching::Like, false), list(*negated), scope)
            }
            Expr::SimilarTo { expr, pattern, negated, .. } => {
                self.compare([expr, pattern], (Matching::Similar, false), list(*negated), scope)
            }
            Expr::ILike { expr, pattern, negated, .. } => {
                self.compare([expr, pattern], (Matching::Like, true), list(*negated), scope)
            }
            Expr::RLike { expr, pattern, negated, .. } => {
                self.compare([expr, pattern], (Matching::Regex, false), list(*negated), scope)
            }
            Expr::Between { expr, low, high, .. } => {
                let (value, bounds) = (self.value(expr, scope, sense), self.any_of([&**low, &**high], scope, sense));
                self.compared(value, bounds, Matching::Order, None)
            }
            Expr::In { expr, target, negated, .. } => self.is_in(expr, target, sense.negated(*negated), scope),
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), scope)
            }
            Expr::Function(function) => self.function(function, scope, sense),
            Expr::Subquery(query) => self.subquery(query, scope),
            Expr::Exists { subquery, .. } => Value::computed_from(self.query(subquery, scope).rows),
            Expr::Wildcard(_) => Value::computed_from(scope.all().uses()),
            Expr::QualifiedWildcard(table, _) => {
                Value::computed_from(scope.source(last_of(table)).map(|table| table.uses()).unwrap_or_default())
            }
            other => Value::computed_from(self.visit(other, -1, scope, sense)),
        }
    }
}
