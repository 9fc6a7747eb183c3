//! The repository keeps to its own manual.

use std::{fs, path::Path};

use crate::site::Site;

pub fn read(name: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

#[test]
fn the_page_of_findings_is_what_explain_prints() {
    assert!(
        Site::new("").run("explain --markdown").out == read("docs/findings.md"),
        "run: semdrift explain --markdown > docs/findings.md"
    );
}

#[test]
fn the_sample_configuration_and_contract_load() {
    let site = Site::new(&read("config/semdrift.toml"));
    site.write("contracts/registrations.odcs.yaml", read("config/contracts/registrations.odcs.yaml"));
    let ran = site.run("changes list");
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
}
