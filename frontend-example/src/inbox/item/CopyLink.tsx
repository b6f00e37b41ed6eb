import { Check, Link } from "lucide-react";
import { useEffect, useState } from "react";
import { HUB_URL } from "../api/hub";
import { Copy } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";

const CONFIRMING_MS = 2_000;

/** The installed app has no address bar. The link leaves out the filters of the list that the item is in. */
export function CopyLink({ itemId }: { itemId: string }) {
  const link = new URL(`items/${itemId}`, HUB_URL).href;
  const [outcome, setOutcome] = useState<"copied" | "refused">();
  useEffect(() => {
    if (outcome !== "copied") return undefined;
    const timer = setTimeout(() => setOutcome(undefined), CONFIRMING_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  return (
    <>
      <button
        type="button"
        className="quiet comments-link"
        onClick={async () => setOutcome((await copy(link)) ? "copied" : "refused")}
      >
        {outcome === "copied" ? <Check /> : <Link />}
        <span aria-live="polite">{outcome === "copied" ? "Copied" : "Copy link"}</span>
      </button>
      {outcome === "refused" && (
        <Dialog title="Copy this link" onClose={() => setOutcome(undefined)}>
          <Copy label="the link">{link}</Copy>
        </Dialog>
      )}
    </>
  );
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain HTTP has no `navigator.clipboard`. The older way copies only what is selected.
    const holder = Object.assign(document.createElement("span"), {
      className: "for-readers",
      textContent: text,
    });
    document.body.append(holder);
    getSelection()?.selectAllChildren(holder);
    const copied = document.execCommand("copy");
    holder.remove();
    return copied;
  }
}
