//! `semdrift coverage`.

use serde_json::json;

use super::console::{Console, Exit};
use crate::{
    app::FeedCoverage,
    detect::coverage::{BlindSpot, Check},
    model::{
        Kind, Result,
        wording::{counted, number, percent},
    },
    render::{
        baseline::blind_spot,
        shell_word,
        terminal::{Table, Tone},
    },
};

/// The kinds that a column is tried for, each with its heading.
const HEADINGS: [(Kind, &str); 6] = [
    (Kind::NullRate, ">nulls"),
    (Kind::CategoryRecoded, ">recode"),
    (Kind::CategoryAppeared, ">new code"),
    (Kind::ScaleChanged, ">factor"),
    (Kind::Placeholder, ">placeholder"),
    (Kind::Unparseable, ">unparseable"),
];
/// A blind spot names this many of its columns, to stay on one line.
const COLUMNS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    /// [default: the one that was approved last]
    #[arg(long, value_name = "I")]
    instance: Option<String>,
}

fn size(kind: Kind, size: f64) -> String {
    if kind == Kind::ScaleChanged { format!("x {}", number(size)) } else { percent(size) }
}

fn smallest(check: &Check) -> String {
    check.smallest.map_or_else(|| "blind".to_owned(), |smallest| size(check.kind, smallest))
}

/// The line that an approval prints.
pub fn blind_spots_text(spots: &[BlindSpot]) -> Option<String> {
    let spelled = |spot| blind_spot(spot, COLUMNS_SHOWN);
    (!spots.is_empty())
        .then(|| format!("Blind spots in one load: {}.", spots.iter().map(spelled).collect::<Vec<_>>().join("; ")))
}

fn text(FeedCoverage { feed, instance, coverage }: &FeedCoverage) -> String {
    let title = Tone::Strong.on(&instance.iter().fold(feed.clone(), |feed, instance| format!("{feed}/{instance}")));
    if coverage.loads_tried == 0 {
        return format!("{title}\nThe baseline needs two loads with rows to be tried. Approve more loads.\n");
    }
    let headings: Vec<&str> = ["column", "role"].into_iter().chain(HEADINGS.map(|heading| heading.1)).collect();
    let mut table = Table::new(&headings);
    for column in &coverage.columns {
        let checks = HEADINGS.map(|(kind, _)| column.checks.iter().find(|check| check.kind == kind));
        let cells = checks.map(|check| check.map(smallest).unwrap_or_default());
        table.row([column.column.clone(), column.role.to_string()].into_iter().chain(cells));
        for (at, _) in (2..).zip(checks).filter(|(_, check)| check.is_some_and(|check| check.smallest.is_none())) {
            table.tone(at, Tone::Wary);
        }
    }
    let volume: Vec<String> = coverage.checks.iter().map(smallest).collect();
    format!(
        "{title}\nThe smallest fault that one load shows, as a share of its new rows or a factor. Tried on {}.\n\n{table}\nMissing rows, by their count alone: {}\n",
        counted(coverage.loads_tried, "approved load"),
        volume.concat()
    )
}

pub fn run(Arguments { feed, instance }: &Arguments, console: &Console) -> Result<Exit> {
    match console.app()?.coverage(feed, instance.as_deref())? {
        Some(coverage) => console.print(&coverage, || text(&coverage)).map(|()| Exit::Fine),
        None => {
            let advice = console.next_step(&format!("baseline approve {} --by NAME", shell_word(feed)));
            let nothing = json!({"feed": feed, "instance": instance, "loads_tried": 0, "checks": [], "columns": []});
            console.print(&nothing, || format!("There is no baseline yet.\n{advice}")).map(|()| Exit::NoBaseline)
        }
    }
}
