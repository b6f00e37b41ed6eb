import { useState } from "react";
import { HUB_PATH } from "../api/hub";
import { Copy } from "../ui/Copy";
import "./connect.css";
import { SNIPPETS } from "./snippets";

export function Examples({ token }: { token: string }) {
  const [shown, setShown] = useState(SNIPPETS[0]);
  return (
    <>
      <div className="row spread">
        <h3>Ask from your own code</h3>
        <fieldset className="row connect-languages" aria-label="Way to connect">
          {SNIPPETS.map((snippet) => (
            <button
              key={snippet.name}
              type="button"
              className="quiet"
              aria-pressed={snippet === shown}
              onClick={() => setShown(snippet)}
            >
              {snippet.name}
            </button>
          ))}
        </fieldset>
      </div>
      <small>{shown.needs}</small>
      <Copy label={`${shown.name} snippet`}>{shown.code(location.origin + HUB_PATH, token)}</Copy>
    </>
  );
}
