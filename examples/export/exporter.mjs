// A level exporter for the modes Folder, TarGz and Zip, with its Packproof adapter. It follows docs/levels.md.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

const LIMITS = { entries: 4096, entry_bytes: 512 * 2 ** 20, total_bytes: 2 ** 30 };
const [LEVEL_PATH, ABSOLUTE_PATH, DIRECT_URL, STREAMING_ASSETS] = [1, 2, 3, 4];

class Refusal extends Error {}

// JSON.parse rounds 64-bit integers, so a number that it would change is carried in a marked string.
const MARK = randomUUID();

function parse(bytes) {
  const mark = (token) => (token[0] === '"' || String(Number(token)) === token ? token : `"${MARK}${token}"`);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes); // This drops a byte order mark.
    JSON.parse(text); // Marking could hide a syntax error.
    return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, mark));
  } catch (error) {
    throw new Refusal(`a document is not JSON: ${error.message}`);
  }
}

const serialise = (document) => Buffer.from(JSON.stringify(document).replace(new RegExp(`"${MARK}(.*?)"`, "g"), "$1"));
const isObject = (value) => value?.constructor === Object;

function payload(envelope, newest) {
  if (isObject(envelope?.v) && (envelope.g ?? 0) <= newest) return envelope.v;
  throw new Refusal("a document is malformed, or of a newer generation");
}

function objects(list) {
  if (Array.isArray(list) && list.every(isObject)) return list;
  throw new Refusal("a resource or a reference is malformed");
}

// Lists the references, in the order in which they get their names.
function references(level, cover) {
  const resources = payload(payload(level, 1).resources ?? { v: {} }, 1);
  const sources = Object.entries({ textures: "txid", fonts: "fnid", audios: "auid" })
    .flatMap(([list, id]) => objects(resources[list] ?? []).toSorted((a, b) => a[id] - b[id]))
    .flatMap((resource) => objects(resource.src ?? []));
  const used = objects([cover, ...sources]).filter(({ uri }) => (uri ?? "") !== "");
  if (used.some(({ uri }) => typeof uri !== "string")) throw new Refusal("a uri is not a string");
  return used;
}

const isValid = (name) => !/^.:|[\\\x00-\x1f\x7f]|(^|\/)\.{0,2}(\/|$)/s.test(name);

// Gives a file's real path, or nothing if there is no such file in the allowed folders.
function locate(file, allowed) {
  const found = [file, file.normalize("NFD")].find(fs.existsSync);
  const real = found && fs.realpathSync.native(found);
  if (real && allowed.some((folder) => real.startsWith(path.join(folder, path.sep))) && fs.statSync(real).isFile()) return real;
}

const fold = (name) => name.normalize("NFC").toUpperCase();

const portable = (name) =>
  name
    .replace(/[<>:"|?*\\\x00-\x1f\x7f]|[. ](?=\/|$)/g, "_")
    .replace(/(?<=^|\/)(?=\._|(con|prn|aux|nul|com\d|lpt\d)([./]|$))|^(?=(level|metadata)\.)/gi, "_");

// Shortens the stem until the name has 100 bytes, and drops the folder and then the extension if that is not enough.
function fit({ dir, name, ext }, suffix) {
  for (const stem = [...name].slice(0, 100); stem.length; stem.pop()) {
    const candidate = portable(path.posix.join(dir, stem.join("") + suffix + ext));
    if (Buffer.byteLength(candidate) <= 100) return candidate;
  }
  return fit({ dir: "", name, ext: dir ? ext : "" }, suffix);
}

// Gives a name that is free, and adds it to those that are taken.
function claim(wanted, taken) {
  const within = (name, folder) => `${name}/`.startsWith(`${folder}/`);
  const parts = path.posix.parse(wanted);
  if (taken.some((other) => within(fold(portable(parts.dir)), other))) parts.dir = ""; // A file has the folder's name.
  for (let number = 0; ; number++) {
    const name = fit(parts, number ? `_${number}` : "");
    const key = fold(name);
    if (taken.some((other) => within(key, other) || within(other, key))) continue;
    taken.push(key);
    return name;
  }
}

// Lists the files under a folder without following links.
const walk = (folder) =>
  fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? walk(file) : entry.isFile() ? [file] : [];
  });

