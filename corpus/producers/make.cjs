// Writes one golden file with a Node library: `make.cjs PRODUCER OUTPUT`, or `make.cjs version PACKAGE`.
const fs = require("node:fs");
const path = require("node:path");

const password = process.env.PASSPHRASE;

const actions = {
  version(name) {
    const file = require.resolve.paths(name).map((root) => path.join(root, name, "package.json")).find(fs.existsSync);
    console.log(require(file).version);
  },
  tar: (file) => require("tar").create({ file, gzip: true, portable: true, cwd: "source" }, ["."]),
  "adm-zip"(output) {
    const zip = new (require("adm-zip"))();
    zip.addLocalFolder("source");
    zip.writeZip(output);
  },
  async "zip.js"(output) {
    const { ZipWriter, Uint8ArrayReader, Uint8ArrayWriter } = require("@zip.js/zip.js");
    const zip = new ZipWriter(new Uint8ArrayWriter(), { password, useWebWorkers: false });
    for (const name of fs.readdirSync("source", { recursive: true }).sort()) {
      const file = path.join("source", name);
      if (fs.statSync(file).isFile()) await zip.add(name, new Uint8ArrayReader(new Uint8Array(fs.readFileSync(file))));
    }
    fs.writeFileSync(output, await zip.close());
  },
  async openpgp(output, config = {}) {
    const openpgp = require("openpgp");
    const message = await openpgp.createMessage({ binary: fs.readFileSync("level.tar.gz") });
    fs.writeFileSync(output, await openpgp.encrypt({ message, passwords: [password], format: "binary", config }));
  },
  "openpgp-aead": (output) => actions.openpgp(output, { aeadProtect: true }),
};

actions[process.argv[2]](process.argv[3]);
