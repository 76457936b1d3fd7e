//! Which tests reached something.

/// A set of indices into [`Report::tests`](super::Report::tests).
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct TestSet(smallvec::SmallVec<[u64; 2]>);

/// Most sets are empty, and a derived clone would iterate over even those.
impl Clone for TestSet {
    fn clone(&self) -> Self {
        if self.is_empty() {
            Self::default()
        } else {
            Self(smallvec::SmallVec::from_slice(&self.0))
        }
    }
}

impl TestSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, test: usize) {
        self.make_room(test / 64 + 1);
        self.0[test / 64] |= 1 << (test % 64);
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        if other.is_empty() {
            return;
        }
        self.make_room(other.0.len());
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let remaining =
                std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            remaining
                .take_while(|&word| word != 0)
                .map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }

    /// As one number, in which bit N stands for test N.
    pub fn to_hex(&self) -> String {
        self.0
            .iter()
            .rev()
            .map(|word| format!("{word:016x}"))
            .collect()
    }

    fn make_room(&mut self, words: usize) {
        if self.0.len() < words {
            self.0.resize(words, 0);
        }
    }
}
