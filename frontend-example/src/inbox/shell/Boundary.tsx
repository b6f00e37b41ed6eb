import { Component, type ReactNode } from "react";
import { Empty } from "../ui/states";

/** Catches a page that fails to render, as when the hub was upgraded and its old scripts are gone. */
export class Boundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  render() {
    if (!this.state.failed) return this.props.children;
    return (
      <main>
        <Empty title="This page could not be shown">
          <p>The hub may be offline, or have been upgraded.</p>
          <a href={location.href}>Load it again</a>
        </Empty>
      </main>
    );
  }
}
