//! A home folder that is not the user's.

use std::path::PathBuf;

use super::usual;
use crate::core::util::files;
use crate::sandbox::settings::Format;
use crate::sandbox::{Access, Sandbox};

impl Sandbox {
    /// Puts a private folder in the place of the user's home, with only toolchains and caches in it.
    pub fn empty_home(&mut self) -> &mut Self {
        self.add(self.places.user_home.clone(), Access::Empty)
    }

    /// As [`Sandbox::empty_home`], and makes `folder` the command's home. Tools are told where their
    /// toolchains and caches are, and find those and their settings in it too.
    pub fn private_home(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        let moves = self.moves();
        for line in usual().filter(|line| matches!(line.kind, "cache" | "apart" | "toolchain")) {
            let path = self.place(&line, &moves);
            if let Some(variable) = line.more.filter(|_| path.exists()) {
                self.set(variable, path);
            }
        }
        let folder = folder.into();
        for (path, .., shown) in
            self.settings().into_iter().filter(|(_, format, ..)| !matches!(format, Format::Shell))
        {
            // A tool whose settings cannot be copied is only without them. Git's would name the user.
            let own = path.strip_prefix(&self.places.user_home).ok().map(|rest| folder.join(rest));
            if let Some(own) = own.filter(|own| !own.ends_with(".gitconfig") && !own.ends_with("git/config"))
            {
                let _ = files::create_folder(&own.with_file_name("")).map(|()| std::fs::write(own, shown));
            }
        }
        for line in usual().filter(|line| line.kind == "cache") {
            let own = line.path.strip_prefix("~/").map(|rest| (self.place(&line, &moves), folder.join(rest)));
            self.aliases.extend(own);
        }
        self.set("HOME", &folder);
        self.empty_home().write(folder)
    }
}
