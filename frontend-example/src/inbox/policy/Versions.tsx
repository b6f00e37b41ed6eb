import { useEffect, useRef, useState, type ReactNode } from "react";
import { useSearchParams } from "wouter";
import type { PolicyVersionFragment } from "../api/generated";
import type { Place } from "../settings/place";
import { Unfolding } from "../settings/Unfolding";
import { Copy } from "../ui/Copy";
import { Entry, Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Failure, Loading } from "../ui/states";
import { Time } from "../ui/Time";
import { Difference } from "./Difference";
import { baseOf, type Base } from "./draft";
import { useHistory } from "./history";
import { Review } from "./Review";

type Version = PolicyVersionFragment;
type Props = { workspace: Place["workspace"]; policy: Version; onSaved: (policy: Version) => void };

/** Every version, newest first. Going back saves an old one again, and leaves the draft in the editor alone. */
export function Versions({ workspace, policy, onSaved }: Props) {
  const [goingBack, setGoingBack] = useState<{ to: Version; base: Base }>();
  return (
    <Section title="Versions" hint="Every version that was saved is kept.">
      <List
        slug={workspace.slug}
        newest={policy.version}
        onGoBack={(to) => setGoingBack({ to, base: baseOf(policy) })}
      />
      {goingBack && (
        <Review
          title={`Go back to version ${goingBack.to.version}?`}
          workspace={workspace}
          source={goingBack.to.source}
          base={goingBack.base}
          onSaved={(saved) => {
            setGoingBack(undefined);
            onSaved(saved);
          }}
          onClose={() => setGoingBack(undefined)}
        />
      )}
    </Section>
  );
}

function List(props: { slug: string; newest: number; onGoBack: (version: Version) => void }) {
  const { slug, newest, onGoBack } = props;
  const linked = Number(useSearchParams()[0].get("version")) || undefined;
  const { versions, hasMore, more, error } = useHistory(slug, newest, linked);
  if (error) return <Failure error={error} retry={more} />;
  if (versions.length === 0) return <Loading />;

  // Each is compared with the next, so the last one that was read waits for the following page.
  return (
    <>
      <ul className="rows">
        {(hasMore ? versions.slice(0, -1) : versions).map((version, index) => (
          <Row
            key={version.version}
            version={version}
            before={versions[index + 1]}
            linked={version.version === linked}
            onGoBack={index > 0 ? onGoBack : undefined}
          />
        ))}
      </ul>
      {hasMore && (
        <button type="button" onClick={more}>
          Show older
        </button>
      )}
    </>
  );
}

function Row(props: {
  version: Version;
  before?: Version;
  linked: boolean;
  onGoBack?: (version: Version) => void;
}) {
  const { version, before, linked, onGoBack } = props;
  const name = `Version ${version.version}`;
  const changes = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (linked) changes.current?.scrollIntoView({ block: "center" });
  }, [linked]);

  const line = (toggle: ReactNode) => (
    <Entry
      name={name}
      tags={!onGoBack && <span className="tag good">In force</span>}
      detail={
        <>
          Saved by <Plain>{version.savedBy.name}</Plain> <Time at={version.savedAt} />
        </>
      }
    >
      {onGoBack && (
        <button
          type="button"
          className="quiet"
          aria-label={`Go back to version ${version.version}`}
          onClick={() => onGoBack(version)}
        >
          Go back
        </button>
      )}
      {toggle}
    </Entry>
  );
  return (
    <Unfolding label="Changes" about={name} startOpen={linked} line={line}>
      <div ref={changes} />
      <Difference before={before?.source ?? ""} after={version.source} />
      <details className="item-details">
        <summary>The whole text</summary>
        <Copy label={name.toLowerCase()}>{version.source}</Copy>
      </details>
    </Unfolding>
  );
}
