//! What `curl` and `wget` send. An option counts as harmless only if it is listed.

use super::lists::{
    CURL_CARGO, CURL_CREDENTIALS, CURL_SETTINGS, CURL_SWITCHES, FILTERS, WGET_SETTINGS, WGET_SWITCHES,
    is_listed,
};
use crate::core::scan::is_credential_name;
use crate::core::shell::{Command, Script, UNKNOWN};
use crate::core::util::paths::Access;

/// A command of which every word is understood.
#[derive(Default)]
pub struct Request<'a> {
    pub urls: Vec<&'a str>,
    /// Cookies, logins, and headers that are named for a credential.
    pub credentials: Vec<&'a str>,
    /// Whatever else goes with the link: other headers, a body, a method.
    pub cargo: Vec<&'a str>,
    /// Whether the server may send it on to another.
    pub is_redirected: bool,
    /// Whether it prints text of the agent's beside the answer.
    pub adds_text: bool,
}

impl<'a> Request<'a> {
    pub fn is_made_by(command: &Command) -> bool {
        command.words.first().is_some_and(|program| program == "curl" || program == "wget")
    }

    pub fn of(command: &'a Command) -> Option<Self> {
        let (program, words) = command.words.split_first().filter(|_| Self::is_made_by(command))?;
        if words.iter().any(|word| word.contains(UNKNOWN)) {
            return None;
        }
        let is_curl = program == "curl";
        let mut request = Self { is_redirected: !is_curl, ..Self::default() };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some(mut letters) = word.strip_prefix('-') else {
                request.urls.push(word);
                continue;
            };
            if request.switch(is_curl, word) {
                continue;
            }
            if letters.starts_with('-') {
                let (option, value) = word.split_once('=').or_else(|| Some((word, words.next()?)))?;
                request.valued(is_curl, option, value)?;
                continue;
            }
            while let Some((letter, rest)) = letters.split_at_checked(1) {
                let option = format!("-{letter}");
                letters = rest;
                if !request.switch(is_curl, &option) {
                    request.valued(is_curl, &option, if rest.is_empty() { words.next()? } else { rest })?;
                    letters = "";
                }
            }
            letters.is_empty().then_some(())?;
        }
        Some(request)
    }

    /// The requests of a line that does nothing else, so that all it prints is what they were answered.
    pub fn alone_in(text: &str, script: &'a Script) -> Option<Vec<Self>> {
        let (requests, others): (Vec<_>, Vec<_>) =
            script.commands.iter().partition(|it| Self::is_made_by(it));
        // An assignment is in no command's words, and can name a proxy.
        let is_operand = |word: &String| {
            let word = word.trim_end_matches([';', '|']);
            script.commands.iter().flat_map(|command| &command.words).any(|own| own == word)
        };
        let is_alone = !requests.is_empty()
            && !text.contains(['$', '`'])
            && others.into_iter().all(is_filter)
            && script.touches().all(|touch| touch.access == Access::Write)
            && shlex::split(text)?.iter().filter(|word| word.contains('=')).all(is_operand);
        requests.into_iter().map(Self::of).collect::<Option<_>>().filter(|_| is_alone)
    }

    pub fn sends_only_links(&self) -> bool {
        self.credentials.is_empty() && self.cargo.is_empty()
    }

    fn switch(&mut self, is_curl: bool, option: &str) -> bool {
        let redirects = is_curl && matches!(option, "-L" | "--location");
        self.is_redirected |= redirects;
        redirects || is_listed(option, if is_curl { &CURL_SWITCHES } else { &WGET_SWITCHES })
    }

    fn valued(&mut self, is_curl: bool, option: &str, value: &'a str) -> Option<()> {
        match option {
            _ if !is_curl => is_listed(option, &WGET_SETTINGS).then_some(())?,
            "-X" | "--request" => self.cargo.extend((!matches!(value, "GET" | "HEAD")).then_some(value)),
            "-w" | "--write-out" if !value.starts_with('@') => self.adds_text = true,
            "-H" | "--header" => match value.split_once(':')?.0.trim() {
                // At a shared front end, this chooses whose server gets the request.
                name if name.eq_ignore_ascii_case("host") => return None,
                name if is_credential_name(name) => self.credentials.push(value),
                _ => self.cargo.push(value),
            },
            _ if is_listed(option, &CURL_CREDENTIALS) => self.credentials.push(value),
            _ if is_listed(option, &CURL_CARGO) => self.cargo.push(value),
            _ => is_listed(option, &CURL_SETTINGS).then_some(())?,
        }
        Some(())
    }
}

fn is_filter(command: &Command) -> bool {
    let Some((program, words)) = command.words.split_first() else { return false };
    // Beyond a plain path, jq can print text of its own, or the environment.
    let is_path = |word: &String| {
        word.starts_with('.') && word.chars().all(|c| c.is_ascii_alphanumeric() || "._[]".contains(c))
    };
    match program.as_str() {
        "jq" => words.iter().all(|word| is_path(word) || word == "-r" || word == "-c"),
        "echo" => words.iter().all(|word| word.chars().all(|c| "-= ".contains(c))),
        program => is_listed(program, &FILTERS),
    }
}
