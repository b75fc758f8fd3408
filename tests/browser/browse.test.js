// Finding bills, on a site of invented ones.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { MARKUP, idsOf, inventedBills, search, searched, shownIds, siteOf } from "./bills.js";
import { download } from "./desk.js";
import { buildSite, launch, type } from "./support.js";
import { TEXTS, visit } from "./visit.js";

const TITLE = `Olho <b>na</b> "Câmara"`;
const site = siteOf(inventedBills(), "--title", TITLE, "--contact", "temas@example.org", "--logo", "web/icon.png");
const browser = await launch();
after(() => browser.close());

test("a search gives the command's results, with no model and no request elsewhere", async (t) => {
  const { page, server } = await visit(t, browser, site.files);
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url()));
  await page.reload();
  const [box, classifier] = await Promise.all([page.getByRole("searchbox"), page.locator("textarea")].map((part) => part.boundingBox()));
  assert.ok(box.y < classifier.y);
  assert.deepEqual([await page.title(), await page.locator(".brand").innerText()], [TITLE, TITLE]);
  for (const text of ["pl7/21", '"imposto de renda" 3', "convenios", "VACINAS hospital"]) {
    const ids = await search(page, text);
    assert.ok(ids.length > 0);
    assert.deepEqual(ids, idsOf(site.search(text, "--limit", "10")), text);
  }
  assert.deepEqual(await page.locator(".bills > li").first().locator("mark").allTextContents(), ["vacinação", "hospitais"]);
  const second = await searched(page, () => page.getByRole("link", { name: "Próxima" }).click());
  assert.deepEqual(second, idsOf(site.search("vacinas hospital")).slice(10));
  assert.deepEqual(await search(page, '"renda de imposto"'), []);
  await page.getByText("Dados desatualizados: vão só até 01/12/2024").waitFor();
  assert.ok(requests.every((url) => url.startsWith(server.url)) && !requests.some((url) => /\/(model|cpu)-/.test(url)));
});

test("filters count as the command does, keep the keyboard's place, and live in the address", async (t) => {
  const { page } = await visit(t, browser, site.files, { suffix: "#/busca?q=vacina" });
  const all = await shownIds(page);
  const estimated = page.getByRole("checkbox", { name: /^Estimado/ });
  const filtered = await searched(page, () => estimated.press("Space"));
  assert.deepEqual(filtered, idsOf(site.search("vacina", "--filter", "origem=estimado", "--limit", "10")));
  assert.ok(await estimated.evaluate((box) => box.checked && box === document.activeElement));
  assert.match(await page.locator(".bills .subject-tags a").first().innerText(), /estimado \d\d%/);
  assert.equal(await page.locator(".bills .official").count(), 0);
  for (const summary of await page.locator(".facet:not([open]) summary").elementHandles()) await summary.click();
  for (const { filter, value, bills } of site.search("vacina", "--filter", "origem=estimado", "--counts")) {
    await page.locator(`label:has([name=${filter}][value="${value}"]) small`, { hasText: new RegExp(`^${bills}$`) }).waitFor();
  }
  await searched(page, () => page.getByRole("checkbox", { name: /Incluir emendas.*\(\+1\)/ }).check());
  const oldest = await searched(page, () => page.getByRole("combobox", { name: "Ordem" }).selectOption("antigas"));
  assert.deepEqual(oldest, idsOf(site.search("vacina", "--filter", "origem=estimado", "--all-types", "--sort", "oldest", "--limit", "10")));
  await page.reload();
  assert.deepEqual(await shownIds(page), oldest);
  for (const expected of [undefined, filtered, all]) {
    const ids = await searched(page, () => page.goBack());
    if (expected) assert.deepEqual(ids, expected);
  }
});

test("words suggest a subject, a year or an author, and the model suggests once it is loaded", async (t) => {
  const { page } = await visit(t, browser, site.files);
  await search(page, "projetos de lei sobre saúde de 2023");
  const ids = await searched(page, () => page.getByRole("link", { name: "Tema: Saúde + Ano: 2023" }).press("Enter"));
  assert.equal(await page.evaluate(() => document.activeElement.id), "total");
  assert.deepEqual(ids, idsOf(site.search("--filter", "tema=Saúde", "--filter", "ano=2023", "--limit", "10")));
  await page.locator(".brand").click();
  await search(page, "ana teste");
  await searched(page, () => page.getByRole("link", { name: "Autoria: Ana Teste" }).click());
  assert.equal(await page.locator("#total").innerText(), "20 proposições");
  await page.locator(".brand").click();
  await type(page, TEXTS[0]);
  await search(page, "professores");
  await page.getByRole("link", { name: "Tema: Educação" }).waitFor();
});

