//! The source keeps to the rules in docs/architecture.md.

use std::path::Path;

use regex::Regex;

use crate::project::read;

/// Each file of the source by its path below `src`, but for those that only hold tests.
fn sources() -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&source).sort_by_file_name().into_iter().flatten();
    let named = files.map(|file| file.path().strip_prefix(&source).unwrap().to_string_lossy().replace('\\', "/"));
    named
        .filter(|name| name.ends_with(".rs") && !name.ends_with("/tests.rs") && !name.ends_with("/testing.rs"))
        .map(|name| {
            let text = read(source.join(&name));
            (name, text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
        })
        .collect()
}

fn without_comments(code: &str) -> String {
    Regex::new(r"(?m)^\s*//.*").unwrap().replace_all(code, "").into_owned()
}

fn found(pattern: &str, code: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().find_iter(code).map(|found| found.as_str().to_owned()).collect()
}

#[test]
fn a_module_imports_only_from_those_above_it_in_the_architecture_page() {
    let page = read("docs/architecture.md");
    let layers: Vec<(&str, bool)> = page
        .lines()
        .filter_map(|line| Some((line.strip_prefix("| `")?.split('`').next()?, line.ends_with("| yes |"))))
        .collect();
    let (paths, groups) = (
        Regex::new(r"crate::(\w+)").unwrap(),
        Regex::new(r"(?ms)^use crate::\{$(.*?)^\};|^use crate::\{([^\n]*)\};").unwrap(),
    );
    let heads = Regex::new(r"(?m)(?:^    |^|, )(\w+)::").unwrap();
    for (name, code) in sources() {
        assert!(code.starts_with("//!"), "{name} does not say what it is for");
        let module = name.split(['/', '.']).next().unwrap();
        let Some(layer_at) = layers.iter().position(|layer| layer.0 == module) else {
            assert!(["lib", "main"].contains(&module), "{module} is not in docs/architecture.md");
            continue;
        };
        let grouped = groups
            .captures_iter(&code)
            .flat_map(|group| heads.captures_iter(group.get(1).or(group.get(2)).unwrap().as_str()));
        for import in paths.captures_iter(&code).chain(grouped) {
            assert!(!layers[layer_at + 1..].iter().any(|layer| layer.0 == &import[1]), "{name} imports {}", &import[1]);
        }
        assert!(
            layers[layer_at].1 || !["std::fs", "fs::File", "Utc::now", "std::env"].iter().any(|io| code.contains(io)),
            "{name} does I/O"
        );
    }
}

/// Each way in which a file gets at the words of a finding, and may not.
fn readings_of_words(name: &str, code: &str) -> Vec<String> {
    const MESSAGE: &str = r#"\.message\b[^(]|\bFinding \{[^{}]*\bmessage\b[^{}]*\}\s*(=|\||:|in\b)|(\[|\()"/?message""#;
    const WORDING: &str = r"(\.|::)(sentence|bare_sentence|into_headline)\(|(Signal|Sentence)::(sentence|bare_sentence|into_headline)\b|evidence\s*\.word\(";
    const SEARCH: &str = r"(\.(reason|sentence|summary|subject|promise)|with_column\([^)]*\))\s*([=!]=|\.(contains|starts_with|ends_with|strip_|r?split|r?find|replace|matches))";
    if name.starts_with("render/") || name == "store/format1.rs" {
        return Vec::new();
    }
    // These write words, and so may put sentences together.
    let is_wording =
        ["model/sentence.rs", "detect/describe.rs", "detect/detectors/mod.rs", "track/plain_words.rs"].contains(&name);
    let patterns = [MESSAGE, SEARCH].into_iter().chain((!is_wording).then_some(WORDING));
    patterns.flat_map(|pattern| found(pattern, &without_comments(code))).collect()
}

#[test]
fn only_the_renderer_and_the_decoder_of_format_1_read_a_message() {
    for (name, code) in sources() {
        assert_eq!(
            readings_of_words(&name, &code),
            [""; 0],
            "{name} reads text; give the claim or its evidence a field"
        );
    }
}

#[test]
fn each_way_to_read_a_message_is_noticed() {
    for code in [
        "finding.message.starts_with(LEAD)",
        "let text = &finding.message;",
        "let Finding { message, .. } = finding;",
        "findings.any(|Finding { kind, message, .. }| message.is_empty())",
        "json[\"message\"].as_str()",
        "signal.sentence().to_string()",
        "signals.map(Signal::sentence)",
        "signal.evidence.word(signal)",
        "skipped.reason != NOT_LOADED",
        "change.summary.contains(name)",
        "with_column(finding).contains(name)",
    ] {
        assert!(!readings_of_words("track/ledger.rs", code).is_empty(), "{code}");
        assert!(readings_of_words("render/alert.rs", code).is_empty(), "{code}");
    }
}

#[test]
fn a_threshold_of_detection_has_a_name_and_a_reason() {
    let constants = Regex::new(r"(?ms)^\s*(pub )?const \w+:.*?=.*?;$").unwrap();
    let strings = Regex::new(r#"(?s)b?'(\\.|[^\\'])'|"(\\.|[^"\\])*""#).unwrap();
    for (name, code) in
        sources().iter().filter(|(name, _)| name.starts_with("detect/") || name.starts_with("reference/"))
    {
        let lines: Vec<&str> = code.lines().map(str::trim).collect();
        for pair in lines.windows(2).filter(|pair| !found(r"^(pub )?const [A-Z]", pair[1]).is_empty()) {
            assert!(pair[0].starts_with("///"), "{name}: {} has no reason", pair[1]);
        }
        let logic = strings.replace_all(&constants.replace_all(&without_comments(code), ""), "").into_owned();
        // Nothing, one, a pair and a percentage need no name. A number after a dot is a field of a tuple.
        let numbers = found(r"(?:[^\w.]|\.\.)\d[\d_]*(\.\d+)?(e-?\d+)?", &logic);
        let value = |number: &String| number.trim_start_matches(|c: char| !c.is_ascii_digit()).replace('_', "");
        let bare: Vec<String> =
            numbers.iter().map(value).filter(|n| ![0.0, 1.0, 2.0, 100.0].contains(&n.parse().unwrap())).collect();
        assert_eq!(bare, [""; 0], "{name} has numbers without a name");
    }
}

#[test]
fn every_detector_has_a_firing_and_a_quiet_test_beside_it() {
    let modules = found(r"(?m)^mod \w+", &read("src/detect/detectors/mod.rs"));
    assert!(modules.contains(&"mod codes".to_owned()));
    for module in modules {
        let tests = read(format!("src/detect/detectors/{}/tests.rs", &module["mod ".len()..]));
        assert!(tests.contains("#[test]\nfn fires_") && tests.contains("#[test]\nfn quiet_"), "{module}");
    }
}

#[test]
fn the_files_that_the_architecture_page_names_exist() {
    let named = found(r"`(src|tests)/[\w/.]+`", &read("docs/architecture.md"));
    assert!(named.contains(&"`src/detect/judge.rs`".to_owned()));
    for path in named.iter().filter(|path| !path.contains("NAME")) {
        assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join(path.trim_matches('`')).exists(), "{path}");
    }
}
