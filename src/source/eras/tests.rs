use std::fs;

use chrono::DateTime;
use tempfile::TempDir;

use super::*;
use crate::{
    read::ReadSettings,
    source::{HandedIn, open_load},
};

struct Feed {
    folder: TempDir,
    source: Box<dyn Source>,
}

fn configured(paths: &[&str], manifests: &[&str], base: &Path) -> Configured {
    let [paths, manifests] =
        [paths, manifests].map(|texts| texts.iter().map(|&text| text.to_owned()).collect::<Vec<_>>());
    configure_eras(&paths, &manifests, &Settings { base: base.to_owned(), ..Settings::default() })
}

impl Feed {
    /// Each file holds its own name.
    fn new(paths: &[&str], manifests: &[&str], files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let feed = Self { source: configured(paths, manifests, folder.path()).unwrap(), folder };
        files.iter().for_each(|name| feed.write(name, name));
        feed
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn list(&self) -> Listing {
        let layouts = self.source.layouts().into_iter().chain(self.source.manifest_layouts());
        let search = Search {
            zone: Tz::UTC,
            now: "2026-06-01T00:00:00Z".parse().unwrap(),
            today: "2026-06-01".parse().unwrap(),
            recorded_from: None,
            recorded_to: None,
            instances: &[],
            is_wanted: &|_, _| true,
            has_failed: &|_, _| false,
            listings: &SharedListings::of(layouts.map(|layout| (layout, None))),
        };
        self.source.list(&search).unwrap()
    }

    /// For each load that is ready, how many parts it has and what its manifest holds.
    fn ready(&self) -> Vec<(usize, String)> {
        let listing = self.list();
        assert_eq!((listing.unmatched, listing.remarks), (vec![], vec![]));
        listing.loads.iter().map(|load| described(&self.source.open(load, Tz::UTC).unwrap())).collect()
    }

    fn hand_in(&self, name: &str) -> Result<(usize, String)> {
        let file = self.folder.path().join(name);
        let handed_in = HandedIn { file: Some(&file), stamp: None, instance: None };
        let load = handed_in.candidate("feed", self.source.as_ref(), Tz::UTC, DateTime::<chrono::Utc>::MAX_UTC)?;
        Ok(described(&open_load(&load, &Settings::default())?))
    }
}

fn described(opened: &Opened<'_>) -> (usize, String) {
    let crate::source::Opened::Files { parts, manifest } = opened else { panic!("no files") };
    (parts.len(), manifest.as_ref().map(|file| fs::read_to_string(file.path()).unwrap()).unwrap_or_default())
}

#[test]
fn a_manifest_of_any_name_is_waited_for_and_is_no_part() {
    for (path, manifest, file, name) in [
        ("in/{date}.csv", "in/{date}.ctl", "in/2026-01-05.csv", "in/2026-01-05.ctl"),
        ("in/{date}*", "in/{date}.json", "in/2026-01-05.csv", "in/2026-01-05.json"),
        ("in/{date}*", "in/{date}.csv.md5", "in/2026-01-05.csv", "in/2026-01-05.csv.md5"),
        ("in/{date}.csv", "in/{date}.{sha256,done}", "in/20260105.csv", "in/20260105.done"),
        ("in/{date}.csv", "in/ctl/{date:%d%m%Y}.xml", "in/2026-01-05T0630.csv", "in/ctl/05012026.xml"),
        ("in/{date}", "in/{date}/totals.csv", "in/2026-01-05/east.csv", "in/2026-01-05/totals.csv"),
        ("in/d={date}/*/*", "in/d={date}/_SUCCESS", "in/d=2026-01-05/h=1/a.csv", "in/d=2026-01-05/_SUCCESS"),
        ("in/{instance}_{date}.csv", "in/{date}.ctl", "in/expo_2026-01-05.csv", "in/2026-01-05.ctl"),
        ("in/orders.csv", "in/orders.ctl", "in/orders.csv", "in/orders.ctl"),
    ] {
        let feed = Feed::new(&[path], &[manifest], &[file, "in/ctl/.keep"]);
        assert_eq!((feed.list().loads.len(), feed.list().without_manifest.len()), (0, 1), "{manifest}");
        assert!(feed.hand_in(file).unwrap_err().to_string().contains("has no manifest at"), "{manifest}");
        feed.write(name, name);
        assert_eq!(feed.ready(), [(1, name.to_owned())]);
        assert_eq!(feed.hand_in(file).unwrap(), (1, name.to_owned()));
    }
}

#[test]
fn only_loads_from_before_the_first_manifest_need_none() {
    let files = ["in/20260105.csv", "in/20260106.csv", "in/20260106.ctl", "in/20260107.csv"];
    let feed = Feed::new(&["in/{date}.csv"], &["in/{date}.ctl"], &files);
    assert_eq!(feed.ready(), [(1, String::new()), (1, files[2].to_owned())]);
    assert!(feed.list().without_manifest[0].1.ends_with("20260107.ctl"));
    assert_eq!(feed.hand_in(files[0]).unwrap(), (1, String::new()));
    assert!(feed.hand_in(files[3]).unwrap_err().to_string().contains("20260107.ctl"));
    assert!(feed.hand_in(files[2]).unwrap_err().to_string().contains("is a manifest"));
}

#[test]
fn each_era_and_instance_has_its_own() {
    let paths = ["a/{instance}/{date}.csv", "b/{instance}/{date}.csv", "c/{instance}/{date}/*/*"];
    let files = [
        "a/x/2026-01-05.csv",
        "b/x/2026-01-06.csv",
        "b/x/2026-01-06.ctl",
        "b/y/2026-01-06.csv",
        "c/x/2026-01-07/00/f3.csv",
        "c/x/2026-01-07/01/e9.csv",
        "c/x/2026-01-07/totals.json",
    ];
    let feed = Feed::new(&paths, &["", "b/{instance}/{date}.ctl", "c/{instance}/{date}/totals.json"], &files);
    assert_eq!(feed.ready(), [(1, String::new()), (1, files[2].to_owned()), (2, files[6].to_owned())]);
    assert_eq!(feed.list().without_manifest[0].0.instance, "y");
    assert_eq!(feed.hand_in("c/x/2026-01-07").unwrap(), (2, files[6].to_owned()));
}

#[test]
fn a_file_that_lies_elsewhere_may_bring_its_manifest() {
    let files = ["in/2026-01-05.ctl", "a/2026-01-05.csv", "b/2026-01-05.csv", "b/2026-01-05.ctl"];
    let feed = Feed::new(&["in/{date}.csv"], &["in/{date}.ctl"], &files);
    assert_eq!([files[1], files[2]].map(|file| feed.hand_in(file).unwrap().1), [files[0], files[3]]);
}

#[test]
fn a_replaced_manifest_changes_the_signature() {
    let feed = Feed::new(&["in/{date}.csv"], &["in/{date}.ctl"], &["in/2026-01-05.csv", "in/2026-01-05.ctl"]);
    let signature = || feed.list().loads[0].signature(&ReadSettings::default());
    let first = signature();
    assert_eq!(signature(), first);
    feed.write("in/2026-01-05.ctl", "rows=3");
    assert_ne!(signature(), first);
}

#[test]
fn a_pattern_that_cannot_name_manifests_says_why() {
    for (manifests, cause) in [
        (&["in/{date}.csv"][..], "is the path itself"),
        (&["in/latest.ctl"], "needs {date}"),
        (&["in/{date:%Y-%m}.ctl"], "dated as the path is"),
        (&["in/{instance}_{date}.ctl"], "has {instance}"),
        (&["a/{date}.ctl", "b/{date}.ctl"], "one for each"),
        (&[""], "manifest: the path is empty"),
    ] {
        let error = configured(&["in/{date}.csv"], manifests, Path::new("")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
