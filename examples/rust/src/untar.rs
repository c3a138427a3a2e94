//! A safe tar.gz unpacker on the tar and flate2 crates. It streams, and makes only files and folders.

use flate2::read::MultiGzDecoder;
use std::cell::Cell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Error, ErrorKind, Read};
use std::path::Path;
use tar::{Archive, EntryType};

const LONGEST_NAME: usize = 1024;
const HEADER_BYTES: u64 = 1 << 20;
const LONGEST_TAIL: u64 = 1 << 24;

pub struct Limits {
    pub entries: u64,
    pub entry_bytes: u64,
    pub total_bytes: u64,
}

/// Unpacks into an empty folder. After an error it is empty again.
pub fn extract(input: &Path, output: &Path, limits: &Limits) -> io::Result<()> {
    // A symlink that was there before could lead anywhere.
    if fs::read_dir(output)?.next().is_some() {
        return Err(unsupported("the output folder is not empty"));
    }
    let result = unpack(File::open(input)?, output, limits);
    if result.is_err() {
        for made in fs::read_dir(output)? {
            let path = made?.path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))?;
        }
    }
    result
}

/// The tar crate reads an extension header into memory whole, so it is given only so many bytes.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| unsupported("too much that is no file's content"))?);
        Ok(count)
    }
}

fn unpack(file: File, output: &Path, limits: &Limits) -> io::Result<()> {
    let ration = Cell::new(HEADER_BYTES);
    let mut archive = Archive::new(Rationed(MultiGzDecoder::new(file), &ration));
    let (mut seen, mut folders, mut room) = (HashSet::new(), HashSet::new(), limits.total_bytes);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        // The crate passes over a pax record that it cannot parse, which may be the entry's name.
        for record in entry.pax_extensions()?.into_iter().flatten() {
            if record?.key_bytes().starts_with(b"GNU.sparse") {
                return Err(unsupported("a sparse file"));
            }
        }
        let name = safe_name(&entry.path_bytes())?;
        if !seen.insert(name.to_lowercase()) {
            return Err(damaged("two entries have one name"));
        }
        // A deep name makes folders that have no entry.
        folders.extend(name.match_indices('/').map(|(at, _)| name[..at].to_owned()));
        if seen.len().max(folders.len()) as u64 > limits.entries || size > limits.entry_bytes.min(room) {
            return Err(unsupported("over a limit"));
        }
        room -= size;
        ration.set(size + HEADER_BYTES);
        let target = output.join(&name);
        if kind == EntryType::Directory && size == 0 {
            fs::create_dir_all(target)?;
        } else if kind == EntryType::Regular {
            fs::create_dir_all(target.parent().unwrap_or(output))?;
            let mut file = File::options().write(true).create_new(true).open(target)?;
            if io::copy(&mut entry, &mut file)? != size {
                return Err(damaged("the archive is cut short"));
            }
        } else {
            return Err(unsupported("an entry is not a plain file or folder"));
        }
    }
    // gzip's checksum comes last, so nothing is sound until the padding has been read as well.
    ration.set(LONGEST_TAIL);
    let mut tail = Vec::new();
    archive.into_inner().read_to_end(&mut tail)?;
    if tail.iter().any(|&byte| byte != 0) {
        return Err(damaged("data follows the end of the archive"));
    }
    Ok(())
}

/// Refuses rather than repairs: a repair is how `....//` becomes `../`.
fn safe_name(raw: &[u8]) -> io::Result<String> {
    let name = std::str::from_utf8(raw).map_err(|_| damaged("a name is not UTF-8"))?;
    let name = name.strip_suffix('/').unwrap_or(name);
    let parts: Vec<_> = name.split(['/', '\\']).filter(|&part| part != ".").collect();
    let is_odd = |part: &&str| {
        part.trim_matches(['.', ' ']).is_empty() || part.contains(|c: char| c.is_control() || c == ':')
    };
    if raw.len() > LONGEST_NAME || parts.iter().any(is_odd) {
        return Err(damaged("a name is not safe"));
    }
    Ok(parts.join("/"))
}

fn unsupported(message: &str) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

fn damaged(message: &str) -> Error {
    Error::new(ErrorKind::InvalidData, message)
}
