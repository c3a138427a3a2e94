//! The Packproof adapter for untar.rs.

mod untar;

use serde_json::{json, Value};
use std::io::{self, ErrorKind};
use std::path::Path;
use untar::Limits;

fn answer(request: &Value) -> Value {
    if request["op"] == "hello" {
        return json!({
            "protocol": 1, "name": "Rust example", "limits": "configurable",
            "ops": ["archive.extract"], "formats": ["tar.gz"],
        });
    }
    let path = |key: &str| Path::new(request[key].as_str().expect("a path"));
    let limit = |key: &str, default: u64| request["limits"][key].as_u64().unwrap_or(default);
    let limits = Limits {
        entries: limit("entries", 4096),
        entry_bytes: limit("entry_bytes", 512 << 20),
        total_bytes: limit("total_bytes", 1 << 30),
    };
    // A panic ends the process, which Packproof counts as a crash.
    match untar::extract(path("input"), path("store"), &limits) {
        Ok(()) => json!({"id": request["id"], "result": "Ok"}),
        Err(error) => {
            let result = match error.kind() {
                ErrorKind::Unsupported => "Unsupported",
                _ => "Damaged",
            };
            json!({"id": request["id"], "result": result, "message": error.to_string()})
        }
    }
}

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        println!("{}", answer(&serde_json::from_str(&line?)?));
    }
    Ok(())
}
