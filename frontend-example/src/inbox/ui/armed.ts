import { useEffect, useState } from "react";

// Longer than a double tap, and shorter than anyone takes to read an item.
const ARMING_MS = 400;

/** True once `wanted` has been true for a moment, so input meant for the previous screen does nothing. */
export function useArmed(wanted: boolean): boolean {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    if (!wanted) return undefined;
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => {
      clearTimeout(timer);
      setArmed(false);
    };
  }, [wanted]);
  return wanted && armed;
}
