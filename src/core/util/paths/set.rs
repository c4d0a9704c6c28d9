//! The one path matcher.
//!
//! | Pattern | Stands for |
//! |---|---|
//! | `/etc/ssl`, `~/.ssh` | that file, or that folder and all in it |
//! | `.`, `./build`, `src/*.rs` | the same, from the project's root |
//! | `*.pem`, `.git`, `**/a/b` | that name, anywhere |
//! | `!pattern` | an exception to the others; with no others, to everything |

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Places, Touch};
use crate::core::util::pattern::{BadPattern, Lean, List, Sketch, is_literal, levelled};

/// Globs over files. `~/` starts at the home folder and any other relative path at the project's
/// root; a bare name matches anywhere; `!` makes an exception.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct PathSet(List<PathPattern>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct PathPattern {
    written: String,
    is_exception: bool,
    exact: Shape,
    folded: Shape,
    /// Where the pattern's leading folders really are, if they are links.
    followed: Option<Box<Shape>>,
    needs: Sketch,
    /// Whether, matched exactly, it takes in what lies beneath a match.
    is_tree: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Shape {
    anchor: Anchor,
    /// The leading segments that have no wildcard, with no slash at either end.
    base: String,
    /// The remaining segments.
    globs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    Root,
    Home,
    Project,
    Anywhere,
}

/// A touch, spelt in each way that patterns compare it. Made once for any number of sets.
#[derive(Debug)]
pub struct Located<'a> {
    pub touch: &'a Touch,
    real: View<'a>,
    /// Only if it differs from `real`.
    named: Option<View<'a>>,
    sketch: Sketch,
}

#[derive(Debug)]
struct View<'a> {
    exact: Spelling<'a>,
    folded: Spelling<'a>,
}

/// A path and the two roots, none with a leading slash.
#[derive(Debug)]
struct Spelling<'a> {
    path: Cow<'a, str>,
    home: Cow<'a, str>,
    project: Cow<'a, str>,
}

impl Places {
    pub fn locate<'a>(&'a self, touch: &'a Touch) -> Located<'a> {
        let view = |path: &'a Path| {
            let exact = [path, &self.user_home, &self.project].map(unrooted);
            let spelling = |[path, home, project]: [Cow<'a, str>; 3]| Spelling { path, home, project };
            View { folded: spelling(exact.clone().map(folded)), exact: spelling(exact) }
        };
        let real = view(&touch.real);
        let named = (touch.named.as_os_str() != touch.real.as_os_str()).then(|| view(&touch.named));
        let sketch = match &named {
            _ if touch.recursive => Sketch::FULL,
            Some(named) => Sketch::of(&real.folded.path).with(Sketch::of(&named.folded.path)),
            None => Sketch::of(&real.folded.path),
        };
        Located { touch, real, named, sketch }
    }
}

impl Located<'_> {
    pub fn sketch(&self) -> Sketch {
        self.sketch
    }
}

impl PathSet {
    pub fn new<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> Result<Self, BadPattern> {
        patterns.into_iter().map(|text| PathPattern::try_from(text.as_ref().to_owned())).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any pattern starts at the project's root.
    pub fn depends_on_project(&self) -> bool {
        self.patterns().any(|pattern| pattern.exact.anchor == Anchor::Project)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &PathPattern> {
        self.0.iter()
    }

    /// Makes [`catches`](Self::catches) see the real place of a listed folder that is itself a link,
    /// as dotfile managers leave them. It costs a system call or two a pattern.
    pub fn follow_links(&mut self, places: &Places) {
        self.0.0.iter_mut().for_each(|pattern| pattern.follow_links(places));
    }

    /// For a deny or a hold: the pattern that takes in the touch by its named or its real path, in
    /// any letter case or Unicode form, or that lies beneath it if it is recursive.
    pub fn catches(&self, located: &Located<'_>) -> Option<&str> {
        [Some(&located.real), located.named.as_ref()].into_iter().flatten().find_map(|view| {
            let caught = self.first_listed(|pattern| pattern.catches(view, located))?;
            (!self.exceptions().any(|pattern| pattern.covers(view))).then_some(caught)
        })
    }

    /// For an allow: whether the real path is listed exactly, and no exception catches the touch.
    pub fn covers(&self, located: &Located<'_>) -> bool {
        let views = || [Some(&located.real), located.named.as_ref()].into_iter().flatten();
        self.first_listed(|pattern| pattern.covers(&located.real)).is_some()
            && !self.exceptions().any(|pattern| views().any(|view| pattern.catches(view, located)))
    }

    pub fn matches(&self, located: &Located<'_>, lean: Lean) -> bool {
        match lean {
            Lean::Wide => self.catches(located).is_some(),
            Lean::Narrow => self.covers(located),
        }
    }

    /// Sketches, one of which every path in the set has. None if the set lists only exceptions.
    pub fn needs(&self) -> Vec<Sketch> {
        self.patterns().filter(|pattern| !pattern.is_exception).map(|pattern| pattern.needs).collect()
    }

    /// Where each pattern starts that [`follow_links`](Self::follow_links) looks at: `~/a`, `./a` or `/a`.
    pub fn stems(&self) -> impl Iterator<Item = String> {
        self.patterns().map(|pattern| &pattern.exact).filter_map(|Shape { anchor, base, .. }| match anchor {
            _ if base.is_empty() => None,
            Anchor::Root => Some(format!("/{base}")),
            Anchor::Home => Some(format!("~/{base}")),
            Anchor::Project => Some(format!("./{base}")),
            Anchor::Anywhere => None,
        })
    }

    /// Whether this surely takes in every path that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        let is_included = |one: &PathPattern| self.patterns().any(|own| own.includes(one));
        let mut listed = other.patterns().filter(|pattern| !pattern.is_exception).peekable();
        self == other
            || (self.exceptions().next().is_none() && listed.peek().is_some() && listed.all(is_included))
    }

    /// The paths that are listed in full, and the files that a wildcard now matches. A bare name is
    /// looked for in the project. Exceptions are not applied.
    pub fn on_disk(&self, places: &Places) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for Shape { anchor, base, globs } in
            self.patterns().filter(|one| !one.is_exception).map(|one| &one.exact)
        {
            let root = match anchor {
                Anchor::Root => Path::new("/"),
                Anchor::Home => &places.user_home,
                Anchor::Project | Anchor::Anywhere => &places.project,
            };
            expand(root.join(base), globs, &mut found);
        }
        found
    }

