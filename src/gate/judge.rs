//! Whether one record may pass. Nothing is coerced: in JSON, `"12"` is not a number.

use hashbrown::HashMap;

use crate::{
    contract::{Logical, Rule, Table, Test},
    profile::{DateOrder, Reading, Spelling, composed},
    read::json::{self, BadRecord, Field, JsonType},
};

/// One column's rules for single records.
struct Checks<'a> {
    name: &'a str,
    rules: Vec<&'a Rule>,
    /// One record cannot show the order of day and month, so where it is not known, either will do.
    readings: [Reading; 2],
}

pub struct RecordJudge<'a> {
    columns: Vec<Checks<'a>>,
    positions: HashMap<&'a str, usize>,
    is_present: Vec<bool>,
}

fn reason(rule: &Rule, column: &str) -> String {
    format!("{column} is not {} ({})", rule.promise(), rule.name)
}

fn fits(json_type: JsonType, logical: Option<Logical>) -> bool {
    match (json_type, logical) {
        (JsonType::Null, _) | (_, None) => true,
        (found, Some(Logical::Integer | Logical::Number)) => found == JsonType::Number,
        (found, Some(Logical::Boolean)) => found == JsonType::Boolean,
        (found, Some(Logical::Array)) => found == JsonType::Array,
        (found, Some(_)) => found == JsonType::String,
    }
}

impl<'a> RecordJudge<'a> {
    /// `spelling_of` gives what is known about a column.
    pub fn new(table: &'a Table, spelling_of: impl Fn(&str) -> Spelling) -> Self {
        let (mut columns, mut positions) = (Vec::new(), HashMap::new());
        for field in &table.fields {
            let is_of_field = |rule: &&Rule| {
                rule.column.as_ref() == Some(&field.name)
                    && rule.is_of_each_row()
                    && !(field.is_unread() && rule.test == Test::Required)
            };
            positions.extend(field.names().map(|name| (name, columns.len())));
            let known = field.names().map(&spelling_of).fold(Spelling::default(), Spelling::or);
            let readings =
                [known, known.or(Spelling { decimal: None, order: Some(DateOrder::DayFirst) })].map(Spelling::reading);
            columns.push(Checks {
                name: &field.name,
                rules: table.rules.iter().filter(is_of_field).collect(),
                readings,
            });
        }
        Self { is_present: vec![false; columns.len()], columns, positions }
    }

    /// Whether a first line could be this feed's header, as opposed to a damaged record.
    pub fn could_be_header(&self, names: &[String]) -> bool {
        if !self.columns.is_empty() {
            return self.positions_of(names).iter().any(Option::is_some);
        }
        !names.iter().any(|name| name.contains("\":")) && !matches!(names, [only] if only.starts_with('{'))
    }

    /// Whether names that could be a header are like nothing else.
    pub fn is_surely_header(&self, names: &[String]) -> bool {
        (names.len() > 1 || !self.columns.is_empty()) && !names.iter().any(|name| name.contains(['{', '}', ']', '"']))
    }

    /// Where a CSV header's names stand among the columns.
    pub fn positions_of(&self, header: &[String]) -> Vec<Option<usize>> {
        // After a byte order mark, the first name still has its quotes.
        let plain =
            |name: &'_ str| name.strip_prefix('\u{feff}').map_or(name, |name| name.trim_matches('"')).trim().to_owned();
        header.iter().map(|name| self.positions.get(&*composed(&plain(name))).copied()).collect()
    }

    /// The reason why a record's cells may not pass. Each cell has its column and, in JSON, its type.
    pub fn fault<'t>(&mut self, cells: impl Iterator<Item = (usize, &'t str, Option<JsonType>)>) -> Option<String> {
        self.is_present.fill(false);
        for (at, text, json_type) in cells {
            self.is_present[at] = true;
            let is_mistyped = |rule: &Rule| {
                rule.test == Test::Type && json_type.is_some_and(|found| !fits(found, rule.cell_type.logical))
            };
            let Checks { name, rules, readings } = &self.columns[at];
            let fails = |rule: &Rule| is_mistyped(rule) || readings.iter().all(|&reading| rule.fails(text, reading));
            if let Some(rule) = rules.iter().find(|rule| fails(rule)) {
                return Some(reason(rule, name));
            }
        }
        let mut absent =
            self.columns.iter().zip(&self.is_present).filter(|(_, is_present)| !**is_present).map(|(column, _)| column);
        absent.find_map(|column| {
            column.rules.iter().find(|rule| rule.fails("", column.readings[0])).map(|rule| reason(rule, column.name))
        })
    }

    pub fn json_fault<'t>(&mut self, line: &'t [u8], fields: &mut Vec<Field<'t>>) -> Option<String> {
        let Ok(text) = simdutf8::basic::from_utf8(line) else { return Some("the record is not UTF-8".to_owned()) };
        match json::flatten_with_objects(text.trim_start_matches('\u{feff}'), fields) {
            Err(BadRecord::NotAnObject) => return Some("the record is not a JSON object".to_owned()),
            Err(BadRecord::TooDeep) => return Some(crate::read::limits::too_deep()),
            Ok(()) => {}
        }
        let positions = std::mem::take(&mut self.positions);
        let cells = fields.iter().filter_map(|field| {
            Some((*positions.get(field.path.as_ref())?, field.text.as_ref(), Some(field.json_type)))
        });
        let fault = self.fault(cells);
        self.positions = positions;
        fault
    }
}
