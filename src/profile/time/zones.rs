//! The names of time zones, as offsets from UTC.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{America, Tz};

/// Minutes east of UTC. A name with several meanings always has the same one here, so a feed's loads agree
/// with each other: `CST`, `CDT` and `AST` are North American, `IST` is India's and `BST` is Britain's.
fn minutes_of(abbreviation: &str) -> Option<i64> {
    Some(match abbreviation {
        "SST" => -660,
        "HST" => -600,
        "AKST" | "HDT" => -540,
        "PST" | "AKDT" => -480,
        "MST" | "PDT" => -420,
        "CST" | "MDT" => -360,
        "EST" | "CDT" | "COT" | "PET" => -300,
        "AST" | "EDT" | "CLT" | "VET" => -240,
        "NST" => -210,
        "ADT" | "ART" | "BRT" | "CLST" | "UYT" => -180,
        "NDT" => -150,
        "BRST" => -120,
        "Z" | "UT" | "UTC" | "GMT" | "WET" => 0,
        "BST" | "CET" | "MET" | "MEZ" | "WAT" | "WEST" => 60,
        "CEST" | "MEST" | "MESZ" | "EET" | "CAT" | "SAST" => 120,
        "EEST" | "EAT" | "IDT" | "MSK" | "TRT" => 180,
        "IRST" => 210,
        "GST" => 240,
        "PKT" => 300,
        "IST" => 330,
        "NPT" => 345,
        "ICT" | "WIB" => 420,
        "AWST" | "HKT" | "MYT" | "PHT" | "SGT" | "WITA" => 480,
        "JST" | "KST" | "WIT" => 540,
        "ACST" => 570,
        "AEST" => 600,
        "ACDT" => 630,
        "AEDT" => 660,
        "NZST" => 720,
        "NZDT" => 780,
        _ => return None,
    })
}

/// Seconds east of UTC in the named zone, when its clocks show `local` seconds since 1970.
pub fn offset(name: &[u8], local: i64) -> Option<i64> {
    let name = str::from_utf8(name).ok()?;
    let zone: Tz = match name.to_ascii_uppercase().as_str() {
        "ET" => America::New_York,
        "CT" => America::Chicago,
        "MT" => America::Denver,
        "PT" => America::Los_Angeles,
        _ if name.contains('/') => name.parse().ok()?,
        abbreviation => return Some(minutes_of(abbreviation)? * 60),
    };
    let local = DateTime::from_timestamp(local, 0)?.naive_utc();
    // An hour that the clocks skip has no offset of its own.
    let offset = zone.offset_from_local_datetime(&local).earliest();
    Some(offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&local)).fix().local_minus_utc().into())
}
