//! Grading the differences between two versions of a contract.
//!
//! *Backward* compatible: data written under the old contract meets the new one.
//! *Forward* compatible: a reader built on the old contract can take data written under the new.

use serde::Serialize;

use super::{Contract, Field, Logical, Operator, Period, Rule, Table, Test, service::Promised};
use crate::model::wording::{bare, list, value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    #[default]
    None,
    Patch,
    Minor,
    Major,
}

impl std::fmt::Display for Grade {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["none", "patch", "minor", "major"][*self as usize])
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub grade: Grade,
    pub table: Option<String>,
    pub column: Option<String>,
    /// The column's new name, for a rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<String>,
    pub message: String,
    pub backward: bool,
    pub forward: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub old_version: String,
    pub new_version: String,
    pub required_bump: Grade,
    pub actual_bump: Grade,
    pub sufficient: bool,
    pub backward: bool,
    pub forward: bool,
    pub full: bool,
    pub differences: Vec<Difference>,
}

impl Comparison {
    /// The columns that differ, under their old and their new names.
    pub fn columns(&self) -> Vec<String> {
        let names = self.differences.iter().flat_map(|difference| [&difference.column, &difference.renamed_to]);
        names.flatten().cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

/// A grade, and whether the change is backward and forward compatible.
type Effect = (Grade, bool, bool);
const HARMLESS: Effect = (Grade::Patch, true, true);
const TIGHTER: Effect = (Grade::Minor, false, true);
const WIDER: Effect = (Grade::Minor, true, false);
const BREAKING: Effect = (Grade::Major, false, false);

fn difference((grade, backward, forward): Effect, column: Option<&str>, message: String) -> Difference {
    Difference { grade, table: None, column: column.map(str::to_owned), renamed_to: None, message, backward, forward }
}

/// A physical type's family, and the digits or characters that it holds before and after the point.
fn capacity(spelled: &str) -> Option<(&'static str, u32, u32)> {
    let spelled = spelled.to_lowercase();
    let (name, sizes) = spelled.split_once('(').unwrap_or((&spelled, ""));
    let sizes: Vec<u32> = sizes.trim_end_matches(')').split(',').filter_map(|size| size.trim().parse().ok()).collect();
    Some(match (name.trim(), sizes.as_slice()) {
        ("tinyint" | "i8", _) => ("integer", 3, 0),
        ("smallint" | "short" | "int2" | "i16", _) => ("integer", 5, 0),
        ("int" | "integer" | "int4" | "i32", _) => ("integer", 10, 0),
        ("bigint" | "long" | "int8" | "i64", _) => ("integer", 19, 0),
        ("decimal" | "numeric", [digits, scale]) => ("decimal", digits.saturating_sub(*scale), *scale),
        ("decimal" | "numeric", [digits]) => ("decimal", *digits, 0),
        ("float" | "real" | "float4" | "f32", _) => ("float", 7, 0),
        ("double" | "double precision" | "float8" | "f64", _) => ("float", 15, 0),
        ("varchar" | "nvarchar" | "char" | "character varying", [length]) => ("text", *length, 0),
        ("varchar" | "text" | "string", []) => ("text", u32::MAX, 0),
        _ => return None,
    })
}

/// Whether every value of the old type is exactly a value of the new one.
fn is_widening(old: &str, new: &str) -> bool {
    capacity(old).zip(capacity(new)).is_some_and(|(old, new)| {
        (old.0 == new.0 || (old.0 == "integer" && new.0 != "text")) && old.1 <= new.1 && old.2 <= new.2
    })
}

fn of_type(old: &Field, new: &Field) -> Option<(Effect, String)> {
    let spell = |field: &Field| {
        list(
            field.logical.map(|logical| logical.to_string()).iter().chain(&field.physical_type).chain(&field.format),
            3,
        )
        .replace(" and ", ", ")
    };
    let same = |a: &Option<String>, b: &Option<String>| a.as_deref().map(bare) == b.as_deref().map(bare);
    if old.logical == new.logical && same(&old.physical_type, &new.physical_type) && old.format == new.format {
        return None;
    }
    let widens = |a: &Option<String>, b: &Option<String>| {
        same(a, b) || a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| is_widening(a, b))
    };
    let logical_widens =
        old.logical == new.logical || (old.logical, new.logical) == (Some(Logical::Integer), Some(Logical::Number));
    let only_says_more = (old.logical.is_none() || old.logical == new.logical)
        && [(&old.physical_type, &new.physical_type), (&old.format, &new.format)]
            .iter()
            .all(|(a, b)| a.is_none() || a == b);
    let effect = match () {
        () if logical_widens
            && widens(&old.physical_type, &new.physical_type)
            && (old.format == new.format || old.logical != Some(Logical::Date) && widens(&old.format, &new.format)) =>
        {
            WIDER
        }
        () if only_says_more => TIGHTER,
        () => BREAKING,
    };
    Some((effect, format!("the type went from ({}) to ({})", spell(old), spell(new))))
}

/// Whether all that meets `a` meets `b`.
fn implies(a: &Rule, b: &Rule) -> bool {
    let ceiling = |rule: &Rule| match rule.operator {
        Operator::Be(0.0) => Some(0.0),
        Operator::AtMost(limit) => Some(limit),
        Operator::Below(limit) => Some(limit - 1e-9),
        _ => None,
    };
    let floor = |rule: &Rule| {
        if let Operator::Above(limit) | Operator::AtLeast(limit) = rule.operator { Some(limit) } else { None }
    };
    let by_count = (a.operator == b.operator && a.in_percent == b.in_percent)
        || ceiling(a)
            .zip(ceiling(b))
            .is_some_and(|(ours, theirs)| ours <= theirs && (ours == 0.0 || a.in_percent == b.in_percent))
        || floor(a).zip(floor(b)).is_some_and(|(ours, theirs)| ours > theirs);
    by_count
        && match (&a.test, &b.test) {
            (Test::Minimum(a), Test::Minimum(b)) => (a.value, a.is_exclusive) >= (b.value, b.is_exclusive),
            (Test::Maximum(a), Test::Maximum(b)) => (a.value, !a.is_exclusive) <= (b.value, !b.is_exclusive),
            (Test::MinLength(a), Test::MinLength(b)) | (Test::MinItems(a), Test::MinItems(b)) => a >= b,
            (Test::MaxLength(a), Test::MaxLength(b)) | (Test::MaxItems(a), Test::MaxItems(b)) => a <= b,
            (Test::OneOf(a), Test::OneOf(b)) => a.is_subset(b),
            (Test::Missing(a), Test::Missing(b)) => a.is_superset(b),
            (Test::Missing(_), Test::Required) => true,
            (Test::Required, Test::Missing(b)) => b.is_empty(),
            (a, b) => a == b,
        }
}

fn of_rules(old: &Table, new: &Table, column: Option<&str>) -> Vec<Difference> {
    let rules = |table: &Table| {
        table
            .rules
            .iter()
            .filter(|rule| rule.column.as_deref() == column && rule.test != Test::Type)
            .cloned()
            .collect::<Vec<_>>()
    };
    let (old, new) = (rules(old), rules(new));
    let spell = |rule: &Rule| {
        if rule.is_of_each_row() || rule.test == Test::RowCount {
            rule.promise()
        } else {
            format!("{} (failures must {})", rule.promise(), rule.operator)
        }
    };
    // Two long lists of codes look alike, so the difference is named.
    let lacking = |rule: &Rule, others: &[Rule], what: &str| {
        let codes = others.iter().find_map(|other| match (&rule.test, &other.test) {
            (Test::OneOf(ours), Test::OneOf(theirs)) => Some(list(theirs.difference(ours).map(|code| value(code)), 8)),
            _ => None,
        });
        codes.filter(|codes| !codes.is_empty()).map(|codes| format!("; {what} {codes}")).unwrap_or_default()
    };
    let added = new.iter().filter(|rule| !old.iter().any(|known| implies(known, rule)));
    let mut found: Vec<Difference> = added
        .map(|rule| {
            difference(
                TIGHTER,
                column,
                format!("is now promised to be {}{}", spell(rule), lacking(rule, &old, "it may no longer be")),
            )
        })
        .collect();
    for rule in old.iter().filter(|rule| !new.iter().any(|known| implies(known, rule))) {
        // A longer limit or one more code widens. A promise that is taken back, or a code that is replaced, breaks readers.
        let is_eased = new.iter().any(|known| implies(rule, known))
            && !matches!(rule.test, Test::Required | Test::Missing(_) | Test::Unique(_));
        found.push(difference(
            if is_eased { WIDER } else { (Grade::Major, true, false) },
            column,
            format!("is no longer promised to be {}{}", spell(rule), lacking(rule, &new, "it may now be")),
        ));
    }
    found
}

fn of_field(old: &Field, new: &Field) -> Vec<(Effect, String)> {
    let mut found: Vec<(Effect, String)> = of_type(old, new).into_iter().collect();
    for aspect in ["basis", "currency", "unit", "meaning"] {
        match (old.meaning.get(aspect), new.meaning.get(aspect)) {
            (Some(was), Some(is)) if bare(was) != bare(is) => {
                found.push((BREAKING, format!("its meaning changed: the {aspect} went from {was} to {is}")))
            }
            (Some(was), None) => {
                found.push(((Grade::Major, true, false), format!("the {aspect} {was} is no longer promised")))
            }
            (None, Some(is)) => {
                found.push(((Grade::Minor, true, true), format!("the {aspect} is now declared as {is}")))
            }
            _ => {}
        }
    }
    if old.physical_name != new.physical_name {
        found.push((BREAKING, "its physical name changed".to_owned()));
    }
    if old.is_personal != new.is_personal || old.terms != new.terms {
        found.push(((Grade::Minor, true, true), "its classification, legal basis or retention changed".to_owned()));
    }
    if old.description != new.description || old.consumers != new.consumers {
        found.push((HARMLESS, "its description or its consumers changed".to_owned()));
    }
    found
}

fn of_table(old: &Table, new: &Table) -> Vec<Difference> {
    let lacks = |table: &Table, field: &Field| table.fields.iter().all(|known| known.name != field.name);
    let mut added: Vec<(usize, &Field)> =
        new.fields.iter().enumerate().filter(|(_, field)| lacks(old, field)).collect();
    let mut found = Vec::new();
    for (position, field) in old.fields.iter().enumerate() {
        let column = Some(field.name.as_str());
        if let Some(kept) = new.fields.iter().find(|known| known.name == field.name) {
            found
                .extend(of_field(field, kept).into_iter().map(|(effect, message)| difference(effect, column, message)));
            found.extend(of_rules(old, new, column));
            continue;
        }
        let is_renamed = |(at, other): &(usize, &Field)| {
            other.logical == field.logical
                && (*at == position || (other.description.is_some() && other.description == field.description))
        };
        found.push(match added.iter().position(is_renamed).map(|at| added.remove(at).1) {
            Some(to) => Difference {
                renamed_to: Some(to.name.clone()),
                ..difference(BREAKING, column, format!("was renamed to {}", to.name))
            },
            None => difference((Grade::Major, true, false), column, "was removed".to_owned()),
        });
    }
    for (_, field) in added {
        let is_required = new.rules.iter().any(|rule| {
            rule.column.as_ref() == Some(&field.name)
                && rule.is_of_each_row()
                && rule.fails("", crate::profile::Reading::default())
        });
        let (effect, how) = if is_required { (TIGHTER, "required") } else { (HARMLESS, "nullable") };
        found.push(difference(effect, Some(&field.name), format!("is a new {how} column")));
    }
    found.extend(of_rules(old, new, None));
    found.into_iter().map(|difference| Difference { table: Some(old.name.clone()), ..difference }).collect()
}

fn of_service(name: &str, old: Option<&Promised>, new: Option<&Promised>) -> Option<Difference> {
    let (old, new) = (old.map(|level| level.limit), new.map(|level| level.limit));
    let spell = |limit: Option<Period>| limit.map_or("no promise".to_owned(), |limit| limit.to_string());
    let is_stricter = new.is_some_and(|new| old.is_none_or(|old| new.nominal() < old.nominal()));
    let effect = if is_stricter { (Grade::Minor, true, true) } else { (Grade::Major, true, false) };
    (old != new).then(|| difference(effect, None, format!("the {name} went from {} to {}", spell(old), spell(new))))
}

/// A difference that all tables share is given once, as the contract's.
fn of_services(old: &Contract, new: &Contract) -> Vec<Difference> {
    let only = |contract: &Contract| contract.tables.len() == 1;
    let kept = |table: &Table| new.tables.iter().find(|known| known.name == table.name || (only(old) && only(new)));
    let pairs: Vec<(&Table, &Table)> = old.tables.iter().filter_map(|table| Some((table, kept(table)?))).collect();
    let mut found = Vec::new();
    for (name, level) in [
        ("latency", (|table| table.latency.as_ref()) as fn(&Table) -> Option<&Promised>),
        ("frequency", |table| table.frequency.as_ref()),
    ] {
        let limits = |&(old, new): &(&Table, &Table)| [old, new].map(|table| level(table).map(|level| level.limit));
        let is_shared = pairs.iter().all(|pair| limits(pair) == limits(&pairs[0]));
        for (old, new) in pairs.iter().take(if is_shared { 1 } else { usize::MAX }) {
            let table = (!is_shared).then(|| old.name.clone());
            found.extend(of_service(name, level(old), level(new)).map(|found| Difference { table, ..found }));
        }
    }
    found
}

/// A version's major, minor and patch numbers.
pub fn numbers(version: &str) -> Result<[u64; 3], String> {
    let numbers: Result<Vec<u64>, _> =
        version.trim_start_matches('v').split(['-', '+']).next().unwrap_or("").split('.').map(str::parse).collect();
    let numbers = numbers.map_err(|_| format!("the version {version:?} is not of the form 1.2.3"))?;
    Ok(std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(0)))
}

