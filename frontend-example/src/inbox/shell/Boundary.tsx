import { Component, type ReactNode } from "react";
import { Empty } from "../ui/states";

type Props = { children: ReactNode; as?: "main"; resetBy?: string };

/** Catches a page that fails to render. It tries again when `resetBy` changes. */
export class Boundary extends Component<Props, { failed: boolean; resetBy?: string }> {
  state = { failed: false, resetBy: this.props.resetBy };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  static getDerivedStateFromProps({ resetBy }: Props, state: { resetBy?: string }) {
    return resetBy === state.resetBy ? null : { failed: false, resetBy };
  }

  render() {
    const { children, as: Frame = "div" } = this.props;
    if (!this.state.failed) return children;
    return (
      <Frame>
        <Empty title="This page could not be shown">
          <a href={location.href}>Load it again</a>
        </Empty>
      </Frame>
    );
  }
}
