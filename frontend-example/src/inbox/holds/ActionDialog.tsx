import { useState, type ReactNode } from "react";
import { Dialog } from "../ui/Dialog";

/** A dialog that comes back if it was closed while its action was on its way, so that no failure goes unseen. */
export function ActionDialog(props: {
  title: string;
  busy: boolean;
  onClose: () => void;
  children: (close: () => void) => ReactNode;
}) {
  const [hidden, setHidden] = useState(false);
  if (hidden && !props.busy) setHidden(false);
  const close = () => (props.busy ? setHidden(true) : props.onClose());
  return (
    !hidden && (
      <Dialog title={props.title} onClose={close}>
        {props.children(close)}
      </Dialog>
    )
  );
}
