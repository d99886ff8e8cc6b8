//! Saving and unpacking, as several plugins need them.

use std::{io, path::Path};

/// Writes `bytes` to `path` so that a failure leaves the old file whole.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::{fs, io::Write};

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

/// A page has no disk, so the browser downloads a file of that name.
#[cfg(target_family = "wasm")]
pub(crate) fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use web_sys::{
        Blob, HtmlAnchorElement, Url,
        js_sys::{Array, Uint8Array},
        wasm_bindgen::{JsCast, JsValue},
    };

    let name = path.file_name().ok_or(io::ErrorKind::InvalidFilename)?.to_string_lossy();
    let download = || -> Result<(), JsValue> {
        let document = web_sys::window().and_then(|window| window.document()).ok_or("there is no page")?;
        let link: HtmlAnchorElement = document.create_element("a")?.dyn_into()?;
        let contents = Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(bytes)))?;
        let address = Url::create_object_url_with_blob(&contents)?;
        link.set_href(&address);
        link.set_download(&name);
        link.click();
        Url::revoke_object_url(&address)
    };
    download().map_err(|cause| io::Error::other(format!("the browser did not download it: {cause:?}")))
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
    use std::fs;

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
