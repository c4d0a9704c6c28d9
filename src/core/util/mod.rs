//! Small parts that know nothing of calls or rules.

pub mod arguments;
pub mod digest;
pub mod document;
pub mod files;
pub mod git;
pub mod json;
pub mod launcher;
pub mod lineage;
pub mod paths;
pub mod pattern;
pub mod process;
pub mod remote;
pub mod repository;
pub mod text;

/// Declares an enum that config, log and people all know by one word a variant. Variants are
/// ordered as written.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+ }

        impl $name {
            /// The word that this is written as.
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub(crate) use words;

/// For a value of which each change is one step, so that a panic leaves nothing half done.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
