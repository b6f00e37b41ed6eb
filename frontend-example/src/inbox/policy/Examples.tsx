import { BookOpen } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import codingAgent from "../../../../client/holdhub_client/presets/coding-agent.yaml?raw";
import { settingsPath, type Place } from "../settings/place";
import { Dialog } from "../ui/Dialog";
import { Entry } from "../ui/parts";
import refundTiers from "./examples/refund-tiers.yaml?raw";
import { folded, listed, outlineOf, quoted, unusedName } from "./outline";

type Props = {
  workspace: Place["workspace"];
  source: string;
  onPick: (source: string, saying: string) => void;
};

export function Examples(props: Props) {
  const [open, setOpen] = useState(false);
  function pick(source: string, saying: string) {
    setOpen(false);
    props.onPick(source, saying);
  }
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        <BookOpen /> Examples
      </button>
      {open && (
        <Dialog title="Start from an example" onClose={() => setOpen(false)}>
          <Choices {...props} onPick={pick} />
        </Dialog>
      )}
    </>
  );
}

function Choices({ workspace: { slug, roles }, source, onPick }: Props) {
  const usual = roles.find((role) => role.isDefault)?.name;
  const examples = [
    {
      name: "Refund tiers",
      about: "Allows small refunds up to a daily limit, and sends large ones to two people in finance.",
      text: withUsualRole(refundTiers, usual),
    },
    {
      name: "A coding agent",
      about: "For Claude Code’s tools. Allows reading files and looking around, and asks about the rest.",
      text: withUsualRole(codingAgent, usual),
    },
  ];
  const missingFrom = (text: string) =>
    [...new Set(outlineOf(text)?.rules.flatMap((rule) => listed(rule.roles)))].filter(
      (name) => !roles.some((role) => folded(role.name) === folded(name)),
    );
  const use = (name: string, text: string) => (
    <button
      type="button"
      aria-label={`Use: ${name}`}
      onClick={() => onPick(text, "The example is in the editor, and not saved yet.")}
    >
      Use
    </button>
  );

  return (
    <div className="stack">
      <p className="muted">It goes into the editor. Nothing changes until you save.</p>
      <ul className="rows policy-examples">
        {examples.map(({ name, about, text }) => (
          <Entry
            key={name}
            name={name}
            detail={
              <>
                {about} It replaces the text in the editor.
                {missingFrom(text).map((role) => (
                  <span key={role} className="note warn">
                    It needs a role named “{role}”. Create one under{" "}
                    <Link href={settingsPath(slug, "roles")}>Roles</Link>, or name another in the editor.
                  </span>
                ))}
              </>
            }
          >
            {use(name, text)}
          </Entry>
        ))}
        <Entry
          name="A freeze"
          detail="Denies every call, and stops approvals that have not run yet. It goes above your rules, so deleting it ends the freeze."
        >
          {use("A freeze", frozen(source))}
        </Entry>
      </ul>
    </div>
  );
}

/** The examples name a new workspace's default role, which this one may have renamed or replaced. */
function withUsualRole(text: string, role = "approver"): string {
  return role === "approver" ? text : text.replaceAll("roles: [approver]", () => `roles: [${quoted(role)}]`);
}

/** A text that cannot be read is replaced, so that a freeze can always be saved. */
function frozen(source: string): string {
  const outline = outlineOf(source) ?? outlineOf("rules: []\n")!;
  return outline.insert(0, [
    ["name", unusedName("freeze", outline.rules)],
    ["then", "deny"],
    ["reason", quoted("All changes are frozen. Do not try again until a person says so.")],
  ]).source;
}
