//! What `object_store` does not pass on of a bucket's answers: a listing's keys as they are, and an error's code.
//!
//! It fails a whole listing for one key that is not a path, and takes the slash off a folder marker. So it
//! still signs, sends and retries each request, and the pages of a listing are read here.

use std::{
    fmt, io,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, Extensions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
        ReqwestConnector,
    },
};
use reqwest::{
    StatusCode,
    header::{ACCEPT_ENCODING, HeaderValue},
};
use serde::Deserialize;

use super::listing::{EMPTY_PAGE, Page};
use crate::{
    model::wording::{clipped, printable},
    source::deadline::Deadline,
};

/// A page has up to 5,000 keys of at most 1 KiB, so only a broken server comes near this.
const LONGEST_ANSWER: usize = 64 << 20;
/// No real error code is longer.
const LONGEST_CODE: usize = 60;
/// These come with a status that could be about one object, and would come for any other object too.
const CODES_OF_THE_WHOLE_BUCKET: &[&str] = &[
    "AccountIsDisabled",
    "AccountProblem",
    "AllAccessDisabled",
    "AuthenticationFailed",
    "AuthorizationFailure",
    "ContainerBeingDeleted",
    "ContainerNotFound",
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidSecurity",
    "InvalidToken",
    "NoSuchBucket",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
];

/// What a request is for. One for a token has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Listing,
    Object { asks_for_gzip: bool },
}

impl From<Purpose> for Extensions {
    fn from(purpose: Purpose) -> Self {
        let mut extensions = Self::new();
        extensions.insert(purpose);
        extensions
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ErrorDocument {
    code: String,
}

/// An answer that is an error.
#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: Option<String>,
    purpose: Option<Purpose>,
}

impl Refusal {
    pub fn is_about_the_object(&self) -> bool {
        self.purpose.is_some()
            && [StatusCode::FORBIDDEN, StatusCode::NOT_FOUND, StatusCode::CONFLICT].contains(&self.status)
            && self.code.as_deref().is_none_or(|code| !CODES_OF_THE_WHOLE_BUCKET.contains(&code))
    }

    pub fn meaning(&self) -> &'static str {
        match (self.status, self.code.as_deref()) {
            (_, Some("InvalidObjectState" | "BlobArchived" | "BlobBeingRehydrated")) => {
                "the object is archived, and has to be restored first"
            }
            (StatusCode::NOT_FOUND, _) => "the object is not found",
            _ => "access to the object is denied",
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(f, "{} {}", self.status.as_u16(), printable(&clipped(code, LONGEST_CODE))),
            None => self.status.fmt(f),
        }
    }
}

/// Makes the HTTP clients of one load or listing.
#[derive(Clone, Debug)]
pub struct Transport {
    pub deadline: Deadline,
    refusal: Arc<Mutex<Option<Refusal>>>,
}

impl Transport {
    pub fn new(deadline: Deadline) -> Self {
        Self { deadline, refusal: Arc::default() }
    }

    /// The latest answer, if it was an error.
    pub fn last_refusal(&self) -> Option<Refusal> {
        self.refusal.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, refusal: Option<Refusal>) {
        *self.refusal.lock().unwrap_or_else(PoisonError::into_inner) = refusal;
    }
}

impl HttpConnector for Transport {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // The client's own limit covers a whole download, however steadily it runs.
        let client = ReqwestConnector::default().connect(&options.clone().with_timeout_disabled())?;
        Ok(HttpClient::new(Service { client, transport: self.clone() }))
    }
}

#[derive(Debug)]
struct Service {
    client: HttpClient,
    transport: Transport,
}

async fn text_of(body: HttpResponseBody, on_data: impl Fn()) -> Result<String, HttpError> {
    let (mut chunks, mut bytes) = (body.bytes_stream(), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LONGEST_ANSWER {
            return Err(HttpError::new(HttpErrorKind::Decode, io::Error::other("the answer does not end")));
        }
        on_data();
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[async_trait::async_trait]
impl HttpService for Service {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let purpose = request.extensions().get::<Purpose>().copied();
        if purpose == Some(Purpose::Object { asks_for_gzip: true }) {
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let (mut head, body) = self.client.execute(request).await?.into_parts();
        let status = head.status;
        self.transport.note((!status.is_success()).then_some(Refusal { status, code: None, purpose }));
        let body = if !status.is_success() {
            // An error is no progress, or retries would outlast the deadline.
            let text = text_of(body, || ()).await?;
            let code = quick_xml::de::from_str(&text).ok().map(|document: ErrorDocument| document.code);
            self.transport.note(Some(Refusal { status, code, purpose }));
            text.into()
        } else if purpose == Some(Purpose::Listing) {
            let page = Page::parse(&text_of(body, || self.transport.deadline.note_progress()).await?);
            head.extensions
                .insert(page.map_err(|cause| HttpError::new(HttpErrorKind::Decode, io::Error::other(cause)))?);
            EMPTY_PAGE.to_owned().into()
        } else {
            body
        };
        Ok(HttpResponse::from_parts(head, body))
    }
}
