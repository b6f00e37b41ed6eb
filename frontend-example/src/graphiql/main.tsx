import { createRoot } from "react-dom/client";

import { Explorer } from "./Explorer";

import "graphiql/style.css";
import "./explorer.css";

// The content security policy admits a style element only with the hub's nonce, and GraphiQL's
// menus look for it under this name.
Object.assign(window, { __webpack_nonce__: document.getElementById("style-nonce")?.nonce });

createRoot(document.getElementById("root")!).render(<Explorer />);
