//! Whose fault it is that gpg failed, from the status lines that it writes for programs. GnuPG's DETAILS lists them.

use super::PASSPHRASE;
use crate::{
    model::wording::{clipped, list, printable},
    read::fault::Fault,
};

const STATUS: &str = "[GNUPG:] ";
const LONGEST_CAUSE: usize = 200;

/// `exit` is none where gpg was killed. In doubt the fault is ours, since a vendor is only charged on proof.
pub fn judge(log: &str, exit: Option<i32>) -> Result<(), Fault> {
    let lines: Vec<Vec<&str>> =
        log.lines().filter_map(|line| Some(line.strip_prefix(STATUS)?.split(' ').collect())).collect();
    let has = |words: &[&str]| lines.iter().any(|line| line.starts_with(words));
    let any = |keywords: &[&str]| keywords.iter().any(|keyword| has(&[keyword]));
    let said = log.lines().rfind(|line| !line.starts_with(STATUS)).unwrap_or("gpg says no more");
    let said = printable(&clipped(said, LONGEST_CAUSE)).into_owned();

    let has_begun = any(&["BEGIN_DECRYPTION"]);
    // Padding after a message that has passed its own check takes nothing from it.
    let is_whole = any(&["DECRYPTION_OKAY"]);
    let is_broken = any(&["BADMDC"]) || (!is_whole && any(&["BADARMOR", "NODATA", "UNEXPECTED"]));
    // A signature by a key that we do not have cannot be checked, and fails gpg. That takes nothing from the content.
    let has_ended_well = exit == Some(0) || is_whole || (any(&["ERRSIG"]) && !has_begun);
    let is_unlocked = any(&["DECRYPTION_KEY", "PLAINTEXT"])
        || (any(&["DECRYPTION_INFO"]) && !has(&["ERROR", "symkey_decrypt.maybe_error"]));
    let needs_key = has_begun || any(&["NEED_PASSPHRASE", "NEED_PASSPHRASE_SYM", "NO_SECKEY"]);
    match () {
        () if exit.is_none() => Err(Fault::Setting("gpg was killed".to_owned())),
        () if any(&["BADSIG"]) => Err(Fault::content("its PGP signature is bad")),
        () if has_ended_well
            && any(&["PLAINTEXT"])
            && !is_broken
            && !any(&["DECRYPTION_FAILED"])
            && !has(&["ERROR", "proc_pkt.plaintext"]) =>
        {
            Ok(())
        }
        () if has(&["ERROR", "nomdc_with_legacy_cipher"]) => Err(Fault::Setting(
            "it is encrypted without integrity protection; ask for a newer PGP, or put ignore-mdc-error in gpg.conf"
                .to_owned(),
        )),
        () if is_unlocked || (!needs_key && (is_broken || any(&["ENC_TO"]))) => {
            Err(Fault::content("the PGP file is damaged or incomplete"))
        }
        () if any(&["NEED_PASSPHRASE", "NEED_PASSPHRASE_SYM"]) => Err(Fault::Setting(format!(
            "gpg needs a passphrase to decrypt it, and {PASSPHRASE} is not set or is wrong"
        ))),
        () if needs_key => {
            let keys = list(lines.iter().filter(|line| line[0] == "ENC_TO").filter_map(|line| line.get(1)), 4);
            Err(Fault::Setting(format!(
                "it is encrypted to the PGP key {keys}, and gpg has no secret key that opens it; import that key, or \
                 set GNUPGHOME or {PASSPHRASE} ({said})"
            )))
        }
        () => Err(Fault::Setting(format!("gpg could not decrypt it ({said})"))),
    }
}
