const PAGE = `<!doctype html>
<html lang="en" style="background: Canvas; color: CanvasText">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>(offline) holdhub</title>
<main style="max-width: 440px; margin: 20vh auto; padding: 20px; font: 16px/1.5 system-ui; text-align: center">
<h1 style="font-size: 19px">The hub cannot be reached</h1>
<p>Items may be waiting for you. Check your connection.</p>
<a href="" style="color: inherit">Try again</a>
</main>`;

const HEADERS = {
  "Content-Type": "text/html; charset=utf-8",
  "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
};

// What a proxy answers when the hub behind it is down.
const NO_HUB = [502, 504];

/** Nothing is ever cached: a stored page could show an item as open after it was answered. */
export async function pageOrOffline(request: Request): Promise<Response> {
  const page = await fetch(request).catch(() => undefined);
  return page && !NO_HUB.includes(page.status) ? page : new Response(PAGE, { status: 503, headers: HEADERS });
}
