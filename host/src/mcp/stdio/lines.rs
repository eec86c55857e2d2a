//! Splitting input into lines of bounded length.

use bytes::{Buf, BytesMut};
use tokio_util::codec::Decoder;

use crate::mcp::wire::Rejection;

/// How much of each end of an oversized line is kept, to find its id.
const ENDS: usize = 256;

pub struct Lines {
    limit: Box<dyn Fn() -> usize + Send + Sync>,
    /// How far the buffer is known to hold no line break.
    searched: usize,
    /// The start of a line that is being skipped.
    oversized: Option<Vec<u8>>,
}

impl Lines {
    pub fn new(limit: impl Fn() -> usize + Send + Sync + 'static) -> Self {
        Self { limit: Box::new(limit), searched: 0, oversized: None }
    }

    /// The limit lies in the configuration, which a short line need not look up.
    fn is_too_long(&self, length: usize) -> bool {
        length > 2 * ENDS && length > (self.limit)()
    }

    /// `None` for a blank line.
    fn finish(&mut self, mut line: BytesMut) -> Option<Result<BytesMut, Rejection>> {
        self.searched = 0;
        if let Some(start) = self
            .oversized
            .take()
            .or_else(|| self.is_too_long(line.len()).then(|| line[..ENDS].to_vec()))
        {
            return Some(Err(Rejection::too_large(
                (self.limit)(),
                &start,
                &line[line.len().saturating_sub(ENDS)..],
            )));
        }
        // PowerShell starts what it pipes with a byte order mark.
        line.advance(if line.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        (!line.trim_ascii().is_empty()).then_some(Ok(line))
    }
}

impl Decoder for Lines {
    type Item = Result<BytesMut, Rejection>;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Self::Item>> {
        while let Some(found) = memchr::memchr(b'\n', &buffer[self.searched..]) {
            let line = buffer.split_to(self.searched + found);
            buffer.advance(1);
            if let Some(line) = self.finish(line) {
                return Ok(Some(line));
            }
        }
        if self.oversized.is_some() || self.is_too_long(buffer.len()) {
            self.oversized.get_or_insert_with(|| buffer[..ENDS].to_vec());
            buffer.advance(buffer.len().saturating_sub(ENDS));
        }
        self.searched = buffer.len();
        buffer.reserve(32 << 10);
        Ok(None)
    }

    /// The last line needs no line break.
    fn decode_eof(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Self::Item>> {
        Ok(self.decode(buffer)?.or_else(|| self.finish(buffer.split())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_line_comes_out_once_however_it_arrives(
            lengths in prop::collection::vec(0..1500usize, 0..8),
            size in 1..2000usize,
        ) {
            let input = lengths.iter().map(|&length| "x".repeat(length)).collect::<Vec<_>>().join("\n");
            let (mut lines, mut buffer, mut seen) = (Lines::new(|| 1000), BytesMut::new(), Vec::new());
            for chunk in input.as_bytes().chunks(size) {
                buffer.extend_from_slice(chunk);
                seen.extend(std::iter::from_fn(|| lines.decode(&mut buffer).unwrap()));
                prop_assert!(buffer.len() <= 1000);
            }
            seen.extend(std::iter::from_fn(|| lines.decode_eof(&mut buffer).unwrap()));
            let seen: Vec<_> = seen.into_iter().map(|line| line.ok().map(|line| line.len())).collect();
            let lengths = lengths.into_iter().filter(|&it| it > 0);
            let expected: Vec<_> = lengths.map(|it| (it <= 1000).then_some(it)).collect();
            prop_assert_eq!(seen, expected);
        }
    }
}
