//! What git's index says. Git rewrites the file whenever it looks at the work tree, so only its entries count.

use std::borrow::Cow;
use std::path::Path;

/// No file can be opened by a longer one. Version 4 repeats a path for a few bytes, which would fill the memory.
const MAX_PATH: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry<'a> {
    pub path: Cow<'a, [u8]>,
    /// Above 0 during a conflict.
    pub stage: u16,
    pub mode: u32,
    pub object: &'a [u8],
    /// Whether it has no flag, such as "intent to add" or "skip worktree".
    pub is_plain: bool,
}

/// Opening a named pipe would wait for ever.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?
}

/// In git's order. No bytes are an empty index. `None` if it is damaged, split, or of an unknown version.
pub fn entries(bytes: &[u8]) -> Option<Vec<Entry<'_>>> {
    // Only the repository's config says how long an object's name is, and only one length fits.
    if bytes.is_empty() { Some(Vec::new()) } else { parse(bytes, 20).or_else(|| parse(bytes, 32)) }
}

fn parse(bytes: &[u8], name_length: usize) -> Option<Vec<Entry<'_>>> {
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let (version, count) = (number(&mut rest, 4).filter(|it| (2..=4).contains(it))?, number(&mut rest, 4)?);
    let mut entries = Vec::<Entry>::new();
    for _ in 0..count {
        let start = rest.len();
        let mode = number(&mut rest.split_off(..40)?.get(24..)?, 4)?;
        let (object, flags) = (rest.split_off(..name_length)?, number(&mut rest, 2)?);
        let more_flags = if flags & 0x4000 == 0 { 0 } else { number(&mut rest, 2)? };
        let path = if version == 4 {
            let last = entries.last().map_or(&[][..], |last| &last.path);
            let shared = last.get(..last.len().checked_sub(offset(&mut rest)?)?)?;
            Cow::Owned([shared, text(&mut rest)?].concat())
        } else {
            let path = text(&mut rest)?;
            rest.split_off(..(8 - (start - rest.len()) % 8) % 8)?;
            Cow::Borrowed(path)
        };
        if !(1..=MAX_PATH).contains(&path.len()) || path.len().min(0xfff) != (flags & 0xfff) as usize {
            return None;
        }
        let is_plain = flags & 0x8000 == 0 && more_flags == 0;
        entries.push(Entry { path, stage: (flags >> 12 & 3) as u16, mode, object, is_plain });
    }
    while rest.len() > name_length {
        rest.split_off(..4).filter(|extension| *extension != b"link")?;
        let length = number(&mut rest, 4)?;
        rest.split_off(..length as usize)?;
    }
    (rest.len() == name_length).then_some(entries)
}

fn number(rest: &mut &[u8], length: usize) -> Option<u32> {
    Some(rest.split_off(..length)?.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)))
}

/// Up to a zero byte, which is passed over.
fn text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    rest.split_off(..=memchr::memchr(0, rest)?)?.split_last().map(|(_, text)| text)
}

/// Seven bits a byte, with one added at each further byte.
fn offset(rest: &mut &[u8]) -> Option<usize> {
    let mut sum = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        sum = sum.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(sum);
        }
        sum = sum.checked_add(1)?.checked_mul(128)?;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    /// The index that git writes for a few odd names, and its own listing of that.
    fn written(init: &str, then: &str) -> (Vec<u8>, Vec<u8>) {
        let folder = tempfile::tempdir().unwrap();
        let script = format!(
            "git init -q {init} && mkdir -p a/long && touch a/long/1 a/long/22 'b c' é new && git add a b* é &&
             git add -N new && {then} && git ls-files -sz"
        );
        let mut shell = std::process::Command::new("sh");
        let listed =
            shell.args(["-c", &script]).current_dir(&folder).env("HOME", folder.path()).output().unwrap();
        (std::fs::read(folder.path().join(".git/index")).unwrap(), listed.stdout)
    }

    #[test]
    fn every_version_and_hash_reads_as_git_lists_it() {
        for init in ["", "--object-format=sha256"] {
            for version in [2, 4] {
                let (bytes, listed) = written(init, &format!("git update-index --index-version {version}"));
                let line = |it: &Entry| {
                    [
                        format!("{:o} {} {}\t", it.mode, hex::encode(it.object), it.stage).as_bytes(),
                        &it.path,
                        b"\0",
                    ]
                    .concat()
                };
                assert_eq!(entries(&bytes).unwrap().iter().flat_map(line).collect::<Vec<_>>(), listed);
            }
        }
        assert_eq!(entries(&written("", "git update-index --split-index").0), None);
    }

    #[test]
    fn a_path_that_no_file_could_have_is_refused() {
        let with_path = |length| {
            [&b"DIRC\0\0\0\x04\0\0\0\x01"[..], &[0; 60], &[0x0f, 0xff, 0], &vec![b'a'; length], &[0; 21]]
                .concat()
        };
        assert!(entries(&with_path(MAX_PATH)).is_some() && entries(&with_path(MAX_PATH + 1)).is_none());
    }

    #[test]
    fn a_damaged_index_is_refused_or_read_without_a_panic() {
        let (bytes, _) = written("", "git update-index --index-version 4");
        proptest!(seeded(256), |(at in 0..bytes.len(), byte: u8)| {
            prop_assert!(at == 0 || entries(&bytes[..at]).is_none_or(|it| it.len() == 5));
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            prop_assert!(entries(&damaged).is_none_or(|it| it.len() <= 5));
        });
    }
}
