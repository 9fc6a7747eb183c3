//! A load's result as OpenLineage events: one run, with the data-quality facets on its input. They quote no cell.

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::{
    model::{Finding, Report, Severity, Verdict},
    profile::Profile,
};

const PRODUCER: &str = concat!("pkg:cargo/semdrift@", env!("CARGO_PKG_VERSION"));
const SPECIFICATION: &str = "https://openlineage.io/spec";

pub struct Run<'a> {
    /// No other run has the same.
    pub id: &'a str,
    pub time: DateTime<Utc>,
    pub namespace: &'a str,
    /// Its namespace and its name.
    pub dataset: (&'a str, &'a str),
    pub report: &'a Report,
    /// None for a load that is late or unreadable.
    pub profile: Option<&'a Profile>,
}

fn facet(version: &str, name: &str, mut fields: Value) -> Value {
    fields["_producer"] = PRODUCER.into();
    fields["_schemaURL"] = format!("{SPECIFICATION}/facets/{version}/{name}.json#/$defs/{name}").into();
    fields
}

/// One for the verdict, and one for each finding that alarms.
fn assertions(report: &Report) -> Vec<Value> {
    let severity = |stops: bool| if stops && !report.trial { "error" } else { "warn" };
    let of_finding = |finding: &Finding| {
        let mut assertion = json!({"assertion": finding.kind, "success": false, "severity": severity(finding.severity == Severity::Stop)});
        finding.column.iter().for_each(|column| assertion["column"] = column.as_str().into());
        finding.change.iter().for_each(|change| assertion["params"] = json!({"change": change}));
        assertion
    };
    let of_verdict = json!({
        "assertion": "matches_baseline",
        "success": report.verdict == Verdict::Pass,
        "severity": severity(report.verdict != Verdict::Warn),
        "expected": Verdict::Pass,
        "actual": report.verdict,
        "params": {"date": report.date, "instance": report.instance},
    });
    let loud = report.findings.iter().filter(|finding| finding.severity > Severity::Info);
    [of_verdict].into_iter().chain(loud.map(of_finding)).collect()
}

impl Run<'_> {
    fn quality(&self) -> Value {
        let assertions = json!({"assertions": assertions(self.report)});
        let mut facets =
            json!({"dataQualityAssertions": facet("1-2-0", "DataQualityAssertionsDatasetFacet", assertions)});
        if let Some(profile) = self.profile {
            let columns = profile.columns.iter().map(|column| {
                (
                    column.name.clone(),
                    json!({"nullCount": column.missing_as(column.column_type()), "distinctCount": column.distinct}),
                )
            });
            let metrics = json!({"rowCount": profile.rows, "columnMetrics": Map::from_iter(columns)});
            facets["dataQualityMetrics"] = facet("1-0-3", "DataQualityMetricsInputDatasetFacet", metrics);
        }
        facets
    }

    /// Its start and its end. A check that stops a load has done its job, so the run is complete either way.
    pub fn events(&self) -> [Value; 2] {
        let digest = Sha256::digest(self.id);
        let random = std::array::from_fn(|at| digest[at]);
        let id =
            uuid::Builder::from_unix_timestamp_millis(self.time.timestamp_millis().unsigned_abs(), &random).into_uuid();
        let job = ["check"].into_iter().chain(self.report.feed.as_deref()).chain(self.report.instance.as_deref());
        let job = job.collect::<Vec<_>>().join(".");
        [("START", json!({})), ("COMPLETE", self.quality())].map(|(kind, facets)| {
            json!({
                "eventType": kind,
                "eventTime": self.time.to_rfc3339_opts(SecondsFormat::Secs, true),
                "producer": PRODUCER,
                "schemaURL": format!("{SPECIFICATION}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
                "run": {"runId": id.to_string()},
                "job": {"namespace": self.namespace, "name": job},
                "inputs": [{"namespace": self.dataset.0, "name": self.dataset.1, "inputFacets": facets}],
                "outputs": [],
            })
        })
    }
}
