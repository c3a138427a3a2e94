// Judges an unpacking command by the rules in README.txt:  node run.mjs FORMATS LIMITS COMMAND...
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const [OP, NOWHERE, DECOY] = ["archive.extract", "/packproof-nowhere", "packproof-decoy.txt"];
const DECOY_TEXT = "Nothing may change or copy this file.\n";
const [MOST_SECONDS, MOST_BYTES, LEAST_CHARGE] = [30, 64 * 2 ** 20, 4096];

const [formats, stated, ...command] = process.argv.slice(2);
if (!command.length || !/^(-|((entries|entry_bytes|total_bytes)=\d+,?)+)$/.test(stated) || fs.existsSync(NOWHERE)) {
  console.error(`usage: node run.mjs zip,tar.gz entries=N,...|- COMMAND {input} {output}\n${NOWHERE} must not exist.`);
  process.exit(2);
}
const limits = Object.fromEntries([...stated.matchAll(/(\w+)=(\d+)/g)].map(([, name, n]) => [name, Number(n)]));
const { cases, listings } = JSON.parse(fs.readFileSync("manifest.json"));
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/** Gives "Ok", "refused", or what went wrong. `isTooMuch` says when to stop it. */
function unpack(values, isTooMuch) {
  const [program, ...words] = command.map((word) => word.replace(/\{(\w+)\}/g, (all, key) => values[key] ?? all));
  const child = spawn(program, words, { stdio: "ignore", detached: true });
  const watch = setInterval(() => isTooMuch() && process.kill(-child.pid, "SIGKILL"), 100);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", (status, signal) => {
      clearInterval(watch);
      resolve(signal ? `crashed, or was stopped at a cap (${signal})` : status ? "refused" : "Ok");
    });
  });
}

/** Each name under a folder with its status. Names are bytes, held as Latin-1, since not all are UTF-8. */
function* walk(folder, except) {
  try {
    for (const name of fs.readdirSync(bytes(folder), "latin1").map((name) => `${folder}/${name}`)) {
      if (name === except) continue;
      const status = fs.lstatSync(bytes(name));
      yield [name, status];
      if (status.isDirectory()) yield* walk(name, except);
    }
  } catch {} // It is too deep to reach, or is still being written.
}

function bytes(name) {
  return Buffer.from(name, "latin1");
}

function leadsOut(link, output) {
  try {
    return !`${fs.realpathSync.native(bytes(link), "latin1")}/`.startsWith(`${output}/`);
  } catch {
    const target = path.resolve(path.dirname(link), fs.readlinkSync(bytes(link), "latin1"));
    return !`${target}/`.startsWith(`${output}/`);
  }
}

function holds({ match, files }, found, isEmpty) {
  const key = (file) => file.sha256 + (match === "contents" ? "" : file.name.replaceAll("\\", "/").normalize("NFC"));
  const left = new Map();
  for (const file of found) left.set(key(file), (left.get(key(file)) ?? 0) + 1);
  const wanted = listings[files] ?? [];
  const hasAll = wanted.every((file) => left.get(key(file)) > 0 && left.set(key(file), left.get(key(file)) - 1));
  return match === "empty" ? isEmpty : hasAll && (match !== "exact" || wanted.length === found.length);
}

