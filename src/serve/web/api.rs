//! `/api/v1`. `openapi.json` beside this file describes it, and a test holds the two together.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, Uri, request::Parts},
    routing::{get, post},
};
use serde_json::json;

use super::{
    Lane, Web,
    access::{Caller, text_of},
    asked::{self, require_feed},
    reply::{self, Refusal, Reply},
    upload,
};
use crate::{
    app::{App, ChangeFilter, LoadRange, ScorecardQuery, StatusQuery, Visit},
    model::{Error, Parameters, Result, UserRole},
    render,
};

const DESCRIPTION: &str = include_str!("openapi.json");
pub const CSV: &str = "text/csv; charset=utf-8";

pub fn routes() -> Router<Arc<Web>> {
    Router::new()
        .route("/openapi.json", get(async || reply::typed("application/json", DESCRIPTION)))
        .route("/status", get(status))
        .route("/changes", get(changes))
        .route("/changes/{id}", get(change))
        .route("/changes/{id}/reviews", post(review))
        .route("/scorecard", get(scorecard))
        .route("/notices", post(notice))
        .route("/feeds/{feed}/contract", get(contract))
        .route("/feeds/{feed}/baseline", post(baseline))
        .route("/feeds/{feed}/settings", get(settings))
        .route("/feeds/{feed}/loads", post(upload::load))
}

/// `json`, or else one of `others`.
fn format<'a>(asked: &'a Parameters, others: &[&str]) -> Result<&'a str> {
    let format = asked.text("format").unwrap_or("json");
    let is_known = format == "json" || others.contains(&format);
    is_known
        .then_some(format)
        .ok_or_else(|| Error::invalid(format!("format is one of {}", [&["json"], others].concat().join(", "))))
}

/// `known` are the names that the query may have.
async fn look(
    web: Arc<Web>,
    uri: Uri,
    known: &[&str],
    job: impl FnOnce(&App, &Parameters) -> Reply + Send + 'static,
) -> Reply {
    let asked = asked::query(&uri);
    asked.only(&[known, &["format"]].concat())?.each_once()?;
    if !known.contains(&"format") {
        format(&asked, &[])?;
    }
    web.work(Lane::Looking, move |web| job(&web.current.fresh_app().remembering(Visit::exact(&web.memory)), &asked))
        .await
}

pub fn require_writer(caller: &Caller, role: UserRole, headers: &HeaderMap) -> Reply<()> {
    caller.require(role)?;
    let refusal = |_| Refusal::forbidden("what records something needs the header `Authorization: Bearer TOKEN`");
    caller.require_own_request(text_of(headers, "x-csrf-token")).map_err(refusal)
}

/// `job` is given the body and the reviewer's name. A `by` in the body is passed over, since the token says who it is.
async fn decide(
    (web, caller, request, body): (Arc<Web>, Caller, Parts, Body),
    known: &[&str],
    job: impl FnOnce(&App, &Parameters, &str) -> Reply + Send + 'static,
) -> Reply {
    require_writer(&caller, UserRole::Reviewer, &request.headers)?;
    if request.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Error::invalid("this route takes its parameters as a JSON body, and none in the query").into());
    }
    let asked = Parameters::of_json(&asked::body(body).await?)?;
    asked.only(&[known, &["by"]].concat())?;
    web.work(Lane::Deciding, move |web| job(&web.current.fresh_app(), &asked, &caller.visitor.name)).await
}

async fn status(State(web): State<Arc<Web>>, uri: Uri) -> Reply {
    look(web, uri, &["feed", "date", "instance"], |app, asked| {
        let query =
            StatusQuery { feed: asked.text("feed"), date: asked.text("date"), instance: asked.text("instance") };
        reply::json(&app.status(&query)?)
    })
    .await
}

