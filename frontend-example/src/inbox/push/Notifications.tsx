import { useEffect } from "react";
import { PushDevicesDocument } from "../api/generated";
import { hub } from "../api/hub";
import { useLiveQuery } from "../api/requests";
import { Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { DeviceRow } from "./DeviceRow";
import { useMemory } from "./memory";
import { Phone } from "./Phone";
import { TurnOn } from "./TurnOn";

const REFRESH_MS = 3_000;
// On a phone, such an address is the phone itself.
const LOOPBACK = /^http:\/\/(localhost|127\.[\d.]+|\[::1\])(:|$)/;

export function Notifications() {
  const read = useLiveQuery(PushDevicesDocument, {});
  const here = useMemory().device?.id;

  // The hub announces neither a delivery nor a phone that has just subscribed.
  useEffect(() => {
    const timer = setInterval(() => document.hidden || hub.refresh(), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);

  return (
    <Section
      title="Notifications"
      hint="Learn that an agent is waiting while you are away. A notification names the workspace and a count, never the item."
    >
      <Loaded read={read}>
        {({ pushKey, pushTrouble, publicUrl, viewer: { devices } }) => (
          <>
            {!devices.some(({ id }) => id === here) && <TurnOn pushKey={pushKey} />}
            {devices.length > 0 && (
              <ul className="rows">
                {devices.map((device) => (
                  <DeviceRow key={device.id} device={device} here={device.id === here} />
                ))}
              </ul>
            )}
            {pushTrouble && (
              <p className="note warn">
                <Plain>{pushTrouble}</Plain>
              </p>
            )}
            {!LOOPBACK.test(publicUrl) && <Phone address={`${publicUrl}/account`} />}
          </>
        )}
      </Loaded>
    </Section>
  );
}
