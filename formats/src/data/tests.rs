use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_tag_is_found_after_the_build_id() {
    let tag = b"hipcov-tag 1\ndevice gfx90a\npartial\nlater thing\ntest a\\\\n\\nb c\n";
    let expected = Tag {
        side: Side::Device {
            arch: "gfx90a".into(),
        },
        emulated: false,
        partial: true,
        test: Some("a\\n\nb c".into()),
    };
    assert_eq!(Tag::find([&[1, 2][..], tag]).unwrap(), Some(expected));
    assert_eq!(Tag::find([&[1, 2][..]]).unwrap(), None);
    let newer = Tag::find([&b"hipcov-tag 2\n"[..]]);
    assert!(matches!(newer, Err(Error::Newer(2))));
}

#[test]
fn a_process_is_lost_unless_its_last_whole_word_is_saved() {
    let lost = |lines: &str| {
        let text = format!("hipcov-process 1\n{lines}");
        Process::parse(text.as_bytes()).unwrap().lost
    };
    assert!(!lost("gpu gfx1101\n"));
    assert!(!lost("counting\nsaved\n"));
    assert!(!lost("counting\r\nsaved\r\n"));
    assert!(lost("counting\n"));
    assert!(lost("counting\nsaved"));
    assert!(lost("counting\nsaved\ncounting\n"));
    assert!(lost("counting\nfailed\nsaved\n"));
}

#[test]
fn a_run_record_of_a_newer_format_is_refused() {
    let newer = RunRecord::parse("format = 2");
    assert!(matches!(newer, Err(Error::Newer(2))));
    assert!(matches!(RunRecord::parse(""), Err(Error::Damaged(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_test_name_survives(name in "[a-z \\\\\n<é]*") {
        let escaped = name.replace('\\', "\\\\").replace('\n', "\\n");
        let tag = Tag::parse(format!("hipcov-tag 1\ntest {escaped}\n").as_bytes());
        prop_assert_eq!(tag.unwrap().test, Some(name));
    }

    #[test]
    fn any_bytes_may_follow_a_first_line(bytes: Vec<u8>) {
        prop_assert!(Process::parse(&[b"hipcov-process 1\n", &bytes[..]].concat()).is_ok());
    }
}
