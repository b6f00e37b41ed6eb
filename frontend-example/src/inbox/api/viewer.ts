import { createContext, use, useEffect, useState } from "react";
import { codeOf, hub, outcomeOf, sessionChanged, sessionChanges } from "./hub";
import { SessionDocument, type Authority, type SessionQuery } from "./generated";
import { useStore } from "./store";

const RETRY_MS = 3_000;

export type Viewer = SessionQuery["viewer"];

export const ViewerContext = createContext<Viewer | null>(null);

export function useViewer(): Viewer {
  return use(ViewerContext)!;
}

/** Only for choosing what to offer. The hub enforces permissions. */
export function may(viewer: Viewer, authority: Authority, slug: string): boolean {
  if (authority === "WORKSPACES_MANAGE" && viewer.isOperator) return true;
  return viewer.workspaces.some((own) => own.slug === slug && own.authorities.includes(authority));
}

/** Who is signed in: null for nobody, and undefined until the hub has said. */
export function useSession() {
  const changes = useStore(sessionChanges);
  const [session, setSession] = useState<{ viewer?: Viewer | null; error?: Error }>({});

  useEffect(() => {
    let retry: number | undefined;
    const reading = new AbortController();
    void outcomeOf(hub.query(SessionDocument, {}, { signal: reading.signal })).then(({ data, error }) => {
      if (reading.signal.aborted) return;
      if (data || codeOf(error) === "unauthenticated") return setSession({ viewer: data?.viewer ?? null });
      // An unreachable hub signs nobody out.
      setSession((known) => ({ ...known, error }));
      retry = window.setTimeout(sessionChanged, RETRY_MS);
    });
    return () => {
      reading.abort();
      clearTimeout(retry);
    };
    // oxlint-disable-next-line react/exhaustive-effect-dependencies -- each change is a reason to ask again
  }, [changes]);

  return { ...session, retry: sessionChanged };
}
