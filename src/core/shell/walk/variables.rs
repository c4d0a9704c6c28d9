//! The variables that a script has set, with a journal so that a subshell costs only its changes.

use std::collections::HashMap;
use std::rc::Rc;

use crate::core::shell::syntax::HOLE;

/// A plain variable is an array of one.
type Values = Rc<[String]>;

#[derive(Default)]
pub struct Variables {
    values: HashMap<Rc<str>, Values>,
    journal: Vec<(Rc<str>, Option<Values>)>,
}

#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Variables {
    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.values.get(name).map(|values| &**values)
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        let name = Rc::<str>::from(name);
        let old = self.values.insert(Rc::clone(&name), values.into());
        self.journal.push((name, old));
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        for (name, old) in self.journal.drain(mark.0..).rev() {
            match old {
                Some(old) => self.values.insert(name, old),
                None => self.values.remove(&name),
            };
        }
    }

    /// Forgets values that replaced others since `mark`, as there is no telling which one holds.
    pub fn blur(&mut self, mark: Mark) {
        for (name, old) in self.journal.iter().skip(mark.0) {
            if let (Some(old), Some(new)) = (old, self.values.get_mut(name))
                && old != new
            {
                *new = Rc::new([HOLE.to_string()]);
            }
        }
    }
}
