/** What this browser can do about push. */

export type Obstacle = "insecure" | "not installed" | "unsupported" | "blocked";

// An iPad calls itself a Mac.
const IPAD = /Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1;
const IOS = IPAD || /iPhone|iPad/.test(navigator.userAgent);

// The first match counts: most browsers also claim to be the ones after them.
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /AppleWebKit/ };
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Windows: /Windows/,
  Mac: /Macintosh/,
  ChromeOS: /CrOS/,
  Linux: /Linux/,
};

export function obstacle(): Obstacle | undefined {
  if (!isSecureContext) return "insecure";
  if (IOS && !matchMedia("(display-mode: standalone)").matches) return "not installed";
  if (!("serviceWorker" in navigator && "PushManager" in window && "Notification" in window))
    return "unsupported";
  return Notification.permission === "denied" ? "blocked" : undefined;
}

export function deviceLabel(): string {
  const system = IPAD ? "iPad" : nameAmong(SYSTEMS);
  return `${nameAmong(BROWSERS) ?? "A browser"}${system ? ` on ${system}` : ""}`;
}

function nameAmong(patterns: Record<string, RegExp>): string | undefined {
  return Object.entries(patterns).find(([, pattern]) => pattern.test(navigator.userAgent))?.[0];
}

/** The service worker's registration, once it is running. */
export async function worker(): Promise<ServiceWorkerRegistration> {
  const registration = await navigator.serviceWorker.register("sw.js");
  // Not `serviceWorker.ready`: under a path, that can be another app's.
  while (!registration.active) {
    const starting = registration.installing ?? registration.waiting;
    if (!starting) throw new Error("The service worker did not start.");
    await new Promise((changed) => starting.addEventListener("statechange", changed, { once: true }));
  }
  return registration;
}
