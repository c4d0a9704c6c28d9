//! The text that a file would have after a built-in tool's write, edit or patch.
//!
//! Where a replacement fits nowhere, clients guess, each in its own way. So only one that fits exactly, and
//! in just one way, has a result here.

use crate::core::shell::patch;
use crate::core::util::json::{Kind, Node};

/// Any other argument may change what a tool does.
const UNDERSTOOD: [&str; 7] =
    ["path", "content", "old_content", "replace_all", "instruction", "command", "edits"];
/// JavaScript's `replace` may take these for parts of the match.
const SUBSTITUTIONS: [&str; 4] = ["$$", "$&", "$`", "$'"];

const INEXACT: &str = "the text to replace is not in the file exactly, and just once";

/// `file` is as the call names it, and has the text `old` now. An error says why the result cannot be known.
pub fn revise(tool: &str, arguments: Node, file: &str, old: &str) -> Result<String, &'static str> {
    if !matches!(tool, "builtin.write" | "builtin.edit")
        || !arguments.members().all(|(key, _)| UNDERSTOOD.iter().any(|known| key.is(known)))
    {
        return Err("only a plain write, edit or patch shows its result beforehand");
    }
    let (content, edits) = (arguments.get_text("content"), arguments.get("edits"));
    match (content, arguments.get_text("old_content"), edits) {
        (None, None, Some(edits)) if edits.kind() == Kind::Array => {
            edits.items().try_fold(old.to_owned(), |text, edit| {
                let (from, to) =
                    edit.get_text("old_string").zip(edit.get_text("new_string")).ok_or(INEXACT)?;
                replace(&text, &from, &to, edit)
            })
        }
        (Some(to), Some(from), None) => replace(old, &from, &to, arguments),
        (Some(text), None, None) if !patch::files(&text).is_empty() => patched(&text, file, old),
        (Some(text), None, None) if tool == "builtin.write" => Ok(text.into_owned()),
        _ => Err("it does not say what the file would hold"),
    }
}

fn replace(text: &str, from: &str, to: &str, edit: Node) -> Result<String, &'static str> {
    let is_for_all = edit.get("replace_all").and_then(Node::as_bool) == Some(true);
    if from.is_empty() {
        return text.is_empty().then(|| to.to_owned()).ok_or(INEXACT);
    }
    let first = text.find(from).ok_or(INEXACT)?;
    // Some clients change the ends of lines before they look.
    if (!is_for_all && text.rfind(from) != Some(first)) || text.contains('\r') {
        return Err(INEXACT);
    }
    if SUBSTITUTIONS.iter().any(|mark| to.contains(mark)) {
        return Err("clients differ on what a `$` before a mark stands for; write the whole file");
    }
    Ok(text.replace(from, to))
}

