//! The pages. `report` writes them as files, and a server adds forms for whoever has signed in.
//! All lie in one folder and link to each other by name, so they work from a disk and under any path of a proxy.

mod change;
mod condition;
mod feed;
mod standing;

use std::collections::BTreeMap;

pub use change::{ChangeRow, change, choices};
pub use condition::{Concern, Condition, State};
pub use feed::FeedPage;
use serde::Serialize;

use super::{fill, slug};
use crate::model::{Result, UserRole};

pub const SCRIPT: &str = include_str!("../templates/app.js");

/// The names of the pages' files.
pub struct Names;

impl Names {
    pub const OVERVIEW: &str = "index.html";
    pub const INBOX: &str = "changes.html";

    pub fn feed(feed: &str, instance: &str) -> String {
        Self::columns(feed, instance, 1)
    }

    /// A wide feed's columns go on over further pages.
    pub fn columns(feed: &str, instance: &str, page: usize) -> String {
        let lead = if page == 1 { "feed".to_owned() } else { format!("columns{page}") };
        let instance = if instance.is_empty() { String::new() } else { format!("-{}", slug(instance)) };
        format!("{lead}-{}{instance}.html", slug(feed))
    }

    pub fn change(id: i64) -> String {
        format!("change-{id}.html")
    }

    pub fn vendor(vendor: &str) -> String {
        format!("vendor-{}.html", slug(vendor))
    }
}

#[derive(Clone, Serialize)]
pub struct Visitor {
    pub name: String,
    pub role: UserRole,
    /// Every form sends it back, which a page of another site cannot.
    pub csrf: String,
    pub can_sign_out: bool,
}

/// A form that was refused. Its page is shown again, with what had been entered.
#[derive(Serialize)]
pub struct Refused {
    pub action: String,
    pub why: String,
    pub entered: BTreeMap<String, String>,
    /// The changes and the columns that had been ticked.
    pub ticked: Vec<String>,
}

/// What stands around a page's own content. The report's pages have the default.
#[derive(Default, Serialize)]
pub struct Frame {
    pub visitor: Option<Visitor>,
    /// The page's name and query, to which a form leads back.
    pub here: String,
    /// What the visitor has just done.
    pub done: Vec<String>,
    pub refused: Option<Refused>,
}

impl Frame {
    pub fn fill(&self, template: &str, content: impl Serialize) -> Result<String> {
        #[derive(Serialize)]
        struct Page<'a, T> {
            frame: &'a Frame,
            can_decide: bool,
            #[serde(flatten)]
            content: T,
        }
        let can_decide = self.visitor.as_ref().is_some_and(|visitor| visitor.role == UserRole::Reviewer);
        fill(template, Page { frame: self, can_decide, content })
    }
}
