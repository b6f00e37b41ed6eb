import { defineConfig } from "vite";

export default defineConfig({
  // For `npm run dev`, beside a hub on its default port.
  server: { proxy: { "/graphql": { target: "http://127.0.0.1:8000", ws: true } } },
  build: {
    // Inside the Python package, which serves it and carries it in its wheel.
    outDir: "../app/static",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    reportCompressedSize: false,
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
  },
});
