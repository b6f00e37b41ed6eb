// How approval is asked for every call of one tool.
import { NotConfigured } from "../errors.js";
import { APPROVAL_TERMS, type ApprovalTerms } from "./approve.js";
import { copied, type Arguments, type Values } from "./arguments.js";
import { checkNames } from "./option-checks.js";
import type { HubSettings } from "./settings.js";
import { TERMS } from "./terms.js";
import { storable } from "./text.js";

const LONGEST_TITLE = 500;

type PerCall = "title" | "body" | "key" | "session" | "requestedBy";

/** A function in place of a text gets the arguments that are shown, and whatever else describes the call. */
export type Gate<Args, Hidden extends keyof Args = keyof Args, Call = void> = Omit<ApprovalTerms, PerCall> & {
  [Name in PerCall]?: string | ((args: Shown<Args, Hidden>, call: Call) => string);
} & {
  /** Arguments whose values are not sent. The approval does not cover them. */
  hide?: readonly (Hidden & string)[];
  hub?: HubSettings;
};

// Where the hidden names are not inferred, any may be. They then keep their types.
type Shown<Args, Hidden extends keyof Args> = [keyof Args] extends [Hidden] ? Args : Omit<Args, Hidden>;

export function checkGate(gate: object, ...more: string[]) {
  checkNames(gate, ["title", ...TERMS, ...APPROVAL_TERMS, "hub", ...more]);
}

/** The gate's title and options for one call. */
export function filledIn<Args, Hidden extends keyof Args, Call>(
  gate: Gate<Args, Hidden, Call>,
  tool: string,
  given: Arguments,
  call: Call,
) {
  function filled(name: PerCall): string | undefined {
    const option: Gate<Args, Hidden, Call>[PerCall] = gate[name];
    if (typeof option !== "function") return option;
    const text = option(argumentsFor(name, given) as Shown<Args, Hidden>, call);
    // Without its key a call could run twice, and without `requestedBy` people could approve their own.
    if (typeof text !== "string") throw new TypeError(`The function for ${name} must return a string.`);
    return text;
  }

  const line = filled("title")?.replaceAll("\0", " ").replace(/\s+/g, " ").trim();
  return {
    ...gate,
    tool,
    title: storable(line || `Run ${tool}?`, LONGEST_TITLE),
    body: filled("body")?.replaceAll("\0", " "),
    key: filled("key"),
    session: filled("session"),
    requestedBy: filled("requestedBy"),
  };
}

/** Every hidden value reads the same, so a key or a session made of one would be shared by different calls. */
function argumentsFor(option: PerCall, { visible, secrets }: Arguments): Values {
  const args = copied(visible, "arguments") as Values;
  if (option === "title" || option === "body") return args;
  for (const name of Object.keys(secrets)) {
    Object.defineProperty(args, name, {
      enumerable: false,
      get() {
        throw new NotConfigured(`The function for ${option} reads ${name}, which is hidden.`);
      },
    });
  }
  return args;
}
