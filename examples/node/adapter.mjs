// The Packproof adapter for untar.mjs.
import { createInterface } from "node:readline";
import { extract, Refusal } from "./untar.mjs";

async function answer({ id, op, input, store, limits }) {
  if (op === "hello") {
    return { protocol: 1, name: "Node example", ops: ["archive.extract"], formats: ["tar.gz"], limits: "configurable" };
  }
  try {
    await extract(input, store, limits ?? undefined);
    return { id, result: "Ok" };
  } catch (error) {
    if (error instanceof Refusal) return { id, result: error.result, message: error.message };
    console.error(error); // A bug must count as one, never as a refusal.
    return { id, error: String(error) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}
