//! What a server's command line starts, behind the programs that only fetch or interpret it.

use std::path::Path;

/// Programs and subcommands that only fetch or interpret the server named after them.
const LAUNCHERS: &str = "npx npm pnpm pnpx yarn bun bunx deno node tsx uv uvx pipx python ruby java dotnet go \
                         docker podman env sh bash run exec dlx tool x";
/// Launchers' options whose value is the next word.
const VALUE_OPTIONS: &str = "-e --env --env-file -v --volume --mount --name --network -w --workdir --user \
                             --platform --directory --project --python --with --from -p --package --registry \
                             --spec --pull --add-host --entrypoint --index-url --label -u";

pub struct Launched<'a> {
    /// The launchers and their subcommands, as written.
    pub launchers: Vec<&'a str>,
    /// Their options and the variables that they set, each with its value or an empty one.
    pub options: Vec<(&'a str, &'a str)>,
    /// The package, image, program or file.
    pub subject: &'a str,
    pub arguments: &'a [String],
}

impl<'a> Launched<'a> {
    /// `None` if the line has nothing but launchers.
    pub fn of(line: &'a [String]) -> Option<Self> {
        let (mut launchers, mut options, mut words) = (Vec::new(), Vec::new(), line.iter());
        let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
        loop {
            let word = words.next()?.as_str();
            let assignment = word.split_once('=').filter(|_| word.starts_with('-') || !word.contains("=="));
            if is_in(VALUE_OPTIONS, word) {
                options.push((word, words.next()?.as_str()));
            } else if assignment.is_some() || word.starts_with('-') {
                options.push(assignment.unwrap_or((word, "")));
            } else if is_in(LAUNCHERS, stem(word).trim_end_matches(|c: char| c.is_ascii_digit())) {
                launchers.push(word);
            } else {
                return Some(Self { launchers, options, subject: word, arguments: words.as_slice() });
            }
        }
    }

    /// The values of the launchers' options that have one of these names.
    pub fn values(&self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| names.contains(name)).map(|(_, value)| *value)
    }
}

/// A file's or package's name without its folder, version or extension.
pub fn stem(word: &str) -> &str {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split(['@', ':', '=', '.']).next().unwrap_or(name)
}