test("a bill's view has its facts, links, amendments and neighbours, and Back returns to the same spot", async (t) => {
  const { page } = await visit(t, browser, site.files, { suffix: "#/proposicao/2", viewport: { width: 400, height: 600 } });
  await page.getByRole("link", { name: "PL 1/2019" }).first().click();
  await page.getByRole("heading", { level: 1, name: "PL 1/2019" }).waitFor();
  assert.match(await page.locator("dl").innerText(), /15\/01\/2019.*Pronta para Pauta.*Ana Teste \(PA-BA\).*interiorização/s);
  await page.getByText("Esta proposição não tem tema oficial").waitFor();
  await page.locator(".children").getByRole("link", { name: "EMC 1/2019" }).waitFor();
  assert.match(await page.locator(".similar .summary").first().innerText(), /vacinação nos hospitais/);
  await page.getByText("Avisar que um tema está errado").click();
  const address = (name) => page.getByRole("link", { name }).getAttribute("href");
  assert.equal(await address("Página oficial"), "https://www.camara.leg.br/proposicoesWeb/fichadetramitacao?idProposicao=1000");
  assert.equal(await address("Inteiro teor"), "https://example.org/teor/0");
  assert.match(decodeURIComponent(await address("Enviar aviso")), /^mailto:temas@example.org\?subject=Tema errado em PL 1\/2019.*\(estimado\): Saúde/s);

  await searched(page, () => page.getByRole("link", { name: "Ana Teste" }).click());
  const last = page.locator(".bills h3 a").last();
  await last.scrollIntoViewIfNeeded();
  const position = await page.evaluate(() => scrollY);
  await last.click();
  await page.locator("article.bill").waitFor();
  await searched(page, () => page.goBack());
  await page.waitForFunction((position) => position > 500 && Math.abs(scrollY - position) < 100, position);
  await page.goto(page.url().replace(/#.*/, "#/proposicao/404"));
  await page.getByText("Proposição não encontrada").waitFor();
});

test("charts read as tables, and mark incomplete years and the change in indexing", async (t) => {
  const { page } = await visit(t, browser, site.files, { suffix: "#/panorama" });
  await page.getByText("De 901 proposições, 66% têm tema oficial. Com as estimativas, 100%").waitFor();
  await page.getByText("Desde 2023 cada proposição indexada recebe em média 2,0 temas oficiais; antes eram 1,0").waitFor();
  await page.getByRole("link", { name: "Saúde" }).click();
  await page.getByRole("heading", { level: 1, name: "Saúde" }).waitFor();
  await page.getByText("Ver como tabela").click();
  const rows = await page.locator(".chart tbody tr").allInnerTexts();
  assert.deepEqual(rows.filter((row) => row.includes("incompleto")).map((row) => row.slice(0, 4)), ["2024", "2020"]);
  const count = (origin) => site.search("--filter", "tema=Saúde", "--filter", "ano=2021", "--filter", `origem=${origin}`, "--limit", "0").length;
  assert.equal(rows[3].trim(), `2021\t${count("oficial")}\t${count("estimado")}`);
  assert.ok(site.files.has(await page.getByRole("link", { name: "feed Atom" }).getAttribute("href")));
});

test("a summary with markup stays text in the page, the feed and the CSV", async (t) => {
  const { page } = await visit(t, browser, site.files, { suffix: "#/busca?q=onerror" });
  assert.equal(await page.locator(".bills .summary").innerText(), MARKUP);
  const [header, row, end] = (await download(page, "Baixar os resultados")).toString().split("\r\n");
  assert.ok(header.startsWith('\ufeff"id";"siglaTipo"') && row.includes(`;"'${MARKUP.replaceAll('"', '""')}";`) && end === "", row);
  await page.getByRole("link", { name: "PEC 1/2024" }).click();
  assert.equal(await page.locator(".bill > .summary").innerText(), MARKUP);
  const feed = await page.evaluate((xml) => {
    const feed = new DOMParser().parseFromString(xml, "application/xml");
    const texts = (selector) => [...feed.querySelectorAll(selector)].map((element) => element.textContent);
    return { strays: texts("parsererror, img, b"), summaries: texts("entry summary"), ids: texts("entry id"), hacked: window.hacked };
  }, site.files.get("feeds/saude.xml").toString());
  assert.deepEqual([feed.strays, feed.hacked, feed.summaries[0]], [[], undefined, `${MARKUP} — Tema oficial: Saúde.`]);
  const latest = site.search("--filter", "tema=Saúde", "--limit", "100");
  assert.deepEqual(feed.ids, latest.map((bill) => bill.urlPagina));
  assert.deepEqual(feed.summaries.map((text) => text.includes("estimado, não oficial")), latest.map((bill) => bill.temas.length === 0));
});

test("the whole data set downloads as the command prints it", async (t) => {
  const { page } = await visit(t, browser, site.files, { suffix: "#/dados" });
  const rows = (await download(page, "JSON Lines")).toString().trim().split("\n").map((line) => JSON.parse(line));
  assert.equal(rows.length, 902);
  assert.deepEqual(rows, site.search("--all-types", "--limit", "0"));
});

test("with no input the bills are marked as examples", async (t) => {
  const { page } = await visit(t, browser, buildSite(), { suffix: "#/busca?q=vacina" });
  await page.getByText("temario fetch --output bills").waitFor();
  await page.getByRole("link", { name: /PL \d+\/2023 \(exemplo\)/ }).first().click();
  await page.locator("article.bill").waitFor();
  assert.equal(await page.getByRole("link", { name: "Página oficial" }).count(), 0);
});

test("no view has an axe-core violation or is wider than the screen, light or dark, in either language", async (t) => {
  const views = ["#/", "#/busca?q=vacina&ano=2021", "#/busca?q=nada", "#/proposicao/1000", "#/tema/saude", "#/panorama", "#/dados", "#/sobre", "#/diagnostico"];
  for (const [width, colorScheme] of [[320, "light"], [1200, "dark"]]) {
    const { page, server } = await visit(t, browser, site.files, { viewport: { width, height: 700 }, colorScheme });
    await type(page, TEXTS[0]);
    if (colorScheme === "dark") await page.getByRole("button", { name: "English" }).click();
    await page.evaluate(axe.source);
    for (const view of views) {
      await page.goto(server.url + view);
      const settled = () => page.waitForFunction(() => document.querySelector("h1") && !/(Carregando|Loading|Contando|Counting|Buscando|Searching)…/.test(document.body.innerText));
      await settled();
      await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
      if (view === "#/dados") await page.getByRole("radio").last().check();
      await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 50)));
      await settled();
      const { violations } = await page.evaluate(() => window.axe.run({ rules: { "target-size": { enabled: true } } }));
      assert.deepEqual(violations.map(({ id, nodes }) => `${view} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, view);
    }
  }
});
