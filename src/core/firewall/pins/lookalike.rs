//! Names that a reader could take for one another.

use crate::core::util::text::is_invisible;

/// Whether two different names look the same, or do but for two swapped letters. Servers often
/// share a name outright, and then the server's own name tells them apart.
pub(super) fn could_pass_for(name: &str, other: &str) -> bool {
    let (own, theirs) = (appearance(name), appearance(other));
    name != other && letters(name) == letters(other) && strsim::osa_distance(&own, &theirs) <= 1
}

/// The same for any two names of which one could pass for the other.
pub(super) fn letters(name: &str) -> String {
    let mut letters: Vec<char> = appearance(name).chars().collect();
    letters.sort_unstable();
    letters.into_iter().collect()
}

/// A name with each character replaced by the one that it is drawn like (Unicode's UTS 39).
fn appearance(name: &str) -> String {
    let drawn = unicode_security::skeleton(name).filter(|&c| !is_invisible(c));
    drawn.map(|c| if c == '-' { '_' } else { c.to_ascii_lowercase() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disguised_name_passes_for_the_real_one_and_a_related_name_does_not() {
        for name in [
            "s\u{435}nd_email",
            "send_emai1",
            "send_ernail",
            "send-email",
            "send_emial",
            "send_\u{200b}email",
        ] {
            assert!(could_pass_for(name, "send_email"), "{name}");
        }
        for name in ["send_email", "send_emails", "email_send", "read_email"] {
            assert!(!could_pass_for(name, "send_email"), "{name}");
        }
    }
}
