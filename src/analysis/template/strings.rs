//! The keys and scalars of one document, end to end in one buffer.

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct StringId(pub u32);

impl StringId {
    pub const EMPTY: Self = Self(0);
}

#[derive(Debug)]
pub(super) struct Strings {
    text: String,
    /// Each string ends where the next one starts.
    starts: Vec<u32>,
}

impl Strings {
    /// Makes room for what a document of this many nodes usually has.
    pub fn for_nodes(nodes: usize) -> Self {
        let mut starts = Vec::with_capacity(2 + nodes / 4);
        starts.extend([0, 0]);
        Self { text: String::with_capacity(6 * nodes), starts }
    }

    #[inline(always)]
    fn range(&self, StringId(index): StringId) -> std::ops::Range<usize> {
        let bounds = &self.starts[index as usize..][..2];
        bounds[0] as usize..bounds[1] as usize
    }

    #[inline(always)]
    pub fn get(&self, id: StringId) -> &str {
        &self.text[self.range(id)]
    }

    #[inline(always)]
    pub fn is(&self, id: StringId, text: &str) -> bool {
        let range = self.range(id);
        range.len() == text.len() && self.text.as_bytes()[range] == *text.as_bytes()
    }

    pub fn all(&self) -> &str {
        &self.text
    }

    fn push(&mut self, text: &str) -> StringId {
        self.text.push_str(text);
        self.starts.push(self.text.len() as u32);
        StringId(self.starts.len() as u32 - 2)
    }
}

/// A template repeats a few hundred strings over and over. This remembers the last string with each hash, which finds
/// nearly all repeats at a fraction of a map's cost. A repeat that it misses only takes room.
pub(super) struct Deduplicator(Vec<(Outline, StringId)>);

impl Deduplicator {
    pub fn for_nodes(nodes: usize) -> Self {
        Self(vec![Default::default(); (nodes / 4).next_power_of_two().min(1024)])
    }

    #[inline(always)]
    pub fn add(&mut self, strings: &mut Strings, text: &str) -> StringId {
        let outline = Outline::of(text.as_bytes());
        let index = outline.hash() & (self.0.len() - 1);
        let (known, id) = &mut self.0[index];
        if *known != outline || !(outline.is_whole() || strings.is(*id, text)) {
            (*known, *id) = (outline, strings.push(text));
        }
        *id
    }
}

/// The length and both ends of a string. For a short one, which most are, that is all of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Outline {
    start: u64,
    end: u64,
    length: usize,
}

impl Outline {
    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        let (start, end) = if let Some((start, end)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u64::from_le_bytes(*start), u64::from_le_bytes(*end))
        } else if let Some((start, end)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u32::from_le_bytes(*start).into(), u32::from_le_bytes(*end).into())
        } else {
            (bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)), 0)
        };
        Self { start, end, length: bytes.len() }
    }

    fn is_whole(self) -> bool {
        self.length <= 2 * size_of::<u64>()
    }

    /// Fibonacci hashing: the high bits of the product depend on every bit of the ends.
    fn hash(self) -> usize {
        ((self.start ^ self.end.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_comes_back_as_it_went_in_and_repeats_are_stored_once() {
        let mut rng = fastrand::Rng::with_seed(9);
        // With two letters, many strings have the same ends and differ only in the middle.
        let mut word = || (0..rng.usize(..24)).map(|_| if rng.u8(..8) == 0 { 'é' } else { '\0' }).collect::<String>();
        let words: Vec<_> = (0..5_000).map(|_| word()).collect();
        let (mut strings, mut deduplicator) = (Strings::for_nodes(0), Deduplicator::for_nodes(64));
        let ids: Vec<_> = words.iter().map(|word| deduplicator.add(&mut strings, word)).collect();
        assert_eq!(ids.iter().map(|id| strings.get(*id)).collect::<Vec<_>>(), words);

        let before = strings.all().len();
        for _ in 0..3 {
            deduplicator.add(&mut strings, "AWS::SQS::QueuePolicy");
        }
        assert_eq!(&strings.all()[before..], "AWS::SQS::QueuePolicy");
    }
}
