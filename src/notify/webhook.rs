//! Webhooks. Their addresses are secrets, so no error names one.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::{StatusCode, header::RETRY_AFTER};

use super::{
    Courier, Delivery, Destination, Fault, Heading, RetryAfter,
    deadline::{self, within},
};
use crate::{
    config::{Config, Webhook, WebhookFormat},
    model::Result,
    render::alert::{self, Alert},
    source::{choose_tls_provider, is_loopback},
    store::Letter,
};

/// What follows it is the name of the variable that holds the address.
const PREFIX: &str = "webhook:";

pub struct Webhooks;

impl Destination for Webhooks {
    fn prefix(&self) -> &'static str {
        PREFIX
    }

    fn letters(&self, config: &Config, heading: &Heading<'_>, alert: &Alert) -> Result<Vec<Letter>> {
        let letter = |webhook: Webhook| {
            let payload = match format_of(&webhook) {
                WebhookFormat::Slack => alert::slack(alert),
                WebhookFormat::Teams => alert::teams(alert),
                WebhookFormat::Json => alert::plain(alert, heading.id),
            };
            Letter {
                message_id: heading.id.to_owned(),
                destination: format!("{PREFIX}{}", webhook.env.0),
                feed: None,
                subject: alert.subject.clone(),
                content: payload.to_string().into_bytes(),
            }
        };
        Ok(config.alerts.webhooks().map(letter).collect())
    }

    fn courier<'a>(&self, config: &'a Config) -> Box<dyn Courier + 'a> {
        Box::new(Poster { runtime: deadline::Runtime::default(), timeout: config.alerts.timeout() })
    }
}

struct Poster {
    runtime: deadline::Runtime,
    timeout: Duration,
}

impl Courier for Poster {
    fn send(&mut self, letters: &[&Letter]) -> Vec<Delivery> {
        letters.iter().map(|letter| self.runtime.run(post(letter, self.timeout))?).collect()
    }
}

/// The configured format, or else the one that the address or the variable's name suggests.
fn format_of(webhook: &Webhook) -> WebhookFormat {
    let host = std::env::var(&webhook.env.0)
        .ok()
        .and_then(|address| Some(url::Url::parse(&address).ok()?.host_str()?.to_owned()));
    let clues = format!("{} {}", host.unwrap_or_default(), webhook.env.0).to_lowercase();
    webhook.format.unwrap_or(match () {
        () if clues.contains("slack") => WebhookFormat::Slack,
        () if ["teams", "office.com", "logic.azure.com", "powerplatform"].iter().any(|clue| clues.contains(clue)) => {
            WebhookFormat::Teams
        }
        () => WebhookFormat::Json,
    })
}

async fn post(letter: &Letter, timeout: Duration) -> Delivery {
    let variable = letter.destination.strip_prefix(PREFIX).unwrap_or_default();
    let address =
        std::env::var(variable).map_err(|_| Fault::Down.because(format!("the variable {variable} is not set")))?;
    let address = url::Url::parse(address.trim())
        .map_err(|_| Fault::Down.because(format!("the variable {variable} does not hold a URL")))?;
    post_json(("the webhook", address), None, letter, timeout).await
}

/// `whom` names the server in an error, in place of its address.
pub(super) async fn post_json(
    (whom, address): (&str, url::Url),
    token: Option<String>,
    letter: &Letter,
    timeout: Duration,
) -> Delivery {
    let unreachable = |_| Fault::Down.because(format!("{whom} could not be reached"));
    choose_tls_provider();
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = if address.host_str().is_some_and(is_loopback) { client.no_proxy() } else { client };
    let request = client
        .build()
        .map_err(unreachable)?
        .post(address)
        .header("Content-Type", "application/json")
        .header("Idempotency-Key", &letter.message_id)
        .body(letter.content.clone());
    let request = token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth);
    let answer = within(timeout, whom, request.send()).await?.map_err(unreachable)?;
    let status = answer.status();
    if status.is_success() {
        return Ok(());
    }
    let retry_after = answer.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
    Err(fault_of(status, retry_after).because(format!("{whom} answered {status}")))
}

fn fault_of(status: StatusCode, retry_after: Option<RetryAfter>) -> Fault {
    match (status.as_u16(), retry_after) {
        // RFC 9110, 15.5.14: content that is too large is only so for now if a time is given.
        (408 | 413 | 425 | 429 | 500.., Some(time)) => Fault::Busy(time),
        (408 | 425 | 429 | 500.., None) => Fault::Down,
        // Redirects are not followed, so an address that has moved for good will never take the message.
        (301 | 308 | 400..500, _) => Fault::Refused,
        (_, Some(time)) => Fault::Busy(time),
        (_, None) => Fault::Deferred,
    }
}

/// RFC 9110, 10.2.3: a number of seconds, or a date.
fn retry_after(value: &str) -> Option<RetryAfter> {
    let value = value.trim();
    if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(RetryAfter::Delay(value.parse().map_or(Duration::MAX, Duration::from_secs)));
    }
    httpdate::parse_http_date(value).ok().map(|date| RetryAfter::Date(DateTime::<Utc>::from(date)))
}
