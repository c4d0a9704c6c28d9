//! The commands that change the shell itself. What one of them does is modelled here, or else it is held.

use super::expand::DOWNLOADED;
use super::folders::may_be_set;
use super::simple::is_among;
use super::variables::{Value, Variable};
use super::{Stream, Walker};
use crate::core::shell::catalogue::{Language, Role};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Risk, Unknowable};

/// Bash's builtins that redefine commands, or run text from elsewhere.
const UNMODELLED: &str = "enable fc bind";

/// zsh's own builtins and words that run a command or change the shell.
const ZSH_ONLY: &str = "- autoload chdir disable emulate float foreach functions getln integer private pushln \
                        repeat sched unfunction unhash vared zargs zcompile zformat zmodload zparseopts zstyle";

/// The options of `set`, `shopt` and `setopt` under which all that is modelled stays true, without their `_`.
const HARMLESS_LETTERS: &str = "abCeEfhHmtTuvx";
const HARMLESS_OPTIONS: &str = "allexport errexit errtrace functrace histexpand history monitor noclobber noglob \
                                notify nounset pipefail posix verbose xtrace \
                                checkwinsize expandaliases extglob failglob globstar histappend huponexit \
                                inheriterrexit lastpipe nocasematch nullglob xpgecho nomatch nonomatch shwordsplit";

/// The key of the option with which `*` matches hidden files.
const DOTGLOB: &str = "option dotglob";

