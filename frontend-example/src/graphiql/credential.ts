/** The credential that requests carry, and what the hub makes of it. */

export const ENDPOINT = new URL("graphql", document.baseURI).href;

export type Check = { accepted: true; message: string } | { accepted: false; message: string; code?: string };

export const UNREACHABLE = "The hub cannot be reached. Check your connection, then try again.";
const NO_CREDENTIAL = "You are not signed in. Paste a token, or sign in to the inbox in this browser.";
const WRONG_TOKEN = "This token is unknown, revoked or expired. Paste another.";
const TIMEOUT_MS = 10_000;

/** Empty for the browser's cookie. */
export function tokenIn(pasted: string): string {
  return pasted.trim().replace(/^bearer\s+/i, "");
}

export function headersFor(token: string): Record<string, string> {
  // `fetch` throws on characters that no token has, such as an ellipsis. Replaced, they make a wrong token.
  return token ? { authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}` } : {};
}

export async function check(token: string): Promise<Check> {
  try {
    const response = await fetch(ENDPOINT, {
      method: "POST",
      headers: { "content-type": "application/json", ...headersFor(token) },
      body: JSON.stringify({ query: "{ viewer { name } }" }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { data, errors } = await response.json();
    if (data) return { accepted: true, message: `Requests run as ${data.viewer.name}.` };
    const { code } = errors[0].extensions;
    const unknown = token ? WRONG_TOKEN : NO_CREDENTIAL;
    return { accepted: false, code, message: code === "unauthenticated" ? unknown : errors[0].message };
  } catch {
    return { accepted: false, message: UNREACHABLE };
  }
}
