import { useState } from "react";
import { PolicyExplainDocument, type PolicyExplainQueryVariables } from "../api/generated";
import { useSnapshot } from "../api/snapshots";
import { AgentPicker } from "../holds/pickers";
import { submitted } from "../ui/forms";
import { Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { TYPING_MS } from "./checking";

const EFFECTS = {
  ALLOW: ["Allowed", "good"],
  ASK: ["Sent to a person", "accent"],
  DENY: ["Denied", "danger"],
};

type Call = Omit<PolicyExplainQueryVariables, "slug" | "source">;

/** What the text in the editor would do with one call. The answer follows the text as it is edited. */
export function TryCall({ slug, source }: { slug: string; source: string }) {
  const [tried, setTried] = useState<{ count: number; call?: Call }>({ count: 0 });
  const tryIt = submitted((field) => {
    const given = (name: string) => field(name).trim() || null;
    const call = {
      tool: given("tool"),
      agentId: given("agent"),
      argumentsText: given("arguments"),
      session: given("session"),
    };
    try {
      JSON.parse(call.argumentsText ?? "null"); // Only a check: the hub gets the text, with every digit.
      setTried({
        count: tried.count + 1,
        call: { ...call, metadata: JSON.parse(given("metadata") ?? "null") },
      });
    } catch {
      setTried({ count: tried.count + 1 });
    }
  });

  return (
    <Section
      title="Try a call"
      hint="See what the text in the editor would decide. Nothing is raised or counted."
    >
      <form className="card stack policy-try" onSubmit={tryIt}>
        <div className="row">
          <label className="grow">
            Tool
            <input name="tool" placeholder="refund" {...AS_TYPED} />
          </label>
          <AgentPicker slug={slug} name="agent" required={false} />
        </div>
        <label>
          Arguments, as JSON
          <textarea name="arguments" rows={2} placeholder='{"cents": 900000}' {...AS_TYPED} />
        </label>
        <details className="item-details">
          <summary>Session and metadata</summary>
          <div className="row">
            <label className="grow">
              Session
              <input name="session" {...AS_TYPED} />
            </label>
            <label className="grow">
              Metadata, as JSON
              <input name="metadata" {...AS_TYPED} />
            </label>
          </div>
        </details>
        <div className="row">
          <button>Try it</button>
        </div>
        <div className="policy-outcome" aria-live="polite">
          {tried.call && <Outcome key={tried.count} slug={slug} source={source} {...tried.call} />}
          {!tried.call && tried.count > 0 && (
            <p className="note danger" role="alert">
              The arguments and the metadata must be JSON, with keys in quotes, like {'{"command": "ls"}'}.
            </p>
          )}
        </div>
      </form>
    </Section>
  );
}

const AS_TYPED = { autoCapitalize: "off", autoComplete: "off", autoCorrect: "off", spellCheck: false };

function Outcome(variables: PolicyExplainQueryVariables) {
  const { data, error, stale } = useSnapshot(PolicyExplainDocument, variables, { pauseMs: TYPING_MS });
  if (!data) return error ? <Refusal error={error} /> : <p className="note muted">Trying…</p>;
  const match = data.workspace.explainCall;
  if (!match)
    return (
      <p className="note" aria-busy={stale}>
        No rule matches, so the call goes to whoever its agent names.
      </p>
    );
  const [words, tone] = EFFECTS[match.effect];
  return (
    <p className={`note ${tone}`} aria-busy={stale}>
      <b>{words}</b> by the rule “<Plain>{match.name}</Plain>”. <Plain>{match.explanation ?? ""}</Plain>
    </p>
  );
}
