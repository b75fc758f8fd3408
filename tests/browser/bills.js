// Invented bills in the Chamber's layout, and sites built from them.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";

import { readFolder, temario } from "./support.js";

export const MARKUP = `=1+1 <img src=x onerror="window.hacked=1"> & ]]> ";" vacina`;
const TOPICS = [
  ["Saúde", "Institui campanha de vacinação nos hospitais"],
  ["Educação", "Cria bolsa para alunos de escolas públicas"],
  ["Finanças Públicas e Orçamento", "Isenta do imposto de renda os aposentados"],
];
const scratch = mkdtempSync(join(tmpdir(), "temario-bills-"));
after(() => rmSync(scratch, { recursive: true }));

/** 900 bills of 2019 to 2024, of which a third have no subject. 2020 lacks half its numbers. */
export function inventedBills() {
  const bills = Array.from({ length: 900 }, (_, index) => {
    const [year, [subject, summary]] = [2019 + Math.floor(index / 150), TOPICS[index % 3]];
    const subjects = year < 2023 ? [subject] : [subject, "Administração Pública"];
    return {
      id: 1000 + index,
      siglaTipo: "PL",
      numero: (1 + (index % 150)) * (year === 2020 ? 2 : 1),
      ano: year,
      dataApresentacao: `${year}-0${1 + (index % 9)}-15`,
      ementa: `${summary} da região ${index % 7}.`,
      keywords: index % 10 ? "" : "interiorização, convênio",
      situacao: index % 2 ? "Arquivada" : "Pronta para Pauta",
      urlInteiroTeor: `https://example.org/teor/${index}`,
      temas: index % 9 < 3 ? [] : subjects,
    };
  });
  const parent = "https://dadosabertos.camara.leg.br/api/v2/proposicoes/1000";
  return [
    ...bills,
    { id: 1, siglaTipo: "PEC", numero: 1, ano: 2024, dataApresentacao: "2024-12-01", ementa: MARKUP, temas: ["Saúde"] },
    { ...bills[0], id: 2, siglaTipo: "EMC", dataApresentacao: "2019-03-01", uriPropPrincipal: parent },
  ];
}

/** The site of `bills`, as files, and the command's search over it. */
export function siteOf(bills, ...options) {
  const folder = mkdtempSync(join(scratch, "site-"));
  const [input, authors, site] = ["bills.json", "authors.json", "public"].map((name) => join(folder, name));
  const ana = { idDeputadoAutor: 7, nomeAutor: "Ana Teste", siglaPartidoAutor: "PA", siglaUFAutor: "BA" };
  writeFileSync(input, JSON.stringify(bills));
  writeFileSync(authors, JSON.stringify(bills.slice(0, 30).map(({ id }, index) => ({ idProposicao: id, ...ana, proponente: +(index < 20) }))));
  temario("site", input, authors, "--output", site, "--cache", join(scratch, "cache"), ...options);
  const search = (...args) => temario("search", "--site", site, ...args).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  return { files: readFolder(site), search };
}

/** Does `act`, and waits for the search that it starts. Returns the ids shown. */
export async function searched(page, act) {
  const searches = () => page.evaluate(() => performance.getEntriesByName("search").length);
  const before = await searches();
  await act();
  await page.waitForFunction((before) => performance.getEntriesByName("search").length > before, before);
  return shownIds(page);
}

export async function shownIds(page) {
  await page.locator(".results[aria-busy=false]").waitFor();
  return page.locator(".results .bills > li").evaluateAll((rows) => rows.map((row) => Number(row.dataset.id)));
}

export function search(page, text) {
  return searched(page, async () => {
    await page.getByRole("searchbox").fill(text);
    await page.getByRole("searchbox").press("Enter");
  });
}

export const idsOf = (rows) => rows.map(({ id }) => id);