    fn first_listed(&self, fits: impl Fn(&PathPattern) -> bool) -> Option<&str> {
        match self.patterns().find(|pattern| !pattern.is_exception && fits(pattern)) {
            Some(pattern) => Some(&pattern.written),
            None => (!self.is_empty() && self.patterns().all(|pattern| pattern.is_exception)).then_some("**"),
        }
    }

    fn exceptions(&self) -> impl Iterator<Item = &PathPattern> {
        self.patterns().filter(|pattern| pattern.is_exception)
    }
}

impl FromIterator<PathPattern> for PathSet {
    fn from_iter<I: IntoIterator<Item = PathPattern>>(patterns: I) -> Self {
        Self(patterns.into_iter().collect())
    }
}

impl PathPattern {
    /// One absolute path and all beneath it, whatever characters its name has.
    pub fn literal(path: &Path) -> Self {
        let exact = Shape { anchor: Anchor::Root, base: unrooted(path).into_owned(), globs: Vec::new() };
        Self::of(format!("/{}", Self::escape(&exact.base)), exact, true)
    }

    /// `name` as a glob that matches only itself.
    pub fn escape(name: &str) -> String {
        name.chars().flat_map(|c| "*?[]{}\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    fn of(written: String, exact: Shape, is_tree: bool) -> Self {
        let globs = exact.globs.iter().map(|glob| levelled(glob).into_owned()).collect();
        let folded = Shape { anchor: exact.anchor, base: levelled(&exact.base).into_owned(), globs };
        let in_globs = folded.globs.iter().map(|glob| Sketch::of_glob(glob));
        let needs = in_globs.fold(Sketch::of_words([&folded.base]), Sketch::with);
        Self {
            is_exception: written.starts_with('!'),
            written,
            exact,
            folded,
            followed: None,
            needs,
            is_tree,
        }
    }

    fn follow_links(&mut self, places: &Places) {
        let named = match self.exact.anchor {
            Anchor::Root => Path::new("/").join(&self.exact.base),
            Anchor::Home => places.user_home.join(&self.exact.base),
            Anchor::Project => places.project.join(&self.exact.base),
            Anchor::Anywhere => return,
        };
        let real = places.real(&named);
        if real != named {
            let base = levelled(&unrooted(&real)).into_owned();
            self.followed =
                Some(Box::new(Shape { anchor: Anchor::Root, base, globs: self.folded.globs.clone() }));
            self.needs = Sketch::default();
        }
    }

    fn includes(&self, other: &Self) -> bool {
        let (own, inner) = (&self.exact, &other.exact);
        let is_folder_above = own.globs.is_empty() && self.is_tree && own.anchor == inner.anchor;
        self.written == other.written || (is_folder_above && beneath(&inner.base, &own.base).is_some())
    }

    fn catches(&self, view: &View<'_>, located: &Located<'_>) -> bool {
        let reach = Reach { beneath: true, above: located.touch.recursive };
        located.sketch.has(&self.needs)
            && (self.folded.fits(&view.folded, reach)
                || self.followed.as_ref().is_some_and(|shape| shape.fits(&view.folded, reach)))
    }

    fn covers(&self, view: &View<'_>) -> bool {
        let reach = Reach { beneath: self.is_tree, above: false };
        match beneath(&view.exact.path, &view.exact.project) {
            // Allowing `src` must not allow a whole project that is kept under `~/src`.
            Some(inside) if self.exact.anchor == Anchor::Anywhere => {
                segments_fit(&self.exact.globs, inside, reach)
            }
            _ => self.exact.fits(&view.exact, reach),
        }
    }
}

impl TryFrom<String> for PathPattern {
    type Error = BadPattern;

