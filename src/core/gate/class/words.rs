//! The lists in `words.txt`.

use crate::core::util::pattern::stars;

/// The lines under one heading.
#[derive(Clone, Copy)]
pub struct Section(&'static str);

impl Section {
    /// The first whose heading is `name`, or lists it. One that is not there has empty lists.
    pub fn of(name: &str) -> Self {
        let sections = include_str!("words.txt").split("\n[").filter_map(|section| section.split_once("]\n"));
        let mut named =
            sections.filter(|(names, _)| *names == name || names.split(' ').any(|own| own == name));
        Self(named.next().map_or("", |(_, lines)| lines))
    }

    /// Whether it has such a list, even an empty one.
    pub fn gives(self, list: &str) -> bool {
        self.0.lines().any(|line| line.split(' ').next() == Some(list))
    }

    pub fn words(self, list: &str) -> impl Iterator<Item = &'static str> {
        let lines = self.0.lines().filter_map(|line| line.split_once(' '));
        lines.filter(move |(name, _)| *name == list).flat_map(|(_, words)| words.split(' '))
    }

    pub fn has(self, list: &str, word: &str) -> bool {
        self.words(list).any(|listed| stars(listed, word))
    }
}
