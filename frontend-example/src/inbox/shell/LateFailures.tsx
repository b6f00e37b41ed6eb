import { X } from "lucide-react";
import { Link } from "wouter";
import { ShellItemTitleDocument } from "../api/generated";
import { isUnreachable, messageOf } from "../api/hub";
import { forgetFailure, lateFailures, type LateFailure } from "../api/lateFailures";
import { useSnapshot } from "../api/snapshots";
import { useLive } from "../api/live";
import { useStore } from "../api/store";
import { Plain } from "../ui/Plain";

/** Each stays until it is closed, since an agent may still be waiting for what did not arrive. */
export function LateFailures() {
  return useStore(lateFailures).map((failure) => <Notice key={failure.id} {...failure} />);
}

function Notice({ id, what, itemId, error }: LateFailure) {
  const forget = () => forgetFailure(id);
  return (
    <div className="banner danger late-failure" role="alert">
      <p className="grow">
        Your {what}
        {itemId && (
          <>
            {" for "}
            <ItemLink id={itemId} onFollow={forget} />
          </>
        )}{" "}
        {isUnreachable(error)
          ? "may not have arrived, because the hub could not be reached. Please check it."
          : `failed. ${messageOf(error)}`}
      </p>
      <button type="button" className="quiet icon" aria-label="Close this message" onClick={forget}>
        <X />
      </button>
    </div>
  );
}

function ItemLink({ id, onFollow }: { id: string; onFollow: () => void }) {
  const title = useSnapshot(ShellItemTitleDocument, { id }, { basis: String(useLive().online) }).data;
  return (
    <Link href={`/items/${id}`} onClick={onFollow}>
      <Plain>{title?.actionItem.title ?? "an item"}</Plain>
    </Link>
  );
}
