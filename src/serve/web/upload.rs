//! A load that comes through the API: a file, a profile, or what `check --server` has made of a file.

use std::{io::BufReader, path::PathBuf, sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, Uri, header},
};
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::{io::AsyncWriteExt, time::timeout};

use super::{
    Lane, Web,
    access::{Caller, text_of},
    api::require_writer,
    asked,
    reply::{self, Refusal, Reply},
};
use crate::{
    app::Check,
    config::Config,
    model::{Error, Report, Stamp, UserRole},
};

/// The content type of a `SentLoad`.
pub const SENT_LOAD: &str = "application/vnd.semdrift.load+json";
/// An upload may stall for this long, and take that long in all.
const SILENCE: Duration = Duration::from_secs(30);
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub report: Report,
    /// What `check` writes to stderr.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

fn waiting_room(config: &Config) -> PathBuf {
    config.store.with_added_extension("uploads")
}

/// Removes the uploads that a killed server has left, since they hold the vendor's rows.
pub fn sweep_uploads(config: &Config) {
    let _ = std::fs::remove_dir_all(waiting_room(config));
}

/// A load is read twice, so it waits in a file that only we can read. That goes when the request ends.
async fn spool(mut body: Body, config: &Config) -> Reply<(NamedTempFile, u64)> {
    let (most, folder) = (config.server.most_upload_bytes(), waiting_room(config));
    let too_large = || {
        let why = format!(
            "the load is larger than {} MiB; send it with `semdrift check --server`, or raise server.max_upload_mib",
            most >> 20
        );
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if hyper::body::Body::size_hint(&body).lower() > most {
        return Err(too_large());
    }
    let no_room = |error: std::io::Error| Error::Io(format!("cannot keep the load while it is judged: {error}"));
    let copy = std::fs::create_dir_all(&folder).and_then(|()| NamedTempFile::new_in(&folder)).map_err(no_room)?;
    let (mut file, mut bytes) = (tokio::fs::File::from_std(copy.reopen().map_err(no_room)?), 0);
    while let Some(frame) = timeout(SILENCE, body.frame()).await.map_err(|_| asked::cut_off())? {
        let Ok(data) = frame.map_err(|_| asked::cut_off())?.into_data() else { continue };
        bytes += data.len() as u64;
        if bytes > most {
            return Err(too_large());
        }
        file.write_all(&data).await.map_err(no_room)?;
    }
    file.flush().await.map_err(no_room)?;
    Ok((copy, bytes))
}

pub async fn load(
    State(web): State<Arc<Web>>,
    Extension(caller): Extension<Caller>,
    Path(feed): Path<String>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    require_writer(&caller, UserRole::Loader, &headers)?;
    let (asked, app) = (asked::query(&uri), web.work(Lane::Admission, |web| Ok(web.current.app())).await?);
    asked::require_feed(&app, &feed)?;
    asked.only(&["date", "instance", "name", "expect_rows", "dry_run"])?.each_once()?;
    // Without a date, an upload that is repeated after midnight would be a second load.
    let date = asked.text("date").ok_or_else(|| Error::invalid("give the load's date, as in ?date=2026-03-10"))?;
    Stamp::parse_in(date, app.config().timezone)?;
    let content_type = text_of(&headers, header::CONTENT_TYPE).unwrap_or_default().to_lowercase();
    if content_type.starts_with("multipart/") {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "send the file itself as the body, as `curl --data-binary @FILE` does",
        ));
    }
    let spooling = spool(body, app.config());
    let (copy, bytes) = timeout(UPLOAD_TIME, spooling).await.map_err(|_| asked::cut_off())??;
    let judge = move |web: &Web| {
        let app = web.current.app_for_loads()?;
        // A body that was forgotten is likelier than an empty export, and must not be charged to the vendor.
        if bytes == 0 && app.config().feed(&feed)?.source.layout().is_some() {
            return Err(
                Error::invalid("the body is empty; if the vendor's file is, use `semdrift check --server`").into()
            );
        }
        let request = Check {
            feed: &feed,
            file: (bytes > 0).then(|| copy.path()),
            file_name: Some(asked.text("name").unwrap_or("the upload")),
            sender: Some(&caller.visitor.name),
            date: asked.text("date"),
            instance: asked.text("instance"),
            expected_rows: asked.optional("expect_rows")?,
            is_dry_run: asked.flag("dry_run")?,
        };
        let judged = if content_type.starts_with(SENT_LOAD) {
            let sent = serde_json::from_reader(BufReader::new(copy.as_file()));
            app.check_sent(&request, sent.map_err(|error| Error::invalid(format!("the body is not a load: {error}")))?)
        } else {
            app.check(&request)
        };
        let judged = judged?;
        reply::json(&Judged { warnings: judged.warnings(), report: judged.warn_if_unsent() })
    };
    web.work(Lane::Loading, judge).await
}
