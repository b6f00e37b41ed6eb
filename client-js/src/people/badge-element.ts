import type { BadgeElement } from "../badge.js";
import { connect, type Badge } from "./connection.js";
import type { Token } from "./credential.js";
import type { Snapshot, Status } from "./store.js";

const NAME = "holdhub-badge";

const STYLE = `
  :host { display: inline-block; vertical-align: middle }
  :host([hidden]) { display: none }
  a {
    display: block; box-sizing: border-box; min-width: 24px; padding: 0 7px; border-radius: 12px;
    background: #62656e; color: #fff; font: 600 13px/24px system-ui, sans-serif;
    text-align: center; text-decoration: none; white-space: nowrap;
  }
  a.waiting { background: #c62a2f }
`;

const WITHOUT_COUNT: Record<Status, [text: string, label: string]> = {
  connecting: ["–", "Connecting to holdhub"],
  current: ["!", "holdhub refused to count the items"],
  offline: ["Offline", "holdhub is offline. Items may be waiting."],
  "signed-out": ["Sign in", "Sign in to holdhub"],
};

/** Defines `<holdhub-badge url token>`, where there is a page. `defaultUrl` is for one without `url`. */
export function defineBadge(defaultUrl?: string) {
  if (!globalThis.customElements || customElements.get(NAME)) return;
  // Unlike a style element, this passes a page's content security policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);

  class HoldhubBadge extends HTMLElement implements BadgeElement {
    static observedAttributes = ["url", "token"];
    readonly #link = Object.assign(document.createElement("a"), { part: "badge" });
    #token: Token | undefined;
    #stop: (() => void) | undefined;

    constructor() {
      super();
      const root = this.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [sheet];
      root.append(this.#link);
      // A token that was set before the element was defined would hide the accessors.
      this.#token = Object.getOwnPropertyDescriptor(this, "token")?.value;
      Reflect.deleteProperty(this, "token");
    }

    get token() {
      return this.#token;
    }

    set token(token) {
      this.#token = token;
      this.attributeChangedCallback();
    }

    attributeChangedCallback() {
      if (this.isConnected) this.connectedCallback();
    }

    connectedCallback() {
      this.#stop?.();
      this.#show({ status: "offline" }); // It stays so if the address or the token is malformed.
      const token = this.#token ?? this.getAttribute("token");
      const hub = connect({ url: this.getAttribute("url") ?? defaultUrl, ...(token !== null && { token }) });
      this.#link.href = hub.url;
      this.#stop = hub.badge().subscribe((badge) => this.#show(badge));
    }

    disconnectedCallback() {
      this.#stop?.();
    }

    #show({ status, data }: Snapshot<Badge>) {
      const [text, label] = data
        ? [String(data.count), `${data.count} waiting for you in holdhub`]
        : WITHOUT_COUNT[status];
      Object.assign(this.#link, { textContent: text, title: label, ariaLabel: label });
      this.#link.classList.toggle("waiting", Boolean(data?.count));
      this.setAttribute("status", status);
      if (data) this.setAttribute("count", text);
      else this.removeAttribute("count");
    }
  }
  customElements.define(NAME, HoldhubBadge);
}
