//! A user's scanner: their key for masks, and the secrets that their servers are given.

use std::path::Path;

use super::{MaskKey, ScanConfig, Scanner};
use crate::core::home::Home;
use crate::core::util::files::{self, At as _, FileError};

impl Scanner {
    /// The shipped rules alone, for text that a person reads and no agent writes back.
    pub fn shipped() -> Self {
        Self::new(ScanConfig::default(), MaskKey::new(rand::random))
    }

    /// `variables` are those that the config gives to servers. Lodestar's own environment counts
    /// too, since a wrapped server and an agent's shell inherit it.
    pub fn for_user<'a>(
        home: &Home,
        config: ScanConfig,
        variables: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Self {
        let path = home.mask_key();
        let mut scanner = Self::new(config, MaskKey::stored(move || stored_key(&path)));
        scanner.issued = Some(home.issued_tokens());
        for (name, value) in variables {
            let mut references =
                value.split("${").skip(1).filter_map(|rest| rest.split([':', '}']).next()).peekable();
            if references.peek().is_none() {
                scanner.learn_variable(name, value);
            }
            references
                .filter_map(|own| std::env::var(own).ok())
                .for_each(|value| scanner.learn_variable(name, &value));
        }
        for (name, value) in std::env::vars_os() {
            scanner.learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        scanner
    }

    /// Why the user's key for masks could not be had, if it could not.
    pub fn key_fault(&self) -> Option<&FileError> {
        self.key.fault()
    }
}

/// The key at `path`, made first if there is none; of several processes racing, one wins.
fn stored_key(path: &Path) -> Result<[u8; 32], FileError> {
    if !path.exists() {
        let made = files::create_new(path, &rand::random::<[u8; 32]>());
        made.or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    }
    let damaged = |_| std::io::Error::other("it is damaged; delete it, and a new one is made");
    files::read_bare(path)?.try_into().map_err(damaged).at("read", path)
}
