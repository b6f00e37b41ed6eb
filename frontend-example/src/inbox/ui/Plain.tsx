// Controls, format characters, blank fillers and unusual spaces: all can make text read as something else.
const HIDDEN = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
// The same, but for those that emoji and ordinary writing need.
const HIDDEN_IN_PROSE = /((?![\n\r\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}])/u;

/** Text from an agent or a person, with what would be invisible made visible. `exact` is for values. */
export function Plain({ children, exact }: { children: string; exact?: boolean }) {
  const parts = children.split(exact ? HIDDEN : HIDDEN_IN_PROSE).map((part, index) =>
    index % 2 ? (
      // oxlint-disable-next-line react/no-array-index-key
      <mark key={index} className="hidden-character" title="A character that would be invisible">
        U+{part.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}
      </mark>
    ) : (
      part
    ),
  );
  return <bdi>{parts}</bdi>;
}
