// Usage: node generate.mjs FOLDER OUTPUT
// Checks the .graphql files under a folder against the hub's schema, and writes each operation with its types.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve } from "node:path";

// From the working directory, so that the inbox can run this with its own packages.
const require = createRequire(resolve("package.json"));
const { codegen } = require("@graphql-codegen/core");
const types = require("@graphql-codegen/typescript-operations");
const { concatAST, parse, print, separateOperations, stripIgnoredCharacters } = require("graphql");

const [folder, filename] = process.argv.slice(2);
const read = (path) => parse(readFileSync(path, "utf8"));
const documents = readdirSync(folder, { recursive: true })
  .filter((name) => name.endsWith(".graphql"))
  .toSorted()
  .map((name) => ({ location: name, document: read(join(folder, name)) }));

const declarations = await codegen({
  filename,
  schema: read(join(import.meta.dirname, "../schema.graphql")),
  documents,
  plugins: [{ types: {} }],
  pluginMap: { types },
  config: { scalars: { Date: "string", DateTime: "string", JSON: "unknown" } },
});

const operations = Object.entries(separateOperations(concatAST(documents.map((each) => each.document))));
const constants = operations.map(([name, document]) => {
  const { operation } = document.definitions.find((each) => each.operation);
  const type = name + operation[0].toUpperCase() + operation.slice(1);
  const text = JSON.stringify(stripIgnoredCharacters(print(document)));
  return `export const ${name}Document: Operation<${type}, ${type}Variables> = ${text};`;
});

const source = relative(dirname(filename), join(import.meta.dirname, "src/operation.js")).replaceAll(
  "\\",
  "/",
);
const header = `// @ts-nocheck\nimport type { Operation } from "./${source}";`;
writeFileSync(filename, [header, declarations, ...constants, ""].join("\n"));
