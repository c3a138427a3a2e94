// unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import zlib from "node:zlib";
import tar from "tar-stream";
import yauzl from "yauzl";

const MAX_ENTRIES = 4096;
const MAX_BYTES = 16 << 20;

// fix: names
function safeParts(name) {
  if (name.length > 4095) throw new Error("a name is too long");
  name = name === "/" ? "." : name.replaceAll("\\", "/"); // Dropbox's zips start with a folder named "/".
  if (/^\/|(^|\/)(\.\.(\/|$)|[A-Za-z]:)|\0/.test(name)) throw new Error(`unsafe name ${name}`);
  return name.split("/").filter((part) => part !== "" && part !== ".");
}
// end: names

class Output {
  entries = 0;
  bytes = 0;
  files = new Set();

  constructor(folder) {
    this.folder = folder;
  }

  /** Makes a file, or a folder if there is no source. */
  async add(name, source) {
    // fix: limits
    if (++this.entries > MAX_ENTRIES) throw new Error("too many entries");
    // end: limits
    const parts = safeParts(name);
    if (parts.length > 64) throw new Error("a name is nested too deeply");
    const target = path.join(this.folder, ...parts);
    fs.mkdirSync(source ? path.dirname(target) : target, { recursive: true });
    if (!source) return;
    // fix: create
    const key = parts.join("/").normalize("NFC").toLowerCase();
    if (this.files.has(key)) throw new Error(`two entries are named ${name}`);
    this.files.add(key);
    const file = fs.openSync(target, "wx"); // "x" fails if the name exists.
    // end: create
    try {
      // fix: limits
      for await (const chunk of source) {
        if ((this.bytes += chunk.length) > MAX_BYTES) throw new Error("the content is too large");
        fs.writeFileSync(file, chunk);
      }
      // end: limits
    } finally {
      fs.closeSync(file);
    }
  }
}

async function untar(archive, output) {
  let [offset, lastData, lastEntry] = [0, 0, 0];
  async function* measure(chunks) {
    for await (const chunk of chunks) {
      // fix: tar-end
      // For each chunk on its way from gunzip to tar-stream:
      const last = chunk.findLastIndex((byte) => byte !== 0);
      if (last >= 0) lastData = offset + last + 1;
      // end: tar-end
      // fix: limits
      // For each chunk on its way from gunzip to tar-stream, so that headers and padding count:
      if ((offset += chunk.length) > 2 * MAX_BYTES) throw new Error("the tar is too large");
      // end: limits
      yield chunk;
    }
  }
  async function add(header, source) {
    // fix: links
    if (header.type === "symlink" || header.type === "link") throw new Error(`${header.name} is a link`);
    // end: links
    // fix: modes
    // No mode or owner is copied from the archive. tar-stream cannot read sparse files.
    const isSparse = Object.keys(header.pax ?? {}).some((key) => key.startsWith("GNU.sparse."));
    const isFile = ["file", "contiguous-file"].includes(header.type) && !isSparse;
    if (!isFile && header.type !== "directory") throw new Error(`${header.name} is not a file or a folder`);
    await output.add(header.name, isFile ? source : null);
    // end: modes
    // fix: tar-end
    // For each entry:
    lastEntry = source.offset + 512 + (isFile ? Math.ceil(header.size / 512) * 512 : 0);
    // end: tar-end
    source.resume();
  }
  const entries = tar.extract({ allowUnknownFormat: true });
  // fix: errors
  // An error event with no listener, or a rejection with no handler, ends the process.
  let adding = Promise.resolve();
  entries.on("entry", (header, source, next) => {
    source.on("error", () => {}); // pipeline reports it.
    adding = add(header, source).then(() => next(), next);
  });
  // end: errors
  // fix: gzip
  // Wait for the whole pipeline, not for the last entry, and zlib checks each CRC. Keep the file out of
  // the pipeline, which would take gunzip's early end at bsdtar's zero padding for an error.
  const file = fs.createReadStream(archive);
  const gunzip = file.pipe(zlib.createGunzip());
  file.on("error", (error) => gunzip.destroy(error));
  await pipeline(gunzip, measure, entries).finally(() => adding.finally(() => file.destroy()));
  // end: gzip
  // fix: tar-end
  // At the end, since tar-stream says nothing of a long name or a pax header whose entry is missing:
  if (lastData > lastEntry) throw new Error("the tar is cut short");
  // end: tar-end
}

// fix: crc
// yauzl checks the size, but never the CRC.
async function* checked(source, entry) {
  let crc = 0;
  for await (const chunk of source) {
    crc = zlib.crc32(chunk, crc);
    yield chunk;
  }
  if (crc !== entry.crc32) throw new Error("wrong CRC");
}
// end: crc

async function unzip(archive, output) {
  // fix: errors
  // With yauzl.open, a huge offset throws inside a callback, where nothing can catch it.
  async function* range(start, end) {
    yield* fs.createReadStream(archive, { start, end: end - 1 });
  }
  const reader = new yauzl.RandomAccessReader();
  reader._readStreamForRange = (start, end) => Readable.from(range(start, end), { objectMode: false });
  const options = { lazyEntries: true, decodeStrings: false };
  const zip = await promisify(yauzl.fromRandomAccessReader)(reader, fs.statSync(archive).size, options);
  // end: errors
  async function add(entry) {
    // fix: names
    // With yauzl's decodeStrings: false. Many tools write UTF-8 and do not say so.
    const flags = isUtf8(entry.fileName) ? 0x800 : 0;
    const name = yauzl.getFileNameLowLevel(flags, entry.fileName, entry.extraFields, false);
    // end: names
    // fix: links
    if (entry.externalFileAttributes >>> 28 === 0o12) throw new Error(`${name} is a link`);
    // end: links
    if (name.endsWith("/")) return output.add(name, null);
    const source = await promisify(zip.openReadStream).call(zip, entry);
    await output.add(name, checked(source, entry)).finally(() => source.destroy());
  }
  await new Promise((resolve, reject) => {
    zip.on("entry", (entry) => add(entry).then(() => zip.readEntry()).catch(reject));
    zip.on("end", resolve).on("error", reject).readEntry();
  }).finally(() => zip.close());
}

export async function unpack(archive, folder) {
  const file = await fs.promises.open(archive);
  const { buffer } = await file.read(Buffer.alloc(2)).finally(() => file.close());
  const read = buffer.readUInt16BE() === 0x1f8b ? untar : unzip;
  // fix: staging
  const staging = fs.mkdtempSync(path.join(folder, ".unpack"));
  try {
    await read(archive, new Output(staging));
    const names = fs.readdirSync(staging);
    // fix: links
    // The staging folder is new and holds no link, but the output folder may hold one.
    if (names.some((name) => fs.lstatSync(path.join(folder, name), { throwIfNoEntry: false }))) {
      throw new Error("a name is already in the output folder");
    }
    // end: links
    for (const name of names) fs.renameSync(path.join(staging, name), path.join(folder, name));
  } finally {
    fs.rmSync(staging, { recursive: true });
  }
  // end: staging
}

if (fs.realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  // fix: errors
  await unpack(process.argv[2], process.argv[3]).catch((error) => {
    console.error("refused:", error.message);
    process.exitCode = 3;
  });
  // end: errors
}
