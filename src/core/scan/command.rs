//! Passwords on command lines, where only the program says that `-p` or `-u` introduces one.

use std::ops::Range;

use memchr::memmem;

use super::assigned::{Value, grade_password};
use super::mask::OPENING;
use super::secrecy::{JUDGED, is_generated};
use super::words::{is_one_of, run};

pub(super) const RULE: &str = "command-password";

pub(super) struct Program {
    /// Its name, or the subcommand that many programs share.
    pub anchor: &'static str,
    short: u8,
    /// Those named `--password` are found as assignments, and need not be listed.
    long: &'static str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `-p secret` or `-psecret`.
    Alone,
    /// Only `-psecret`: what follows a bare `-p` is a database.
    Attached,
    /// `-u user:secret`.
    Pair,
}

pub(super) const PROGRAMS: [Program; 14] = [
    Program::new("curl", b'u', "--user --proxy-user -U", Form::Pair),
    Program::new("mysql", b'p', "", Form::Attached),
    Program::new("mariadb", b'p', "", Form::Attached),
    Program::new("sshpass ", b'p', "", Form::Alone),
    Program::new("login ", b'p', "", Form::Alone),
    Program::new("redis-cli ", b'a', "", Form::Alone),
    Program::new("mongosh ", b'p', "", Form::Alone),
    Program::new("mongodump ", b'p', "", Form::Alone),
    Program::new("mongorestore ", b'p', "", Form::Alone),
    Program::new("sqlcmd ", b'P', "", Form::Alone),
    Program::new("ldapsearch ", b'w', "", Form::Alone),
    Program::new("ldapmodify ", b'w', "", Form::Alone),
    Program::new("unzip ", b'P', "", Form::Alone),
    Program::new("zip ", b'P', "", Form::Alone),
];

impl Program {
    const fn new(anchor: &'static str, short: u8, long: &'static str, form: Form) -> Self {
        Self { anchor, short, long, form }
    }

    /// Reports each password in the command that goes on at `from`, and returns where that ends.
    pub fn read(&self, text: &[u8], from: usize, mut found: impl FnMut(Range<usize>, &'static str)) -> usize {
        let rest = text.split_at(from).1;
        let command = rest.split_at(self.length_of_command(rest)).0;
        for at in memmem::find_iter(command, " -") {
            let value = self.after_flag(rest.split_at(at + 1).1).and_then(|value| self.password_in(value));
            if let Some((value, rule)) = value {
                found(value.span_in(text), rule);
            }
        }
        from + command.len()
    }

    fn length_of_command(&self, text: &[u8]) -> usize {
        let ends_line = |&at: &usize| {
            let (before, rest) = text.split_at(at);
            let backslashes = before.iter().rev().take(16).take_while(|&&byte| byte == b'\\').count();
            match rest {
                [b'\n', ..] => !before.ends_with(b"\\") && !before.ends_with(b"\\\r"),
                // Each layer of JSON doubles the backslashes, so any other count continues the line.
                _ => backslashes.is_power_of_two(),
            }
        };
        let mut stops =
            memchr::memchr3_iter(b'\n', b'\\', b' ', text).filter_map(|at| match text.split_at(at) {
                (_, [b'\n', ..]) => Some(at).filter(ends_line),
                (_, [b'\\', b'n', ..]) => Some(at + 1).filter(ends_line),
                // A header may hold a `;`, and a pair is not mistaken for the next command's flag.
                ([.., b';' | b'|'] | [.., b'&', b'&'], [b' ', ..]) if self.form != Form::Pair => Some(at),
                _ => None,
            });
        stops.next().unwrap_or(text.len())
    }

    /// What follows the flag that starts `text`, if it is the one for a password.
    fn after_flag<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let flag = run(text, 16, |byte| byte.is_ascii_alphabetic() || byte == b'-');
        let is_last_of_several = self.form == Form::Pair && !flag.starts_with(b"--") && flag.len() <= 6;
        let is_whole = match flag {
            [b'-', only] => *only == self.short,
            [.., last] => is_last_of_several && *last == self.short,
            [] => false,
        };
        match (text, text.split_at(flag.len()).1) {
            (_, [b' ' | b'=', rest @ ..]) if is_whole || is_one_of(flag, self.long) => {
                (self.form != Form::Attached).then_some(rest)
            }
            ([b'-', short, rest @ ..], _) if *short == self.short => Some(rest),
            _ => None,
        }
    }

    fn password_in<'t>(&self, text: &'t [u8]) -> Option<(Value<'t>, &'static str)> {
        let mut value =
            Value::at(text, 4 * JUDGED).filter(|value| !value.text.starts_with(OPENING.as_bytes()))?;
        if self.form == Form::Pair {
            let (user, password) = value.split_at(memchr::memchr(b':', value.text)?);
            value = match password.text {
                // An API's key often stands in the user's place.
                [] if is_generated(user.text) => user,
                [] if !value.quoted => Value::at(text.get(value.text.len()..)?, 4 * JUDGED)?,
                _ => password,
            };
        }
        let rule = grade_password(value.text, RULE)?;
        // After a longer flag that starts alike, such as `-p8080:80`, stands no password.
        value.text.iter().any(u8::is_ascii_alphabetic).then_some((value, rule))
    }
}
