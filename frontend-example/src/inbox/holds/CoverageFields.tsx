import type { HoldScope } from "../api/generated";
import { useViewer } from "../api/viewer";
import { placesFor, scopesFor } from "./authority";
import type { InView } from "./inView";
import { AgentPicker, WorkspacePicker } from "./pickers";
import { SessionPicker } from "./SessionPicker";
import type { Coverage } from "./start";

const SCOPES = {
  WORKSPACE: "A whole workspace",
  AGENT: "One agent",
  SESSION: "One session of an agent",
  PLATFORM: "Every agent on this hub",
};

export function CoverageFields(props: {
  coverage: Coverage;
  inView: InView;
  onChange: (coverage: Coverage) => void;
}) {
  const { coverage, inView, onChange } = props;
  const { scope, slug, agentId, session } = coverage;
  const viewer = useViewer();
  const scopes = scopesFor(viewer);
  const places = placesFor(viewer, scope);
  const place = places.find((each) => each.slug === slug);
  const change = (changed: Partial<Coverage>) => onChange({ ...coverage, ...changed });

  return (
    <>
      <label>
        Covers
        <select value={scope} onChange={(event) => change({ scope: event.target.value as HoldScope })}>
          {/* One that the viewer has just lost stays, so that the field never shows another than is sent. */}
          {[...new Set([...scopes, scope])].map((offered) => (
            <option key={offered} value={offered}>
              {SCOPES[offered]}
            </option>
          ))}
        </select>
      </label>
      {scope !== "PLATFORM" && (
        <div className="row holds-pickers">
          <WorkspacePicker
            among={places}
            slug={slug}
            onPick={(to) => change({ slug: to, agentId: "", session: "" })}
          />
          {scope !== "WORKSPACE" && place && (
            <AgentPicker
              key={slug}
              slug={slug}
              value={agentId}
              chosenName={inView.agentName}
              onChange={(event) => change({ agentId: event.target.value, session: "" })}
            />
          )}
        </div>
      )}
      {scope !== "PLATFORM" && slug && !place && (
        <p className="note warn">
          You may not hold {scope === "WORKSPACE" ? "all of" : "agents in"} the workspace{" "}
          {slug === inView.slug ? "on screen" : "that you chose"}. Ask one of its managers.
        </p>
      )}
      {scope === "WORKSPACE" && place?.isPlatform && (
        <div className="note warn stack holds-warning">
          <p>This is only the operators’ own workspace. Agents in every other workspace carry on.</p>
          <button type="button" onClick={() => change({ scope: "PLATFORM" })}>
            Cover every agent on this hub
          </button>
        </div>
      )}
      {scope === "SESSION" && place && (
        <SessionPicker agentId={agentId} session={session} onPick={(to) => change({ session: to })} />
      )}
    </>
  );
}