fn patched(text: &str, file: &str, old: &str) -> Result<String, &'static str> {
    const UNUSUAL: &str = "the patch does more than add the file, or update it once";
    let is_header = |line: &&str| !patch::files(line).is_empty();
    let body =
        text.trim().strip_prefix("*** Begin Patch\n").and_then(|rest| rest.strip_suffix("*** End Patch"));
    let mut lines = body.filter(|_| !text.contains('\r') && !old.contains('\r')).ok_or(UNUSUAL)?.lines();
    let header = lines.find(|line| patch::files(line) == [file]).ok_or(UNUSUAL)?;
    let own: Vec<_> = lines.clone().take_while(|line| !is_header(line)).collect();
    let next = lines.find(is_header).unwrap_or_default();
    if next.contains("*** Move to:") || (!next.is_empty() && !next.starts_with("***")) {
        return Err(UNUSUAL);
    }
    if header.starts_with("*** Add File:") {
        return own
            .iter()
            .map(|line| Some(format!("{}\n", line.strip_prefix('+')?)))
            .collect::<Option<_>>()
            .ok_or(UNUSUAL);
    }
    if !header.starts_with("*** Update File:") {
        return Err(UNUSUAL);
    }
    let old: Vec<_> = old.lines().collect();
    let (mut new, mut done) = (Vec::new(), 0);
    for hunk in own.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty()) {
        let (mut from, mut to) = (Vec::new(), Vec::new());
        for line in hunk {
            match line.split_at_checked(line.len().min(1)).ok_or(UNUSUAL)? {
                (" " | "", kept) => [&mut from, &mut to].into_iter().for_each(|it| it.push(kept)),
                ("-", gone) => from.push(gone),
                ("+", added) => to.push(added),
                _ => return Err(UNUSUAL),
            }
        }
        // Near misses count too: a client that looks further on, after an `@@` line, would settle for one.
        let is_at = |at: &usize, same: fn(&str, &str) -> bool| {
            old.get(*at..at + from.len()).is_some_and(|own| own.iter().zip(&from).all(|(a, b)| same(a, b)))
        };
        let mut places = (0..old.len()).filter(|at| is_at(at, |a, b| a.trim() == b.trim()));
        let at = match (from.is_empty(), places.next(), places.next()) {
            (true, ..) => old.len(),
            (false, Some(at), None) if at >= done && is_at(&at, |a, b| a == b) => at,
            _ => return Err("a hunk's lines are not in the file exactly, and just once; give more of them"),
        };
        new.extend(old.get(done..at).unwrap_or_default().iter().copied().chain(to));
        done = at + from.len();
    }
    new.extend(old.get(done..).unwrap_or_default());
    Ok(new.iter().flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt as _, SeedableRng as _};
    use serde_json::{Value, json};

    use super::*;
    use crate::core::util::json::Json;

    fn edited(old: &str, arguments: Value) -> Option<String> {
        revise("builtin.edit", Json::of(&arguments).unwrap().node(), "f", old).ok()
    }

    fn with_patch(old: &str, body: &str) -> Option<String> {
        edited(old, json!({"content": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
    }

    #[test]
    fn only_a_replacement_that_fits_in_one_way_has_a_result() {
        let edit = |from, to| edited("a b a", json!({"old_content": from, "content": to}));
        assert_eq!(edit("b", "$HOME").unwrap(), "a $HOME a");
        assert_eq!(
            [edit("a", "c"), edit("B", "c"), edit("", "c"), edit("b", "$&")],
            [None, None, None, None]
        );
        assert_eq!(
            edited("a b a", json!({"old_content": "a", "content": "c", "replace_all": true})).unwrap(),
            "c b c"
        );
        assert_eq!(edited("a", json!({"content": "b", "insert_line": 1})), None);
        assert_eq!(edited("a", json!({"content": "b"})), None);
    }

    #[test]
    fn a_patch_that_moves_deletes_or_is_ambiguous_has_none() {
        assert_eq!(with_patch("", "*** Add File: g\n+1\n*** Add File: f\n+2").unwrap(), "2\n");
        for body in [
            "*** Delete File: f",
            "*** Update File: f\n*** Move to: g\n@@\n-b\n+c",
            "*** Update File: g\n*** Move to: f\n@@\n-b\n+c",
            "*** Update File: f\n@@ b\n-a\n+c",
            "*** Update File: f\n@@\n- b\n+c",
            "*** Update File: f\n@@\n-b\n+c\né",
        ] {
            assert_eq!(with_patch("a\nb\n a\n", body), None, "{body}");
        }
    }

    #[test]
    fn a_patch_gives_the_text_that_it_was_made_from() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let (mut old, mut new, mut body) =
                (String::new(), String::new(), "*** Update File: f".to_owned());
            for number in 0..random.random_range(1..12) {
                let (line, added) = (format!("line {number}\n"), format!("new {number}\n"));
                old += &line;
                match random.random_range(0..3) {
                    0 => new += &line,
                    1 => body += &format!("\n@@\n-{}", line.trim()),
                    _ => {
                        body += &format!("\n@@\n {line}+{}", added.trim());
                        new += &(line + &added);
                    }
                }
            }
            assert_eq!(with_patch(&old, &body), Some(new), "{body}");
        }
    }
}
