//! The spelling of a cell without its content: `Aa-9` for `Kx-204`, packed into an integer.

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

/// The last 16 bytes.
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
