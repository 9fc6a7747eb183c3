//! Mail, over SMTP or into .eml files.

use std::{fs, io::Write, path::Path};

use lettre::{
    Address, Message, SmtpTransport, Transport,
    address::Envelope,
    message::{Attachment, Mailbox, MultiPart, SinglePart, header::ContentType},
    transport::smtp::{
        authentication::Credentials,
        client::{Certificate, Tls, TlsParameters},
    },
};

use super::{Delivery, Destination, Failure, Heading};
use crate::{
    config::Config,
    model::{
        Error, Result,
        wording::{clipped, printable},
    },
    render::{Mail, alert::Alert},
    source::{choose_tls_provider, is_loopback},
    store::Letter,
};

const PREFIX: &str = "mail:";

pub struct Email;

impl Destination for Email {
    fn prefix(&self) -> &'static str {
        PREFIX
    }

    fn letters(&self, config: &Config, heading: &Heading<'_>, alert: &Alert) -> Result<Vec<Letter>> {
        compose(config, heading, &alert.mail())
    }

    /// All mail goes through one server.
    fn server<'a>(&self, _: &'a Letter) -> &'a str {
        PREFIX
    }

    fn send(&self, config: &Config, letters: &[&Letter]) -> Vec<Delivery> {
        send(config, letters)
    }
}

/// One letter for each recipient, all with the same content.
pub(super) fn compose(config: &Config, heading: &Heading<'_>, mail: &Mail) -> Result<Vec<Letter>> {
    let Heading { id: message_id, to, date } = *heading;
    if to.is_empty() {
        return Ok(Vec::new());
    }
    let subject = clipped(&printable(&mail.subject), 180);
    let builder = Message::builder()
        .from(config.email.from.clone())
        .subject(&subject)
        .date(date.into())
        .message_id(Some(format!("<{message_id}>")));
    let builder = to.iter().cloned().fold(builder, lettre::message::MessageBuilder::to);
    let message = match &mail.html {
        None => builder.singlepart(SinglePart::plain(mail.text.clone())),
        Some(html) => {
            let csv = ContentType::parse("text/csv; charset=utf-8").unwrap_or(ContentType::TEXT_PLAIN);
            let body = MultiPart::mixed().multipart(MultiPart::alternative_plain_html(mail.text.clone(), html.clone()));
            builder.multipart(mail.csv.iter().fold(body, |body, (name, text)| {
                body.singlepart(Attachment::new(name.clone()).body(text.clone(), csv.clone()))
            }))
        }
    };
    let content = message.map_err(|error| Error::invalid(format!("cannot compose the mail: {error}")))?.formatted();
    let letter = |to: &Mailbox| Letter {
        message_id: message_id.to_owned(),
        destination: format!("{PREFIX}{}", to.email),
        feed: None,
        subject: subject.clone(),
        content: content.clone(),
    };
    Ok(to.iter().map(letter).collect())
}

/// The file's name is the message's id, so that writing it again after a crash makes no second one.
fn write_file(folder: &Path, letter: &Letter) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&letter.content)?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(format!("{}.eml", letter.message_id.split('@').next().unwrap_or_default())))?;
    Ok(())
}

fn transport(config: &Config, url: &url::Url) -> std::result::Result<SmtpTransport, Box<dyn std::error::Error>> {
    choose_tls_provider();
    let (email, host) = (&config.email, url.host_str().unwrap_or_default().trim_matches(['[', ']']));
    let parameters = || {
        let mut parameters = TlsParameters::builder(host.to_owned());
        if let Some(file) = &email.ca_file {
            parameters = parameters
                .add_root_certificate(Certificate::from_pem(&fs::read(file).map_err(Error::io("read", file))?)?);
        }
        Ok::<_, Box<dyn std::error::Error>>(parameters.build()?)
    };
    let asks_for_tls = email.ca_file.is_some() || url.query().is_some_and(|query| query.contains("tls=required"));
    let (tls, port) = match url.scheme() {
        "smtps" => (Tls::Wrapper(parameters()?), 465),
        _ if is_loopback(host) && !asks_for_tls => (Tls::None, 25),
        _ => (Tls::Required(parameters()?), 587),
    };
    let mut builder = SmtpTransport::builder_dangerous(host)
        .port(url.port().unwrap_or(port))
        .tls(tls)
        .timeout(Some(config.alerts.timeout()));
    let in_url = url::form_urlencoded::parse(url.username().replace('+', "%2B").as_bytes())
        .next()
        .map(|(name, _)| name.into_owned());
    match (email.username.clone().or(in_url), std::env::var("SEMDRIFT_SMTP_PASSWORD")) {
        (name, Ok(password)) => {
            builder =
                builder.credentials(Credentials::new(name.unwrap_or_else(|| email.from.email.to_string()), password))
        }
        (Some(_), Err(_)) => return Err("there is a user name, but SEMDRIFT_SMTP_PASSWORD is not set".into()),
        (None, Err(_)) => {}
    }
    Ok(builder.build())
}

fn send(config: &Config, letters: &[&Letter]) -> Vec<Delivery> {
    let to_all = |outcome| vec![outcome; letters.len()];
    let failure = |cause: &dyn std::fmt::Display, is_unreachable| Failure {
        cause: clipped(&cause.to_string(), 300),
        is_unreachable,
    };
    let Some(url) = &config.email.smtp else {
        let folder = &config.email.outbox;
        return to_all(
            write_file(folder, letters[0]).map_err(|cause| failure(&Error::io("write in", folder)(cause), true)),
        );
    };
    let transport = match transport(config, url) {
        Ok(transport) => transport,
        Err(cause) => return to_all(Err(failure(&cause, true))),
    };
    let send_to = |letters: &[&Letter]| {
        let to: Vec<Address> =
            letters.iter().filter_map(|letter| letter.destination.strip_prefix(PREFIX)?.parse().ok()).collect();
        let envelope =
            Envelope::new(Some(config.email.from.email.clone()), to).map_err(|cause| failure(&cause, false))?;
        transport
            .send_raw(&envelope, &letters[0].content)
            .map(drop)
            .map_err(|cause| failure(&format!("SMTP: {cause}"), cause.status().is_none()))
    };
    match send_to(letters) {
        // One refused recipient must not keep the message from the others.
        Err(refusal) if !refusal.is_unreachable && letters.len() > 1 => letters.chunks(1).map(send_to).collect(),
        outcome => to_all(outcome),
    }
}
