import { useState } from "react";
import { useLocation } from "wouter";
import { SettingsCreateWorkspaceDocument, SettingsEveryWorkspaceDocument } from "../api/generated";
import { usePages } from "../api/pages";
import { useViewer } from "../api/viewer";
import { Dialog } from "../ui/Dialog";
import { submitted } from "../ui/forms";
import { Action } from "../ui/Action";
import { settingsPath } from "./place";

type Listed = { slug: string; name: string; archivedAt?: string | null };
type Choosing = { current: Listed; open: (slug: string) => void };

export function Picker({ current, tab }: { current: Listed; tab?: string }) {
  const { workspaces, isOperator } = useViewer();
  const [, navigate] = useLocation();
  const open = (slug: string) => navigate(settingsPath(slug, tab));

  return (
    <>
      {isOperator ? (
        <EveryWorkspace current={current} open={open} />
      ) : (
        <Choices listed={workspaces} current={current} open={open} />
      )}
      {isOperator && (
        <>
          <OpenAnother open={open} />
          <Action
            title="Create workspace"
            className=""
            mutation={SettingsCreateWorkspaceDocument}
            variables={(field) => ({ name: field("name"), slug: field("slug") })}
            onDone={({ createWorkspace }) => createWorkspace && open(createWorkspace.slug)}
          >
            <label>
              Name
              <input name="name" required data-autofocus />
            </label>
            <label>
              Address
              <input name="slug" required autoCapitalize="none" spellCheck={false} />
              <small>Its slug in links and the API: letters, digits, - and _. It never changes.</small>
            </label>
          </Action>
        </>
      )}
    </>
  );
}

function EveryWorkspace(props: Choosing) {
  const { workspaces } = useViewer();
  const { data } = usePages(SettingsEveryWorkspaceDocument, {}, ({ page }) => page, { whole: true });
  return <Choices listed={data?.nodes ?? workspaces} {...props} />;
}

function Choices({ listed, current, open }: Choosing & { listed: Listed[] }) {
  const choices = listed.some(({ slug }) => slug === current.slug) ? listed : [current, ...listed];
  return (
    <select
      className="settings-picker"
      aria-label="Workspace"
      value={current.slug}
      onChange={(event) => open(event.target.value)}
    >
      {choices.map(({ slug, name, archivedAt }) => (
        <option key={slug} value={slug}>
          {name.toLowerCase() === slug ? name : `${name} (${slug})`}
          {archivedAt && " · archived"}
        </option>
      ))}
    </select>
  );
}

function OpenAnother({ open }: { open: (slug: string) => void }) {
  const [asking, setAsking] = useState(false);
  const submit = submitted((field) => {
    setAsking(false);
    open(field("slug").trim());
  });
  return (
    <>
      <button type="button" onClick={() => setAsking(true)}>
        Open another
      </button>
      {asking && (
        <Dialog title="Open another workspace" onClose={() => setAsking(false)}>
          <form className="stack" onSubmit={submit}>
            <label>
              Address
              <input
                name="slug"
                required
                pattern=".*\S.*"
                autoCapitalize="none"
                spellCheck={false}
                data-autofocus
              />
              <small>Its slug. As an operator, you can manage a workspace without being in it.</small>
            </label>
            <div className="row end">
              <button className="primary">Open</button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
