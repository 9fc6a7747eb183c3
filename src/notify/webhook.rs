//! Webhooks. Their addresses are secrets, so no error names one.

use std::time::Duration;

use super::{Delivery, Destination, Failure, Heading};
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

    fn send(&self, config: &Config, letters: &[&Letter]) -> Vec<Delivery> {
        letters.iter().map(|letter| post(letter, config.alerts.timeout())).collect()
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

fn post(letter: &Letter, timeout: Duration) -> Delivery {
    let variable = letter.destination.strip_prefix(PREFIX).unwrap_or_default();
    let unreachable = |cause: String| Failure { cause, is_unreachable: true };
    let address = std::env::var(variable).map_err(|_| unreachable(format!("the variable {variable} is not set")))?;
    let address = url::Url::parse(address.trim())
        .map_err(|_| unreachable(format!("the variable {variable} does not hold a URL")))?;
    let failed = |error: reqwest::Error| {
        unreachable(
            if error.is_timeout() { "the webhook did not answer in time" } else { "the webhook could not be reached" }
                .to_owned(),
        )
    };
    choose_tls_provider();
    let client = reqwest::blocking::Client::builder().timeout(timeout).redirect(reqwest::redirect::Policy::none());
    let client = if address.host_str().is_some_and(is_loopback) { client.no_proxy() } else { client };
    let request = client
        .build()
        .map_err(failed)?
        .post(address)
        .header("Content-Type", "application/json")
        .header("Idempotency-Key", &letter.message_id);
    match request.body(letter.content.clone()).send().map_err(failed)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Failure {
            cause: format!("the webhook answered {status}"),
            is_unreachable: status.is_server_error() || status.as_u16() == 429,
        }),
    }
}
