// Writes a typed document for each operation in src/inbox, checked against the hub's schema.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { codegen } from "@graphql-codegen/core";
import * as documents from "@graphql-codegen/typed-document-node";
import * as operations from "@graphql-codegen/typescript-operations";
import { parse } from "graphql";

const folder = "src/inbox";
const filename = `${folder}/api/generated.ts`;
const read = (path) => parse(readFileSync(path, "utf8"));

const code = await codegen({
  filename,
  schema: read("../schema.graphql"),
  documents: readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".graphql"))
    .toSorted()
    .map((name) => ({ location: name, document: read(`${folder}/${name}`) })),
  plugins: [{ operations: {} }, { documents: {} }],
  pluginMap: { operations, documents },
  config: { scalars: { Date: "string", DateTime: "string", JSON: "unknown" }, useTypeImports: true },
});
writeFileSync(filename, `// @ts-nocheck\n${code}`);
