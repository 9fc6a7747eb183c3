//! From an ODCS document to fields and rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Contract, DateFormat, Field, Period, Table,
    odcs::{Custom, Document, Element, Logical, Metric, Quality, TypeOptions, line_with, variant},
    pattern::Pattern,
    relationship::relationships,
    rule::{Bound, CellType, Operator, Rule, Test},
    service, unenforced,
};
use crate::{
    model::{
        Severity, Skipped,
        wording::{among, bare, name_words},
    },
    profile::{Reading, composed},
};

const NOT_CHECKED: &str = "it is not one that semdrift checks";
const KNOWN_WORDS: &str = "string date timestamp time number integer object array boolean \
    nullValues missingValues invalidValues duplicateValues rowCount";
const PERSONAL_CLASSES: &str = "pii personal sensitive restricted confidential secret private gdpr lgpd phi";
const FORMATS: [(&str, &str); 4] = [
    ("email", r"^[^@\s]+@[^@\s]+\.[^@\s]+$"),
    ("uuid", r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
    ("uri", r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$"),
    ("ipv4", r"^((25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})\.){3}(25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})$"),
];

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(", "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Custom properties by their bare name, so that `notice_days` and `noticeDays` are one.
fn customs(properties: Option<&Vec<Custom>>) -> BTreeMap<String, String> {
    properties.into_iter().flatten().map(|custom| (bare(&custom.property), text_of(&custom.value))).collect()
}

fn first_of(customs: &BTreeMap<String, String>, names: &str) -> Option<String> {
    names.split(' ').find_map(|name| customs.get(name).cloned())
}

fn field(name: String, element: &Element, logical: Option<Logical>, inherited: &BTreeMap<String, String>) -> Field {
    let own = customs(element.custom_properties.as_ref());
    let described = name_words(element.description.as_deref().unwrap_or(""));
    let basis = first_of(&own, "basis amountbasis grossornet grossnet amounttype")
        .or_else(|| {
            ["gross", "net"]
                .into_iter()
                .find(|basis| own.get(*basis).is_some_and(|flag| flag == "true"))
                .map(str::to_owned)
        })
        .or_else(|| described.iter().find(|word| among(word, "gross net")).cloned());
    let meaning = [
        ("basis", basis),
        ("currency", first_of(&own, "currency")),
        ("unit", first_of(&own, "unit units")),
        ("meaning", first_of(&own, "meaning semantics")),
    ];
    let term = |names: &str| first_of(&own, names).or_else(|| first_of(inherited, names));
    let terms = [("legal basis", term("legalbasis lawfulbasis")), ("retention", term("retention retentionperiod"))];
    let filled = |pairs: &[(&'static str, Option<String>)]| {
        pairs.iter().filter_map(|(name, text)| Some((*name, text.clone()?))).collect()
    };
    let mut labels =
        element.classification.iter().chain(element.tags.iter().flatten()).flat_map(|label| name_words(label));
    let readers = |text: String| {
        text.split(',').map(str::trim).filter(|name| !name.is_empty() && *name != "none").map(str::to_owned).collect()
    };
    Field {
        physical_name: element.physical_name.clone().filter(|_| name == element.name),
        name,
        logical,
        physical_type: element.physical_type.clone(),
        format: element.logical_type_options.as_ref().and_then(|options| options.format.clone()),
        is_personal: labels.any(|word| among(&word, PERSONAL_CLASSES)),
        description: element.description.clone(),
        meaning: filled(&meaning),
        terms: filled(&terms),
        consumers: term("consumers consumer readers usedby").map(readers),
    }
}

struct Compiler<'a> {
    text: &'a str,
    /// The standard's version is later than 3.1.
    is_later: bool,
    table: Table,
}

impl Compiler<'_> {
    fn add(&mut self, name: &str, column: Option<&str>, cell_type: &CellType, test: Test) {
        if let Test::Pattern(Pattern { regex: Err(why), source }) = &test {
            return self.skip(column, &format!("the pattern {source}"), why);
        }
        let is_ordered =
            !matches!(cell_type.logical, Some(Logical::String | Logical::Boolean | Logical::Array | Logical::Object));
        if matches!(test, Test::Minimum(_) | Test::Maximum(_) | Test::MultipleOf(_)) && !is_ordered {
            self.skip(column, name, "the column is not a number, a date or a time");
        }
        let (name, column, cell_type) = (name.to_owned(), column.map(str::to_owned), cell_type.clone());
        self.table.rules.push(Rule {
            name,
            column,
            cell_type,
            test,
            operator: Operator::Be(0.0),
            in_percent: false,
            severity: Severity::Stop,
        });
    }

    fn skip(&mut self, column: Option<&str>, rule: &str, why: &str) {
        self.table.skipped.push(Skipped::new(column, format!("contract: {rule} was not run: {why}")));
    }

    /// A word that the standard lacks is a slip. In a later version one that resembles no other may be new, and is only listed.
    fn word<T: DeserializeOwned>(
        &mut self,
        column: Option<&str>,
        key: &str,
        word: Option<&str>,
    ) -> Result<Option<T>, String> {
        let Some(word) = word else { return Ok(None) };
        match variant(word) {
            Err(cause)
                if !self.is_later
                    || KNOWN_WORDS.split(' ').any(|known| strsim::damerau_levenshtein(word, known) == 1) =>
            {
                Err(format!("{cause} at line {}", line_with(self.text, &[key, word])))
            }
            Err(_) => {
                self.skip(column, &format!("the {key} {word}"), NOT_CHECKED);
                Ok(None)
            }
            known => known.map(Some),
        }
    }

    /// The `enum` of ODCS 3.2.
    fn allowed_values(&mut self, column: &str, cell_type: &CellType, allowed: &Value) {
        let entries = || allowed.as_array().into_iter().flatten().map(|entry| entry.get("value").unwrap_or(entry));
        let values: BTreeSet<String> = entries().map(|value| composed(&text_of(value)).into_owned()).collect();
        // YAML makes 7.0 of 007, and false of NO.
        let has_lost_spelling = |value: &Value| match cell_type.logical {
            Some(Logical::Number | Logical::Integer | Logical::Boolean) => false,
            _ => value.is_f64() || value.is_boolean(),
        };
        if entries().any(has_lost_spelling) {
            self.skip(
                Some(column),
                "enum",
                "YAML takes some of its values for numbers or truth values; put them in quotes",
            );
        } else if values.iter().any(|value| value.contains("${")) {
            self.skip(Some(column), "enum", "it has variables");
        } else if !values.is_empty() {
            self.add("enum", Some(column), cell_type, Test::OneOf(values));
        }
    }

    fn options(&mut self, column: &str, cell_type: &CellType, options: &TypeOptions) -> Result<(), String> {
        let bound = |key: &str, inclusive: &Option<String>, exclusive: &Option<String>| -> Result<Vec<Bound>, String> {
            let is_flag = exclusive.as_deref().is_some_and(|flag| flag == "true" || flag == "false");
            let given = [
                (inclusive.as_ref(), exclusive.as_deref() == Some("true")),
                (exclusive.as_ref().filter(|_| !is_flag), true),
            ];
            let parse = |(spelled, is_exclusive): (&String, bool)| {
                let value = cell_type
                    .position(spelled, Reading::default())
                    .or_else(|| CellType::default().position(spelled, Reading::default()));
                let fault = || {
                    format!(
                        "the {key} {spelled:?} of {column} is not a number, date or time at line {}",
                        line_with(self.text, &[&key[1..], spelled])
                    )
                };
                Ok(Bound {
                    value: value.or_else(|| spelled.parse().ok()).ok_or_else(fault)?,
                    spelled: spelled.clone(),
                    is_exclusive,
                })
            };
            given.into_iter().filter_map(|(spelled, is_exclusive)| Some((spelled?, is_exclusive))).map(parse).collect()
        };
        let minimums = bound("minimum", &options.minimum, &options.exclusive_minimum)?
            .into_iter()
            .map(|bound| ("minimum", Test::Minimum(bound)));
        let maximums = bound("maximum", &options.maximum, &options.exclusive_maximum)?
            .into_iter()
            .map(|bound| ("maximum", Test::Maximum(bound)));
        let named_format = FORMATS.iter().find(|known| options.format.as_deref() == Some(known.0));
        if let Some(format) = options.format.as_deref().filter(|_| named_format.is_none() && !cell_type.is_temporal()) {
            self.skip(Some(column), &format!("the format {format}"), NOT_CHECKED);
        }
        if options.multiple_of.is_some_and(|step| step <= 0.0) {
            self.skip(Some(column), "multipleOf", "it is not over 0");
        }
        let others = [
            ("multipleOf", options.multiple_of.filter(|&step| step > 0.0).map(Test::MultipleOf)),
            ("minLength", options.min_length.map(Test::MinLength)),
            ("maxLength", options.max_length.map(Test::MaxLength)),
            ("minItems", options.min_items.map(Test::MinItems)),
            ("maxItems", options.max_items.map(Test::MaxItems)),
            ("uniqueItems", options.unique_items.then_some(Test::UniqueItems)),
            ("pattern", options.pattern.clone().map(Test::Pattern)),
            ("format", named_format.and_then(|known| known.1.to_owned().try_into().ok()).map(Test::Pattern)),
        ];
        for (name, test) in
            minimums.chain(maximums).chain(others.into_iter().filter_map(|(name, test)| Some((name, test?))))
        {
            self.add(name, Some(column), cell_type, test);
        }
        Ok(())
    }

    fn quality(&mut self, column: Option<&str>, cell_type: &CellType, quality: &Quality) -> Result<(), String> {
        let label = quality.name.as_ref().or(quality.id.as_ref());
        let described = format!(
            "the rule {:?}",
            label.or(quality.description.as_ref()).or(quality.rule.as_ref()).map_or("", String::as_str)
        );
        let old_metric = || variant(&quality.rule.as_deref()?.replace("Percent", "Count")).ok();
        let metric: Option<Metric> = self.word(column, "metric", quality.metric.as_deref())?;
        let metric = match (quality.kind.as_deref(), metric.or_else(old_metric)) {
            (_, None) if quality.metric.is_some() => return Ok(()),
            (None | Some("library"), Some(metric)) => metric,
            (kind, _) => {
                let why = match kind {
                    Some("sql") => "it is SQL".to_owned(),
                    Some("custom") => {
                        format!("it is for the engine {}", quality.engine.as_deref().unwrap_or("that it names"))
                    }
                    _ => "it names no library metric".to_owned(),
                };
                self.skip(column, &described, &why);
                return Ok(());
            }
        };
        let name = format!("{metric:?}");
        let name = name[..1].to_lowercase() + &name[1..];
        let fault = |cause: &str| format!("the {name} rule {cause} at line {}", line_with(self.text, &[&name]));
        let number = |value: &Option<Value>| {
            value.as_ref().map(|value| value.as_f64().ok_or_else(|| fault("must compare with a number"))).transpose()
        };
        let operators = [
            number(&quality.must_be)?.map(Operator::Be),
            number(&quality.must_not_be)?.map(Operator::NotBe),
            quality.must_be_greater_than.map(Operator::Above),
            quality.must_be_greater_or_equal_to.map(Operator::AtLeast),
            quality.must_be_less_than.map(Operator::Below),
            quality.must_be_less_or_equal_to.map(Operator::AtMost),
            quality.must_be_between.map(|(low, high)| Operator::Between(low, high)),
            quality.must_not_be_between.map(|(low, high)| Operator::NotBetween(low, high)),
        ];
        let mut operators: Vec<Operator> = operators.into_iter().flatten().collect();
        if operators.is_empty() && metric == Metric::RowCount {
            return Err(fault("has no operator, such as mustBeGreaterThan,"));
        }
        operators.resize(operators.len().max(1), Operator::Be(0.0));
        let arguments = quality.arguments.as_ref();
        let set = |values: &Vec<Option<String>>| {
            values
                .iter()
                .flatten()
                .filter(|text| !text.is_empty())
                .map(|text| composed(text).into_owned())
                .collect::<BTreeSet<_>>()
        };
        let valid = arguments.and_then(|arguments| arguments.valid_values.as_ref()).or(quality.valid_values.as_ref());
        let by = arguments
            .and_then(|arguments| arguments.properties.clone())
            .or(column.map(|column| vec![column.to_owned()]));
        let tests: Vec<Test> = match metric {
            Metric::RowCount => vec![Test::RowCount],
            Metric::DuplicateValues => vec![Test::Unique(
                by.unwrap_or_else(|| self.table.fields.iter().map(|field| field.name.clone()).collect()),
            )],
            _ if column.is_none() => return Err(fault("belongs on a property, not on the table,")),
            Metric::NullValues => vec![Test::Missing(BTreeSet::new())],
            Metric::MissingValues => {
                vec![Test::Missing(arguments.and_then(|a| a.missing_values.as_ref()).map(set).unwrap_or_default())]
            }
            Metric::InvalidValues => valid
                .map(set)
                .map(Test::OneOf)
                .into_iter()
                .chain(arguments.and_then(|a| a.pattern.clone()).map(Test::Pattern))
                .collect(),
        };
        if tests.is_empty() {
            return Err(fault("has neither validValues nor a pattern among its arguments"));
        }
        let known = self.table.rules.len();
        for (test, &operator) in tests.iter().flat_map(|test| operators.iter().map(move |operator| (test, operator))) {
            let before = self.table.rules.len();
            self.add(label.unwrap_or(&name), column, cell_type, test.clone());
            self.table.rules[before..].iter_mut().for_each(|rule| rule.operator = operator);
        }
        for rule in &mut self.table.rules[known..] {
            rule.in_percent = quality.unit.as_deref().is_some_and(|unit| among(unit, "percent %"))
                || quality.rule.as_ref().is_some_and(|rule| rule.ends_with("Percent"));
            rule.severity = match quality.severity.as_deref().map(str::to_lowercase).as_deref() {
                Some("info" | "low") => Severity::Info,
                Some("warning" | "warn" | "medium") => Severity::Warn,
                _ => Severity::Stop,
            };
        }
        Ok(())
    }

    /// `is_sure` is false below an object that may itself be missing.
    fn properties(
        &mut self,
        parent: &Element,
        prefix: &str,
        is_sure: bool,
        inherited: &BTreeMap<String, String>,
    ) -> Result<(), String> {
        let listed = parent.logical_type_options.as_ref().map_or(&[][..], |options| &options.required);
        for element in parent.properties.iter().flatten() {
            let name = format!("{prefix}{}", element.name);
            let is_required =
                element.required == Some(true) || element.primary_key == Some(true) || listed.contains(&element.name);
            let logical = self.word(Some(&name), "logicalType", element.logical_type.as_deref())?;
            if is_required && !is_sure {
                self.skip(Some(&name), "required", "the object around it may be missing");
            }
            if element.properties.is_some() && logical != Some(Logical::Array) {
                self.properties(element, &format!("{name}."), is_sure && is_required, inherited)?;
                continue;
            }
            let field = field(name.clone(), element, logical, inherited);
            let mut cell_type = CellType { logical: field.logical, date_format: None };
            let java = field.format.as_deref().filter(|_| cell_type.is_temporal());
            cell_type.date_format = java.and_then(DateFormat::of_java);
            if let Some(java) = java.filter(|_| cell_type.date_format.is_none()) {
                self.skip(Some(&name), &format!("the date format {java}"), "one of its letters is unknown");
            }
            let has_type = field.logical.is_some_and(|logical| logical != Logical::Object);
            if logical == Some(Logical::Object) {
                self.skip(Some(&name), "the logicalType object", NOT_CHECKED);
            }
            self.table.fields.push(field);
            self.table.names_by_id.extend(element.id.clone().map(|id| (id, name.clone())));
            let is_unique = element.unique == Some(true);
            for (applies, rule, test) in [
                (has_type, "logicalType", Test::Type),
                (is_required && is_sure, "required", Test::Required),
                (is_unique, "unique", Test::Unique(vec![name.clone()])),
            ] {
                if applies {
                    self.add(rule, Some(&name), &cell_type, test);
                }
            }
            if self.is_later {
                self.allowed_values(&name, &cell_type, &element.allowed);
            }
            element.logical_type_options.iter().try_for_each(|options| self.options(&name, &cell_type, options))?;
            element.quality.iter().flatten().try_for_each(|quality| self.quality(Some(&name), &cell_type, quality))?;
        }
        Ok(())
    }
}

fn table(text: &str, document: &Document, at: usize, inherited: &BTreeMap<String, String>) -> Result<Table, String> {
    let (tables, is_later) = (document.schema.as_deref().unwrap_or_default(), document.api_version.is_later);
    let element = &tables[at];
    let mut compiler = Compiler {
        text,
        is_later,
        table: Table {
            id: element.id.clone(),
            name: element.name.clone(),
            physical_name: element.physical_name.clone(),
            relationships: relationships(element, None, tables),
            skipped: unenforced::keys(&document.whole["schema"][at], None, is_later),
            ..Table::default()
        },
    };
    let inherited: BTreeMap<String, String> =
        inherited.clone().into_iter().chain(customs(element.custom_properties.as_ref())).collect();
    compiler.properties(element, "", true, &inherited)?;
    let key: Vec<&Element> =
        element.properties.iter().flatten().filter(|property| property.primary_key == Some(true)).collect();
    let is_unique_anyway = key.len() == 1 && key[0].unique == Some(true);
    if !key.is_empty() && !is_unique_anyway {
        let test = Test::Unique(key.iter().map(|part| part.name.clone()).collect());
        compiler.add("primaryKey", Some(key[0].name.as_str()).filter(|_| key.len() == 1), &CellType::default(), test);
    }
    element.quality.iter().flatten().try_for_each(|quality| compiler.quality(None, &CellType::default(), quality))?;
    Ok(compiler.table)
}

fn owner(team: &Value, customs: &BTreeMap<String, String>) -> Option<String> {
    // A team is an array of members in 3.0, and an object with members in 3.1.
    let members = team.as_array().or_else(|| team["members"].as_array()).into_iter().flatten();
    let mut owners = members
        .filter(|member| text_of(&member["role"]).to_lowercase().contains("owner") && member["dateOut"].is_null());
    let named = owners.next().and_then(|member| member["name"].as_str().or(member["username"].as_str()));
    first_of(customs, "owner").or_else(|| named.or(team["name"].as_str()).map(str::to_owned))
}

pub fn compile(text: &str) -> Result<Contract, String> {
    let document = Document::parse(text)?;
    let customs = customs(document.custom_properties.as_ref());
    let levels = service::levels(&document, text)?;
    let notice = first_of(&customs, "noticedays noticeperioddays noticeperiod");
    let tables = (0..document.schema.as_ref().map_or(0, Vec::len)).map(|at| table(text, &document, at, &customs));
    let mut contract = Contract {
        text: Default::default(),
        version: document.version.clone(),
        owner: owner(&document.team, &customs),
        notice_days: notice.and_then(|notice| Period::parse(&notice, None)).map(|notice| notice.nominal().num_days()),
        tables: tables.collect::<Result<_, _>>()?,
    };
    // A contract without a schema may still have service levels.
    contract.tables.extend(contract.tables.is_empty().then(Table::default));
    contract.assign(&levels);
    Ok(contract)
}
