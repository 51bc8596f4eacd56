//! Estimates the memory that JSON text takes once parsed, which can be fifty times the size of the text.

use memchr::memchr2;

/// A `Value` and the smallest allocation, which each number and string has.
const PER_VALUE: usize = size_of::<super::Value>() + 32;
/// A key's `String`, its hash and its allocation.
const PER_KEY: usize = 64;
/// An array or object starts with room for a few entries.
const PER_COLLECTION: usize = 320;

/// Takes one pass over the text, and allocates nothing. The text need not be valid.
pub fn parsed_size(json: &[u8]) -> usize {
    let (mut size, mut at) = (json.len() + PER_VALUE, 0);
    while let Some(byte) = json.get(at) {
        at += 1;
        let cost = match byte {
            b',' => PER_VALUE,
            b':' => PER_KEY,
            b'[' | b'{' => PER_VALUE + PER_COLLECTION,
            b'"' => {
                at = end_of_string(json, at);
                0
            }
            _ => 0,
        };
        size = size.saturating_add(cost);
    }
    size
}

fn end_of_string(json: &[u8], mut at: usize) -> usize {
    while let Some(offset) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    json.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_cost_and_punctuation_inside_strings_does_not() {
        let zeros = format!("[{}0]", "0,".repeat(999));
        assert!(parsed_size(zeros.as_bytes()) > 1000 * size_of::<crate::value::Value>());
        let quoted = format!(r#""\"\\{zeros}""#);
        assert_eq!(parsed_size(quoted.as_bytes()), quoted.len() + PER_VALUE);
        assert_eq!(parsed_size(br#""cut \"#), 6 + PER_VALUE);
    }
}
