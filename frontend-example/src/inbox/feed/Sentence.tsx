import { Plain } from "../ui/Plain";

/** Who did what. A summary begins with its actor's name, as it was at the time, but a notice's is its title. */
export function Sentence({ event }: { event: { kind: string; summary: string; actor: { name: string } } }) {
  const actor = event.actor.name;
  const text = event.kind === "notice.posted" ? `${actor} posted a notice` : event.summary;
  if (!text.startsWith(`${actor} `)) return <Plain>{text}</Plain>;
  return (
    <>
      <b>
        <Plain>{actor}</Plain>
      </b>{" "}
      <Plain>{text.slice(actor.length + 1)}</Plain>
    </>
  );
}
