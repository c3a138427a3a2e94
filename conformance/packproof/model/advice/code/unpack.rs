//! unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3.
use flate2::bufread::GzDecoder;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use tar::EntryType;
use unicode_normalization::UnicodeNormalization;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_ENTRIES: u64 = 4096;
const MAX_BYTES: u64 = 16 << 20;

// fix: names
fn safe_parts(name: &str) -> Result<Vec<&str>> {
    if name.len() > 4095 {
        return Err("a name is too long".into());
    }
    let name = if name == "/" { "." } else { name }; // Dropbox's zips start with a folder named "/".
    let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_unsafe = |part: &&str| matches!(part.as_bytes(), b".." | [b'A'..=b'Z' | b'a'..=b'z', b':', ..]);
    if name.starts_with(['/', '\\']) || name.contains('\0') || parts.iter().any(is_unsafe) {
        return Err(format!("unsafe name {name:?}").into());
    }
    Ok(parts)
}
// end: names

#[derive(Default)]
struct Output {
    folder: PathBuf,
    entries: u64,
    bytes: u64,
    files: HashSet<String>,
}

impl Output {
    /// Makes a file, or a folder if there is no source.
    fn add(&mut self, name: &str, source: Option<&mut dyn Read>, size: u64) -> Result<()> {
        // fix: limits
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err("too many entries".into());
        }
        // end: limits
        let parts = safe_parts(name)?;
        if parts.len() > 64 {
            return Err("a name is nested too deeply".into());
        }
        let path = self.folder.join(parts.join("/"));
        let Some(source) = source else { return Ok(fs::create_dir_all(path)?) };
        fs::create_dir_all(path.parent().ok_or("empty name")?)?;
        // fix: create
        if !self.files.insert(parts.join("/").to_lowercase().nfc().collect()) {
            return Err(format!("two entries are named {name:?}").into());
        }
        let mut file = File::create_new(path)?;
        // end: create
        // fix: limits
        // take() ends with no error, so ask for one byte more than is allowed.
        let copied = io::copy(&mut source.take(MAX_BYTES - self.bytes + 1), &mut file)?;
        self.bytes += copied;
        if self.bytes > MAX_BYTES {
            return Err("the content is too large".into());
        }
        // end: limits
        // fix: crc
        // The zip crate checks the CRC once an entry is read to its end. Compare the size too.
        // fix: tar-end
        // A tar entry that is cut short just ends early, with no error.
        if copied != size {
            return Err(format!("{name:?} has the wrong size").into());
        }
        // end: tar-end
        Ok(())
        // end: crc
    }
}

// fix: gzip
/// GzDecoder stops after one member, and MultiGzDecoder takes bsdtar's zero padding for a bad header.
struct Members(Option<GzDecoder<BufReader<File>>>);

impl Read for Members {
    fn read(&mut self, chunk: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(chunk)?;
            if count > 0 || chunk.is_empty() {
                return Ok(count);
            }
            let mut file = self.0.take().unwrap().into_inner();
            if file.fill_buf()?.first().is_some_and(|&byte| byte != 0) {
                self.0 = Some(GzDecoder::new(file));
            } else if file.bytes().any(|byte| !matches!(byte, Ok(0))) {
                return Err(io::Error::other("data after the padding"));
            }
        }
        Ok(0)
    }
}
// end: gzip

fn untar(file: BufReader<File>, output: &mut Output) -> Result<()> {
    // fix: limits
    let mut stream = Members(Some(GzDecoder::new(file))).take(2 * MAX_BYTES); // Headers count too.
    // end: limits
    for entry in tar::Archive::new(&mut stream).entries()? {
        let mut entry = entry?;
        let (name, size) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        // fix: modes
        // No mode or owner is copied from the archive. The tar crate cannot read pax sparse files.
        match entry.header().entry_type() {
            EntryType::XGlobalHeader => {} // Not an entry. git archive writes one.
            EntryType::Directory => output.add(&name, None, 0)?,
            EntryType::Regular if name.ends_with('/') && size == 0 => output.add(&name, None, 0)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mut records = entry.pax_extensions()?.into_iter().flatten();
                if records.any(|each| each.map_or(true, |each| each.key_bytes().starts_with(b"GNU.sparse."))) {
                    return Err(format!("{name:?} is sparse, or has a bad pax header").into());
                }
                output.add(&name, Some(&mut entry), size)?
            }
            // fix: links
            EntryType::Symlink | EntryType::Link => return Err(format!("{name:?} is a link").into()),
            // end: links
            _ => return Err(format!("{name:?} is not a file or a folder").into()),
        }
        // end: modes
    }
    // fix: gzip
    // After the last entry, read on to the CRC.
    io::copy(&mut stream, &mut io::sink())?;
    // end: gzip
    // fix: limits
    if stream.limit() == 0 {
        return Err("the tar is too large".into());
    }
    // end: limits
    Ok(())
}

fn unzip(file: BufReader<File>, output: &mut Output) -> Result<()> {
    // fix: limits
    // ZipArchive loads the whole central directory before you can count its entries.
    if file.get_ref().metadata()?.len() > 2 * MAX_BYTES {
        return Err("the zip is too large".into());
    }
    // end: limits
    let mut zip = zip::ZipArchive::new(file)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        let (name, size) = (entry.name()?.to_string(), entry.size());
        // fix: links
        if entry.is_symlink() {
            return Err(format!("{name:?} is a link").into());
        }
        // end: links
        output.add(&name, if entry.is_dir() { None } else { Some(&mut entry) }, size)?;
    }
    Ok(())
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let read = if file.fill_buf()?.starts_with(b"\x1f\x8b") { untar } else { unzip };
    // fix: staging
    let staging = tempfile::tempdir_in(folder)?; // Removed when it is dropped.
    read(file, &mut Output { folder: staging.path().into(), ..Default::default() })?;
    let made = fs::read_dir(&staging)?.collect::<io::Result<Vec<_>>>()?;
    // fix: links
    // The staging folder is new and holds no link, but the output folder may hold one.
    if made.iter().any(|each| folder.join(each.file_name()).symlink_metadata().is_ok()) {
        return Err("a name is already in the output folder".into());
    }
    // end: links
    for each in made {
        fs::rename(each.path(), folder.join(each.file_name()))?;
    }
    // end: staging
    Ok(())
}

fn main() {
    let paths: Vec<PathBuf> = std::env::args_os().map(PathBuf::from).collect();
    let (archive, folder) = (&paths[1], &paths[2]);
    // fix: errors
    // Arithmetic on a field from the file can panic inside a library.
    let result = std::panic::catch_unwind(|| unpack(archive, folder));
    if let Err(error) = result.unwrap_or_else(|_| Err("malformed archive".into())) {
        eprintln!("refused: {error}");
        std::process::exit(3);
    }
    // end: errors
}
