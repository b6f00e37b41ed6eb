import { ArrowLeft, MousePointerClick } from "lucide-react";
import { Link, useLocation } from "wouter";
import { useKey } from "../ui/keys";
import { lazy } from "../ui/lazy";
import { Empty } from "../ui/states";
import { useAddress } from "./address";
import { ListPane } from "./ListPane";
import "./queue.css";

const ItemView = lazy(() => import("../item/ItemView"));

/** Only the address says which item is open, and only the person changes it: an answer opens nothing. */
export function Queue() {
  const { settled, workspace, openId, listIn } = useAddress();
  const [, navigate] = useLocation();
  useKey("Escape", () => openId && navigate(listIn(workspace)));

  return (
    <div className={openId ? "queue reading" : "queue"}>
      <ListPane key={String(settled)} />
      <section className="queue-detail" aria-label="Item">
        {openId ? (
          <>
            <Link href={listIn(workspace)} className="button quiet narrow-only queue-back">
              <ArrowLeft /> Back
            </Link>
            <div className="queue-item">
              <ItemView key={openId} id={openId} />
            </div>
          </>
        ) : (
          <Empty icon={MousePointerClick} title="No item is open">
            Pick one from the list, or move through it with <kbd>j</kbd> and <kbd>k</kbd>.
          </Empty>
        )}
      </section>
    </div>
  );
}
