import { useRef, type KeyboardEvent, type Ref } from "react";
import type { Answering } from "./answering";

/** Where a reply or a reason is typed. Ctrl+Enter or ⌘+Enter sends it, and Esc leaves the field. */
export function DraftField({
  label,
  hint,
  answering,
  ref,
}: {
  label: string;
  hint: string;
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
    if (event.repeat) return;
    if (event.key === "Escape") event.currentTarget.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
  }

  return (
    <textarea
      ref={ref}
      rows={2}
      dir="auto"
      aria-label={label}
      placeholder={hint}
      value={draft.text ?? ""}
      onChange={(event) => setDraft({ ...draft, text: event.target.value })}
      onKeyDown={pressed}
      onBlur={() => (typing.current = false)}
    />
  );
}
