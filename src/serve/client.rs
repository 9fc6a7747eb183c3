//! The other end of the API, for `check --server`. The file is read here, and no row leaves this machine but its sample.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, header};
use serde::de::DeserializeOwned;
use url::Url;

use super::web::{Judged, SENT_LOAD};
use crate::{
    app::{Check, FeedSettings},
    model::{Error, Report, Result},
    source::{choose_tls_provider, is_loopback},
};

const TOKEN: &str = "SEMDRIFT_TOKEN";
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// The server may have to wait for the feed, and then judge many later loads again.
const ANSWER_TIME: Duration = Duration::from_secs(900);
/// The waits before each further try. They outlast a restart, and a repeated upload records nothing more.
const PAUSES: [Duration; 3] = [Duration::from_millis(300), Duration::from_secs(1), Duration::from_secs(3)];

pub struct Client {
    server: Url,
    token: header::HeaderValue,
    http: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

/// The innermost cause says the most, such as `Connection refused`.
fn cause_of(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

fn report_of(judged: Judged) -> Report {
    judged.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    judged.report
}

impl Client {
    pub fn new(server: &str) -> Result<Self> {
        let is_sound = |url: &Url| {
            ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
        };
        let server = Url::parse(server.trim()).ok().filter(is_sound).ok_or_else(|| {
            Error::invalid(format!(
                "--server is an address such as https://semdrift.example.com, and the token belongs in {TOKEN}"
            ))
        })?;
        let token = std::env::var(TOKEN).ok().filter(|token| !token.trim().is_empty());
        let token = token.and_then(|token| header::HeaderValue::try_from(format!("Bearer {}", token.trim())).ok());
        let mut token = token.ok_or_else(|| {
            Error::invalid(format!(
                "{TOKEN} holds no token; `semdrift user add NAME --role loader` on the server makes one"
            ))
        })?;
        token.set_sensitive(true);
        let is_here = server.host_str().is_some_and(is_loopback);
        if !is_here && server.scheme() == "http" {
            tracing::warn!("the token and the profile go to {server} unencrypted; put the server behind HTTPS");
        }
        choose_tls_provider();
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .timeout(ANSWER_TIME);
        // The server closes a connection that lies idle while a large file is read.
        let http = http.pool_max_idle_per_host(0);
        let failed =
            |error: &(dyn std::error::Error + 'static)| Error::Io(format!("cannot make a client: {}", cause_of(error)));
        let http = if is_here { http.no_proxy() } else { http }.build().map_err(|error| failed(&error))?;
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?;
        Ok(Self { server, token, http, runtime })
    }

    fn address(&self, feed: &str, route: &str, query: &[(&str, Option<&str>)]) -> Url {
        let mut url = self.server.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1", "feeds", feed, route]);
        }
        url.query_pairs_mut().clear().extend_pairs(query.iter().filter_map(|&(name, value)| Some((name, value?))));
        url
    }

    fn ask<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T> {
        let (server, mut pauses) = (&self.server, PAUSES.into_iter());
        let (status, body) = loop {
            let answer = self.runtime.block_on(async {
                let answer = request().header(header::AUTHORIZATION, self.token.clone()).send().await?;
                Ok::<_, reqwest::Error>((answer.status(), answer.bytes().await?))
            });
            let may_pass = match &answer {
                Ok((status, _)) => {
                    [StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT]
                        .contains(status)
                }
                Err(error) => error.is_connect() || !error.is_timeout(),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => std::thread::sleep(pause),
                None => {
                    break answer.map_err(|error| Error::Io(format!("cannot reach {server}: {}", cause_of(&error))))?;
                }
            }
        };
        if status.is_success() {
            let strange =
                |error| Error::Io(format!("{server} is not semdrift, or is a later release than this one: {error}"));
            return serde_json::from_slice(&body).map_err(strange);
        }
        let ours = serde_json::from_slice::<serde_json::Value>(&body)
            .ok()
            .and_then(|json| Some(json["error"].as_str()?.to_owned()));
        let why = ours.unwrap_or_else(|| {
            "the answer is not from semdrift's API; check the address, and that the server has a user".to_owned()
        });
        Err(Error::Io(format!("{server} answered {status}: {why}")))
    }

    /// Without an instance and a date, they only serve to tell those.
    pub fn settings(&self, feed: &str, instance: Option<&str>, date: Option<&str>) -> Result<FeedSettings> {
        self.ask(|| self.http.get(self.address(feed, "settings", &[("instance", instance), ("date", date)])))
    }

    pub fn check(&self, request: &Check<'_>, settings: &FeedSettings) -> Result<Report> {
        let candidate = settings.candidate(request)?;
        let (instance, date) =
            (Some(candidate.instance.clone()).filter(|name| !name.is_empty()), candidate.stamp.to_string());
        let expected = request.expected_rows.map(|rows| rows.to_string());
        let query = [
            ("date", Some(date.as_str())),
            ("instance", instance.as_deref()),
            ("expect_rows", expected.as_deref()),
            ("dry_run", request.is_dry_run.then_some("true")),
        ];
        let post = || self.http.post(self.address(request.feed, "loads", &query));
        // A feed that is a database has no file, and the server reads it.
        if request.file.is_none() {
            return self.ask(|| post().header(header::CONTENT_LENGTH, 0)).map(report_of);
        }
        let sent = self.settings(request.feed, instance.as_deref(), Some(&date))?.read(candidate)?;
        let body = bytes::Bytes::from(serde_json::to_vec(&sent).map_err(|error| Error::invalid(error.to_string()))?);
        self.ask(|| post().header(header::CONTENT_TYPE, SENT_LOAD).body(body.clone())).map(report_of)
    }
}
