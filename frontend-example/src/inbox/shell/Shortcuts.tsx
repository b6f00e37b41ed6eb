import { Keyboard } from "lucide-react";
import { useState } from "react";
import { Dialog } from "../ui/Dialog";
import { useKey } from "../ui/keys";

const KEYS = [
  ["j", "Open the next item"],
  ["k", "Open the item before"],
  ["Space ↑ ↓", "Scroll the open item"],
  ["x", "Select it"],
  ["a", "Approve the open item"],
  ["d", "Deny it, or the selected items, with a reason"],
  ["r", "Reply to a question"],
  ["Ctrl Enter", "Send a reply, a denial or a comment"],
  ["/", "Search the list"],
  ["Esc", "Leave a field, drop the selection, or close the item"],
  ["?", "Show these keys"],
];

export function Shortcuts() {
  const [shown, setShown] = useState(false);
  useKey("?", () => setShown(true));
  return (
    <>
      <button
        type="button"
        className="quiet icon wide-only"
        aria-label="Keyboard shortcuts"
        onClick={() => setShown(true)}
      >
        <Keyboard />
      </button>
      {shown && (
        <Dialog title="Keyboard shortcuts" onClose={() => setShown(false)}>
          <ul className="stack">
            {KEYS.map(([key, does]) => (
              <li key={key} className="row spread">
                {does} <kbd>{key}</kbd>
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}
