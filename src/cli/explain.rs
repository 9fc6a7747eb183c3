//! `semdrift explain`.

use serde_json::json;

use super::console::{Console, Exit};
use crate::{
    model::{Kind, Result},
    render::terminal::{Table, Tone},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as category_recoded [default: list them all]
    kind: Option<String>,
    /// Print the manual's page of all kinds
    #[arg(long, hide = true)]
    markdown: bool,
}

/// The kinds of one class stand together.
fn by_class() -> Vec<Kind> {
    let mut kinds = Kind::ALL.to_vec();
    kinds.sort_by_key(|kind| kind.class() as usize);
    kinds
}

fn markdown() -> String {
    let mut page = "# Kinds of finding\n\nThis page is what `semdrift explain --markdown` prints. The severity given is the default; \
        [configuration.md](configuration.md) says how to change it.\n".to_owned();
    for kinds in by_class().chunk_by(|a, b| a.class() == b.class()) {
        page += &format!(
            "\n## Class `{}`\n\n| Kind | Severity | Meaning | What to do |\n|---|---|---|---|\n",
            kinds[0].class()
        );
        page.extend(kinds.iter().map(|kind| {
            format!("| `{kind}` | {} | {} | {} |\n", kind.default_severity(), kind.meaning(), kind.advice())
        }));
    }
    page
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let entry = |kind: &Kind| json!({"kind": kind, "class": kind.class(), "severity": kind.default_severity(), "meaning": kind.meaning(), "advice": kind.advice()});
    match arguments.kind.as_deref().map(str::parse::<Kind>).transpose()? {
        Some(kind) => console.print(&entry(&kind), || {
            let about = Tone::Faint.on(&format!("class {}, {} by default", kind.class(), kind.default_severity()));
            format!("{}  {about}\n\n{}\n\n{}\n", Tone::Strong.on(kind.name()), kind.meaning(), kind.advice())
        }),
        None => console.print(&json!({"kinds": Kind::ALL.iter().map(entry).collect::<Vec<_>>()}), || {
            let mut table = Table::new(&["kind", "class", "severity"]);
            for kind in by_class() {
                table
                    .row([kind.to_string(), kind.class().to_string(), kind.default_severity().to_string()])
                    .tone(2, kind.default_severity());
            }
            if arguments.markdown { markdown() } else { table.to_string() }
        }),
    }?;
    Ok(Exit::Fine)
}
