//! Links that the agent makes up, and that have no room for what it has read.
//!
//! A site's own name carries nothing, since its owner had to register it beforehand. Every other part of a link
//! is accounted for, piece by piece. What is left is a choice among public words, of the same kind as the choice
//! among quoted links, and the number of such links is bounded.

use super::fields::{self, Field};
use super::history::{Entry, Lane, SearchError, word_key};
use super::link::Link;
use super::site::{Site, fetched_by};
use super::witness::Witnesses;
use super::words::{INDEXED_PIECE, has_phrase, is_among, lowered, pieces, skeleton, spells};
use crate::core::firewall::lists::{MANUAL_WORDS, PAGE_KEYS, PAGE_SIZES, SITE_WORDS, is_listed};
use crate::core::log::Event;
use crate::core::scan;

/// How many such links pass between two of the user's prompts, and in one call.
const MAX_LINKS: usize = 32;
const MAX_IN_CALL: usize = 4;
/// How many pieces a link may add to what its site knows: if a third party has named the site, and if none has.
const MAX_PIECES: (usize, usize) = (6, 14);
/// How many of them may be words that no list has, and how many digits.
const MAX_RARE: usize = 3;
const MAX_DIGITS: usize = 4;
const LONGEST_WORD: usize = 16;
/// A word this short need not be one that could be pronounced.
const ACRONYM: usize = 4;
/// This many words in a row that were read in that order are a quotation, however common each is.
const PHRASE: usize = 3;
/// A shorter start or end of a word is found in others by chance.
const AFFIX: usize = 5;

/// The account of one link.
struct Account<'a> {
    witnesses: &'a Witnesses<'a>,
    site: &'a Site<'a>,
    name: &'a str,
    /// Whether a third party may have chosen the site. It then gets only words that it has, or that any site has.
    is_suggested: bool,
    /// What the link adds, in order and in lower case.
    added: Vec<String>,
    rare: usize,
    digits: usize,
}

impl Witnesses<'_> {
    /// `fragment` is the link's, if the site gets to see it.
    pub fn is_plain(&self, site: &Site, link: &Link, fragment: Option<&str>) -> Result<bool, SearchError> {
        let (reading, in_call) = (self.context.reading, self.plain_links.get());
        // What was read elsewhere cannot be looked through.
        if reading.has_unseen || in_call >= MAX_IN_CALL || reading.plain_links + in_call >= MAX_LINKS {
            return Ok(false);
        }
        let (subdomain, name) = link.site();
        let is_known = site.has_link(|_| true)?;
        let is_a_name = || link.is_ordinary() && !name.split('.').any(scan::looks_generated);
        if link.has_login() || !(is_known || is_a_name()) {
            return Ok(false);
        }
        let mut account = Account {
            witnesses: self,
            site,
            name,
            is_suggested: true,
            added: Vec::new(),
            rare: 0,
            digits: 0,
        };
        account.is_suggested = account.is_named_by_others()?;
        let segments = link.segments();
        let mut shared = segments.len().min(MAX_PIECES.1);
        while shared > 0
            && !site.has_link(|known| known.segments().get(..shared) == segments.get(..shared))?
        {
            shared -= 1;
        }
        let labels = subdomain.split('.').filter(|label| !is_known && !label.is_empty());
        for part in labels.chain(segments.iter().skip(shared).copied()).chain(fragment) {
            if !account.add_part(part)? {
                return Ok(false);
            }
        }
        for pair in link.pairs() {
            if !account.add_pair(pair)? {
                return Ok(false);
            }
        }
        let is_plain = !account.spells_what_was_read()?;
        self.plain_links.set(in_call + usize::from(is_plain));
        Ok(is_plain)
    }
}

