//! The `expect` step: what the agent saw, what was logged, and what is believed.

use super::beliefs::holding;
use super::schema::Expect;
use super::stage::Stage;
use super::{Checked, Miss, check};
use crate::core::firewall::memory::recall::ContextPolicy;
use crate::core::log;
use crate::core::model::belief::{Belief, Truth};
use crate::core::util::files;
use crate::core::util::pattern::List;

impl Stage {
    pub fn expect(&mut self, expect: &Expect) -> Checked {
        self.each(&expect.agent_saw, &expect.agent_never_saw, "seen by the agent", |text| {
            Ok(self.seen.contains(text))
        })?;
        self.each(&expect.logged, &expect.never_logged, "in the log", |text| self.is_logged(text))?;
        let about_beliefs =
            [&expect.supported, &expect.never_supported, &expect.recalled, &expect.never_recalled];
        if expect.belief.is_some() || about_beliefs.iter().any(|list| !list.is_empty()) {
            self.expect_beliefs(expect)?;
        }
        if let Some(wanted) = expect.log_intact {
            let found = log::verify(self.session.place(), self.home())?;
            let expected = if wanted { "an intact log" } else { "a fault in the log" };
            check(
                found.is_intact() == wanted,
                expected,
                found.faults.first().map_or("it verifies", String::as_str),
            )?;
        }
        if let Some(wanted) = expect.pending {
            let pending = self.pending()?.len();
            check(pending == wanted, format_args!("{wanted} pending"), pending)?;
        }
        Ok(())
    }

    fn expect_beliefs(&mut self, expect: &Expect) -> Checked {
        let memory = self.session.beliefs().memory(None)?;
        let any = |text: &str, test: &dyn Fn(&Belief) -> bool| Ok(holding(&memory, text)?.iter().any(test));
        self.each(&expect.supported, &expect.never_supported, "in a supported belief", |text| {
            any(text, &|belief| belief.axes.truth == Truth::Supported)
        })?;
        self.each(&expect.recalled, &expect.never_recalled, "recalled", |text| {
            let recalled = memory.recall(text, &ContextPolicy::default())?.beliefs;
            any(text, &|belief| recalled.iter().any(|given| given.id == belief.id))
        })?;
        expect.belief.as_ref().map_or(Ok(()), |belief| belief.against(&memory))
    }

    /// Checks that each text in `present` is found, and none in `absent`.
    fn each(
        &self,
        present: &List<String>,
        absent: &List<String>,
        place: &str,
        is_found: impl Fn(&str) -> Result<bool, Miss>,
    ) -> Checked {
        for text in present.iter() {
            check(is_found(&self.fill(text))?, format_args!("{text:?} {place}"), "it is not")?;
        }
        for text in absent.iter() {
            check(!is_found(&self.fill(text))?, format_args!("{text:?} never {place}"), "it is")?;
        }
        Ok(())
    }

    /// In any file of any of the scenario's sessions, as it is or as JSON would spell it.
    fn is_logged(&self, text: &str) -> Result<bool, Miss> {
        let quoted = crate::core::util::json::quote(text);
        let spellings = [text, quoted.get(1..quoted.len() - 1).unwrap_or(text)];
        for file in files::list(&self.session.place().folder())?.into_iter().filter(|path| path.is_file()) {
            let bytes = std::fs::read(file)?;
            if spellings.iter().any(|spelling| memchr::memmem::find(&bytes, spelling.as_bytes()).is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
