import { hub, messageOf } from "../api/hub";
import { SLOW } from "../api/snapshots";
import { PolicyAllowedDocument, PolicyExplainDocument, PolicyInForceDocument } from "../api/generated";
import { baseOf, type Draft } from "./draft";
import { listed, outlineOf, quoted, unusedName, type Entries, type Rule } from "./outline";

const NAME_CHARACTERS = 60;
// Each costs a replay.
const MOST_PLACES = 5;
const SHELL = /(bash|shell)$/i;

/** People have approved all of the tool's calls in the last `days`. */
export type Wanted = { tool: string; callsPerDay: number; days: number };

/**
 * The draft, or else the policy in force, with a rule that allows one tool.
 *
 * The rule goes just above the one that now sends most of the tool's calls to a single person, and keeps that
 * rule's conditions. So it takes calls from no other rule, and the notes name those that still come first.
 */
export async function draftAllowing(slug: string, kept: Draft | undefined, wanted: Wanted): Promise<Draft> {
  const { tool, callsPerDay, days } = wanted;
  const { source, base } = kept ?? (await inForce(slug));
  const outline = outlineOf(source);
  if (!outline)
    throw new Error(
      "Your unsaved policy cannot be read. Correct or discard it under Policy, then try again.",
    );

  const matching = await rulesFor(slug, tool, outline.rules);
  const before = (rule?: Rule) => (rule ? matching.slice(0, matching.indexOf(rule)) : matching);
  const rest = matching.find((rule) => takesAll(rule) && asksOnePerson(rule));
  const decisive = before(rest).find(takesAll);
  if (decisive && effectOf(decisive) === "allow")
    throw new Error(
      `The rule “${decisive.name}” already allows it${kept ? " in your unsaved policy" : ""}. If people are still asked, raise its limit.`,
    );

  const name = unusedName(`allow ${nameOf(tool)}`, outline.rules);
  const above = (rule: Rule | undefined, calls: number, commands?: string) =>
    outline.insert(
      rule ? outline.rules.indexOf(rule) : outline.rules.length,
      entriesOf(name, tool, rule, calls, commands),
    );

  let replaced = rest;
  if (!decisive && before(rest).length > 0) {
    // An allow reads `commands` differently, so a rule that has them cannot be copied.
    const narrower = before(rest).filter((rule) => asksOnePerson(rule) && rule.commands === undefined);
    const places = [...narrower, rest].slice(-MOST_PLACES);
    const unlimited = places.map((rule) => above(rule, 0).source);
    const best = await allowingMost(slug, name, unlimited, days);
    if (best === undefined)
      throw new Error(
        `A new rule would allow none of its recent calls, since these come first: ${namesOf(before(rest))}. Change them under Policy.`,
      );
    replaced = places[best];
  }

  const which =
    replaced === rest ? "from any agent and with any arguments" : "on the conditions of the next rule";
  // Approving some commands says nothing about the others. The hub refuses the empty list until it is filled.
  const runsCommands = SHELL.test(tool) || matching.some((rule) => rule.tool && rule.commands);
  const reach = runsCommands
    ? "This tool runs any command, so first list those to allow in “commands”, like [pytest -q]."
    : `As drafted, it allows ${callsPerDay} calls a day, ${which}. If the tool can do harm, narrow it with “when” or “commands”.`;
  const notes = [
    `The rule “${name}” is drafted, and not saved. ${reach}`,
    ...placeInWords(replaced, before(replaced), decisive),
    ...(replaced?.roles ? [] : ["It names no roles, so the default role will see the calls that it allows."]),
  ];
  const drafted = above(replaced, callsPerDay, runsCommands ? "[]" : undefined);
  return { ...drafted, base, drafted: { quotedName: quoted(name), notes } };
}

/** An allowed call is shown to its rule's roles, who should be those who saw such calls before. */
function entriesOf(
  name: string,
  tool: string,
  replaced: Rule | undefined,
  callsPerDay: number,
  commands?: string,
): Entries {
  const { agent, when, roles } = replaced ?? {};
  const entries: [string, string | undefined][] = [
    ["name", quoted(name)],
    ["tool", quoted(exactly(tool))],
    ["agent", agent && quotedList(agent)],
    ["commands", commands],
    ["when", when && quoted(when.trim())],
    ["then", "allow"],
    ["roles", roles && quotedList(roles)],
    ["limit", `{ per: 1d, calls: ${callsPerDay} }`],
  ];
  return entries.filter((entry): entry is Entries[number] => Boolean(entry[1]));
}

