import { Link, Redirect, useParams } from "wouter";
import { SettingsWorkspaceDocument } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { may, useViewer } from "../api/viewer";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import "./settings.css";
import { Picker } from "./Picker";
import { settingsPath, type Place } from "./place";
import { TABS } from "./tabs";
import { Unattended } from "./Unattended";

export default function Settings() {
  const { slug, tab } = useParams<{ slug?: string; tab?: string }>();
  const { workspaces } = useViewer();
  if (slug) return <WorkspaceSettings slug={slug} path={tab} />;

  const first = workspaces.find((own) => !own.isPlatform) ?? workspaces[0];
  if (first) return <Redirect to={settingsPath(first.slug)} replace />;
  return <Empty title="You are in no workspace">Ask someone who manages one for an invitation link.</Empty>;
}

function WorkspaceSettings({ slug, path }: { slug: string; path?: string }) {
  const viewer = useViewer();
  const read = useLiveQuery(SettingsWorkspaceDocument, { slug });
  return (
    <div className="page stack loose">
      <header className="row">
        <h1 className="settings-title">Settings</h1>
        <Picker current={read.data?.workspace ?? { slug, name: slug }} tab={path} />
      </header>
      <Loaded read={read}>
        {({ workspace }) => (
          <Tabs
            key={workspace.slug}
            workspace={workspace}
            manages={may(viewer, "WORKSPACES_MANAGE", workspace.slug)}
            path={path}
          />
        )}
      </Loaded>
    </div>
  );
}

function Tabs({ workspace, manages, path }: Place & { path?: string }) {
  const { isOperator } = useViewer();
  const tabs = TABS.filter((tab) => isOperator || !tab.operatorsOnly);
  const open = tabs.find((tab) => !path || tab.path === path.toLowerCase());
  return (
    <>
      {workspace.archivedAt && (
        <p className="note warn">
          This workspace was archived <Time at={workspace.archivedAt} />, so its agents are stopped, and it
          takes no new agents, invitations or webhooks. An operator can restore it under General.
        </p>
      )}
      {manages && <Unattended workspace={workspace} />}
      <nav className="settings-tabs" aria-label="Settings">
        {tabs.map((tab) => (
          <Link
            key={tab.path}
            href={settingsPath(workspace.slug, tab.path)}
            aria-current={tab === open ? "page" : undefined}
          >
            {tab.label}
          </Link>
        ))}
      </nav>
      {!open && <Empty title="There is no such tab">Choose one above.</Empty>}
      {open && !manages && (
        <p className="note">
          None of your roles manages this workspace. Only its managers can {open.reserved}.
        </p>
      )}
      {open && (manages || !open.managersOnly) && <open.Panel workspace={workspace} manages={manages} />}
    </>
  );
}
