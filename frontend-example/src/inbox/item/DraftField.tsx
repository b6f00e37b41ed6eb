import { useRef, type KeyboardEvent, type Ref } from "react";
import type { Answering } from "./answering";

/** Where a reply, a reason or a note is typed. */
export function DraftField({
  label,
  hint,
  part = "text",
  answering,
  ref,
}: {
  label: string;
  hint: string;
  part?: "text" | "note";
  answering: Answering;
  ref?: Ref<HTMLTextAreaElement>;
}) {
  const { draft, setDraft } = answering;
  const typing = useRef(false);

  function pressed(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.nativeEvent.isComposing) return;
    // The shortcut that led here may still be held down.
    typing.current ||= !event.repeat;
    if (!typing.current) event.preventDefault();
  }

  return (
    <textarea
      ref={ref}
      rows={2}
      dir="auto"
      aria-label={label}
      placeholder={hint}
      value={draft[part] ?? ""}
      onChange={(event) => setDraft({ ...draft, [part]: event.target.value })}
      onKeyDown={pressed}
      onBlur={() => (typing.current = false)}
    />
  );
}
