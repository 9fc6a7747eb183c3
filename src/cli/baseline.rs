//! `semdrift baseline`.

use serde_json::json;

use super::console::{Console, Exit, person, send_waiting};
use crate::{
    app::{Approval, Context, Desk, Scope, post_alerts},
    model::{
        Result, Stamp,
        wording::{clipped, counted, list, number, value},
    },
    reference::Learned,
    render::{
        profile::kept,
        shell_word,
        terminal::{Table, Tone},
    },
    store::Version,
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

fn approval_text(feed: &str, by: &str, approval: &Approval) -> String {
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
        lines.push((Tone::Wary, format!("  These loads contain a change, on {}: {}", change.date, change.message)));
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
    lines.iter().map(|(tone, line)| tone.on(line) + "\n").collect()
}

fn baseline_text(versions: &[&Version], learned: &Learned) -> String {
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
        let range = column.min.zip(column.max).map(|(min, max)| format!("{} to {}", number(min), number(max)));
        let normal = column
            .codes
            .as_ref()
            .map(|codes| list(codes.iter().map(|code| clipped(&value(code), 30)), 12))
            .or(range)
            .unwrap_or_default();
        let nulls = if column.nullable { "some" } else { "never" }.to_owned();
        columns.row([
            column.name.clone(),
            column.column_type.to_string(),
            column.role.to_string(),
            nulls,
            kept(column.withheld).to_owned(),
            normal,
        ]);
    }
    let key =
        if learned.key.is_empty() { "no key".to_owned() } else { format!("the key is {}", learned.key.join(" and ")) };
    let witnesses = learned.relations.iter().map(ToString::to_string);
    let witnesses = if learned.relations.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", Tone::Plain.on(&format!("Witnesses: {}.", list(witnesses, 12))))
    };
    format!(
        "{}\n\n{history}\n{columns}{witnesses}",
        Tone::Plain.on(&format!("{}; {}; {key}.", counted(learned.loads, "approved load"), learned.mode))
    )
}

fn show(context: Context<'_>, feed: &str, only: Option<&str>, console: &Console) -> Result<Exit> {
    let desk = Desk::open(context, context.config.feed(feed)?)?;
    only.into_iter().try_for_each(|instance| desk.known_instance(instance))?;
    let (versions, mut baselines, mut text) = (context.store.versions(feed)?, Vec::new(), String::new());
    for instance in desk.ledger.loads.keys().filter(|instance| only.is_none_or(|only| only == *instance)) {
        let Some(mut learned) = desk.normal(instance)?.map(|normal| normal.learned) else { continue };
        learned.mode = desk.feed.rules.mode.unwrap_or(learned.mode);
        for column in &mut learned.columns {
            let rules = desk.feed.rules.columns.get(&column.name);
            column.role = rules.and_then(|rules| rules.role).unwrap_or(column.role);
            // The store is purged by the next command that writes; this one shows nothing meanwhile.
            if rules.is_some_and(|rules| rules.personal == Some(true)) {
                column.withhold();
            }
        }
        let own: Vec<&Version> = versions.iter().filter(|version| version.instance == *instance).collect();
        let like = desk.feed.likes.get(instance).filter(|_| desk.ledger.latest_baseline(instance).is_none());
        let title = format!("{feed} {instance}{}", like.map(|like| format!(", like {like}")).unwrap_or_default());
        text += &format!(
            "{}{}\n{}",
            if text.is_empty() { "" } else { "\n" },
            Tone::Strong.on(title.trim()),
            baseline_text(&own, &learned)
        );
        baselines.push(json!({
            "instance": Some(instance).filter(|instance| !instance.is_empty()), "like": like, "versions": own, "loads": learned.loads, "mode": learned.mode,
            "key": learned.key, "columns": learned.columns, "relations": learned.relations.iter().map(ToString::to_string).collect::<Vec<_>>(),
        }));
    }
    if baselines.is_empty() {
        text = format!(
            "There is no baseline yet.\n{}",
            console.next_step(&format!("baseline approve {} --by NAME", shell_word(feed)))
        );
    }
    console.print(&json!({"feed": feed, "baselines": baselines}), || text)?;
    Ok(if baselines.is_empty() { Exit::NoBaseline } else { Exit::Fine })
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    console.with_store(|context| match command {
        Command::Show { feed, instance } => show(context, &feed, instance.as_deref(), console),
        Command::Approve { feed, by, from, to, instance } => {
            let mut desk = Desk::open(context, context.config.feed(&feed)?)?;
            desk.purge()?;
            let (approvals, news) = desk.approve(&by, &Scope { from, to, instance })?;
            post_alerts(&desk, false)?;
            send_waiting(context);
            let found: std::collections::BTreeSet<i64> =
                news.findings.iter().filter_map(|news| news.2.change).collect();
            console.print(&json!({"feed": feed, "by": by, "baselines": approvals, "new_changes": found}), || {
                let text: String = approvals.iter().map(|approval| approval_text(&feed, &by, approval)).collect();
                match found.len() {
                    0 => text + &console.next_step(&format!("baseline show {}", shell_word(&feed))),
                    changes => format!(
                        "{text}The later loads show {}.\n{}",
                        counted(changes, "change"),
                        console.next_step(&format!("changes list --feed {}", shell_word(&feed)))
                    ),
                }
            })?;
            Ok(Exit::Fine)
        }
    })
}
