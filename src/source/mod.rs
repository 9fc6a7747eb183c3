//! Finding and opening a feed's loads. Each kind of source is one file, and one entry in [`SCHEMES`].

mod adbc;
mod arriving;
mod azure;
mod bucket;
mod connection;
#[cfg_attr(
    not(all(feature = "adbc", feature = "postgres")),
    allow(dead_code, reason = "each client uses a part of it")
)]
mod database;
mod days;
#[cfg_attr(
    not(all(feature = "adbc", feature = "postgres")),
    allow(dead_code, reason = "each client uses a part of it")
)]
mod deadline;
mod discovery;
mod eras;
mod folder;
mod gcs;
mod grouping;
mod handed_in;
mod load;
mod loaded_into;
mod manifests;
mod naming;
mod partitions;
mod pattern;
mod period;
mod postgres;
mod s3;
mod sftp;
mod shapes;
mod shared;
mod watch;

use std::{fmt::Debug, path::PathBuf, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
pub use connection::{VariableName, choose_tls_provider, is_loopback};
pub use database::Database;
pub use discovery::{Discovered, discover, follows, globs_of, loads_at, series_in};
pub use eras::configure_eras;
pub use folder::{glance_at_folder, local_parts, look_for_folder};
pub use grouping::{BEING_WRITTEN, FileLayout, Listing};
pub use handed_in::{HandedIn, open_files, open_files_with, open_load, parts_at};
pub use load::{Candidate, LONGEST_WAIT, Opened, Part, UNSETTLED, USUAL_SETTLE, settled};
pub use loaded_into::LoadedInto;
pub use naming::Naming;
pub use period::Period;
pub use sftp::{Login, hang_up};
pub use shared::{Found, SharedListings};
use tempfile::NamedTempFile;
pub use watch::{Pulse, Watched};

use crate::model::{Error, Result, Stamp};

/// The sources that a path can name by its URL scheme. A path without one is a folder.
const SCHEMES: &[Scheme] = &[s3::SCHEME, azure::SCHEME, gcs::SCHEME, sftp::SCHEME, postgres::SCHEME, adbc::SCHEME];

/// A source that shows no progress for this long is given up on, unless its feed has a `timeout`.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// Where one feed's loads come from.
pub trait Source: Debug + Send + Sync {
    /// The files that are there now, for a folder or a bucket.
    fn files(&self, _: &SharedListings<'_>) -> Result<Found> {
        Ok(Found::default())
    }

    /// The loads that are there now. A source of files has them from `files` and `layout`.
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let Some(layout) = self.layout() else { return Ok(Listing::default()) };
        let mut listing = Listing::of_files(self.files(search.listings)?, &layout.pattern, search.zone);
        arriving::hold_back(&mut listing, &layout.pattern, search);
        Ok(listing)
    }

    /// Whether a day's load is only listed once that day is over, as a table's rows are.
    fn waits_for_end_of_day(&self) -> bool {
        false
    }

    /// Makes a load ready to be read.
    fn open(&self, load: &Candidate, zone: Tz) -> Result<Opened<'_>>;

    /// Where its files lie today and how they are named; none for a source of rows, such as a database.
    fn layout(&self) -> Option<&FileLayout>;

    /// The layout of each era, the current one last.
    fn layouts(&self) -> Vec<&FileLayout> {
        Vec::from_iter(self.layout())
    }

    /// Where its manifests lie and how they are named.
    fn manifest_layouts(&self) -> Vec<&FileLayout> {
        Vec::new()
    }

    /// The manifest of a load that was handed in, whose era is a position in `layouts`. It is none where the load
    /// needs none, and an error where it has not come.
    fn manifest_of(&self, _load: &Candidate, _era: usize, _: Tz) -> Result<Option<Part>> {
        Ok(None)
    }
}

/// What a source may need to know to list its loads.
pub struct Search<'a> {
    pub zone: Tz,
    pub now: DateTime<Utc>,
    pub today: Stamp,
    /// The date of the feed's earliest load, recorded or failed. A day since then that has no load is still looked for.
    pub recorded_from: Option<Stamp>,
    /// The date of its latest recorded load.
    pub recorded_to: Option<Stamp>,
    /// The instances that the configuration names.
    pub instances: &'a [String],
    /// Whether a load of this instance and date is still expected.
    pub is_wanted: &'a dyn Fn(&str, Stamp) -> bool,
    /// Whether it was asked for before, and could not be judged.
    pub has_failed: &'a dyn Fn(&str, Stamp) -> bool,
    pub listings: &'a SharedListings<'a>,
}

/// What a feed's configuration says about its source, besides the path. A file of no feed has the defaults.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The folder of the configuration, from which relative paths start.
    pub base: PathBuf,
    /// The most that one load, or one listing, may take. Without it, only time without progress is bounded.
    pub timeout: Option<Duration>,
    /// How long a file must have been left alone, where the feed says so.
    pub settle: Option<Duration>,
    pub postgres: Option<Database>,
    pub adbc: Option<Database>,
    pub sftp: Login,
}

