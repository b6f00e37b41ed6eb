import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import "./ui/base.css";
import { HUB_PATH } from "./api/hub";
import { App } from "./App";

// Reached without its path, as on the server's own port, the hub would be sent no cookie.
const { pathname, search, hash } = location;
if (!pathname.startsWith(`${HUB_PATH}/`)) location.replace(HUB_PATH + pathname + search + hash);
else
  createRoot(document.getElementById("root")!).render(
    <StrictMode>
      <Router base={HUB_PATH}>
        <App />
      </Router>
    </StrictMode>,
  );
