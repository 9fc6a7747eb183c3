//! One feed's book, kept in step with the store: a load, its findings and its news are one transaction.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Arrival, Context, Intake, privacy::PersonalColumns};
use crate::{
    config::Feed,
    model::{Class, Finding, Report, Result, Severity, Stamp, suggestion},
    profile::{Key, Options, Profile},
    sketch::stats::latest,
    store::ProfileCache,
    track::{Change, FeedLedger, JudgingContext, Load, News, Profiles},
};

/// Stands for the id of a load that is judged and not stored.
const UNSTORED: i64 = i64::MAX;

pub struct Desk<'a> {
    pub context: Context<'a>,
    pub feed: &'a Feed,
    pub ledger: FeedLedger,
    pub profiles: ProfileCache<'a>,
    /// The store's generation when the book was read; none once the book may have run ahead of it.
    generation: Option<i64>,
}

pub fn judge<'a>(feed: &'a Feed, profiles: &'a dyn Profiles) -> JudgingContext<'a> {
    JudgingContext { rules: &feed.rules, likes: &feed.likes, contract: feed.contract.as_ref(), profiles }
}

impl<'a> Desk<'a> {
    pub fn open(context: Context<'a>, feed: &'a Feed) -> Result<Self> {
        let (generation, ledger) =
            context.store.read(|| Ok((context.store.generation()?, context.store.ledger(&feed.name)?)))?;
        Ok(Self { context, feed, ledger, profiles: ProfileCache::new(context.store), generation: Some(generation) })
    }

