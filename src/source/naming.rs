//! How a feed's files are named, for a machine that has one of them and no configuration.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{Candidate, FileLayout, Opened, Part, Settings, Source, configure_eras, scheme_of};
use crate::model::{Error, Result};

/// The patterns of `path` and `manifest`, without their schemes, so that no server is ever asked. A database has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Naming {
    paths: Vec<String>,
    manifests: Vec<String>,
}

impl Naming {
    pub fn of(paths: &[String], manifests: &[String]) -> Self {
        let local = |patterns: &[String]| {
            let of_files =
                patterns.iter().filter(|text| scheme_of(text).is_none_or(|scheme| scheme.download.is_some()));
            of_files.map(|text| text.rsplit("://").next().unwrap_or_default().to_owned()).collect()
        };
        Self { paths: local(paths), manifests: local(manifests) }
    }

    /// A source that only tells a handed-in file's date, instance and manifest.
    pub fn source(&self) -> Result<impl Source + use<>> {
        let Self { paths, manifests } = Self::of(&self.paths, &self.manifests);
        let files = (!paths.is_empty()).then(|| configure_eras(&paths, &manifests, &Settings::default()));
        files.transpose().map(Named).map_err(Error::Invalid)
    }
}

#[derive(Debug)]
struct Named(Option<Box<dyn Source>>);

impl Source for Named {
    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        super::open_load(load, &Settings::default())
    }

    fn layout(&self) -> Option<&FileLayout> {
        self.0.as_ref()?.layout()
    }

    fn layouts(&self) -> Vec<&FileLayout> {
        self.0.iter().flat_map(|files| files.layouts()).collect()
    }

    fn manifest_layouts(&self) -> Vec<&FileLayout> {
        self.0.iter().flat_map(|files| files.manifest_layouts()).collect()
    }

    fn manifest_of(&self, load: &Candidate, era: usize, zone: Tz) -> Result<Option<Part>> {
        let Some(files) = &self.0 else { return Ok(None) };
        files.manifest_of(load, era, zone).map_err(|_| {
            Error::invalid(format!(
                "the load of {} needs its manifest beside it; check it again once that is there",
                load.stamp
            ))
        })
    }
}
