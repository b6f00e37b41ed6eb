import type { Place } from "../settings/place";
import { Section } from "../ui/parts";
import { Loaded, Refusal } from "../ui/states";
import { useStandingApprovals } from "./inForce";
import { StandingRow } from "./StandingRow";

export function StandingApprovals({ workspace, manages }: Place) {
  const read = useStandingApprovals(workspace.slug);
  return (
    <Section
      title={manages ? "Standing approvals" : "Your standing approvals"}
      hint="Answers given ahead, from beside Approve. Each ends with its time, its uses or its giver’s role."
    >
      {read.data && <Refusal error={read.error} />}
      <Loaded read={read}>
        {({ workspace: { standingApprovals } }) =>
          standingApprovals.length ? (
            <ul className="rows">
              {standingApprovals.map((standing) => (
                <StandingRow key={standing.id} standing={standing} />
              ))}
            </ul>
          ) : (
            <p className="card muted">None is in force.</p>
          )
        }
      </Loaded>
    </Section>
  );
}
