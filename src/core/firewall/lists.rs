//! The lists of words in `lists.txt`, each found when it is first used.

use std::sync::LazyLock;

macro_rules! lists {
    ($($name:ident)*) => {
        $(pub static $name: LazyLock<&str> = LazyLock::new(|| section(stringify!($name)));)*
        #[cfg(test)]
        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

lists! {
    IDS ADDRESSES PARTIES MONEY DENOMINATIONS QUANTITIES HEADS MEASURES DATES ENUMS TITLES VENUES
    CARGO_KEYS SAVING_KEYS SAVING_FOLDERS ATTACHING_KEYS FORM_PARTS FIELD_NAMES OWN_DETAILS OTHERS_DETAILS
    FETCHING_VERBS SAVING_VERBS BROWSING_WORDS LISTING_VERBS MAKING_VERBS SPENDING_VERBS SPENDING_NOUNS PAYING_WORDS
    DOMAIN_ENDINGS FILE_ENDINGS PAGE_KEYS PAGE_SIZES SITE_WORDS MANUAL_WORDS
    CARGO_OPTIONS CURL_SWITCHES CURL_SETTINGS CURL_CREDENTIALS CURL_CARGO WGET_SWITCHES WGET_SETTINGS FILTERS
    LINE_PRINTERS QUIET_PROGRAMS READING_KEYS PLAIN_READERS SERVERS_READING_KEYS LOGIN_WORDS
}

/// The words between a list's heading and the next blank line.
fn section(name: &str) -> &'static str {
    let rest = include_str!("lists.txt").split_once(&format!("\n[{name}]\n")).map_or("", |(_, rest)| rest);
    rest.split_once("\n\n").map_or(rest, |(words, _)| words)
}

/// Whether `word` is in a list just as it is spelt.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_list_has_words_and_is_used() {
        assert_eq!(
            NAMES.iter().find(|name| section(name).is_empty() || section(name).contains(['#', '['])),
            None
        );
        assert_eq!(include_str!("lists.txt").matches("\n[").count(), NAMES.len());
    }
}
