//! Parsing runs of plain numbers and of ISO timestamps. Each step is a loop of its own with no branch on a digit, so the
//! processor works on many cells at once. `number` and `time` give the same for each cell, and read every other spelling.

use fearless_simd::{prelude::*, u8x16, u8x32};

use super::{
    batch::{Cell, Cells},
    exact::PLACES,
    number::{Decimal, FLOAT_DIGITS, POWERS},
    time,
};

/// The longest run. Its cells' text stays in the nearest cache.
pub const RUN: usize = 128;

/// By a number's length and the place of its mark, which byte goes where, so that its digits end at the last of 16.
/// A number without a mark has it behind its end.
static TO_THE_RIGHT: [[[u8; 16]; 16]; 16] = {
    let (mut table, mut at) = ([[[u8::MAX; 16]; 16]; 16], 0);
    while at < 16 * 16 * 16 {
        let (length, mark, byte) = (at / 256, at / 16 % 16, at % 16);
        if byte < length && byte != mark {
            let digits_behind = length - 1 - byte - (byte < mark && mark < length) as usize;
            table[length][mark][15 - digits_behind] = byte as u8;
        }
        at += 1;
    }
    table
};

pub struct Numbers {
    count: usize,
    digits: [[u8; 16]; RUN],
    /// The digits as a whole number, with the sign.
    pub units: [i64; RUN],
    pub places: [u8; RUN],
    pub lengths: [u8; RUN],
    values: [f64; RUN],
    /// How many of them are spelled without a mark, and whether the first is.
    pub whole: u64,
    pub starts_whole: bool,
}

impl Default for Numbers {
    fn default() -> Self {
        Self {
            count: 0,
            digits: [[0; 16]; RUN],
            units: [0; RUN],
            places: [0; RUN],
            lengths: [0; RUN],
            values: [0.0; RUN],
            whole: 0,
            starts_whole: false,
        }
    }
}

/// The number whose digits are these bytes. Each step joins neighbours.
#[inline(always)]
fn eight_digits(digits: [u8; 8]) -> u64 {
    let bytes = u64::from_le_bytes(digits);
    let pairs = (bytes * 10 + (bytes >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours * 10_000 + (fours >> 32)) & 0xffff_ffff
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.count.min(RUN)
    }

    pub fn values(&self) -> &[f64] {
        &self.values[..self.len()]
    }

    /// Parses the plain numbers at the start of `run`, and says whether there are any. A whole one of more than
    /// `longest_whole` characters ends them, and so does one with more places than an exact sum has.
    #[inline(always)]
    pub fn take(
        &mut self,
        simd: impl Simd,
        cells: &Cells,
        run: &[Cell],
        decimal: Decimal,
        longest_whole: usize,
    ) -> bool {
        let (mut count, mut whole) = (0, 0);
        for &cell in run.iter().take(RUN) {
            let Some(window) = cells.window_at(cell) else { break };
            let sign = usize::from(window[0] == b'-');
            let (length, text) = (cell.len().wrapping_sub(sign), &window[sign..sign + 16]);
            if !(1..=FLOAT_DIGITS).contains(&length) {
                break;
            }
            let (bytes, inside) = (u8x16::from_slice(simd, text), (1 << length) - 1);
            let (digits, marks) = (bytes - b'0', bytes.simd_eq(decimal.mark()).to_bitmask() & inside);
            let (is_digit, mark) =
                (digits.simd_le(9).to_bitmask() & inside, (marks | 1 << length).trailing_zeros() as usize);
            let places = length.saturating_sub(mark + 1);
            let is_plain = (is_digit | marks == inside) & (marks & marks.wrapping_sub(1) == 0) & (is_digit != 0);
            let is_padded = (text[0] == b'0') & (is_digit & 2 != 0);
            if !is_plain | is_padded | (places > PLACES as usize) | (marks == 0) & (cell.len() > longest_whole) {
                break;
            }
            let order = u8x16::from_slice(simd, &TO_THE_RIGHT[length % 16][mark % 16]);
            digits.swizzle_dyn_precise(order).store_slice(&mut self.digits[count]);
            (self.units[count], self.places[count], self.lengths[count]) =
                (-(sign as i64), places as u8, cell.len() as u8);
            if count == 0 {
                self.starts_whole = marks == 0;
            }
            (count, whole) = (count + 1, whole + u64::from(marks == 0));
        }
        (self.count, self.whole) = (count, whole);
        for (units, digits) in self.units[..count].iter_mut().zip(&self.digits) {
            let (halves, sign) = (digits.as_chunks().0, *units);
            *units = ((eight_digits(halves[0]) * 100_000_000 + eight_digits(halves[1])) as i64 ^ sign) - sign;
        }
        for ((value, &units), &places) in self.values[..count].iter_mut().zip(&self.units).zip(&self.places) {
            *value = units as f64 / POWERS[usize::from(places) % 16];
        }
        count > 0
    }
}