impl Settings {
    /// The same with a database, whichever kind its address names.
    fn with_database(&self, database: Database) -> Self {
        Self { postgres: Some(database.clone()), adbc: Some(database), ..self.clone() }
    }
}

/// A source, or what is wrong with its address.
type Configured = std::result::Result<Box<dyn Source>, String>;

/// Copies the file at a URL.
type Download = fn(&str, &Settings) -> Result<NamedTempFile>;

/// One kind of source.
struct Scheme {
    /// What may stand before `://`, the usual spelling first.
    names: &'static [&'static str],
    /// Checks a pattern or a URL, without connecting to it.
    configure: fn(&str, &Settings) -> Configured,
    /// Copies the file at a URL to this machine, for commands that are handed one. None for a source of rows.
    download: Option<Download>,
}

fn scheme_of(url: &str) -> Option<&'static Scheme> {
    let (name, _) = url.split_once("://")?;
    SCHEMES.iter().find(|scheme| scheme.names.contains(&name))
}

/// The source that one pattern or URL names.
fn configure(path: &str, settings: &Settings) -> Configured {
    let Some((name, _)) = path.split_once("://") else { return folder::configure(path, settings) };
    let Some(scheme) = scheme_of(path) else {
        let mut known: Vec<String> = SCHEMES.iter().map(|scheme| format!("{}://…", scheme.names[0])).collect();
        let last = known.pop().unwrap_or_default();
        return Err(format!("{name}:// is not known; a path is a file pattern, {} or {last}", known.join(", ")));
    };
    (scheme.configure)(path, settings)
}

/// Every build reads the same configuration, so a source that was left out only fails when it is used.
#[allow(dead_code, reason = "a build with every feature has no use for it")]
fn not_built(feature: &str) -> Error {
    Error::invalid(format!(
        "this semdrift was built without the `{feature}` feature; install it with its default features"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(path: &str, database: Option<&str>) -> Configured {
        let settings = Settings { base: "site".into(), ..Settings::default() };
        let with_database = database.map(|table| settings.with_database(toml::from_str(table).unwrap()));
        configure(path, &with_database.unwrap_or(settings))
    }

    #[test]
    fn the_scheme_chooses_the_source() {
        let root = |path, database| configured(path, database).unwrap().layout().map(|layout| layout.root.clone());
        assert_eq!(root("in/{date}.csv", None), Some("site/in".into()));
        assert_eq!(root("s3://exports/in/{date}.csv", None), Some("s3://exports/in".into()));
        for url in ["az://exports/in", "gs://exports/in", "sftp://me@host:2222/in", "sftp://me@host/~/in"] {
            assert_eq!(
                configured(&format!("{url}/{{date}}.csv"), None).unwrap().layout().unwrap().root,
                PathBuf::from(url)
            );
        }
        assert_eq!(root("adbc://sqlite", Some("table = 'orders'")), None);
        assert_eq!(root("postgresql://localhost/db", Some("table = 'orders'")), None);
    }

    #[test]
    fn a_wrong_address_says_how_to_write_one() {
        for (path, database, advice) in [
            (" ", None, "the path is empty"),
            ("gopher://localhost/a.csv", None, "gopher:// is not known; a path is a file pattern, s3://…"),
            ("s3://exports", None, "needs a bucket and a pattern"),
            ("az://exports", None, "as in \"az://container/exports/"),
            ("gs:///in/{date}.csv", None, "needs a bucket and a pattern"),
            ("sftp://me@host", None, "needs a host and a path"),
            ("sftp://me@host:out/{date}.csv", None, "a colon after the host is followed by a port"),
            ("sftp://me:secret@host/{date}.csv", None, "name its variable in password_env"),
            ("adbc://", Some("table = 'orders'"), "needs the driver's name"),
            ("adbc://sqlite", None, "needs adbc = {"),
            ("adbc://sqlite", Some("table = 'orders'\nuri = 'me:secret@account/db'"), "name its variable in uri_env"),
            ("postgres://localhost/db", Some("table = 'orders'\nuri_env = 'URI'"), "uri_env is a key of adbc"),
            ("postgres://localhost/db", None, "needs postgres = {"),
            ("postgres://localhost/db", Some(""), "either a table or a query"),
            ("postgres://me:secret@localhost/db", Some("table = 'orders'"), "put it in PGPASSWORD"),
        ] {
            let cause = configured(path, database).unwrap_err();
            assert!(cause.contains(advice), "{path}: {cause}");
        }
    }

    #[test]
    fn files_are_only_loaded_into_a_database() {
        let database = toml::from_str("url = 's3://exports/in'\ntable = 'orders'").unwrap();
        assert!(LoadedInto::configure(database, &Settings::default()).unwrap_err().contains("address is not valid"));
    }
}
