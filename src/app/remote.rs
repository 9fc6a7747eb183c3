//! A check in two halves. The machine that has the file reads it as the server would, and the server judges what it
//! sends. Both messages are part of the API, so a field that is added needs a default.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{
    App, Check, Committed, StoredFeed,
    arrival::{Arrival, Intake, ReadingTerms},
    check, hash_of_secret,
    privacy::PersonalColumns,
};
use crate::{
    contract::{Contract, Contracts},
    detect::Signal,
    model::{Error, Kind, Report, Result, Skipped, Stamp},
    profile::{Key, KeyHasher, LinkedKeys, Options, Profile, Spelling, Withheld, decode_keys, encode_keys, hex},
    read::{ReadSettings, UsualReading},
    source::{self, Candidate, Naming, Watched},
    store::FileRecord,
    track::{Load, OnArrival},
};

/// All that is needed to profile one load as the server would.
#[derive(Clone, Serialize, Deserialize)]
pub struct FeedSettings {
    feed: String,
    timezone: String,
    /// The server's clock.
    now: DateTime<Utc>,
    naming: Naming,
    read: ReadSettings,
    usual: UsualReading,
    key: Key,
    integers: BTreeSet<String>,
    spellings: BTreeMap<String, Spelling>,
    personal: BTreeMap<String, bool>,
    /// The summaries of a few earlier loads, by which a personal column is known under another name.
    earlier: Vec<String>,
    linked: BTreeSet<String>,
    /// It is made from the store's secret, and does not give that away.
    link_seed: KeyHasher,
    /// So is this. It hides the sample's keys on their way, so that no guess can be tested against a logged request.
    veil: String,
    contract: Option<ContractInForce>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ContractInForce {
    text: String,
    table: String,
    is_published: bool,
    /// What the server cannot run of it.
    skipped: Vec<Skipped>,
}

/// A load without its rows.
#[derive(Serialize, Deserialize)]
pub struct SentLoad {
    /// None where the file holds no table.
    profile: Option<String>,
    /// By linked column, the hashes of its keys.
    keys: BTreeMap<String, String>,
    files: Vec<FileRecord>,
    arrived_at: DateTime<Utc>,
    /// What only the rows show: breaches of the contract, or why they cannot be read.
    signals: Vec<Signal>,
    skipped: Vec<Skipped>,
    /// The published version of the contract that the rows were held to.
    contract: Option<String>,
}

fn decoded<T>(text: &str, decode: fn(&[u8]) -> std::result::Result<T, String>) -> Result<T> {
    BASE64_STANDARD
        .decode(text)
        .map_err(|error| error.to_string())
        .and_then(|bytes| decode(&bytes))
        .map_err(Error::Invalid)
}

/// A sender's path or URL must never be opened here, so it is kept as words.
pub(super) fn mark_as_sent(files: &mut [FileRecord], sender: &str) {
    for file in files {
        file.is_sent = true;
        file.location = format!("sent by {}: {}", sender.replace(['/', '\\'], " "), file.name);
    }
}

impl StoredFeed<'_> {
    fn veil(&self) -> Result<String> {
        Ok(hash_of_secret(&format!("veil {}", hex(&self.context.store.secret()?))))
    }

    pub(super) fn settings(mut self, instance: Option<&str>, date: Option<&str>) -> Result<FeedSettings> {
        let (feed, config, now) = (self.feed, self.context.config, self.context.now);
        feed.require_sound_contract()?;
        let date = date.map(|date| Stamp::parse_in(date, config.timezone)).transpose()?;
        if date.is_some() {
            self.try_out_read_settings()?;
        }
        let day = date.map_or(config.day_of(now), Stamp::date);
        let Intake { options, usual, personal, linked, hasher, .. } = self.intake(instance.unwrap_or_default())?;
        // The store may not have been purged yet of a column that has just become personal.
        let summary = |profile: &Arc<Profile>| {
            let mut profile = Profile::clone(profile);
            profile.screen(|name| options.personal.get(name).copied());
            profile.drop_sketches();
            BASE64_STANDARD.encode(profile.encode_apart().0)
        };
        Ok(FeedSettings {
            earlier: personal.earlier.iter().map(summary).collect(),
            contract: feed.contracts.on(day).map(|contract| ContractInForce {
                text: contract.text.to_string(),
                table: contract.table().name.clone(),
                is_published: feed.contracts.published_on(day).is_some(),
                skipped: contract.table().skipped.clone(),
            }),
            feed: feed.name.clone(),
            timezone: config.timezone.name().to_owned(),
            now,
            naming: feed.naming.clone(),
            read: feed.read.clone(),
            usual,
            key: options.key,
            integers: options.integers,
            spellings: options.hints,
            personal: options.personal,
            linked,
            link_seed: hasher,
            veil: self.veil()?,
        })
    }
}

impl FeedSettings {
    fn zone(&self) -> Result<Tz> {
        self.timezone
            .parse()
            .map_err(|_| Error::invalid(format!("the server's time zone {:?} is not known here", self.timezone)))
    }

    /// The load that a request is about. Its instance and date choose the settings that it is read with.
    pub fn candidate(&self, request: &Check<'_>) -> Result<Candidate> {
        request.candidate(&self.naming.source()?, self.zone()?, self.now)
    }

