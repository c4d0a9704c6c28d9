//! The patch format of Codex and OpenCode, read as far as it names files.

const ADD: &str = "*** Add File:";
const HEADERS: [&str; 4] = [ADD, "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Every file that a patch adds, changes, deletes or moves. The clients accept an indented header,
/// so a line that only looks like one counts too.
pub fn files(patch: &str) -> Vec<&str> {
    headers(patch).map(|(_, file)| file).collect()
}

pub fn only_adds(patch: &str) -> bool {
    headers(patch).all(|(header, _)| header == ADD)
}

fn headers(patch: &str) -> impl Iterator<Item = (&str, &str)> {
    patch.lines().filter_map(|line| {
        HEADERS.into_iter().find_map(|header| Some((header, line.trim_start().strip_prefix(header)?.trim())))
    })
}
