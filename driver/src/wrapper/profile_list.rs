//! Turns a filter into a list for clang's `-fprofile-list`.

use std::collections::BTreeSet;
use std::path::Path;

use hipcov_formats::filter::{self, Filter};

/// Instruments nothing. Function rules win over the file rules of any other list.
pub const NOTHING: &str = "[clang]\nfunction:*=skip\ndefault:skip\n";

/// The list for a compiler that runs in `folder`.
pub fn text(filter: &Filter, folder: Option<&Path>) -> String {
    let mut text = String::from("[clang]\n");
    // Exclusion wins in every release: older ones rank `skip` above a rule with no category, and
    // newer ones take the last rule that matches.
    for (patterns, category) in [(&filter.include, ""), (&filter.exclude, "=skip")] {
        let spellings = patterns
            .iter()
            .flat_map(|pattern| spellings(pattern, folder));
        for spelling in BTreeSet::from_iter(spellings) {
            text += &format!("source:{spelling}{category}\n");
        }
    }
    let default = if filter.include.is_empty() {
        "allow"
    } else {
        "skip"
    };
    text + "default:" + default + "\n"
}

/// Clang matches a path as it was written, so a pattern is restated for paths that start in the
/// working folder or in one above it.
fn spellings(pattern: &str, folder: Option<&Path>) -> Vec<String> {
    let mut spellings = vec![escape(pattern)];
    for (level, base) in folder.into_iter().flat_map(Path::ancestors).enumerate() {
        let starts = match level {
            0 => vec![String::new(), escape("./")],
            _ => vec![escape(&"../".repeat(level))],
        };
        let tails = filter::remainders(pattern, &base.join("").to_string_lossy());
        for tail in tails
            .into_iter()
            .filter(|tail| !tail.is_empty() && !tail.starts_with('/'))
        {
            // The first character must not begin an absolute path, or go further up.
            let guard = if tail.starts_with('*') { "[^/.]" } else { "" };
            spellings.extend(
                starts
                    .iter()
                    .map(|start| format!("{start}{guard}{}", escape(tail))),
            );
        }
    }
    spellings
}

/// Clang 17 reads patterns as regular expressions and later ones as globs. This suits both.
fn escape(pattern: &str) -> String {
    let escape_one = |character: char| match character {
        '.' | '+' | '(' | ')' | '$' | '|' => format!("[{character}]"),
        '*' | '/' | '_' | '-' | ' ' => character.into(),
        _ if character.is_alphanumeric() || !character.is_ascii() => character.into(),
        _ => "[^/]".into(),
    };
    pattern.chars().map(escape_one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_restated_for_relative_paths() {
        let filter = Filter {
            include: vec!["/p/src/*".into()],
            exclude: vec!["/p/build/a=b.h".into()],
        };
        let expected = "[clang]
source:/p/src/*
source:[.][.]/[.][.]/p/src/*
source:[.][.]/src/*
source:/p/build/a[^/]b[.]h=skip
source:[.]/a[^/]b[.]h=skip
source:[.][.]/[.][.]/p/build/a[^/]b[.]h=skip
source:[.][.]/build/a[^/]b[.]h=skip
source:a[^/]b[.]h=skip
default:skip
";
        assert_eq!(text(&filter, Some("/p/build".as_ref())), expected);
    }

    #[test]
    fn a_pattern_for_the_working_folder_spares_absolute_paths() {
        let found = spellings("/p/*", Some("/p".as_ref()));
        assert_eq!(found, ["/p/*", "[^/.]*", "[.]/[^/.]*", "[.][.]/p/*"]);
    }
}