    fn contracts(&self) -> Result<Contracts> {
        let Some(in_force) = &self.contract else { return Ok(Contracts::default()) };
        let parsed = Contract::parse(&in_force.text).and_then(|whole| whole.for_feed(&in_force.table, None));
        let mut contract =
            parsed.map_err(|cause| Error::invalid(format!("the feed's contract cannot be used here: {cause}")))?;
        contract.tables[0].skipped.clone_from(&in_force.skipped);
        Ok(match in_force.is_published {
            true => Contracts { published: vec![(NaiveDate::MIN, contract)], ..Contracts::default() },
            false => Contracts { configured: Some(contract), ..Contracts::default() },
        })
    }

    /// Reads the load on this machine.
    pub fn read(self, candidate: Candidate) -> Result<SentLoad> {
        self.read.validate().map_err(Error::Invalid)?;
        let (contracts, zone) = (self.contracts()?, self.zone()?);
        let Self { now, read, usual, key, integers, spellings, personal, earlier, linked, link_seed, veil, .. } = self;
        let earlier =
            earlier.iter().map(|summary| decoded(summary, Profile::decode).map(Arc::new)).collect::<Result<_>>()?;
        let intake = Intake {
            options: Options { key, integers, hints: spellings, personal, ..Options::default() },
            usual,
            personal: PersonalColumns { earlier },
            linked,
            hasher: link_seed,
            is_past: false,
        };
        let reading = Watched::begin(format!("read {}", candidate.name()), move |pulse| {
            let terms = ReadingTerms { read: &read, contracts: &contracts, zone };
            intake.take(terms, &candidate, source::open_load(&candidate, &source::Settings::default())?, now, pulse)
        });
        let Arrival { load, mut profile, keys, files, .. } = reading.wait(None)?.arrival()?;
        if let Some(profile) = &mut profile {
            profile.drop_spare_hashes();
            profile.toggle_veil(&veil);
        }
        Ok(SentLoad {
            profile: profile.map(|profile| BASE64_STANDARD.encode(profile.encode())),
            keys: keys.into_iter().map(|(column, keys)| (column, BASE64_STANDARD.encode(encode_keys(&keys)))).collect(),
            files: files.into_iter().map(|file| FileRecord { location: String::new(), ..file }).collect(),
            arrived_at: load.arrived_at,
            signals: load.on_arrival.signals,
            skipped: load.on_arrival.skipped,
            contract: load.on_arrival.contract,
        })
    }
}

impl SentLoad {
    /// The sender may be an older release, or have had older settings, so personal values are looked for again.
    fn arrival(self, load: Load, stored: &StoredFeed<'_>) -> Result<Arrival> {
        let intake = stored.intake(&load.instance)?;
        let Self { profile, keys, files, arrived_at, mut signals, skipped, contract } = self;
        let expected = if profile.is_some() { Kind::RuleViolated } else { Kind::Unreadable };
        if signals.iter().any(|signal| signal.kind() != expected) || (profile.is_none() && signals.is_empty()) {
            return Err(Error::invalid(
                "a load has a profile and its breaches, or else the reason that it is unreadable",
            ));
        }
        if files.is_empty() || arrived_at < DateTime::UNIX_EPOCH {
            return Err(Error::invalid("a load has one file or more, and the time at which they came"));
        }
        let mut profile = profile.map(|text| decoded(&text, Profile::decode)).transpose()?;
        if let Some(profile) = &mut profile {
            let personal = |profile: &Profile| -> BTreeSet<String> {
                let withheld = profile.columns.iter().filter(|column| column.withheld == Some(Withheld::Personal));
                withheld.map(|column| column.name.clone()).collect()
            };
            let before = personal(profile);
            profile.toggle_veil(&stored.veil()?);
            profile.screen(|name| intake.options.personal.get(name).copied());
            intake.personal.apply(profile, &intake.options.personal);
            let newly = Vec::from_iter(&personal(profile) - &before);
            signals.iter_mut().for_each(|signal| signal.purge(&newly));
        }
        let linked = keys.into_iter().filter(|(column, _)| intake.linked.contains(column));
        let keys =
            linked.map(|(column, keys)| Ok((column, decoded(&keys, decode_keys)?))).collect::<Result<LinkedKeys>>()?;
        let on_arrival = OnArrival { signals, skipped, contract, ..OnArrival::default() };
        Ok(Arrival::of(Load { arrived_at: arrived_at.min(load.recorded_at), on_arrival, ..load }, profile, keys, files))
    }
}

pub(super) fn check_sent(app: &App, request: &Check<'_>, sent: SentLoad) -> Result<Committed<Report>> {
    let feed = app.config.feed(request.feed)?;
    feed.require_sound_contract()?;
    let date = request.date.ok_or_else(|| Error::invalid("give the load's date, as in ?date=2026-03-10"))?;
    let (stamp, instance) = (Stamp::parse_in(date, app.config.timezone)?, request.instance.unwrap_or_default());
    if instance.is_empty() && feed.source.layout().is_some_and(|layout| layout.pattern.has_instances()) {
        return Err(Error::invalid(format!(
            "feed {} has instances; say which this is, as in &instance=NAME",
            feed.name
        )));
    }
    let load = Load { instance: instance.to_owned(), stamp, recorded_at: app.now, ..Load::default() };
    check::judge(app, feed, request, |stored| sent.arrival(load, stored))
}
