const PAGE_MS = 8_000;

const page = (nonce: string, scope: string) => `<!doctype html>
<html lang="en" style="background: Canvas; color: CanvasText">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>(offline) holdhub</title>
<main style="max-width: 440px; margin: 20vh auto; padding: 20px; font: 16px/1.5 system-ui; text-align: center">
<h1 style="font-size: 19px">The hub cannot be reached</h1>
<p>Items may be waiting for you. Check your connection. This page loads as soon as the hub is back.</p>
<a href="" style="color: inherit">Try now</a>
</main>
<script nonce="${nonce}" type="module">
const isUp = () => fetch(${JSON.stringify(`${scope}healthz`)}, { cache: "no-store", signal: AbortSignal.timeout(3000) })
  .then((response) => response.ok, () => false);
do await new Promise((resume) => setTimeout(resume, 2000));
while (!(await isUp()));
location.reload();
</script>`;

// What a proxy answers when the hub behind it is down.
const NO_HUB = [502, 504];

/** Nothing is ever cached: a stored page could show an item as open after it was answered. */
export async function pageOrOffline(request: Request, scope: string): Promise<Response> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), PAGE_MS);
  const response = await fetch(request, { signal: silence.signal }).catch(() => undefined);
  clearTimeout(timer);
  if (response && !NO_HUB.includes(response.status)) return response;

  const nonce = crypto.randomUUID();
  const headers = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": `default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-${nonce}'; connect-src 'self'`,
  };
  return new Response(page(nonce, scope), { status: 503, headers });
}
