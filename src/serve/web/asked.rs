//! What a request asks for. A form and the API say it in the same words, which are the command's flags.

use std::time::Duration;

use axum::{
    body::{Body, Bytes},
    http::{StatusCode, Uri},
};
use chrono::NaiveDate;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::reply::{Refusal, Reply};
use crate::{
    app::{App, NewNotice, NewReview},
    model::{Error, Parameters, Result, Stamp},
    track::Decision,
};

/// No form or JSON body is larger, or takes longer.
const MOST_BODY_BYTES: usize = 256 << 10;
const BODY_TIME: Duration = Duration::from_secs(30);

pub fn query(uri: &Uri) -> Parameters {
    Parameters::of_query(uri.query().unwrap_or_default().as_bytes())
}

pub fn cut_off() -> Refusal {
    Refusal::new(
        StatusCode::REQUEST_TIMEOUT,
        "the request's body did not come whole and in time, so nothing was recorded",
    )
}

pub async fn body(body: Body) -> Reply<Bytes> {
    let too_large = || {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} KiB", MOST_BODY_BYTES >> 10))
    };
    if hyper::body::Body::size_hint(&body).lower() > MOST_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIME, Limited::new(body, MOST_BODY_BYTES).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        _ => Err(cut_off()),
    }
}

pub fn require_feed(app: &App, feed: &str) -> Reply<()> {
    app.config().feed(feed).map(drop).map_err(|error| Refusal::new(StatusCode::NOT_FOUND, error.to_string()))
}

/// The id of a change that is there.
pub fn change(app: &App, id: &str) -> Reply<i64> {
    match id.parse() {
        Ok(id) if app.has_change(id)? => Ok(id),
        _ => Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no change {id}"))),
    }
}

pub fn day(asked: &Parameters, name: &str) -> Result<Option<NaiveDate>> {
    let day = |stamp: Stamp| {
        stamp
            .is_whole_day()
            .then(|| stamp.date())
            .ok_or_else(|| Error::invalid(format!("{name} is a day, with no time")))
    };
    asked.optional(name)?.map(day).transpose()
}

pub fn required_day(asked: &Parameters, name: &str) -> Result<NaiveDate> {
    day(asked, name)?.ok_or_else(|| Error::invalid(format!("{name} is missing")))
}

/// A title or a note.
pub fn words(asked: &Parameters, name: &str) -> Result<String> {
    asked.required::<String>(name).map(|text| text.trim().to_owned())
}

pub fn review(word: &str, waive_until: Option<NaiveDate>, asked: &Parameters, by: &str) -> Result<NewReview> {
    let decisions = [Decision::Accepted, Decision::Rejected, Decision::Dismissed];
    let decision = decisions.into_iter().find(|decision| decision.to_string() == word);
    let decision = decision.ok_or_else(|| Error::invalid("review is \"accepted\", \"rejected\" or \"dismissed\""))?;
    if waive_until.is_some() && decision != Decision::Rejected {
        return Err(Error::invalid("only a change that is rejected can be waived"));
    }
    Ok(NewReview { decision, by: by.to_owned(), note: asked.optional("note")?, waive_until })
}

pub fn notice(asked: &Parameters, by: &str) -> Result<NewNotice> {
    let notice = NewNotice {
        feed: asked.required("feed")?,
        columns: [asked.all("column")?, asked.all("columns")?].concat(),
        // It would be a path on the server, which is not the caller's to name.
        contract: None,
        change: asked.optional("change")?,
        kind: asked.optional("kind")?,
        received: required_day(asked, "received")?,
        effective: day(asked, "effective")?,
        by: by.to_owned(),
        reference: asked.optional("ref")?,
    };
    if notice.columns.is_empty() && notice.change.is_none() && notice.kind.is_none() {
        return Err(Error::invalid("say what the notice is about: a column, a change or a kind"));
    }
    Ok(notice)
}
