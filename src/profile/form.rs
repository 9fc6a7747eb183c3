//! The spelling of a cell without its content: `Aa-9` for `Kx-204`, packed into an integer.

use wide::u8x16;

const SYMBOLS: [u8; 256] = {
    let mut symbols = [b'a'; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        symbols[byte as usize] = match byte {
            b'0'..=b'9' => b'9',
            b'A'..=b'Z' => b'A',
            b'a'..=b'z' => b'a',
            0..=b' ' | 127 => b' ',
            punctuation => punctuation,
        };
        byte += 1;
    }
    symbols
};

/// This stands before the form of a number or date in full-width characters.
const FULL_WIDTH: &str = "fw ";

/// The form of the same spelling in full-width characters.
pub fn in_full_width(form: u128) -> u128 {
    let free_bits = form.leading_zeros() / 8 * 8;
    if free_bits < 8 * FULL_WIDTH.len() as u32 {
        form
    } else {
        pack(FULL_WIDTH.as_bytes()).unbounded_shl(u128::BITS - free_bits) | form
    }
}

/// The form of the same spelling in ASCII.
pub fn without_width(form: &str) -> &str {
    form.strip_prefix(FULL_WIDTH).unwrap_or(form)
}

/// Packs the last 16 symbols into one integer.
#[inline]
pub fn pack(symbols: &[u8]) -> u128 {
    symbols.iter().fold(0, |form, &symbol| form << 8 | u128::from(symbol))
}

pub fn unpack(form: u128) -> String {
    let bytes = form.to_be_bytes();
    String::from_utf8_lossy(&bytes[form.leading_zeros() as usize / 8..]).into_owned()
}

/// The last eight runs of digits, capitals, other letters, spaces or one punctuation mark.
#[inline]
pub fn of_text(text: &[u8]) -> u128 {
    let (mut form, mut last) = (0_u64, 0);
    for &byte in text {
        let symbol = SYMBOLS[usize::from(byte)];
        form = std::hint::select_unpredictable(symbol == last, form, form << 8 | u64::from(symbol));
        last = symbol;
    }
    form.into()
}

/// What `of_text` gives for the first `length` of these bytes, if they are printable ASCII. It takes
/// a step for each run and not for each byte, and a column's cells tend to have as many runs.
#[inline(always)]
pub fn of_short_text(window: &[u8; 33], length: usize) -> Option<u128> {
    let (mut ends, mut unprintable) = (0_u64, 0_u64);
    for lane in [0, 16] {
        let [bytes, next] = [lane, lane + 1].map(|from| u8x16::from_array(std::array::from_fn(|at| window[from + at])));
        ends |= u64::from(!symbols(bytes).simd_eq(symbols(next)).to_bitmask() as u16) << lane;
        unprintable |= u64::from(!within(bytes, b' ', b'~').to_bitmask() as u16) << lane;
    }
    let last = 1 << length.checked_sub(1).filter(|&last| last < 32)?;
    let inside = last | (last - 1);
    let (mut ends, mut form) = (ends & inside | last, 0_u64);
    while ends != 0 {
        form = form << 8 | u64::from(SYMBOLS[usize::from(window[ends.trailing_zeros() as usize % 32])]);
        ends &= ends - 1;
    }
    (unprintable & inside == 0).then_some(form.into())
}

#[inline(always)]
fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let above_low = bytes - u8x16::splat(low);
    above_low.min(u8x16::splat(high - low)).simd_eq(above_low)
}

/// Gives equal bytes where two printable bytes have one symbol: digits and letters are lowered to the first of their range.
#[inline(always)]
fn symbols(bytes: u8x16) -> u8x16 {
    let lowering = |low: u8, high: u8| within(bytes, low, high) & (bytes - u8x16::splat(low));
    bytes - (lowering(b'0', b'9') | lowering(b'A', b'Z') | lowering(b'a', b'z'))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_shortcut_agrees_with_the_long_way(text in "([ -~]{1,4}|[a-z]{3}|[0-9]{3}|[A-Z]{2}){33}[é\t]?", cut in 0..40_usize) {
            let text = text.as_bytes();
            let window = text.last_chunk::<33>().unwrap();
            let cell = window.get(..cut).filter(|cell| (1..=32).contains(&cut) && cell.iter().all(|byte| (32..127).contains(byte)));
            prop_assert_eq!(of_short_text(window, cut), cell.map(of_text));
        }
    }
}
