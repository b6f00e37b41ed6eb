import { defineConfig, type BuildEnvironmentOptions } from "vite";

const PAGES: BuildEnvironmentOptions = {
  emptyOutDir: true,
  license: { fileName: "licenses.md" },
  // GraphiQL is large, and only its own page loads it.
  chunkSizeWarningLimit: 1200,
  rolldownOptions: {
    // One entry a page, and the service worker. Each loads only the code that it imports.
    input: { inbox: "index.html", graphiql: "graphiql.html", sw: "src/inbox/push/worker/sw.ts" },
    // Browsers look for a new service worker at the address of the old one.
    output: { entryFileNames: ({ name }) => (name === "sw" ? "sw.js" : "assets/[name]-[hash].js") },
    onLog(level, log, report) {
      // Libraries say "use client" for React servers, and there is none here.
      if (log.code !== "MODULE_LEVEL_DIRECTIVE") report(level, log);
    },
  },
};

// One classic script, which a page on any origin can load.
const BADGE: BuildEnvironmentOptions = {
  emptyOutDir: false,
  lib: { entry: "src/badge.ts", formats: ["iife"], name: "holdhub", fileName: () => "badge.js" },
};

export default defineConfig(({ mode }) => ({
  base: "./", // The hub may be served under a path, which it writes into each page's base element.
  resolve: {
    // The package's source, with this folder's copy of its dependency. So it needs no installing of its own.
    alias: {
      "holdhub-client": decodeURIComponent(new URL("../client-js/src/index.ts", import.meta.url).pathname),
    },
    dedupe: ["graphql-ws"],
  },
  // For `npm run dev`, beside a hub on its default port.
  server: {
    proxy: { "/graphql": { target: "http://127.0.0.1:8000", ws: true } },
    fs: { allow: [".", "../client-js/src", "../client/holdhub_client/presets"] },
  },
  build: {
    // Inside the Python package, which serves it and carries it in its wheel.
    outDir: "../app/static",
    reportCompressedSize: false,
    ...(mode === "badge" ? BADGE : PAGES),
  },
}));
