//! The two ends of a list that may be too long to keep.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::ser::SerializeStruct as _;

/// Keeps the items with the lowest and highest sequence numbers, in whatever order they are added.
#[derive(Debug)]
pub struct Excerpt<T> {
    each_end: usize,
    first: BTreeMap<u64, T>,
    last: BTreeMap<u64, T>,
    omitted: u64,
}

impl<T> Excerpt<T> {
    pub fn new(each_end: usize) -> Self {
        Self { each_end, first: BTreeMap::new(), last: BTreeMap::new(), omitted: 0 }
    }

    pub fn add(&mut self, seq: u64, item: T) {
        self.first.insert(seq, item);
        if self.first.len() > self.each_end {
            self.last.extend(self.first.pop_last());
        }
        if self.last.len() > self.each_end {
            self.last.pop_first();
            self.omitted += 1;
        }
    }

    pub fn first(&self) -> impl Iterator<Item = &T> {
        self.first.values()
    }

    /// How many were left out between the two ends.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    pub fn last(&self) -> impl Iterator<Item = &T> {
        self.last.values()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.first().chain(self.last())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.first.values_mut().chain(self.last.values_mut())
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
