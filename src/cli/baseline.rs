//! `semdrift baseline`.

use serde_json::json;

use super::{
    console::{Console, Exit, person},
    coverage::blind_spots_text,
};
use crate::{
    app::{Approval, Approved, CurrentBaseline, LoadRange},
    model::{
        Result, Stamp,
        wording::{counted, list},
    },
    render::{
        baseline::normal,
        profile::kept,
        shell_word,
        terminal::{Table, Tone},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Approve recorded loads as normal; later loads are judged again
    Approve {
        feed: String,
        /// Who approves
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: String,
        /// The first load [default: the earliest]
        #[arg(long, value_name = "D")]
        from: Option<Stamp>,
        /// The last load [default: the latest]
        #[arg(long, value_name = "D")]
        to: Option<Stamp>,
        /// [default: every instance]
        #[arg(long, value_name = "I")]
        instance: Option<String>,
    },
    /// Show versions, approvers, shape, roles, code lists and ranges
    Show {
        feed: String,
        /// [default: every instance]
        #[arg(long, value_name = "I")]
        instance: Option<String>,
    },
}

pub fn approval_text(feed: &str, by: &str, approval: &Approval) -> String {
    let place = approval.instance.as_ref().map_or_else(|| feed.to_owned(), |instance| format!("{feed}/{instance}"));
    let mut lines = vec![match (approval.version, approval.from, approval.to) {
        (Some(version), Some(from), Some(to)) => (
            Tone::Good,
            format!("Approved {} of {place}, {from} to {to}, as version {version}.", counted(approval.loads, "load")),
        ),
        _ => (Tone::Wary, format!("No load of {place} is fit to be approved.")),
    }];
    lines.extend(
        approval.left_out.iter().map(|load| (Tone::Plain, format!("  left out {}: {}", load.date, load.reason))),
    );
    if let Some(change) = &approval.contains_change {
        let instance = approval
            .instance
            .as_ref()
            .map(|instance| format!(" --instance {}", shell_word(instance)))
            .unwrap_or_default();
        lines.push((Tone::Wary, format!("  These loads contain a change, on {}: {}", change.date, change.sentence)));
        lines.push((
            Tone::Plain,
            format!(
                "  To have it counted: semdrift baseline approve {} --by {}{instance} --to {}",
                shell_word(feed),
                shell_word(by),
                change.suggested_to
            ),
        ));
    }
    if let Some(spots) = blind_spots_text(&approval.blind_spots) {
        lines.push((Tone::Plain, format!("  {spots}")));
        lines.push((Tone::Faint, format!("  For every column and size: semdrift coverage {}", shell_word(feed))));
    }
    lines.iter().map(|(tone, line)| tone.on(line) + "\n").collect()
}

fn baseline_text(CurrentBaseline { versions, learned, .. }: &CurrentBaseline) -> String {
    let mut history = Table::new(&[">version", "by", "at", "how"]);
    for version in versions {
        let how = version.change.map_or_else(|| "approved".to_owned(), |change| format!("accepted change {change}"));
        history.row([
            version.version.to_string(),
            version.by.clone(),
            version.at.format("%Y-%m-%d %H:%M UTC").to_string(),
            how,
        ]);
    }
    let mut columns = Table::new(&["column", "type", "role", "nulls", "values", "codes or range"]);
    for column in &learned.columns {
        let nulls = if column.nullable { "some" } else { "never" }.to_owned();
        columns.row([
            column.name.clone(),
            column.column_type.to_string(),
            column.role.to_string(),
            nulls,
            kept(column.withheld).to_owned(),
            normal(column).unwrap_or_default(),
        ]);
    }
    let key =
        if learned.key.is_empty() { "no key".to_owned() } else { format!("the key is {}", learned.key.join(" and ")) };
    let paragraph = |title: &str, items: Vec<String>| match list(items, 12) {
        listed if listed.is_empty() => listed,
        listed => format!("\n{}\n", Tone::Plain.on(&format!("{title}: {listed}."))),
    };
    let witnesses = paragraph("Witnesses", learned.relations.iter().map(ToString::to_string).collect());
    let controls = paragraph("Control totals", learned.controls.described());
    let mode = learned.event_time.iter().fold(learned.mode.to_string(), |mode, column| format!("{mode}, by {column}"));
    format!(
        "{}\n\n{history}\n{columns}{witnesses}{controls}",
        Tone::Plain.on(&format!("{}; {mode}; {key}.", counted(learned.loads, "approved load")))
    )
}

fn show(feed: &str, baselines: &[CurrentBaseline], console: &Console) -> Result<Exit> {
    let as_json = |CurrentBaseline { instance, like, versions, learned }: &CurrentBaseline| {
        let relations: Vec<String> = learned.relations.iter().map(ToString::to_string).collect();
        json!({
            "instance": instance, "like": like, "versions": versions, "loads": learned.loads, "mode": learned.mode,
            "event_time": learned.event_time, "key": learned.key, "columns": learned.columns, "relations": relations,
            "control_totals": learned.controls.described(),
        })
    };
    let as_text = |baseline: &CurrentBaseline| {
        let like = baseline.like.as_ref().map(|like| format!(", like {like}")).unwrap_or_default();
        let title = format!("{feed} {}{like}", baseline.instance.as_deref().unwrap_or(""));
        format!("{}\n{}", Tone::Strong.on(title.trim()), baseline_text(baseline))
    };
    console.print(&json!({"feed": feed, "baselines": baselines.iter().map(as_json).collect::<Vec<_>>()}), || {
        if baselines.is_empty() {
            let advice = console.next_step(&format!("baseline approve {} --by NAME", shell_word(feed)));
            return format!("There is no baseline yet.\n{advice}");
        }
        baselines.iter().map(as_text).collect::<Vec<_>>().join("\n")
    })?;
    Ok(if baselines.is_empty() { Exit::NoBaseline } else { Exit::Fine })
}

fn approved_text(Approved { feed, by, baselines, new_changes }: &Approved, console: &Console) -> String {
    let text: String = baselines.iter().map(|approval| approval_text(feed, by, approval)).collect();
    match new_changes.len() {
        0 => text + &console.next_step(&format!("baseline show {}", shell_word(feed))),
        changes => format!(
            "{text}The later loads show {}.\n{}",
            counted(changes, "change"),
            console.next_step(&format!("changes list --feed {}", shell_word(feed)))
        ),
    }
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    match command {
        Command::Show { feed, instance } => show(&feed, &app.baselines(&feed, instance.as_deref())?, console),
        Command::Approve { feed, by, from, to, instance } => {
            let approved = app.approve_baseline(&feed, &by, &LoadRange { from, to, instance })?;
            console.print(&approved, || approved_text(&approved, console)).map(|()| Exit::Fine)
        }
    }
}