impl Walker<'_> {
    /// The output, if `name` is a builtin.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        words: &[String],
        input: &Stream,
        command: &mut Command,
    ) -> Option<Stream> {
        let start = words.iter().position(|word| word.len() < 2 || !word.starts_with('-'));
        let (options, operands) = words.split_at(start.unwrap_or(words.len()));
        let has = |letter: char| options.iter().any(|option| option.contains(letter));
        let after = |option: &str| words.iter().skip_while(|word| *word != option).nth(1).cloned();
        if matches!(name, "echo" | "printf" | "print") && words.iter().any(|word| word.contains(HOLE)) {
            self.disclose_sourced(command);
        }
        match name {
            "cd" | "pushd" | "popd" => self.enter(name, words),
            "dirs" if has('c') || !operands.is_empty() => self.enter("pushd", &[]),
            "exit" | "return" | "break" | "continue" => self.jump(name, words),
            "eval" => return Some(self.eval(words, input, command)),
            "source" | "." => return Some(self.source(operands, input, command)),
            "trap" => {
                let (text, signals) = operands.split_first().filter(|(text, _)| *text != "-")?;
                self.trap(text, signals.iter().any(|signal| !is_among(signal, "EXIT exit 0")));
            }
            "alias" => self.alias(words),
            "printf" if has('v') => match words {
                [option, name, rest @ ..] if option == "-v" => {
                    let text = self.printf(rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest));
                    self.store(name, Value::of(text));
                }
                _ => self.store("", Value::Lost),
            },
            "read" | "mapfile" | "readarray" => self.read(name, words, input, command),
            "getopts" => self.store(operands.get(1)?, Value::Lost),
            "wait" if has('p') => self.store(&after("-p").unwrap_or_default(), Value::Lost),
            "let" => words.iter().for_each(|word| self.arithmetic(word)),
            "test" | "[" => {
                self.arithmetic(&after("-v")?);
                return None;
            }
            "unset" => operands.iter().for_each(|name| self.unset(name, options)),
            "shift" => self.shift(words),
            "export" | "declare" | "typeset" | "local" | "set" | "env"
                if words.iter().all(|it| it == "-p") =>
            {
                self.disclose_sourced(command);
                return Some(Stream::unknown());
            }
            "printenv" => {
                self.printenv(words, command);
                self.disclose_sourced(command);
                return Some(Stream::unknown());
            }
            "export" | "declare" | "local" | "readonly" | "typeset" if has('p') => {
                return Some(Stream::unknown());
            }
            "export" | "declare" | "local" | "readonly" | "typeset" => self.declare(name, words),
            "set" => self.set_options(words, command),
            "shopt" if !has('s') && !has('o') => return Some(Stream::unknown()),
            "shopt" | "setopt" | "unsetopt" => {
                operands.iter().for_each(|option| self.option(option, command))
            }
            "hash" if has('p') || has('d') || words.concat().contains(['=', HOLE]) => {
                command.give_up(Unknowable::Computed);
            }
            "compgen" if has('C') || has('F') || has('W') || has('V') => {
                command.give_up(Unknowable::Computed)
            }
            "print" if has('v') || has('z') || has('s') || has('P') => command.give_up(Unknowable::Foreign),
            _ if is_among(name, UNMODELLED) => command.give_up(Unknowable::Computed),
            _ if is_among(name, ZSH_ONLY) || name.starts_with("zf_") => {
                command.give_up(Unknowable::Foreign);
            }
            // To zsh, `{a}` is a group. To Bash, `a[1` starts an assignment.
            _ if name.starts_with('{') && name != "{}" => command.give_up(Unknowable::Foreign),
            _ if name.contains('[') => command.give_up(Unknowable::Computed),
            _ => return self.printed(name, words),
        }
        Some(Stream::Nothing)
    }

    /// A hole in the text could be any command. Text that is not seen, as from `ssh-agent`, could set anything.
    fn eval(&mut self, words: &[String], input: &Stream, command: &mut Command) -> Stream {
        let text = words.strip_prefix(&["--".to_owned()]).unwrap_or(words).join(" ");
        if text.contains(DOWNLOADED) {
            command.raise(Risk::DownloadToShell, None);
        }
        if text.contains(HOLE) {
            command.give_up(Unknowable::Computed);
        }
        if text.trim_matches([HOLE, '\u{1}', ' ']).is_empty() {
            self.variables.lose_all();
            return Stream::Nothing;
        }
        let output = self.deeper(|walker| walker.in_place(&text, input));
        self.join(self.process.aborted.clone());
        output
    }

    /// Loading a project's `.env` uses it; only printing the environment afterwards discloses it.
    fn source(&mut self, operands: &[String], input: &Stream, command: &mut Command) -> Stream {
        let Some((file, arguments)) = operands.split_first() else { return Stream::Nothing };
        let is_own = self.likeliest(file).starts_with(&self.places.project);
        self.touch(command, file, if is_own { Role::List } else { Role::Read });
        self.sourced.push(file.to_owned());
        command.raise(Risk::Local, None);
        let code = if file == "/dev/stdin" { input.clone() } else { self.content(file) };
        let output = match &code {
            Stream::Text(text) if !text.contains(HOLE) => self.perhaps(|walker| {
                let (outer, returned) = (walker.variables.variable("@"), walker.process.returned.take());
                if !arguments.is_empty() {
                    walker.variables.put("@", Variable::new(Value::Words(arguments.into())));
                }
                let output = walker.deeper(|walker| walker.in_place(text, input));
                let left = std::mem::replace(&mut walker.process.returned, returned);
                walker.join(left);
                walker.variables.put("@", walker.variables.variable("@").or(outer));
                output
            }),
            _ => self.evaluate_file(command, Language::Shell, file, &code),
        };
        // Even a file that the script wrote may hold more than that.
        self.variables.lose_all();
        output
    }

    fn disclose_sourced(&mut self, command: &mut Command) {
        for file in std::mem::take(&mut self.sourced) {
            self.touch(command, &file, Role::Read);
        }
    }

    /// A `read` of whole lines into one variable gives one of the input's lines, if it succeeds.
    fn read(&mut self, builtin: &str, words: &[String], input: &Stream, command: &mut Command) {
        let (mut names, mut letters, mut words) = (Vec::new(), String::new(), words.iter());
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix('-') else {
                names.push(word.as_str());
                continue;
            };
            letters.push_str(option);
            let with_value = if builtin == "read" { "dinNptu" } else { "dnOsuCc" };
            if option.ends_with(|letter| with_value.contains(letter)) {
                letters
                    .extend(words.next().filter(|it| option.ends_with('d') && !it.is_empty()).map(|_| '?'));
            }
        }
        if letters.contains('C') {
            command.give_up(Unknowable::Computed);
        }
        // `-aname` hides a name.
        if !letters.chars().all(|letter| "adeinNprstuA?-".contains(letter)) || names.is_empty() {
            self.variables.lose_all();
        }
        let (text, separators) = (input.text(), self.separators());
        let is_pattern = text.lines().all(|line| line.contains(['*', HOLE]));
        let is_whole = names.len() == 1
            && !text.is_empty()
            && self.spend(text.len())
            && !text.contains(['\\', '\r'])
            && separators.trim().is_empty()
            && letters.chars().all(|letter| "rdt".contains(letter))
            && (is_pattern || !letters.contains('d'));
        let before = self.here();
        names.iter().for_each(|name| self.store(name, Value::Lost));
        if let (true, [name]) = (is_whole, names.as_slice()) {
            let failed = self.here();
            let lines = text.lines().map(|line| line.trim_matches(|c| separators.contains(c)).to_owned());
            let values: Vec<_> = match builtin {
                "read" if !letters.contains('t') => lines.map(Value::of).collect(),
                _ if is_pattern && builtin != "read" => vec![Value::Words(lines.collect())],
                _ => vec![Value::Lost],
            };
            self.resume(before);
            let mut values = values.into_iter();
            self.store(name, values.next().unwrap_or(Value::Lost));
            values.for_each(|value| self.variables.add(name, value));
            self.failure = (builtin == "read").then_some(failed);
        }
    }

    fn unset(&mut self, name: &str, options: &[String]) {
        let function = format!("function {name}");
        if self.variables.has(&function) {
            self.variables.add(&function, Value::Inherited);
        }
        if options.iter().all(|option| option == "-v" || option == "--") {
            self.store(name, Value::Unset);
        }
        // Unsetting a caller's local variable uncovers the one that it hid.
        if self.process.calls > 0 || options.iter().any(|option| !is_among(option, "-v -f --")) {
            self.variables.add(name, Value::Lost);
        }
    }

    fn shift(&mut self, words: &[String]) {
        let count = words.first().map_or(Some(1), |count| count.parse().ok()).filter(|_| words.len() < 2);
        let all = self.parameter("@");
        let is_single = |word: &String| !word.contains([HOLE, '*', '?', '[']);
        let mut rest = Variable::new(Value::Words(count.and_then(|it| all.get(it..)).unwrap_or(&all).into()));
        if count.is_none_or(|count| !all.iter().take(count).all(is_single)) {
            rest.add(Value::Lost);
        }
        // zsh shifts the arrays that are named, and counts by arithmetic.
        if count.is_none() {
            self.arithmetic(&format!("{}=", words.join(" ")));
        }
        self.variables.put("@", rest);
    }

    fn set_options(&mut self, mut words: &[String], command: &mut Command) {
        // After `set -e`, the shell may end before it has printed everything.
        self.doubts += 1;
        while let Some((word, rest)) = words.split_first() {
            let letters = word.strip_prefix(['-', '+']);
            if letters.is_none_or(|letters| matches!(letters, "" | "-")) {
                let given = if letters.is_some() { rest } else { words };
                let mut all = Variable::new(Value::Words(given.into()));
                if word != "--" && (given.is_empty() || word.starts_with(HOLE)) {
                    all = all.or(self.variables.variable("@"));
                }
                return self.variables.put("@", all);
            }
            words = rest;
            for letter in letters.unwrap_or_default().chars() {
                if let ('o', Some((option, rest))) = (letter, words.split_first()) {
                    self.option(option, command);
                    words = rest;
                } else if letter != 'o' && !HARMLESS_LETTERS.contains(letter) {
                    command.give_up(Unknowable::Computed);
                }
            }
        }
    }

    fn option(&mut self, name: &str, command: &mut Command) {
        match name.to_ascii_lowercase().replace('_', "").as_str() {
            "dotglob" | "globdots" => self.variables.add(DOTGLOB, Value::of("on")),
            name if is_among(name, HARMLESS_OPTIONS) => {}
            _ => command.give_up(Unknowable::Computed),
        }
    }

    /// Whether `*` may match hidden files.
    pub(super) fn has_dotglob(&self) -> bool {
        self.variables.has(DOTGLOB) || self.variables.variable("GLOBIGNORE").values.iter().any(may_be_set)
    }
}
