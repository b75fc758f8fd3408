// Indexes a JSON Lines file of bills with Pagefind, with the text and the filters that the benchmark searches.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// By a computed name, so that the type checker does not need the benchmark's packages.
const pagefind = await import(String("pagefind"));
const [input, folder] = process.argv.slice(2);
const { index } = await pagefind.createIndex();
const lines = readFileSync(input, "utf8").trim().split("\n");
for (let first = 0; first < lines.length; first += 100) {
  const add = async (/** @type {string} */ line) => {
    const { id, siglaTipo, numero, ano, ementa, keywords, temas } = JSON.parse(line);
    const title = `${siglaTipo} ${numero}/${ano}`;
    const filters = { tema: temas, ano: [String(ano)] };
    const { errors } = await index.addCustomRecord({ url: `/${id}`, language: "pt", content: `${title} ${ementa} ${keywords ?? ""}`, meta: { title }, filters });
    assert.deepEqual(errors, []);
  };
  await Promise.all(lines.slice(first, first + 100).map(add));
}
await index.writeFiles({ outputPath: folder });
await pagefind.close();
writeFileSync(join(folder, "index.html"), '<!doctype html><html lang="pt">');
