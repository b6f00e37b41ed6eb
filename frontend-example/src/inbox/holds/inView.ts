import { createStore } from "holdhub-client";
import { useEffect, useState } from "react";
import { useRoute, useSearchParams } from "wouter";
import { HoldsAgentPlaceDocument } from "../api/generated";
import { hub, outcomeOf } from "../api/hub";

/** What is on screen, which an emergency pause is most likely meant for. */
export type InView = { slug?: string; agentId?: string; agentName?: string; session?: string };

const shown = createStore<InView | undefined>(undefined);

/** For a screen that shows more than its address says. */
export function useShowing({ slug, agentId, agentName, session }: InView) {
  useEffect(() => {
    if (!slug) return undefined;
    shown.set({ slug, agentId, agentName, session });
    return () => shown.set(undefined);
  }, [slug, agentId, agentName, session]);
}

/** What was on screen when the caller appeared. It stays, so that a hold's target cannot move before the tap. */
export function useInView(): InView {
  const [, settings] = useRoute("/settings/:slug/:tab?");
  const [parameters] = useSearchParams();
  const [inView, setInView] = useState<InView>(
    () =>
      shown.get() ?? {
        slug: tidy(settings?.slug ?? parameters.get("workspace")),
        agentId: tidy(parameters.get("agent")),
      },
  );

  // A list can be narrowed to an agent without naming its workspace.
  const { slug, agentId } = inView;
  useEffect(() => {
    if (slug || !agentId) return;
    void outcomeOf(hub.query(HoldsAgentPlaceDocument, { agentId })).then(({ data }) => {
      const [item] = data?.actionItems.nodes ?? [];
      if (item) setInView({ slug: item.workspace.slug, agentId, agentName: item.raisedBy.name });
    });
  }, [slug, agentId]);
  return inView;
}

function tidy(typed: string | null): string | undefined {
  return typed?.trim().toLowerCase() || undefined;
}
