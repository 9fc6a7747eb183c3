//! The app for the one person at the terminal. It makes no pass and no user.

use std::sync::{Arc, Mutex};

use chrono::TimeDelta;

use super::{
    current::Current,
    stop_waiter,
    web::{Door, Listener, Web},
};
use crate::{config::Config, model::Result};

/// Runs until it is stopped. `show` is given the link, and says whether it is the first: each use makes a new one.
pub fn ui(
    config: Config,
    clock_offset: TimeDelta,
    (name, port): (String, u16),
    show: impl Fn(&str, bool) + Send + Sync + 'static,
) -> Result<()> {
    let (wait_for_stop, current) = (stop_waiter()?, Arc::new(Current::new(config, clock_offset)));
    current.app().check_health()?;
    let listener = Listener::bind(&format!("127.0.0.1:{port}"))?;
    let address = listener.address;
    let show = Box::new(move |key: &str, is_first| show(&format!("http://{address}/enter?key={key}"), is_first));
    let web = Web::new(current, &listener, Door::Link { name, key_hash: Mutex::default(), show })?;
    web.door.new_link(true)?;
    let answering = listener.answer(web.router());
    wait_for_stop();
    answering.finish();
    Ok(())
}
