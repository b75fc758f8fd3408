// Times the desk on one file, in a Chromium with no GPU. Memory is read from Linux's /proc.

import { readFileSync } from "node:fs";

import { chooseFile, deskIsReady, download, press, settled } from "../tests/browser/desk.js";
import { buildSite, host, launch } from "../tests/browser/support.js";

const [server, browser] = await Promise.all([host(buildSite()), launch()]);
const page = await browser.newPage();
page.setDefaultTimeout(600_000);
await page.goto(`${server.url}?mesa`);
await deskIsReady(page);

const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
const peakOf = (/** @type {number} */ id) => 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]);
const timed = async (/** @type {() => Promise<unknown>} */ work) => {
  const started = performance.now();
  await work();
  return performance.now() - started;
};
const median = (/** @type {number[]} */ times) => times.toSorted((a, b) => a - b)[times.length >> 1];

const first_row_ms = await timed(async () => {
  await chooseFile(page, "bills.xlsx", readFileSync(process.argv[2]));
  await page.getByRole("button", { name: "Classificar" }).click();
  await settled(page);
});
/** @type {number[]} */
const decisions = [];
async function review(/** @type {number} */ rows) {
  for (let count = 0; count < rows; count++) {
    await page.keyboard.press("e");
    await page.locator(".words-for").waitFor();
    decisions.push(await timed(() => press(page, "Enter")));
  }
}
// Some rows are reviewed while the model is still at work.
const classified_ms = first_row_ms + (await timed(() => review(5).then(() => page.locator(".classifying").waitFor({ state: "hidden" }))));
await review(25);
const explanations = await page.evaluate(() => performance.getEntriesByName("explain").map(({ duration }) => duration));
const export_ms = await timed(() => download(page, "XLSX"));
const peak_bytes = Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peakOf(id)));
await browser.close();
server.close();
const [decision_ms, explain_ms, explain_worst_ms] = [median(decisions), median(explanations), Math.max(...explanations)];
console.log(JSON.stringify({ first_row_ms, classified_ms, decision_ms, explain_ms, explain_worst_ms, export_ms, peak_bytes }));