    /// Runs `job` on the book as the store has it now, and stores all that it did, or nothing.
    pub fn write<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (store, feed) = (self.context.store, self.feed);
        let (value, generation) = store.write(|| {
            let generation = store.generation()?;
            if self.generation.take() != Some(generation) {
                self.ledger = store.ledger(&feed.name)?;
                self.profiles.clear();
            }
            self.ledger.next_change = store.next_change()?;
            let value = job(self)?;
            store.save(&feed.name, &mut self.ledger)?;
            Ok((value, generation))
        })?;
        self.generation = Some(generation);
        Ok(value)
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let notices = self.context.store.notices(Some(&self.feed.name))?;
        Ok(self.ledger.changes(&self.feed.name, &self.feed.vendor.id, &notices, self.feed.vendor.notice_days))
    }

    pub fn report(&self, instance: &str, stamp: Stamp) -> Option<Report> {
        self.ledger.load(instance, stamp).map(|load| self.ledger.report(&self.feed.name, load))
    }

    /// The latest load of each instance, and each load that is missing.
    pub fn latest_reports(&self) -> Vec<Report> {
        let latest = self.ledger.loads.values().filter_map(|loads| loads.last());
        latest.map(|load| self.ledger.report(&self.feed.name, load)).chain(self.late_reports(|_| false)).collect()
    }

    pub fn intake(&self, instance: &str) -> Result<Intake> {
        let rules = &self.feed.rules;
        // A new instance goes by the one that it is like, or else by any other.
        let guides = [instance]
            .into_iter()
            .chain(self.feed.likes.get(instance).map(String::as_str))
            .chain(self.ledger.loads.keys().map(String::as_str));
        let guide = guides
            .into_iter()
            .find(|guide| self.ledger.loads_of(guide).iter().any(Load::is_readable))
            .unwrap_or(instance);
        let readable: Vec<&Load> =
            latest(self.ledger.loads_of(guide), 30).iter().filter(|load| load.is_readable() && load.rows > 0).collect();
        let baseline =
            self.ledger.latest_baseline(guide).or_else(|| self.ledger.latest_baseline(self.feed.likes.get(instance)?));
        let ids = baseline
            .and_then(|baseline| baseline.loads.last())
            .map(|load| load.0)
            .into_iter()
            .chain(latest(&readable, 3).iter().map(|load| load.id));
        let earlier: Vec<Arc<Profile>> = ids.map(|id| self.profiles.get(id)).collect::<Result<_>>()?;

        let renames = readable.last().map(|load| load.judgement.renames.clone()).unwrap_or_default();
        let names = |original_name: &String| vec![renames.current_of(original_name).to_owned(), original_name.clone()];
        let key = match baseline {
            _ if !rules.key.is_empty() && earlier.is_empty() => Key::Required(rules.key.clone()),
            _ if !rules.key.is_empty() => Key::Known(rules.key.iter().map(names).collect()),
            Some(baseline) => Key::Known(baseline.learned.key.iter().map(names).collect()),
            None => Key::Guess,
        };
        let configured =
            rules.columns.iter().filter_map(|(original_name, column)| Some((original_name, column.personal?)));
        let personal = configured
            .flat_map(|(original_name, personal)| names(original_name).into_iter().map(move |name| (name, personal)))
            .collect();
        let hints = earlier.last().map(|load| load.spellings()).unwrap_or_default();
        let headerless = !earlier.is_empty() && earlier.iter().all(|load| load.source.headerless);
        Ok(Intake {
            options: Options { key, hints, personal, ..Options::default() },
            headerless,
            guard: PersonalColumns { earlier },
        })
    }

    /// A remark for each column that the feed's settings name and its loads lack: a slip there does nothing.
    pub fn unknown_columns(&self) -> Result<Vec<String>> {
        let (rules, contract) = (&self.feed.rules, self.feed.contract.as_ref());
        let is_ours = |name: &&String| contract.is_none_or(|contract| contract.table().field(name).is_none());
        let named: BTreeSet<&String> =
            rules.columns.keys().chain(&rules.unread).filter(is_ours).chain(&rules.key).collect();
        let learned = self.ledger.baselines.iter().flat_map(|baseline| &baseline.learned.columns);
        let mut known: BTreeSet<String> = learned.map(|column| column.name.clone()).collect();
        for loads in self.ledger.loads.values() {
            if let Some(load) = loads.iter().rfind(|load| load.is_readable())
                && !named.iter().all(|name| known.contains(*name))
            {
                known.extend(self.profiles.get(load.id)?.names().map(str::to_owned));
            }
        }
        let remark = |name: &String| {
            let hint = suggestion(name, known.iter().map(String::as_str));
            format!("its settings name the column {name:?}, which its loads do not have{hint}")
        };
        Ok(named.into_iter().filter(|name| !known.is_empty() && !known.contains(*name)).map(remark).collect())
    }

    /// The recorded load, if it has this content and this was found about it while reading.
    fn same_load(&self, load: &Load) -> Option<&Load> {
        // Latency is a matter of when it first came.
        let said = |load: &Load| {
            let lasting = |finding: &&Finding| {
                finding.kind.class() != Class::Loader && finding.rule.as_deref() != Some("latency")
            };
            load.on_arrival
                .findings
                .iter()
                .filter(lasting)
                .map(|finding| (finding.kind, finding.column.clone(), finding.rule.clone()))
                .collect::<Vec<_>>()
        };
        let known =
            self.ledger.load(&load.instance, load.stamp).filter(|known| known.fingerprint == load.fingerprint)?;
        said(load).iter().all(|finding| said(known).contains(finding)).then_some(known)
    }

    /// Stores a load without judging it; gives none if it is on record already.
    fn store(&mut self, arrival: Arrival) -> Result<Option<Load>> {
        let (Arrival { mut load, profile, files, signature }, store) = (arrival, self.context.store);
        if let Some(signature) = signature {
            store.sight(&self.feed.name, &format!("{} {}", load.stamp, load.instance), signature)?;
        }
        if self.same_load(&load).is_some() {
            return Ok(None);
        }
        load.id = store.add_load(&self.feed.name, &load, &files)?;
        if let Some(mut profile) = profile {
            profile.seal(&store.secret()?);
            let weight = store.put_profile(load.id, &profile)?;
            self.profiles.insert(load.id, Arc::new(profile), weight);
        }
        Ok(Some(load))
    }

    /// Records one load, and says whether it was new.
    pub fn record(&mut self, arrival: Arrival) -> Result<bool> {
        self.write(|desk| {
            let Some(load) = desk.store(arrival)? else { return Ok(false) };
            let news = desk.ledger.record(load, &judge(desk.feed, &desk.profiles))?;
            desk.tell(news).map(|()| true)
        })
    }

    /// Records backfills and corrections with one replay for all of them. Gives those that were new.
    pub fn record_earlier(&mut self, arrivals: Vec<Arrival>) -> Result<Vec<(String, Stamp)>> {
        self.write(|desk| {
            let (mut stored, mut starts) = (Vec::new(), BTreeMap::<String, Stamp>::new());
            for arrival in arrivals {
                let Some(load) = desk.store(arrival)? else { continue };
                stored.push((load.instance.clone(), load.stamp));
                starts
                    .entry(load.instance.clone())
                    .and_modify(|start| *start = load.stamp.min(*start))
                    .or_insert(load.stamp);
                desk.ledger.place(load);
            }
            let news =
                desk.ledger.replay(&starts.into_iter().collect::<Vec<_>>(), &judge(desk.feed, &desk.profiles))?;
            desk.tell(news).map(|()| stored)
        })
    }

    /// Judges a load as `record` would, and stores nothing.
    pub fn try_out(mut self, arrival: Arrival) -> Result<Option<Report>> {
        let (Arrival { load, profile, .. }, first_unstored) = (arrival, self.ledger.next_change);
        let (instance, stamp) = (load.instance.clone(), load.stamp);
        if self.same_load(&load).is_none() {
            if let Some(mut profile) = profile {
                profile.seal(&self.context.store.secret()?);
                self.profiles.insert(UNSTORED, Arc::new(profile), 0);
            }
            self.ledger.forget_after(&instance, stamp);
            self.ledger.record(Load { id: UNSTORED, ..load }, &judge(self.feed, &self.profiles))?;
        }
        let mut report = self.report(&instance, stamp);
        for finding in report.iter_mut().flat_map(|report| &mut report.findings) {
            finding.change = finding.change.filter(|&change| change < first_unstored);
        }
        Ok(report)
    }

    /// Queues what is severe enough to alert on. Warnings wait for the digest, where there is one.
    pub fn tell(&self, mut news: News) -> Result<()> {
        let Context { config, store, now } = self.context;
        news.findings.retain(|(_, _, finding)| finding.severity >= config.alerts.min_severity());
        news.withdrawn.retain(|finding| finding.severity >= config.alerts.min_severity());
        if news.findings.is_empty() && news.withdrawn.is_empty() {
            return Ok(());
        }
        let is_urgent = news.findings.iter().any(|(_, _, finding)| finding.severity == Severity::Stop);
        store.add_news(&self.feed.name, &news, config.alerts.digest.is_some() && !is_urgent, now)
    }

    /// Drops old row samples, but for those that a replay needs to find the same witnesses again.
    pub fn prune(&self) -> Result<()> {
        for (instance, loads) in
            self.ledger.loads.iter().filter(|(instance, _)| self.ledger.latest_baseline(instance).is_some())
        {
            let Some(newest) = loads.last() else { continue };
            let before =
                Stamp::from(newest.stamp.time() - self.context.config.keep_samples).min(latest(loads, 7)[0].stamp);
            let approved = self
                .ledger
                .baselines
                .iter()
                .filter(|baseline| baseline.instance == *instance)
                .flat_map(|baseline| latest(&baseline.loads, 28));
            let opens_something =
                |load: &Load| load.judgement.findings.iter().any(|mark| mark.finding.new && mark.holds);
            let witnesses =
                (0..loads.len()).filter(|&at| opens_something(&loads[at])).flat_map(|at| latest(&loads[..=at], 3));
            let kept: Vec<i64> = approved.map(|load| load.0).chain(witnesses.map(|load| load.id)).collect();
            self.context.store.prune_samples(&self.feed.name, instance, before, &kept)?;
        }
        Ok(())
    }
}
