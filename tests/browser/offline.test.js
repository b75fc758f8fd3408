// The site without its host, and from one deploy to the next.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { idsOf, inventedBills, search, searched, shownIds, siteOf } from "./bills.js";
import { launch, type } from "./support.js";
import { TEXTS, visit } from "./visit.js";

const site = siteOf(inventedBills());
const NEW_BILL = { id: 5, siglaTipo: "PL", numero: 151, ano: 2024, dataApresentacao: "2024-12-02", ementa: "Protege as jabuticabeiras." };
const next = siteOf([...inventedBills(), NEW_BILL]);
const browser = await launch();
after(() => browser.close());

const isData = (name) => name.startsWith("data/");
const goTo = (page, name) => page.locator("header").getByRole("link", { name }).click();
const savedNames = (page) =>
  page.evaluate(async () => {
    const requests = await Promise.all((await caches.keys()).map(async (name) => (await caches.open(name)).keys()));
    return requests.flat().map(({ url }) => url.slice(new URL(".", location).href.length));
  });

async function saveEverything(page) {
  await page.getByRole("button", { name: "Salvar" }).click();
  await page.getByText("Tudo está salvo").waitFor();
}

test("search, filter and classify; stop the server, reload and do it again", async (t) => {
  const { page, server } = await visit(t, browser, site.files);
  const tour = async () => {
    const found = await search(page, "vacina");
    const filtered = await searched(page, () => page.getByRole("checkbox", { name: /^2021/ }).check());
    await goTo(page, "Temário");
    await type(page, TEXTS[0]);
    return [found, filtered, await page.locator(".chosen .subject").allTextContents()];
  };
  const online = await tour();
  assert.ok(online.every((part) => part.length > 0));
  server.close();
  await page.reload();
  assert.deepEqual(await tour(), online);
});

