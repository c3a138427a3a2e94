//! Usage: unpack INPUT OUTPUT. An error is status 1, and a panic is 101.

use std::{env, fs::File, io};

fn main() -> io::Result<()> {
    let words: Vec<_> = env::args_os().collect();
    // The crate leaves gzip to its caller, who must read every member and go on to the last CRC.
    let mut gzip = flate2::read::MultiGzDecoder::new(File::open(&words[1])?);
    tar::Archive::new(&mut gzip).unpack(&words[2])?;
    io::copy(&mut gzip, &mut io::sink()).map(drop)
}
