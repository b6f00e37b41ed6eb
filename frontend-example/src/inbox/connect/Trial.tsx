import { Send } from "lucide-react";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { useTestRequest } from "./useTestRequest";

/** Tries a new token for real. The item opens in another tab, since leaving this page loses the token. */
export function Trial({ workspace, token }: { workspace: string; token: string }) {
  const { send, busy, error, id, ending } = useTestRequest();
  const waiting = Boolean(id && !ending);
  return (
    <>
      <div className="row">
        <button
          type="button"
          className="primary"
          disabled={busy || waiting}
          onClick={() => send(workspace, () => token)}
        >
          <Send />
          Send a test request
        </button>
        <output>
          {id && (
            <>
              <Plain>{ending ?? "The agent is waiting for you."}</Plain>{" "}
              <a href={`items/${id}`} target="_blank" rel="noreferrer">
                Open the request
              </a>
            </>
          )}
        </output>
      </div>
      <Refusal error={error} />
    </>
  );
}
