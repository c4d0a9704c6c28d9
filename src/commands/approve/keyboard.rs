//! Single keys from the controlling terminal. What was typed before a question appeared is thrown
//! away, so that no stray key can answer it.

use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::os::fd::AsRawFd as _;
use std::time::Duration;

use rustix::event::{FdSetElement, Timespec, fd_set_insert, fd_set_num_elements, select};
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios};

/// How long the keyboard must be still before a question is put. A person who is typing, or leaning
/// on a key, has not read it.
const STILL_FOR: Duration = Duration::from_millis(300);

pub const CTRL_C: u8 = 3;
pub const CTRL_D: u8 = 4;

/// The terminal in single-key mode, until this is dropped.
pub struct Keyboard {
    tty: File,
    normal: Termios,
}

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        let tty = File::options().read(true).write(true).open("/dev/tty")?;
        let keyboard = Self { normal: termios::tcgetattr(&tty)?, tty };
        keyboard.single_keys()?;
        Ok(keyboard)
    }

    /// The terminal, to write to.
    pub fn screen(&self) -> io::Result<File> {
        self.tty.try_clone()
    }

    /// Discards input until none has come for a moment. Returns whether it included an interrupt.
    pub fn settle(&mut self) -> io::Result<bool> {
        while let Some(key) = self.key(STILL_FOR)? {
            if key == CTRL_C {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Throws away what has been typed so far.
    pub fn discard(&self) -> io::Result<()> {
        Ok(termios::tcflush(&self.tty, QueueSelector::IFlush)?)
    }

    /// The next key, if one is pressed in time. A paste, or the escape sequence of an arrow key,
    /// arrives as several bytes at once and reads as 0.
    pub fn key(&mut self, within: Duration) -> io::Result<Option<u8>> {
        if !self.has_input(within)? {
            return Ok(None);
        }
        let mut bytes = [0; 256];
        let length = self.tty.read(&mut bytes)?;
        Ok(Some(match bytes.get(..length).unwrap_or_default() {
            [] => CTRL_C,
            [key] | [key, b'\r' | b'\n'] => key.to_ascii_lowercase(),
            several => {
                if several.contains(&CTRL_C) {
                    CTRL_C
                } else {
                    0
                }
            }
        }))
    }

    /// macOS cannot `poll` a terminal.
    fn has_input(&self, within: Duration) -> io::Result<bool> {
        let (timeout, file) = (Timespec::try_from(within).map_err(io::Error::other)?, self.tty.as_raw_fd());
        let mut files = vec![FdSetElement::default(); fd_set_num_elements(1, file + 1)];
        fd_set_insert(&mut files, file);
        // SAFETY: the one file in the set is this keyboard's, which stays open throughout.
        #[expect(unsafe_code, reason = "`select` takes files by their numbers")]
        let ready = unsafe { select(file + 1, Some(&mut files), None, None, Some(&timeout)) };
        match ready {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    /// A line of text, with the terminal's own editing.
    pub fn line(&mut self, prompt: &str) -> io::Result<String> {
        termios::tcsetattr(&self.tty, OptionalActions::Now, &self.normal)?;
        self.discard()?;
        self.tty.write_all(prompt.as_bytes())?;
        let mut line = String::new();
        BufReader::new(&self.tty).read_line(&mut line)?;
        self.single_keys()?;
        Ok(line.trim().to_owned())
    }

    /// Interrupts arrive as keys too, so that the terminal is always put back.
    fn single_keys(&self) -> io::Result<()> {
        let mut mode = self.normal.clone();
        mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
        Ok(termios::tcsetattr(&self.tty, OptionalActions::Now, &mode)?)
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        // If the terminal has gone there is nothing to put back.
        let _ = termios::tcsetattr(&self.tty, OptionalActions::Flush, &self.normal);
    }
}
