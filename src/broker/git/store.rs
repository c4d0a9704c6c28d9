//! The objects of a push, and the earlier ones that they are compared with.
//!
//! The pack is indexed in an empty repository of Lodestar's own. Earlier objects come from repositories
//! that the agent can write to, and git does not check what it reads from those. So each object is hashed
//! here as it is read, and one that is not what its id says ends the push.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::Fault;
use super::id::Id;
use super::object::{Commit, Kind, Tag};
use crate::core::util::files::At as _;
use crate::core::util::git::Git;

const MAX_PACK: u64 = 4 << 30;
const MAX_OBJECTS: u32 = 4_000_000;
/// Of a commit, a tag or a tree, each of which is held whole.
pub const MAX_WHOLE: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// Deeper than tags name tags.
const MAX_PEELS: usize = 16;
const PIECE: u64 = 1 << 20;

/// They bound git's memory: a larger file is streamed, or refused if it comes as a delta.
const BOUNDS: [(&str, &str); 4] = [
    ("core.bigFileThreshold", "16m"),
    ("core.packedGitWindowSize", "16m"),
    ("core.packedGitLimit", "64m"),
    ("pack.threads", "2"),
];
const MAX_ALLOCATION: &str = "600m";

pub struct Store {
    pub sent: HashSet<Id>,
    asks: ChildStdin,
    answers: BufReader<ChildStdout>,
    deadline: Instant,
    /// Dropping it ends the git that answers.
    _running: mpsc::Sender<()>,
}

impl Store {
    /// Saves `pack` in the empty `folder`, and returns it beside its objects. `like` is any id of the
    /// push, and `earlier` are folders of objects.
    pub fn open(
        folder: &Path,
        pack: impl Read,
        like: Id,
        earlier: &[PathBuf],
    ) -> Result<(Self, File), Fault> {
        ["refs", "objects/pack"].iter().try_for_each(|inner| fs::create_dir_all(folder.join(inner)))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
        let config =
            format!("[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat={}\n", like.format());
        fs::write(folder.join("config"), config)?;
        let saved = folder.join("objects/pack/pack-sent.pack");
        save(pack, &saved)?;
        let deadline = Instant::now() + PATIENCE;
        let git = || {
            let git = Git::sealed(folder).by(deadline).env("GIT_ALLOC_LIMIT", MAX_ALLOCATION);
            BOUNDS.iter().fold(git, |git, (key, value)| git.set(key, value))
        };
        git().words("index-pack").arg(&saved).bytes()?;
        let listed = git().words("cat-file --batch-all-objects --batch-check=%(objectname)").bytes()?;
        let sent = listed.split(|byte| *byte == b'\n').filter_map(Id::of_hex).collect();

        let earlier = earlier.iter().filter_map(|path| path.to_str()).filter(|path| !path.contains('\n'));
        fs::create_dir(folder.join("objects/info"))?;
        fs::write(folder.join("objects/info/alternates"), earlier.collect::<Vec<_>>().join("\n"))?;
        let mut reader = git().words("cat-file --batch").into_command();
        let mut reader = reader.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (asks, answers) = reader.stdin.take().zip(reader.stdout.take()).ok_or(Fault::CutShort)?;
        let (running, ended) = mpsc::channel();
        // A named pipe among the earlier objects would keep it waiting for ever.
        std::thread::Builder::new().spawn(move || {
            let _ = ended.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            reader.kill().and_then(|()| reader.wait())
        })?;
        Ok((
            Self { sent, asks, answers: BufReader::new(answers), deadline, _running: running },
            File::open(saved)?,
        ))
    }

    /// Gives `take` each piece of an object, with the kind and size of all of it. `None` if it is not there.
    pub fn stream(&mut self, id: Id, mut take: impl FnMut(Kind, u64, &[u8])) -> Result<Option<Kind>, Fault> {
        if Instant::now() > self.deadline {
            return Err(Fault::Limit(format!("{} minutes to read it", PATIENCE.as_secs() / 60)));
        }
        let mut head = String::new();
        self.asks.write_all(format!("{id}\n").as_bytes())?;
        self.answers.read_line(&mut head)?;
        let (kind, size) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "missing"] if !self.sent.contains(&id) => return Ok(None),
            [_, kind, size] => Kind::of(kind.as_bytes()).zip(size.parse().ok()).ok_or(Fault::Damaged(id))?,
            _ => return Err(Fault::Damaged(id)),
        };
        let (mut hasher, mut rest, mut piece) = (id.hasher(), (&mut self.answers).take(size), Vec::new());
        hasher.update(format!("{kind} {size}\0").as_bytes());
        while (&mut rest).take(PIECE).read_to_end(&mut piece)? > 0 {
            hasher.update(&piece);
            take(kind, size, &piece);
            piece.clear();
        }
        self.answers.skip_until(b'\n')?;
        if hasher.finish().as_ref() == id.bytes() { Ok(Some(kind)) } else { Err(Fault::Damaged(id)) }
    }

    /// `None` if it is not there, or is larger than `limit`.
    pub fn load(&mut self, id: Id, limit: u64) -> Result<Option<(Kind, Vec<u8>)>, Fault> {
        let mut whole = Some(Vec::new());
        let kind = self.stream(id, |_, size, piece| {
            whole.take_if(|_| size > limit);
            whole.iter_mut().for_each(|whole| whole.extend(piece));
        })?;
        Ok(kind.zip(whole))
    }

    /// The commit that `id` is, or that it names as a tag.
    pub fn commit(&mut self, mut id: Id) -> Result<Option<(Id, Commit)>, Fault> {
        for _ in 0..MAX_PEELS {
            match self.load(id, MAX_WHOLE)? {
                Some((Kind::Commit, text)) => {
                    return Ok(Some((id, Commit::parse(&text).ok_or(Fault::Damaged(id))?)));
                }
                Some((Kind::Tag, text)) => id = Tag::parse(&text).ok_or(Fault::Damaged(id))?.object,
                _ => break,
            }
        }
        Ok(None)
    }

    pub fn tree(&mut self, id: Id) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.load(id, MAX_WHOLE)?.filter(|(kind, _)| *kind == Kind::Tree).map(|(_, tree)| tree))
    }
}

fn save(pack: impl Read, to: &Path) -> Result<(), Fault> {
    let (mut pack, mut head) = (pack.take(MAX_PACK + 1), [0; 12]);
    pack.read_exact(&mut head).map_err(|_| Fault::CutShort)?;
    let [b'P', b'A', b'C', b'K', _, _, _, _, count @ ..] = head else {
        return Err(Fault::Malformed("the start of its pack"));
    };
    if u32::from_be_bytes(count) > MAX_OBJECTS {
        return Err(Fault::Limit(format!("{MAX_OBJECTS} objects")));
    }
    let mut file = io::BufWriter::with_capacity(PIECE as usize, File::create_new(to).at("create", to)?);
    if io::copy(&mut head.chain(pack), &mut file).at("receive", to)? > MAX_PACK {
        return Err(Fault::Limit(format!("{} GiB", MAX_PACK >> 30)));
    }
    Ok(file.flush().at("receive", to)?)
}
