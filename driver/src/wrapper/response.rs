//! Response files (`@file`), as clang reads them on Linux.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Result, ensure};

const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 10_000;
const MAX_TOTAL_SIZE: u64 = 64 << 20;

/// Replaces each `@file` by its words. One that cannot be opened stays, for the compiler to judge.
pub fn expand(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut expander = Expander {
        words: Vec::new(),
        open: Vec::new(),
        files_left: MAX_FILES,
        bytes_left: MAX_TOTAL_SIZE,
    };
    arguments.iter().try_for_each(|word| expander.add(word))?;
    Ok(expander.words)
}

struct Expander {
    words: Vec<OsString>,
    open: Vec<OsString>,
    files_left: usize,
    bytes_left: u64,
}

impl Expander {
    fn add(&mut self, word: &OsStr) -> Result<()> {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let Some(file) = path.and_then(|path| fs_err::File::open(Path::new(path)).ok()) else {
            self.words.push(word.to_owned());
            return Ok(());
        };
        let name = format!("the response file {}", file.path().display());
        ensure!(
            !self.open.iter().any(|open| open == word),
            "{name} includes itself"
        );
        ensure!(
            self.open.len() < MAX_DEPTH,
            "{name} is nested over {MAX_DEPTH} deep"
        );
        ensure!(
            self.files_left > 0,
            "{name} is past the limit of {MAX_FILES} such files"
        );
        let mut text = Vec::new();
        self.bytes_left -= file.take(self.bytes_left).read_to_end(&mut text)? as u64;
        self.files_left -= 1;
        ensure!(
            self.bytes_left > 0,
            "{name} takes the arguments past the limit of 64 MiB"
        );
        ensure!(
            !text.contains(&0),
            "{name} is UTF-16 or not text; save it as UTF-8"
        );

        self.open.push(word.to_owned());
        let words = split(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text));
        words.iter().try_for_each(|word| self.add(word))?;
        self.open.pop();
        Ok(())
    }
}

/// Unlike a shell, clang knows no comments, and honours a backslash inside either kind of quote.
fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word
                .get_or_insert_default()
                .push(bytes.next().unwrap_or(byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => quote = Some(byte),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words
        .into_iter()
        .chain(word)
        .map(OsString::from_vec)
        .collect()
}

/// The text of a response file that holds `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn words_split_as_in_clang() {
        let words = split(b"#a\r\n-D'x y'\"\\\"\" b\\ c 'd\\'e'\t\"open");
        assert_eq!(words, ["#a", "-Dx y\"", "b c", "d'e", "open"]);
    }

    #[test]
    fn files_nest_but_may_not_loop() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| format!("@{}", folder.path().join(name).display());
        let write =
            |name: &str, text: String| fs_err::write(folder.path().join(name), text).unwrap();
        write("outer", format!("\u{feff}a {0} {0} @missing", at("inner")));
        write("inner", "b".into());
        assert_eq!(
            expand(&[at("outer").into()]).unwrap(),
            ["a", "b", "b", "@missing"]
        );

        write("inner", at("outer"));
        let error = expand(&[at("outer").into()]).unwrap_err().to_string();
        assert!(error.ends_with("outer includes itself"), "{error}");

        for level in 0..30 {
            write(
                &level.to_string(),
                format!("{0} {0}", at(&(level + 1).to_string())),
            );
        }
        let error = expand(&[at("0").into()]).unwrap_err().to_string();
        assert!(error.contains("limit of 10000"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn joined_words_split_back(words in prop::collection::vec("[ab \\\\'\"#\n\té]{1,6}", 0..6)) {
            let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
            prop_assert_eq!(split(&join(&words)), words);
        }
    }
}
