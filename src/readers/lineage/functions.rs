//! Functions: those that hand a column's values on, and those that compare them.

use sqlparser::ast::{Function, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::{
    Follower, Scope, Sense,
    expressions::{folded, joined, made_of, part_of, taking},
    last_of,
};
use crate::{
    model::wording::among,
    readers::{
        catalog::Value,
        usage::{Matching, Taken},
    },
};

/// Each of these gives back one of its arguments, or as good as.
const HANDS_ON: &str = "coalesce ifnull nvl isnull max min any_value first last first_value last_value lag lead mode \
    unnest array array_construct list_value array_agg to_varchar to_char tostring string date";
/// These give back their first, or tidy it.
const TRIMS: &str = "trim btrim ltrim rtrim regexp_replace translate";
const FOLDS_CASE: &str = "upper lower ucase lcase initcap";
const TAKES_PART: &str = "left right substr substring split_part regexp_substr regexp_extract";
const LOOKS_FOR_PART: &str =
    "starts_with startswith ends_with endswith contains contains_substr strpos instr locate charindex";
const LOOKS_FOR_ITEM: &str = "array_contains array_has array_position list_contains list_has";
/// These run the SQL in one of their literals.
const RUNS_TEXT: &str = "dblink dblink_exec query_to_xml identifier";
const LOOKS_FOR_PATTERN: &str = "regexp_like regexp_contains regexp_matches regexp_match regexp_full_match rlike";

impl Follower<'_> {
    fn argument(&mut self, argument: &FunctionArg, function: &str, scope: &Scope<'_>, sense: Sense) -> Value {
        let (FunctionArg::Named { arg, .. } | FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg)) =
            argument;
        Value::computed_from(match arg {
            FunctionArgExpr::Expr(expr) => return self.value(expr, scope, sense),
            _ if function == "count" => return Value::default(),
            FunctionArgExpr::QualifiedWildcard(table) => {
                scope.source(last_of(table)).map(|table| table.uses()).unwrap_or_default()
            }
            FunctionArgExpr::Wildcard | FunctionArgExpr::WildcardWithOptions(_) => scope.all().uses(),
        })
    }

    pub(super) fn function(&mut self, function: &Function, scope: &Scope<'_>, sense: Sense) -> Value {
        let name = last_of(&function.name).to_lowercase();
        let (is_choice, mut rest) = (among(&name, "if iff iif"), self.clause(&function.filter, scope));
        rest.add(&self.clause(&function.over, scope));
        rest.add(&self.clause(&function.within_group, scope));
        let arguments: Vec<Value> = match &function.args {
            FunctionArguments::None => Vec::new(),
            FunctionArguments::Subquery(query) => vec![self.subquery(query, scope)],
            FunctionArguments::List(list) => {
                rest.add(&self.clause(&list.clauses, scope));
                let sense = if is_choice { Sense::HasDefault } else { sense };
                list.args.iter().map(|argument| self.argument(argument, &name, scope, sense)).collect()
            }
        };
        arguments.iter().for_each(|argument| rest.add(&argument.uses));
        self.lineage.runs_literals |= among(&name, RUNS_TEXT);
        // DuckDB's `columns('am.*')` chooses columns by a pattern.
        self.lineage.is_opaque |= name == "columns";
        let list = self.list_of(sense);
        let compared =
            |column: &Value, literal: &Value, matching| self.compared(column.clone(), literal.clone(), matching, None);
        let result = match (name.as_str(), &arguments[..]) {
            (name, _) if among(name, HANDS_ON) => joined(arguments),
            (_, [_, results @ ..]) if is_choice => joined(results.to_vec()),
            (name, [first, ..]) if among(name, TRIMS) => first.clone(),
            (name, [first, ..]) if among(name, FOLDS_CASE) => taking(folded(first.clone(), true), Taken::InAnyCase),
            (name, [first, ..]) if among(name, TAKES_PART) => part_of(first.clone()),
            (name, [first, second, ..]) if among(name, LOOKS_FOR_PART) => compared(first, second, Matching::Part),
            (name, [first, second, ..]) if among(name, LOOKS_FOR_PATTERN) => compared(first, second, Matching::Regex),
            (name, [first, second, ..]) if among(name, LOOKS_FOR_ITEM) => {
                self.compared(first.clone(), second.clone(), Matching::Equal, list)
            }
            ("equal_null", [first, second]) => compared(first, second, Matching::Equal),
            ("replace", [first, second, ..]) => joined([first.clone(), compared(first, second, Matching::Part)]),
            ("nullif", [first, second]) => joined([first.clone(), compared(first, second, Matching::Equal)]),
            ("decode", [first, pairs @ ..]) if pairs.len() > 1 => {
                let codes = joined(pairs.chunks_exact(2).map(|pair| pair[0].clone()));
                let results = pairs.chunks(2).filter_map(|pair| pair.last().cloned());
                let list = (pairs.len() % 2 == 0).then(|| self.new_list());
                joined(results.chain([self.compared(first.clone(), codes, Matching::Equal, list)]))
            }
            ("count", _) => Value::default(),
            _ => made_of(joined(arguments)),
        };
        joined([result, Value::computed_from(rest)])
    }
}
