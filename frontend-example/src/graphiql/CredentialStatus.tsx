import { useEffect, useState } from "react";

import { check, type Check } from "./credential";

const TYPING_PAUSE_MS = 200;

/** Says whom requests run as, or what is wrong. It asks again when `requests` changes, and on focus. */
export function CredentialStatus({ token, requests }: { token: string; requests: number }) {
  const [last, setLast] = useState<{ token: string; checked: Check }>();

  useEffect(() => {
    let newest = 0;
    async function ask() {
      const own = ++newest;
      const checked = await check(token);
      if (own === newest) setLast({ token, checked });
    }
    const timer = setTimeout(ask, TYPING_PAUSE_MS);
    window.addEventListener("focus", ask);
    return () => {
      newest++;
      clearTimeout(timer);
      window.removeEventListener("focus", ask);
    };
    // oxlint-disable-next-line react/exhaustive-effect-dependencies -- a request may have signed in or out
  }, [token, requests]);

  const checked = last?.token === token ? last.checked : undefined;
  return (
    <output id="credential-status" className={checked?.accepted === false ? "refused" : undefined}>
      {checked?.message ?? "Checking…"}
    </output>
  );
}
