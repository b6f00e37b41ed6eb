import { WandSparkles } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { messageOf } from "../api/hub";
import type { InsightsToolFragment as Tool } from "../api/generated";
import type { Wanted } from "../policy/allowing";
import { usePolicyDraft } from "../policy/draft";
import { settingsPath } from "../settings/place";
import { amount } from "../ui/amounts";
import { Plain } from "../ui/Plain";
import { loadInTime } from "../ui/scripts";
import { neededShare, roughly } from "./words";

const ENOUGH_ANSWERS = 10;
// A drafted rule's limit leaves room for a busy day, and still stops an agent that loops.
const HEADROOM = 3;
const LEAST_LIMIT = 20;

const COLUMNS: Record<string, (tool: Tool) => string> = {
  Calls: ({ calls }) => amount(calls),
  "Needed a person": neededShare,
  Approved: ({ approved }) => amount(approved),
  Edited: ({ edited }) => amount(edited),
  Denied: ({ denied }) => amount(denied),
  "Median answer": ({ medianSecondsToAnswer }) => roughly(medianSecondsToAnswer),
};

export function Tools({ slug, tools, days }: { slug: string; tools: Tool[]; days: number }) {
  return (
    <div className="card stack">
      <div>
        <h3>By tool</h3>
        <small>The most used tools. Approved, edited and denied count people’s own answers.</small>
      </div>
      <table className="insights-tools" aria-label="By tool">
        <thead>
          <tr>
            <th>Tool</th>
            {Object.keys(COLUMNS).map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {tools.map((row) => (
            <tr key={row.tool ?? ""}>
              <th scope="row">
                {row.tool ? (
                  <code>
                    <Plain exact>{row.tool}</Plain>
                  </code>
                ) : (
                  <span className="muted">No tool named</span>
                )}
                {row.tool && alwaysApproved(row) && (
                  <MakeRule slug={slug} tool={row.tool} callsPerDay={limitFor(row, days)} days={days} />
                )}
              </th>
              {Object.entries(COLUMNS).map(([name, value]) => (
                <td key={name} data-name={name}>
                  {value(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function alwaysApproved({ approved, edited, denied }: Tool): boolean {
  return approved >= ENOUGH_ANSWERS && edited === 0 && denied === 0;
}

function limitFor({ calls }: Tool, days: number): number {
  return Math.max(LEAST_LIMIT, Math.ceil((HEADROOM * calls) / days / 10) * 10);
}

/** Adds a rule to the draft, and opens the editor. It saves nothing. */
function MakeRule({ slug, ...wanted }: { slug: string } & Wanted) {
  const [draft, keep] = usePolicyDraft(slug);
  const [, navigate] = useLocation();
  const [state, setState] = useState<{ busy?: boolean; failure?: string }>({});

  async function make() {
    setState({ busy: true });
    try {
      const { draftAllowing } = await loadInTime(() => import("../policy/allowing")).catch((cause) => {
        throw new Error("Part of this page did not load. Reload it, then try again.", { cause });
      });
      keep(await draftAllowing(slug, draft, wanted));
      navigate(settingsPath(slug, "policy"));
    } catch (error) {
      setState({ failure: messageOf(error as Error) });
    }
  }

  return (
    <div className="insights-offer">
      <button
        type="button"
        aria-label={`Make this a rule: ${wanted.tool}`}
        disabled={state.busy}
        onClick={make}
      >
        <WandSparkles /> Make this a rule
      </button>
      {state.failure && (
        <p className="note warn" role="alert">
          <Plain>{state.failure}</Plain>
        </p>
      )}
    </div>
  );
}
