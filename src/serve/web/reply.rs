//! Answers and refusals.

use axum::{
    body::Body,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::json;

use crate::{model::Error, render::site::Frame};

pub type Reply<T = Response> = Result<T, Refusal>;

/// Why a request was not served. It gets its body last, when it is known whether a program or a person is asking.
#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,
    pub why: String,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let is_theirs = matches!(error, Error::Invalid(_) | Error::Unreadable { .. });
        Self::new(if is_theirs { StatusCode::BAD_REQUEST } else { StatusCode::SERVICE_UNAVAILABLE }, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, why: why.into() }
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, why)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no such page")
    }

    pub fn into_text(self) -> Response {
        (self.status, self.why + "\n").into_response()
    }

    pub fn as_json(&self) -> Response {
        (self.status, typed("application/json", json!({"error": self.why}).to_string() + "\n")).into_response()
    }

    pub fn as_page(&self, frame: &Frame) -> Response {
        let heading = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            _ => "That did not work",
        };
        let content =
            json!({"heading": heading, "lines": [sentence(&self.why)], "links": [["To the overview", "index.html"]]});
        frame
            .fill("message.html", content)
            .map_or_else(|_| self.clone().into_text(), |page| (self.status, html(page)).into_response())
    }
}

/// An error as a page says it.
pub fn sentence(why: &str) -> String {
    let mut letters = why.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

pub fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, content_type)], body.into()).into_response()
}

pub fn html(page: String) -> Response {
    typed("text/html; charset=utf-8", page)
}

/// As the command prints it.
pub fn json(value: &impl Serialize) -> Reply {
    let text = serde_json::to_string_pretty(value).map_err(|error| Error::Io(error.to_string()))?;
    Ok(typed("application/json", text + "\n"))
}

/// `name` is our own, and so needs no quoting.
pub fn download(name: &str, content_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))], typed(content_type, body))
        .into_response()
}

pub fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

pub async fn with_usual_headers(mut response: Response) -> Response {
    set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(&mut response, header::CACHE_CONTROL, "no-store");
    set(&mut response, header::REFERRER_POLICY, "same-origin");
    response
}
