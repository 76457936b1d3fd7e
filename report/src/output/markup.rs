//! Keeps users' text from being read as HTML or XML.

use std::fmt;

/// Fit for an element's content and for a quoted attribute.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = 0;
        for (at, character) in self.0.char_indices() {
            let replacement = match character {
                '<' => "&lt;",
                '>' => "&gt;",
                '&' => "&amp;",
                '"' => "&quot;",
                // XML has no way to write these.
                '\0'..='\x08' | '\n'..='\x1f' | '\u{fffe}' | '\u{ffff}' => "\u{fffd}",
                _ => continue,
            };
            f.write_str(&self.0[written..at])?;
            f.write_str(replacement)?;
            written = at + character.len_utf8();
        }
        f.write_str(&self.0[written..])
    }
}
