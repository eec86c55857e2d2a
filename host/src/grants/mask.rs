//! Hiding a credential that a service echoes back.

use bytes::Bytes;
use memchr::memmem::Finder;

/// Overwrites a secret with stars, in a stream that may split it between chunks. The length stays,
/// so `Content-Length` remains true.
pub struct Mask {
    secret: Finder<'static>,
    held: Vec<u8>,
}

impl Mask {
    pub fn new(secret: &str) -> Self {
        Self { secret: Finder::new(secret).into_owned(), held: Vec::new() }
    }

    pub fn hide(&self, bytes: &mut [u8]) {
        let length = self.secret.needle().len();
        let mut from = 0;
        while let Some(found) = self.secret.find(&bytes[from..]).filter(|_| length > 0) {
            bytes[from + found..][..length].fill(b'*');
            from += found + length;
        }
    }

    /// What can be passed on. An end that could be the start of the secret is held back.
    pub fn feed(&mut self, chunk: &[u8]) -> Bytes {
        let mut ready = std::mem::take(&mut self.held);
        ready.extend_from_slice(chunk);
        self.hide(&mut ready);
        let secret = self.secret.needle();
        let unsure =
            (1..secret.len()).rev().find(|&length| ready.ends_with(&secret[..length])).unwrap_or(0);
        self.held = ready.split_off(ready.len() - unsure);
        ready.into()
    }

    pub fn finish(self) -> Bytes {
        self.held.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Mask;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn chunking_never_changes_the_result(text in "[abc]{0,40}", size in 1..8usize) {
            let mut mask = Mask::new("abab");
            let mut masked: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| mask.feed(chunk)).collect();
            masked.extend(mask.finish());
            prop_assert_eq!(String::from_utf8(masked).unwrap(), text.replace("abab", "****"));
        }
    }
}
