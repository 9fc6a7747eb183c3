//! Downloading a change's rows. Personal columns are never among them.

use std::{
    io::{BufWriter, Seek, Write},
    sync::Arc,
};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{StatusCode, Uri, header},
    response::IntoResponse,
};
use serde_json::json;
use tokio_util::io::ReaderStream;

use super::{
    Lane, Web,
    access::Caller,
    api::CSV,
    asked,
    reply::{self, Reply},
};
use crate::{
    app::{RowsQuery, RowsRead},
    model::{Error, Parameters, UserRole, wording::counted},
    render::{
        rows,
        site::{Frame, Names},
    },
};

const MISSING_SHOWN: usize = 20;

/// A file that lacks some loads would pass for the whole, so the visitor is told first.
fn incomplete(read: &RowsRead, asked: &Parameters, caller: Caller) -> Reply {
    let lead = format!(
        "semdrift keeps no copy of the files, and {} cannot be read again:",
        counted(read.missing.len(), "file")
    );
    let lines =
        Vec::from_iter([lead].into_iter().chain(read.missing.iter().take(MISSING_SHOWN).map(ToString::to_string)));
    let rest = (read.loads > 0).then(|| {
        [
            format!("Download the rows of {}", counted(read.loads, "other load")),
            format!("rows?{}", asked.query_with("partly", "true")),
        ]
    });
    let links = Vec::from_iter(rest.into_iter().chain([["Back to the change".to_owned(), Names::change(read.change)]]));
    let frame = Frame { visitor: Some(caller.visitor), ..Frame::default() };
    let page =
        frame.fill("message.html", json!({"heading": "Some rows are not at hand", "lines": lines, "links": links}))?;
    Ok((StatusCode::CONFLICT, reply::html(page)).into_response())
}

pub async fn download(State(web): State<Arc<Web>>, Extension(caller): Extension<Caller>, uri: Uri) -> Reply {
    caller.require(UserRole::Reviewer)?;
    let read_again = move |web: &Web| {
        let (app, asked) = (web.current.app_for_loads()?, asked::query(&uri));
        let change = asked::change(&app, asked.text("change").unwrap_or_default())?;
        let query =
            RowsQuery { change, date: asked.text("date"), instance: asked.text("instance"), with_personal: false };
        // The rows wait in a file without a name, so that a failure half way is an error and not a short download.
        let no_room = |error: std::io::Error| Error::Io(format!("cannot keep the rows until they are sent: {error}"));
        let mut file = tempfile::tempfile().map_err(no_room)?;
        let (mut out, format) = (BufWriter::new(&file), asked.text("format").unwrap_or("csv"));
        let (read, content_type) = match format {
            "csv" => (app.affected_rows(&query, &mut rows::Csv::new(&mut out, true))?, CSV),
            "json" => (app.affected_rows(&query, &mut rows::Json::new(&mut out))?, "application/json"),
            "parquet" => {
                (app.affected_rows(&query, &mut rows::Parquet::new(&mut out))?, "application/vnd.apache.parquet")
            }
            _ => return Err(Error::invalid("format is one of csv, json, parquet").into()),
        };
        out.flush().map_err(no_room)?;
        drop(out);
        if read.loads == 0 || !(read.missing.is_empty() || asked.flag("partly")?) {
            return incomplete(&read, &asked, caller);
        }
        let bytes = file.stream_position().and_then(|bytes| file.rewind().map(|()| bytes)).map_err(no_room)?;
        let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)));
        let download = reply::download(&format!("change-{change}-rows.{format}"), content_type, body);
        Ok(([(header::CONTENT_LENGTH, bytes)], download).into_response())
    };
    web.work(Lane::Searching, read_again).await
}
