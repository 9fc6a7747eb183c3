//! Files that lie among the loads and are none.

/// Whether a file's name marks it as hidden, a lock, a marker, a checksum or an upload in progress.
pub fn is_scratch_file(name: &str) -> bool {
    const ENDINGS: [&str; 18] = [
        ".tmp",
        ".temp",
        ".part",
        ".partial",
        ".filepart",
        ".crdownload",
        ".uploading",
        ".inprogress",
        ".lock",
        ".lck",
        ".swp",
        ".crc",
        ".md5",
        ".sha256",
        ".done",
        "._copying_",
        "_$folder$",
        "~",
    ];
    let name = name.to_lowercase();
    name.is_empty()
        || name.starts_with(['.', '~'])
        || ["_success", "_committed", "_started", "_metadata", "_common_metadata", "_temporary"]
            .iter()
            .any(|m| name.starts_with(m))
        || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "_spark_metadata" | "_delta_log")
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
