import { GraphiQL } from "graphiql";
import { useMemo, useReducer, useState } from "react";

import { tokenIn } from "./credential";
import { CredentialStatus } from "./CredentialStatus";
import { createFetcher } from "./fetcher";

const WELCOME = `# Paste a token above, from \`holdhub token EMAIL\`.
# Without one, requests use this browser's sign-in.

query Queue {
  viewer {
    name
  }
  badgeCount
  actionItems {
    nodes {
      id
      title
    }
  }
}

subscription Badge {
  badgeChanged {
    count
  }
}
`;

export function Explorer() {
  const [pasted, setPasted] = useState("");
  const [requests, countRequest] = useReducer((count) => count + 1, 0);
  const token = tokenIn(pasted);
  const fetcher = useMemo(() => createFetcher(token, countRequest), [token]);
  return (
    <>
      <header className="credential">
        <h1>holdhub</h1>
        <label htmlFor="token">Bearer token</label>
        <input
          id="token"
          autoComplete="off"
          autoCapitalize="none"
          spellCheck={false}
          placeholder="Empty: use this browser's sign-in"
          aria-describedby="credential-status"
          value={pasted}
          onChange={(event) => setPasted(event.target.value)}
        />
        <CredentialStatus token={token} requests={requests} />
      </header>
      {/* GraphiQL's history stores what is typed, secrets too. So the token has a field of its
          own instead of the header editor, and the history ends with the tab. */}
      <GraphiQL
        fetcher={fetcher}
        defaultQuery={WELCOME}
        storage={sessionStorage}
        isHeadersEditorEnabled={false}
        showPersistHeadersSettings={false}
      />
    </>
  );
}
