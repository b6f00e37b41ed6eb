import { NotConfigured } from "./errors.js";

/** The hub's address with a slash at its end, so that `new URL("graphql", base)` keeps its path. */
export function baseOf(address: string | URL, relativeTo?: string): URL {
  const url = parsed(String(address).trim(), relativeTo);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new NotConfigured("The hub's address must look like https://hub.example.com.");
  return new URL(`${url.origin}${url.pathname.replace(/(\/graphql)?\/*$/, "/")}`);
}

/** Safari 16 has no `URL.canParse`. */
function parsed(text: string, relativeTo?: string): URL | undefined {
  try {
    return new URL(text, relativeTo);
  } catch {
    return undefined;
  }
}

/** The value of the Authorization header. The error never quotes the token. */
export function bearer(token: string): string {
  const bare = token.trim().replace(/^bearer\s+/i, "");
  if (!/^[!-~]+$/.test(bare))
    throw new NotConfigured("The token is empty, or has characters that no token has.");
  return `Bearer ${bare}`;
}
