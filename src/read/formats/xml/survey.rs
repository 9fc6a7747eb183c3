//! Finding the element of an XML document that is its row.

use std::io::Read;

use super::events::{self, Handler, Next};
use crate::{
    model::wording::among,
    read::{
        fault::Fault,
        formats::records::{self, DECISIVE_BYTES, Paths, Repeated},
        settings::ReadSettings,
    },
};

/// An element with one of these names is a row even where it stands alone.
const ROW_NAMES: &str = "row record entry item transaction";
/// The messages of ISO 20022 with a bank's entries, and the element that holds these: camt.053, 052 and 054.
const STATEMENTS: [&str; 3] = ["BkToCstmrStmt.Stmt", "BkToCstmrAcctRpt.Rpt", "BkToCstmrDbtCdtNtfctn.Ntfctn"];

#[derive(Default)]
struct Siblings {
    /// The number of the element that the latest one stood in.
    parent: u64,
    repeats: bool,
}

struct Open {
    at: Option<usize>,
    number: u64,
    values_before: u64,
    bytes_before: u64,
}

#[derive(Default)]
pub struct Survey {
    paths: Paths<Siblings>,
    open: Vec<Open>,
    elements: u64,
    values: u64,
    bytes: u64,
    /// The path that the settings or the feed's earlier loads name.
    wanted: Option<String>,
    is_set: bool,
}

fn is_or_ends_in(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

impl Survey {
    /// Counts the innermost open element, and gives its path's position.
    fn count(&mut self) -> Option<usize> {
        let open = self.open.pop()?;
        let found = &mut self.paths.found[open.at?].0;
        found.records += 1;
        found.values += self.values - open.values_before;
        found.bytes += self.bytes - open.bytes_before;
        open.at
    }
}

impl Handler for Survey {
    fn open(&mut self, path: &str) -> Result<(), Fault> {
        let (at, parent) = (self.paths.position(path), self.open.last().map_or(0, |parent| parent.number));
        if let Some(siblings) = at.map(|at| &mut self.paths.found[at].1) {
            siblings.repeats |= std::mem::replace(&mut siblings.parent, parent) == parent && parent > 0;
        }
        self.elements += 1;
        self.open.push(Open { at, number: self.elements, values_before: self.values, bytes_before: self.bytes });
        Ok(())
    }

    fn attribute(&mut self, path: &str, name: &str, _: &str) -> Result<(), Fault> {
        self.paths.position(&format!("{path}.{name}"));
        self.values += 1;
        Ok(())
    }

    fn close(&mut self, path: &str, text: &str, has_more: bool, bytes: u64) -> Result<Next, Fault> {
        (self.values, self.bytes) = (self.values + u64::from(!has_more || !text.is_empty()), bytes);
        let Some((found, siblings)) = self.count().map(|at| &self.paths.found[at]) else { return Ok(Next::GoOn) };
        let is_wanted = self.wanted.as_ref().is_some_and(|wanted| is_or_ends_in(path, wanted));
        let is_decisive =
            !self.is_set && siblings.repeats && found.bytes > DECISIVE_BYTES && !found.is_about_the_answer();
        Ok(if is_wanted || is_decisive { Next::Stop } else { Next::GoOn })
    }

    fn is_in_row(&self) -> bool {
        false
    }
}

/// An `order` in `orders` or in an `OrderList` is one of several, even on a day that has only one.
fn is_one_of_many(found: &Repeated) -> bool {
    let (name, parent) =
        (found.name().to_lowercase(), found.path.rsplit('.').nth(1).unwrap_or_default().to_lowercase());
    let stem = name.strip_suffix('y').unwrap_or(&name);
    let is_in_plural =
        parent.strip_prefix(stem).is_some_and(|rest| among(rest, "s es ies list ylist _list y_list set"));
    found.values >= 2 && !parent.is_empty() && (is_in_plural || among(&name, ROW_NAMES))
}

impl Survey {
    /// Damage ends the survey, and is given beside it.
    pub fn of(stream: impl Read, settings: &ReadSettings) -> (Self, Result<(), Fault>) {
        let wanted = settings.records.as_deref().map(records::spelled).or(settings.usual.records.clone());
        let mut survey = Self { wanted, is_set: settings.records.is_some(), ..Self::default() };
        let outcome = events::walk(stream, &mut survey);
        while !survey.open.is_empty() {
            survey.count();
        }
        (survey, outcome)
    }

    /// The path of the rows, and any doubt about it. On a day without rows, it is a path that the document lacks.
    pub fn choose(&self, settings: &ReadSettings) -> Result<(String, Option<String>), Fault> {
        let elements = || self.paths.found.iter().filter(|found| found.0.records > 0);
        let candidates: Vec<&Repeated> = elements()
            .filter(|(found, siblings)| siblings.repeats || is_one_of_many(found))
            .map(|found| &found.0)
            .collect();
        let all: Vec<&Repeated> = elements().map(|found| &found.0).collect();
        if let Some(found) = self.wanted.as_ref().and_then(|wanted| records::named(&all, wanted)) {
            return Ok((found.path.clone(), None));
        }
        let guess = records::likeliest(&candidates, |found| (found.values, found.records));
        let has_usual_columns = |found: &Repeated| {
            settings.usual.names.iter().any(|name| self.paths.has(&format!("{}.{name}", found.path)))
        };
        let statement = all.iter().find(|found| STATEMENTS.iter().any(|end| is_or_ends_in(&found.path, end)));
        let has_place = |path: &&String| path.rsplit_once('.').is_some_and(|(parent, _)| self.paths.has(parent));
        let usual = settings.usual.records.as_ref().filter(has_place).filter(|_| !guess.is_some_and(has_usual_columns));
        let known = usual.cloned().or(statement.map(|statement| format!("{}.Ntry", statement.path)));
        match (known, &settings.records, guess) {
            (Some(path), setting, _)
                if setting.as_ref().is_none_or(|setting| is_or_ends_in(&path, &records::spelled(setting))) =>
            {
                Ok((path, None))
            }
            (_, Some(setting), _) => Err(records::not_found(setting, &candidates)),
            _ if self.paths.has("Workbook.Worksheet.Table") => {
                Err(Fault::content("it is a workbook in the XML of Excel 2003; ask for xlsx or CSV"))
            }
            (_, _, Some(found)) => Ok((found.path.clone(), records::doubt(&candidates, found))),
            _ => Err(Fault::content(
                "no element of the XML repeats, as in an error page; if it is a table, name its row in read.records",
            )),
        }
    }
}
