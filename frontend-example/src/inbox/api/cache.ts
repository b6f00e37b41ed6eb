import { QueryClient } from "@tanstack/react-query";

/**
 * Holds what is on screen, and the pages of lists that Back may return to. An open item is not kept, since it
 * could look open after someone else has answered it. The hub's client decides when to try or read again.
 */
export const cache = new QueryClient({
  defaultOptions: {
    queries: {
      gcTime: 0,
      retry: false,
      networkMode: "always",
      refetchOnWindowFocus: false,
      refetchOnReconnect: false,
    },
  },
});
