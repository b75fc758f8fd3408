// The review desk, from a file to a model trained on its export.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import axe from "axe-core";

import { MARKUP, inventedBills, siteOf } from "./bills.js";
import { chooseFile, classifyFile, deskIsReady, download, press, settled } from "./desk.js";
import { launch, temario, type } from "./support.js";
import { TEXTS, visit } from "./visit.js";

const site = siteOf(inventedBills());
const browser = await launch();
const scratch = mkdtempSync(join(tmpdir(), "temario-desk-"));
after(() => (rmSync(scratch, { recursive: true }), browser.close()));

const ACTS = ["Institui campanha sobre", "Cria imposto sobre", "Proíbe anúncios de", "Cria bolsa de estudos sobre", "Aumenta a pena do furto de"];
const THINGS = ["vacinas", "escolas", "florestas", "ônibus", "aposentadorias", "futebol", "energia solar", "hotéis"];
const summaries = (count, place = "região") => Array.from({ length: count }, (_, row) => `${ACTS[row % 5]} ${THINGS[row % 8]} na ${place} ${row}.`);
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
/** As Excel saves it in Brazil, under a title. Its own subjects are right for vaccines, and wrong in row 1. */
const clerksFile = (texts) =>
  Buffer.from(
    ["Relatório de março;;;", "", "Nº; RESUMO ;Temas;Link do teor", ...texts.map((text, row) => `00${row};${quoted(text)};${row === 1 ? "Turismo" : row % 40 ? "" : "SAUDE"};https://example.org/${row}`)].join("\r\n"),
    "latin1",
  );
const saved = (name, bytes) => (writeFileSync(join(scratch, name), bytes), join(scratch, name));
const rowsOf = (text) => text.toString().trim().split("\n").map((line) => JSON.parse(line));
const tally = (page, text) => page.locator(".tally", { hasText: text }).waitFor();

async function openDesk(t, options = {}) {
  const opened = await visit(t, browser, site.files, { suffix: "?mesa", ...options });
  await deskIsReady(opened.page);
  return opened;
}

async function openBatch(t, count, options) {
  const opened = await openDesk(t, options);
  await chooseFile(opened.page, "março.csv", clerksFile(summaries(count)));
  await classifyFile(opened.page);
  return opened;
}

async function anotherTab(page) {
  const other = await page.context().newPage();
  other.setDefaultTimeout(60_000);
  await other.goto(page.url());
  await settled(other);
  return other;
}