fn bump(old: &str, new: &str) -> Result<Grade, String> {
    let (old, new) = (numbers(old)?, numbers(new)?);
    Ok((0..3)
        .find(|&at| old[at] != new[at])
        .filter(|_| new > old)
        .map_or(Grade::None, |at| [Grade::Major, Grade::Minor, Grade::Patch][at]))
}

pub fn compare(old: &Contract, new: &Contract) -> Result<Comparison, String> {
    let mut differences = Vec::new();
    let whole = |effect: Effect, table: &Table, how: &str| Difference {
        table: Some(table.name.clone()),
        ..difference(effect, None, format!("the table {} {how}", table.name))
    };
    let is_named = |table: &&Table| !table.name.is_empty();
    for table in old.tables.iter().filter(is_named) {
        match new.tables.iter().find(|known| known.name == table.name) {
            Some(kept) => differences.extend(of_table(table, kept)),
            None => differences.push(whole((Grade::Major, true, false), table, "was removed")),
        }
    }
    let added =
        new.tables.iter().filter(is_named).filter(|table| old.tables.iter().all(|known| known.name != table.name));
    differences.extend(added.map(|table| whole((Grade::Minor, true, true), table, "is new")));
    differences.extend(of_services(old, new));
    differences.sort_by_key(|difference| std::cmp::Reverse(difference.grade));
    let (required_bump, actual_bump) =
        (differences.first().map_or(Grade::None, |worst| worst.grade), bump(&old.version, &new.version)?);
    let (backward, forward) = (differences.iter().all(|d| d.backward), differences.iter().all(|d| d.forward));
    Ok(Comparison {
        old_version: old.version.clone(),
        new_version: new.version.clone(),
        required_bump,
        actual_bump,
        sufficient: actual_bump >= required_bump,
        backward,
        forward,
        full: backward && forward,
        differences,
    })
}
