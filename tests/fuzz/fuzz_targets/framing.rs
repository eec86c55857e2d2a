//! However input is cut into reads, the same messages come out, and each can be written again.

#![no_main]

use bytes::BytesMut;
use tokio_util::codec::Decoder;
use toolbay_fuzz::lines::Lines;
use toolbay_fuzz::wire;

fn messages(input: &[u8], read: usize) -> Vec<String> {
    let (mut lines, mut buffer, mut found) = (Lines::new(|| 600), BytesMut::new(), Vec::new());
    for chunk in input.chunks(read) {
        buffer.extend_from_slice(chunk);
        found.extend(std::iter::from_fn(|| lines.decode(&mut buffer).unwrap()));
    }
    found.extend(std::iter::from_fn(|| lines.decode_eof(&mut buffer).unwrap()));
    let written = |line: Result<BytesMut, _>| match line.and_then(|line| wire::parse(&line)) {
        Ok(message) => serde_json::to_string(&message).unwrap(),
        Err(rejection) => rejection.to_json().to_string(),
    };
    found.into_iter().map(written).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert_eq!(messages(input, 1 + input.len() % 97), messages(input, usize::MAX));
});
