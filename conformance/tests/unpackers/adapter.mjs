// Answers the hello with its argument, and then runs unpack.mjs for each request.
import { createInterface } from "node:readline";
import { unpack } from "./unpack.mjs";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, op, input, store } = JSON.parse(line);
  if (op === "hello") {
    console.log(process.argv[2]);
    continue;
  }
  const refusal = ({ message }) => ({ result: "Damaged", message });
  console.log(JSON.stringify({ id, result: "Ok", ...(await unpack(input, store).catch(refusal)) }));
}
