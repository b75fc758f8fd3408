// Driving the review desk.

import { readFileSync } from "node:fs";

/** @typedef {import("playwright-core").Page} Page */

/** Until the model and its workers are ready. @param {Page} page */
export function deskIsReady(page) {
  return page.locator(".model[data-ready=true]").waitFor();
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {Buffer | string} contents
 */
export function chooseFile(page, name, contents) {
  return page.locator("input[name=arquivo]").setInputFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) });
}

/** Confirms the preview, and waits until every row is classified. @param {Page} page */
export async function classifyFile(page) {
  await page.getByRole("button", { name: "Classificar" }).click();
  await page.locator(".review").waitFor();
  await page.locator(".classifying").waitFor({ state: "hidden" });
  await settled(page);
}

/** The row on the card, once the card takes keys. @param {Page} page */
export async function settled(page) {
  return Number(await page.locator(".review[aria-busy=false][data-row]").getAttribute("data-row"));
}

/** Presses a key that leads to another row. @param {Page} page @param {string} key */
export async function press(page, key) {
  const row = await settled(page);
  await page.keyboard.press(key);
  await page.locator(`.review[aria-busy=false]:not([data-row="${row}"])`).waitFor();
  return row;
}

/** @param {Page} page @param {string} name The button's. */
export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
  return readFileSync(await file.path());
}
