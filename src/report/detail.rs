//! How much a report lists. Counts and answers cover every record whatever it is.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detail {
    /// How many rows a list keeps at either end.
    pub rows: usize,
    /// The same for the timeline.
    pub calls: usize,
    /// How many characters are kept of a command, a prompt or an error.
    pub chars: usize,
    /// How many lines are kept of one file's diff.
    pub diff_lines: usize,
}

impl Detail {
    /// For text that is read from top to bottom.
    pub const BRIEF: Self = Self { rows: 15, calls: 15, chars: 1000, diff_lines: 40 };
    /// For a page that is searched. With more than twice `calls`, a browser takes too long to open it.
    pub const PAGE: Self = Self { rows: 200, calls: 10_000, chars: 16_000, diff_lines: 1000 };
    pub const ALL: Self =
        Self { rows: usize::MAX, calls: usize::MAX, chars: usize::MAX, diff_lines: usize::MAX };

    /// A page's, with this many rows of everything.
    pub const fn rows(rows: usize) -> Self {
        Self { rows, calls: rows, ..Self::PAGE }
    }
}
