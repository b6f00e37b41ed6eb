import { isMap, isScalar, isSeq, parseDocument, type ParsedNode, type YAMLSeq } from "yaml";

/** What placing a new rule needs to know of the others. Every scalar is text. The hub judges the rest. */
export type Rule = {
  name?: string;
  tool?: string | string[];
  agent?: string | string[];
  when?: string;
  commands?: string | string[];
  then?: string;
  roles?: string | string[];
  approvals?: string;
};

/** A rule to add: its keys, each with its value as YAML that fits on one line. */
export type Entries = [key: string, yaml: string][];

/** A policy's rules, and a way to add one that leaves every other character as its author wrote it. */
export function outlineOf(source: string) {
  const document = parseDocument(source, { schema: "failsafe", keepSourceTokens: true });
  const root = document.contents;
  const list =
    isMap(root) &&
    root.items.find(({ key }) => isScalar(key) && folded(String(key.value)) === "rules")?.value;
  if (document.errors.length > 0 || !isSeq(list) || !list.items.every(isMap)) return undefined;

  return {
    rules: (list.toJSON() as object[]).map(withFoldedKeys),
    /** The text with a rule before the one at `index`, or at the end, and the line where it begins. */
    insert(index: number, entries: Entries) {
      const seq = list as YAMLSeq.Parsed;
      const becomesBlock = seq.items.length === 0 && isMap(root) && !root.flow;
      const edit = becomesBlock ? asFirst : seq.flow ? inBrackets : inBlock;
      const [head, rule, tail] = edit(source, seq, index, entries);
      return { source: head + rule + tail, line: head.split("\n").length };
    },
  };
}

/** The hub takes keys in any letter case. */
function withFoldedKeys(rule: object): Rule {
  return Object.fromEntries(Object.entries(rule).map(([key, value]) => [folded(key), value]));
}

export function listed(value: string | string[] | undefined): string[] {
  return [value ?? []].flat().map(String);
}

/** Any text as a YAML scalar. What cannot be seen is escaped, and so is what YAML would take for a line's end. */
export function quoted(text: string): string {
  return JSON.stringify(text).replaceAll(/(?! )[\p{C}\p{Z}]/gu, (character) => {
    const code = character.codePointAt(0)!.toString(16);
    return code.length > 4 ? `\\U${code.padStart(8, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

/** `wanted`, with a number if a rule already has that name in any letter case. */
export function unusedName(wanted: string, rules: Rule[]): string {
  const taken = new Set(rules.map(({ name }) => folded(String(name))));
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${wanted} ${number}` : wanted;
    if (!taken.has(folded(name))) return name;
  }
}

/** The form in which names match. */
export function folded(name: string): string {
  return name.normalize("NFKC").toUpperCase().toLowerCase().trim().replaceAll(/\s+/g, " ");
}

type Edit = (
  source: string,
  seq: YAMLSeq.Parsed,
  index: number,
  entries: Entries,
) => [string, string, string];

/** `rules: []` becomes a list with a line for each key. A comment after the brackets stays on its line. */
const asFirst: Edit = (source, { range: [start, end] }, _, entries) => {
  const next = endOfLine(source, end);
  const margin = /^ */.exec(source.slice(startOfLine(source, start)))![0];
  const inner = source.slice(start + 1, end - 1).trimEnd();
  const head = source.slice(0, start).replace(/ +$/, "") + inner + source.slice(end, next);
  return [ended(head), block(entries, `${margin}  - `), source.slice(next)];
};

const inBrackets: Edit = (source, { items, range }, index, entries) => {
  const rule = `{ ${entries.map(([key, value]) => `${key}: ${value}`).join(", ")} }`;
  const following = items[index]?.range[0];
  const at = following ?? items.at(-1)?.range[1] ?? range[0] + 1;
  if (following === undefined)
    return [source.slice(0, at) + (items.length ? ", " : ""), rule, source.slice(at)];
  const margin = source.slice(startOfLine(source, at), at);
  return [source.slice(0, at), `${rule},${margin.trim() ? " " : `\n${margin}`}`, source.slice(at)];
};

const inBlock: Edit = (source, seq, index, entries) => {
  const dashes = seq.srcToken?.type === "block-seq" ? seq.srcToken.items : [];
  const dashOf = (item: number) => dashes[item]!.start.find(({ type }) => type === "seq-item-ind")!.offset;
  const endOf = (item: ParsedNode) => endOfLine(source, item.range[1] - 1);

  const neighbour = Math.min(index, seq.items.length - 1);
  const dash = dashOf(neighbour);
  const gap = /^-( +)[^\s#]/.exec(source.slice(dash))?.[1] ?? " ";
  const rule = block(entries, `${" ".repeat(dash - startOfLine(source, dash))}-${gap}`);
  const spaced = /\n[ \t]*\n/.test(source.slice(seq.range[0], seq.items.at(-1)!.range[0])) ? "\n" : "";

  if (index > neighbour) {
    const at = endOf(seq.items[neighbour]!);
    return [ended(source.slice(0, at)) + spaced, rule, source.slice(at)];
  }
  // The comments right above a rule are about that rule. One that is indented further belongs to the rule before.
  const column = dash - startOfLine(source, dash);
  let at = startOfLine(source, dash);
  while (at > 0) {
    const above = startOfLine(source, at - 1);
    if (!new RegExp(`^ {0,${column}}#`).test(source.slice(above, at))) break;
    at = above;
  }
  return [source.slice(0, at), rule + spaced, source.slice(at)];
};

function block(entries: Entries, dash: string): string {
  return entries
    .map(([key, value], index) => `${index ? " ".repeat(dash.length) : dash}${key}: ${value}\n`)
    .join("");
}

function startOfLine(source: string, at: number): number {
  return source.slice(0, at).lastIndexOf("\n") + 1;
}

function endOfLine(source: string, at: number): number {
  return source.indexOf("\n", at) + 1 || source.length;
}

function ended(text: string): string {
  return text.endsWith("\n") ? text : `${text}\n`;
}
