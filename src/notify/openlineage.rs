//! A lineage server, such as Marquez. It gets every load's result, and no alert.

use std::time::Duration;

use super::{Courier, Delivery, Destination, Fault, Heading, deadline, webhook};
use crate::{
    config::{Config, OpenLineage},
    model::Result,
    render::alert::Alert,
    store::Letter,
};

pub const DESTINATION: &str = "openlineage:server";

pub struct Lineage;

impl Destination for Lineage {
    fn prefix(&self) -> &'static str {
        DESTINATION
    }

    fn letters(&self, _: &Config, _: &Heading<'_>, _: &Alert) -> Result<Vec<Letter>> {
        Ok(Vec::new())
    }

    fn courier<'a>(&self, config: &'a Config) -> Box<dyn Courier + 'a> {
        let (settings, timeout) = (config.openlineage.as_ref(), config.alerts.timeout());
        Box::new(Emitter { settings, timeout, runtime: deadline::Runtime::default() })
    }
}

struct Emitter<'a> {
    settings: Option<&'a OpenLineage>,
    timeout: Duration,
    runtime: deadline::Runtime,
}

impl Emitter<'_> {
    fn emit(&mut self, letter: &Letter) -> Delivery {
        // Nobody wants the events any more, and they would wait in the outbox for ever.
        let Some(OpenLineage { url, api_key_env, .. }) = self.settings else { return Ok(()) };
        let key =
            api_key_env.as_ref().map(|name| name.secret()).transpose().map_err(|cause| Fault::Down.because(cause))?;
        self.runtime.run(webhook::post_json(("the lineage server", url.0.clone()), key, letter, self.timeout))?
    }
}

impl Courier for Emitter<'_> {
    fn send(&mut self, letters: &[&Letter]) -> Vec<Delivery> {
        letters.iter().map(|letter| self.emit(letter)).collect()
    }
}
