//! Serving the pages.

use std::sync::Arc;

use axum::{
    Extension,
    extract::State,
    http::{Method, StatusCode, Uri, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};

use super::{
    Lane, Web,
    access::Caller,
    forms,
    reply::{self, Refusal, Reply},
};
use crate::{
    app::PageRequest,
    model::Parameters,
    render::site::{Frame, Names, SCRIPT},
};

/// A page's name with its query.
pub fn here(uri: &Uri) -> String {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or(Names::OVERVIEW);
    uri.query().map_or_else(|| name.to_owned(), |query| format!("{name}?{query}"))
}

/// Where a form leads back to. Only a page of ours will do, so that no link can lead through us to another site.
pub fn page_or_overview(asked: Option<&str>) -> &str {
    let is_page = |asked: &&str| {
        let name = asked.split('?').next().unwrap_or_default();
        name.ends_with(".html")
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && asked.chars().all(|c| c.is_ascii_graphic())
    };
    asked.filter(is_page).unwrap_or(Names::OVERVIEW)
}

/// The page that the frame says it is.
pub fn render(web: &Web, frame: &Frame) -> Reply {
    let (name, query) = frame.here.split_once('?').unwrap_or((&frame.here, ""));
    let request = PageRequest { name, query: &Parameters::of_query(query.as_bytes()), frame };
    web.looking().page(&request)?.map(reply::html).ok_or_else(Refusal::not_found)
}

pub async fn page(State(web): State<Arc<Web>>, Extension(caller): Extension<Caller>, uri: Uri) -> Reply {
    let here = here(&uri);
    // A form that was refused leaves its own address in the browser.
    if forms::is_action(&here) {
        return Ok(Redirect::to(Names::OVERVIEW).into_response());
    }
    let lane =
        if here.starts_with("baseline-") || here.starts_with("repair-") { Lane::Searching } else { Lane::Looking };
    let done = if uri.path().ends_with(".html") { web.sessions.take_message(&caller.visitor.csrf) } else { Vec::new() };
    let frame = Frame { visitor: Some(caller.visitor), here, done, refused: None };
    web.work(lane, move |web| render(web, &frame)).await
}

pub async fn script() -> Response {
    reply::typed("text/javascript; charset=utf-8", SCRIPT)
}

/// A server that has never had a user shows the report's pages to anybody, and does nothing else.
pub async fn of_report(web: &Arc<Web>, request: &Parts) -> Response {
    let name = here(&request.uri).split('?').next().unwrap_or_default().to_owned();
    let hint = if name.starts_with("api/") { "; the API begins with the first `semdrift user add`" } else { "" };
    let answer = match request.method {
        Method::GET | Method::HEAD => {
            web.work(Lane::Looking, |web| render(web, &Frame { here: name, ..Frame::default() })).await
        }
        _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this server only shows")),
    };
    let answer = answer.unwrap_or_else(|refusal| Refusal { why: refusal.why + hint, ..refusal }.into_text());
    ([(header::ALLOW, "GET, HEAD")], answer).into_response()
}
