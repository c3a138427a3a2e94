//! Usage: unpack INPUT OUTPUT. An error is status 1, and a panic is 101.

use std::{env, fs::File, io::BufReader};

fn main() -> zip::result::ZipResult<()> {
    let words: Vec<_> = env::args_os().collect();
    zip::ZipArchive::new(BufReader::new(File::open(&words[1])?))?.extract(&words[2])
}
