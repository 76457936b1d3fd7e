//! Which source files a build covers.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Patterns over whole absolute paths. `*` stands for any text, slashes too, and `?` for one
/// character.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Filter {
    /// If there are any, no other file is covered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// These win over `include`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub fn admits(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &path));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    remainders(pattern, text).contains("")
}

/// The tails of `pattern` that the rest of a path may match, once it has begun with `prefix`.
pub fn remainders<'a>(pattern: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let with_empty_stars = |tail: &'a str| [tail, tail.trim_start_matches('*')];
    let mut tails = BTreeSet::from(with_empty_stars(pattern));
    for character in prefix.chars() {
        let advance = |tail: &'a str| match tail.chars().next()? {
            '*' => Some(tail),
            '?' => Some(&tail[1..]),
            _ => tail.strip_prefix(character),
        };
        let advanced = tails.into_iter().filter_map(advance);
        tails = advanced.flat_map(with_empty_stars).collect();
    }
    tails
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards() {
        for (pattern, text, expected) in [
            ("/a/*", "/a/b/c.h", true),
            ("/a/*", "/ab/c.h", false),
            ("*/t_?.hip", "/é/t_é.hip", true),
            ("*/t_?.hip", "/x/t_ab.hip", false),
            ("*a**b*", "ab", true),
            ("/a[1].h", "/a[1].h", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn exclusion_wins() {
        let filter = Filter {
            include: vec!["/src/*".into()],
            exclude: vec!["*/gen/*".into()],
        };
        let admitted = ["/src/a.h", "/src/gen/a.h", "/b.h"].map(|p| filter.admits(Path::new(p)));
        assert_eq!(admitted, [true, false, false]);
    }
}
