//! The four lists that a server offers, and reading one to its end.

use std::collections::HashSet;

use super::wire::{Frame, Id};
use crate::core::util::json::{Json, Kind, MAX_BYTES};

const MAX_PAGES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];
    /// One for each notice of change.
    pub const CHANGING: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The capability by which a server says that it has this list.
    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    /// The member of a page that holds its entries.
    pub fn member(self) -> &'static str {
        if self == Self::Templates { "resourceTemplates" } else { self.capability() }
    }

    /// The member of an entry that identifies it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    /// The key by which a listen asks for its changes.
    pub fn filter(self) -> &'static str {
        match self {
            Self::Tools => "toolsListChanged",
            Self::Prompts => "promptsListChanged",
            Self::Resources | Self::Templates => "resourcesListChanged",
        }
    }

    pub fn change_notice(self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources | Self::Templates => "notifications/resources/list_changed",
        }
    }
}

/// One value for each list.
#[derive(Debug, Default)]
pub struct PerList<T>([T; 4]);

impl<T> std::ops::Index<List> for PerList<T> {
    type Output = T;

    fn index(&self, list: List) -> &T {
        match (list, &self.0) {
            (List::Tools, [value, ..]) | (List::Prompts, [_, value, ..]) => value,
            (List::Resources, [.., value, _]) | (List::Templates, [.., value]) => value,
        }
    }
}

impl<T> std::ops::IndexMut<List> for PerList<T> {
    fn index_mut(&mut self, list: List) -> &mut T {
        match (list, &mut self.0) {
            (List::Tools, [value, ..]) | (List::Prompts, [_, value, ..]) => value,
            (List::Resources, [.., value, _]) | (List::Templates, [.., value]) => value,
        }
    }
}

/// A list being read page by page.
#[derive(Debug)]
pub struct Pages {
    list: List,
    pages: Vec<Json>,
    cursors: HashSet<String>,
    bytes: usize,
}

pub enum Turn {
    /// Ask for another page with these params.
    More(String),
    Done,
    /// The list does not end, for this reason. What was read so far stands.
    Endless(&'static str),
}

impl Pages {
    pub fn new(list: List) -> Self {
        Self { list, pages: Vec::new(), cursors: HashSet::new(), bytes: 0 }
    }

    pub fn request(&self, id: &Id, params: &str) -> Frame {
        Frame::own(Some(id), self.list.method(), params)
    }

    pub fn add(&mut self, page: Json) -> Turn {
        self.bytes += page.raw().len();
        if self.bytes > MAX_BYTES {
            return Turn::Endless("is larger than the limit of 64 MiB");
        }
        // Only an absent or null cursor ends a list: the empty string is a real one.
        let cursor = page.node().get("nextCursor").filter(|cursor| cursor.kind() != Kind::Null);
        let params = cursor.map(|cursor| format!(r#"{{"cursor":{}}}"#, cursor.raw()));
        self.pages.push(page);
        match params {
            None => Turn::Done,
            Some(_) if self.pages.len() == MAX_PAGES => Turn::Endless("has more than 1000 pages"),
            Some(params) if !self.cursors.insert(params.clone()) => Turn::Endless("repeats a cursor"),
            Some(params) => Turn::More(params),
        }
    }

    /// For how many milliseconds every page may be kept.
    pub fn time_to_live(&self) -> u64 {
        let hints = self.pages.iter().map(|page| page.node().get("ttlMs").and_then(|ttl| ttl.as_number()));
        hints.min().flatten().unwrap_or(0)
    }

    pub fn first_page(&self) -> Option<&Json> {
        self.pages.first()
    }

    /// Each entry under its key. One without a key, or with an earlier one's, is left out.
    pub fn entries(&self) -> Vec<(String, Json)> {
        let arrays = self.pages.iter().filter_map(|page| page.node().get(self.list.member()));
        let mut seen = HashSet::new();
        let keyed = arrays.flat_map(|array| array.items()).filter_map(|entry| {
            let key = entry.get_text(self.list.key())?;
            seen.insert(key.clone()).then(|| (key.into_owned(), entry.to_json()))
        });
        keyed.collect()
    }
}