    fn try_from(written: String) -> Result<Self, BadPattern> {
        let text = written.strip_prefix('!').unwrap_or(&written);
        let bad = |problem| Err(BadPattern::new(&written, problem));
        let (anchor, rest) = match text.split_once('/') {
            _ if text.trim().is_empty() => return bad("is empty; write `.` for the project"),
            _ if text.trim() != text => return bad("starts or ends with a space; remove it"),
            None if text == "~" => (Anchor::Home, ""),
            None if text == "." => (Anchor::Project, ""),
            Some(("~", rest)) => (Anchor::Home, rest),
            Some(("", rest)) => (Anchor::Root, rest),
            Some(("$HOME" | "${HOME}", _)) => return bad("has a variable, which is not expanded; write `~`"),
            None | Some(("**", _)) => (Anchor::Anywhere, text),
            Some((name, "")) if name != "." => (Anchor::Anywhere, text),
            Some(_) => (Anchor::Project, text),
        };
        let mut segments: Vec<_> = rest.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        if segments.contains(&"..") {
            return bad("has `..`, which no resolved path does; start it with `/` or `~/`");
        }
        let is_tree =
            text.ends_with('/') || segments.last().is_none_or(|last| *last == "**" || is_literal(last));
        segments.dedup_by(|a, b| *a == "**" && *b == "**");
        segments.pop_if(|last| *last == "**");
        if anchor == Anchor::Anywhere && segments.first().is_some_and(|first| *first != "**") {
            segments.insert(0, "**");
        }
        let (base, globs) = segments.split_at(segments.iter().take_while(|name| is_literal(name)).count());
        // At the start of a glob, and only there, `!` would negate it.
        let globs =
            globs.iter().map(|glob| if glob.starts_with('!') { format!("\\{glob}") } else { (*glob).into() });
        let exact = Shape { anchor, base: base.join("/"), globs: globs.collect() };
        exact.globs.iter().try_for_each(|glob| BadPattern::check_glob(glob, &written))?;
        Ok(Self::of(written, exact, is_tree))
    }
}

impl From<PathPattern> for String {
    fn from(pattern: PathPattern) -> Self {
        pattern.written
    }
}

/// Which paths count beside a match itself.
#[derive(Clone, Copy)]
struct Reach {
    beneath: bool,
    above: bool,
}

impl Shape {
    fn fits(&self, spelling: &Spelling<'_>, reach: Reach) -> bool {
        let root: &str = match self.anchor {
            Anchor::Root | Anchor::Anywhere => "",
            Anchor::Home => &spelling.home,
            Anchor::Project => &spelling.project,
        };
        // Any folder might hold a name that matches at any depth; saying so would stop them all.
        let floats = self.base.is_empty() && self.globs.first().is_some_and(|first| first == "**");
        let reach = Reach { above: reach.above && !floats, ..reach };
        let Some(inside) = beneath(&spelling.path, root) else {
            return reach.above && beneath(root, &spelling.path).is_some();
        };
        match beneath(inside, &self.base) {
            Some(rest) => segments_fit(&self.globs, rest, reach),
            None => reach.above && beneath(&self.base, inside).is_some(),
        }
    }
}

/// Only the latest `**` is ever retried, so the time is bounded by the product of the two lengths.
fn segments_fit(mut globs: &[String], mut path: &str, reach: Reach) -> bool {
    let mut retry = None;
    loop {
        let (name, after) = first_segment(path);
        match globs.split_first() {
            None if path.is_empty() || reach.beneath => return true,
            Some(_) if path.is_empty() => return reach.above,
            Some((glob, rest)) if glob == "**" => (globs, retry) = (rest, Some((rest, after))),
            Some((glob, rest)) if fast_glob::glob_match(glob, name) => (globs, path) = (rest, after),
            _ => {
                let Some((rest, from)) = retry else { return false };
                (globs, path, retry) = (rest, from, Some((rest, first_segment(from).1)));
            }
        }
    }
}

/// A `**` follows no link, so the walk ends.
fn expand(path: PathBuf, globs: &[String], found: &mut Vec<PathBuf>) {
    let Some((glob, rest)) = globs.split_first() else { return found.push(path) };
    for entry in path.read_dir().into_iter().flatten().flatten() {
        if glob != "**" && fast_glob::glob_match(glob, entry.file_name().as_encoded_bytes()) {
            expand(entry.path(), rest, found);
        } else if glob == "**" && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            expand(entry.path(), globs, found);
        }
    }
    if glob == "**" {
        expand(path, rest, found);
    }
}

fn first_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// What is left of `path` below `folder`, if it is that folder or inside it.
fn beneath<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn unrooted(path: &Path) -> Cow<'_, str> {
    match path.to_str() {
        Some(text) => Cow::Borrowed(text.trim_matches('/')),
        None => Cow::Owned(path.to_string_lossy().trim_matches('/').to_owned()),
    }
}

fn folded(text: Cow<'_, str>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => levelled(text),
        Cow::Owned(text) => Cow::Owned(levelled(&text).into_owned()),
    }
}