// Gives the entries of the export as pairs of a name and its bytes, and the report.
function collect(input, roots, limits) {
  const allowed = [input, ...roots].filter(fs.existsSync).map((folder) => fs.realpathSync.native(folder));
  const counts = new Map();
  const count = (code) => void counts.set(code, (counts.get(code) ?? 0) + 1);

  const [levelFile, metadataFile] = ["level.json", "metadata.json"].map((name) => locate(path.join(input, name), allowed));
  if (!levelFile || (!metadataFile && fs.readdirSync(input).some((name) => /^metadata\.(json|blob)$/.test(name)))) {
    throw new Refusal("the documents must be JSON files inside the level");
  }
  const level = parse(fs.readFileSync(levelFile));
  const metadata = metadataFile && parse(fs.readFileSync(metadataFile));
  const defaultCover = { uri_type: LEVEL_PATH, uri: locate(path.join(input, "logo.png"), allowed) && "logo.png" };
  const all = references(level, (metadataFile && payload(metadata, 3).logo) ?? defaultCover);

  const find = ({ uri_type, uri }) => {
    if (uri_type === DIRECT_URL || uri_type === STREAMING_ASSETS) return count("resource_unreachable");
    if (uri_type === ABSOLUTE_PATH) return (path.isAbsolute(uri) && locate(uri, allowed)) || count("resource_missing");
    if (uri_type !== LEVEL_PATH || !isValid(uri)) return count("resource_bad_path");
    return locate(path.join(input, uri), allowed) ?? count("resource_missing");
  };
  const files = all.map(find);
  const taken = all.filter((reference, i) => !files[i] && reference.uri_type === LEVEL_PATH).map(({ uri }) => fold(uri));
  const names = new Map();
  for (const [i, reference] of all.entries()) {
    if (!files[i]) continue;
    if (!names.has(files[i])) {
      const wanted = reference.uri_type === ABSOLUTE_PATH ? path.basename(reference.uri) : reference.uri;
      names.set(files[i], claim(wanted, taken));
      if (reference.uri_type === ABSOLUTE_PATH) count("resource_collected");
      if (names.get(files[i]) !== wanted) count("resource_renamed");
    }
    Object.assign(reference, { uri_type: LEVEL_PATH, uri: names.get(files[i]) });
  }
  for (const file of walk(allowed[0])) {
    if (!names.has(file) && file !== levelFile && file !== metadataFile) count("unreferenced_dropped");
  }

  const documents = [...(metadataFile ? [["metadata.json", serialise(metadata)]] : []), ["level.json", serialise(level)]];
  const sizes = [...documents.map(([, bytes]) => bytes.length), ...[...names.keys()].map((file) => fs.statSync(file).size)];
  const total = sizes.reduce((a, b) => a + b);
  if (sizes.length > limits.entries || sizes.some((size) => size > limits.entry_bytes) || total > limits.total_bytes) {
    throw new Refusal("the level is over a limit");
  }
  const media = [...names].map(([file, name]) => [name, fs.readFileSync(file)]).sort(([a], [b]) => (a < b ? -1 : 1));
  return { entries: [...documents, ...media], report: [...counts].map(([code, n]) => ({ code: `archive.${code}`, count: n })) };
}

function writeFolder(output, entries) {
  for (const [name, bytes] of entries) {
    fs.mkdirSync(path.dirname(path.join(output, name)), { recursive: true });
    fs.writeFileSync(path.join(output, name), bytes, { flag: "wx" });
  }
}

function writeTarGz(output, entries) {
  const octal = (number, width) => `${number.toString(8).padStart(width - 1, "0")}\0`;
  const blocks = entries.flatMap(([name, bytes]) => {
    const header = Buffer.alloc(512);
    header.write(name);
    // The mode, user, group, size and time, a blank checksum and the type.
    header.write(`${octal(0o644, 8)}${octal(0, 8)}${octal(0, 8)}${octal(bytes.length, 12)}${octal(315532800, 12)}        0`, 100);
    header.write("ustar\x0000", 257);
    header.write(octal(header.reduce((a, b) => a + b), 7), 148);
    return [header, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  const length = blocks.reduce((sum, block) => sum + block.length, 1024);
  fs.writeFileSync(output, gzipSync(Buffer.concat(blocks, Math.ceil(length / 10240) * 10240))); // concat pads with zeros.
}

function writeZip(output, entries) {
  const u16 = (...numbers) => Buffer.from(numbers.flatMap((n) => [n & 255, n >>> 8]));
  const u32 = (...numbers) => u16(...numbers.flatMap((n) => [n & 65535, n >>> 16]));
  const [body, directory] = [[], []];
  let offset = 0;
  for (const [text, bytes] of entries) {
    const gzip = gzipSync(bytes); // A gzip holds both the deflated data and its CRC.
    const [name, data, crc] = [Buffer.from(text), gzip.subarray(10, -8), gzip.subarray(-8, -4)];
    // The version, the UTF-8 flag, the method, time and date, and then the CRC and the lengths.
    const shared = [u16(20, 0x800, 8, 0, 0x21), crc, u32(data.length, bytes.length), u16(name.length, 0)];
    body.push(u32(0x04034b50), ...shared, name, data);
    directory.push(u32(0x02014b50), u16(0x0314), ...shared, u16(0, 0, 0), u32(0x81a40000, offset), name);
    offset += 30 + name.length + data.length;
  }
  const central = Buffer.concat(directory);
  const end = [u32(0x06054b50), u16(0, 0, entries.length, entries.length), u32(central.length, offset), u16(0)];
  fs.writeFileSync(output, Buffer.concat([...body, central, ...end]));
}

const WRITERS = { Folder: writeFolder, TarGz: writeTarGz, Zip: writeZip };

function answer({ id, op, input, output, mode, roots, limits }) {
  if (op === "hello") {
    return { protocol: 1, name: "Node exporter", ops: ["level.export"], formats: ["folder", "tar.gz", "zip"], limits: "configurable" };
  }
  try {
    const { entries, report } = collect(input, roots, limits ?? LIMITS);
    WRITERS[mode](output, entries);
    return { id, result: "Ok", report };
  } catch (error) {
    if (error instanceof Refusal) return { id, result: "Unsupported", message: error.message };
    console.error(error); // A bug must count as one, never as a refusal.
    return { id, error: String(error) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(answer(JSON.parse(line))));
}
