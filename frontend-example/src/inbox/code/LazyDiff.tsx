import { lazy } from "../ui/lazy";
import type { DiffProps } from "./Diff";

/** Until its script has come, and if it never does, `otherwise` stands in for it. */
export const Diff = lazy<DiffProps & Required<Pick<DiffProps, "otherwise">>>(
  () => import("./Diff"),
  ({ otherwise }) => otherwise,
);
