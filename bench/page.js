// Times the page and ONNX Runtime Web in one Chromium, on the files that run.py left in a folder.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { buildSite, classifyAll, hideRelaxedSimd, host, launch, type, webGpuWorker, withWebGpuPrelude } from "../tests/browser/support.js";

const read = (/** @type {string} */ name) => readFileSync(join(process.argv[2], name));
const texts = [...new Set(read("bills.jsonl").toString().trim().split("\n").map((line) => String(JSON.parse(line).ementa)))];
/** @type {number[][]} */
const sequences = JSON.parse(read("work.json").toString()).batches.flat();

const median = (/** @type {number[]} */ times) => times.toSorted((a, b) => a - b)[times.length >> 1];

/**
 * Opens a site, runs `measure` on it, and adds up the gzipped size of all that was fetched.
 * @template T
 * @param {Map<string, Buffer>} files
 * @param {(page: import("playwright-core").Page) => Promise<T>} measure
 * @param {{webgpu?: boolean, initScript?: () => void}} options
 */
async function visit(files, measure, { webgpu = false, initScript = () => {} } = {}) {
  const [server, browser] = await Promise.all([host(files), launch({ webgpu })]);
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  await page.addInitScript(initScript);
  await page.goto(server.url + (webgpu ? "?engine=webgpu" : ""));
  const result = await measure(page);
  await browser.close();
  server.close();
  return { result, bytes: server.requests.reduce((sum, { name }) => sum + gzipSync(files.get(name) ?? "").length, 0) };
}

/**
 * Our time includes tokenizing and the trip to the worker and back. The peer's has neither.
 * @param {import("playwright-core").Page} page
 */
async function timeOurs(page) {
  await type(page, "Aquecimento");
  await classifyAll(page, texts.slice(-20));
  return median(await classifyAll(page, texts));
}

/** @param {string} model */
function visitPeer(model) {
  const runtime = ["ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"];
  const files = new Map(runtime.map((name) => [name, readFileSync(new URL(`node_modules/onnxruntime-web/dist/${name}`, import.meta.url))]));
  files.set("index.html", Buffer.from("<!doctype html>")).set("model.onnx", read(model));
  const time = async (/** @type {number[][]} */ sequences) => {
    const ort = await import(new URL("ort.wasm.min.mjs", location.href).href);
    // More threads need headers that a plain static host does not send.
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create("model.onnx");
    const times = [];
    for (const ids of [...sequences.slice(-20), ...sequences]) {
      const row = (/** @type {number[]} */ values) => new ort.Tensor("int32", values, [1, ids.length]);
      const feed = { ids: row(ids), positions: row([...ids.keys()]), lengths: new ort.Tensor("int32", [ids.length]) };
      const started = performance.now();
      await session.run(feed);
      times.push(performance.now() - started);
    }
    return times.slice(20);
  };
  return visit(files, async (page) => median(await page.evaluate(time, sequences)));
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
const ours = await visit(site, timeOurs);
const plain = await visit(site, timeOurs, { initScript: hideRelaxedSimd });
const [same, paper] = [await visitPeer("same.onnx"), await visitPeer("paper.onnx")];
const calls = await visit(withWebGpuPrelude(site, countWebGpuCalls), callsForOneSummary, { webgpu: true });
const times = { ours_ms: ours.result, ours_plain_simd_ms: plain.result, same_ms: same.result, paper_ms: paper.result };
console.log(JSON.stringify({ ...times, ours_bytes: ours.bytes, paper_bytes: paper.bytes, ...calls.result }));
