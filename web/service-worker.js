// Answers from the cache that the page fills, and stores nothing itself. The page puts its index
// there only after all the files that the index needs, so an offline visit finds one whole deploy.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = worker.registration;
const cacheName = `temario ${scope}`;
const PATIENCE_MS = 4000;

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (event) => {
  const { request } = event;
  const path = request.url.slice(scope.length).split(/[?#]/)[0];
  if (request.mode === "navigate") {
    if (path === "" || path === "index.html") event.respondWith(newestIndex(request));
  } else if (request.method === "GET" && request.url.startsWith(scope) && !["reload", "no-cache"].includes(request.cache)) {
    event.respondWith(saved(request).then((response) => response ?? fetch(request)));
  }
});

/** @param {Request | string} request */
function saved(request) {
  return caches.match(request, { cacheName }).catch(() => undefined);
}

/** @param {Request} request */
async function newestIndex(request) {
  const fresh = fetch(request, { cache: "no-cache" });
  const usable = fresh.then((response) => (response.status < 400 ? response : undefined)).catch(() => undefined);
  const old = await saved(scope);
  if (!old) return fresh;
  /** @type {Promise<undefined>} */
  const tooSlow = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  return (await Promise.race([usable, tooSlow])) ?? old;
}
