//! The encodings that a secret may be behind.

use std::ops::Range;

use base64::Engine as _;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::words::{is_base64_byte, run, skip_backslashes};

/// A word with its `%XX`, `\/` and `\u00XX` escapes undone.
pub(super) struct Unescaped {
    pub text: Vec<u8>,
    /// For each byte of `text`, and for its end, the offset in the word.
    places: Vec<u32>,
}

impl Unescaped {
    /// `None` if the word has no such escape.
    pub fn of(word: &[u8]) -> Option<Self> {
        memchr::memchr2(b'%', b'\\', word)?;
        let (mut text, mut places, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(rest @ [first, ..]) = word.get(at..) {
            let (byte, length) = escape(rest).unwrap_or((*first, 1));
            text.push(byte);
            places.push(at as u32);
            at += length;
        }
        places.push(at as u32);
        (text.len() < word.len()).then_some(Self { text, places })
    }

    /// Where a stretch of the text stands in the word.
    pub fn place(&self, span: &Range<usize>) -> Option<Range<usize>> {
        Some(*self.places.get(span.start)? as usize..*self.places.get(span.end)? as usize)
    }
}

/// The byte that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let byte = |digits: [u8; 2]| hex::decode_to_array(digits).ok().map(|[byte]| byte);
    let (byte, rest) = match (text, skip_backslashes(text)) {
        ([b'%', high, low, rest @ ..], _) | ([b'\\', ..], [b'u', b'0', b'0', high, low, rest @ ..]) => {
            (byte([*high, *low])?, rest)
        }
        ([b'\\', ..], [b'/', rest @ ..]) => (b'/', rest),
        _ => return None,
    };
    Some((byte, text.len() - rest.len()))
}

/// Base64 in either alphabet, padded or not. A last digit that makes no byte is dropped.
pub(super) fn base64(digits: &[u8]) -> Option<Vec<u8>> {
    decode_standard(&standard_digits(digits))
}

fn standard_digits(digits: &[u8]) -> Vec<u8> {
    let standard = |byte: &u8| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        b'=' | b'\n' | b'\r' => None,
        other => Some(*other),
    };
    digits.iter().filter_map(standard).collect()
}

fn decode_standard(digits: &[u8]) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    static ENGINE: GeneralPurpose = GeneralPurpose::new(&STANDARD, LENIENT);
    ENGINE.decode(digits.get(..digits.len() - usize::from(digits.len() % 4 == 1))?).ok()
}

/// Calls `visit` with each reading of each long run of base64 or hex in `text`, and the run's place.
/// What stands before the encoded part (a path, say) may be of the same alphabet, so every
/// alignment is read.
pub(super) fn for_each_reading(text: &[u8], mut visit: impl FnMut(Range<usize>, &[u8])) {
    let in_base64 = |byte: u8| is_base64_byte(byte) || matches!(byte, b'-' | b'_' | b'\n' | b'\r');
    for (span, run) in long_runs(text, 16, in_base64) {
        let digits = standard_digits(run);
        (0..4)
            .filter_map(|skip| decode_standard(digits.get(skip..)?))
            .for_each(|bytes| visit(span.clone(), &bytes));
    }
    let in_hex = |byte: u8| {
        byte.is_ascii_hexdigit() || matches!(byte, b' ' | b'\n' | b'\r' | b':' | b'.' | b'\\' | b'x')
    };
    let has_digits = |run: &[u8]| run.iter().filter(|byte| byte.is_ascii_hexdigit()).nth(15).is_some();
    for (span, run) in long_runs(text, 16, in_hex).filter(|(_, run)| has_digits(run)) {
        let digits: Vec<u8> = run.iter().copied().filter(u8::is_ascii_hexdigit).collect();
        let reading = |skip: usize| hex::decode(digits.get(skip..)?.as_chunks::<2>().0.as_flattened()).ok();
        (0..2).filter_map(reading).for_each(|bytes| visit(span.clone(), &bytes));
    }
}

/// Calls `visit` with whatever `text` spells once escapes, base64 or hex are undone.
pub fn for_each_decoding(text: &[u8], mut visit: impl FnMut(&[u8])) {
    Unescaped::of(text).into_iter().for_each(|unescaped| visit(&unescaped.text));
    for_each_reading(text, |_, bytes| visit(bytes));
}

/// The runs of at least `shortest` bytes that are all `wanted`.
pub(super) fn long_runs(
    text: &[u8],
    shortest: usize,
    wanted: impl Fn(u8) -> bool,
) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let mut start = 0;
    std::iter::from_fn(move || {
        // Reading each stretch from its end skips most of a text that has no long run.
        while let Some(unwanted) = text.get(start..start + shortest)?.iter().rposition(|&byte| !wanted(byte))
        {
            start += unwanted + 1;
        }
        let found = run(text.get(start..)?, usize::MAX, &wanted);
        start += found.len();
        Some((start - found.len()..start, found))
    })
}
