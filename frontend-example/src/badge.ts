// Built to /badge.js. It defines <holdhub-badge> for the hub that it was loaded from.
import { defineBadge } from "holdhub-client";

defineBadge(new URL(".", (document.currentScript as HTMLScriptElement).src).href);
