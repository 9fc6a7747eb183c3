//! Numbers, dates and times as cells. A cell is known by the hash of its text in every format, so each has to be spelled.

use arrow::{
    array::{ArrayRef, AsArray},
    compute::cast,
    datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimeUnit},
    error::ArrowError,
};
use chrono::{Datelike, NaiveDate};

use super::slot_of;
use crate::profile::{Cell, Cells};

/// No value is spelled longer, so each is written without a look at the space that is left.
const LONGEST: usize = 64;
/// A decimal with more places goes the long way.
const MOST_PLACES: usize = 38;
/// So many values show whether a column repeats itself enough to look each value up.
const PROBED: usize = 256;
/// The buffer grows by enough for so many values.
const SPELLED_AT_ONCE: usize = 256;
/// The days of a few years are spelled once each.
const DAYS_REMEMBERED: usize = 1024;

type Space = [u8; LONGEST];

/// Gives `None` for the types that have no short way.
pub fn spelled_numbers(array: &ArrayRef) -> Result<Option<Cells>, ArrowError> {
    let whole = |array: &ArrayRef| match array.as_primitive_opt::<Int32Type>() {
        // arrow's casts are built for size, so the commonest is done here.
        Some(narrow) => Ok(narrow.values().iter().map(|&number| i64::from(number)).collect()),
        None => cast(array, &DataType::Int64).map(|whole| whole.as_primitive::<Int64Type>().values().clone()),
    };
    Ok(Some(match array.data_type() {
        DataType::Boolean => {
            let truths = [Cell::new(b"false", 0), Cell::new(b"true", 5)];
            let cells = array.as_boolean().values().iter().map(|truth| truths[usize::from(truth)]).collect();
            Cells { text: "falsetrue".into(), cells, stored_as_text: None }
        }
        DataType::Int8
        | DataType::Int16
        | DataType::Int32
        | DataType::Int64
        | DataType::UInt8
        | DataType::UInt16
        | DataType::UInt32 => spelled(&whole(array)?, |number, space| write_decimal(number, 0, space)),
        DataType::Float64 => {
            let bits = array.as_primitive::<Float64Type>().values().inner().typed_data();
            spelled(bits, |bits, space| write_float(f64::from_bits(bits as u64), space))
        }
        DataType::Float32 => {
            let bits = array.as_primitive::<Float32Type>().values().iter().map(|number| number.to_bits().into());
            let write =
                |bits, space: &mut Space| write_text(ryu::Buffer::new().format(f32::from_bits(bits as u32)), space);
            spelled(&Vec::from_iter(bits), write)
        }
        DataType::Decimal128(_, places) => {
            let units = array.as_primitive::<Decimal128Type>().values().iter().map(|&units| units.try_into().ok());
            let places = usize::try_from(*places).ok().filter(|&places| places <= MOST_PLACES);
            let Some((units, places)) = units.collect::<Option<Vec<i64>>>().zip(places) else { return Ok(None) };
            spelled(&units, |units, space| write_decimal(units, places, space))
        }
        DataType::Date32 | DataType::Date64 => {
            spelled(&whole(&cast(&cast(array, &DataType::Date32)?, &DataType::Int32)?)?, write_date)
        }
        DataType::Timestamp(unit, zone) => {
            let mut dates = Dates::for_rows(array.len());
            spelled(&whole(array)?, |ticks, space| dates.write_timestamp(ticks, *unit, zone.is_some(), space))
        }
        _ => return Ok(None),
    }))
}