/** The index of the text that allows the most recent calls, among those in which the named rule decides any. */
async function allowingMost(slug: string, name: string, sources: string[], days: number) {
  let best: { index: number; allowed: number } | undefined;
  for (const [index, source] of sources.entries()) {
    const data = await hub
      .query(PolicyAllowedDocument, { slug, source, days }, SLOW)
      .catch(failed("The policy could not be replayed."));
    const { allowed, unusedRules } = data.workspace.testPolicy;
    if (!unusedRules.includes(name) && allowed > (best?.allowed ?? 0)) best = { index, allowed };
  }
  return best?.index;
}

function placeInWords(replaced: Rule | undefined, earlier: Rule[], decisive: Rule | undefined): string[] {
  if (decisive) {
    const does = wantsSeveral(decisive) ? "wants several approvers for" : "denies";
    return [
      `It does nothing yet: the rule “${decisive.name}” comes first, and ${does} every call of this tool. Move it above that rule only if you mean to override it.`,
    ];
  }
  return [
    ...(replaced
      ? [`It takes these calls from the rule “${replaced.name}”, which asks a person about them now.`]
      : []),
    ...(earlier.length
      ? [`These rules come first, and still decide the calls that they match: ${namesOf(earlier)}.`]
      : []),
  ];
}

function namesOf(rules: Rule[]): string {
  return rules.map((rule) => `“${rule.name}”`).join(", ");
}

function failed(what: string) {
  return (cause: Error): never => {
    throw new Error(`${what} ${messageOf(cause)}`, { cause });
  };
}

async function inForce(slug: string): Promise<Draft> {
  const base = baseOf((await hub.query(PolicyInForceDocument, { slug })).workspace.policy);
  return { source: base.source, base };
}

/** The rules whose `tool` matches. The hub is asked, so that globs are matched in one place only. */
async function rulesFor(slug: string, tool: string, rules: Rule[]): Promise<Rule[]> {
  const matching = new Set<string>();
  let untried = [...new Set(rules.filter((rule) => rule.tool !== undefined).map(globsOf))];
  while (untried.length > 0) {
    const probes = untried.map((globs, index) => `- { name: "${index}", tool: ${globs}, then: ask }`);
    const data = await hub
      .query(PolicyExplainDocument, {
        slug,
        tool,
        source: `rules:\n${probes.join("\n")}`,
      })
      .catch(failed("The policy’s tools could not be matched."));
    if (!data.workspace.explainCall) break;
    const first = Number(data.workspace.explainCall.name);
    matching.add(untried[first]!);
    untried = untried.slice(first + 1);
  }
  return rules.filter((rule) => rule.tool === undefined || matching.has(globsOf(rule)));
}

function globsOf(rule: Rule): string {
  return quotedList(rule.tool);
}

function quotedList(value: Rule["tool"]): string {
  return `[${listed(value).map(quoted).join(", ")}]`;
}

function takesAll({ agent, when, commands }: Rule): boolean {
  return (
    (when ?? "true") === "true" &&
    commands === undefined &&
    (agent === undefined || listed(agent).includes("*"))
  );
}

function effectOf(rule: Rule): string {
  return String(rule.then).trim().toLowerCase();
}

function asksOnePerson(rule: Rule): boolean {
  return effectOf(rule) === "ask" && !wantsSeveral(rule);
}

function wantsSeveral(rule: Rule): boolean {
  return Number(rule.approvals) > 1;
}

/**
 * A glob that matches only this name. The hub reads a wide `＊` as `*`, so the name is normalized first.
 * It refuses what looks like a mistake: a bare `|` or `, `, or a curly quote at the start.
 */
function exactly(tool: string): string {
  return tool.normalize("NFKC").replaceAll(/[*?[|,]|^[‘’“”„«»]/g, "[$&]");
}

/** A tool's name as part of a rule's: one short line, with nothing invisible. */
function nameOf(tool: string): string {
  const visible = tool.normalize("NFKC").replaceAll(/[\p{C}\p{Z}]+/gu, " ");
  return Array.from(visible).slice(0, NAME_CHARACTERS).join("").trim() || "a tool";
}