async fn changes(State(web): State<Arc<Web>>, uri: Uri) -> Reply {
    look(web, uri, &["feed", "instance", "kind", "before", "unreviewed", "all", "format"], |app, asked| {
        let is_csv = format(asked, &["csv"])? == "csv";
        let changes = app.changes(&ChangeFilter {
            feed: asked.text("feed"),
            instance: asked.text("instance"),
            kind: asked.optional("kind")?,
            before: asked::day(asked, "before")?,
            only_unreviewed: asked.flag("unreviewed")?,
            with_all: asked.flag("all")?,
        })?;
        match is_csv {
            true => Ok(reply::download("changes.csv", CSV, render::changes::csv(&changes, "id")?)),
            false => reply::json(&json!({"changes": changes})),
        }
    })
    .await
}

async fn change(State(web): State<Arc<Web>>, Path(id): Path<String>, uri: Uri) -> Reply {
    look(web, uri, &[], move |app, _| reply::json(&app.change(asked::change(app, &id)?)?)).await
}

async fn scorecard(State(web): State<Arc<Web>>, uri: Uri) -> Reply {
    look(web, uri, &["quarter", "quarters", "vendor", "as_sent", "format"], |app, asked| {
        let (format, quarters) = (format(asked, &["csv", "html"])?, asked.optional("quarters")?.unwrap_or(1));
        let card =
            app.scorecard(&ScorecardQuery { quarter: asked.text("quarter"), quarters, vendor: asked.text("vendor") })?;
        let name = format!("{}-{}.csv", render::slug(asked.text("vendor").unwrap_or("scorecard")), card.quarter);
        match format {
            _ if asked.flag("as_sent")? => reply::json(&json!({"mailed": app.mailed_scorecards(&card)?})),
            "csv" => Ok(reply::download(&name, CSV, render::scorecard::csv(&card)?)),
            "html" => Ok(reply::html(render::scorecard::html(
                &card,
                &render::scorecard::links_to(app.config().public_url.as_ref()),
            )?)),
            _ => reply::json(&card),
        }
    })
    .await
}

async fn contract(State(web): State<Arc<Web>>, Path(feed): Path<String>, uri: Uri) -> Reply {
    look(web, uri, &["instance", "version"], move |app, asked| {
        require_feed(app, &feed)?;
        let yaml = match asked.text("version") {
            Some(version) => Some(app.contract_document(&feed, version)?),
            None => app.draft_contract(&feed, asked.text("instance"))?,
        };
        let yaml = yaml.ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, format!("feed {feed} has no baseline to draft a contract from"))
        })?;
        reply::json(&render::contract::as_json(&yaml))
    })
    .await
}

async fn settings(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    Path(feed): Path<String>,
    uri: Uri,
) -> Reply {
    caller.require(UserRole::Loader)?;
    let asked = asked::query(&uri);
    asked.only(&["instance", "date"])?.each_once()?;
    let gather = move |web: &Web| {
        let app = web.current.app_for_loads()?.remembering(Visit::exact(&web.memory));
        require_feed(&app, &feed)?;
        reply::json(&app.feed_settings(&feed, asked.text("instance"), asked.text("date"))?)
    };
    web.work(Lane::Loading, gather).await
}

async fn review(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    request: Parts,
    body: Body,
) -> Reply {
    decide((web, caller, request, body), &["review", "note", "waive_until"], move |app, asked, by| {
        let id = asked::change(app, &id)?;
        let review = asked::review(&asked.required::<String>("review")?, asked::day(asked, "waive_until")?, asked, by)?;
        reply::json(&app.review_changes(&[id], &review)?.first())
    })
    .await
}

async fn notice(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    request: Parts,
    body: Body,
) -> Reply {
    let known = ["feed", "column", "columns", "change", "kind", "received", "effective", "ref", "contract"];
    decide((web, caller, request, body), &known, |app, asked, by| {
        if asked.text("contract").is_some() {
            return Err(Error::invalid(
                "the server reads no file that a request names; give the columns in place of contract",
            )
            .into());
        }
        reply::json(&app.add_notice(asked::notice(asked, by)?)?)
    })
    .await
}

async fn baseline(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    Path(feed): Path<String>,
    request: Parts,
    body: Body,
) -> Reply {
    decide((web, caller, request, body), &["from", "to", "instance"], move |app, asked, by| {
        require_feed(app, &feed)?;
        reply::json(&app.approve_baseline(&feed, by, &LoadRange::of(asked)?)?)
    })
    .await
}