test("the whole job offline: review, lose the tab, carry on, export, and train on the export", async (t) => {
  const { page, server } = await openDesk(t);
  server.close();
  await page.reload();
  await deskIsReady(page);
  const texts = [...summaries(200), MARKUP, ""];
  await chooseFile(page, "março.csv", clerksFile(texts));
  await page.locator(".preview").waitFor();
  assert.deepEqual(await page.locator(".roles select:visible").evaluateAll((all) => all.map(({ value }) => value)), ["RESUMO", "", "", "", "Temas"]);
  await classifyFile(page);
  const expected = rowsOf(temario("classify", saved("in.csv", clerksFile(texts))));

  const first = await press(page, "Enter");
  await page.keyboard.press("a");
  await page.keyboard.type("turis");
  await page.keyboard.press("Enter");
  const changed = await press(page, "Enter");
  const [none, skipped, undone] = [await press(page, "0"), await press(page, "p"), await press(page, "Enter")];
  await press(page, "z");
  assert.equal(await settled(page), undone);
  const confidence = (row) => Math.min(...expected[row].confianca_em_porcento);
  assert.ok(confidence(changed) <= Math.min(...expected.map((_, row) => confidence(row)).filter((_, row) => row !== first && row !== changed)) + 2, "least certain first");
  await page.getByText("Decisões de revisão que só existem neste navegador: 3").waitFor();

  const [address, context] = [page.url(), page.context()];
  const crashed = page.waitForEvent("crash");
  (await context.newCDPSession(page)).send("Page.crash").catch(() => {});
  await crashed;
  const again = await context.newPage();
  await again.goto(address);
  await tally(again, "Revisadas: 2 · sem tema: 1");
  for (let count = 0; count < 40; count++) await press(again, "Enter");
  assert.match(await again.locator(".bulk .note").innerText(), /validação do modelo: 9\d,\d% de [\d.]+ temas/);
  // An export asked for while the acceptance is being written must hold it.
  const early = again.waitForEvent("download");
  await again.evaluate(() => {
    document.querySelector(".bulk button").click();
    setTimeout(() => document.querySelector(".export .primary").click());
  });
  const exports = { xlsx: readFileSync(await (await early).path()), csv: await download(again, "CSV"), jsonl: await download(again, "JSONL") };
  await tally(again, /aceitas em lote: [1-9]/);
  await again.locator(".unexported").waitFor({ state: "detached" });
  const rows = rowsOf(exports.jsonl);
  assert.deepEqual(rows.map((row) => [row["Nº"], row.RESUMO]), texts.map((text, row) => [`00${row}`, text]));
  assert.deepEqual([first, none, skipped].map((row) => rows[row].estado_da_revisao), ["revisado", "sem_tema", "revisado"]);
  assert.ok(rows[changed].temas_finais.includes("Turismo") && rows[changed].codigos_dos_temas.includes(60) && rows[201].aviso_do_temario === "sem texto");
  assert.ok(rows.every((row) => row.estado_da_revisao !== "aceito_em_lote" || Math.min(...row.confianca_em_porcento) >= 90));
  assert.ok(rows.filter((row, index) => String(row.temas_estimados) === String(expected[index].temas_estimados)).length > 195);
  assert.ok(exports.csv.includes(`"'=1+1 <img`));
  const essence = (row) => [row["Nº"], row.RESUMO, row.estado_da_revisao, row.estado_da_revisao === "nao_revisado" || row.temas_finais];
  for (const extension of ["xlsx", "csv"]) {
    assert.deepEqual(rowsOf(temario("classify", saved(`out.${extension}`, exports[extension]))).map(essence), rows.map(essence));
  }

  const model = join(scratch, "own.temario");
  temario("train", join(scratch, "out.xlsx"), "--encoder", "tests/reference/tiny-bert", "--device", "cpu", "--set", "model.name=Nosso", "--output", model);
  await again.getByRole("link", { name: "← Mesa" }).click();
  await again.locator("input[name=modelo]").setInputFiles({ name: "own.temario", mimeType: "application/octet-stream", buffer: readFileSync(model) });
  await again.locator(".model[data-ready=true]", { hasText: "Nosso" }).waitFor();
  await again.reload();
  await again.locator(".model[data-ready=true]", { hasText: "Nosso" }).waitFor();
  await chooseFile(again, "um.csv", `ementa\n${texts[0]}`);
  await classifyFile(again);
  assert.equal(await again.locator(".options .subject").first().innerText(), JSON.parse(temario("classify", texts[0], "--model", model)).temas_estimados[0]);
});

test("two different private files cause exactly the same requests, and precedents come from what is saved", async (t) => {
  const requestsFor = async (texts) => {
    const { page, server } = await visit(t, browser, site.files, { suffix: "#/dados" });
    await page.getByRole("radio", { name: "Só alguns anos" }).check();
    await page.getByRole("checkbox", { name: "2024" }).check();
    await page.getByRole("button", { name: "Salvar" }).click();
    await page.getByText("Os anos escolhidos estão salvos").waitFor();
    await page.getByRole("link", { name: "Revisar" }).click();
    await deskIsReady(page);
    await page.waitForLoadState("networkidle");
    const requests = [];
    server.requests.length = 0;
    page.context().on("request", (request) => requests.push(request.url().replace(server.url, "")));
    await chooseFile(page, "segredo.csv", clerksFile(texts));
    await classifyFile(page);
    await page.keyboard.press("e");
    await page.locator(".why .for").first().waitFor();
    const precedents = await page.locator(".precedents > li:has(.official)").allInnerTexts();
    await press(page, "Enter");
    await download(page, "XLSX");
    return { precedents, requests: [...requests.filter((url) => !url.startsWith("blob:")), ...server.requests.map(({ name }) => name).filter((name) => name !== "service-worker.js")] };
  };
  const [one, other] = [await requestsFor(["Amplia a vacinação nos hospitais rurais."]), await requestsFor(summaries(90, "aldeia"))];
  assert.deepEqual(one.requests, other.requests);
  // The browser asks for the tab's icon whenever the address changes.
  assert.ok(one.requests.every((name) => name.startsWith("icon-")), String(one.requests));
  assert.ok(one.precedents.length === 3 && one.precedents.every((text) => /\/2024 Institui campanha de vacinação/.test(text)), String(one.precedents));
});

