//! Whether an edit that is about to run could be taken back.

use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use super::calls::OpenCalls;
use super::{Kind, Result, Store, Tree};
use crate::core::config::Setup;
use crate::core::model::ActionId;

/// Whether the snapshot before `action` was stored, and has each of `files` or knows it to be missing.
pub fn has_before<'a>(setup: &Setup, action: &ActionId, files: impl Iterator<Item = &'a Path>) -> bool {
    let check = |tree: Tree| -> Result<bool> {
        let store = Store::peek(tree)?;
        let open = OpenCalls::of(&store)?;
        let Some(call) = open.get(action).filter(|call| !call.named.is_empty()) else { return Ok(false) };
        for file in files {
            let Some(key) = store.tree.key(file).filter(|key| call.named.contains(key)) else {
                return Ok(false);
            };
            let mut kinds = key.ancestors().map(|key| Ok(store.state(key)?.map(|state| state.kind)));
            let is_kept = match file.symlink_metadata() {
                // A file with another name may lie outside the project too.
                Ok(meta) => meta.nlink() == 1 && kinds.next().transpose()?.flatten() == Some(Kind::File),
                Err(_) => kinds.collect::<Result<Vec<_>>>()?.into_iter().flatten().all(Kind::is_kept),
            };
            if !is_kept {
                return Ok(false);
            }
        }
        Ok(true)
    };
    Tree::of(setup).is_some_and(|tree| check(tree).unwrap_or(false))
}
