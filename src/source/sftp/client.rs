//! Listing a server's folders and copying its files, each within a deadline.

use std::{io::Write, pin::pin};

use chrono::DateTime;
use futures_util::{StreamExt, stream};
use russh_sftp::{
    client::{RawSftpSession, error::Error as SftpError},
    protocol::{File, FileAttributes, OpenFlags, StatusCode},
};
use tempfile::NamedTempFile;

pub use super::connections::hang_up;
use super::{
    Copied,
    account::{Account, on_server},
    connections::{Failure, with_session},
};
use crate::{
    model::{Error, Result, wording::printable},
    read::is_scratch_file,
    source::{FileLayout, Part, Settings, deadline::Deadline, folder::DEEPEST, shared::Files},
};

/// Every server has to allow a read of this size.
const CHUNK_BYTES: u32 = 32 << 10;
/// So many reads are under way at once, as in OpenSSH's client, so that a distant server is not waited for each time.
const READS_AHEAD: u64 = 64;

fn status_of<T>(answer: &std::result::Result<T, SftpError>) -> Option<StatusCode> {
    if let Err(SftpError::Status(status)) = answer { Some(status.status_code) } else { None }
}

/// Does a job on the path of a URL. `verb` says in an error what it was.
fn at_url<T>(
    (verb, url): (&str, &str),
    settings: &Settings,
    deadline: &Deadline,
    job: impl AsyncFn(&RawSftpSession, &str) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let (account, path) = Account::of(url, settings).map_err(Error::Invalid)?;
    let done = with_session(&account, deadline, async |sftp| job(sftp, path).await);
    done.map_err(|cause| Error::Io(printable(&format!("cannot {verb} {url}: {cause}")).into_owned()))
}

fn part(name: String, url: String, attributes: &FileAttributes) -> Part {
    let modified = DateTime::from_timestamp_secs(attributes.mtime.unwrap_or(0).into()).unwrap_or_default();
    Part { name, location: url.into(), bytes: attributes.size.unwrap_or(0), modified }
}

async fn entries_of(
    sftp: &RawSftpSession,
    folder: &str,
    deadline: &Deadline,
) -> std::result::Result<Vec<File>, SftpError> {
    let (handle, mut entries) = (sftp.opendir(on_server(folder)).await?.handle, Vec::new());
    loop {
        deadline.note_progress();
        match sftp.readdir(handle.as_str()).await {
            end if status_of(&end) == Some(StatusCode::Eof) => return sftp.close(handle).await.map(|_| entries),
            // What is no name could lead out of the folder.
            more => {
                entries.extend(more?.files.into_iter().filter(|entry| {
                    !["", ".", ".."].contains(&entry.filename.as_str()) && !entry.filename.contains('/')
                }))
            }
        }
    }
}

