import type { ReactNode } from "react";
import "./entry.css";

/** The page around each screen that comes before the inbox. */
export function Frame({ title, children }: { title: ReactNode; children: ReactNode }) {
  return (
    <main className="entry stack loose">
      <p className="row">
        <img src="icon.svg" alt="" width={26} height={26} />
        holdhub
      </p>
      <div className="card stack">
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
