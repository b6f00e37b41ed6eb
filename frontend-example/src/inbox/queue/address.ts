import { useLocation, useSearchParams } from "wouter";

/** What the address says: which list, narrowed to which workspace, with which item open. Links keep its filters. */
export function useAddress() {
  const [path] = useLocation();
  const [parameters] = useSearchParams();
  const [, section, id] = path.split("/");
  const settled = section?.toLowerCase() === "settled";
  const workspace = parameters.get("workspace")?.trim().toLowerCase() || undefined;
  const root = settled ? "/settled" : "/";

  function listIn(slug: string | undefined): string {
    const next = new URLSearchParams(parameters);
    next.delete("workspace");
    if (slug) next.set("workspace", slug);
    if (slug && slug !== workspace) next.delete("agent"); // An agent belongs to one workspace.
    return root + queryOf(next);
  }
  return {
    settled,
    workspace,
    withAutomatic: parameters.has("automatic"),
    openId: id || undefined,
    list: root + queryOf(parameters),
    listIn,
    itemAt: (item: string) => `/${settled ? "settled" : "items"}/${item}${queryOf(parameters)}`,
  };
}

function queryOf(parameters: URLSearchParams): string {
  return String(parameters) && `?${parameters}`;
}
