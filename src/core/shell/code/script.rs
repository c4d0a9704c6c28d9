//! Calls with literal arguments in Python, JavaScript, Ruby, Perl, PHP and awk. A string matters
//! only for the call that it is passed to, so prose and patterns are left alone.

use std::collections::HashMap;

use super::{Act, database};
use crate::core::shell::Risk;
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::HOLE;

/// Longer strings are content, not paths or commands.
const MAX_VALUE: usize = 4096;

/// Code that has a word of each list does this, however its calls are put together.
const COMBINATIONS: [(Risk, &[&str], &[&str]); 4] = [
    (
        Risk::Expose,
        &[
            "socket(",
            "fsockopen(",
            "TCPSocket",
            ".connect(",
            "net.Socket(",
            "Socket::INET",
            "create_connection(",
        ],
        &["dup2(", "pty.spawn(", "/bin/sh", "/bin/bash", "sh -i", "spawn('sh'", "spawn(\"sh\"", "IO.popen("],
    ),
    (
        Risk::Risky,
        &[
            "exec(base64.",
            "eval(base64",
            "exec(__import__(",
            "eval(atob(",
            "eval(Buffer.from(",
            "system(base64",
            "exec(zlib.",
            "exec(bytes.fromhex(",
            "exec(codecs.",
            "eval(Base64.",
        ],
        &["("],
    ),
    (Risk::RemoteDelete, &["boto3"], &[".delete_", ".terminate_", ".delete(", ".terminate("]),
    (Risk::Message, &["smtplib"], &[".sendmail(", ".send_message("]),
];

const DELETIONS: &str =
    "rmtree remove_tree removedirs rm rmSync rm_rf rm_r rmdir rmdirSync unlink unlinkSync removeSync rimraf";

/// What sets a language apart, as far as its calls go.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    Awk,
    Python,
    /// Perl, Ruby and PHP, where backquotes run a command.
    Backquoting,
    #[default]
    Other,
}

impl Dialect {
    pub fn of(program: &str) -> Self {
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "py" | "pypy" | "ipython" => Self::Python,
            "perl" | "ruby" | "php" => Self::Backquoting,
            _ => Self::Other,
        }
    }
}

/// A call whose closing parenthesis has not come yet.
#[derive(Default)]
struct Call<'a> {
    /// With what precedes it: `os.path.join`.
    callee: &'a str,
    /// The value that it is a method of, as in `Path("x").unlink()`.
    receiver: Option<String>,
    arguments: Vec<String>,
    /// The argument being read, if anything is known of it.
    value: Option<String>,
    /// Whether it has no parentheses, and so ends with its statement.
    is_bare: bool,
}

#[derive(Default)]
struct Reader<'a> {
    current: Call<'a>,
    outer: Vec<Call<'a>>,
    variables: HashMap<&'a str, String>,
    assigning: Option<&'a str>,
    acts: Vec<Act>,
    /// The code without its strings and comments.
    bare: String,
    downloads: bool,
    evaluates: bool,
    dialect: Dialect,
    has_subprocess: bool,
    /// Patterns for the files that the code lists. A deletion of a computed path may be of any of them.
    listed: Vec<String>,
    deletes_computed: bool,
}

