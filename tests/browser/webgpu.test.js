// The page on Chromium's software WebGPU adapter, which takes seconds for each pass.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { buildSite, launch, temario, type, webGpuWorker, withWebGpuPrelude } from "./support.js";
import { TEXTS, answersLikeTheReference, engineOf, visit } from "./visit.js";

const site = buildSite();
const browser = await launch({ webgpu: true });
after(() => browser.close());

const FORCED = { suffix: "?engine=webgpu" };
const fetchedWebGpu = (server) => server.requests.some(({ name }) => name.startsWith("webgpu-"));

function poseAsHardware() {
  GPU.prototype.requestAdapter = async () => ({ info: { vendor: "test", isFallbackAdapter: false } });
}

/** A model of other subjects, small enough for a software GPU to warm up in seconds. */
function trainTinyModel(t) {
  const folder = mkdtempSync(join(tmpdir(), "temario-model-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const [bills, model] = ["bills.csv", "model"].map((name) => join(folder, name));
  writeFileSync(bills, "ementa,temas\nCria escola,<b>Ensino</b>\nAltera imposto,Tributos\n");
  const encoder = fileURLToPath(new URL("../reference/tiny-bert", import.meta.url));
  temario("train", bills, "--encoder", encoder, "--device", "cpu", "--output", model);
  return model;
}

test("WebGPU answers like the reference, and the CPU carries on when its device is destroyed", async (t) => {
  const keepDevice = () => {
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (descriptor) {
      return (globalThis.device = await request.call(this, descriptor));
    };
  };
  const { page } = await visit(t, browser, withWebGpuPrelude(site, keepDevice), FORCED);
  for (const text of TEXTS) {
    const gap = await answersLikeTheReference(page, text);
    assert.ok(gap < 1e-3, `f32 on both sides, yet off by ${gap}`);
    assert.match(await page.locator(".engine").innerText(), /Motor: WebGPU/);
  }
  await webGpuWorker(page).evaluate(() => globalThis.device.destroy());
  await answersLikeTheReference(page, TEXTS[0]);
  assert.equal(await engineOf(page), "cpu");
});

test("a GPU that returns wrong numbers fails the probes and never answers", async (t) => {
  const spoilResults = () => {
    const getMappedRange = GPUBuffer.prototype.getMappedRange;
    GPUBuffer.prototype.getMappedRange = function (...range) {
      const bytes = getMappedRange.apply(this, range);
      if (this.usage & GPUBufferUsage.MAP_READ) new Float32Array(bytes)[0] = 3;
      return bytes;
    };
  };
  const { page } = await visit(t, browser, withWebGpuPrelude(site, spoilResults), FORCED);
  await answersLikeTheReference(page, TEXTS[0]);
  assert.equal(await engineOf(page), "cpu");
  await page.getByRole("link", { name: "Diagnóstico" }).click();
  await page.getByRole("button", { name: "Medir" }).click();
  await page.getByText(/WebGPU in this visit: Failed.*known-answer probe is off/).waitFor();
});

test("a WebGPU engine that cannot be downloaded leaves the CPU to answer", async (t) => {
  const files = new Map([...site].filter(([name]) => !/^webgpu-wasm-/.test(name)));
  const { page } = await visit(t, browser, files, FORCED);
  await answersLikeTheReference(page, TEXTS[0]);
  assert.match(await page.locator(".engine").innerText(), /CPU \(a placa de vídeo falhou\)/);
});

test("a software adapter, or asking for the CPU, fetches no WebGPU engine", async (t) => {
  for (const options of [{}, { suffix: "?engine=cpu", initScript: poseAsHardware }]) {
    const { page, server } = await visit(t, browser, site, options);
    await type(page, TEXTS[0]);
    await page.waitForLoadState("networkidle");
    assert.ok((await engineOf(page)) === "cpu" && !fetchedWebGpu(server));
  }
});

test("with a hardware adapter the CPU answers first, and keeps the work if it is faster", async (t) => {
  const { page, server } = await visit(t, browser, site, { initScript: poseAsHardware });
  await answersLikeTheReference(page, TEXTS[0]);
  assert.match(await page.locator(".engine").innerText(), /CPU$/);
  await page.getByText("mais rápida que a placa de vídeo").waitFor();
  assert.ok((await engineOf(page)) === "cpu" && fetchedWebGpu(server));
});

test("a GPU that is faster takes the work, with anyone's model", async (t) => {
  // A software GPU cannot win, so the CPU's replies are timed on a clock that jumps.
  const slowCpuClock = `(${poseAsHardware})(); (${() => {
    let skipped = 0;
    const [now, post] = [performance.now.bind(performance), Worker.prototype.postMessage];
    let cpu;
    performance.now = () => now() + skipped;
    Worker.prototype.postMessage = function (message) {
      if (this === (cpu ??= this)) skipped += 1e6;
      post.call(this, message);
    };
  }})()`;
  const model = trainTinyModel(t);
  const { page } = await visit(t, browser, buildSite("--model", model), { initScript: slowCpuClock });
  await page.locator(".engine[data-engine=webgpu]").waitFor();
  await answersLikeTheReference(page, "Cria escola", "--model", model);
  assert.equal(await engineOf(page), "webgpu");
});
