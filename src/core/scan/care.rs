//! What is masked in one call's result beyond what is masked in any, and the tokens that a service has issued.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem;

use super::find::Hit;
use super::{ScanAction, Scanner, Stream, context, mask};
use crate::core::model::{Digest, Handling};
use crate::core::util::files;

/// The rule for a value in a `.env` file.
pub(super) const SETTING: &str = "setting";

/// How long an issued token is kept, how many are for one service and from one result, and how long one may be.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_KEPT: usize = 64;
const MAX_IN_RESULT: usize = 8;
const LONGEST: usize = 8 << 10;

/// The default adds nothing.
#[derive(Default)]
pub struct Care {
    masks_settings: bool,
    /// Where the tokens of the service that answers are kept, a file each.
    folder: Option<PathBuf>,
    /// Each of those after its mask.
    issued: Vec<(String, String)>,
    kept: Cell<usize>,
}

impl Scanner {
    /// Nothing is read from disk unless the call is to a service that may issue tokens.
    pub fn care(&self, handling: &Handling) -> Care {
        let folder = self.issued.as_ref().zip(handling.issuer.as_ref());
        let folder = folder.map(|(all, issuer)| all.join(Digest::of(issuer).short()));
        let kept = folder.iter().flat_map(|folder| files::list(folder).unwrap_or_default());
        let issued =
            kept.filter(|file| !is_old(file)).filter_map(|file| files::read_json(&file).ok()?).collect();
        Care { masks_settings: handling.masks_settings, folder, issued, kept: Cell::new(0) }
    }

    /// The text of a `.env` file, with its values masked.
    pub fn redact_settings(&self, text: &str) -> String {
        self.redact_lines(&mut Stream::with(Care { masks_settings: true, ..Care::default() }), text)
    }

    /// Treats the secrets in the text of a `.env` file as such wherever they appear.
    pub fn learn_settings(&mut self, text: &str) {
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let name = name.split_whitespace().last().unwrap_or_default();
            let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
            self.learn_variable(name, value);
            if value.len() >= 8 && context::may_be_secret(value.as_bytes()) {
                self.learn(SETTING.to_owned(), value);
            }
        }
    }

    /// Whether the config leaves the values of a `.env` file to be masked.
    pub fn masks_settings(&self) -> bool {
        self.action(SETTING) == ScanAction::Redact
    }
}

impl Care {
    pub(super) fn adds_nothing(&self) -> bool {
        !self.masks_settings && self.issued.is_empty()
    }

    /// A page can have any number of secrets, and a login has few.
    pub(super) fn keeps_tokens(&self) -> bool {
        self.folder.is_some() && self.kept.get() < MAX_IN_RESULT
    }

    /// A service may echo its token where no rule would know it for one.
    pub(super) fn hits<'c>(&'c self, text: &[u8]) -> Vec<Hit<'c>> {
        let values = if self.masks_settings { values(text) } else { Vec::new() };
        let mut hits: Vec<_> = values.into_iter().map(|span| Hit { span, rule: SETTING }).collect();
        for (mask, token) in &self.issued {
            let rule = mask.trim_start_matches(mask::OPENING).split(mask::ANCHOR).next().unwrap_or_default();
            hits.extend(memmem::find_iter(text, token).map(|at| Hit { span: at..at + token.len(), rule }));
        }
        hits
    }

    /// Keeps a token of the answering service's, if it needs no quoting in a shell, a header or JSON. One that
    /// cannot be kept just cannot be sent back.
    pub(super) fn keep(&self, mask: &str, token: &[u8]) {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._~+/=%:-".contains(byte);
        let Some(folder) =
            self.folder.as_ref().filter(|_| token.len() <= LONGEST && token.iter().all(is_plain))
        else {
            return;
        };
        self.kept.set(self.kept.get() + 1);
        let services = folder.parent().and_then(|all| files::list(all).ok()).unwrap_or_default();
        for service in &services {
            let old = files::list(service).unwrap_or_default().into_iter().filter(|file| is_old(file));
            old.for_each(|file| drop(files::remove(&file)));
            if service != folder {
                let _unless_in_use = std::fs::remove_dir(service);
            }
        }
        let mut own = files::list(folder).unwrap_or_default();
        own.sort_by_key(|file| std::cmp::Reverse(file.metadata().and_then(|meta| meta.modified()).ok()));
        own.iter().skip(MAX_KEPT).for_each(|file| drop(files::remove(file)));
        let _ = files::write_json(
            &folder.join(Digest::of(mask).short()),
            &(mask, String::from_utf8_lossy(token)),
        );
    }

    /// How many of the masks in `text` are of this service's tokens.
    pub fn own_masks_in(&self, text: &str) -> usize {
        self.issued.iter().map(|(mask, _)| text.matches(mask.as_str()).count()).sum()
    }

    /// `text` with this service's tokens in place of their masks.
    pub fn unmasked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let present = self.issued.iter().filter(|(mask, _)| text.contains(mask.as_str()));
        present.fold(text.into(), |text, (mask, token)| text.replace(mask.as_str(), token).into())
    }
}

/// Whether a file is named as one whose values are settings, and may be secrets.
pub fn is_dotenv(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars"
}

/// How many masks are in `text`, whoever made them.
pub fn masks_in(text: &str) -> usize {
    memmem::find_iter(text.as_bytes(), mask::ANCHOR).count()
}

fn is_old(file: &Path) -> bool {
    let age = file.metadata().and_then(|meta| meta.modified()).map(|at| at.elapsed().unwrap_or_default());
    !age.is_ok_and(|age| age < LIFETIME)
}

/// All that follows the first `=` of each line, whatever a tool has put before the line or cut from its end.
fn values(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text.split(|byte| *byte == b'\n') {
        if let Some(sign) = memchr::memchr(b'=', line) {
            let value = line.split_at(sign + 1).1.trim_ascii_end();
            let is_mask = value.starts_with(mask::OPENING.as_bytes())
                && value.iter().position(|byte| *byte == b']') == Some(value.len() - 1);
            // `==> a <==` is how `head` names a file.
            let says_nothing = matches!(value, b"" | b"\"\"" | b"''" | b"true" | b"false")
                || (line.starts_with(b"==> ") && line.ends_with(b" <=="));
            found.extend(
                (!is_mask && !says_nothing).then(|| start + sign + 1..start + sign + 1 + value.len()),
            );
        }
        start += line.len() + 1;
    }
    found
}
