//! A shell's start-up files, without the credentials that they export. A command can read them, and a login
//! shell would set again what its environment has been spared.

use super::variables::{harmless_part, is_withheld};

/// It takes the place of a name, so that the line around it still parses.
const WITHHELD: &str = "LODESTAR_WITHHELD";
/// A shorter value is taken for a word of the script's own.
const SHORTEST: usize = 7;

/// `text`, less each credential that is written out after `NAME=` or fish's `set -x NAME`, also in a comment.
pub fn without_logins(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let sign = if line.trim_start_matches([' ', '\t', '#']).starts_with("set -") { ' ' } else { '=' };
        let mut rest = line;
        while let Some((before, after)) = rest.split_once(sign) {
            let (lead, name) = before.split_at(before.trim_end_matches(is_in_name).len());
            let is_constant = !name.contains(char::is_lowercase) || name.starts_with("npm_config_");
            let found = literal(after)
                .filter(|(value, _)| is_constant && value.len() >= SHORTEST && is_withheld(name, value));
            rest = found.map_or(after, |(_, rest)| rest);
            let part = found.and_then(|(value, _)| harmless_part(name, value));
            shown += &match (found, part.as_deref().and_then(|part| shlex::try_quote(part).ok())) {
                (None, _) => format!("{before}{sign}"),
                (_, Some(part)) => format!("{before}{sign}{part}"),
                (_, None) => format!("{lead}{WITHHELD}{sign}1"),
            };
        }
        shown += rest;
    }
    shown
}

/// The files that it reads in turn, from the home folder or the root.
pub fn sourced(text: &str) -> impl Iterator<Item = String> {
    let words = || text.split([' ', '\t', '\r', '\n', ';']).filter(|word| !word.is_empty());
    let named = words().zip(words().skip(1)).filter(|(verb, _)| matches!(*verb, "." | "source"));
    let paths =
        named.map(|(_, path)| path.replace(['"', '\''], "").replace("${HOME}", "~").replace("$HOME", "~"));
    paths.filter(|path| path.starts_with(['~', '/']))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The value that starts `text`, and what follows it. `None` for one that is computed.
fn literal(text: &str) -> Option<(&str, &str)> {
    let ends = |c: char| c.is_whitespace() || ";&|)".contains(c);
    let (value, rest) = match text.chars().next()? {
        '\'' => {
            return text.get(1..)?.split_once('\'').filter(|(_, rest)| rest.chars().next().is_none_or(ends));
        }
        '"' => text.get(1..)?.split_once('"').filter(|(_, rest)| rest.chars().next().is_none_or(ends))?,
        _ => Some(text.split_at(text.find(ends).unwrap_or(text.len())))
            .filter(|(value, _)| !value.contains(['"', '\'', '(', '{', '}', '~']))?,
    };
    (!value.contains(['$', '`', '\\'])).then_some((value, rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_credential_goes_and_the_line_around_it_stays() {
        for (text, shown) in [
            ("export GITHUB_TOKEN=made-up\r\n", "export LODESTAR_WITHHELD=1\r\n"),
            (
                "[ -n x ] && export A=b API_KEY='made $up'; ls",
                "[ -n x ] && export A=b LODESTAR_WITHHELD=1; ls",
            ),
            ("#NPM_TOKEN=\"made-up\"", "#LODESTAR_WITHHELD=1"),
            ("set -gx OPENAI_API_KEY made-up\n", "set -gx LODESTAR_WITHHELD 1\n"),
            ("DATABASE_URL=postgres://me:made-up@db/test", "DATABASE_URL=postgres://db/test"),
        ] {
            assert_eq!(without_logins(text), shown);
        }
        let same = "export GH_TOKEN=$(pass gh) AUTH_MODE=oidc TLS_KEY=~/a.pem\nlocal token=word\nset -e\nKEYS=(a b)\n";
        assert_eq!(without_logins(same), same);
    }

    #[test]
    fn the_files_that_it_reads_are_found() {
        let text = "[ -f ~/.secrets ] && . ~/.secrets; source \"$HOME/.env\"\r\n. ./here\nsource $X/y";
        assert_eq!(sourced(text).collect::<Vec<_>>(), ["~/.secrets", "~/.env"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_text_that_names_no_credential_is_unchanged(text in "[A-C=\"' ;$#\\\\\n(é-]{0,40}") {
            prop_assert_eq!(without_logins(&text), text);
        }
    }
}
