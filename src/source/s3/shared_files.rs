//! The AWS CLI's two files, `credentials` and `config`, and one profile in them.

use std::{collections::BTreeMap, io::ErrorKind, path::PathBuf};

use ini::{Ini, ParseOption};

use crate::source::bucket::variable;

/// A section's values by key. One that is indented below `s3 =` has a key such as `s3.endpoint_url`.
pub type Section = BTreeMap<String, String>;

struct SharedFile {
    path: PathBuf,
    content: Ini,
}

impl SharedFile {
    /// A file that is not there has no sections.
    fn read(moved_by: &str, usual_name: &str) -> Result<Self, String> {
        let home = std::env::home_dir().unwrap_or_default();
        let named = variable(moved_by).unwrap_or_else(|| format!("~/.aws/{usual_name}"));
        let path = named.strip_prefix("~/").map_or_else(|| PathBuf::from(&named), |rest| home.join(rest));
        let text = match std::fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            Err(cause) => return Err(format!("cannot read {}: {cause}", path.display())),
        };
        // The parser refuses a comment that is indented.
        let lines: Vec<&str> =
            text.lines().map(|line| if line.trim_start().starts_with(['#', ';']) { "" } else { line }).collect();
        let options = ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            enabled_indented_mutiline_value: false,
            enabled_preserve_key_leading_whitespace: true,
        };
        // The parser's own words may quote a secret.
        let content = Ini::load_from_str_opt(&lines.join("\n"), options)
            .map_err(|fault| format!("{} is not valid near line {}", path.display(), fault.line))?;
        Ok(Self { path, content })
    }

    /// A heading may have spaces around its words, and quotes around its name.
    fn section(&self, heading: &str) -> Option<Section> {
        let is_named = |name: &str| name.replace('"', "").split_whitespace().eq(heading.split_whitespace());
        let (_, entries) = self.content.iter().find(|(name, _)| name.is_some_and(is_named))?;
        let (mut section, mut parent) = (Section::new(), None::<(String, usize)>);
        for (key, value) in entries {
            let (depth, key) = (key.len() - key.trim_start().len(), key.trim().to_lowercase());
            parent = parent.filter(|(_, parent_depth)| depth > *parent_depth);
            match &parent {
                Some((parent, _)) => drop(section.insert(format!("{parent}.{key}"), value.to_owned())),
                None if value.is_empty() => parent = Some((key, depth)),
                None => drop(section.insert(key, value.to_owned())),
            }
        }
        Some(section)
    }
}

/// What both files say under one name.
pub struct AwsProfile {
    pub name: String,
    pub in_credentials: Section,
    pub in_config: Section,
    /// The `[services …]` section that it names.
    services: Section,
}

impl AwsProfile {
    pub fn read(name: &str) -> Result<Self, String> {
        let credentials = SharedFile::read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let config = SharedFile::read("AWS_CONFIG_FILE", "config")?;
        let in_credentials = credentials.section(name);
        let in_config =
            config.section(&format!("profile {name}")).or_else(|| config.section(name).filter(|_| name == "default"));
        if in_credentials.is_none() && in_config.is_none() {
            let (credentials, config) = (credentials.path.display(), config.path.display());
            return Err(format!(
                "the AWS profile {name:?} is in neither {credentials} nor {config}; check AWS_PROFILE"
            ));
        }
        let (in_credentials, in_config) = (in_credentials.unwrap_or_default(), in_config.unwrap_or_default());
        let services = match in_config.get("services") {
            Some(services) => config.section(&format!("services {services}")).ok_or_else(|| {
                format!("the AWS profile {name:?} names [services {services}], which {} lacks", config.path.display())
            })?,
            None => Section::new(),
        };
        Ok(Self { name: name.to_owned(), in_credentials, in_config, services })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.in_credentials.get(key).or(self.in_config.get(key)).map(String::as_str)
    }

    pub fn endpoint(&self) -> Option<&str> {
        self.services.get("s3.endpoint_url").map(String::as_str).or(self.get("endpoint_url"))
    }
}
