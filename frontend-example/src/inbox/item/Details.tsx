import { useState } from "react";
import { client } from "../api/client";
import { ItemMetadataDocument, type ItemDetailFragment } from "../api/generated";
import { useLiveRead } from "../api/requests";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { member, readJson } from "./json";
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
        <dd>{open && <Metadata id={item.id} />}</dd>
      </dl>
    </details>
  );
}

function Metadata({ id }: { id: string }) {
  const read = useLiveRead(id, () => readMetadata(id));
  return <Loaded read={read}>{(json) => <JsonTree json={json} />}</Loaded>;
}

/** Metadata has no field of exact text, so it is taken from the response before its numbers are rounded. */
async function readMetadata(id: string) {
  let text = "";
  const keepingText: typeof fetch = async (...request) => {
    const response = await fetch(...request);
    text = await response.clone().text();
    return response;
  };
  const { error } = await client.query(ItemMetadataDocument, { id }, { fetch: keepingText });
  return error ? { error } : { data: ["data", "actionItem", "metadata"].reduce(member, readJson(text)) };
}
