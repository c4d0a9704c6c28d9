//! One piece of an Agent Wall pattern, as a regular expression or as a path glob.
//!
//! There a piece with no wildcard is a substring, and `*` may cross `/`.

use unicode_normalization::UnicodeNormalization as _;

/// The pieces between the pipes.
pub fn pieces(pattern: &str) -> impl Iterator<Item = String> {
    pattern.split('|').map(str::trim).filter(|piece| !piece.is_empty()).map(|piece| piece.nfc().collect())
}

/// How a piece is read as text.
#[derive(Clone, Copy)]
pub struct Reading {
    /// In a deny, a line break must not end a wildcard; in an allow, it must.
    pub across_lines: bool,
    pub is_command: bool,
}

/// Expressions of which a matching text fits one.
pub fn regexes(piece: &str, reading: Reading) -> Vec<String> {
    let flags = if reading.across_lines { "(?s)" } else { "" };
    let plain = match piece.strip_prefix('*') {
        // `*nc *` means the program, which `rsync x` does not run.
        Some(rest) if reading.is_command && starts_with_program(rest) => {
            format!(r"^(?:.*[^\w-])?{}$", wildcards(rest, false))
        }
        _ if piece.contains(['*', '?']) => format!("^{}$", wildcards(piece, false)),
        _ => format!("^.*{}.*$", regex::escape(piece)),
    };
    let as_glob = (piece.contains(['[', '{']) && fast_glob::validate(piece).is_ok())
        .then(|| format!("^{}$", wildcards(piece, true)));
    [plain].into_iter().chain(as_glob).map(|regex| format!("{flags}{regex}")).collect()
}

fn starts_with_program(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(word, _)| !word.is_empty() && word.chars().all(char::is_alphanumeric))
}

/// With `groups`, `[a-z]` and `{a,b}` are glob syntax; without, they are text.
fn wildcards(piece: &str, groups: bool) -> String {
    let (mut regex, mut depth, mut rest) = (String::new(), 0_usize, piece);
    while let Some(c) = rest.chars().next() {
        let class = rest.strip_prefix('[').filter(|_| groups).and_then(|rest| rest.split_once(']'));
        let (part, length) = match (c, class) {
            _ if rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
            (_, Some((members, _))) => (class_of(members), members.len() + 2),
            ('*', _) => (".*".to_owned(), 1),
            ('?', _) => (".".to_owned(), 1),
            ('{', _) if groups => {
                depth += 1;
                ("(?:".to_owned(), 1)
            }
            (',', _) if depth > 0 => ("|".to_owned(), 1),
            ('}', _) if depth > 0 => {
                depth -= 1;
                (")".to_owned(), 1)
            }
            _ => (regex::escape(c.encode_utf8(&mut [0; 4])), c.len_utf8()),
        };
        regex.push_str(&part);
        rest = rest.get(length..).unwrap_or_default();
    }
    regex
}

fn class_of(members: &str) -> String {
    let (negation, members) = members.strip_prefix(['!', '^']).map_or(("", members), |rest| ("^", rest));
    format!("[{negation}{}]", regex::escape(members).replace(r"\-", "-"))
}

/// The piece as a pattern over resolved paths. None if it is about URLs.
pub fn path_glob(piece: &str) -> Option<String> {
    if piece.contains("://") && !piece.starts_with("file://") {
        return None;
    }
    let piece = piece.trim_start_matches("file://").replace('\\', "/");
    let is_anchored = piece.starts_with("~/") || piece.starts_with("./");
    let has_wildcard = piece.contains(['*', '?', '{']);
    let glob = if has_wildcard {
        let (folders, name) = piece.rsplit_once('/').unwrap_or(("", &piece));
        match name {
            _ if piece.starts_with("*/") => format!("*{piece}"),
            _ if piece.starts_with('*') && !piece.starts_with("**/") => format!("**/{piece}"),
            _ if name.starts_with('*') && !folders.is_empty() => format!("{folders}/**/{name}"),
            _ => piece.clone(),
        }
    } else if is_anchored || piece.starts_with('/') {
        piece.clone()
    } else {
        format!("**/*{piece}{}", if piece.ends_with('/') { "" } else { "*" })
    };
    // A last `*` runs on into the folders beneath, and `dir/*` takes in the listing of `dir`.
    let glob = glob
        .strip_suffix("/**/*")
        .or(glob.strip_suffix("/*"))
        .map_or_else(|| glob.clone(), |folder| format!("{folder}/**"));
    Some(if glob.ends_with('*') { format!("{glob}/**") } else { glob })
}
