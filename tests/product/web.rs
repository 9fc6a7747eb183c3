//! The app and the API, over real connections. tests/python/test_browser.py drives them in a browser.

mod access;
mod api;
mod forms;
mod pages;
mod remote;

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use crate::{
    export::Export,
    service::Service,
    site::{FEED, Site, date, text},
};

/// No pass comes due while a test runs.
const YEARLY: &str = "schedule = \"0 0 1 1 *\"\n";
const APPROVED: u32 = 14;
const TODAY: u32 = 16;

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        let mut lines = self.head.lines().filter_map(|line| line.split_once(": "));
        lines.find(|line| line.0.eq_ignore_ascii_case(name)).map_or("", |line| line.1)
    }

    fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, status: u16, cause: &str) {
        assert!(self.status == status && self.body.contains(cause), "{}: {}", self.status, words(&self.body));
    }
}

/// What a page says, without its markup.
fn words(page: &str) -> String {
    let tags = regex::Regex::new(r"(?s)<style>.*?</style>|</?(a|b|i|code|small)\b[^>]*>").unwrap();
    let text = regex::Regex::new("<[^>]*>").unwrap().replace_all(&tags.replace_all(page, ""), " ").into_owned();
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("&#x27;", "'").replace("&#x2f;", "/")
}

/// Somebody who sends the same headers with every request.
#[derive(Clone)]
struct Client {
    address: String,
    headers: Vec<(String, String)>,
}

impl Client {
    fn of(service: &Service) -> Self {
        Self { address: service.address.clone(), headers: Vec::new() }.with("Host", &service.address)
    }

    fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|header| header.0 != name).cloned();
        Self { address: self.address.clone(), headers: others.chain([(name.into(), value.into())]).collect() }
    }

    fn bearing(&self, token: &str) -> Self {
        self.with("Authorization", &format!("Bearer {token}"))
    }

    /// `request` is such as `POST /review`.
    fn send(&self, request: &str, body: impl AsRef<[u8]>) -> Answer {
        let (mut stream, body, mut answer) = (TcpStream::connect(&self.address).unwrap(), body.as_ref(), Vec::new());
        let mut headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        if !headers.contains("Content-Length") && !headers.contains("chunked") {
            headers += &format!("Content-Length: {}\r\n", body.len());
        }
        // A refusal may come, and the connection close, before all is written.
        let _ = stream.write_all(
            &[format!("{request} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n").as_bytes(), body].concat(),
        );
        let _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no answer to {request}"));
        Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), "")
    }

    fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send(&format!("POST {path}"), body.to_string())
    }

    fn with_cookie_of(&self, answer: &Answer) -> Self {
        self.with("Cookie", answer.header("Set-Cookie").split(';').next().unwrap())
    }

    fn signed_in(&self, token: &str) -> Self {
        self.with_cookie_of(&self.post("/sign-in", format!("token={token}")))
    }

    fn csrf(&self) -> String {
        self.get("/records.html").body.split("name=\"csrf\" value=\"").nth(1).unwrap()[..64].to_owned()
    }

    /// Sends a form as its page would.
    fn submit(&self, action: &str, fields: &str) -> Answer {
        self.post(&format!("/{action}"), format!("csrf={}&{fields}", self.csrf()))
    }
}

/// The user's name is the role.
fn token(site: &Site, role: &str) -> String {
    text(&site.done(&format!("user add {role} --role {role}"))["token"]).to_owned()
}

fn now() -> String {
    format!("--now {}T13:00", date(TODAY))
}

fn broken(day: u32) -> Export {
    Export::small(day).recode("reg_type", "COMP", "CX").rescale("amount", 100.0, 0.0)
}

/// A feed with two changes that go on. `top` stands above it in the configuration.
fn site_with_changes(top: &str) -> Site {
    let site = Site::approved(&format!("{YEARLY}{top}{FEED}"), APPROVED, Export::small);
    (APPROVED..=TODAY).for_each(|day| site.deliver(day, &broken(day)));
    site.pass(TODAY);
    assert_eq!(site.changes().len(), 2);
    site
}

fn id_of(site: &Site, kind: &str) -> i64 {
    site.changes().iter().find(|change| change["kind"] == kind).unwrap()["id"].as_i64().unwrap()
}

fn serve(site: &Site) -> (Service, Client) {
    let service = Service::start(site, &now());
    let client = Client::of(&service);
    (service, client)
}
