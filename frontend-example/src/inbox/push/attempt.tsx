import { useState } from "react";
import { messageOf } from "../api/hub";

/** Progress of a change that either the browser or the hub may refuse. `refusal` says why it failed. */
export function useAttempt(failed: string) {
  const [{ busy, cause }, setState] = useState<{ busy?: boolean; cause?: string }>({});

  async function attempt(work: () => Promise<void>) {
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ cause: messageOf(error as Error) });
    }
  }

  const refusal = cause !== undefined && (
    <p className="note danger" role="alert">
      {failed} {cause}
    </p>
  );
  return { attempt, busy, refusal };
}
