//! Base64 with padding, as in RFC 4648.

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub(super) fn encode(bytes: &[u8]) -> String {
    let mut text = Vec::with_capacity(bytes.len().div_ceil(3) * 4);
    for chunk in bytes.chunks(3) {
        let byte = |at| chunk.get(at).copied().unwrap_or(0);
        let bits = u32::from_be_bytes([0, byte(0), byte(1), byte(2)]);
        let digit = |shift: u32| DIGITS[(bits >> shift & 63) as usize];
        let mut digits = [digit(18), digit(12), digit(6), digit(0)];
        digits[chunk.len() + 1..].fill(b'=');
        text.extend_from_slice(&digits);
    }
    String::from_utf8(text).expect("the digits are ASCII")
}

#[cfg(test)]
mod tests {
    use super::encode;

    #[test]
    fn every_length_is_padded() {
        let encoded = ["", "f", "fo", "foo", "foob"].map(|it| encode(it.as_bytes()));
        assert_eq!(encoded, ["", "Zg==", "Zm8=", "Zm9v", "Zm9vYg=="]);
        assert_eq!(encode(&[0xfb, 0xff, 0xbf]), "+/+/");
    }
}