/// The seconds of the timestamps at the start of `run` that are spelled as the first is, and that spelling.
#[inline(always)]
pub fn timestamps<'a>(
    simd: impl Simd,
    cells: &Cells,
    run: &[Cell],
    seconds: &'a mut [i64; RUN],
) -> Option<(&'a [i64], u128)> {
    let first = cells.text_of(*run.first()?);
    let form = time::parse_iso(first)?.form;
    let (mut lowest, mut highest) = ([0; 32], [u8::MAX; 32]);
    for (at, &byte) in first.iter().enumerate() {
        (lowest[at], highest[at]) = if byte.is_ascii_digit() { (b'0', b'9') } else { (byte, byte) };
    }
    let (lowest, highest, mut count) = (u8x32::from_slice(simd, &lowest), u8x32::from_slice(simd, &highest), 0);
    for (&cell, seconds) in run.iter().zip(&mut *seconds) {
        let Some(window) = cells.window_at(cell).filter(|_| cell.len() == first.len()) else { break };
        let bytes = u8x32::from_slice(simd, &window[..32]);
        let fits = (bytes - lowest).simd_le(highest - lowest).to_bitmask() == u64::from(u32::MAX);
        // Each byte becomes the number of its own digit and the next.
        let pairs = |from: usize| {
            let digits = u64::from_le_bytes(std::array::from_fn(|at| window[from + at])) & 0x0f0f_0f0f_0f0f_0f0f;
            (digits * 10 + (digits >> 8)).to_le_bytes().map(u32::from)
        };
        let ([century, _, year, _, _, month, ..], [day, ..], [hour, _, _, minute, _, _, second, _]) =
            (pairs(0), pairs(8), pairs(11));
        let is_time = fits & (hour < 24) & (minute < 60) & (second < 60);
        let Some(days) = time::days::since_1970(century * 100 + year, month, day).filter(|_| is_time) else { break };
        *seconds = days * 86_400 + i64::from(hour * 3600 + minute * 60 + second);
        count += 1;
    }
    (count > 0).then_some((&seconds[..count], form))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::profile::{CellWriter, number::parse_plain};

    fn cells_of(texts: [&str; 2]) -> Cells {
        let mut writer = CellWriter::default();
        texts.into_iter().chain(["9.99999999999999999999999999999999"]).for_each(|text| writer.push(text.as_bytes()));
        writer.take(false)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_run_of_numbers_is_read_as_each_alone(text in "-?[0-9]{0,12}[.,:/é-]?[0-9]{0,5}\\.?") {
            let (cells, mut numbers) = (cells_of(["7", &text]), Numbers::default());
            for (decimal, level) in [(Decimal::Point, Level::new()), (Decimal::Comma, Level::baseline())] {
                dispatch!(level, simd => numbers.take(simd, &cells, &cells.cells, decimal, usize::MAX));
                let alone = parse_plain(text.as_bytes(), decimal).filter(|number| number.places <= Some(PLACES as u8));
                let found = numbers.values().get(1).map(|&value| (value, numbers.whole == 2, Some(numbers.places[1])));
                prop_assert_eq!(found, alone.map(|number| (number.value, number.whole, number.places)));
            }
        }

        #[test]
        fn a_run_of_timestamps_is_read_as_each_alone(text in "[12][089][0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9:]:[0-5][0-9][Zz]") {
            let (cells, mut seconds) = (cells_of(["2026-03-04T10:20:30Z", &text]), [0; RUN]);
            let found = dispatch!(Level::new(), simd => timestamps(simd, &cells, &cells.cells, &mut seconds)).unwrap();
            let alone = time::parse_iso(text.as_bytes()).map(|moment| (moment.seconds, moment.form));
            prop_assert_eq!(found.0.get(1).map(|&seconds| (seconds, found.1)), alone);
        }
    }
}
