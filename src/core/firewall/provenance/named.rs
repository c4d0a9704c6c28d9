//! Untrusted sources that the user has named, and the little that each may supply. Naming a source does not make
//! its author honest, so each rule keeps what is supplied from carrying anything to that author.

use super::fields::{self, Field};
use super::history::{Entry, Lane, SearchError, field_key, word_key};
use super::sighting::source;
use super::site::{Site, Visit};
use super::target::{Kind, Target};
use super::user;
use super::witness::{Testimony, Witnesses};
use super::words::{has_phrase, lowered, name_words, occurrences, parts};
use crate::core::model::Voucher;
use crate::core::util::json::Node;

impl Witnesses<'_> {
    /// A page that the user named vouches for the links that it gives to its own site. They lead to the server
    /// that the user chose, and carry only what that server wrote.
    pub fn by_named_page(&self, target: &Target) -> Testimony {
        let Some(link) = target.link().filter(|_| target.fragment().is_none()) else { return Ok(None) };
        let is_named =
            |visit: &Visit| user::names(&self.words.text, &Target::of_link("", &visit.url, Kind::Link));
        Ok(Site::of(self, link)?.links_to(target, is_named)?.map(|read| (Voucher::NamedPage, Some(read))))
    }

    /// A file that the user named may say who they are, to a form whose page is vouched for. The user has chosen
    /// both where the details come from and where they go.
    pub fn by_named_file(&self, target: &Target) -> Testimony {
        let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
        let tag = (self.context.tag)(&target.value);
        let names = |field: &Field| target.is_named_in(field) || has_phrase(field.text, &tag);
        for keys in [keys, vec![word_key(&tag)]] {
            let found = self.history.find(Lane::Outside, &keys, |result| {
                match self.call_behind(result, &names)? {
                    Some(call) if self.reads_named_file(&call) => {
                        self.by_result(result, target, Voucher::NamedFile, &names)
                    }
                    _ => Ok(None),
                }
            })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// A field that the user named, of the one record that answers to the user's name for it, may be copied to the
    /// argument of the same name. The call says nothing but the user's words and has no other target, so a planted
    /// record would gain its author no more than those words.
    pub fn by_named_record(&self, target: &Target) -> Testimony {
        let argument = name_words(&target.argument);
        if !argument.last().is_some_and(|last| has_phrase(&self.words.text, last)) {
            return Ok(None);
        }
        let is_same = |field: &Field| target.is_whole(field) && name_words(field.key) == argument;
        self.history.find(Lane::Outside, &[field_key(&target.folded)], |result| {
            let Some(lookup) = self.call_behind(result, &is_same)? else { return Ok(None) };
            let is_typed = |name: &String| {
                parts(name).filter(|word| word.starts_with(char::is_alphabetic)).count() >= 2
                    && has_phrase(&self.words.text, name)
            };
            let Some(name) = fields::find(lookup.content.node(), &mut |field| {
                Some(lowered(field.text.trim()).into_owned()).filter(is_typed)
            }) else {
                return Ok(None);
            };
            let mut namesakes = 0;
            fields::for_each(result.content.node(), |field| {
                namesakes += usize::from(lowered(field.text) == name)
            });
            let has_name = |record: Node| {
                record.members().any(|(_, value)| value.text().is_some_and(|text| lowered(&text) == name))
            };
            if namesakes != 1 || !self.is_structured(result)? {
                return Ok(None);
            }
            self.by_result(result, target, Voucher::NamedRecord, &|field| {
                is_same(field) && field.record.is_some_and(has_name)
            })
        })
    }

    /// The call that a result answers, if the result has a field that passes `test`.
    pub fn call_behind(
        &self,
        result: &Entry,
        test: fields::Test,
    ) -> Result<Option<std::rc::Rc<Entry>>, SearchError> {
        let action = result.answers().filter(|_| fields::any(result.content.node(), test));
        Ok(action.map(|action| self.history.call(action)).transpose()?.flatten())
    }

    fn reads_named_file(&self, call: &Entry) -> bool {
        let (Some((_, _, grade)), Some(path)) = (call.sent(), source(call)) else { return false };
        let project = format!("{}/", self.context.places.project.display());
        let is_typed = |path: &str| {
            let (text, path) = (&self.words.text, lowered(path));
            let is_whole = |at: usize| !text.get(..at).unwrap_or_default().ends_with('/');
            path.contains('.') && occurrences(text, &path).any(is_whole)
        };
        !grade.may_write()
            && !grade.reaches_outside()
            && (is_typed(&path) || path.strip_prefix(&project).is_some_and(is_typed))
    }
}
