import { useMemo } from "react";
import { renderSVG } from "uqr";
import { Copy } from "../ui/Copy";
import "./push.css";

/** A QR code that opens this page on a phone. It holds only the address, and signs nobody in. */
export function Phone({ address }: { address: string }) {
  const code = useMemo(() => encodeURIComponent(renderSVG(address, { border: 4 })), [address]);
  return (
    <div className="card row push-phone">
      <img src={`data:image/svg+xml,${code}`} alt={`QR code of ${address}`} width={148} height={148} />
      <div className="stack entry-line-text">
        <h3>Add a phone</h3>
        <p className="muted">
          Scan the code, sign in, and turn on notifications there. On an iPhone, add the page to the Home
          Screen first.
        </p>
        <Copy label="address">{address}</Copy>
      </div>
    </div>
  );
}
