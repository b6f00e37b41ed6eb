import { Activity, CheckCheck, CirclePause, Inbox, Settings, UserRound, type LucideIcon } from "lucide-react";
import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { UnreadDocument } from "../api/generated";
import { useLive } from "../api/live";
import { useLiveQuery } from "../api/requests";
import { useViewer } from "../api/viewer";
import { HoldBanner } from "../holds/HoldBanner";
import { PauseButton } from "../holds/PauseButton";
import { usePush } from "../push/usePush";
import { LateFailures } from "./LateFailures";
import "./shell.css";
import { Shortcuts } from "./Shortcuts";

export function Shell({ children }: { children: ReactNode }) {
  const viewer = useViewer();
  const { badge, offline } = useLive();
  const count = badge?.count;
  const unread = useLiveQuery(UnreadDocument, {}).data?.events.nodes.some((event) => !event.read);
  usePush();

  useEffect(() => {
    document.title = offline ? "(offline) holdhub" : count ? `(${count}) holdhub` : "holdhub";
    // With no number the icon shows a plain dot, which is neither a stale count nor zero.
    if (offline || count !== undefined) navigator.setAppBadge?.(count).catch(() => {});
    return () => {
      document.title = "holdhub";
    };
  }, [count, offline]);
  useEffect(() => () => void navigator.clearAppBadge?.().catch(() => {}), []);

  return (
    <div className="shell">
      <header className="top">
        <Link href="/" className="brand">
          <img src="icon.svg" alt="" width={22} height={22} />
          holdhub
          <output className={count ? "badge" : "badge none"} aria-label="Open items">
            {count ?? "–"}
          </output>
        </Link>
        <nav aria-label="Main">
          <Tab href="/" at={/^\/(items\/.*)?$/} icon={Inbox} label="Queue" />
          <Tab href="/settled" icon={CheckCheck} label="Settled" />
          <Tab href="/holds" icon={CirclePause} label="Holds" />
          <Tab href="/feed" icon={Activity} label="Feed" unread={Boolean(unread)} />
          <Tab href="/settings" icon={Settings} label="Settings" />
        </nav>
        <PauseButton />
        <Shortcuts />
        <Link href="/account" className="button quiet account" aria-label={`Account: ${viewer.name}`}>
          <UserRound />
          <span className="wide-only">{viewer.name}</span>
        </Link>
      </header>
      <aside aria-label="Alerts">
        {offline && (
          <p className="banner" role="alert">
            You are offline, so what you see may be out of date. Reconnecting…
          </p>
        )}
        <HoldBanner />
        <LateFailures />
      </aside>
      <main data-scrolls>{children}</main>
    </div>
  );
}

function Tab(props: { href: string; at?: RegExp; icon: LucideIcon; label: string; unread?: boolean }) {
  const [path] = useLocation();
  const here = props.at ? props.at.test(path) : path.startsWith(props.href);
  return (
    <Link href={props.href} aria-current={here ? "page" : undefined}>
      <props.icon />
      {props.label}
      {props.unread && (
        <span className="unread">
          <span className="for-readers">(unread)</span>
        </span>
      )}
    </Link>
  );
}
