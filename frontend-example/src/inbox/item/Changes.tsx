import { Plain } from "../ui/Plain";
import type { Change } from "./difference";
import type { Json } from "./json";
import { JsonTree } from "./JsonTree";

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
      <tbody>
        {changes.map(({ path, before, after }) => (
          <tr key={path}>
            <th scope="row" className="json-key">
              <Plain exact>{path || "arguments"}</Plain>
            </th>
            <Side json={before} />
            <Side json={after} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Side({ json }: { json?: Json }) {
  return <td>{json ? <JsonTree json={json} /> : <span className="muted">not set</span>}</td>;
}
