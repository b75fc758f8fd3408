// Times searches in Chromium, on the sites and queries that site_bench.py left in a folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";

import { host, launch, readFolder } from "../tests/browser/support.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Record<string, string>} Query */
/** @typedef {{latencyMs: number, bytesPerMs: number, cpuSlowdown: number}} Device */
/**
 * `open` readies the page, and `search` resolves with its start and end, once ten results are there.
 * @typedef {object} Side
 * @property {Map<string, Buffer>} files
 * @property {boolean} gzipsScripts
 * @property {(page: Page) => Promise<unknown>} open
 * @property {(page: Page, query: Query) => Promise<number[]>} search
 */

/** @type {Record<string, Device>} */
const { FAST, DISTANT, PHONE } = {
  FAST: { latencyMs: 0, bytesPerMs: Infinity, cpuSlowdown: 1 },
  // Enough latency that requests sent together cannot pass for one after another.
  DISTANT: { latencyMs: 60, bytesPerMs: Infinity, cpuSlowdown: 1 },
  PHONE: { latencyMs: 150, bytesPerMs: 1600 / 8, cpuSlowdown: 4 },
};
const [folder, mode] = process.argv.slice(2);
/** @type {Query[]} */
const queries = JSON.parse(readFileSync(join(folder, "queries.json"), "utf8"));
const browser = await launch();

const quantile = (/** @type {number[]} */ values, share = 0.5) => values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
const address = (/** @type {Query} */ query, all = mode === "peer") => `#/busca?${new URLSearchParams({ ...query, ...(all && { todos: "1" }) })}`;

/** @type {Side} */
const ours = {
  files: readFolder(join(folder, "site")),
  // The musts are measured on a server that compresses nothing.
  gzipsScripts: mode === "peer",
  open: (page) => page.locator(".directory").waitFor(),
  search: (page, query) =>
    page.evaluate(
      (hash) =>
        new Promise((resolve) => {
          const observer = new PerformanceObserver((list) => {
            const [{ startTime, duration }] = list.getEntriesByName("search");
            observer.disconnect();
            resolve([startTime, startTime + duration]);
          });
          observer.observe({ type: "measure" });
          location.hash = hash;
        }),
      address(query),
    ),
};

/** Its bare API, with no interface to download or draw. @returns {Side} */
const pagefind = () => ({
  files: readFolder(join(folder, "pagefind")),
  gzipsScripts: true,
  open: (page) =>
    page.evaluate(async () => {
      const pagefind = await import(new URL("pagefind.js", location.href).href);
      await pagefind.options({ basePath: new URL(".", location.href).pathname, noWorker: true });
      await pagefind.search("");
      Reflect.set(globalThis, "pagefind", pagefind);
    }),
  search: (page, query) =>
    page.evaluate(async ({ q, ...filters }) => {
      const started = performance.now();
      const { results } = await Reflect.get(globalThis, "pagefind").search(q, { filters });
      await Promise.all(results.slice(0, 10).map((/** @type {{data: () => unknown}} */ result) => result.data()));
      return [started, performance.now()];
    }, query),
});

/**
 * Runs `work` on a first visit. The host shapes the network, so that a service worker cannot escape it.
 * @template T
 * @param {Side} side
 * @param {Device} device
 * @param {(page: Page, sent: Map<string, number>, total: () => number) => Promise<T>} work
 */
async function visit(side, { latencyMs, bytesPerMs, cpuSlowdown }, work, suffix = "") {
  const sent = new Map();
  let [total, lineFreeAt] = [0, 0];
  const server = await host(side.files, async (name, body, response) => {
    const bytes = side.gzipsScripts && [".js", ".css", ".html"].includes(extname(name)) ? gzipSync(body).length : body.length;
    sent.set(name, bytes);
    total += bytes;
    lineFreeAt = Math.max(lineFreeAt, performance.now() + latencyMs) + bytes / bytesPerMs;
    if (latencyMs) await sleep(lineFreeAt - performance.now());
    response.end(body);
  });
  const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
  page.setDefaultTimeout(120_000);
  await page.addInitScript(() => performance.setResourceTimingBufferSize(100_000));
  await (await page.context().newCDPSession(page)).send("Emulation.setCPUThrottlingRate", { rate: cpuSlowdown });
  await page.goto(server.url + suffix, { waitUntil: "commit" });
  const result = await work(page, sent, () => total);
  await page.close();
  server.close();
  return result;
}

