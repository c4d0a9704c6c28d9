//! The git work trees that a call reaches into, other than the project.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Manner, Places, Touch};
use crate::core::util::repository;

impl Places {
    /// Each such tree as if it were the project, with the touches that lie in it. A link counts both where
    /// it is and where it leads.
    pub fn other_trees(&self, touches: &[Touch]) -> Vec<(Self, Vec<Touch>)> {
        let mut trees = BTreeMap::<&Path, Vec<Touch>>::new();
        for touch in touches {
            let link = Some(&touch.named).filter(|named| **named != touch.real);
            for path in link.into_iter().chain([&touch.real]) {
                // Taking a whole checkout away changes the folder that holds it.
                let from = path.parent().filter(|_| touch.manner == Manner::Removes).unwrap_or(path);
                if let Some(tree) = repository::tree_around(from).filter(|tree| *tree != self.project) {
                    let alone = Touch { named: path.clone(), real: path.clone(), ..*touch };
                    trees.entry(tree).or_default().push(alone);
                }
            }
        }
        let rooted = |tree: &Path| Self { user_home: self.user_home.clone(), project: tree.to_owned() };
        trees.into_iter().map(|(tree, touches)| (rooted(tree), touches)).collect()
    }
}
