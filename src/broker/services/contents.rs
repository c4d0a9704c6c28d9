//! The files in an upload, and the secrets in them. Packages are archives, so those are opened.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek};

use flate2::read::MultiGzDecoder;

use crate::broker::scanning::{Scan, Window};
use crate::core::util::text;

const PIECE: u64 = 256 << 10;
/// How much one upload may unpack to.
const MAX_UNPACKED: u64 = 4 << 30;
/// A Ruby gem is a tar of a gzip of a tar.
const MAX_LAYERS: u8 = 4;
const TAR_BLOCK: u64 = 512;
const MAX_LISTED: usize = 200;
const MAX_NAME: usize = 200;
/// What a tar may put before an entry, where it keeps a long name.
const MAX_HEAD: u64 = 1 << 20;

pub struct Contents<'a> {
    scan: Scan<'a>,
    left: u64,
    files: Vec<String>,
    unlisted: usize,
    /// The kind and place of each.
    pub secrets: BTreeSet<String>,
    /// Why some of it was not scanned.
    pub unscanned: Option<String>,
}

impl<'a> Contents<'a> {
    pub fn new(scan: Scan<'a>) -> Self {
        Self {
            scan,
            left: MAX_UNPACKED,
            files: Vec::new(),
            unlisted: 0,
            secrets: BTreeSet::new(),
            unscanned: None,
        }
    }

    /// The names of the files in its archives.
    pub fn files(&self) -> Vec<String> {
        let more = (self.unlisted > 0).then(|| format!("and {} more", self.unlisted));
        self.files.iter().cloned().chain(more).collect()
    }

    pub fn add(&mut self, name: &str, mut bytes: impl Read + Seek) {
        let mut read = || {
            let is_zip = start(&mut bytes)?.starts_with(b"PK\x03\x04");
            bytes.rewind()?;
            if !is_zip {
                return self.unpack(name, &mut bytes, MAX_LAYERS);
            }
            let mut archive = zip::ZipArchive::new(&mut bytes)?;
            (0..archive.len()).try_for_each(|number| {
                let mut file = archive.by_index(number)?;
                let name = String::from_utf8_lossy(file.name_raw()).into_owned();
                self.member(&name, &mut file, MAX_LAYERS - 1)
            })
        };
        if let Err(error) = read() {
            self.unscanned.get_or_insert(format!(
                "{} could not be read to its end: {error}",
                text::clip(name, MAX_NAME)
            ));
        }
    }

    fn member(&mut self, name: &str, bytes: &mut dyn Read, layers: u8) -> io::Result<()> {
        let name = text::clip(name, MAX_NAME);
        if self.files.len() < MAX_LISTED {
            self.files.extend((!name.ends_with('/')).then(|| name.to_string()));
        } else {
            self.unlisted += 1;
        }
        self.unpack(&name, bytes, layers)
    }

    fn unpack(&mut self, name: &str, bytes: &mut dyn Read, layers: u8) -> io::Result<()> {
        let start = start(bytes)?;
        let bytes = &mut start.as_slice().chain(bytes);
        self.spend(TAR_BLOCK)?;
        if layers > 0 && start.starts_with(b"\x1f\x8b\x08") {
            self.unpack(name, &mut MultiGzDecoder::new(bytes), layers - 1)
        } else if layers > 0 && start.get(257..262) == Some(b"ustar") {
            self.tar(bytes, layers - 1)
        } else {
            self.plain(name, bytes)
        }
    }

    /// The crate would keep a long name in memory however long it is, so entries are taken as they come.
    fn tar(&mut self, bytes: &mut dyn Read, layers: u8) -> io::Result<()> {
        let (mut archive, mut long_name) = (tar::Archive::new(bytes), None);
        for entry in archive.entries()?.raw(true) {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            if kind.is_gnu_longname() || kind.is_pax_local_extensions() || kind.is_pax_global_extensions() {
                let mut head = Vec::new();
                self.spend(entry.size())?;
                (&mut entry).take(MAX_HEAD).read_to_end(&mut head)?;
                let head = String::from_utf8_lossy(&head);
                let path = head.lines().find_map(|line| Some(line.split_once(" path=")?.1));
                long_name =
                    path.or(kind.is_gnu_longname().then(|| head.trim_end_matches('\0'))).map(str::to_owned);
                continue;
            }
            let name =
                long_name.take().unwrap_or_else(|| String::from_utf8_lossy(&entry.path_bytes()).into_owned());
            self.member(&name, &mut entry, layers)?;
        }
        // Whatever follows the archive's end leaves too.
        self.plain("what follows an archive", archive.into_inner())
    }

    fn plain(&mut self, name: &str, bytes: &mut dyn Read) -> io::Result<()> {
        let (mut window, mut piece) = (Window::default(), Vec::new());
        loop {
            piece.clear();
            match bytes.take(PIECE).read_to_end(&mut piece)? {
                0 => return Ok(()),
                count => self.spend(count as u64)?,
            }
            let room = MAX_LISTED.saturating_sub(self.secrets.len());
            self.secrets.extend(
                window.scan(&piece, self.scan).iter().take(room).map(|(rule, _)| format!("{rule} in {name}")),
            );
        }
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        let over = || io::Error::other(format!("it unpacks to more than {} GiB", MAX_UNPACKED >> 30));
        self.left = self.left.checked_sub(bytes).ok_or_else(over)?;
        Ok(())
    }
}

/// Enough to tell what kind of file it is.
fn start(bytes: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(TAR_BLOCK).read_to_end(&mut start).map(|_| start)
}
