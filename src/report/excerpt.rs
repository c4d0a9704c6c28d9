//! The two ends of a list that may be too long to keep.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::ser::SerializeStruct as _;

/// Keeps the items with the lowest and highest sequence numbers, in whatever order they are added.
#[derive(Clone, Debug)]
pub struct Excerpt<T> {
    each_end: usize,
    first: BTreeMap<u64, Box<T>>,
    last: BTreeMap<u64, Box<T>>,
    omitted: u64,
}

impl<T> Excerpt<T> {
    pub fn new(each_end: usize) -> Self {
        Self { each_end, first: BTreeMap::new(), last: BTreeMap::new(), omitted: 0 }
    }

    pub fn add(&mut self, seq: u64, item: T) {
        let is_late = self.first.len() == self.each_end
            && self.first.last_key_value().is_some_and(|(latest, _)| *latest < seq);
        if is_late { &mut self.last } else { &mut self.first }.insert(seq, Box::new(item));
        if self.first.len() > self.each_end {
            self.last.extend(self.first.pop_last());
        }
        if self.last.len() > self.each_end {
            self.last.pop_first();
            self.omitted += 1;
        }
    }

    /// Adds, after its own items, those of an excerpt that keeps as many.
    pub fn extend<U>(&mut self, other: &Excerpt<U>, item: impl Fn(&U) -> T) {
        other.first().for_each(|one| self.add(self.total(), item(one)));
        self.omitted += other.omitted;
        other.last().for_each(|one| self.add(self.total(), item(one)));
    }

    pub fn first(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.first.values().map(Box::as_ref)
    }

    /// How many were left out between the two ends.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    pub fn last(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.last.values().map(Box::as_ref)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.first().chain(self.last())
    }

    /// The newest first, as far back as there is no gap.
    pub fn latest(&self) -> impl Iterator<Item = &T> {
        self.iter().rev().take(if self.omitted > 0 { self.last.len() } else { usize::MAX })
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.first.values_mut().chain(self.last.values_mut()).map(Box::as_mut)
    }

    pub fn total(&self) -> u64 {
        (self.first.len() + self.last.len()) as u64 + self.omitted
    }
}

impl<T: Serialize> Serialize for Excerpt<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut excerpt = serializer.serialize_struct("Excerpt", 3)?;
        excerpt.serialize_field("total", &self.total())?;
        excerpt.serialize_field("omitted", &self.omitted)?;
        excerpt.serialize_field("items", &self.iter().collect::<Vec<_>>())?;
        excerpt.end()
    }
}
