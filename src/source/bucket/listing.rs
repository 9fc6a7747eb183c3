//! One page of a listing, as S3 and Google write it, or as Azure does.

use chrono::{DateTime, Utc};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

/// What `object_store` gets in place of a page. Each of its parsers reads it as an empty one.
pub const EMPTY_PAGE: &str = "<Page><Blobs/></Page>";

/// It travels in the extensions of its response.
#[derive(Clone, Debug)]
pub struct Page {
    pub objects: Vec<Object>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub last_modified: DateTime<Utc>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Written {
    #[serde(default)]
    contents: Vec<Object>,
    next_continuation_token: Option<String>,
    #[serde(default)]
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Default, Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    all: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: BlobName,
    properties: Properties,
}

#[derive(Deserialize)]
struct BlobName {
    #[serde(rename = "$text")]
    text: String,
    #[serde(default, rename = "@Encoded")]
    is_encoded: bool,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    modified: String,
    #[serde(default, rename = "Content-Length")]
    size: u64,
    #[serde(rename = "ResourceType")]
    resource_type: Option<String>,
}

impl Blob {
    fn into_object(self) -> Result<Object, String> {
        let Self { name, properties } = self;
        let mut key =
            if name.is_encoded { percent_decode_str(&name.text).decode_utf8_lossy().into() } else { name.text };
        // An account with a hierarchical namespace lists its folders too.
        key.extend((properties.resource_type.as_deref() == Some("directory")).then_some('/'));
        let modified = DateTime::parse_from_rfc2822(&properties.modified).map_err(|cause| cause.to_string())?;
        Ok(Object { key, size: properties.size, last_modified: modified.to_utc() })
    }
}

impl Page {
    pub fn parse(xml: &str) -> Result<Self, String> {
        // The page of a proxy or a portal must not pass for an empty bucket, which would make the vendor late.
        if !["ListBucketResult", "EnumerationResults"].iter().any(|root| xml.contains(root)) {
            return Err("the answer is not a listing".to_owned());
        }
        // S3 writes a reference for a zero in a key, and that is the one reference which the parser refuses.
        let xml = xml.replace("&#x0;", "\0").replace("&#0;", "\0");
        let mut page: Written = quick_xml::de::from_str(&xml).map_err(|cause| cause.to_string())?;
        for blob in page.blobs.all {
            page.contents.push(blob.into_object()?);
        }
        Ok(Self { objects: page.contents, next: page.next_continuation_token.or(page.next_marker) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn azures_folders_and_encoded_names_become_keys() {
        let blob = |name: &str, more: &str| {
            format!(
                "<Blob>{name}<Properties><Last-Modified>Mon, 05 Jan 2026 06:00:00 GMT</Last-Modified>{more}</Properties></Blob>"
            )
        };
        let blobs = [
            blob("<Name>in</Name>", "<ResourceType>directory</ResourceType>"),
            blob("<Name Encoded=\"true\">in/a%EF%BF%BE.csv</Name>", "<Content-Length>9</Content-Length>"),
        ];
        let xml = format!(
            "\u{feff}<EnumerationResults><Blobs>{}</Blobs><NextMarker>2!</NextMarker></EnumerationResults>",
            blobs.concat()
        );
        let page = Page::parse(&xml).unwrap();
        assert_eq!(
            Vec::from_iter(page.objects.iter().map(|it| (it.key.as_str(), it.size))),
            [("in/", 0), ("in/a\u{fffe}.csv", 9)]
        );
        assert_eq!(page.next.as_deref(), Some("2!"));
    }

    #[test]
    fn a_web_page_is_no_empty_bucket() {
        assert_eq!(Page::parse("<html><body>Sign in</body></html>").unwrap_err(), "the answer is not a listing");
    }
}
