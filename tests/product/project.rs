//! The repository keeps to its own manual.

use std::{fs, path::Path};

use crate::site::Site;

fn read(name: impl AsRef<Path>) -> String {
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

#[test]
fn a_module_imports_only_from_those_above_it_in_the_architecture_page() {
    let page = read("docs/architecture.md");
    let layers: Vec<(&str, bool)> = page
        .lines()
        .filter_map(|line| Some((line.strip_prefix("| `")?.split('`').next()?, line.ends_with("| yes |"))))
        .collect();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (paths, groups) = (
        regex::Regex::new(r"crate::(\w+)").unwrap(),
        regex::Regex::new(r"(?ms)^use crate::\{$(.*?)^\};|^use crate::\{([^\n]*)\};").unwrap(),
    );
    let heads = regex::Regex::new(r"(?m)(?:^    |^|, )(\w+)::").unwrap();
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|ending| ending == "rs"))
    {
        let (code, name) =
            (read(file.path()), file.path().strip_prefix(&source).unwrap().to_string_lossy().into_owned());
        assert!(code.starts_with("//!"), "{name} does not say what it is for");
        let module = name.split(['/', '\\', '.']).next().unwrap();
        let Some(own) = layers.iter().position(|layer| layer.0 == module) else {
            assert!(["lib", "main"].contains(&module), "{module} is not in docs/architecture.md");
            continue;
        };
        let grouped = groups
            .captures_iter(&code)
            .flat_map(|group| heads.captures_iter(group.get(1).or(group.get(2)).unwrap().as_str()));
        for import in paths.captures_iter(&code).chain(grouped) {
            assert!(!layers[own + 1..].iter().any(|layer| layer.0 == &import[1]), "{name} imports {}", &import[1]);
        }
        assert!(
            layers[own].1 || !["std::fs", "fs::File", "Utc::now", "std::env"].iter().any(|io| code.contains(io)),
            "{name} does I/O"
        );
    }
}