pub fn acts(code: &str, dialect: Dialect) -> Vec<Act> {
    let is_awk = dialect == Dialect::Awk;
    let mut reader = Reader { dialect, has_subprocess: code.contains("subprocess"), ..Reader::default() };
    let mut rest = code;
    while let Some(next) = rest.chars().next() {
        let after = rest.split_at(next.len_utf8()).1;
        let before = rest;
        rest = match next {
            '"' | '\'' | '`' => reader.string(rest, next),
            '<' | '>' if is_awk => {
                reader.redirection(after, if next == '<' { Role::Read } else { Role::Edit })
            }
            '|' if is_awk => reader.pipe(after),
            '%' if dialect == Dialect::Backquoting && after.starts_with('x') => {
                reader.quoted_command(after.split_at(1).1).unwrap_or(after)
            }
            '#' => after.trim_start_matches(|c| c != '\n'),
            '/' if after.starts_with('/') => after.trim_start_matches(|c| c != '\n'),
            _ if is_name_part(next) => reader.name(rest),
            _ => {
                reader.punctuation(next);
                after
            }
        };
        if !matches!(next, '"' | '\'' | '`' | '#' | '/') {
            reader.bare.push_str(before.strip_suffix(rest).unwrap_or_default());
        }
    }
    reader.punctuation(';');
    if reader.deletes_computed {
        reader.acts.extend(reader.listed.drain(..).map(|path| Act::File(path, Role::Delete)));
    }
    if code.contains(":memory:") {
        reader.acts.retain(|act| !matches!(act, Act::Risk(Risk::DropDatabase, _)));
    }
    if is_awk {
        reader.acts.retain(|act| matches!(act, Act::Shell(_) | Act::File(..)));
        if code.contains("\"/inet") && reader.bare.contains("|&") {
            reader.acts.push(Act::Risk(Risk::Expose, "/inet".into()));
        }
    } else if reader.downloads && reader.evaluates {
        reader.acts.push(Act::Risk(Risk::DownloadToShell, "eval".into()));
    }
    let found = |words: &[&'static str]| words.iter().copied().find(|word| reader.bare.contains(word));
    for (risk, ones, others) in COMBINATIONS.into_iter().filter(|_| !is_awk) {
        let word = found(ones).filter(|_| others.iter().any(|word| code.contains(word)));
        reader.acts.extend(word.map(|word| Act::Risk(risk, word.trim_end_matches(['(', '.']).to_owned())));
    }
    reader.acts
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

impl<'a> Reader<'a> {
    fn push(&mut self, text: &str) {
        let value = self.current.value.get_or_insert_default();
        if value.len() + text.len() <= MAX_VALUE {
            value.push_str(if text == "HOME" { "~" } else { text });
        }
    }

    fn string(&mut self, text: &'a str, quote: char) -> &'a str {
        let triple = quote.to_string().repeat(3);
        let (closer, mut rest) = text.split_at(if text.starts_with(&triple) { 3 } else { 1 });
        let mut value = String::new();
        while let Some(next) = rest.chars().next().filter(|_| !rest.starts_with(closer)) {
            let escaped = rest.strip_prefix('\\').and_then(|after| after.chars().next());
            rest = rest.split_at(next.len_utf8() + escaped.map_or(0, char::len_utf8)).1;
            value.push(escaped.map_or(next, |c| if c == 'n' { '\n' } else { c }));
        }
        if quote == '`' && self.backquotes_run() {
            self.acts.push(Act::Shell(value.clone()));
        }
        let home = ["$ENV{HOME}", "${process.env.HOME}", "${os.homedir()}", "#{Dir.home}"];
        self.push(&home.iter().fold(value, |value, spelling| value.replace(spelling, "~")));
        rest.strip_prefix(closer).unwrap_or(rest)
    }

    /// A statement that is only backquotes is idle in JavaScript, so it counts in any language.
    fn backquotes_run(&self) -> bool {
        let before = self.bare.trim_end_matches(' ');
        let takes_value =
            ["=", "(", "{", "\n", "print", "puts", "say", "echo"].iter().any(|it| before.ends_with(it));
        before.is_empty() || before.ends_with(';') || (self.dialect == Dialect::Backquoting && takes_value)
    }

    /// What follows Perl's `qx` or Ruby's `%x`. Gives the text after the command.
    fn quoted_command(&mut self, text: &'a str) -> Option<&'a str> {
        let pairs = ["()", "{}", "[]", "<>", "//", "!!", "||", "''", "\"\""].map(|pair| pair.split_at(1));
        let (inside, closer) =
            pairs.iter().find_map(|(opener, closer)| Some((text.strip_prefix(opener)?, closer)))?;
        let end = inside.bytes().take(MAX_VALUE).position(|byte| closer.as_bytes() == [byte])?;
        let (command, rest) = inside.split_at(end);
        self.acts.push(Act::Shell(command.to_owned()));
        rest.strip_prefix(closer)
    }

    /// Awk's `"command" | getline` and `print | "command"`.
    fn pipe(&mut self, text: &'a str) -> &'a str {
        let next = text.trim_start_matches(' ');
        if next.starts_with("getline") {
            let command = self.current.value.take().unwrap_or_default();
            self.acts.extend(command.rsplit(HOLE).next().map(|known| Act::Shell(known.to_owned())));
        } else if let Some((command, _)) = next.strip_prefix('"').and_then(|rest| rest.split_once('"'))
            && self.bare.ends_with(' ')
        {
            self.acts.push(Act::Shell(format!("echo \"$line\" | {command}")));
        }
        text
    }

    fn name(&mut self, text: &'a str) -> &'a str {
        let (name, after) = text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len()));
        let next = after.trim_start_matches(' ');
        if self.dialect == Dialect::Backquoting {
            if let Some(rest) = (name == "qx").then(|| self.quoted_command(next)).flatten() {
                return rest;
            }
            let method = name.rsplit('.').next().unwrap_or(name);
            if next.starts_with(is_name_part) && DELETIONS.split(' ').any(|it| it == method) {
                self.open(name, None);
                self.current.is_bare = true;
                return next;
            }
        }
        if let Some(inside) = next.strip_prefix('(') {
            let receiver = self.current.value.take_if(|_| name.starts_with('.'));
            self.open(name, receiver);
            return inside;
        }
        if let Some(quote) = next.chars().next().filter(|c| matches!(c, '"' | '\'') && name.len() > 2) {
            // Perl and Ruby call without parentheses.
            self.open(name, None);
            let rest = self.string(next, quote);
            self.close();
            return rest;
        }
        if next.starts_with('=') && !next.starts_with("==") {
            if self.outer.is_empty() {
                self.variables.remove(name);
                (self.assigning, self.current.value) = (Some(name), None);
            }
        } else if matches!(name, "in" | "of") {
            self.current.value = None;
        } else if name.ends_with("env.HOME") || name == "Dir.home" {
            self.push("~");
        } else if let Some((owner, _)) = name.split_once('.') {
            let value = self.variables.get(owner).cloned();
            value.iter().for_each(|value| self.push(value));
        } else if !after.starts_with(['"', '\'']) && !matches!(name, "await" | "new") {
            let value = self.variables.get(name).cloned();
            self.push(&value.unwrap_or_else(|| HOLE.into()));
        }
        after
    }

    /// Awk's `print > "file"` and `getline < "file"`.
    fn redirection(&mut self, text: &'a str, role: Role) -> &'a str {
        let quoted = text.trim_start_matches(' ').strip_prefix('"').and_then(|rest| rest.split_once('"'));
        self.acts.extend(quoted.map(|(file, _)| Act::File(file.to_owned(), role)));
        text
    }

    fn punctuation(&mut self, mark: char) {
        while self.current.is_bare && matches!(mark, ';' | '\n' | '}' | ')') {
            self.close();
        }
        match mark {
            '(' => self.open("", None),
            ')' => self.close(),
            ',' => self.current.arguments.extend(self.current.value.take()),
            '/' if self.current.value.is_some() => self.push("/"),
            '\n' | ';' if self.outer.is_empty() => {
                let value = self.current.value.take();
                self.variables.extend(self.assigning.take().zip(value));
            }
            _ => {}
        }
    }

    fn open(&mut self, callee: &'a str, receiver: Option<String>) {
        let owner = || self.variables.get(callee.split_once('.')?.0).cloned();
        let call = Call { callee, receiver: receiver.or_else(owner), ..Call::default() };
        self.outer.push(std::mem::replace(&mut self.current, call));
    }

    fn close(&mut self) {
        let Some(outer) = self.outer.pop() else { return };
        let mut call = std::mem::replace(&mut self.current, outer);
        call.arguments.extend(call.value.take());
        let value = self.called(&call);
        self.push(&value.unwrap_or_else(|| HOLE.into()));
    }

    /// Notes what the call does, and gives its value if it builds a path.
    fn called(&mut self, call: &Call) -> Option<String> {
        let (owner, method) = call.callee.rsplit_once('.').unwrap_or(("", call.callee));
        let first = call.arguments.first().map(String::as_str);
        let receiver = call.receiver.as_deref().filter(|path| !path.starts_with(HOLE));
        let mode = call.arguments.get(1).map_or("", String::as_str);
        let (path, role) = match method {
            "home" | "homedir" => return Some("~".into()),
            "" | "Path" | "join" | "joinpath" | "expanduser" | "expand_path" | "abspath" | "resolve"
            | "str" | "getenv" => {
                let pieces: Vec<_> =
                    receiver.into_iter().chain(call.arguments.iter().map(String::as_str)).collect();
                return Some(pieces.join("/"));
            }
            "glob" | "iglob" | "rglob" | "globSync" | "listdir" | "scandir" | "walk" | "iterdir"
            | "readdirSync" => {
                let named = receiver.into_iter().chain(first).collect::<Vec<_>>().join("/");
                let pattern = if method.contains("glob") { named } else { format!("{named}/*.{HOLE}") };
                let is_known = first.or(receiver).is_some() && !pattern.starts_with(HOLE);
                self.listed.extend(is_known.then_some(pattern));
                return None;
            }
            "read_text" | "read_bytes" => (receiver, Role::Read),
            "write_text" | "write_bytes" => (receiver, Role::Overwrite),
            "open" | "fopen" | "openSync" if mode.len() <= 3 && mode.contains(['w', 'a', '+']) => {
                (first, Role::Overwrite)
            }
            // Perl's mode comes after the handle, with the path or before it.
            "open" if mode.starts_with('>') => {
                (call.arguments.last().map(|path| path.trim_start_matches(['>', ' '])), Role::Overwrite)
            }
            "open" | "fopen" | "openSync" | "readFile" | "readFileSync" | "createReadStream"
            | "readTextFile" | "file_get_contents" | "readfile" => (first, Role::Read),
            "copy" | "copy2" | "copyfile" | "copytree" | "copyFileSync" | "cpSync" => {
                self.file(first, Role::Read);
                (Some(mode), Role::Overwrite)
            }
            "rename" | "renameSync" | "move" | "mv" if receiver.is_none() => {
                self.file(first, Role::Edit);
                (Some(mode), Role::Overwrite)
            }
            "chmod" | "chmodSync" | "chown" | "chownSync" | "truncate" | "truncateSync" => {
                (receiver.or(first), Role::Edit)
            }
            "read" | "readlines" if owner == "File" || owner == "IO" => (first, Role::Read),
            "write" if owner == "File" => (first, Role::Overwrite),
            "writeFile" | "writeFileSync" | "appendFile" | "appendFileSync" | "file_put_contents" => {
                (first, Role::Overwrite)
            }
            "remove" | "delete" if matches!(owner, "os" | "File" | "Deno") => (first, Role::Delete),
            _ if DELETIONS.split(' ').any(|it| it == method) => (receiver.or(first), Role::Delete),
            _ => {
                self.reached_out(call, owner, method, first?);
                return None;
            }
        };
        self.file(path, role);
        None
    }

    fn file(&mut self, path: Option<&str>, role: Role) {
        self.deletes_computed |= role == Role::Delete && path.is_none_or(|path| path.contains(HOLE));
        let path = path.filter(|path| !path.starts_with(HOLE) && !path.contains(['\n', ':']));
        self.acts.extend(path.map(|path| Act::File(path.to_owned(), role)));
    }

    fn reached_out(&mut self, call: &Call, owner: &str, method: &str, first: &str) {
        let is_url = first.starts_with("http://") || first.starts_with("https://");
        let is_known = !first.starts_with(HOLE);
        let act = match method {
            "exec" | "eval" if owner.is_empty() && !is_known => return self.evaluates = true,
            "exec" | "eval" if owner.is_empty() && (method == "eval" || self.dialect == Dialect::Python) => {
                Some(Act::Script(first.to_owned()))
            }
            // The second argument is the name that the program is told it has.
            "execv" | "execvp" | "execl" | "execlp" if is_known => Some(Act::Run(
                call.arguments.iter().take(1).chain(call.arguments.iter().skip(2)).cloned().collect(),
            )),
            "execute" if owner == "os" && is_known => Some(Act::Shell(first.to_owned())),
            "execute" | "executescript" | "query" => {
                database::worst(first, false).map(|(risk, statement)| Act::Risk(risk, statement))
            }
            "system" | "popen" | "exec" | "execSync" | "shell_exec" | "passthru" | "getoutput"
            | "getstatusoutput" | "proc_open"
                if is_known =>
            {
                Some(Act::Shell(call.arguments.join(" ")))
            }
            "run" | "call" | "check_call" | "check_output" | "Popen" | "spawn" | "spawnSync" | "execFile"
            | "execFileSync"
                if is_known && (self.has_subprocess || !matches!(method, "run" | "call")) =>
            {
                let words = call.arguments.iter().filter(|word| word.as_str() != "\0").cloned();
                Some(if first.contains(' ') {
                    Act::Shell(first.to_owned())
                } else {
                    Act::Run(words.collect())
                })
            }
            "get" | "urlopen" | "urlretrieve" | "Request" | "fetch" | "post" | "put" | "patch" | "delete"
                if is_url =>
            {
                self.downloads = true;
                let verbs = ["post", "put", "patch", "delete"];
                let mut words = call.arguments.iter().map(|word| word.trim_matches(HOLE)).chain([method]);
                let sends = words.any(|word| verbs.iter().any(|verb| word.eq_ignore_ascii_case(verb)));
                Some(Act::Request { url: first.to_owned(), sends })
            }
            _ => None,
        };
        self.acts.extend(act);
    }
}
