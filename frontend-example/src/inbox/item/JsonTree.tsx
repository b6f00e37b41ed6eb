import { useMemo, useState } from "react";
import { Plain } from "../ui/Plain";
import { writeJson, type Json } from "./json";
import { LONG, LongValue } from "./LongValue";
import "./json.css";

const FIRST_ENTRIES = 200;
const INDENTED_LEVELS = 8;
const MOST_ROWS = 5_000;
const MOST_INDENTED_ROWS = 50_000;
const ROW_CHARACTERS = 20;

/** A value laid out for reading. One with too much in it for that is shown as JSON text. */
export function JsonTree({ json }: { json: Json }) {
  const text = useMemo(() => {
    const rows = rowsIn(json);
    return rows > MOST_ROWS && writeJson(json, rows > MOST_INDENTED_ROWS ? undefined : "");
  }, [json]);
  return text ? <LongValue text={text} /> : <Value json={json} depth={0} />;
}

/** Roughly the work of laying it out. A long value is laid out only as far as it is read. */
function rowsIn(json: Json): number {
  if ("entries" in json)
    return json.entries.reduce((sum, [key, value]) => sum + key.length / ROW_CHARACTERS + rowsIn(value), 1);
  return 1 + (json.text.length > LONG ? 0 : json.text.length / ROW_CHARACTERS);
}

/** Strings have quotes and a background, so none looks like another type. */
function Value({ json, depth }: { json: Json; depth: number }) {
  const [whole, setWhole] = useState(false);

  if ("text" in json && json.text.length > LONG)
    return <LongValue text={json.text} quoted={json.kind === "string"} />;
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
          <Value json={value} depth={depth + 1} />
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
