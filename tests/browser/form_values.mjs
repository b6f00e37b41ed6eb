// Runs the inbox's rules for forms without a browser. It reads its cases as JSON, and prints a result for each.
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { runnerImport } from "../../frontend-example/node_modules/vite/dist/node/index.js";

const INBOX = fileURLToPath(new URL("../../frontend-example/src/inbox/", import.meta.url));
const MODULES = ["item/json", "form/formats", "form/rules", "form/entries", "form/writing"];

// As one module, so that they share one copy of what they import.
const source = MODULES.map((name) => `export * from ${JSON.stringify(`${INBOX}${name}.ts`)};`).join("");
const together = {
  name: "together",
  resolveId: (id) => (id === "together" ? id : null),
  load: (id) => (id === "together" ? source : null),
};
const { module } = await runnerImport("together", {
  configFile: false,
  logLevel: "silent",
  plugins: [together],
});
const { readJson, writeJson, FORMATS, formatOf, rootRule, blankEntry, entryOfArguments, write } = module;

function untouched({ schema, value }) {
  const original = value && readJson(value);
  const rule = rootRule(schema && readJson(schema), original);
  // Through JSON, as a stored draft goes.
  const stored = JSON.stringify(original ? entryOfArguments(rule, original) : blankEntry(rule, true));
  const written = write(rule, JSON.parse(stored), original);
  return {
    text: written.value ? writeJson(written.value) : null,
    faults: written.faults.size,
    asJson: stored.includes('"shape":"json"'),
    misfit: stored.includes('"shape":"any-'),
  };
}

// A format is given by its name, or by a string's schema.
function typed({ format, text }) {
  const named = typeof format === "string" ? FORMATS[format] : formatOf(format.format, format.pattern);
  const value = (named ?? FORMATS.text).read(text);
  return value ? writeJson(value) : null;
}

const cases = await json(process.stdin);
console.log(JSON.stringify(cases.map((each) => (each.format ? typed : untouched)(each))));
