use base16ct::lower::encode_string as hex;
use sha2::{Digest, Sha256, Sha384, Sha512};
use toolbay_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hash {
    /// The text to hash, as UTF-8.
    text: String,
    /// The hash function to use.
    #[serde(default)]
    algorithm: Algorithm,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Algorithm {
    #[default]
    Sha256,
    Sha384,
    Sha512,
    Crc32,
}

#[derive(Serialize, JsonSchema)]
pub struct Hashed {
    /// The hash function that was used.
    algorithm: Algorithm,
    /// The hash, in lower-case hexadecimal.
    digest: String,
}

/// Compute the SHA-2 hash or CRC-32 checksum of a text, in hexadecimal.
#[tool(read_only, idempotent, title = "Hash text", help = help())]
pub fn hash_text(Hash { text, algorithm }: Hash) -> Result<Hashed> {
    let digest = match algorithm {
        Algorithm::Sha256 => hex(&Sha256::digest(text)),
        Algorithm::Sha384 => hex(&Sha384::digest(text)),
        Algorithm::Sha512 => hex(&Sha512::digest(text)),
        Algorithm::Crc32 => hex(&crc32fast::hash(text.as_bytes()).to_be_bytes()),
    };
    Ok(Hashed { algorithm, digest })
}

fn help() -> Help {
    Help::new()
        .when_to_use("To check a text against a published hash, or to make a stable identifier from it.")
        .when_not_to_use("To store a password, which needs a slow, salted hash, or to hash a binary file.")
        .example("Hash with SHA-256", json!({ "text": "abc" }), "A `digest` that starts with ba7816bf")
        .example("Make a short checksum", json!({ "text": "abc", "algorithm": "crc32" }), "The `digest` 352441c2")
        .pattern("Hash two texts to learn whether they are the same, and call diff_text if they are not.")
        .parameter("algorithm", "crc32 catches accidental changes only. Use a SHA-2 hash against deliberate ones.")
        .troubleshoot(
            "The digest differs from that of sha256sum.",
            "Every byte counts. A file or `echo` usually ends in a newline, so add one to `text`.",
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_published_digests_of_abc() {
        for (algorithm, start, length) in [
            (
                Algorithm::default(),
                "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
                64,
            ),
            (Algorithm::Sha384, "cb00753f45a35e8bb5a03d699ac65007", 96),
            (Algorithm::Sha512, "ddaf35a193617abacc417349ae204131", 128),
            (Algorithm::Crc32, "352441c2", 8),
        ] {
            let digest = hash_text(Hash { text: "abc".into(), algorithm }).unwrap().digest;
            assert!(digest.starts_with(start) && digest.len() == length, "{digest}");
        }
    }
}
