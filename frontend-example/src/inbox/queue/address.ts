import { useLocation, useSearchParams } from "wouter";

/** What the address says: which list, narrowed to which workspace, with which item open. */
export function useAddress() {
  const [path] = useLocation();
  const [parameters] = useSearchParams();
  const [, section, id] = path.split("/");
  const settled = section?.toLowerCase() === "settled";
  const workspace = parameters.get("workspace")?.trim().toLowerCase() || undefined;

  return {
    settled,
    workspace,
    openId: id || undefined,
    listIn: (slug: string | undefined) => `${settled ? "/settled" : "/"}${narrowedTo(slug)}`,
    itemAt: (item: string) => `/${settled ? "settled" : "items"}/${item}${narrowedTo(workspace)}`,
  };
}

function narrowedTo(workspace: string | undefined): string {
  return workspace ? `?${new URLSearchParams({ workspace })}` : "";
}
