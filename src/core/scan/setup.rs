//! A user's scanner: their key for masks, and the secrets that their servers are given.

use std::path::Path;

use super::{MaskKey, ScanConfig, Scanner};
use crate::core::files;
use crate::core::home::Home;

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
        let mut scanner = Self::new(config, MaskKey::new(move || stored_key(&path)));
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
}

/// The key at `path`, made first if there is none; of several processes racing, one wins. If none
/// can be kept, secrets must be masked all the same, so this process uses a key of its own.
fn stored_key(path: &Path) -> [u8; 32] {
    let read = || std::fs::read(path).ok()?.try_into().ok();
    read().unwrap_or_else(|| {
        let fresh: [u8; 32] = rand::random();
        files::create_new(path, &fresh).map_or_else(|_| read().unwrap_or(fresh), |()| fresh)
    })
}
