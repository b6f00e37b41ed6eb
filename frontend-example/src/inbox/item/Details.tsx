import { useState } from "react";
import type { ItemDetailFragment } from "../api/generated";
import { Plain } from "../ui/Plain";
import { readJson } from "./json";
import { JsonTree } from "./JsonTree";

export function Details({ item }: { item: ItemDetailFragment }) {
  const [open, setOpen] = useState(false);
  return (
    <details className="item-details" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Session and metadata</summary>
      <dl>
        <dt>Item</dt>
        <dd>
          <code>{item.id}</code>
        </dd>
        <dt>Session</dt>
        <dd>
          <code>
            <Plain exact>{item.session}</Plain>
          </code>
        </dd>
        <dt>Metadata</dt>
        <dd>{open && <JsonTree json={readJson(item.metadataText ?? "null")} />}</dd>
      </dl>
    </details>
  );
}
