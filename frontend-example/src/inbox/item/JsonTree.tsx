import { useMemo, useState } from "react";
import { Code } from "../code/Code";
import { Diff } from "../code/LazyDiff";
import { fileTypeIn, languageOf, replacementIn, type Entry } from "../code/shapes";
import { Plain } from "../ui/Plain";
import { textOf, writeJson, type Json } from "./json";
import { LONG, LongValue } from "./LongValue";
import "./json.css";

const FIRST_ENTRIES = 200;
const INDENTED_LEVELS = 8;
const MOST_ROWS = 5_000;
const MOST_INDENTED_ROWS = 50_000;
const ROW_CHARACTERS = 20;

/** A value laid out for reading, with code as code and edits as diffs. One with too much in it for that is shown as JSON text. */
export function JsonTree({ json }: { json: Json }) {
  const text = useMemo(() => {
    const rows = rowsIn(json);
    return rows > MOST_ROWS && writeJson(json, rows > MOST_INDENTED_ROWS ? undefined : "");
  }, [json]);
  return text ? <LongValue text={text} /> : <Value json={json} depth={0} />;
}

/** Roughly the work of laying it out. A long value is laid out only as far as it is read, unless it is compared. */
function rowsIn(json: Json, compared = false): number {
  if ("entries" in json) {
    const { old, next } = replacementIn(json.entries) ?? {};
    return json.entries.reduce(
      (sum, entry) =>
        sum + entry[0].length / ROW_CHARACTERS + rowsIn(entry[1], entry === old || entry === next),
      1,
    );
  }
  if (json.text.length > LONG) return compared ? LONG / ROW_CHARACTERS : 1;
  return Math.max(json.text.split("\n").length, 1 + json.text.length / ROW_CHARACTERS);
}

/** Strings have quotes and a background, so none looks like another type. */
function Value({ json, depth }: { json: Json; depth: number }) {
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

  return <Entries json={json} depth={depth} />;
}

function Entries({ json, depth }: { json: Extract<Json, { entries: unknown }>; depth: number }) {
  const [whole, setWhole] = useState(false);
  const shown = whole ? json.entries : json.entries.slice(0, FIRST_ENTRIES);
  const folded = json.entries.length - shown.length;
  const replacement = replacementIn(shown);
  const fileType = fileTypeIn(shown);

  const named = (key: string) => (
    <code className="json-key">
      {json.kind === "array" ? `[${key}]` : /^[\w.-]+$/.test(key) ? key : <Quoted>{key}</Quoted>}
    </code>
  );
  function plainly([key, value]: Entry) {
    const text = value.kind === "string" && value.text.length <= LONG ? value.text : "";
    const language = languageOf(key, text, fileType);
    return (
      <li key={key}>
        {named(key)}
        {language === undefined ? (
          <Value json={value} depth={depth + 1} />
        ) : (
          <Code label={key} text={text} language={language} />
        )}
      </li>
    );
  }
  function asDiff({ old, next }: NonNullable<typeof replacement>) {
    const [before, after] = [textOf(old[1])!, textOf(next[1])!];
    if (before === after) return [plainly(old), plainly(next)];
    const label = `${old[0]} → ${next[0]}`;
    const apart = <ul className="json-entries">{[plainly(old), plainly(next)]}</ul>;
    return (
      <li key={old[0]}>
        <code className="json-key">{label}</code>
        <Diff label={label} before={before} after={after} otherwise={apart} />
      </li>
    );
  }

  return (
    <ul className={depth > INDENTED_LEVELS ? "json-entries deep" : "json-entries"}>
      {shown.flatMap((entry) => {
        if (entry === replacement?.next) return [];
        return entry === replacement?.old ? asDiff(replacement) : plainly(entry);
      })}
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
