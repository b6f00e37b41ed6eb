import { Fragment } from "react";
import { Plain } from "../ui/Plain";
import "./standing.css";

type Props = { agent: string; tool: string; sameArguments: string[] | null; rule?: string | null };

/** Which calls a standing approval covers, in the same words before it is given and after. */
export function Coverage({ agent, tool, sameArguments, rule }: Props) {
  return (
    <>
      <b className="standing-name">
        <Plain>{agent}</Plain>
      </b>{" "}
      may call <Code>{tool}</Code> with <Arguments names={sameArguments} />
      {/* The rule narrows it only where some arguments may differ. */}
      {rule && sameArguments && (
        <>
          {" "}
          that match the rule{" "}
          <span className="standing-name">
            “<Plain>{rule}</Plain>”
          </span>
        </>
      )}
    </>
  );
}

export function Arguments({ names }: { names: string[] | null }) {
  if (!names) return "exactly these arguments";
  if (names.length === 0) return <b>any arguments</b>;
  return (
    <>
      the same{" "}
      {names.map((name, index) => (
        <Fragment key={name}>
          {index > 0 && (index === names.length - 1 ? " and " : ", ")}
          <Code>{name}</Code>
        </Fragment>
      ))}{" "}
      and any other arguments
    </>
  );
}

export function Sessions({ only }: { only: string | null }) {
  if (only === null) return <b>all its sessions</b>;
  return (
    <>
      the session <Code>{only}</Code>
    </>
  );
}

function Code({ children }: { children: string }) {
  return (
    <code className="standing-name">
      <Plain exact>{children}</Plain>
    </code>
  );
}