test("two tabs see each other's decisions, and neither overwrites the other's", async (t) => {
  const { page } = await openBatch(t, 20);
  const other = await anotherTab(page);
  const row = await press(page, "0");
  await tally(other, "sem tema: 1");
  assert.equal(await press(other, "Enter"), row);
  await other.getByText("Outra aba já tinha decidido").waitFor();
  await press(other, "Enter");
  await tally(page, "Revisadas: 1 · sem tema: 1");
});

test("a batch moves to another browser in a file, and can be deleted for good", async (t) => {
  const { page } = await openBatch(t, 70);
  await press(page, "Enter");
  const [batch, exported] = [await download(page, "Salvar o lote"), await download(page, "JSONL")];
  const { page: elsewhere } = await openDesk(t);
  await chooseFile(elsewhere, "cortado.lote", batch.subarray(0, batch.length - 900));
  await elsewhere.getByRole("alert").getByText("cut short").waitFor();
  await chooseFile(elsewhere, "março.lote", batch);
  await tally(elsewhere, "Revisadas: 1");
  assert.deepEqual(await download(elsewhere, "JSONL"), exported);

  await page.locator(".review").focus();
  await press(page, "Enter");
  await page.locator(".brand").click();
  await page.getByRole("link", { name: "Exporte-as na mesa" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Apagar março.csv" }).click();
  await page.locator(".batches, .unexported").first().waitFor({ state: "detached" });
  const records = await page.evaluate(async () => {
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
    return done(database.transaction("records").objectStore("records").count());
  });
  assert.equal(records, 0);
});

test("full or refused storage is said at once, and the work can still be exported", async (t) => {
  const refuse = () => Object.defineProperty(window, "indexedDB", { value: undefined });
  const fill = () => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("The quota has been exceeded.", "QuotaExceededError");
    };
  };
  for (const initScript of [refuse, undefined]) {
    const { page } = await openBatch(t, 10, { initScript });
    assert.equal(await page.getByRole("alert").count(), initScript ? 1 : 0);
    await page.evaluate(fill);
    const row = await press(page, "0");
    await page.getByRole("alert").getByText("não está guardando").waitFor();
    assert.equal(rowsOf(await download(page, "JSONL"))[row].estado_da_revisao, "sem_tema");
  }
});

test("disagreements are listed and charted, and an audit gives a precision with its interval", async (t) => {
  const { page } = await openBatch(t, 20);
  await page.getByRole("button", { name: "Divergências" }).click();
  await page.locator('.review[data-row="1"][aria-busy=false]').waitFor();
  assert.match(await page.locator(".doubts tbody tr").first().innerText(), /Item 2\s+Turismo/);
  assert.match(await page.locator(".agreement tbody").innerText(), /Turismo\s+0%\s+1\s+0[^]*Saúde\s+100%/);
  assert.equal(await page.getByRole("link", { name: "inteiro teor" }).getAttribute("href"), "https://example.org/1");
  await page.getByRole("button", { name: "Auditoria" }).click();
  await page.getByRole("button", { name: "Sortear" }).click();
  for (let count = 0; count < 20; count++) await press(page, "Enter");
  // Wilson's lower limit for 20 of 20 is 20 / (20 + 1.96²).
  await page.getByText("Precisão: 100,0% (intervalo de 95%: 83,8% a").waitFor();
});

