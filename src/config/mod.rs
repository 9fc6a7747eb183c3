//! The configuration, checked and with its defaults filled in.

mod alerts;
mod contracts;
mod file;
mod holidays;
mod links;
mod openlineage;
mod schedule;
mod server;
mod token;
mod values;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use alerts::{Alerts, Webhook, WebhookFormat};
use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use chrono_tz::Tz;
pub use contracts::{Published, file_and_table, read_contract};
pub use file::Promotion;
use lettre::message::Mailbox;
pub use openlineage::OpenLineage;
pub use schedule::Schedule;
pub use server::Server;
pub use token::TokenSource;

use crate::{
    contract::Contracts,
    model::{Error, FeedRules, Result, Stamp, suggestion},
    profile::composed,
    read::{ReadSettings, decode_document},
    scorecard::{Quarter, Vendor},
    sketch,
    source::{self, LoadedInto, Naming, Source},
    track::Lending,
};

pub const FILE_NAME: &str = "semdrift.toml";

#[derive(Debug)]
pub struct Feed {
    pub name: String,
    pub vendor: Vendor,
    pub source: Box<dyn Source>,
    /// What a file that is handed in by its URL is fetched with.
    pub source_settings: source::Settings,
    pub naming: Naming,
    /// Its loads only come through `check` or the API, so a pass looks for none.
    pub is_handed_in: bool,
    /// Tells apart the servers that it is read from and loaded into. It is empty where there is only a folder.
    pub server: String,
    pub rules: FeedRules,
    pub read: ReadSettings,
    pub due: Option<Schedule>,
    pub grace: TimeDelta,
    /// How long a file must have been left alone before it is read.
    pub settle: Duration,
    /// The most that one load may take. Without it, only time without progress is bounded.
    pub timeout: Option<Duration>,
    pub contracts: Contracts,
    /// Why one of them cannot be used.
    pub contract_fault: Option<String>,
    /// The notice period is the contracts' to say, since the vendor's table has none.
    pub takes_notice_from_contract: bool,
    today: NaiveDate,
    /// The names under which queries read it.
    pub tables: Vec<String>,
    /// Patterns of SQL files, dbt manifests and query logs, from the configuration's folder.
    pub readers: Vec<String>,
    /// The columns at which a link starts or ends, whichever feed has the link.
    pub linked_columns: BTreeSet<String>,
    pub to: Vec<Mailbox>,
    pub loaded_into: Option<LoadedInto>,
    pub promote: Promotion,
    pub instances: Vec<String>,
    pub lending: Lending,
    pub until: BTreeMap<String, NaiveDate>,
    /// It is judged and recorded, and raises no alert, stops nothing and is in no tally.
    pub is_trial: bool,
    /// The columns of `loaded_into` that tell its loads apart.
    pub date_column: Option<String>,
    pub instance_column: Option<String>,
    digest: OnceLock<u64>,
}

#[derive(Debug)]
pub struct Email {
    pub smtp: Option<url::Url>,
    pub username: Option<String>,
    pub token: Option<TokenSource>,
    pub ca_file: Option<PathBuf>,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
    /// Where mail is written when there is no server.
    pub outbox: PathBuf,
}

#[derive(Debug)]
pub struct Config {
    pub path: PathBuf,
    pub store: PathBuf,
    pub timezone: Tz,
    pub schedule: Schedule,
    pub keep_samples: TimeDelta,
    /// Where people reach the app. It ends with a slash.
    pub public_url: Option<url::Url>,
    pub server: Server,
    pub email: Email,
    pub alerts: Alerts,
    pub openlineage: Option<OpenLineage>,
    pub scorecard_to: Vec<Mailbox>,
    pub send_after_days: u16,
    pub fiscal_year_start: u32,
    /// Those of a feed that names no `holidays` of its own.
    days_off: Arc<BTreeSet<NaiveDate>>,
    pub feeds: Vec<Feed>,
}

