//! Colours C++ by giving each byte a class, which coverage marks can then cut anywhere.

use memchr::memmem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    Plain,
    Comment,
    Text,
    Number,
    Keyword,
    /// What HIP adds to the language.
    Hip,
    Directive,
}

impl Token {
    pub fn class(self) -> Option<&'static str> {
        [
            None,
            Some("c"),
            Some("s"),
            Some("n"),
            Some("k"),
            Some("g"),
            Some("p"),
        ][self as usize]
    }
}

/// One token for each byte of `text`.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(text.len());
    while tokens.len() < text.len() {
        let (token, length) = first_token(&text[tokens.len()..]);
        tokens.extend(std::iter::repeat_n(token, length));
    }
    tokens
}

fn first_token(text: &[u8]) -> (Token, usize) {
    let run = |from: usize, accept: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| accept(byte)).count()
    };
    let through = |from: usize, end: &[u8]| {
        memmem::find(&text[from..], end).map_or(text.len(), |at| from + at + end.len())
    };
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    match text {
        [b'/', b'/', ..] => (Token::Comment, run(2, |byte| !b"\r\n".contains(byte))),
        [b'/', b'*', ..] => (Token::Comment, through(2, b"*/")),
        [b'R', b'"', ..] => {
            let open = run(2, |byte| !b"( \r\n".contains(byte));
            (
                Token::Text,
                through(open, &[b")", &text[2..open], b"\""].concat()),
            )
        }
        [b'"' | b'\'', ..] => (Token::Text, quoted_length(text)),
        [b'#', ..] => (Token::Directive, run(run(1, |&byte| byte == b' '), is_word)),
        [b'0'..=b'9', ..] => (
            Token::Number,
            run(1, |byte| {
                byte.is_ascii_alphanumeric() || b".'".contains(byte)
            }),
        ),
        [first, ..] if is_word(first) => {
            let length = run(1, is_word);
            (word(&text[..length]), length)
        }
        _ => (Token::Plain, run(1, |&byte| byte == b' ')),
    }
}

/// An unclosed quote ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|byte| !b"\r\n".contains(byte)) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at.min(text.len())
}

#[rustfmt::skip]
fn word(word: &[u8]) -> Token {
    match word {
        b"alignas" | b"alignof" | b"asm" | b"auto" | b"bool" | b"break" | b"case" | b"catch"
        | b"char" | b"class" | b"concept" | b"const" | b"const_cast" | b"consteval" | b"constexpr"
        | b"continue" | b"decltype" | b"default" | b"delete" | b"do" | b"double" | b"dynamic_cast"
        | b"else" | b"enum" | b"explicit" | b"extern" | b"false" | b"float" | b"for" | b"friend"
        | b"goto" | b"if" | b"inline" | b"int" | b"long" | b"mutable" | b"namespace" | b"new"
        | b"noexcept" | b"nullptr" | b"operator" | b"override" | b"private" | b"protected"
        | b"public" | b"reinterpret_cast" | b"requires" | b"return" | b"short" | b"signed"
        | b"sizeof" | b"static" | b"static_assert" | b"static_cast" | b"struct" | b"switch"
        | b"template" | b"this" | b"throw" | b"true" | b"try" | b"typedef" | b"typename" | b"union"
        | b"unsigned" | b"using" | b"virtual" | b"void" | b"volatile" | b"while" => Token::Keyword,
        b"threadIdx" | b"blockIdx" | b"blockDim" | b"gridDim" | b"warpSize" | b"__syncthreads"
        | [b'_', b'_', b'a'..=b'z', .., b'_', b'_'] => Token::Hip,
        _ => Token::Plain,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quotes_and_comments_hide_each_other() {
        for (text, expected) in [
            (r#"if "a\"//" x"#, "kk.sssssss.."),
            ("a /* \" */ 1'0", "..ccccccc.nnn"),
            (r#"R"x()")x" do"#, "sssssssss.kk"),
            ("# if __device__", "pppp.gggggggggg"),
        ] {
            let classes = tokens(text.as_bytes())
                .into_iter()
                .map(|token| token.class().unwrap_or("."));
            assert_eq!(String::from_iter(classes), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_byte_gets_one_token(text in "[R\"'\\\\/*#()a0 \r\né]{0,30}") {
            prop_assert_eq!(tokens(text.as_bytes()).len(), text.len());
        }
    }
}
