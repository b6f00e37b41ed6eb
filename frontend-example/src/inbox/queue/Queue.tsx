import { MousePointerClick } from "lucide-react";
import { useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { useKey } from "../ui/keys";
import { lazy } from "../ui/lazy";
import { Empty } from "../ui/states";
import { useAddress } from "./address";
import { ListPane } from "./ListPane";
import "./queue.css";
import { Onward, Steps } from "./Steps";

const ItemView = lazy(() => import("../item/ItemView"));

/** Only the address says which item is open, and only the person changes it: an answer opens nothing. */
export function Queue() {
  const { settled, openId, list } = useAddress();
  const [, navigate] = useLocation();
  useKey("Escape", () => openId && navigate(list));

  return (
    <div className={openId ? "queue reading" : "queue"}>
      <ListPane key={String(settled)} />
      <section className="queue-detail" aria-label="Item">
        {openId ? (
          <>
            <Steps />
            <Reading key={openId} id={openId} />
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

/** It takes the focus from the list at once, and the item takes it from here when it has loaded. */
function Reading({ id }: { id: string }) {
  const pane = useRef<HTMLDivElement>(null);
  useEffect(() => pane.current!.focus(), []);
  return (
    <>
      <div ref={pane} className="queue-item" tabIndex={-1}>
        <ItemView id={id} />
      </div>
      <Onward />
    </>
  );
}