/// A text file as an editor on any system may have saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
    Ok(decode_document(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// A name as it is written in a table's header.
pub fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { toml::Value::from(name).to_string() }
}

fn delta(span: Option<values::Span>, default: TimeDelta) -> TimeDelta {
    span.and_then(|span| TimeDelta::from_std(span.0).ok()).unwrap_or(default)
}

/// A name that was copied from a header may have its accents apart, and a load's columns never have.
fn column_name(written: String) -> String {
    composed(&written).into_owned()
}

fn server_of(path: &str) -> String {
    let (scheme, rest) = path.split_once("://").unwrap_or_default();
    [scheme, rest.split('/').next().unwrap_or_default()].concat()
}

fn mailboxes(addresses: Vec<values::Address>, default: &[Mailbox]) -> Vec<Mailbox> {
    if addresses.is_empty() { default.to_vec() } else { addresses.into_iter().map(|address| address.0).collect() }
}

impl Feed {
    fn resolve(
        name: String,
        raw: file::Feed,
        vendors: &BTreeMap<String, file::Vendor>,
        config: &Config,
        published: &Published,
    ) -> std::result::Result<Self, String> {
        let base = config.folder();
        raw.read.validate()?;
        let settings = raw.source_settings(base);
        let timeout = settings.timeout;
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(
                "no load can be read in a timeout of 0; leave it out to bound only time without progress".to_owned()
            );
        }
        // A vendor needs no table of its own, so only a near miss can be told from a new one.
        let is_slip = |known: &&String| {
            **known != raw.vendor && strsim::damerau_levenshtein(&known.to_lowercase(), &raw.vendor.to_lowercase()) <= 1
        };
        if let Some(meant) = vendors.keys().find(is_slip).filter(|_| {
            !vendors.contains_key(&raw.vendor)
                && raw.vendor.len() > 3
                && !raw.vendor.ends_with(|c: char| c.is_ascii_digit())
        }) {
            tracing::warn!("feed {name}: the vendor {:?} has no [vendors] table; is {meant:?} meant?", raw.vendor);
        }
        let (contracts, contract_fault) = contracts::of_feed(&name, raw.contract.as_deref(), base, published);
        if let Some((pattern, error)) =
            raw.readers.iter().find_map(|pattern| Some((pattern, glob::Pattern::new(pattern).err()?)))
        {
            return Err(format!("{pattern:?} in readers is not a pattern of paths: {}", error.msg));
        }
        let (timezone, mode, strict_shape) = (config.timezone, raw.mode, raw.strict_shape);
        let mut rules = FeedRules {
            timezone,
            mode,
            strict_shape,
            event_time: raw.event_time.map(column_name),
            key: raw.key.into_iter().map(column_name).collect(),
            unread: raw.unread.into_iter().map(column_name).collect(),
            severity: raw.severity,
            columns: raw.columns.into_iter().map(|(name, rules)| (column_name(name), rules)).collect(),
            links: Vec::new(),
            days_off: match &raw.holidays {
                Some(calendars) => holidays::days_off(calendars, base)?.into(),
                None => Arc::clone(&config.days_off),
            },
        };
        // What any version calls personal is so in the loads of every date.
        for field in contracts.all().flat_map(|contract| &contract.table().fields) {
            for name in field.names().filter(|_| field.is_personal) {
                rules.columns.entry(name.to_owned()).or_default().personal.get_or_insert(true);
            }
        }
        let table = raw.loaded_into.as_ref().and_then(|database| database.url.as_deref());
        let server =
            raw.path.last().map(|path| server_of(path)).unwrap_or_default() + &server_of(table.unwrap_or_default());
        let database = raw.loaded_into.as_ref().or(raw.postgres.as_ref()).or(raw.adbc.as_ref());
        let known = vendors.get(&raw.vendor);
        let own_notice_days = known.and_then(|vendor| vendor.notice_days).map(i64::from);
        let notice_days = own_notice_days.or(contracts.on(published.today).and_then(|contract| contract.notice_days));
        let usual_table = || database.and_then(|database| database.table.clone()).unwrap_or_else(|| name.clone());
        let tables = if raw.table.is_empty() { vec![usual_table()] } else { raw.table };
        let instances = || raw.instances.iter().map(|(name, instance)| (name.clone(), instance));
        Ok(Self {
            vendor: Vendor {
                name: known.and_then(|vendor| vendor.name.clone()).unwrap_or_else(|| raw.vendor.clone()),
                notice_days: notice_days.unwrap_or(0),
                renewal: known.and_then(|vendor| vendor.renewal).map(|day| day.0),
                id: raw.vendor,
            },
            source: source::configure_eras(&raw.path, &raw.manifest, &settings)?,
            naming: Naming::of(&raw.path, &raw.manifest),
            is_handed_in: raw.handed_in,
            digest: OnceLock::new(),
            server,
            date_column: database.and_then(|database| database.date_column.clone()),
            instance_column: database.and_then(|database| database.instance_column.clone()),
            is_trial: raw.trial,
            loaded_into: raw.loaded_into.map(|database| LoadedInto::configure(database, &settings)).transpose()?,
            grace: delta(raw.grace, TimeDelta::zero()),
            settle: settings.settle.unwrap_or(source::USUAL_SETTLE),
            source_settings: settings,
            to: mailboxes(raw.to, &config.email.to),
            instances: raw.instances.keys().cloned().collect(),
            lending: Lending {
                likes: instances().filter_map(|(name, instance)| Some((name, instance.like.clone()?))).collect(),
                borrows: raw.borrow,
            },
            until: instances().filter_map(|(name, instance)| Some((name, instance.until?.0))).collect(),
            linked_columns: BTreeSet::new(),
            due: raw.due,
            promote: raw.promote,
            read: raw.read,
            timeout,
            name,
            rules,
            contracts,
            contract_fault,
            takes_notice_from_contract: own_notice_days.is_none(),
            today: published.today,
            tables,
            readers: raw.readers,
        })
    }

    /// It differs where the same ledger could give other changes or impacts.
    pub fn digest(&self) -> u64 {
        let terms = (&self.rules, &self.contracts, &self.vendor, &self.lending, self.takes_notice_from_contract);
        *self.digest.get_or_init(|| sketch::hash(format!("{terms:?}").as_bytes()))
    }
}

