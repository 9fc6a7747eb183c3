//! The hot parts: profiling, merging, and judging a load against its history.

use std::{fs, process::Command};

use chrono::{NaiveDate, TimeDelta};
use criterion::{Criterion, Throughput};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use semdrift::{CheckOptions, Profile, Verdict};

fn date(day: u32) -> NaiveDate {
    NaiveDate::from_epoch_days(20_458).unwrap_or_default() + TimeDelta::days(day.into())
}

/// Makes a load of 34 columns: a key, a time, an address, two amounts, a long list of names and 28 code lists.
fn export(day: u32, rows: u32) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(day.into());
    let header: Vec<String> = (0..28).map(|column| format!("code_{column}")).collect();
    let row = |number: u32| {
        let mut below = |limit: u32| random.random_range(0..limit);
        let time = format!("{} {:02}:{:02}:{:02}", date(day), 8 + below(6) + below(6), below(60), below(60));
        let amounts = format!("{}.{:02},{}.00", below(900), below(100), 95 * (1 + below(5)));
        let start = format!("R{day}-{number},{time},p{}@example.com,{amounts},Firm {}", below(99_999), below(3000));
        (0..28).fold(start, |row, column| format!("{row},V{}", below(2 + column))) + "\n"
    };
    format!("id,at,email,amount,price,company,{}\n{}", header.join(","), (0..rows).map(row).collect::<String>())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let read = |text: &str| Profile::from_reader(text.as_bytes(), &["id"]);

    let large = export(0, 100_000);
    let mut group = criterion.benchmark_group("profile");
    group.throughput(Throughput::Bytes(large.len() as u64));
    group.bench_function("100,000 rows of CSV", |bencher| bencher.iter(|| read(&large)));
    group.finish();

    let parts = (0..8).map(|day| read(&export(day, 10_000))).collect::<Result<Vec<_>, _>>()?;
    criterion.bench_function("merge 8 parts", |bencher| bencher.iter(|| semdrift::merge(&parts)));
    criterion.bench_function("diff", |bencher| bencher.iter(|| semdrift::diff(&parts[0], &parts[1])));

    let folder = tempfile::tempdir()?;
    let (config, next) = (folder.path().join("semdrift.toml"), folder.path().join("next.txt"));
    fs::write(&config, "[feeds.f]\nvendor = \"v\"\npath = \"{date}.csv\"\nsettle = \"0s\"\n")?;
    (0..90).try_for_each(|day| fs::write(folder.path().join(format!("{}.csv", date(day))), export(day, 2000)))?;
    for line in ["run".to_owned(), format!("baseline approve f --by bench --to {}", date(44))] {
        Command::new(env!("CARGO_BIN_EXE_semdrift")).args(line.split(' ')).current_dir(folder.path()).output()?;
    }
    fs::write(&next, export(90, 2000))?;
    let mut options = CheckOptions::default();
    (options.date, options.dry_run) = (Some(date(90).to_string()), true);
    assert_eq!(semdrift::check(&config, "f", &next, &options)?.verdict, Verdict::Pass);
    criterion.bench_function("check 2,000 rows against 90 loads", |bencher| {
        bencher.iter(|| semdrift::check(&config, "f", &next, &options))
    });
    criterion.final_summary();
    Ok(())
}
