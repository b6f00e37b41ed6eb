import { hub, outcomeOf } from "../api/hub";
import {
  PushDevicesDocument,
  PushRemovedDocument,
  PushSubscribeDocument,
  PushUnsubscribeDocument,
} from "../api/generated";
import { deviceLabel, obstacle, worker } from "./browser";
import { recall, remember } from "./memory";

/** Call it straight from a click: browsers ask for permission only then. */
export async function turnOn(personId: string, pushKey: string) {
  if ((await Notification.requestPermission()) !== "granted") throw new Error("Permission was not given.");
  await inTurn(async () => {
    await subscribeAfresh(personId, pushKey);
    remember(personId, { decided: true, news: undefined });
  });
}

export async function turnOff(personId: string) {
  await inTurn(async () => {
    const { device } = recall(personId);
    if (device) await hub.mutate(PushUnsubscribeDocument, { id: device.id });
    remember(personId, { device: undefined, news: undefined });
    await (await currentSubscription())?.unsubscribe();
  });
}

/** Repairs the subscription that this person turned on in this browser, if they did. */
export async function renew(personId: string) {
  await inTurn(async () => {
    const { device } = recall(personId);
    if (!device) return;
    const { pushKey, viewer } = await hub.query(PushDevicesDocument, {});
    if (viewer.id !== personId) return; // Someone else has signed in, in another tab.
    const listed = viewer.devices.find(({ id }) => id === device.id);
    const allowed = !obstacle() && Notification.permission === "granted";
    const subscription = allowed ? await currentSubscription() : null;

    if (listed && subscription?.endpoint === device.endpoint) {
      // A device ends with the sign-in that made it, so move it to the current one.
      if (!listed.isCurrent) await register(personId, subscription);
    } else if (!allowed || (await hub.query(PushRemovedDocument, { id: device.id })).deviceWasRemoved) {
      if (listed) await hub.mutate(PushUnsubscribeDocument, { id: device.id });
      remember(personId, { device: undefined, news: "stopped" });
    } else {
      await subscribeAfresh(personId, pushKey);
      if (!listed) remember(personId, { news: "renewed" });
    }
  });
}

/** A subscription that is already here may be dead, be someone else's, or be for another key. */
async function subscribeAfresh(personId: string, applicationServerKey: string) {
  await (await currentSubscription())?.unsubscribe();
  const { pushManager } = await worker();
  await register(personId, await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey }));
}

async function register(personId: string, subscription: PushSubscription) {
  const { endpoint } = subscription;
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  const variables = { endpoint, p256dh, auth, label: deviceLabel() };
  const { id } = (await hub.mutate(PushSubscribeDocument, variables)).subscribePush!;
  const old = recall(personId).device;
  remember(personId, { device: { id, endpoint } });
  if (old && old.id !== id) await outcomeOf(hub.mutate(PushUnsubscribeDocument, { id: old.id }));
}

async function currentSubscription(): Promise<PushSubscription | null> {
  return (await worker()).pushManager.getSubscription();
}

/** All of a browser's tabs share one subscription. */
function inTurn(work: () => Promise<void>): Promise<void> {
  return navigator.locks.request("push", work).finally(hub.refresh);
}
