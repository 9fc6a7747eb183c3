//! What a reviewer does in the browser. Each form leads back to a page that says what came of it.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Extension,
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};

use super::{
    Lane, Web,
    access::Caller,
    asked::{self, day, required_day, words},
    pages::{page_or_overview, render},
    reply::{Refusal, Reply},
};
use crate::{
    app::{App, LoadRange, NewChange},
    model::{
        Error, Parameters, Result, UserRole,
        wording::{counted, list},
    },
    render::{
        changes::effect,
        site::{Frame, Refused},
    },
    track::Event,
};

const IDS_SHOWN: usize = 8;

/// It is given the form and the reviewer's name, and says what it did.
type Action = fn(&App, &Parameters, &str) -> Result<String>;

const ACTIONS: [(&str, Action); 11] = [
    ("review", review),
    ("merge", merge),
    ("split", split),
    ("retitle", retitle),
    ("notice", notice),
    ("event", event),
    ("withdraw", withdraw),
    ("add", add),
    ("close", close),
    ("reopen", reopen),
    ("baseline", baseline),
];

pub fn is_action(name: &str) -> bool {
    ACTIONS.iter().any(|action| action.0 == name)
}

/// `no change`, `change 3`, or `changes 3 and 7`.
fn named(ids: &[i64]) -> String {
    let lead = ["no change", "change ", "changes "][ids.len().min(2)];
    format!("{lead}{}", list(ids.iter().map(i64::to_string), IDS_SHOWN))
}

/// Lowest first.
fn chosen(form: &Parameters) -> Result<Vec<i64>> {
    let ids = BTreeSet::from_iter(form.all("change")?);
    if ids.is_empty() { Err(Error::invalid("choose a change first")) } else { Ok(Vec::from_iter(ids)) }
}

fn review(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let word = form.text("review").ok_or_else(|| Error::invalid("choose a decision"))?;
    let waive_until = match word {
        "waived" => day(form, "waive_until")?.filter(|&until| until >= app.config().day_of(app.now())),
        _ => None,
    };
    if word == "waived" && waive_until.is_none() {
        return Err(Error::invalid("give the day until which it is waived, which is today or later"));
    }
    let decision = if word == "waived" { "rejected" } else { word };
    let (ids, review) = (chosen(form)?, asked::review(decision, waive_until, form, by)?);
    Ok(match &app.review_changes(&ids, &review)?[..] {
        [change] => format!("You have {word} change {}. {}", change.id, effect(change, review.decision, waive_until)),
        _ => format!("You have {word} {}.", named(&ids)),
    })
}

fn merge(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let ids = Vec::from_iter(form.optional("into")?.into_iter().chain(chosen(form)?));
    let whole = app.merge_changes(&ids, by)?;
    Ok(format!("You have merged {} into change {}.", named(&ids[1..]), whole.id))
}

fn split(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let ids = Vec::from_iter(app.split_change(form.required("change")?, by)?.iter().map(|change| change.id));
    Ok(format!("The merge is taken back: {} count by themselves again. Each keeps its latest decision.", named(&ids)))
}

fn retitle(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let change = app.retitle_change(form.required("change")?, words(form, "title")?, by)?;
    Ok(format!("Change {} has its new title. What was found stays on record.", change.id))
}

fn notice(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let recorded = app.add_notice(asked::notice(form, by)?)?;
    Ok(format!("Notice {} is on record. It covers {} so far.", recorded.notice.id, named(&recorded.covers)))
}

fn event(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let event = Event {
        id: 0,
        from: required_day(form, "from")?,
        to: required_day(form, "to")?,
        columns: form.all("column")?,
        instance: form.optional("instance")?,
        note: words(form, "note")?,
    };
    let recorded = app.add_event(&form.required::<String>("feed")?, event, by)?;
    Ok(format!("Event {} is on record. It excuses {} so far.", recorded.event.id, named(&recorded.excuses)))
}

fn withdraw(app: &App, form: &Parameters, by: &str) -> Result<String> {
    Ok(match form.optional("notice")? {
        Some(id) => {
            format!("Notice {} is withdrawn, and covers nothing.", app.withdraw_notice(id, by.to_owned())?.notice.id)
        }
        None => format!(
            "Event {} is withdrawn, and excuses nothing.",
            app.withdraw_event(form.required("event")?, by)?.event.id
        ),
    })
}

fn add(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let change = app.add_change(NewChange {
        feed: form.required("feed")?,
        date: required_day(form, "date")?,
        title: words(form, "title")?,
        columns: form.all("column")?,
        instance: form.optional("instance")?,
        by: by.to_owned(),
    })?;
    Ok(format!("It is on record as change {}, and counts as confirmed.", change.id))
}

fn close(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let closed = app.set_closed(&form.required::<String>("feed")?, form.text("instance"), true, by)?;
    Ok(format!(
        "No more loads of {} are expected. Its own page can take that back.",
        closed.instance.unwrap_or(closed.feed)
    ))
}

fn reopen(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let opened = app.set_closed(&form.required::<String>("feed")?, form.text("instance"), false, by)?;
    Ok(format!("Loads of {} are expected again.", opened.instance.unwrap_or(opened.feed)))
}

fn baseline(app: &App, form: &Parameters, by: &str) -> Result<String> {
    let approved = app.approve_baseline(&form.required::<String>("feed")?, by, &LoadRange::of(form)?)?;
    let loads: usize = approved.baselines.iter().map(|approval| approval.loads).sum();
    let found = Some(Vec::from_iter(approved.new_changes)).filter(|ids| !ids.is_empty());
    let found = found.map(|ids| format!(" The later loads show {}.", named(&ids))).unwrap_or_default();
    Ok(format!("You have approved {} as normal.{found}", counted(loads, "load")))
}

pub async fn submit(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    body: Body,
) -> Reply {
    let (_, action) = ACTIONS.into_iter().find(|action| action.0 == name).ok_or_else(Refusal::not_found)?;
    caller.require(UserRole::Reviewer)?;
    let form = Parameters::of_query(&asked::body(body).await?);
    caller.require_own_request(form.text("csrf"))?;
    let act = move |web: &Web| match action(&web.current.fresh_app(), &form, &caller.visitor.name) {
        Ok(done) => {
            web.sessions.leave_message(&caller.visitor.csrf, vec![done]);
            Ok(Redirect::to(page_or_overview(form.text("next").or(form.text("back")))).into_response())
        }
        Err(error) => {
            let Refusal { status, why } = error.into();
            let ticked = form
                .pairs()
                .filter(|pair| ["change", "column"].contains(&pair.0))
                .map(|pair| pair.1.to_owned())
                .collect();
            let entered = form.pairs().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let (here, refused) = (
                page_or_overview(form.text("back")).to_owned(),
                Refused { action: name, why: why.clone(), entered, ticked },
            );
            let page =
                render(web, &Frame { visitor: Some(caller.visitor), here, done: Vec::new(), refused: Some(refused) });
            page.map(|page| (status, page).into_response()).map_err(|_| Refusal { status, why })
        }
    };
    web.work(Lane::Deciding, act).await
}