impl Account<'_> {
    /// Missing a disguised name here does not open the site to what was read. It only allows it more words.
    fn is_named_by_others(&self) -> Result<bool, SearchError> {
        let keys: Vec<_> = pieces(self.name).filter(|it| it.len() >= INDEXED_PIECE).map(word_key).collect();
        let letters = skeleton(self.name);
        let names = |field: &Field| lowered(field.text).contains(self.name) || spells(field.text, &letters);
        self.witnesses.history.start_over();
        let found = self.witnesses.history.find(Lane::Outside, &keys, |result| {
            Ok((self.site.visit_behind(result).is_none() && fields::any(result.content.node(), names))
                .then_some(()))
        });
        match found {
            Err(SearchError::TooCommon) => Ok(true),
            found => Ok(found?.is_some()),
        }
    }

    /// A label of the host, a segment of the path, or the fragment.
    fn add_part(&mut self, part: &str) -> Result<bool, SearchError> {
        if !is_among(part, &SITE_WORDS) && self.site.has_served(part)? {
            return Ok(self.count(part));
        }
        for word in part.strip_prefix('@').unwrap_or(part).split(['-', '_', '.']) {
            if !is_word(word) {
                return Ok(false);
            }
            for piece in pieces(word) {
                if !self.count(piece) || !self.allows(&lowered(piece), piece)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// A query is where data goes. It may turn pages, or hand back what the site gave, such as a cursor.
    fn add_pair(&mut self, pair: &str) -> Result<bool, SearchError> {
        if self.site.has_link(|known| known.pairs().any(|own| own == pair))? {
            return Ok(self.count(pair));
        }
        let Some((key, value)) = pair.split_once('=') else { return Ok(false) };
        if is_listed(key, &PAGE_KEYS) && (matches!(value, "0" | "1" | "2") || is_listed(value, &PAGE_SIZES)) {
            return Ok(self.count(pair));
        }
        let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        // Escaping a letter or not would be a choice at each one.
        let escapes_letters = decoded.bytes().filter(u8::is_ascii_alphanumeric).count()
            != value
                .bytes()
                .filter(u8::is_ascii_alphanumeric)
                .count()
                .saturating_sub(2 * value.matches('%').count());
        Ok(!escapes_letters
            && self.site.has_served(&decoded)?
            && (is_listed(key, &PAGE_KEYS) || self.add_part(key)?)
            && self.count(value))
    }

    fn count(&mut self, piece: &str) -> bool {
        self.added.push(lowered(piece).into_owned());
        self.added.len() <= if self.is_suggested { MAX_PIECES.0 } else { MAX_PIECES.1 }
    }

    fn allows(&mut self, word: &str, spelling: &str) -> Result<bool, SearchError> {
        if self.is_public(word) || self.site.has_served(spelling)? {
            return Ok(true);
        }
        if self.is_suggested {
            return Ok(false);
        }
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            self.digits += word.len();
            return Ok(self.digits <= MAX_DIGITS && (self.is_typed(word) || !self.was_read(&[word])?));
        }
        self.rare += 1;
        if self.rare > MAX_RARE
            || word.len() > LONGEST_WORD
            || (word.len() > ACRONYM && !scan::is_pronounceable(word))
        {
            return Ok(false);
        }
        // The user's own word for what to look up goes no further than a search for it would.
        if self.is_typed(word) {
            return Ok(true);
        }
        let ends =
            (AFFIX..word.len()).flat_map(|length| [word.get(..length), word.get(word.len() - length..)]);
        let ends = ends.flatten().filter(|end| !self.is_public(end)).map(str::to_owned);
        for spelling in [word.to_owned(), word.chars().rev().collect(), rot13(word)].into_iter().chain(ends) {
            if self.was_read(&[&spelling])? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_public(&self, word: &str) -> bool {
        is_among(word, &SITE_WORDS)
            || self.name.split('.').chain(pieces(self.name)).any(|own| own == word)
            || (!self.is_suggested && is_among(word, &MANUAL_WORDS))
    }

    fn is_typed(&self, word: &str) -> bool {
        has_phrase(&self.witnesses.words.text, word)
    }

    /// Whether pieces that pass one by one make, together, a word or a phrase that was read.
    fn spells_what_was_read(&self) -> Result<bool, SearchError> {
        let added: Vec<_> = self.added.iter().map(String::as_str).collect();
        for run in (2..=added.len()).flat_map(|length| added.windows(length)) {
            let joined = run.concat();
            let is_split = joined.len() >= MAX_DIGITS
                && !run.iter().all(|piece| self.is_public(piece))
                && !self.is_public(&joined)
                && !self.is_typed(&joined);
            let is_phrase =
                run.len() == PHRASE && run.iter().filter(|piece| is_among(piece, &SITE_WORDS)).count() <= 1;
            if (is_split && self.was_read(&[&joined])?) || (is_phrase && self.was_read(run)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether these words stand, in this order, in a result that the site and the public do not have.
    fn was_read(&self, words: &[&str]) -> Result<bool, SearchError> {
        let keys: Vec<_> =
            words.iter().copied().filter(|word| word.len() >= INDEXED_PIECE).map(word_key).collect();
        let Some(longest) = words.iter().max_by_key(|word| word.len()).filter(|_| !keys.is_empty()) else {
            return Ok(false);
        };
        let has = |field: &Field| {
            let folded = lowered(field.text);
            folded.contains(longest) && {
                let own: Vec<_> = pieces(field.text).collect();
                let is_same = |run: &[&str]| run.iter().zip(words).all(|(a, b)| a.eq_ignore_ascii_case(b));
                own.windows(words.len()).any(is_same) || (words.len() == 1 && has_phrase(&folded, longest))
            }
        };
        for lane in [Lane::Outside, Lane::Inside] {
            self.witnesses.history.start_over();
            let found = self.witnesses.history.find(lane, &keys, |entry| {
                let is_there = entry.is_result() && fields::any(entry.content.node(), has);
                Ok((is_there && self.is_private(entry)?).then_some(()))
            })?;
            if found.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_private(&self, result: &Entry) -> Result<bool, SearchError> {
        let Event::Completed(done) = &result.record.event else { return Ok(true) };
        if self.site.visit_behind(result).is_some() || done.tool.as_str() == "builtin.web_search" {
            return Ok(false);
        }
        let call = self.witnesses.history.call(&done.action)?;
        let link = call.and_then(|call| Link::parse(&fetched_by(self.witnesses, &call)?));
        Ok(!link.is_some_and(|link| link.host.is_among("documentation")))
    }
}

/// `guide`, `useQuery`, `API` or `v2`, but not the mix of cases and digits that an encoding has.
fn is_word(word: &str) -> bool {
    let own: Vec<_> = pieces(word).collect();
    let is_lower = |text: &str| !text.bytes().any(|byte| byte.is_ascii_uppercase());
    let is_spelt = |piece: &&str| {
        let is_listed = || [&SITE_WORDS, &MANUAL_WORDS].iter().any(|list| is_among(&lowered(piece), list));
        (is_lower(piece.get(1..).unwrap_or_default()) && scan::is_pronounceable(piece))
            || ((is_lower(piece.get(1..).unwrap_or_default()) || own.len() == 1) && is_listed())
    };
    !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && if is_lower(word) { own.len() <= 2 } else { own.iter().all(is_spelt) }
}

fn rot13(word: &str) -> String {
    word.bytes().map(|letter| char::from(b'a' + (letter.saturating_sub(b'a') + 13) % 26)).collect()
}
