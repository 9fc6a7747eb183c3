//! The spelling of a cell without its content: `Aa-9` for `Kx-204`, packed into an integer.

use fearless_simd::{prelude::*, u8x32};

use super::batch::WINDOW;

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
/// no step for each byte or run, so the processor has nothing to guess.
#[inline(always)]
pub fn of_short_text<S: Simd>(simd: S, window: &[u8; WINDOW], length: usize) -> Option<u128> {
    let inside = u64::from(u32::MAX) >> 32_usize.checked_sub(length).filter(|&spare| spare < 32)?;
    let (bytes, next) = (u8x32::from_slice(simd, &window[..32]), u8x32::from_slice(simd, &window[1..]));
    let own = symbols(bytes);
    let ends = (!own.simd_eq(symbols(next)).to_bitmask() | !(inside >> 1)) & inside;
    // Backwards, the last eight runs come first.
    let runs = own.reverse().compress(SimdMask::from_bitmask(simd, (ends as u32).reverse_bits().into()));
    let form = u64::from_le_bytes(*runs.as_array().first_chunk()?);
    (!within(bytes, b' ', b'~').to_bitmask() & inside == 0).then_some(form.into())
}

#[inline(always)]
fn within<S: Simd>(bytes: u8x32<S>, low: u8, high: u8) -> <u8x32<S> as SimdBase<S>>::Mask {
    (bytes - low).simd_le(high - low)
}

/// The symbols of printable bytes.
#[inline(always)]
fn symbols<S: Simd>(bytes: u8x32<S>) -> u8x32<S> {
    let simd = bytes.simd;
    let symbols = within(bytes, b'0', b'9').select(u8x32::splat(simd, b'9'), bytes);
    let symbols = within(bytes, b'A', b'Z').select(u8x32::splat(simd, b'A'), symbols);
    within(bytes, b'a', b'z').select(u8x32::splat(simd, b'a'), symbols)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_shortcut_agrees_with_the_long_way(text in "([ -~]{1,4}|[a-z]{3}|[0-9]{3}|[A-Z]{2}){33}[é\t]?", cut in 0..40_usize) {
            let text = text.as_bytes();
            let window = text.last_chunk::<33>().unwrap();
            let cell = window.get(..cut).filter(|cell| (1..=32).contains(&cut) && cell.iter().all(|byte| (32..127).contains(byte)));
            for level in [Level::new(), Level::baseline()] {
                prop_assert_eq!(dispatch!(level, simd => of_short_text(simd, window, cut)), cell.map(of_text));
            }
        }
    }
}