/// Makes cells of the values that `write` spells out. Where values repeat, each is mostly spelled and hashed once.
#[inline(always)]
fn spelled(values: &[i64], mut write: impl FnMut(i64, &mut Space) -> usize) -> Cells {
    // For each slot, the latest distinct value that fell on it. The first stands for the slots that have had none.
    let (mut recent, mut distinct, mut codes) =
        ([0_u32; super::REMEMBERED], Vec::new(), Vec::with_capacity(values.len()));
    distinct.extend(values.first());
    let (probed, others) = values.split_at(values.len().min(PROBED));
    for part in [probed, others] {
        if distinct.len() > PROBED * 7 / 8 {
            codes.clear();
            break;
        }
        codes.extend(part.iter().map(|&value| {
            let code = &mut recent[slot_of(value as u64)];
            if distinct[*code as usize] != value {
                *code = distinct.len() as u32;
                distinct.push(value);
            }
            *code
        }));
    }
    let (values, mut text, mut end) = (if codes.is_empty() { values } else { &distinct }, Vec::new(), 0);
    let mut cells = Vec::with_capacity(values.len());
    for values in values.chunks(SPELLED_AT_ONCE) {
        text.resize(text.len().max(end + values.len() * LONGEST), 0);
        cells.extend(values.iter().map(|&value| {
            let length = text[end..].first_chunk_mut().map_or(0, |space| write(value, space));
            end += length;
            Cell::unhashed((end - length) as u32, length as u32)
        }));
    }
    text.truncate(end + LONGEST);
    Cell::hash_all(&mut cells, &text, &[]);
    if !codes.is_empty() {
        cells = codes.iter().map(|&code| cells[code as usize]).collect();
    }
    Cells { text: text.into(), cells, stored_as_text: None }
}

