//! Taking connections. However many stay open and idle, there is room for the next one, and for a pass's files.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::Router;
use hyper::{Request, body::Incoming, server::conn::http1, service::Service as _};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::Runtime,
    sync::{Semaphore, oneshot},
    time::{sleep, timeout},
};

use crate::{
    app::locked,
    model::{Error, Result},
};

/// A connection is closed when it has not brought a whole request's head in this time, or has been idle for as long.
const HEAD_TIME: Duration = Duration::from_secs(30);
const MOST_HEAD_BYTES: usize = 64 << 10;
const MOST_CONNECTIONS: u32 = 8192;
/// What a connection that is asked to close still has for the request in hand.
const GRACE: Duration = Duration::from_secs(20);
/// When there is no room, a further connection is asked to close this often.
const PAUSE: Duration = Duration::from_millis(20);
/// The threads only move bytes. All work on the store is done on others.
const THREADS: usize = 2;

/// Where a request came from.
#[derive(Clone, Copy)]
pub struct Peer(pub SocketAddr);

/// Half of the files that the process may open. The usual limit of 1,024 is raised first, as servers do.
#[cfg(unix)]
fn most_connections() -> u32 {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
    let (limit, wanted) = (getrlimit(Nofile), 2 * u64::from(MOST_CONNECTIONS));
    let raised = limit.maximum.unwrap_or(wanted).min(wanted);
    if limit.current.is_some_and(|current| current < raised) {
        let _ = setrlimit(Nofile, Rlimit { current: Some(raised), ..limit });
    }
    (getrlimit(Nofile).current.unwrap_or(wanted).min(wanted) / 2) as u32
}

#[cfg(not(unix))]
fn most_connections() -> u32 {
    MOST_CONNECTIONS
}

struct Connections {
    room: Arc<Semaphore>,
    most: u32,
    /// Oldest first. Dropping an entry asks its connection to close.
    open: Mutex<BTreeMap<u64, oneshot::Sender<()>>>,
}

async fn converse(stream: TcpStream, peer: SocketAddr, router: Router, must_close: oneshot::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(Peer(peer));
        // A base address that ends with a slash gives `//healthz`.
        let plain = request.uri().path_and_query().map(|path| format!("/{}", path.as_str().trim_start_matches('/')));
        plain.and_then(|path| path.parse().ok()).into_iter().for_each(|uri| *request.uri_mut() = uri);
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MOST_HEAD_BYTES);
    builder.half_close(true).title_case_headers(true);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // A client that has gone away, or speaks no HTTP, is nothing to report.
    tokio::select! {
        _ = connection.as_mut() => {}
        _ = must_close => {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(GRACE, connection).await;
        }
    }
}

async fn accept(listener: TcpListener, router: Router, connections: Arc<Connections>) {
    for number in 0.. {
        let Ok((stream, peer)) = listener.accept().await else {
            locked(&connections.open).pop_first();
            sleep(PAUSE).await;
            continue;
        };
        let place = loop {
            if connections.room.available_permits() == 0 {
                locked(&connections.open).pop_first();
            }
            if let Ok(Ok(place)) = timeout(PAUSE, Arc::clone(&connections.room).acquire_owned()).await {
                break place;
            }
        };
        let ((close, must_close), connections, router) = (oneshot::channel(), Arc::clone(&connections), router.clone());
        locked(&connections.open).insert(number, close);
        tokio::spawn(async move {
            converse(stream, peer, router, must_close).await;
            locked(&connections.open).remove(&number);
            drop(place);
        });
    }
}

pub struct Listener {
    pub address: SocketAddr,
    /// The host as it was given, which may be a name.
    pub host: String,
    socket: TcpListener,
    runtime: Runtime,
}

pub struct Answering {
    runtime: Runtime,
    accepting: tokio::task::JoinHandle<()>,
    connections: Arc<Connections>,
}

impl Listener {
    pub fn bind(address: &str) -> Result<Self> {
        let bind = || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_all().build()?;
            let mut bound = Err(std::io::Error::other("it names no address"));
            for address in std::net::ToSocketAddrs::to_socket_addrs(address)? {
                // The usual queue of 128 would keep a burst of clients waiting for seconds.
                bound = bound.or_else(|_| {
                    let (_inside, socket) =
                        (runtime.enter(), if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?);
                    socket.set_reuseaddr(cfg!(unix)).and_then(|()| socket.bind(address))?;
                    socket.listen(MOST_CONNECTIONS)
                });
            }
            let (socket, host) = (bound?, address.rsplit_once(':').map_or(address, |split| split.0).to_lowercase());
            Ok(Self { address: socket.local_addr()?, host, socket, runtime })
        };
        bind().map_err(|cause: std::io::Error| Error::Io(format!("cannot listen on {address}: {cause}")))
    }

    /// Answers on threads of its own.
    pub fn answer(self, router: Router) -> Answering {
        let most = most_connections();
        let connections =
            Arc::new(Connections { room: Semaphore::new(most as usize).into(), most, open: Mutex::default() });
        let accepting = self.runtime.spawn(accept(self.socket, router, Arc::clone(&connections)));
        Answering { runtime: self.runtime, accepting, connections }
    }
}

impl Answering {
    /// Takes no more requests, and waits a while for those in hand.
    pub fn finish(self) {
        let Self { runtime, accepting, connections } = self;
        accepting.abort();
        runtime.block_on(async {
            let _ = accepting.await;
            locked(&connections.open).clear();
            let _ = connections.room.acquire_many(connections.most).await;
        });
        runtime.shutdown_background();
    }
}
