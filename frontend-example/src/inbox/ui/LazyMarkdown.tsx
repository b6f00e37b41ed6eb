import { memo } from "react";
import { lazy } from "./lazy";
import { Plain } from "./Plain";

/** Without its script, the text is shown as it was written. */
export const Markdown = memo(
  lazy(
    () => import("./Markdown"),
    ({ children }) => (
      <p className="unformatted">
        <Plain>{children}</Plain>
      </p>
    ),
  ),
);
