//! The values that a request gives its server, wherever and however they are spelt.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::util::json::{Kind, Node};

/// Where servers differ on how to read a request, it has the values of every reading.
#[derive(Debug, Default, PartialEq)]
pub struct Fields {
    /// What is nested is under its outermost name.
    values: BTreeMap<String, BTreeSet<String>>,
    /// Whether the request may have others.
    pub is_partial: bool,
}

impl Fields {
    pub fn add(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        // A form spells a list or an object with brackets.
        let name = name.split(['[', ']']).find(|part| !part.is_empty()).unwrap_or_default();
        self.values.entry(name.to_owned()).or_default().extend(values);
    }

    pub fn add_members(&mut self, object: Node) {
        self.is_partial |= object.kind() != Kind::Object;
        for (name, value) in object.members() {
            self.add(&name.text().unwrap_or_default(), scalars(value));
        }
    }

    /// A query, or a form's body. Some servers take `;` for `&`.
    pub fn add_pairs(&mut self, text: &str) {
        for reading in [text, &text.replace(';', "&")] {
            for (name, value) in url::form_urlencoded::parse(reading.as_bytes()) {
                self.add(&name, [value.into_owned()]);
            }
        }
    }

    /// For a sentence: each value that it could have.
    pub fn get(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self.values.get(name)?.iter().map(String::as_str).collect();
        (!values.is_empty()).then(|| values.join(" or "))
    }

    /// Whether some name and value pass `test`, or might.
    pub fn may_have(&self, test: impl Fn(&str, &str) -> bool) -> bool {
        self.is_partial || self.values.iter().any(|(name, all)| all.iter().any(|value| test(name, value)))
    }
}

/// The strings, numbers and booleans in a value.
pub fn scalars(value: Node) -> Vec<String> {
    let mut all = Vec::new();
    value.for_each_leaf(&mut |leaf| {
        let spelt = || (leaf.value.kind() != Kind::Null).then(|| leaf.value.raw().to_owned());
        all.extend(leaf.value.text().map(Into::into).or_else(spelt));
    });
    all
}
