//! `semdrift readers`.

use super::console::{Console, Exit};
use crate::{
    model::Result,
    render::{self, shell_word},
};

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    /// Show this column's readers, with the literals that each compares it with
    #[arg(long, value_name = "C")]
    column: Option<String>,
}

pub fn run(Arguments { feed, column }: &Arguments, console: &Console) -> Result<Exit> {
    let readers = console.app()?.readers(feed, column.as_deref())?;
    readers.errors.iter().for_each(|error| tracing::error!("{error}"));
    let most_read = readers.columns.iter().max_by_key(|column| column.readers.len()).filter(|_| column.is_none());
    if most_read.is_some_and(|column| column.readers.is_empty())
        && readers.errors.is_empty()
        && readers.unparsed.is_empty()
    {
        tracing::warn!(
            "no query reads {}; if they know the feed by another name, set its `table`",
            readers.tables.join(" or ")
        );
    }
    let next = most_read.filter(|column| !column.readers.is_empty());
    let next = next.map(|column| {
        console.next_step(&format!("readers {} --column {}", shell_word(feed), shell_word(&column.column)))
    });
    console.print(&readers, || render::readers::listing(&readers) + &next.unwrap_or_default())?;
    Ok(if readers.errors.is_empty() { Exit::Fine } else { Exit::Failed })
}