impl Config {
    /// Without the contracts that were published, which no load may be judged without.
    pub fn load(path: &Path) -> Result<Self> {
        Self::load_with(path, |_| Ok(Published::default()))
    }

    /// `published` is given all but the feeds, and so knows the store and the time zone.
    pub fn load_with(path: &Path, published: impl FnOnce(&Self) -> Result<Published>) -> Result<Self> {
        if !path.exists() {
            let path = path.display();
            return Err(Error::invalid(format!(
                "there is no {path}; make one with `semdrift init PATH --vendor NAME`, or pass --config"
            )));
        }
        Self::parse_with(&read_text(path)?, path, published)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        Self::parse_with(text, path, |_| Ok(Published::default()))
    }

    fn parse_with(text: &str, path: &Path, published: impl FnOnce(&Self) -> Result<Published>) -> Result<Self> {
        let at_line = |line: usize, cause: String| Error::invalid(format!("{}, line {line}: {cause}", path.display()));
        let line_of = |word: &str| text.lines().position(|line| line.contains(word)).map_or(1, |at| at + 1);
        let raw = file::File::parse(text).map_err(|(line, cause)| at_line(line, cause))?;
        let base = path.parent().unwrap_or(Path::new(""));
        let fiscal_year_start = raw.scorecard.fiscal_year_start.unwrap_or(1);
        if !(1..=12).contains(&fiscal_year_start) {
            return Err(at_line(line_of("fiscal_year_start"), "fiscal_year_start is a month, from 1 to 12".to_owned()));
        }
        if raw.email.smtp.is_some()
            && raw.email.to.is_empty()
            && raw.scorecard.to.is_empty()
            && raw.feeds.values().all(|feed| feed.to.is_empty())
        {
            return Err(at_line(line_of("smtp"), "mail has a server but nobody to go to; add to = [\"…\"]".to_owned()));
        }
        let address = |text: &str| text.parse::<Mailbox>().map_err(|error| Error::invalid(error.to_string()));
        let nobody = if raw.email.smtp.is_some() { Vec::new() } else { vec![address("semdrift@localhost")?] };
        let to = mailboxes(raw.email.to, &nobody);
        let mut config = Self {
            path: path.to_owned(),
            store: base.join(raw.store.unwrap_or_else(|| "semdrift.db".into())),
            timezone: raw.timezone.map_or(Tz::UTC, |zone| zone.0),
            schedule: raw.schedule.map_or_else(|| "*/15 * * * *".to_owned().try_into(), Ok).map_err(Error::Invalid)?,
            keep_samples: delta(raw.keep_samples, TimeDelta::days(45)),
            public_url: raw.public_url.map(|url| url.0),
            server: raw.server,
            scorecard_to: mailboxes(raw.scorecard.to, &to),
            email: Email {
                smtp: raw.email.smtp.map(|url| url.0),
                username: raw.email.username,
                token: TokenSource::of(raw.email.token_env, raw.email.token_command, base)
                    .map_err(|cause| at_line(line_of("token_command"), cause))?,
                ca_file: raw.email.ca_file.map(|file| base.join(file)),
                from: raw.email.from.map_or_else(|| address("semdrift@localhost"), |from| Ok(from.0))?,
                to,
                outbox: base.join("outbox"),
            },
            alerts: raw.alerts,
            openlineage: raw.openlineage,
            send_after_days: raw.scorecard.send_after_days.unwrap_or(7),
            fiscal_year_start,
            days_off: holidays::days_off(&raw.holidays, base)
                .map_err(|cause| at_line(line_of("holidays"), cause))?
                .into(),
            feeds: Vec::new(),
        };
        let (published, mut written_links) = (published(&config)?, Vec::new());
        for (name, mut feed) in raw.feeds {
            written_links.push(std::mem::take(&mut feed.links));
            let line = || line_of(&format!("feeds.{name}"));
            let resolved = Feed::resolve(name.clone(), feed, &raw.vendors, &config, &published);
            config.feeds.push(resolved.map_err(|cause| at_line(line(), format!("feed {name}: {cause}")))?);
        }
        for name in config.openlineage.iter().flat_map(|lineage| lineage.datasets.keys()) {
            config
                .feed(name)
                .map_err(|cause| at_line(line_of("datasets"), format!("openlineage.datasets: {cause}")))?;
        }
        links::resolve(&mut config.feeds, &written_links)
            .map_err(|(name, cause)| at_line(line_of(&format!("feeds.{name}")), format!("feed {name}: {cause}")))?;
        Ok(config)
    }

    /// What its paths are relative to.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn feed(&self, name: &str) -> Result<&Feed> {
        self.feeds.iter().find(|feed| feed.name == name).ok_or_else(|| {
            let hint = suggestion(name, self.feeds.iter().map(|feed| feed.name.as_str()));
            Error::invalid(format!(
                "the configuration has no feed {name:?}{}",
                if hint.is_empty() { "; add one with `semdrift init`" } else { &hint }
            ))
        })
    }

    /// The named feeds, or all of them.
    pub fn chosen(&self, names: &[String]) -> Result<Vec<&Feed>> {
        names.iter().try_for_each(|name| self.feed(name).map(drop))?;
        Ok(self.feeds.iter().filter(|feed| names.is_empty() || names.contains(&feed.name)).collect())
    }

    /// The latest date that a load can have at this instant.
    pub fn horizon(&self, instant: DateTime<Utc>) -> Stamp {
        Stamp::horizon(instant, self.timezone)
    }

    pub fn day_of(&self, instant: DateTime<Utc>) -> NaiveDate {
        Stamp::local(instant, self.timezone).date()
    }

    pub fn quarter_of(&self, date: NaiveDate) -> Quarter {
        Quarter::containing(date, self.fiscal_year_start)
    }
}
