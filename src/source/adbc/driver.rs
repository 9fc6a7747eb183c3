//! Finding a driver's library, and connecting with it.

use std::{
    collections::BTreeMap,
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use adbc_core::{
    Database as _, Driver as _, LOAD_FLAG_DEFAULT,
    options::{AdbcVersion, OptionDatabase},
};
use adbc_driver_manager::{ManagedConnection, ManagedDriver};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Dialect, Warehouse, secrets_in};

/// A name that is nearly one of these is a slip, and no package to advise installing.
const USUAL_DRIVERS: [&str; 6] = ["bigquery", "duckdb", "flightsql", "postgresql", "snowflake", "sqlite"];
const MOST_SLIPS: usize = 2;

/// Drivers stay loaded, since one that is written in Go cannot be unloaded.
static LOADED: Mutex<BTreeMap<(PathBuf, Option<String>), ManagedDriver>> = Mutex::new(BTreeMap::new());

/// The library in the driver's wheel, in our own Python environment or the active one.
fn installed_by_pip(library: &str) -> Option<PathBuf> {
    let own = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    own.into_iter().chain(active).find_map(|environment| {
        let environment = glob::Pattern::escape(environment.to_str()?);
        let mut patterns = ["lib*/python*", "Lib"]
            .into_iter()
            .map(|below| format!("{environment}/{below}/*-packages/{library}/lib{library}.so"));
        patterns.find_map(|pattern| glob::glob(&pattern).ok()?.flatten().next())
    })
}

fn load(file: &Path, entrypoint: Option<&str>) -> Result<ManagedDriver, String> {
    let (mut loaded, key) =
        (LOADED.lock().unwrap_or_else(PoisonError::into_inner), (file.to_owned(), entrypoint.map(str::to_owned)));
    if let Some(driver) = loaded.get(&key) {
        return Ok(driver.clone());
    }
    let of_version =
        |version| ManagedDriver::load_from_name(file, entrypoint.map(str::as_bytes), version, LOAD_FLAG_DEFAULT, None);
    let driver =
        of_version(AdbcVersion::V110).or_else(|error| of_version(AdbcVersion::V100).map_err(|_| error.to_string()))?;
    Ok(loaded.entry(key).or_insert(driver).clone())
}

impl Warehouse {
    pub(super) fn driver(&self) -> Result<ManagedDriver, String> {
        let of_duckdb = (self.dialect == Dialect::DuckDb).then_some("duckdb_adbc_init");
        let entrypoint = self.database.entrypoint.as_deref().or(of_duckdb);
        if let Some(file) = &self.database.driver {
            return load(file, entrypoint)
                .map_err(|cause| format!("the driver {} cannot be loaded: {cause}", file.display()));
        }
        let name = if self.name == "postgres" { "postgresql" } else { self.name.trim_start_matches("adbc_driver_") };
        let library = format!("adbc_driver_{name}");
        let files = [PathBuf::from(name)].into_iter().chain(installed_by_pip(&library)).chain([library.into()]);
        files.into_iter().find_map(|file| load(&file, entrypoint).ok()).ok_or_else(|| {
            let is_meant = |usual: &&str| (1..=MOST_SLIPS).contains(&strsim::damerau_levenshtein(name, usual));
            if let Some(meant) = USUAL_DRIVERS.into_iter().find(is_meant) {
                return format!("no ADBC driver {name} is installed; try {meant:?}");
            }
            let file = if of_duckdb.is_some() { "duckdb".to_owned() } else { format!("adbc_driver_{name}") };
            let by_pip = if of_duckdb.is_some() { String::new() } else { format!("`pip install adbc-driver-{name}` beside semdrift, or ") };
            format!("the ADBC driver {name} is not installed; {by_pip}name its file, {DLL_PREFIX}{file}{DLL_SUFFIX}, in driver")
        })
    }

    /// What the driver is told. A database that is a file is opened to be read, so that a wrong path makes no new one.
    pub(super) fn options(&self) -> Result<Options, String> {
        let database = &self.database;
        let mut options = Options::default();
        let uri = database.uri_env.as_ref().map(|name| name.secret()).transpose()?.or(database.uri.clone());
        let file = |uri: &str| match self.base.join(uri) {
            file if file.is_file() => Ok(file.to_string_lossy().into_owned()),
            file => Err(format!("there is no file {}", file.display())),
        };
        match (uri, self.dialect) {
            (None, Dialect::Sqlite) if database.options.is_empty() => return Err("name its file in uri".to_owned()),
            (None, _) => {}
            (Some(uri), Dialect::Sqlite) if !uri.starts_with("file:") && !uri.starts_with(':') => {
                // SQLAlchemy spells it so.
                let file = file(uri.trim_start_matches("sqlite:///"))?;
                options.add("uri", format!("file:{}?mode=ro", utf8_percent_encode(&file, NON_ALPHANUMERIC)));
            }
            (Some(uri), Dialect::DuckDb) if !uri.contains(':') || Path::new(&uri).is_absolute() => {
                options.add("path", file(&uri)?);
                options.add("access_mode", "READ_ONLY".to_owned());
            }
            (Some(uri), dialect) => {
                let spellings =
                    |secret: &str| [secret.to_owned(), percent_decode_str(secret).decode_utf8_lossy().into()];
                options.secrets.extend([uri.clone()].into_iter().chain(secrets_in(&uri).flat_map(spellings)));
                options.add(if dialect == Dialect::DuckDb { "path" } else { "uri" }, uri);
            }
        }
        let of_password = database.password_env.iter().map(|name| ("password", name));
        for (key, name) in of_password.chain(database.options_env.iter().map(|(key, name)| (key.as_str(), name))) {
            let secret = name.secret()?;
            options.secrets.push(secret.clone());
            match options.given.get_mut("uri").filter(|_| key == "password" && self.dialect == Dialect::Postgres) {
                // This driver takes nothing but its URI.
                Some(uri) => {
                    let encoded = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
                    *uri += &format!("{}password={encoded}", if uri.contains('?') { '&' } else { '?' });
                    options.secrets.push(encoded);
                }
                None => options.add(key, secret),
            }
        }
        options.given.extend(database.options.clone());
        Ok(options)
    }
}

#[derive(Clone, Default)]
pub struct Options {
    given: BTreeMap<String, String>,
    secrets: Vec<String>,
}

impl Options {
    fn add(&mut self, key: &str, value: String) {
        self.given.insert(key.to_owned(), value);
    }

    /// A driver's error may quote what it was told.
    pub fn without_secrets(&self, text: String) -> String {
        self.secrets.iter().filter(|secret| !secret.is_empty()).fold(text, |text, secret| text.replace(secret, "…"))
    }

    pub fn connect(&self, driver: &mut ManagedDriver) -> adbc_core::error::Result<ManagedConnection> {
        let given = self.given.iter().map(|(key, value)| (OptionDatabase::from(key.as_str()), value.as_str().into()));
        driver.new_database_with_opts(given)?.new_connection()
    }
}
