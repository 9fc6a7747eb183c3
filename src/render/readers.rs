//! A feed's readers, and those that a change hits, in words.

use super::terminal::{Table, Tone};
use crate::{
    model::wording::{clipped, count, counted, list, value},
    readers::{FeedReaders, Hits, Reader, Sort, UNREAD_DAYS, Unparsed},
};

/// A line names this many readers or literals.
const NAMED_IN_LINE: usize = 6;
/// The overview has room for this many readers of a column.
const NAMED_IN_TABLE: usize = 3;
const MAY_BE_MORE: &str = "It may hit queries that could not be read, which `semdrift readers` lists.";
const UNPARSED_SHOWN: usize = 20;

/// `weekly_board (exposure, owner Finance)`.
fn label(reader: &Reader) -> String {
    let kind = reader.kind;
    match (kind, &reader.owner) {
        (Sort::File, _) => reader.name.clone(),
        (Sort::Query, _) => format!("{} ({})", reader.name, reader.at.as_deref().unwrap_or_default()),
        (_, Some(owner)) => format!("{} ({kind}, owner {owner})", reader.name),
        (_, None) => format!("{} ({kind})", reader.name),
    }
}

/// For an alert.
pub fn hit_lines(hits: &Hits) -> Vec<String> {
    let named = |is_inherited: bool| {
        let mut readers = Vec::from_iter(hits.readers.iter().filter(|reader| reader.inherits_filters == is_inherited));
        // An exposure has an owner to tell, so it is not the one to be left out.
        readers.sort_by_key(|reader| reader.kind != Sort::Exposure);
        list(readers.into_iter().map(label), NAMED_IN_LINE)
    };
    let (own, downstream) = (named(false), named(true));
    let possible = list(hits.possible_readers.iter().map(label), NAMED_IN_LINE);
    [
        (!own.is_empty()).then(|| format!("It hits {own}.")),
        (!downstream.is_empty()).then(|| format!("Downstream it hits {downstream}.")),
        (!possible.is_empty()).then(|| format!("It may hit {possible}, whose SQL does not tell.")),
        (hits.readers.len().max(hits.possible_readers.len()) > NAMED_IN_LINE)
            .then(|| "`semdrift changes show` lists them all.".to_owned()),
        (hits.unknown_readers > 0).then(|| MAY_BE_MORE.to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// For `changes show`.
pub fn hit_tables(hits: &Hits) -> String {
    let headed = [
        ("It hits:", &hits.readers),
        ("It may hit these, whose SQL does not tell, as where a parameter gives the codes:", &hits.possible_readers),
    ];
    let tables = headed.into_iter().filter(|(_, readers)| !readers.is_empty());
    let tables = tables.map(|(heading, readers)| format!("\n{heading}\n{}", table(readers)));
    tables.chain((hits.unknown_readers > 0).then(|| format!("\n{MAY_BE_MORE}\n"))).collect()
}

fn table(readers: &[Reader]) -> Table {
    let mut table = Table::new(&["reader", "filters on", "through", "last read"]);
    for reader in readers {
        let filters = list(reader.filters_on.iter().map(|text| value(&clipped(text, 30)).into_owned()), NAMED_IN_LINE);
        let filters = match reader.closed_list {
            true if filters.is_empty() => "a closed list".to_owned(),
            true => format!("only {filters}"),
            false => filters,
        };
        let last_read = reader.last_read.map(|day| day.to_string()).unwrap_or_default();
        table.row([label(reader), filters, reader.via.clone().unwrap_or_default(), last_read]);
    }
    table
}

fn unparsed(statements: &[Unparsed]) -> String {
    let mut table = Table::new(&["unparsed", ">times", "names the table", "why"]);
    for Unparsed { at, why, times, names_table } in statements.iter().take(UNPARSED_SHOWN) {
        table.row([at.clone(), count(*times), if *names_table { "yes" } else { "no" }.to_owned(), why.clone()]);
    }
    let more = statements.len().saturating_sub(UNPARSED_SHOWN);
    let more = if more > 0 { format!("And {more} more, which --format json lists.\n") } else { String::new() };
    format!("{table}{more}")
}

/// Which columns nobody reads, or why that cannot be told.
fn advice(readers: &FeedReaders) -> Option<String> {
    let suggested = readers.columns.iter().filter(|column| column.suggest.is_some());
    let suggested: Vec<String> = suggested.map(|column| serde_json::json!(column.column).to_string()).collect();
    Some(if readers.unparsed.iter().any(|statement| statement.names_table) || !readers.errors.is_empty() {
        "Something that may read the table was not understood, so any column may have more readers.".to_owned()
    } else if !suggested.is_empty() {
        format!(
            "Nothing has read these in {UNREAD_DAYS} days of logs. To have a drop only log, add them to the feed's settings:\n  unread = [{}]",
            suggested.join(", ")
        )
    } else if readers.days_logged < UNREAD_DAYS && readers.columns.iter().any(|column| column.readers.is_empty()) {
        format!(
            "It takes {UNREAD_DAYS} days of query logs to tell that nobody reads a column, and these cover {}.",
            counted(readers.days_logged, "day")
        )
    } else {
        return None;
    })
}

pub fn listing(readers: &FeedReaders) -> String {
    let mut parts = vec![format!(
        "{}\n",
        Tone::Strong.on(&format!("{}, read as {}", readers.feed, list(&readers.tables, NAMED_IN_LINE)))
    )];
    if let [only] = &readers.columns[..] {
        parts.push(match only.readers.is_empty() {
            true => format!("{}\n", Tone::Plain.on(&format!("No reader of {} was found.", only.column))),
            false => table(&only.readers).to_string(),
        });
    } else {
        let mut table = Table::new(&["column", ">readers", "last read", "read by"]);
        for column in &readers.columns {
            let last_read = column.last_read.map(|day| day.to_string()).unwrap_or_default();
            let names = list(column.readers.iter().map(|reader| &reader.name), NAMED_IN_TABLE);
            table.row([column.column.clone(), count(column.readers.len() as u64), last_read, names]);
        }
        parts.push(table.to_string());
    }
    parts.extend((!readers.unparsed.is_empty()).then(|| unparsed(&readers.unparsed)));
    parts.extend(advice(readers).map(|advice| advice.lines().map(|line| Tone::Plain.on(line) + "\n").collect()));
    parts.join("\n")
}
