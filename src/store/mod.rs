//! The store: one SQLite file. All SQL is in this module.

mod contracts;
mod format1;
mod ledgers;
mod linked_keys;
mod locks;
mod outbox;
mod profiles;
mod purge;
mod readers;
mod records;
mod renaming;
mod users;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};
pub use ledgers::FileRecord;
pub use linked_keys::Keys;
pub use locks::Turn;
pub use outbox::{Due, Letter, Pause, Round, Waiting};
pub use profiles::ProfileCache;
pub use records::Version;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, types::FromSql};
use serde::{Serialize, de::DeserializeOwned};

use crate::model::{Error, Result};

type Migration = fn(&Store) -> Result<()>;

/// The store's format version is the number of these that it has had. None is ever edited.
const MIGRATIONS: [Migration; 7] = [
    |store| store.batch(include_str!("migrations/0001_ledger.sql")),
    |store| store.batch(include_str!("migrations/0002_claims.sql")).and_then(|()| format1::upgrade(store)),
    |store| store.batch(include_str!("migrations/0003_set_aside.sql")),
    |store| store.batch(include_str!("migrations/0004_linked_keys.sql")),
    |store| store.batch(include_str!("migrations/0005_entries.sql")),
    |store| store.batch(include_str!("migrations/0006_contracts_and_readers.sql")),
    |store| store.batch(include_str!("migrations/0007_users.sql")),
];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"smdr");
/// How long a command waits for another that holds the store, or a feed.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let path = path.display();
    Error::Store(match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure), _) => {
            format!(
                "cannot write the store {path}: the disk is full or failing ({error}); nothing was changed, so free some space and try again"
            )
        }
        (Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt), _)
        | (_, rusqlite::Error::FromSqlConversionFailure(..)) => {
            format!("the store {path} is damaged ({error}); restore it from a backup")
        }
        (Some(ErrorCode::DatabaseBusy), _) => {
            format!("another process has held the store {path} for {} seconds; try again", PATIENCE.as_secs())
        }
        _ => format!("cannot use the store {path}: {error}"),
    })
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the ledger's records have only text as keys")
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, at: usize) -> rusqlite::Result<T> {
    let fault = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(at, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(row.get_ref(at)?.as_str()?).map_err(fault)
}

fn instant(row: &Row<'_>, at: usize) -> rusqlite::Result<DateTime<Utc>> {
    Ok(DateTime::from_timestamp(row.get(at)?, 0).unwrap_or_default())
}

impl Store {
    /// Opens the store, making it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            std::fs::create_dir_all(folder).map_err(Error::io("make the folder", folder))?;
        }
        Self::prepared(Connection::open(path), path)
    }

    /// For commands that only look: where there is no store, it is as if it were empty.
    pub fn open_existing(path: &Path) -> Result<Self> {
        if path.exists() { Self::open(path) } else { Self::prepared(Connection::open_in_memory(), path) }
    }

    /// For a backup: a store of an older format is not converted, so that the copy is a way back.
    pub fn open_unconverted(path: &Path) -> Result<Self> {
        let store = Self::connected(Connection::open(path), path)?;
        store.version().map(|_| store)
    }

    fn connected(connection: rusqlite::Result<Connection>, path: &Path) -> Result<Self> {
        let store = Self { connection: connection.map_err(|error| explain(path, &error))?, path: path.to_owned() };
        store.check(store.connection.busy_timeout(PATIENCE))?;
        store.connection.set_prepared_statement_cache_capacity(48);
        store.batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 8388608")?;
        Ok(store)
    }

    fn prepared(connection: rusqlite::Result<Connection>, path: &Path) -> Result<Self> {
        let store = Self::connected(connection, path)?;
        if store.version()? < MIGRATIONS.len() {
            // Changing the journal does not wait for other processes, so they queue here.
            let _turn = store.lock("setup")?;
            let (old, new) = (store.version()?, MIGRATIONS.len());
            store.batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
            store.write(|| store.migrate())?;
            if (1..new).contains(&old) {
                let path = path.display();
                tracing::warn!(
                    "converted the store {path} from format {old} to {new}; older versions of semdrift cannot open it"
                );
            }
        }
        Ok(store)
    }

    fn version(&self) -> Result<usize> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let (application, version, tables): (i32, u32, u32) =
            self.check(self.connection.query_row(query, [], |row| row.try_into()))?;
        let (path, known) = (self.path.display(), MIGRATIONS.len());
        match version as usize {
            _ if application != APPLICATION_ID && tables > 0 => Err(Error::Store(format!(
                "{path} is another program's database; point `store` at a file of semdrift's own"
            ))),
            version if version > known => Err(Error::Store(format!(
                "the store {path} is from a newer semdrift (format {version}, and this one reads up to {known}); upgrade semdrift"
            ))),
            version => Ok(version),
        }
    }

    fn migrate(&self) -> Result<()> {
        MIGRATIONS[self.version()?..].iter().try_for_each(|migration| migration(self))?;
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| Error::Io(format!("cannot make the store's secret: {error}")))?;
        self.execute("INSERT OR IGNORE INTO settings VALUES ('secret', ?1)", [secret])?;
        self.batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}", MIGRATIONS.len()))
    }

    fn check<T>(&self, outcome: rusqlite::Result<T>) -> Result<T> {
        outcome.map_err(|error| explain(&self.path, &error))
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.check(self.connection.execute_batch(sql))
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.check(self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(parameters)))
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.check(
            self.connection
                .prepare_cached(sql)
                .and_then(|mut statement| statement.query_map(parameters, read)?.collect()),
        )
    }

    fn value<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        self.check(
            self.connection
                .prepare_cached(sql)
                .and_then(|mut statement| statement.query_row(parameters, |row| row.get(0)).optional()),
        )
    }

    pub fn is_in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    fn transaction<T>(&self, begin: &str, job: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction() {
            return job();
        }
        self.batch(begin)?;
        let outcome = job().and_then(|value| self.batch("COMMIT").map(|()| value));
        if self.is_in_transaction() {
            let _ = self.batch("ROLLBACK");
        }
        outcome
    }

    /// All of `job` is stored, or none of it.
    pub fn write<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN IMMEDIATE", job)
    }

    /// `job` sees the store as it stood at one moment.
    pub fn read<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN", job)
    }

    /// While a pass records loads, a power cut may cost the last few, which the next pass finds again.
    pub fn set_unhurried_sync(&self, is_unhurried: bool) -> Result<()> {
        self.batch(if is_unhurried { "PRAGMA synchronous = NORMAL" } else { "PRAGMA synchronous = FULL" })
    }

    pub fn secret(&self) -> Result<Vec<u8>> {
        Ok(self.value("SELECT value FROM settings WHERE name = 'secret'", [])?.unwrap_or_default())
    }

    /// A setting that belongs to a feed is named `WHAT of FEED`, and follows the feed when it is renamed.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.rows("SELECT value FROM settings WHERE name = ?1", [name], |row| from_json(row, 0))?.pop())
    }

    pub fn set(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let query = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
        self.execute(query, (name, to_json(value))).map(drop)
    }

    /// A consistent copy, even while other processes write. It only takes its name once it is whole and sound.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        let folder = to.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write in", folder))?;
        let mut copy = Connection::open(draft.path()).map_err(|error| explain(to, &error))?;
        let copied = rusqlite::backup::Backup::new(&self.connection, &mut copy)
            .and_then(|backup| backup.run_to_completion(i32::MAX, Duration::from_millis(50), None));
        copied.map_err(|error| explain(to, &error))?;
        let verdict: String = self.check(copy.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        if verdict != "ok" {
            return Err(Error::Store(format!(
                "the store {} is damaged ({verdict}), so no backup was made",
                self.path.display()
            )));
        }
        copy.close().map_err(|(_, error)| explain(to, &error))?;
        draft.as_file().sync_all().map_err(Error::io("write", to))?;
        draft.persist(to).map(drop).map_err(|error| Error::io("write", to)(error.error))
    }
}
