// A safe tar.gz unpacker on Node's standard library. It streams, and makes only files and folders.
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

const DEFAULT_LIMITS = { entries: 4096, entry_bytes: 512 * 2 ** 20, total_bytes: 2 ** 30 };
const BLOCK = 512;
const LONGEST_NAME = 1024;
const LARGEST_EXTENSION = 2 ** 16;
const MOST_EXTENSIONS = 4;
const LONGEST_PADDING = 2 ** 24;
const NAME_ERRORS = ["EEXIST", "EISDIR", "ENOTDIR", "ENAMETOOLONG"];
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export class Refusal extends Error {
  constructor(result, message) {
    super(message);
    this.result = result;
  }
}

/** Unpacks into `output`, which must be an empty folder. After an error it is empty again. */
export async function extract(input, output, limits = DEFAULT_LIMITS) {
  // A symlink that was there before could lead anywhere.
  if (fs.readdirSync(output).length) throw new Refusal("Unsupported", "the output folder is not empty");
  const inflated = pipeline(fs.createReadStream(input), createGunzip({ chunkSize: 2 ** 16 }), () => {});
  try {
    await unpack(new Source(inflated), output, limits);
  } catch (error) {
    for (const name of fs.readdirSync(output)) fs.rmSync(path.join(output, name), { recursive: true });
    const fromInput = /^(Z_|ERR_ENCODING)/.test(error.code) || NAME_ERRORS.includes(error.code);
    throw fromInput ? new Refusal("Damaged", error.message) : error;
  } finally {
    inflated.destroy();
  }
}

async function unpack(source, output, limits) {
  const seen = new Set();
  const folders = new Set(); // A deep name makes folders that have no entry.
  let total = 0;
  for (let entry; (entry = await nextEntry(source)); ) {
    const name = safeName(entry.name);
    const key = name.normalize("NFC").toUpperCase();
    if (seen.has(key)) throw new Refusal("Damaged", `two entries are named ${name}`);
    seen.add(key);
    total += entry.size;
    for (const slash of name.matchAll("/")) folders.add(name.slice(0, slash.index));
    const count = Math.max(seen.size, folders.size);
    if (count > limits.entries || entry.size > limits.entry_bytes || total > limits.total_bytes) {
      throw new Refusal("Unsupported", "over a limit");
    }
    const target = path.join(output, name);
    if (entry.type === "5" && entry.size === 0) fs.mkdirSync(target, { recursive: true });
    else if (entry.type === "0") await write(source, entry.size, target);
    else throw new Refusal("Unsupported", `${name} is not a plain file or folder`);
  }
  // gzip's checksum comes last, so nothing is sound until the padding has been read as well.
  let padding = 0;
  for (let piece; (piece = await source.some(LONGEST_PADDING)); ) {
    padding += piece.length;
    if (padding > LONGEST_PADDING || piece.some(Boolean)) throw new Refusal("Damaged", "data follows the end");
  }
}

async function write(source, size, target) {
  fs.mkdirSync(path.dirname(target), { recursive: true });
  const file = fs.openSync(target, "wx");
  try {
    for await (const piece of source.pieces(size)) fs.writeFileSync(file, piece);
  } finally {
    fs.closeSync(file);
  }
  await source.read(paddingAfter(size));
}

/** The next entry with its GNU long name or pax records applied, or null at the end. */
async function nextEntry(source) {
  const stated = {};
  for (let extensions = 0; extensions <= MOST_EXTENSIONS; extensions++) {
    const block = await source.read(BLOCK);
    if (!extensions && !block.some(Boolean)) return null;
    const sum = block.reduce((sum, byte, at) => sum + (at >= 148 && at < 156 ? 32 : byte), 0);
    if (sum !== octal(block.subarray(148, 156))) throw new Refusal("Damaged", "a header fails its checksum");
    const type = String.fromCharCode(block[156] || 48);
    const size = sizeIn(block.subarray(124, 136));
    if (!"Lxg".includes(type)) return { type, size: stated.size ?? size, name: stated.name ?? nameIn(block) };
    if (size > LARGEST_EXTENSION) throw new Refusal("Unsupported", "an extension header is too large");
    const body = (await source.read(size + paddingAfter(size))).subarray(0, size);
    const found = type === "L" ? { name: text(body) } : paxRecords(body);
    if (type === "g" && Object.keys(found).length) throw new Refusal("Unsupported", "a global name or size");
    Object.assign(stated, found);
  }
  throw new Refusal("Unsupported", "too many extension headers");
}

function paxRecords(body) {
  const found = {};
  while (body.length) {
    const [start, digits, key] = /^(\d{1,6}) ([^=]+)=/.exec(body.toString("latin1", 0, 300)) ?? [];
    const length = Number(digits);
    if (!start || length <= start.length || body[length - 1] !== 10) throw new Refusal("Damaged", "a bad pax record");
    const value = body.subarray(start.length, length - 1);
    if (key.startsWith("GNU.sparse")) throw new Refusal("Unsupported", "a sparse file");
    if (key === "path") found.name = utf8.decode(value);
    if (key === "size") {
      if (!/^\d{1,15}$/.test(value.toString())) throw new Refusal("Damaged", "a bad pax size");
      found.size = Number(value.toString());
    }
    body = body.subarray(length);
  }
  return found;
}

function nameIn(block) {
  const prefix = block.toString("latin1", 257, 263) === "ustar\0" ? text(block.subarray(345, 500)) : "";
  return (prefix && `${prefix}/`) + text(block.subarray(0, 100));
}

/** Refuses rather than repairs: a repair is how `....//` becomes `../`. */
function safeName(raw) {
  const parts = raw.replace(/\/$/, "").split(/[/\\]/).filter((part) => part !== ".");
  if (raw.length > LONGEST_NAME || parts.some((part) => /^[. ]*$|[\0-\x1f:]/.test(part))) {
    throw new Refusal("Damaged", `the name ${JSON.stringify(raw.slice(0, 200))} is not safe`);
  }
  return parts.join("/");
}

function text(field) {
  return utf8.decode(field.includes(0) ? field.subarray(0, field.indexOf(0)) : field);
}

function sizeIn(field) {
  // GNU tar marks a size in base 256 with a first byte of 0x80.
  return field[0] === 0x80 ? field.subarray(1).reduce((size, byte) => size * 256 + byte, 0) : octal(field);
}

function octal(field) {
  const digits = /^ *([0-7]*)[ \0]*$/.exec(field.toString("latin1"));
  if (!digits) throw new Refusal("Damaged", "a header holds a bad number");
  return parseInt(digits[1] || "0", 8);
}

function paddingAfter(size) {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}

/** Exact amounts from a stream that comes in pieces of any size. */
class Source {
  #held = Buffer.alloc(0);
  #stream;

  constructor(stream) {
    this.#stream = stream[Symbol.asyncIterator]();
  }

  /** Up to `most` bytes, or null at the end. */
  async some(most) {
    if (!this.#held.length) this.#held = (await this.#stream.next()).value ?? this.#held;
    const piece = this.#held.subarray(0, most);
    this.#held = this.#held.subarray(piece.length);
    return piece.length ? piece : null;
  }

  async *pieces(size) {
    while (size > 0) {
      const piece = await this.some(size);
      if (!piece) throw new Refusal("Damaged", "the archive is cut short");
      size -= piece.length;
      yield piece;
    }
  }

  async read(size) {
    const pieces = [];
    for await (const piece of this.pieces(size)) pieces.push(piece);
    return Buffer.concat(pieces);
  }
}
