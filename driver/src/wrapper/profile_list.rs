//! Turns a filter into a list for clang's `-fprofile-list`.
//!
//! Clang matches a path as it was written, `..` and all. Where that leaves a doubt, the list errs
//! toward instrumenting, and the report applies the filter again to the true path.

use std::collections::BTreeSet;
use std::path::Path;

use hipcov_formats::filter::{self, Filter};

/// Instruments nothing. Function rules win over the file rules of any other list.
pub const NOTHING: &str = "[clang]\nfunction:*=skip\ndefault:skip\n";

/// The list for a compiler that runs in `folder`, or anywhere.
pub fn text(filter: &Filter, folder: Option<&Path>) -> String {
    let spell = |patterns: &[String]| {
        BTreeSet::from_iter(
            patterns
                .iter()
                .flat_map(|pattern| spellings(pattern, folder)),
        )
    };
    let (mut included, excluded) = (spell(&filter.include), spell(&filter.exclude));
    included.extend(
        filter
            .include
            .iter()
            .flat_map(|pattern| from_a_neighbour(pattern)),
    );
    if !included.is_empty() {
        included.extend(["*//*", "*/./*"].map(escape));
        included.extend(folder.is_none().then(|| "[^/]*".into()));
    }
    let leaving = BTreeSet::from_iter(excluded.iter().flat_map(|spelling| out_of(spelling)));

    // A header that no rule matches is treated as the main file is, so one rule matches all where
    // it can. Clang ranks `allow` above `skip` above no category, which leaves no rank for such a
    // rule below both lists.
    let all = BTreeSet::from(["*".to_owned()]);
    let groups = match (included.is_empty(), excluded.is_empty()) {
        (true, _) => [all, excluded, leaving],
        (false, true) => [BTreeSet::new(), all, included],
        (false, false) => [included, excluded, leaving],
    };
    let mut text = String::from("[clang]\n");
    for (rules, category) in groups.iter().zip(["", "=skip", "=allow"]) {
        text.extend(
            rules
                .iter()
                .map(|rule| format!("source:{rule}{category}\n")),
        );
    }
    text + "default:skip\n"
}

/// The paths that reach a pattern's files by way of `..`, as `tests/../src/a.h` does.
fn from_a_neighbour(pattern: &str) -> impl Iterator<Item = String> {
    let tails = pattern
        .match_indices('/')
        .map(|(slash, _)| &pattern[slash..]);
    let named = tails.filter(|tail| !tail.starts_with("/*"));
    named.map(|tail| escape(&format!("*/..{tail}")))
}

/// The paths that start in a folder and leave it again.
fn out_of(spelling: &str) -> impl Iterator<Item = String> {
    let folder = spelling.strip_suffix("/*");
    let ways = ["/../*", "/*/../../*"].map(|way| Some(folder?.to_owned() + &escape(way)));
    ways.into_iter().flatten()
}

/// A pattern, and the same for paths that start in the working folder or in one above it.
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
source:*//*
source:*/[.]/*
source:*/[.][.]/p/src/*
source:*/[.][.]/src/*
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