test("classifying can be cancelled and resumed while rows are reviewed", async (t) => {
  const { page } = await openDesk(t);
  await page.getByText("Prefiro colar").click();
  await page.locator("textarea").fill(summaries(1500).join("\n"));
  await page.getByRole("button", { name: "Usar estes textos" }).click();
  await page.getByRole("button", { name: "Classificar" }).click();
  await press(page, "Enter");
  await page.getByText(/Classificadas [\d.]+ de 1.500 · faltam \d+ s/).waitFor();
  await page.getByRole("button", { name: "Cancelar" }).click();
  await page.getByText(/ainda não foram classificadas/).waitFor();
  await page.getByRole("button", { name: "Continuar" }).click();
  await page.locator(".classifying").waitFor({ state: "hidden" });
  assert.ok(rowsOf(await download(page, "JSONL")).every((row) => row.temas_estimados.length > 0));
});

test("the clerk can correct the text column, and training then finds it in the export", async (t) => {
  const { page } = await openDesk(t);
  await chooseFile(page, "duas.tsv", `ementa\toutra\nx\t${TEXTS[0]}\n`);
  await page.getByRole("combobox", { name: "Texto" }).selectOption("outra");
  await classifyFile(page);
  assert.equal(await page.locator(".review .summary").innerText(), TEXTS[0]);
  assert.ok(JSON.parse(temario("classify", saved("duas.csv", await download(page, "CSV")))).temas_estimados.includes("Saúde"));
});

test("what cannot be read is refused with its cause", async (t) => {
  const { page } = await openDesk(t);
  temario("classify", "vacina", "--output", join(scratch, "one.xlsx"));
  const workbook = readFileSync(join(scratch, "one.xlsx"));
  const swelling = Buffer.from(workbook);
  swelling.writeUInt32LE(4e9, swelling.lastIndexOf("PK\x01\x02") + 24);
  const cases = [
    ["%PDF-1.7", "Isto é um PDF"],
    [swelling, "Descompactado, o arquivo é grande demais"],
    [readFileSync("tests/reference/password.xlsx"), "A planilha tem senha"],
    [workbook.subarray(0, 900), "cut short"],
    ["\n\n", "não tem nenhuma linha"],
  ];
  for (const [contents, cause] of cases) {
    await chooseFile(page, "arquivo.xlsx", contents);
    await page.getByRole("alert").getByText(cause).waitFor();
  }
  await chooseFile(page, "muitas.csv", `ementa\n${"x\n".repeat(250_001)}`);
  await page.getByRole("button", { name: "Classificar" }).click();
  await page.getByRole("alert").getByText("limite de 250.000 linhas").waitFor();
});

test("a suggestion on the home view or on a bill shows its words", async (t) => {
  const { page, server } = await visit(t, browser, site.files);
  await type(page, TEXTS[0]);
  await page.getByRole("button", { name: "Por quê? Saúde" }).click();
  assert.match(await page.locator(".words-for").innerText(), /^(vacinas|hospitais)/);
  assert.equal(await page.locator(".why .text").innerText(), TEXTS[0]);
  await page.goto(`${server.url}?again#/proposicao/1000`);
  await page.getByRole("button", { name: "Por quê? Saúde" }).click();
  assert.match(await page.locator(".words-for").innerText(), /vacinação/);
});

test("the desk has no axe-core violation, and fits a small phone", async (t) => {
  for (const [width, colorScheme] of [[320, "light"], [1200, "dark"]]) {
    const { page } = await openDesk(t, { viewport: { width, height: 700 }, colorScheme });
    await page.evaluate(axe.source);
    const check = async (name) => {
      const { violations } = await page.evaluate(() => window.axe.run({ rules: { "target-size": { enabled: true } } }));
      assert.deepEqual(violations.map(({ id, nodes }) => `${name} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
    };
    await check("opening");
    await chooseFile(page, "março.csv", clerksFile(summaries(10)));
    await page.locator(".preview").waitFor();
    await check("preview");
    await classifyFile(page);
    await page.getByRole("button", { name: "Divergências" }).click();
    await page.locator('.review[data-row="1"][aria-busy=false]').waitFor();
    await page.keyboard.press("e");
    await page.locator(".words-for").waitFor();
    await check("review");
  }
});
