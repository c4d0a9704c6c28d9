//! What would change, for a person to agree to.

use std::collections::BTreeSet;
use std::io;

use crate::commands::Ui;
use crate::commands::policy::show_change;
use crate::core::config::LayerKind;
use crate::core::config::packs::{Lock, Store};
use crate::core::model::Digest;
use crate::core::util::text::{count, one_line};
use crate::packs::{Candidate, Unpacked};

pub fn show(ui: &mut Ui, store: &Store, old: Option<&Lock>, new: &Candidate) -> io::Result<()> {
    let (lock, pack) = (&new.lock, &new.unpacked.pack);
    let instead = old.map(|old| format!(", in place of {}", old.version)).unwrap_or_default();
    let mut fields = vec![("pack", format!("{} {}{instead}", lock.name, lock.version))];
    fields.extend(pack.manifest.description.clone().map(|words| ("about", words)));
    fields.extend([
        ("source", lock.source.clone()),
        ("author", author(lock)),
        ("digest", lock.digest.to_string()),
    ]);
    let approvers = pack.rules.iter().map(|compiled| compiled.rules.approvers()).find(|it| !it.is_empty());
    fields.extend(approvers.map(|names| ("approvers", format!("{names}, who can answer your holds"))));
    fields.push(("probes", count(pack.probes.len(), "probe")));
    let when = if store.kind == LayerKind::Machine { ", but only when root runs an agent" } else { "" };
    fields.extend(lock.auto_update.then(|| ("updates", format!("taken unasked{when}"))));
    ui.fields(fields.into_iter().map(|(label, text)| (label, one_line(&text).into_owned())))?;
    let before = old.and_then(|old| Unpacked::locked(store, old).ok());
    let (were, are) =
        (before.as_ref().map(Unpacked::rule_files).unwrap_or_default(), new.unpacked.rule_files());
    let paths: BTreeSet<_> = were.iter().chain(&are).map(|file| &file.path).collect();
    for path in &paths {
        let [old, new] = [&were, &are].map(|files| files.iter().find(|file| file.path == **path));
        show_change(ui, old, new)?;
    }
    let changes = before.iter().flat_map(|before| new.unpacked.contents.changes(&before.contents));
    let mut others = changes.filter(|(name, _)| paths.iter().all(|path| path.as_os_str() != *name));
    others.try_for_each(|(name, how)| ui.line(format_args!("{how}: {}", one_line(name))))
}

pub fn author(lock: &Lock) -> String {
    match &lock.author {
        Some((name, key)) => format!("{name}, key {}", Digest::of(key).short()),
        None if lock.is_starter() => "built into Lodestar".to_owned(),
        None => "nobody has signed it".to_owned(),
    }
}
