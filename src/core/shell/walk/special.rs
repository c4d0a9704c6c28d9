//! Programs whose arguments are a language of their own, which no catalogue rule can describe.

use super::invoke::{Invocation, visible_in};
use super::{Site, Stream, Walker};
use crate::core::shell::catalogue::{Language, Role};
use crate::core::shell::code::{patch, sed};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Risk};
use crate::core::util::paths::Access;

/// Stands for the name of whatever `find -empty` selects, which is no file that matters.
const EMPTY: &str = "(empty)";

impl Walker<'_> {
    /// The output, where it is known better than the catalogue can say.
    pub(super) fn special(&mut self, call: &Invocation, command: &mut Command) -> Option<Stream> {
        match call.name {
            "find" => return Some(self.find(call.arguments.words, command)),
            "fd" | "fdfind" => return Some(self.fd(call, command)),
            "xargs" | "parallel" => return Some(self.xargs(call)),
            "kill" => self.kill(call, command),
            "git" => self.git(call, command),
            "sed" | "gsed" => self.sed(call, command),
            "tar" | "bsdtar" | "gtar" => self.archive(call, command),
            "patch" => self.patch(call, command),
            "apply_patch" | "applypatch" => self.agent_patch(call, command),
            "curl" | "wget" | "http" | "https" | "xh" | "gh" => {
                self.attachments(call, command);
                self.saved_downloads(call, command);
            }
            "bun" | "deno"
                if call.arguments.words.iter().take(1).any(|word| word == "-e" || word == "eval") =>
            {
                let code = Stream::of(call.arguments.after(0).next_back()?);
                return Some(self.evaluate(command, Language::Script, &code, call.input));
            }
            "docker" | "podman" | "nerdctl" => self.mounts(call, command),
            // These run any installed program that is named in place of a subcommand.
            "yarn" | "pnpm" | "bun" => {
                let first = call.arguments.operands.first()?;
                self.program(first.text).filter(|program| program.has_subcommands())?;
                return Some(self.invoke(call.arguments.words.get(first.at..)?, call.input));
            }
            "dd" => {
                for (key, file) in call.arguments.after(0).filter_map(|operand| operand.split_once('=')) {
                    match key {
                        "if" if is_raw_device(file) => command.raise(Risk::Risky, Some(file)),
                        "if" => self.touch(command, file, Role::Read),
                        "of" => self.touch(command, file, Role::Overwrite),
                        _ => {}
                    }
                }
            }
            "ssh" if self.site == Site::Here && matches!(call.input, Stream::File(_)) => {
                command.raise(Risk::Upload, None);
            }
            _ => {}
        }
        None
    }

    /// What `find` selects is written as a pattern, `root/**/name`.
    fn find(&mut self, words: &[String], command: &mut Command) -> Stream {
        let mut words =
            words.iter().skip_while(|word| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E")).peekable();
        let mut roots = Vec::new();
        while let Some(root) = words.next_if(|word| !word.starts_with(['-', '(', '!'])) {
            self.touch(command, root, Role::List);
            roots.push(root.as_str());
        }
        roots.extend(roots.is_empty().then_some("."));
        let (mut names, mut negated, mut filtered) = (Vec::new(), false, false);
        let mut outputs = Vec::new();
        let (root_bytes, mut selection_bytes) = (roots.iter().map(|root| root.len() + 8).sum::<usize>(), 0);
        while let Some(word) = words.next() {
            selection_bytes += root_bytes + roots.len() * words.peek().map_or(0, |next| next.len());
            if !self.spend(selection_bytes) {
                return Stream::Nothing;
            }
            match word.as_str() {
                "-name" | "-iname" | "-path" | "-ipath" if !negated => {
                    names.extend(words.next().and_then(|name| name.rsplit('/').next()));
                }
                // Unless an action follows at once, what was named so far is being left out.
                "-prune" if words.peek().is_some_and(|next| !is_action(next)) => names.clear(),
                "-empty" if !negated => names.push(EMPTY),
                "-mtime" | "-mmin" | "-newer" | "-size" | "-regex" => filtered = true,
                "-delete" => {
                    for path in selection(&roots, &names) {
                        self.touch(command, &path, Role::Delete);
                    }
                    if names.is_empty() && !filtered {
                        roots.iter().for_each(|root| self.touch(command, root, Role::Delete));
                    }
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.touch(command, words.next().map_or("", String::as_str), Role::Overwrite);
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let template: Vec<_> =
                        words.by_ref().take_while(|w| *w != ";" && *w != "+").cloned().collect();
                    outputs.push(self.for_each(&template, "{}", &selection(&roots, &names)));
                }
                _ => {}
            }
            negated = word == "!" || word == "-not";
        }
        if outputs.is_empty() {
            Stream::of(selection(&roots, &names).join("\n"))
        } else {
            Stream::joined(outputs)
        }
    }

    fn fd(&mut self, call: &Invocation, command: &mut Command) -> Stream {
        let Invocation { arguments, .. } = call;
        let is_exec = |word: &String| matches!(word.as_str(), "-x" | "-X" | "--exec" | "--exec-batch");
        let end = arguments.words.iter().position(is_exec).unwrap_or(usize::MAX);
        let mut roots: Vec<_> =
            arguments.operands.iter().skip(1).filter(|o| o.at < end).map(|o| o.text).collect();
        roots.extend(roots.is_empty().then_some("."));
        roots.iter().for_each(|root| self.touch(command, root, Role::List));
        let found = match arguments.has(&["-H", "--hidden", "-u", "--unrestricted"]) {
            true => selection(&roots, &[]),
            false => roots.iter().map(|root| visible_in(root)).collect(),
        };
        match arguments.words.get(end.saturating_add(1)..) {
            Some(template) => self.for_each(template, "{}", &found),
            None => Stream::of(found.join("\n")),
        }
    }

    fn xargs(&mut self, call: &Invocation) -> Stream {
        let Invocation { arguments, input, .. } = call;
        let start = arguments.operands.first().map_or(usize::MAX, |first| first.at);
        let words = arguments.words.get(start..).unwrap_or_default();
        let (template, listed) = words.split_at(words.iter().position(|w| w == ":::").unwrap_or(words.len()));
        let own =
            |name: &str| arguments.options.iter().find(|option| option.at < start && option.name == name);
        let input = if own("-a").is_some() { "\0" } else { input.text() };
        let mut items: Vec<_> = listed.iter().skip(1).cloned().collect();
        if items.is_empty()
            && self.can_hold(input.split(char::is_whitespace).count())
            && self.spend(input.len())
        {
            items = input.lines().map(str::to_owned).collect();
        }
        items.extend(items.is_empty().then(|| HOLE.to_string()));
        let mark = own("-I").and_then(|option| option.value).filter(|mark| !mark.is_empty()).unwrap_or("{}");
        if call.name == "parallel" {
            let filled = if template.iter().any(|word| word.contains(mark)) { "" } else { mark };
            let shell = ["sh".to_owned(), "-c".to_owned(), format!("{} {filled}", template.join(" "))];
            return self.for_each(&shell, mark, &items);
        }
        self.for_each(template, mark, &items)
    }

    /// Runs `template` with each item in place of `mark`, or else with all of them at its end.
    fn for_each(&mut self, template: &[String], mark: &str, items: &[String]) -> Stream {
        if template.is_empty() {
            return Stream::of(items.join(" "));
        }
        if !template.iter().any(|word| word.contains(mark)) {
            let more = items.iter().flat_map(|item| item.split_whitespace()).map(str::to_owned);
            return self.invoke(&template.iter().cloned().chain(more).collect::<Vec<_>>(), &Stream::Nothing);
        }
        let size: usize = template.iter().map(String::len).sum();
        let marks: usize = template.iter().map(|word| word.matches(mark).count()).sum();
        let mut outputs = Vec::new();
        for item in items {
            if self.spend(size + marks * item.len()) {
                let words: Vec<_> = template.iter().map(|word| word.replace(mark, item)).collect();
                outputs.push(self.invoke(&words, &Stream::Nothing));
            }
        }
        Stream::joined(outputs)
    }

    fn sed(&mut self, call: &Invocation, command: &mut Command) {
        let Invocation { arguments, .. } = call;
        let mut scripts: Vec<_> = arguments.values(&["-e", "--expression"]).collect();
        if scripts.is_empty() && !arguments.has(&["-f", "--file"]) {
            // BSD's `-i ''` leaves an empty operand before the script.
            scripts.extend(arguments.after(0).find(|operand| !operand.is_empty()));
        }
        for act in sed::acts(&scripts.join("\n")) {
            self.act(command, act);
        }
    }

    /// Whether `tar` reads or writes the file after `-f` depends on what else it is told.
    fn archive(&mut self, call: &Invocation, command: &mut Command) {
        let changes =
            ["-c", "--create", "-r", "--append", "-u", "--update", "-A", "--concatenate", "--delete"];
        let is_old_style =
            call.arguments.words.first().is_some_and(|first| first.starts_with(['c', 'r', 'u']));
        let role = if is_old_style || call.arguments.has(&changes) { Role::Edit } else { Role::Read };
        call.arguments.values(&["-f", "--file"]).for_each(|file| self.touch(command, file, role));
    }

    /// A diff changes files in the working folder. Which ones is known only if the text gives the diff.
    pub(super) fn patch(&mut self, call: &Invocation, command: &mut Command) {
        self.fill(command, ".");
        let files = call.arguments.after(0).map(|file| self.content(file));
        let diff = Stream::joined(files.chain([call.input.clone()]).collect());
        if !self.spend(diff.text().len()) {
            return;
        }
        for header in
            diff.text().lines().filter_map(|line| line.strip_prefix("+++ ").or(line.strip_prefix("--- ")))
        {
            let name = header.split('\t').next().unwrap_or(header);
            self.touch(
                command,
                name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name),
                Role::Edit,
            );
        }
    }

    /// Codex applies a patch that a shell call gives this name, as an argument or as input. Where
    /// that is unknown, any patch in the script may be the one.
    fn agent_patch(&mut self, call: &Invocation, command: &mut Command) {
        let texts = call.arguments.words.iter().map(String::as_str).chain([call.input.text()]);
        let script = texts.clone().any(|text| text.contains(HOLE)).then_some(self.text);
        for text in texts.chain(script) {
            if self.spend(text.len()) {
                patch::files(text).into_iter().for_each(|file| self.touch(command, file, Role::Edit));
            }
        }
    }

    /// `@file` in a request's data, and `file://` URLs.
    fn attachments(&mut self, call: &Invocation, command: &mut Command) {
        let values = call.arguments.options.iter().filter_map(|option| option.value);
        for text in values.chain(call.arguments.after(0)) {
            let value = text.split_once('=').map_or(text, |(_, value)| value);
            let file = value.strip_prefix(['@', '<']).or_else(|| text.strip_prefix("file://"));
            // `name@file`, unless it is a login or an address.
            if let Some((_, file)) = text.split_once('@').filter(|(name, _)| !name.contains([':', '=', ' ']))
            {
                self.mention(command, file, Access::Read);
            }
            if let Some(file) =
                file.and_then(|file| file.split(';').next()).filter(|file| !file.contains(' '))
            {
                self.touch(command, file, Role::Read);
            }
        }
    }

    /// A container can read whatever is mounted into it.
    fn mounts(&mut self, call: &Invocation, command: &mut Command) {
        let volumes =
            call.arguments.values(&["-v", "--volume"]).filter_map(|volume| volume.split(':').next());
        let fields = call.arguments.values(&["--mount"]).flat_map(|mount| mount.split(','));
        let sources = fields.filter_map(|field| field.strip_prefix("source=").or(field.strip_prefix("src=")));
        for folder in volumes.chain(sources).filter(|folder| folder.starts_with(['/', '~'])) {
            if folder.ends_with("docker.sock") {
                command.raise(Risk::System, Some(folder));
            }
            self.touch(command, folder, Role::ReadTree);
        }
    }
}

/// A disk or memory, which holds every file whatever its permissions.
fn is_raw_device(file: &str) -> bool {
    let kinds = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "mem", "kmem"];
    file.strip_prefix("/dev/").is_some_and(|name| kinds.iter().any(|kind| name.starts_with(kind)))
}

fn is_action(word: &str) -> bool {
    word.starts_with("-exec") || word.starts_with("-print")
}

fn selection(roots: &[&str], names: &[&str]) -> Vec<String> {
    let names = if names.is_empty() { &["*"] } else { names };
    roots.iter().flat_map(|root| names.iter().map(move |name| format!("{root}/**/{name}"))).collect()
}
