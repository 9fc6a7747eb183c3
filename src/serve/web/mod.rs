//! The app and the API. Every route calls the `App` that the command line does.

mod access;
mod api;
mod asked;
mod forms;
mod listener;
mod pages;
mod reply;
mod rows;
mod sessions;
mod sign_in;
mod upload;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, atomic::AtomicBool, mpsc::Receiver},
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
pub use listener::{Answering, Listener};
use reply::{Refusal, Reply};
use sessions::Sessions;
use tokio::{sync::Semaphore, time::timeout};
use tower_http::catch_panic::CatchPanicLayer;
pub use upload::{Judged, SENT_LOAD, sweep_uploads};

use super::current::Current;
use crate::{
    app::{App, Memory, Visit, hash_of_secret, locked, new_secret},
    model::Result,
};

/// A request waits this long for its lane.
const QUEUE_TIME: Duration = Duration::from_secs(60);
/// Working ahead rests this many times as long as it has worked, which leaves the cores to pages and passes.
const RESTS: u32 = 2;

/// How people get in.
pub enum Door {
    /// `serve`, which is open until a user has been added. `trouble` says why it is not healthy.
    Users { trouble: Box<dyn Fn() -> Option<String> + Send + Sync> },
    /// `ui`, whose one person has a link that works once.
    Link { name: String, key_hash: Mutex<String>, show: ShowLink },
}

/// It is given a link's key, and whether that is the first.
type ShowLink = Box<dyn Fn(&str, bool) + Send + Sync>;

impl Door {
    pub fn new_link(&self, is_first: bool) -> Result<()> {
        if let Self::Link { key_hash, show, .. } = self {
            let key = new_secret()?;
            *locked(key_hash) = hash_of_secret(&key);
            show(&key, is_first);
        }
        Ok(())
    }
}

/// Each sort of work has a few threads of its own, so that slow requests hold up no quick one.
#[derive(Clone, Copy)]
enum Lane {
    Admission,
    Health,
    Looking,
    /// Looking that reads files, or plants faults.
    Searching,
    Deciding,
    Loading,
}

impl Lane {
    const COUNT: usize = 6;
    const WIDTH: usize = 4;

    /// What records something is never given up on, since it would be recorded all the same.
    fn time_limit(self) -> Duration {
        match self {
            Self::Admission | Self::Health | Self::Looking => Duration::from_secs(60),
            Self::Searching => Duration::from_secs(600),
            Self::Deciding | Self::Loading => Duration::MAX,
        }
    }
}

pub struct Web {
    pub door: Door,
    current: Arc<Current>,
    pub memory: Arc<Memory>,
    sessions: Sessions,
    /// The host that it listens on, as it was given.
    host: String,
    /// Once it has been closed it stays so, even if the store goes.
    is_closed: AtomicBool,
    lanes: [Arc<Semaphore>; Lane::COUNT],
}

/// Works ahead of the next visitor, on one thread. What fails here fails again for them, with its cause.
fn keep_prepared(current: &Current, memory: &Arc<Memory>, is_behind: &Receiver<()>) {
    memory.note_behind();
    for () in is_behind {
        let (app, began) =
            (App::new(current.config(), current.now()).remembering(Visit::exact(memory)), Instant::now());
        let _ = catch_unwind(AssertUnwindSafe(|| app.prepare_pages()));
        std::thread::sleep(began.elapsed() * RESTS);
    }
}

async fn health(State(web): State<Arc<Web>>) -> Response {
    let answer = web.work(Lane::Health, |web| {
        web.current.app().check_health()?;
        let trouble = if let Door::Users { trouble } = &web.door { trouble() } else { None };
        trouble.map_or(Ok("ok\n"), |trouble| Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, trouble)))
    });
    answer.await.map_or_else(Refusal::into_text, IntoResponse::into_response)
}

async fn metrics(State(web): State<Arc<Web>>) -> Response {
    let answer = web.work(Lane::Health, |web| Ok(web.looking().metrics()?)).await;
    answer.map_or_else(Refusal::into_text, |text| reply::typed("text/plain; version=0.0.4; charset=utf-8", text))
}

impl Web {
    pub fn new(current: Arc<Current>, listener: &Listener, door: Door) -> Result<Arc<Self>> {
        let (memory, is_behind) = Memory::new();
        let web = Arc::new(Self {
            door,
            current,
            memory,
            sessions: Sessions::new(listener.address.port())?,
            host: listener.host.clone(),
            is_closed: AtomicBool::new(false),
            lanes: std::array::from_fn(|_| Semaphore::new(Lane::WIDTH).into()),
        });
        let early = Arc::clone(&web);
        std::thread::spawn(move || keep_prepared(&early.current, &early.memory, &is_behind));
        Ok(web)
    }

    pub fn router(self: Arc<Self>) -> Router {
        let guarded = Router::new()
            .route("/", get(pages::page))
            .route("/{name}", get(pages::page).post(forms::submit))
            .route("/app.js", get(pages::script))
            .route("/rows", get(rows::download))
            .route("/enter", get(sign_in::by_link))
            .route("/sign-in", get(sign_in::page).post(sign_in::by_token))
            .route("/sign-out", post(sign_in::sign_out))
            .nest("/api/v1", api::routes())
            .fallback(async || Refusal::not_found())
            .method_not_allowed_fallback(async || {
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this address does not take that method")
            })
            .layer(middleware::from_fn_with_state(Arc::clone(&self), access::admit));
        let all = match self.door {
            Door::Users { .. } => guarded.route("/healthz", get(health)).route("/metrics", get(metrics)),
            Door::Link { .. } => guarded,
        };
        all.layer(CatchPanicLayer::new()).layer(middleware::map_response(reply::with_usual_headers)).with_state(self)
    }

    /// For a page.
    fn looking(&self) -> App {
        self.current.app().remembering(Visit::quick(&self.memory))
    }

    /// Does work that blocks, on a thread of its lane.
    async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        lane: Lane,
        job: impl FnOnce(&Self) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let busy = || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is busy; try again");
        let place =
            timeout(QUEUE_TIME, Arc::clone(&self.lanes[lane as usize]).acquire_owned()).await.map_err(|_| busy())?;
        let web = Arc::clone(self);
        let working = tokio::task::spawn_blocking(move || {
            let _place = place;
            job(&web)
        });
        let ended = timeout(lane.time_limit(), working).await.map_err(|_| busy())?;
        ended.unwrap_or_else(|_| {
            Err(Refusal::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the request ended abnormally; the server's log has the cause",
            ))
        })
    }
}
