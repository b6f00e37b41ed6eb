import { Fragment, type ReactNode } from "react";

// Controls and format characters, except those that emoji and ordinary writing need.
const IN_PROSE = /((?![\n\r\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}])/u;

// In a value, anything that can make it read as something else.
const BLANK_RUN = String.raw`(?:\n[ \t]*){4,}|[ \t]{40,}`;
const INVISIBLE = String.raw`(?![ \t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]`;
const RIGHT_TO_LEFT = String.raw`(?:(?=[\p{L}\p{M}\p{N}\p{P}\p{S}])[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}])+`;
const IN_VALUE = new RegExp(`(${BLANK_RUN}|${INVISIBLE}|${RIGHT_TO_LEFT})`, "u");
const WORD = new RegExp(`^${RIGHT_TO_LEFT}$`, "u");

/** Text from an agent or a person, with what would be invisible made visible. `exact` is for values. */
export function Plain({ children, exact }: { children: string; exact?: boolean }) {
  const parts = children.split(exact ? IN_VALUE : IN_PROSE).map((part, index) =>
    // oxlint-disable-next-line react/no-array-index-key
    index % 2 ? <Fragment key={index}>{revealed(part)}</Fragment> : part,
  );
  return <bdi dir={exact ? "ltr" : undefined}>{parts}</bdi>;
}

function revealed(part: string): ReactNode {
  // Each word reads as its script does, but words and numbers stay in the order in which a program gets them.
  if (WORD.test(part)) return <span className="own-direction">{part}</span>;
  if (part === "\n") return <span className="line-end">{part}</span>;
  const lines = part.split("\n").length - 1;
  const code = `U+${part.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
  return (
    <mark className="hidden-character" title="This would be invisible">
      {lines ? `${lines} line breaks` : /^[ \t]/.test(part) ? `${part.length} spaces` : code}
    </mark>
  );
}