/// The files below a folder. Links are followed, but not back into a folder above.
async fn walk(
    sftp: &RawSftpSession,
    (root, layout): (&str, &FileLayout),
    deadline: &Deadline,
) -> std::result::Result<Files, Failure> {
    let url = layout.root.to_string_lossy();
    let (root, url, deepest) =
        (root.trim_end_matches('/'), url.trim_end_matches('/'), layout.pattern.depth.unwrap_or(DEEPEST));
    let (mut files, mut folders) = (Files::default(), vec![(String::new(), Vec::new())]);
    while let Some((folder, links)) = folders.pop() {
        let listed = entries_of(sftp, &format!("{root}/{folder}"), deadline).await;
        // A folder that is not ours, or has just been moved away, must not hide the other loads.
        if !folder.is_empty()
            && matches!(status_of(&listed), Some(StatusCode::PermissionDenied | StatusCode::NoSuchFile))
        {
            files.remarks.push(printable(&format!("{url}/{folder} cannot be listed")).into_owned());
            continue;
        }
        let may_mean_home = status_of(&listed) == Some(StatusCode::NoSuchFile) && !url.contains("/~");
        let listed = listed.map_err(Failure::from).map_err(|mut failure| {
            failure.cause += if may_mean_home { "; a path from the home folder starts with /~/" } else { "" };
            failure
        });
        for File { filename, mut attrs, .. } in listed? {
            let name = format!("{folder}{filename}");
            let (path, is_link) = (format!("{root}/{name}"), attrs.file_type().is_symlink());
            if is_link || attrs.size.is_none() || attrs.permissions.is_none() {
                match sftp.stat(on_server(&path)).await {
                    broken if status_of(&broken) == Some(StatusCode::NoSuchFile) => continue,
                    // It is there, so it is not late. Opening it will say what is wrong.
                    refused if status_of(&refused).is_some() => attrs.permissions = None,
                    target => attrs = target?.attrs,
                }
                deadline.note_progress();
            }
            if attrs.file_type().is_file() || attrs.permissions.is_none() {
                files.parts.push(part(name.clone(), format!("{url}/{name}"), &attrs));
            } else if attrs.file_type().is_dir() && name.split('/').count() < deepest && !is_scratch_file(&filename) {
                let target = if is_link { sftp.realpath(on_server(&path)).await?.files.pop() } else { None };
                let target = target.map(|target| target.filename);
                if target.as_ref().is_none_or(|target| !links.contains(target)) {
                    folders.push((name + "/", links.iter().cloned().chain(target).collect()));
                }
            }
        }
    }
    files.parts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

pub fn list(layout: &FileLayout, settings: &Settings, deadline: &Deadline) -> Result<Files> {
    // The server's top folder has no path but its slash.
    let url = layout.root.join("");
    at_url(("list", &url.to_string_lossy()), settings, deadline, async |sftp, root| {
        walk(sftp, (root, layout), deadline).await
    })
}

pub fn look_at(url: &str, settings: &Settings, deadline: &Deadline) -> Result<Part> {
    at_url(("read", url), settings, deadline, async |sftp, path| match sftp.stat(on_server(path)).await?.attrs {
        folder if folder.file_type().is_dir() => Err("it is a folder; name one of its files".to_owned().into()),
        file => Ok(part(url.to_owned(), url.to_owned(), &file)),
    })
}

/// Copies an open file, unless it has another length than it was listed with.
async fn transfer(
    sftp: &RawSftpSession,
    (handle, length): (&str, u64),
    deadline: &Deadline,
) -> std::result::Result<Option<NamedTempFile>, Failure> {
    let no_room = |cause: std::io::Error| Failure::from(format!("cannot keep a copy: {cause}"));
    let (mut copy, mut copied, mut chunk) = (NamedTempFile::new().map_err(no_room)?, 0, CHUNK_BYTES);
    while copied <= length {
        let (size, start) = (chunk, copied);
        let reads = stream::iter((start..=length).step_by(size as usize)).map(|offset| sftp.read(handle, offset, size));
        let mut answers = pin!(reads.buffered(READS_AHEAD as usize));
        while let Some(answer) = answers.next().await {
            deadline.note_progress();
            let data = if status_of(&answer) == Some(StatusCode::Eof) { Vec::new() } else { answer?.data };
            if data.is_empty() {
                return Ok((copied == length).then_some(copy));
            }
            copy.write_all(&data).map_err(no_room)?;
            copied += data.len() as u64;
            // A short answer leaves a gap before the next one, so the reads start again from here.
            if data.len() < size as usize {
                chunk = data.len() as u32;
                break;
            }
        }
    }
    Ok(None)
}

pub fn copy(part: &Part, settings: &Settings, deadline: &Deadline) -> Result<Copied> {
    let url = part.location.to_string_lossy();
    at_url(("read", &url), settings, deadline, async |sftp, path| {
        let handle = match sftp.open(on_server(path), OpenFlags::READ, FileAttributes::empty()).await {
            Err(SftpError::Status(status))
                if [StatusCode::PermissionDenied, StatusCode::NoSuchFile].contains(&status.status_code) =>
            {
                let cause = Failure::from(SftpError::Status(status)).cause;
                return Ok(Copied::Refused(format!("cannot read {}: {cause}", printable(&url))));
            }
            opened => opened?.handle,
        };
        // An upload may take its full size at once, and then only its time moves. Not every server tells that.
        let time = async || sftp.fstat(handle.as_str()).await.ok().and_then(|now| now.attrs.mtime).map(i64::from);
        let before = time().await;
        // Some servers list another time than the open file has, so that alone only calls for a second look.
        if before.is_some_and(|time| time != part.modified.timestamp()) {
            tokio::time::sleep(super::time_to_watch(part, settings)).await;
        }
        let copy = transfer(sftp, (&handle, part.bytes), deadline).await;
        let is_unchanged = time().await.zip(before).is_none_or(|(after, before)| after == before);
        // The copy is whole, whatever becomes of the handle.
        let _ = sftp.close(handle).await;
        Ok(copy?.filter(|_| is_unchanged).map_or(Copied::Changing, Copied::Whole))
    })
}
