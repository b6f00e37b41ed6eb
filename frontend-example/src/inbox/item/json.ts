/** JSON as it was written. A number, `true`, `false` or `null` is a literal, and stays text. */
export type Json =
  | { kind: "string" | "literal"; text: string }
  | { kind: "object" | "array"; entries: [key: string, value: Json][] };

// A string, a bracket or a literal. In valid JSON, commas and colons add nothing.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s"{}[\],:]+/g;

/**
 * Reads the valid JSON that the hub sends. `JSON.parse` rounds long numbers, and any parser that builds
 * plain objects, lossless ones too, moves keys such as "2" to the front.
 */
export function readJson(text: string): Json {
  const tokens = (text.match(TOKEN) ?? []).toReversed();

  function next(): string {
    const token = tokens.pop();
    if (token === undefined) throw new SyntaxError("The JSON ends too soon.");
    return token;
  }

  function value(): Json {
    const token = next();
    if (token.startsWith('"')) return { kind: "string", text: unquoted(token) };
    if (token !== "{" && token !== "[") return { kind: "literal", text: token };
    const [kind, end] = token === "{" ? (["object", "}"] as const) : (["array", "]"] as const);
    const entries: [string, Json][] = [];
    while (tokens.at(-1) !== end)
      entries.push([kind === "object" ? unquoted(next()) : String(entries.length), value()]);
    next();
    return { kind, entries };
  }

  return value();
}

function unquoted(token: string): string {
  return JSON.parse(token) as string;
}

/** Back to text, with every literal as it was read. With a `margin`, each entry has a line of its own. */
export function writeJson(json: Json, margin?: string): string {
  if (!("entries" in json)) return json.kind === "string" ? JSON.stringify(json.text) : json.text;
  const inner = margin === undefined ? undefined : `${margin}  `;
  const entries = json.entries.map(([key, value]) => {
    const name = json.kind === "object" ? `${JSON.stringify(key)}: ` : "";
    return newLine(inner) + name + writeJson(value, inner);
  });
  const body = entries.length > 0 ? entries.join(",") + newLine(margin) : "";
  return json.kind === "object" ? `{${body}}` : `[${body}]`;
}

function newLine(margin?: string): string {
  return margin === undefined ? "" : `\n${margin}`;
}

export function entriesOf(json: Json | undefined): [key: string, value: Json][] {
  return json && "entries" in json ? json.entries : [];
}

export function entryTexts(list: Json): string[] {
  return entriesOf(list).map(([, entry]) => writeJson(entry));
}

export function textOf(json: Json | undefined): string | undefined {
  return json && "text" in json ? json.text : undefined;
}

export function member(json: Json | undefined, key: string): Json | undefined {
  return entriesOf(json).find(([name]) => name === key)?.[1];
}
