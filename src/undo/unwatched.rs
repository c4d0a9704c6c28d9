//! Only Linux has a watcher. Elsewhere every snapshot walks the tree.

use std::path::PathBuf;

use super::{Tree, Watching};

pub enum Answer {}

impl Answer {
    pub fn ask(_: &Tree) -> Option<Self> {
        None
    }

    pub fn changed(&self, _: &Tree) -> Vec<PathBuf> {
        match *self {}
    }

    pub fn settle(self, _: impl Iterator<Item = PathBuf>) -> Option<Settled> {
        None
    }
}

pub enum Settled {}

impl Settled {
    pub fn calm(self) -> Option<Calm> {
        None
    }
}

pub enum Calm {}

impl Calm {
    pub fn holds(&self) -> bool {
        match *self {}
    }
}

pub fn start(_: &Tree, _: Watching) {}

pub fn watch() -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
