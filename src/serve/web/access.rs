//! Who is asking, and whether they may. Every request but those for `/healthz` and `/metrics` passes through here.

use std::{
    net::IpAddr,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use cookie::Cookie;

use super::{
    Door, Lane, Web,
    listener::Peer,
    pages,
    reply::{self, Refusal, Reply},
    sessions::{FAILURES_LAST, Way},
    sign_in,
};
use crate::{
    app::{App, hash_of_secret},
    config::Config,
    model::{User, UserRole, wording::printable},
    render::site::{Frame, Visitor},
    source::is_loopback,
};

/// The routes by which one gets in.
const ENTRANCES: [&str; 2] = ["/sign-in", "/enter"];

#[derive(Clone)]
pub struct Caller {
    pub visitor: Visitor,
    /// A browser sends a cookie or passes a proxy unasked, but never adds a token by itself.
    is_by_token: bool,
}

impl Caller {
    pub fn require(&self, role: UserRole) -> Reply<()> {
        let Visitor { name, role: own, .. } = &self.visitor;
        (*own == role)
            .then_some(())
            .ok_or_else(|| Refusal::forbidden(format!("this takes the role {role}, and {name} is a {own}")))
    }

    /// For whatever records something.
    pub fn require_own_request(&self, csrf: Option<&str>) -> Reply<()> {
        // Hashes are compared, so that the time taken tells nothing.
        let is_own = self.is_by_token || csrf.map(hash_of_secret) == Some(hash_of_secret(&self.visitor.csrf));
        is_own
            .then_some(())
            .ok_or_else(|| Refusal::forbidden("the form is out of date, or is not ours; open its page again"))
    }
}

enum Admitted {
    /// No user has ever been added, so anybody may read the report.
    Anybody,
    Nobody,
    Caller(Caller),
}

pub fn text_of(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    std::str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

pub fn cookie_of(web: &Web, headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == web.sessions.cookie_name).map(|cookie| cookie.value().to_owned())
}

fn peer_of(request: &Parts) -> IpAddr {
    request.extensions.get::<Peer>().map_or(IpAddr::from([0; 4]), |peer| peer.0.ip().to_canonical())
}

/// Behind the proxy, that is the address which the proxy itself has added.
pub fn address_of(request: &Parts, config: &Config) -> IpAddr {
    let peer = peer_of(request);
    let last = config.server.proxy_at(peer).and_then(|_| request.headers.get_all("x-forwarded-for").iter().next_back());
    last.and_then(|hops| hops.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer)
}

pub fn too_many_failures() -> Refusal {
    let minutes = FAILURES_LAST.as_secs() / 60;
    Refusal::new(
        StatusCode::TOO_MANY_REQUESTS,
        format!("too many wrong tokens have come from this address; wait {minutes} minutes"),
    )
}

impl Web {
    /// Another site could point its own name at this machine, and a browser would then take us for that site.
    fn check_host(&self, request: &Parts, config: &Config) -> Reply<()> {
        let Some(written) = request.headers.get(header::HOST) else { return Ok(()) };
        let host = Authority::try_from(written.as_bytes())
            .map(|authority| authority.host().trim_end_matches('.').to_lowercase());
        let host = host.unwrap_or_default();
        let is_ours = || {
            let named = config.server.hosts.iter().map(|name| name.0.as_str());
            let mut names =
                named.chain(config.public_url.iter().filter_map(url::Url::host_str)).chain([self.host.as_str()]);
            host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || names.any(|name| name == host)
        };
        let is_known = is_loopback(&host) || (matches!(self.door, Door::Users { .. }) && is_ours());
        is_known.then_some(()).ok_or_else(|| {
            Refusal::forbidden(format!(
                "this server does not answer to the host {host:?}; name it in `public_url` or in `server.hosts`"
            ))
        })
    }

    /// A browser says where a form came from. This guards the sign-in too, which has no CSRF token yet.
    fn check_origin(request: &Parts, config: &Config) -> Reply<()> {
        let text = |name: &str| text_of(&request.headers, name);
        let is_ours = |origin: &str| {
            origin.split_once("://").is_some_and(|split| Some(split.1) == text("host"))
                || config.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
        };
        let is_own = request.method.is_safe()
            || text("sec-fetch-site")
                .map_or_else(|| text("origin").is_none_or(is_ours), |site| ["same-origin", "none"].contains(&site));
        is_own.then_some(()).ok_or_else(|| Refusal::forbidden("the request came from another site"))
    }

    fn visitor(&self, (name, role): (String, UserRole), identity: &str, can_sign_out: bool) -> Visitor {
        Visitor { name, role, csrf: self.sessions.csrf_for(identity), can_sign_out }
    }

    fn by_proxy(&self, request: &Parts, app: &App) -> Reply<Option<Visitor>> {
        let Some(proxy) = app.config().server.proxy_at(peer_of(request)) else { return Ok(None) };
        let Some(header) = proxy.header.as_ref().map(|header| header.0.as_str()) else { return Ok(None) };
        // A proxy that adds its header to the client's own must not let the client choose.
        if request.headers.get_all(header).iter().count() > 1 {
            return Err(Refusal::forbidden(format!("the header {header} came more than once")));
        }
        let Some(name) = text_of(&request.headers, header).map(str::trim).filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let known = match app.user_named(name)? {
            Some(user) => user.removed_at.is_none().then_some((user.name, user.role)),
            None => proxy.role.map(|role| (printable(name).into_owned(), role)),
        };
        let known = known
            .ok_or_else(|| Refusal::forbidden(format!("{name} is not a user here; `semdrift user add` makes one")))?;
        Ok(Some(self.visitor(known, &format!("proxy {name}"), false)))
    }

    fn by_cookie(&self, request: &Parts, app: &App) -> Reply<Option<Visitor>> {
        let Some(cookie) = cookie_of(self, &request.headers) else { return Ok(None) };
        Ok(match (self.sessions.find(&cookie), &self.door) {
            // The store is asked each time, so that a user who is removed is out at once.
            (Some(Some(token_hash)), _) => {
                app.user_with(&token_hash)?.map(|user| self.visitor((user.name, user.role), &cookie, true))
            }
            (Some(None), Door::Link { name, .. }) => {
                Some(self.visitor((name.clone(), UserRole::Reviewer), &cookie, false))
            }
            _ => None,
        })
    }

    fn identify(&self, request: &Parts) -> Reply<Admitted> {
        let (app, has_users) = (self.current.app(), matches!(self.door, Door::Users { .. }));
        let config = app.config();
        if has_users && !self.is_closed.load(Relaxed) && !config.server.has_single_sign_on() && !app.has_had_users()? {
            return Ok(Admitted::Anybody);
        }
        self.is_closed.store(true, Relaxed);
        self.check_host(request, config)?;
        Self::check_origin(request, config)?;
        let credentials = text_of(&request.headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let token = credentials
            .filter(|(scheme, _)| has_users && scheme.eq_ignore_ascii_case("bearer"))
            .map(|found| found.1.trim());
        // A token cannot be guessed, so the right one always passes. A neighbour's stale one must not stop a pipeline.
        if let Some(token) = token
            && let Some(User { name, role, .. }) = app.user_with(&hash_of_secret(token))?
        {
            return Ok(Admitted::Caller(Caller {
                visitor: self.visitor((name, role), token, false),
                is_by_token: true,
            }));
        }
        let by_proxy = if has_users { self.by_proxy(request, &app)? } else { None };
        if token.is_some() && by_proxy.is_none() {
            let from = address_of(request, config);
            let has_failed_too_often = self.sessions.has_failed_too_often(from, Way::Bearer);
            self.sessions.note_failure(from, Way::Bearer);
            return Err(match has_failed_too_often {
                true => too_many_failures(),
                false => Refusal::new(StatusCode::UNAUTHORIZED, sign_in::WRONG_TOKEN),
            });
        }
        let visitor = if by_proxy.is_some() { by_proxy } else { self.by_cookie(request, &app)? };
        Ok(visitor.map_or(Admitted::Nobody, |visitor| Admitted::Caller(Caller { visitor, is_by_token: false })))
    }
}

pub async fn admit(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let (uri, asking, mut frame) = (parts.uri.clone(), parts.clone(), Frame::default());
    let referer = text_of(&parts.headers, header::REFERER).and_then(|address| address.rsplit('/').next());
    let form_page = (!parts.method.is_safe()).then(|| referer.unwrap_or_default().to_owned());
    let mut response = match web.work(Lane::Admission, move |web| web.identify(&asking)).await {
        Ok(Admitted::Anybody) => return pages::of_report(&web, &parts).await,
        Ok(Admitted::Caller(caller)) => {
            frame.visitor = Some(caller.visitor.clone());
            parts.extensions.insert(caller);
            next.run(Request::from_parts(parts, body)).await
        }
        Ok(Admitted::Nobody) if ENTRANCES.contains(&uri.path()) => next.run(Request::from_parts(parts, body)).await,
        Ok(Admitted::Nobody) => {
            Refusal::new(StatusCode::UNAUTHORIZED, "sign in, or send the header `Authorization: Bearer TOKEN`")
                .into_response()
        }
        Err(refusal) => refusal.into_response(),
    };
    if let Some(refusal) = response.extensions_mut().remove::<Refusal>() {
        let allowed = response.headers_mut().remove(header::ALLOW);
        response = match refusal.status {
            _ if uri.path().starts_with("/api/") => refusal.as_json(),
            StatusCode::UNAUTHORIZED if let Some(form_page) = &form_page => {
                sign_in::form(&web, refusal.status, Some("you were not signed in, so nothing was recorded"), form_page)
            }
            StatusCode::UNAUTHORIZED => sign_in::form(&web, refusal.status, None, &pages::here(&uri)),
            _ => refusal.as_page(&frame),
        };
        response.headers_mut().extend(allowed.map(|methods| (header::ALLOW, methods)));
    }
    match response.status() {
        StatusCode::UNAUTHORIZED => reply::set(&mut response, header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS => {
            drop(response.headers_mut().insert(header::RETRY_AFTER, FAILURES_LAST.as_secs().into()))
        }
        _ => {}
    }
    // A page that can decide must not lie unseen under another site's.
    reply::set(&mut response, header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'");
    response
}
