// Importing this defines <holdhub-badge>. Its types are here, so that the package's root needs none of the DOM's.
import { defineBadge } from "./people/badge-element.js";
import type { Token } from "./people/credential.js";

export interface BadgeElement extends HTMLElement {
  /** A token, or a function that gives one. It comes before the attribute `token`. */
  token: Token | undefined;
}

declare global {
  interface HTMLElementTagNameMap {
    "holdhub-badge": BadgeElement;
  }
}

defineBadge();
