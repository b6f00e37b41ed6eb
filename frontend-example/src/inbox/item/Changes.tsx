import { Diff } from "../code/LazyDiff";
import { Plain } from "../ui/Plain";
import type { Change } from "./difference";
import { entryTexts, type Json } from "./json";
import { JsonTree } from "./JsonTree";

const READ_AT_A_GLANCE = /^\S{0,24}$/;

export function Changes({ changes }: { changes: Change[] }) {
  return (
    <table className="item-changes" aria-label="What changed">
      <thead>
        <tr>
          <th>Changed</th>
          <th>From</th>
          <th>To</th>
        </tr>
      </thead>
      {changes.map((change) => (
        <tbody key={change.path}>
          <Rows {...change} />
        </tbody>
      ))}
    </table>
  );
}

/** Two texts or lists that are too long to compare by eye get a diff, as wide as the table. */
function Rows({ path, before, after }: Change) {
  const name = <Plain exact>{path || "arguments"}</Plain>;
  const [old, next] = before?.kind === after?.kind ? [before, after].map(asLines) : [];
  const isList = before?.kind === "array";
  if (!old || !next || [old, next].every((text) => READ_AT_A_GLANCE.test(text)))
    return (
      <tr>
        <th scope="row" className="json-key">
          {name}
        </th>
        <td>
          <Side json={before} />
        </td>
        <td>
          <Side json={after} />
        </td>
      </tr>
    );

  const sides = (
    <div className="stack">
      <small>From</small> <Side json={before} />
      <small>To</small> <Side json={after} />
    </div>
  );
  return (
    <>
      <tr className="json-changed-text">
        <th scope="rowgroup" colSpan={3} className="json-key">
          {name}
        </th>
      </tr>
      <tr>
        <td colSpan={3}>
          <Diff
            label={isList ? "The changed list" : "The changed text"}
            numbered={isList}
            before={old}
            after={next}
            foldsFrom={2}
            otherwise={sides}
          />
        </td>
      </tr>
    </>
  );
}

/** A list has a line for each entry, so its lines have the numbers of the form's rows. */
function asLines(json: Json | undefined): string | undefined {
  if (json?.kind === "array") return entryTexts(json).join("\n");
  return json?.kind === "string" ? json.text : undefined;
}

function Side({ json }: { json?: Json }) {
  return json ? <JsonTree json={json} /> : <span className="muted">not set</span>;
}
