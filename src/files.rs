//! Saving and unpacking, as several plugins need them.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

/// Writes `bytes` to `path` so that a failure leaves the old file whole.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // `create_new` gives a new file the usual permissions, where `tempfile` would make it private.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}

/// Unpacks `bytes` if they are gzip, refusing to produce more than `limit` bytes.
#[cfg(any(feature = "terrain", feature = "life"))]
pub(crate) fn gunzip(bytes: &[u8], limit: u64) -> io::Result<std::borrow::Cow<'_, [u8]>> {
    use io::Read;

    if !bytes.starts_with(&[0x1f, 0x8b, 0x08]) {
        return Ok(bytes.into());
    }
    let mut unpacked = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes).take(limit + 1).read_to_end(&mut unpacked)?;
    if unpacked.len() as u64 > limit {
        let limit = limit.div_ceil(1 << 20);
        return Err(io::Error::other(format!("it unpacks to more than the limit of {limit} MiB")));
    }
    Ok(unpacked.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_save_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let taken = folder.path().join("taken");
        fs::create_dir(&taken).unwrap();
        fs::write(taken.join("old"), "old").unwrap();

        assert!(save(&taken, b"new").is_err());
        assert_eq!(fs::read(taken.join("old")).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
