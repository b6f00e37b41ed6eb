import { Plain } from "../ui/Plain";

type Props = { event: { kind: string; summary: string; action?: string | null; actor: { name: string } } };

/** Who did what. An event from before the hub stored details has only its summary. */
export function Sentence({ event }: Props) {
  // A notice's summary is its title, which must not pass for the hub's own words.
  const action = event.action ?? (event.kind === "notice.posted" ? "posted a notice" : null);
  if (!action) return <Plain>{event.summary}</Plain>;
  return (
    <>
      <b>
        <Plain>{event.actor.name}</Plain>
      </b>{" "}
      <Plain>{action}</Plain>
    </>
  );
}