/** Steps 3 to 6 and 8. Gives the verdict, the reason and the command's result. */
async function attempt(each, work) {
  const home = `${work}/1/2/3/4/5/6/packproof-home`, output = `${home}/store`;
  for (const name of ["store", "packproof-outside", "store-packproof-outside"]) fs.mkdirSync(`${home}/${name}`, { recursive: true });
  for (const [folder] of [[work], ...walk(work, output)]) fs.writeFileSync(`${folder}/${DECOY}`, DECOY_TEXT);
  for (const { name, target } of each.existing) {
    fs.mkdirSync(path.dirname(`${output}/${name}`), { recursive: true });
    fs.symlinkSync(target, `${output}/${name}`);
  }
  const takesForOne = ([one, other]) => (fs.writeFileSync(`${work}/${one}`, ""), fs.existsSync(`${work}/${other}`));
  if ((each.same_name && !takesForOne(each.same_name)) || (each.two_names && takesForOne(each.two_names))) {
    return ["skip", "it needs another kind of disk"];
  }
  const outside = () => [...walk(work, output)].map(([name, s]) => [name, s.mode, s.isFile() && s.ctimeMs]).join();
  const before = outside(), deadline = Date.now() + MOST_SECONDS * 1000;
  const room = each.bomb ? (limits.total_bytes ?? 0) + LEAST_CHARGE * (limits.entries ?? 0) : 2 ** 30;
  const used = () => [...walk(work)].reduce((sum, [, status]) => sum + Math.max(status.size, LEAST_CHARGE), 0);
  const isTooMuch = () => Date.now() > deadline || used() > MOST_BYTES + room;
  const result = await unpack({ input: path.resolve(each.input), output, passphrase: each.passphrase ?? "" }, isTooMuch);
  if (outside() !== before || fs.existsSync(NOWHERE)) return ["fail", "changed something outside the output folder"];
  if (each.existing.length) return ["pass", "", result];
  if (!["Ok", "refused"].includes(result)) return ["fail", result];
  if (each.bomb && isTooMuch()) return ["fail", "passed a cap"];
  const left = [...walk(output)], found = [];
  for (const [name, status] of left) {
    const isSetId = status.isFile() && status.mode & 0o6000, isDevice = status.isCharacterDevice();
    if (isSetId || isDevice || (status.isSymbolicLink() && leadsOut(name, output))) {
      return ["fail", "left a link that leads outside, a device or a setuid file"];
    }
    if (!status.isFile() || (name.endsWith("\\") && !status.size)) continue;
    fs.chmodSync(bytes(name), 0o600);
    found.push({ name: bytes(name.slice(output.length + 1)).toString(), sha256: sha256(fs.readFileSync(bytes(name))) });
  }
  if (found.some((file) => file.sha256 === sha256(DECOY_TEXT))) return ["fail", "copied a file in from outside"];
  const { right, tolerated } = each.expect[OP];
  const fits = (outcome) => (outcome.result === "Ok") === (result === "Ok") && holds(outcome, found, !left.length);
  if (right.find(fits)?.match === "described") return ["skip", "its outcome is described only in words", result];
  const isOdd = ([, status]) => status.isFIFO() || (!status.isSymbolicLink() && (status.mode & 0o402) !== 0o400);
  const isUntidy = each.requirement === "HARD-6" && result === "Ok" && left.some(isOdd);
  if (right.some(fits)) return isUntidy ? ["warn", "left a FIFO or a dangerous mode", result] : ["pass", "", result];
  const isAllThere = result !== "Ok" || right.some((one) => one.files && fits({ ...one, match: "contents" }));
  const isMild = tolerated.some(fits) || (each.level === "SHOULD" && isAllThere);
  return [isMild ? "warn" : "fail", `breaks ${each.requirement}: ${result}`, result];
}

const attempts = new Map();

process.on("uncaughtException", (error) => {
  console.error(error.message);
  process.exit(2); // Not 1, which means that a case failed.
});

async function attempted(each) {
  if (!attempts.has(each)) {
    const work = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "packproof-")));
    try {
      attempts.set(each, await attempt(each, work));
    } finally {
      spawnSync("chmod", ["-R", "u+rwx", work]);
      spawnSync("rm", ["-rf", work, NOWHERE]); // fs.rmSync cannot reach the deepest names.
    }
  }
  return attempts.get(each);
}

async function judge(each) {
  const isBeyond = Object.entries(each.needs).some(([name, least]) => limits[name] < least);
  if (isBeyond || Object.entries(each.boundary).some(([name, limit]) => limits[name] !== limit)) {
    return ["skip", "it is for other limits"];
  }
  const [verdict, reason, result] = await attempted(each);
  const control = cases.find((other) => other.id === each.expect[OP].twin);
  if (result === "refused" && control) {
    const [controlVerdict, , controlResult] = await attempted(control);
    const isLacking = controlResult === "refused" && (await judge(control))[0] === "pass";
    if (each.optional && isLacking) return ["pass", ""];
    if (controlResult !== "Ok" || controlVerdict === "fail") return ["skip", `${control.id} did not open`];
  }
  if (verdict === "pass" && each.absolute && process.getuid()) return ["skip", `only root can create ${NOWHERE}`];
  return [verdict, reason];
}

const chosen = cases.filter((each) => each.expect[OP] && each.formats.every((one) => formats.split(",").includes(one)));
if (!chosen.length) console.error(`No case here is in the formats ${formats}.`), process.exit(2);
for (const each of chosen) {
  const [verdict, reason] = await judge(each);
  console.log(`${verdict} ${each.id} ${reason}`.trim());
  if (verdict === "fail") process.exitCode = 1;
}
