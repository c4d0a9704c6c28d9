//! Ruling out most patterns in a nanosecond each.

/// Past this length a text sets nearly every bit, so it is not worth reading.
const MAX_TEXT: usize = 1024;

/// The three-byte runs of some text, hashed into 512 bits. A text can contain a word only if its
/// sketch [has](Self::has) the word's. Both must be [folded](super::fold).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sketch([u64; 8]);

impl Sketch {
    /// The sketch of a text that could hold anything.
    pub const FULL: Self = Self([u64::MAX; 8]);

    pub const BYTES: usize = 64;

    /// Packs' indexes are stored so. A change to how sketches are made is a change of their format.
    pub fn to_bytes(self) -> Vec<u8> {
        self.0.iter().flat_map(|bits| bits.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let mut sketch = Self::default();
        sketch.0.iter_mut().zip(bytes.as_chunks().0).for_each(|(own, bits)| *own = u64::from_le_bytes(*bits));
        sketch
    }

    /// The sketch of a text to be searched.
    pub fn of(text: &str) -> Self {
        if text.len() > MAX_TEXT { Self::FULL } else { Self::of_words([text]) }
    }

    /// What a text needs in order to contain all of `words`.
    pub fn of_words<T: AsRef<[u8]>>(words: impl IntoIterator<Item = T>) -> Self {
        let mut sketch = Self::default();
        for word in words {
            for &[a, b, c] in word.as_ref().array_windows() {
                let bit = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9E37_79B1) >> 23;
                if let Some(bits) = sketch.0.get_mut(bit as usize / 64) {
                    *bits |= 1 << (bit % 64);
                }
            }
        }
        sketch
    }

    /// What a text needs in order to match one path segment or name against `glob`.
    pub fn of_glob(glob: &str) -> Self {
        let plain = glob.split(['[', '{', '\\', '!']).next().unwrap_or_default();
        Self::of_words(plain.split(['*', '?']))
    }

    pub fn with(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
        self
    }

    pub fn has(&self, needed: &Self) -> bool {
        self.0.iter().zip(&needed.0).fold(0, |missing, (own, needed)| missing | (needed & !own)) == 0
    }

    /// How many bits are set: the more, the fewer texts have it.
    pub fn weight(&self) -> u32 {
        self.0.iter().map(|bits| bits.count_ones()).sum()
    }
}
