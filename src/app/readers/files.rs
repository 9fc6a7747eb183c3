//! Finding a feed's SQL files, dbt manifests and query logs, and opening them.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{
    config::read_text,
    model::{
        Error,
        wording::{among, bare},
    },
    profile::{Observer, Options},
    read::{Input, Job, ReadSettings, is_scratch_file},
    readers::{Catalog, Files, Found, Manifest},
};

/// A manifest names its own schema within this many bytes of its start.
const HEAD_BYTES: u64 = 512;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub enum Sort {
    Sql,
    Manifest,
    Log,
}

/// One file that `readers` names. It counts as unchanged while all of this is.
#[derive(serde::Serialize)]
pub struct Listed {
    pub name: String,
    #[serde(skip)]
    path: PathBuf,
    pub sort: Sort,
    pub bytes: u64,
    modified: Option<u128>,
}

/// A file that cannot be opened has none, and says why when it is read.
fn head_of(path: &Path) -> String {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    String::from_utf8_lossy(&head).into_owned()
}

fn sort_of(path: &Path) -> Sort {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.rsplit('.').next().unwrap_or_default() {
        ending if among(ending, "sql ddl psql pgsql hql") => Sort::Sql,
        "json" if name.ends_with("manifest.json") || head_of(path).contains("dbt_schema_version") => Sort::Manifest,
        _ => Sort::Log,
    }
}

/// The files of one pattern. A folder stands for the SQL files in it.
pub fn matches_of(pattern: &str, folder: &Path) -> Result<Vec<Listed>, String> {
    let (plain, escaped) =
        (folder.join(pattern), |path: &Path| PathBuf::from(glob::Pattern::escape(&path.to_string_lossy())));
    let full = match () {
        () if plain.is_dir() => escaped(&plain).join("**/*.[sS][qQ][lL]"),
        () if plain.exists() => escaped(&plain),
        () => escaped(folder).join(pattern),
    };
    let mut files = Vec::new();
    for path in glob::glob(&full.to_string_lossy()).map_err(|error| error.to_string())? {
        let path = path.map_err(|error| format!("cannot read {}: {}", error.path().display(), error.error()))?;
        let metadata = fs::metadata(&path).map_err(|error| Error::io("read", &path)(error).to_string())?;
        if metadata.is_file() && !is_scratch_file(&path.file_name().unwrap_or_default().to_string_lossy()) {
            let base = folder.strip_prefix(".").unwrap_or(folder);
            let name =
                path.strip_prefix(folder).or(path.strip_prefix(base)).unwrap_or(&path).to_string_lossy().into_owned();
            let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            files.push(Listed {
                name,
                sort: sort_of(&path),
                path,
                bytes: metadata.len(),
                modified: modified.map(|time| time.as_nanos()),
            });
        }
    }
    if files.is_empty() { Err(format!("no file matches {pattern:?} in `readers`")) } else { Ok(files) }
}

/// A file that cannot be read goes into `errors`, and hides no other.
pub fn read_files(listed: &[&Listed], catalog: &mut Catalog, errors: &mut Vec<String>) -> Result<Found, String> {
    let mut files = Files::default();
    for Listed { name, path, sort, .. } in listed {
        let added = read_text(path).map_err(|error| error.to_string()).and_then(|text| {
            match sort {
                Sort::Manifest => files.add_manifest(
                    name,
                    Manifest::parse(&text).map_err(|cause| format!("cannot read {name}: {cause}"))?,
                ),
                _ => files.add_sql(name, text),
            }
            Ok(())
        });
        errors.extend(added.err());
    }
    files.read(catalog)
}

/// A log may be in any format that a load may. Its header, if it has one, comes as a row.
pub fn show_rows(log: &Listed, observer: &mut dyn Observer) -> Result<(), String> {
    // In a log of one column, the semicolons of its statements would be taken for the delimiter.
    let has_one_column =
        head_of(&log.path).lines().next().is_some_and(|header| among(&bare(header), "query querytext"));
    let delimiter = has_one_column.then(|| ",".to_owned());
    let job = Job {
        settings: ReadSettings { delimiter, header: Some(false), plain: true, ..ReadSettings::default() },
        options: Options { counts_nothing: true, ..Options::default() },
        observer: Some(observer),
        ..Job::default()
    };
    job.read(vec![Input::file(&log.name, &log.path)]).map(drop).map_err(|error| error.to_string())
}