/**
 * @param {Side} side
 * @param {Device} device
 * @param {Query} query
 */
function coldSearch(side, device, query) {
  return visit(side, device, async (page, sent, total) => {
    await side.open(page);
    const opening = total();
    const [start, end] = await side.search(page, query);
    const resources = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.toJSON()));
    const own = resources.filter(({ startTime }) => startTime >= start && startTime < end);
    /** @type {number[]} */
    const depths = [];
    for (const { startTime } of own) depths.push(1 + Math.max(0, ...depths.filter((_, index) => own[index].responseEnd <= startTime)));
    const bytes = own.reduce((sum, { name }) => sum + (sent.get(name.slice(new URL(".", page.url()).href.length).replace(/\?.*/, "")) ?? NaN), 0);
    assert.ok(bytes > 0, `every request of the search is accounted for: ${query.q}`);
    return { opening, bytes, total: opening + bytes, roundTrips: Math.max(...depths), ms: end - start, sinceOpening: end };
  });
}

/** @param {Side} side */
function warmSearches(side) {
  return visit(side, FAST, async (page) => {
    await side.open(page);
    const times = [];
    for (const query of [...queries, ...queries]) times.push(await side.search(page, query));
    return times.slice(queries.length).map(([start, end]) => end - start);
  });
}

/**
 * @template T
 * @param {Query[]} some
 * @param {(query: Query) => Promise<T>} measure
 */
async function each(some, measure) {
  const results = [];
  for (const query of some) results.push(await measure(query));
  return results;
}

async function musts() {
  const cold = await each(queries, (query) => coldSearch(ours, DISTANT, query));
  const firstView = await visit(ours, FAST, async (page, _, total) => (await ours.open(page), await page.waitForLoadState("networkidle"), total()));
  const counts = await visit(ours, FAST, async (page, _, total) => {
    await ours.open(page);
    await page.waitForLoadState("networkidle");
    await page.evaluate((hash) => (location.hash = hash), address({}, true));
    const before = total();
    await page.locator(".bills").waitFor();
    await page.locator("details").evaluateAll((all) => all.forEach((details) => details.setAttribute("open", "")));
    await page.waitForFunction(() => document.querySelectorAll(".facet > div").length === 9 && !document.body.innerText.includes("Contando"));
    return total() - before;
  });
  // Asked in each frame, as a locator looks only twice a second. The timer runs once that frame is painted.
  const painted = () => document.querySelector(".results[aria-busy=false] .bills li") && new Promise((resolve) => setTimeout(() => resolve(performance.now())));
  const shown = async (/** @type {Page} */ page) => Number(await (await page.waitForFunction(painted)).jsonValue());
  const phone = await each(queries.slice(0, 10), (query) => visit(ours, PHONE, shown, address(query)));
  return {
    first_view_bytes: firstView,
    cold_bytes: quantile(cold.map(({ bytes }) => bytes)),
    round_trips: quantile(cold.map(({ roundTrips }) => roundTrips)),
    counts_bytes: counts,
    warm_p95_ms: quantile(await warmSearches(ours), 0.95),
    phone_worst_ms: Math.max(...phone),
  };
}

/**
 * @param {Side} side
 * @param {string} prefix
 */
async function comparable(side, prefix) {
  const cold = await each(queries.slice(0, 50), (query) => coldSearch(side, FAST, query));
  const phone = await each(queries.slice(0, 10), (query) => coldSearch(side, PHONE, query));
  const warm = await warmSearches(side);
  return {
    [`${prefix}cold_bytes`]: quantile(cold.map(({ bytes }) => bytes)),
    [`${prefix}total_bytes`]: quantile(cold.map(({ total }) => total)),
    [`${prefix}phone_search_ms`]: quantile(phone.map(({ ms }) => ms)),
    [`${prefix}phone_ms`]: quantile(phone.map(({ sinceOpening }) => sinceOpening)),
    [`${prefix}warm_ms`]: quantile(warm),
    [`${prefix}warm_p95_ms`]: quantile(warm, 0.95),
  };
}

console.log(JSON.stringify(mode === "peer" ? { ...(await comparable(pagefind(), "peer_")), ...(await comparable(ours, "")) } : await musts()));
await browser.close();
