//! Mending JSON in place, one record at a time. Spacing, the order of members and every other value keep their bytes.

use std::{borrow::Cow, fmt, io::BufRead, ops::Range};

use hashbrown::HashMap;
use serde::{Deserialize, de};
use serde_json::value::RawValue;

use super::Output;
use crate::{profile::Profile, read::fault::Fault, repair::Mender};

/// So much is gathered before it is written.
const WRITTEN_AT_ONCE: usize = 256 << 10;

/// An object's keys and values, as they are written.
struct Members<'a>(Vec<[&'a RawValue; 2]>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: de::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry()? {
            self.0.push([key, value]);
        }
        Ok(self)
    }
}

/// One column of a record: its key and its value as they are written, and what the column's name has before the key.
struct Member<'a> {
    at: usize,
    key: &'a str,
    value: &'a str,
    parent: usize,
}

fn text_of(value: &str) -> Cow<'_, str> {
    match value {
        "null" => "".into(),
        _ if value.starts_with('"') => serde_json::from_str::<String>(value).unwrap_or_default().into(),
        _ => value.into(),
    }
}

struct Records<'a, 'b> {
    positions: HashMap<&'a str, usize>,
    profile: &'a Profile,
    mender: &'a mut Mender<'b>,
}

impl Records<'_, '_> {
    fn gather<'t>(&self, object: &'t str, parent: &str, members: &mut Vec<Member<'t>>) {
        for [key, value] in serde_json::from_str(object).map_or_else(|_| Vec::new(), |Members(all)| all) {
            let (key, value) = (key.get(), value.get());
            let name = format!("{parent}{}", text_of(key));
            match self.positions.get(name.as_str()) {
                Some(&at) => members.push(Member { at, key, value, parent: parent.len() }),
                None if value.starts_with('{') && self.positions.keys().any(|known| known.starts_with(&name)) => {
                    self.gather(value, &format!("{name}."), members);
                }
                None => {}
            }
        }
    }

    /// The parts of a record that are to be replaced, in their order.
    fn edits(&mut self, record: &str) -> Result<Vec<(Range<usize>, String)>, Fault> {
        let (mut members, mut row) = (Vec::new(), vec![Cow::Borrowed(""); self.profile.columns.len()]);
        self.gather(record, "", &mut members);
        members
            .iter()
            .filter(|member| self.mender.used.contains(&member.at))
            .for_each(|member| row[member.at] = text_of(member.value));
        let is_mended = self.mender.mend(&mut row);
        let place = |part: &str| {
            let start = part.as_ptr().addr() - record.as_ptr().addr();
            start..start + part.len()
        };
        let (mut edits, quoted) = (Vec::new(), |text: &str| serde_json::Value::from(text).to_string());
        for &Member { at, key, value, parent } in &members {
            let (name, partner) = (&self.profile.columns[at].name, self.mender.partner_of(at));
            let traded = members.iter().find(|other| partner != at && other.at == partner);
            let old_name = match traded {
                // The other field is left out of this record, so this one takes its name.
                None if partner != at && is_mended && row[partner] == text_of(value) => {
                    &self.profile.columns[partner].name
                }
                _ => self.mender.header.iter().find(|column| column.0 == at).map_or(name, |column| &column.1),
            };
            if old_name != name {
                let old_key = old_name.strip_prefix(&name[..parent]);
                edits.push((
                    place(key),
                    quoted(old_key.ok_or_else(|| Fault::Content(format!("{name} has moved to another object")))?),
                ));
            }
            if !self.mender.used.contains(&at) || row[at] == text_of(value) || (partner != at && traded.is_none()) {
                continue;
            }
            let could_be_bare = serde_json::from_str::<serde_json::Value>(&row[at])
                .is_ok_and(|old| old.is_number() || old.is_boolean());
            edits.push((
                place(value),
                match traded {
                    Some(other) if row[at] == text_of(other.value) => other.value.to_owned(),
                    _ if could_be_bare && self.mender.was_typed(at) => row[at].to_string(),
                    _ => quoted(&row[at]),
                },
            ));
        }
        Ok(edits)
    }

    /// Mends the record at the end of `text`, which starts at `start`.
    fn mend(&mut self, text: &mut Vec<u8>, start: usize, output: &Output<'_>) -> Result<(), Fault> {
        // A stray byte gets a stand-in of its own length, so that places stay what they are.
        let masked: String =
            text[start..].utf8_chunks().flat_map(|chunk| [chunk.valid(), &"????"[..chunk.invalid().len()]]).collect();
        for (place, new) in self.edits(&masked)?.into_iter().rev() {
            text.splice(start + place.start..start + place.end, output.spell(&new).iter().copied());
        }
        Ok(())
    }
}

pub fn rewrite(
    mut input: impl BufRead,
    profile: &Profile,
    mender: &mut Mender<'_>,
    output: &mut Output<'_>,
) -> Result<(), Fault> {
    let has_lines = profile.source.format == "jsonl";
    let record_depth = if has_lines {
        0
    } else {
        1 + profile.source.records.as_ref().map_or(0, |path| path.split_terminator('.').count())
    };
    let mut records = Records { positions: profile.names().zip(0..).collect(), profile, mender };
    // `open` has the brackets around the present byte, and `start` is that of the record in `text`.
    let (mut text, mut open, mut start) = (Vec::new(), Vec::new(), None);
    let (mut is_in_string, mut is_escaped) = (false, false);
    // Another array may stand beside that of the records, so the key before each is noted.
    let wanted_key = profile.source.records.as_ref().and_then(|path| path.split_terminator('.').next_back());
    let (mut key, mut is_among_records) = (Vec::new(), true);
    loop {
        let bytes = input.fill_buf()?;
        if bytes.is_empty() {
            return Ok(output.write(&text)?);
        }
        for &byte in bytes {
            text.push(byte);
            if start.is_none() && (is_in_string || byte == b'"') {
                key.truncate(if is_in_string { key.len() } else { 0 });
                key.push(byte);
            }
            match byte {
                // A broken line spoils no other.
                b'\n' if has_lines && is_in_string => (open, start, is_in_string) = (Vec::new(), None, false),
                b'{' if has_lines && !is_in_string && text.ends_with(b"\n{") => {
                    (open, start) = (vec![byte], Some(text.len() - 1))
                }
                _ if std::mem::take(&mut is_escaped) => {}
                b'\\' => is_escaped = is_in_string,
                b'"' => is_in_string = !is_in_string,
                b'{' | b'[' if !is_in_string => {
                    if byte == b'[' && open.len() + 1 == record_depth {
                        is_among_records =
                            wanted_key.is_none_or(|wanted| text_of(&String::from_utf8_lossy(&key)) == wanted);
                    }
                    if byte == b'{' && open.len() == record_depth && open.last() != Some(&b'{') && is_among_records {
                        start = Some(text.len() - 1);
                    }
                    open.push(byte);
                }
                b'}' | b']' if !is_in_string => {
                    open.pop();
                    if let Some(start) = start.take_if(|_| open.len() == record_depth) {
                        records.mend(&mut text, start, output)?;
                        if text.len() >= WRITTEN_AT_ONCE {
                            output.write(&std::mem::take(&mut text))?;
                        }
                    }
                }
                _ => {}
            }
        }
        let length = bytes.len();
        input.consume(length);
    }
}
