//! Signing in with a token or by a link, and signing out.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use serde_json::json;

use super::{
    Door, Lane, Web,
    access::{Caller, address_of, cookie_of, text_of, too_many_failures},
    asked,
    pages::page_or_overview,
    reply::{self, Refusal, Reply, sentence},
    sessions::Way,
};
use crate::{
    app::{hash_of_secret, locked},
    model::Parameters,
    render::site::{Frame, Names},
};

pub const WRONG_TOKEN: &str = "that token is not known here, or its user was removed";

/// `back` is the page to show afterwards.
pub fn form(web: &Web, status: StatusCode, why: Option<&str>, back: &str) -> Response {
    let content = json!({"why": why.map(sentence), "back": page_or_overview(Some(back)), "is_by_link": matches!(web.door, Door::Link { .. })});
    let page = Frame::default().fill("sign_in.html", content);
    page.map_or_else(|error| Refusal::from(error).into_text(), |page| (status, reply::html(page)).into_response())
}

pub async fn page(State(web): State<Arc<Web>>) -> Response {
    form(&web, StatusCode::OK, None, Names::OVERVIEW)
}

/// `Lax` lets a link in an alert open its page, and still keeps the cookie from another site's forms.
fn with_cookie(web: &Web, headers: &HeaderMap, value: Option<String>, to: &str) -> Response {
    let config = web.current.config();
    let is_public = |url: &url::Url| url.scheme() == "https" && text_of(headers, header::HOST) == Some(url.authority());
    let is_secure = text_of(headers, header::ORIGIN).is_some_and(|origin| origin.starts_with("https:"))
        || config.public_url.as_ref().is_some_and(is_public);
    let cookie = Cookie::build((web.sessions.cookie_name.as_str(), value.clone().unwrap_or_default()));
    let cookie = cookie.http_only(true).same_site(SameSite::Lax).secure(is_secure);
    let cookie = if value.is_some() { cookie } else { cookie.removal() };
    ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(to)).into_response()
}

pub async fn by_token(State(web): State<Arc<Web>>, request: Parts, body: Body) -> Reply {
    let asked = Parameters::of_query(&asked::body(body).await?);
    let signing_in = move |web: &Web| {
        let (app, back) = (web.current.app(), page_or_overview(asked.text("back")));
        let (from, token_hash) =
            (address_of(&request, app.config()), hash_of_secret(asked.text("token").unwrap_or_default().trim()));
        if web.sessions.has_failed_too_often(from, Way::Form) {
            let Refusal { status, why } = too_many_failures();
            return Ok(form(web, status, Some(&why), back));
        } else if matches!(web.door, Door::Link { .. }) || app.user_with(&token_hash)?.is_none() {
            web.sessions.note_failure(from, Way::Form);
            return Ok(form(web, StatusCode::UNAUTHORIZED, Some(WRONG_TOKEN), back));
        }
        Ok(with_cookie(web, &request.headers, Some(web.sessions.begin(Some(token_hash))?), back))
    };
    web.work(Lane::Admission, signing_in).await
}

pub async fn by_link(
    State(web): State<Arc<Web>>,
    caller: Option<Extension<Caller>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Reply {
    let Door::Link { key_hash, .. } = &web.door else { return Err(Refusal::not_found()) };
    let given = hash_of_secret(asked::query(&uri).text("key").unwrap_or_default());
    let is_right = {
        let mut key_hash = locked(key_hash);
        // A program that only looks whether the link is there must not use it up.
        method == Method::GET && *key_hash == given && !std::mem::take(&mut *key_hash).is_empty()
    };
    if is_right {
        web.door.new_link(false)?;
        Ok(with_cookie(&web, &headers, Some(web.sessions.begin(None)?), Names::OVERVIEW))
    } else if caller.is_some() {
        Ok(Redirect::to(Names::OVERVIEW).into_response())
    } else {
        Ok(form(
            &web,
            StatusCode::UNAUTHORIZED,
            Some("this link has been used, or is of an earlier run"),
            Names::OVERVIEW,
        ))
    }
}

pub async fn sign_out(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    caller.require_own_request(Parameters::of_query(&asked::body(body).await?).text("csrf"))?;
    cookie_of(&web, &headers).iter().for_each(|cookie| web.sessions.end(cookie));
    Ok(with_cookie(&web, &headers, None, "sign-in"))
}
