// Times the page and ONNX Runtime Web in one Chromium, on the files that run.py left in a folder.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { buildSite, classifyAll, hideRelaxedSimd, host, launch, type, webGpuWorker, withWebGpuPrelude } from "../tests/browser/support.js";

const read = (/** @type {string} */ name) => readFileSync(join(process.argv[2], name));
// The page does not answer a repeated text again; a trailing space tells neighbours apart and adds no token.
const texts = read("bills.jsonl").toString().trim().split("\n").map((line, index) => JSON.parse(line).ementa.trim() + " ".repeat(index % 2));
/** @type {number[][]} */
const sequences = JSON.parse(read("work.json").toString()).batches.flat();

const median = (/** @type {number[]} */ times) => times.toSorted((a, b) => a - b)[times.length >> 1];

const TEXTS_PER_TURN = 10;
const ROUNDS = 3;

/**
 * Opens a site. `bytes` adds up the gzipped size of all that it has fetched.
 * @param {import("playwright-core").Browser} browser
 * @param {Map<string, Buffer>} files
 * @param {{suffix?: string, initScript?: () => void}} options
 */
async function visit(browser, files, { suffix = "", initScript = () => {} } = {}) {
  const [server, page] = await Promise.all([host(files), browser.newPage()]);
  page.on("close", server.close).setDefaultTimeout(300_000);
  await page.addInitScript(initScript);
  await page.goto(server.url + suffix);
  return { page, bytes: () => server.requests.reduce((sum, { name }) => sum + gzipSync(files.get(name) ?? "").length, 0) };
}

/**
 * Our time includes tokenizing, the trip to the worker and back, and drawing the page. The peer's has none of them.
 * @param {import("playwright-core").Browser} browser
 */
async function openOurs(browser, initScript = () => {}) {
  const { page, bytes } = await visit(browser, site, { initScript });
  await type(page, "Aquecimento");
  return { bytes, time: (/** @type {number} */ first) => classifyAll(page, texts.slice(first, first + TEXTS_PER_TURN)) };
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {string} model
 */
async function openPeer(browser, model) {
  const runtime = ["ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"];
  const files = new Map(runtime.map((name) => [name, readFileSync(new URL(`node_modules/onnxruntime-web/dist/${name}`, import.meta.url))]));
  files.set("index.html", Buffer.from("<!doctype html>")).set("model.onnx", read(model));
  const { page, bytes } = await visit(browser, files);
  const timer = await page.evaluateHandle(async () => {
    const ort = await import(new URL("ort.wasm.min.mjs", location.href).href);
    // More threads need headers that a plain static host does not send.
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create("model.onnx");
    return async (/** @type {number[][]} */ sequences) => {
      const times = [];
      for (const ids of sequences) {
        const row = (/** @type {number[]} */ values) => new ort.Tensor("int32", values, [1, ids.length]);
        const feed = { ids: row(ids), positions: row([...ids.keys()]), lengths: new ort.Tensor("int32", [ids.length]) };
        const started = performance.now();
        await session.run(feed);
        times.push(performance.now() - started);
      }
      return times;
    };
  });
  return { bytes, time: (/** @type {number} */ first) => timer.evaluate((time, some) => time(some), sequences.slice(first, first + TEXTS_PER_TURN)) };
}

/**
 * Each side's median time. They take short turns, so that a machine whose speed drifts treats all alike.
 * The first round only warms them up.
 * @param {{time: (first: number) => Promise<number[]>}[]} sides
 */
async function medians(sides) {
  const times = sides.map(() => /** @type {number[]} */ ([]));
  for (let round = 0; round <= ROUNDS; round++) {
    for (let first = 0; first < texts.length; first += TEXTS_PER_TURN) {
      for (const [index, side] of sides.entries()) times[index].push(...(await side.time(first)));
    }
  }
  return times.map((all) => median(all.slice(texts.length)));
}

function countWebGpuCalls() {
  const counts = { dispatches: 0, submissions: 0, read_backs: 0 };
  const calls = /** @type {const} */ ([
    ["dispatches", "GPUComputePassEncoder", "dispatchWorkgroups"],
    ["submissions", "GPUQueue", "submit"],
    ["read_backs", "GPUBuffer", "mapAsync"],
  ]);
  for (const [name, owner, method] of calls) {
    const { prototype } = globalThis[owner];
    const counted = new Proxy(Reflect.get(prototype, method), { apply: (...call) => (counts[name]++, Reflect.apply(...call)) });
    Reflect.set(prototype, method, counted);
  }
  Reflect.set(globalThis, "counts", counts);
}

/** @param {import("playwright-core").Page} page */
async function callsForOneSummary(page) {
  /** @type {() => Promise<Record<string, number>>} */
  const counts = () => webGpuWorker(page).evaluate(() => Reflect.get(globalThis, "counts"));
  await type(page, texts[0]);
  const before = await counts();
  await classifyAll(page, [texts[1]]);
  return Object.fromEntries(Object.entries(await counts()).map(([name, count]) => [name, count - before[name]]));
}

const site = buildSite();
const [browser, gpuBrowser] = await Promise.all([launch(), launch({ webgpu: true })]);
const [ours, plain] = [await openOurs(browser), await openOurs(browser, hideRelaxedSimd)];
const [same, paper] = [await openPeer(browser, "same.onnx"), await openPeer(browser, "paper.onnx")];
const [ours_ms, ours_plain_simd_ms, same_ms, paper_ms] = await medians([ours, plain, same, paper]);
const calls = await callsForOneSummary((await visit(gpuBrowser, withWebGpuPrelude(site, countWebGpuCalls), { suffix: "?engine=webgpu" })).page);
await Promise.all([browser.close(), gpuBrowser.close()]);
console.log(JSON.stringify({ ours_ms, ours_plain_simd_ms, same_ms, paper_ms, ours_bytes: ours.bytes(), paper_bytes: paper.bytes(), ...calls }));
