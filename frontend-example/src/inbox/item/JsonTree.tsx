import { useState } from "react";
import { Plain } from "../ui/Plain";
import type { Json } from "./json";
import "./json.css";

const FIRST_ENTRIES = 200;
const INDENTED_LEVELS = 8;

/** A value laid out for reading. Strings have quotes and a background, so none looks like another type. */
export function JsonTree({ json, depth = 0 }: { json: Json; depth?: number }) {
  const [whole, setWhole] = useState(false);

  if (!("entries" in json))
    return json.kind === "string" ? (
      <Quoted>{json.text}</Quoted>
    ) : (
      <code className="json-literal">{json.text}</code>
    );
  if (json.entries.length === 0)
    return <code className="json-literal">{json.kind === "array" ? "[]" : "{}"}</code>;

  const shown = whole ? json.entries : json.entries.slice(0, FIRST_ENTRIES);
  const folded = json.entries.length - shown.length;
  return (
    <ul className={depth > INDENTED_LEVELS ? "json-entries deep" : "json-entries"}>
      {shown.map(([key, value]) => (
        <li key={key}>
          <code className="json-key">
            {json.kind === "array" ? `[${key}]` : /^[\w.-]+$/.test(key) ? key : <Quoted>{key}</Quoted>}
          </code>
          <JsonTree json={value} depth={depth + 1} />
        </li>
      ))}
      {folded > 0 && (
        <li>
          <button type="button" onClick={() => setWhole(true)}>
            Show {folded} more
          </button>
        </li>
      )}
    </ul>
  );
}

function Quoted({ children }: { children: string }) {
  return (
    <code className="json-string">
      &quot;<Plain exact>{children}</Plain>&quot;
    </code>
  );
}