fn write_text(text: &str, space: &mut [u8]) -> usize {
    space[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

/// The eight digits of a number, from the lowest byte on. Each step halves the groups.
#[inline(always)]
fn spelled_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((fours * 5243) >> 19) & 0x0000_007f_0000_007f;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (pairs - tens * 10) << 8
}

/// Writes `units` with a point before the last `places` digits, if there are any.
#[inline(always)]
fn write_decimal(units: i64, places: usize, space: &mut Space) -> usize {
    const HALF: u64 = 100_000_000;
    let (size, sign) = (units.unsigned_abs(), usize::from(units < 0));
    space[0] = b'-';
    if size >= HALF * HALF || places >= 16 {
        let digits = format!("{size:0>0$}", places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        return sign + write_text(&[whole, fraction].join(if places > 0 { "." } else { "" }), &mut space[sign..]);
    }
    let high = if size < HALF { 0 } else { spelled_digits(size / HALF) };
    let digits = u128::from(high) | u128::from(spelled_digits(size % HALF)) << 64;
    let zeros = (digits.trailing_zeros() as usize / 8).min(15 - places);
    let (text, end) = (digits | u128::from_le_bytes([b'0'; 16]), sign + 16 - zeros);
    space[sign..][..16].copy_from_slice(&(text >> (8 * zeros)).to_le_bytes());
    if places == 0 {
        return end;
    }
    space[end - places] = b'.';
    space[end - places + 1..][..16].copy_from_slice(&(text >> (8 * (16 - places))).to_le_bytes());
    end + 1
}

#[inline(always)]
fn write_float(number: f64, space: &mut Space) -> usize {
    // Most floats are amounts in cents, which are quick to spell.
    let cents = (number.abs() * 100.0 + 0.5) as i64;
    if cents >= 100_000_000_000_000 || cents as f64 / 100.0 != number.abs() {
        return write_text(ryu::Buffer::new().format(number), space);
    }
    write_decimal(if number < 0.0 { -cents } else { cents }, 2, space) - usize::from(cents % 10 == 0)
}

#[inline(always)]
fn pair(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

fn write_date(days: i64, space: &mut Space) -> usize {
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
    let Some(date) = date.filter(|date| (0..=9999).contains(&date.year())) else {
        return write_text(&format!("day {days}"), space);
    };
    let [c, y, m, d] = [date.year() as u32 / 100, date.year() as u32 % 100, date.month(), date.day()].map(pair);
    space[..DATE_BYTES].copy_from_slice(&[c[0], c[1], y[0], y[1], b'-', m[0], m[1], b'-', d[0], d[1]]);
    DATE_BYTES
}

const DATE_BYTES: usize = 10;

/// The text of recent days.
struct Dates(Vec<Option<(i64, [u8; DATE_BYTES])>>);

impl Dates {
    fn for_rows(rows: usize) -> Self {
        Self(vec![None; rows.next_power_of_two().min(DAYS_REMEMBERED)])
    }

    #[inline(always)]
    fn write(&mut self, days: i64, space: &mut Space) -> usize {
        let slot = days as usize & (self.0.len() - 1);
        if let Some((_, text)) = self.0[slot].filter(|known| known.0 == days) {
            space[..DATE_BYTES].copy_from_slice(&text);
            return DATE_BYTES;
        }
        let length = write_date(days, space);
        self.0[slot] = space.first_chunk().filter(|_| length == DATE_BYTES).map(|&text| (days, text));
        length
    }

    #[inline(always)]
    fn write_timestamp(&mut self, ticks: i64, unit: TimeUnit, is_utc: bool, space: &mut Space) -> usize {
        let split = |per_second: i64| {
            (ticks.div_euclid(per_second), ticks.rem_euclid(per_second) * (1_000_000_000 / per_second))
        };
        let (seconds, nanos) = match unit {
            TimeUnit::Second => split(1),
            TimeUnit::Millisecond => split(1000),
            TimeUnit::Microsecond => split(1_000_000),
            TimeUnit::Nanosecond => split(1_000_000_000),
        };
        let (of_day, mut end) = (seconds.rem_euclid(86_400) as u64, self.write(seconds.div_euclid(86_400), space));
        let clock = spelled_digits(of_day / 3600 * 1_000_000 + of_day / 60 % 60 * 1000 + of_day % 60);
        space[end] = b'T';
        space[end + 1..][..8].copy_from_slice(&(clock | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
        end += 9;
        if nanos > 0 {
            let (first, others) = (nanos as u64 / 100_000_000, spelled_digits(nanos as u64 % 100_000_000));
            space[end..][..2].copy_from_slice(&[b'.', b'0' + first as u8]);
            space[end + 2..][..8].copy_from_slice(&(others | u64::from_le_bytes([b'0'; 8])).to_le_bytes());
            end += 10 - others.leading_zeros() as usize / 8;
        }
        space[end] = b'Z';
        end + usize::from(is_utc)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn text_of(write: impl FnOnce(&mut Space) -> usize) -> String {
        let mut space = [0; LONGEST];
        let length = write(&mut space);
        String::from_utf8(space[..length].to_vec()).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn values_are_spelled_as_the_libraries_spell_them(bits: i64, shift in 0..64, places in 0..=MOST_PLACES) {
            let number = bits >> shift;
            let decimal = arrow::array::Decimal128Array::from(vec![i128::from(number)]).with_precision_and_scale(38, places as i8);
            prop_assert_eq!(text_of(|space| write_decimal(number, places, space)), decimal.unwrap().value_as_string(0));
            prop_assert_eq!(text_of(|space| write_decimal(number, 0, space)), number.to_string());
            let amount = number as f64 / 100.0;
            prop_assert_eq!(text_of(|space| write_float(amount, space)), ryu::Buffer::new().format(amount).to_owned());
            let nanos = number / 10_i64.pow(places as u32 % 12) * 10_i64.pow(places as u32 % 12);
            let time = chrono::DateTime::from_timestamp_nanos(nanos).format("%FT%T%.9f").to_string();
            let found = text_of(|space| Dates::for_rows(1).write_timestamp(nanos, TimeUnit::Nanosecond, true, space));
            prop_assert_eq!(found, format!("{}Z", time.trim_end_matches('0').trim_end_matches('.')));
        }

        #[test]
        fn narrow_types_are_spelled_as_arrow_spells_them(bits: u32) {
            use arrow::{array::*, util::display::array_value_to_string};
            let arrays: [ArrayRef; 3] = [
                std::sync::Arc::new(Float32Array::from(vec![f32::from_bits(bits)])),
                std::sync::Arc::new(Int32Array::from(vec![bits as i32])),
                std::sync::Arc::new(UInt32Array::from(vec![bits])),
            ];
            for array in arrays {
                let cells = spelled_numbers(&array).unwrap().unwrap();
                prop_assert_eq!(String::from_utf8_lossy(cells.text_of(cells.cells[0])), array_value_to_string(&array, 0).unwrap());
            }
        }

        #[test]
        fn a_cell_is_its_own_value_however_often_values_repeat(values in (1..2000_i64).prop_flat_map(|most| prop::collection::vec(0..most, 0..400))) {
            let cells = spelled(&values, |number, space| write_decimal(number, 0, space));
            let found: Vec<_> = cells.cells.iter().map(|&cell| cells.text_of(cell).to_vec()).collect();
            prop_assert_eq!(found, Vec::from_iter(values.iter().map(|value| value.to_string().into_bytes())));
        }
    }
}
