//! Token-level mutation of source text. Byte-level mutation alone rarely produces a program that
//! parses.

use fastrand::Rng;

/// Classes of interchangeable phrases: one class per line, with ` | ` between phrases. Comment
/// lines start with `//`.
pub struct Dictionary(Vec<Vec<&'static str>>);

fn is_identifier_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_identifier(token: &[u8]) -> bool {
    token
        .first()
        .is_some_and(|first| is_identifier_byte(first) && !first.is_ascii_digit())
}

impl Dictionary {
    pub fn new(text: &'static str) -> Self {
        let lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("//"));
        Self(lines.map(|line| line.split(" | ").collect()).collect())
    }

    /// Returns a random phrase from the class of `original`, or from any class if it has none. Each
    /// `$` is replaced with one of `names`.
    fn choose_phrase(&self, original: Option<&[u8]>, names: &[&[u8]], rng: &mut Rng) -> Vec<u8> {
        let has_token = |class: &&Vec<&str>| {
            class
                .iter()
                .any(|phrase| Some(phrase.as_bytes()) == original)
        };
        let class = self
            .0
            .iter()
            .find(has_token)
            .unwrap_or_else(|| &self.0[rng.usize(..self.0.len())]);
        let phrase = class[rng.usize(..class.len())].replace("\\n", "\n");
        let expand = |byte| {
            if byte == b'$' {
                rng.choice(names).map_or(vec![], |name| name.to_vec())
            } else {
                vec![byte]
            }
        };
        phrase.bytes().flat_map(expand).collect()
    }

    fn contains_phrase(&self, token: &[u8]) -> bool {
        self.0
            .iter()
            .flatten()
            .any(|phrase| phrase.as_bytes() == token)
    }

    fn mutate_tokens(&self, text: &[u8], rng: &mut Rng) -> Vec<u8> {
        let tokens: Vec<_> = text
            .chunk_by(|a, b| is_identifier_byte(a) && is_identifier_byte(b))
            .collect();
        let index = (0..4)
            .map(|_| rng.usize(..tokens.len()))
            .find(|&index| !tokens[index][0].is_ascii_whitespace());
        let index = index.unwrap_or(0);
        let other_index = rng.usize(..tokens.len());
        let sample = (0..24).map(|_| tokens[rng.usize(..tokens.len())]);
        let names: Vec<_> = sample
            .filter(|token| is_identifier(token) && !self.contains_phrase(token))
            .collect();
        let statement_start = |index: usize| {
            tokens[..index]
                .iter()
                .rposition(|token| b";{}\n".contains(&token[0]))
                .map_or(0, |previous| previous + 1)
        };
        let statement_end = |index: usize| {
            tokens[index..]
                .iter()
                .position(|token| *token == b";")
                .map_or(tokens.len(), |offset| index + offset + 1)
        };
        let (range, replacement) = match rng.u8(..10) {
            0..3 if is_identifier(tokens[index]) && !self.contains_phrase(tokens[index]) => (
                index..index + 1,
                rng.choice(&names).map_or(vec![], |name| name.to_vec()),
            ),
            0..4 => (
                index..index + 1,
                self.choose_phrase(Some(tokens[index]), &names, rng),
            ),
            4 | 5 => {
                let replacement = self.choose_phrase(Some(tokens[index]), &names, rng);
                return tokens
                    .iter()
                    .flat_map(|token| {
                        if *token == tokens[index] {
                            &replacement[..]
                        } else {
                            token
                        }
                    })
                    .copied()
                    .collect();
            }
            6 => (
                index..index,
                [&self.choose_phrase(None, &names, rng)[..], b" "].concat(),
            ),
            7 => (
                statement_start(index)..statement_start(index),
                [&self.choose_phrase(None, &names, rng)[..], b" "].concat(),
            ),
            8 => (
                statement_start(index)..statement_start(index),
                tokens[statement_start(other_index)..statement_end(other_index)].concat(),
            ),
            _ => (statement_start(index)..statement_end(index), Vec::new()),
        };
        [
            tokens[..range.start].concat(),
            replacement,
            tokens[range.end..].concat(),
        ]
        .concat()
    }

    /// Mutates the first `size` bytes of `data`, and returns the new size. For
    /// [`libfuzzer_sys::fuzz_mutator`].
    pub fn mutate(&self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        let mut rng = Rng::with_seed(seed.into());
        if size == 0 || rng.u8(..12) == 0 {
            return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
        }
        let text = self.mutate_tokens(&data[..size], &mut rng);
        let size = text.len().min(max_size);
        data[..size].copy_from_slice(&text[..size]);
        size
    }
}
