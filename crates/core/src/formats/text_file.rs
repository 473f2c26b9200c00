//! The text of a user's file.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("It is not UTF-8 text. Save it as UTF-8, and try again.")]
pub struct NotText;

/// UTF-8, or what a byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(NotText),
    }
}
