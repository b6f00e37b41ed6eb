import { HoldsTakeDocument, type HoldInput } from "../api/generated";
import { useKeyedAction } from "../api/requests";

/** `run` gives a hold that is in force, or undefined. */
export function useTakeHold() {
  const action = useKeyedAction(HoldsTakeDocument);

  async function run(input: HoldInput) {
    const hold = (await action.run(input))?.takeHold;
    // An earlier press took this hold, its reply was lost, and the hold has ended since.
    return hold?.releasedAt ? (await action.run(input))?.takeHold : hold;
  }
  return { ...action, run };
}