test("an installed app fetches what it needs to work offline", async (t) => {
  const { page, server } = await visit(t, browser, site.files, { suffix: "#/dados" });
  await page.getByRole("button", { name: "Salvar" }).waitFor();
  const devtools = await page.context().newCDPSession(page);
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  assert.deepEqual(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"), []);
  await page.evaluate(() => dispatchEvent(new Event("appinstalled")));
  await page.getByText("funcionam sem internet").waitFor();
  server.close();
  await page.goto(server.url);
  await type(page, TEXTS[0]);
  await page.locator(".chosen", { hasText: "Saúde" }).waitFor();
});

test("chosen years are saved at the size stated, answer in part, and can be removed", async (t) => {
  const { page, server } = await visit(t, browser, site.files, { suffix: "#/dados" });
  await page.getByRole("radio", { name: "Só alguns anos" }).check();
  await page.getByRole("checkbox", { name: "2021" }).check();
  await page.getByText("150 proposições: 0,1 MB").waitFor();
  await page.getByRole("button", { name: "Salvar" }).click();
  await page.getByText("Os anos escolhidos estão salvos").waitFor();
  server.close();
  await page.goto(`${server.url}?again#/busca?q=escola`);
  assert.deepEqual(await shownIds(page), idsOf(site.search("escola", "--filter", "ano=2021", "--limit", "10")));
  await page.getByText("Resultado parcial").waitFor();
  await goTo(page, "Dados");
  await page.getByRole("button", { name: "Remover a cópia" }).click();
  await page.getByText("A cópia foi removida").waitFor();
  assert.deepEqual(await savedNames(page), []);
});

test("a save that the network cuts says so, and goes on from where it stopped", async (t) => {
  let allowed = 12;
  const send = (name, body, response) => (isData(name) && allowed-- <= 0 ? response.destroy() : response.end(body));
  const { page, server } = await visit(t, browser, site.files, { suffix: "#/dados", send });
  await page.getByRole("button", { name: "Salvar" }).click();
  await page.getByText("A cópia está incompleta").waitFor();
  const kept = (await savedNames(page)).filter(isData);
  assert.ok(kept.length > 3);
  allowed = Infinity;
  server.requests.length = 0;
  await page.reload();
  await page.getByText("Tudo está salvo").waitFor();
  assert.ok(server.requests.every(({ name }) => !kept.includes(name)));
  server.close();
  await goTo(page, "Buscar");
  assert.deepEqual(await search(page, '"escolas públicas"'), idsOf(site.search('"escolas públicas"', "--limit", "10")));
  assert.equal(await page.locator(".partial").count(), 0);
});

test("a paused save stays paused, and one removed midway leaves nothing", async (t) => {
  const held = [];
  const send = (name, body, response) => (name.startsWith("model-") ? held.push(() => response.end(body)) : response.end(body));
  const { page } = await visit(t, browser, site.files, { suffix: "#/dados", send });
  const press = (name) => page.getByRole("button", { name }).click();
  await press("Salvar");
  await press("Pausar");
  await page.getByText("A cópia está incompleta").waitFor();
  await page.reload();
  await page.getByText("A cópia está incompleta").waitFor();
  await press("Salvar");
  await page.getByText("Salvando…").waitFor();
  await press("Remover a cópia");
  await page.getByText("A cópia foi removida").waitFor();
  held.forEach((finish) => finish());
  await page.waitForTimeout(500);
  assert.deepEqual(await savedNames(page), []);
});

test("a new deploy arrives whole, fetching only what changed, and a broken one leaves the old copy", async (t) => {
  const files = new Map(site.files);
  let isDown = false;
  const send = (_, body, response) => (isDown ? response.destroy() : response.end(body));
  const { page, server } = await visit(t, browser, files, { suffix: "#/dados", send });
  await saveEverything(page);
  const deploy = (entries) => (files.clear(), entries.forEach(([name, body]) => files.set(name, body)));
  const changed = [...next.files.keys()].filter((name) => !site.files.has(name));
  const searchOffline = async (text) => {
    isDown = true;
    await page.goto(`${server.url}?${text}#/busca?q=${text}`);
    const ids = await shownIds(page);
    assert.equal(await page.locator(".partial, .problem").count(), 0);
    isDown = false;
    return ids;
  };

  // A host's fallback page, in place of one file.
  deploy([...next.files, [changed.findLast(isData), next.files.get("index.html")]]);
  await page.reload();
  await page.getByText("A cópia está incompleta").waitFor();
  assert.deepEqual([await searchOffline("jabuticabeira"), (await searchOffline("vacina")).length], [[], 10]);

  deploy([...next.files]);
  server.requests.length = 0;
  await page.goto(`${server.url}#/dados`);
  await page.getByText("Tudo está salvo").waitFor();
  assert.deepEqual(server.requests.map(({ name }) => name).filter((name) => /-\w{16}\.|^data/.test(name) && !/^icon/.test(name) && !changed.includes(name)), []);
  assert.deepEqual((await savedNames(page)).filter((name) => site.files.has(name) && !next.files.has(name)), []);
  assert.deepEqual(await searchOffline("jabuticabeira"), [NEW_BILL.id]);
  await goTo(page, "Temário");
  isDown = true;
  await type(page, TEXTS[0]);
});

test("a deploy during a visit asks for a reload, which finds the new bills", async (t) => {
  const files = new Map(site.files);
  const { page } = await visit(t, browser, files);
  await page.getByText("902 proposições").waitFor();
  files.clear();
  next.files.forEach((body, name) => files.set(name, body));
  await search(page, "jabuticabeiras");
  await page.getByRole("button", { name: "Recarregar" }).click();
  await page.getByRole("link", { name: "PL 151/2024" }).waitFor();
});

test("a browser that stores nothing still searches and classifies", async (t) => {
  const initScript = () => ["caches", "localStorage"].forEach((name) => Object.defineProperty(window, name, { value: undefined }));
  const { page } = await visit(t, browser, site.files, { initScript });
  await type(page, TEXTS[0]);
  assert.equal((await search(page, "vacina")).length, 10);
});
