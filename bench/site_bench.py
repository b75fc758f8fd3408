"""The site on all real bills: building, updating and searching it, and Pagefind beside it."""

import gzip
import json
import os
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness import HERE, Run, report, run

TEMARIO = Path(os.environ["TEMARIO"])
REAL = Path(os.environ["TEMARIO_DATA"]) / "camara"
PEER_BILLS = 50_000
# Temário would answer these without a request.
STOP_WORDS = {"sobre", "pelas", "pelos"}
Bill = dict[str, Any]


def lines() -> Iterator[str]:
    for path in sorted(REAL.glob("*.jsonl.gz")):
        with gzip.open(path, "rt") as file:
            yield from file


def write(path: Path, bills: Iterable[Bill]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(bill) + "\n" for bill in bills)
    return path


def build(bills: Path, site: Path) -> Run:
    return run(TEMARIO, "site", bills, "--output", site)


def estimate_once(folder: Path) -> None:
    print("Filling the cache of estimates, which takes minutes the first time", flush=True)
    build(REAL, folder / "unused")


def must(work: str, value: float, unit: str, limit: float) -> None:
    print(f"{work:62} {value:8.1f} {unit:9} must {limit:8.1f} {'' if value <= limit else 'MISSED'}", flush=True)


def offline_files(site: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in [*site.glob("data/*"), *site.glob("catalogue-*")]}


def after_a_night() -> Iterator[Bill]:
    """About 400 new bills, 1,000 changes of status, 200 recent bills newly indexed, and 10 old summaries corrected."""
    chance = random.Random(1)
    for bill in map(json.loads, lines()):
        year = bill["ano"] or 0
        if chance.random() < 400 / 382_539:
            yield bill | {"id": bill["id"] + 10**7, "ano": 2026, "dataApresentacao": "2026-06-02", "temas": []}
        if year >= 2011 and chance.random() < 1000 / 140_000:
            bill["situacao"] = chance.choice(["Arquivada", "Aguardando Parecer", "Pronta para Pauta"])
        if (bill["dataApresentacao"] or "") >= "2026-05" and not bill["temas"] and chance.random() < 0.1:
            bill |= {"temas": ["Saúde"], "keywords": "Criação, programa, saúde pública."}
        if chance.random() < 10 / 382_539:
            bill["ementa"] += " Texto corrigido."
        yield bill


def queries(sample: list[Bill]) -> list[dict[str, str]]:
    """Drawn from summaries: one to three words, a phrase, a bill's name, or a word with filters."""
    chance = random.Random(2)
    found: list[dict[str, str]] = []
    for bill in chance.sample([bill for bill in sample if bill["temas"] and bill["numero"] and bill["ano"]], 400):
        words = [word for word in re.findall(r"[^\W\d]{5,}", bill["ementa"].lower()) if word not in STOP_WORDS]
        pairs = re.findall(r"[^\W\d]{5,} (?:d[eao] )?[^\W\d]{5,}", bill["ementa"].lower())
        if len(words) >= 3 and pairs:
            choices = [{"q": " ".join(chance.sample(words, count))} for count in (1, 1, 1, 2, 2, 2, 3)]
            choices.append({"q": f'"{chance.choice(pairs)}"'})
            choices.append({"q": f"{bill['siglaTipo']} {bill['numero']}/{bill['ano']}"})
            choices.append({"q": chance.choice(words), "tema": bill["temas"][0], "ano": str(bill["ano"])})
            found.append(choices[len(found) % len(choices)])
    return found[:100]


def write_sample(folder: Path) -> Path:
    chosen = set(random.Random(3).sample(range(sum(1 for _ in lines())), PEER_BILLS))
    sample = [json.loads(line) for index, line in enumerate(lines()) if index in chosen]
    (folder / "queries.json").write_text(json.dumps(queries(sample)))
    return write(folder / "sample.jsonl", sample)


def searching(folder: Path) -> None:
    estimate_once(folder)
    built, bills = build(REAL, folder / "site"), sum(1 for _ in lines())
    must(f"site, {bills:,} bills: build", built.seconds, "s", 120)
    must("site: build, peak memory", built.peak_megabytes, "MB", 2000)
    before = offline_files(folder / "site")
    must("site: offline copy, for each bill", sum(before.values()) / bills, "bytes", 200)
    build(write(folder / "night.jsonl", after_a_night()), folder / "unused")
    after = offline_files(folder / "unused")
    changed = sum(size for name, size in after.items() if name not in before)
    must("site: offline copy fetched again after a night", 100 * changed / sum(after.values()), "%", 10)
    write_sample(folder)
    figure = run("node", HERE / "search.js", folder, "all").figure
    must("search: first view", figure("first_view_bytes") / 1000, "kB", 700)
    must("search: cold, median", figure("cold_bytes") / 1000, "kB", 300)
    must("search: cold, median round trips", figure("round_trips"), "", 3)
    must("search: all counts", figure("counts_bytes") / 1000, "kB", 1500)
    must("search: warm, 95th percentile", figure("warm_p95_ms"), "ms", 100)
    must("search: a shared link on a cheap phone, slowest of 10", figure("phone_worst_ms") / 1000, "s", 7)


def beside_pagefind(folder: Path) -> None:
    sample = write_sample(folder)
    build(sample, folder / "unused")
    ours, theirs = build(sample, folder / "site"), run("node", HERE / "pagefind.js", sample, folder / "pagefind")
    report(f"{PEER_BILLS:,} bills: build / Pagefind", "s", ours.seconds, theirs.seconds)
    sizes = [list(offline_files(folder / "site").values()), [p.stat().st_size for p in folder.glob("pagefind/*/*")]]
    report("data files / Pagefind", "files", len(sizes[0]), len(sizes[1]))
    report("data for each bill / Pagefind", "bytes", sum(sizes[0]) / PEER_BILLS, sum(sizes[1]) / PEER_BILLS)
    figure = run("node", HERE / "search.js", folder, "peer").figure
    rows = [
        ("cold search, once open", "cold_bytes", "kB", 1000),
        ("cold search, with opening", "total_bytes", "kB", 1000),
        ("warm search, median", "warm_ms", "ms", 1),
        ("warm search, 95th percentile", "warm_p95_ms", "ms", 1),
        ("cold search on a cheap phone, once open", "phone_search_ms", "s", 1000),
        ("cold search on a cheap phone, with opening", "phone_ms", "s", 1000),
    ]
    for work, name, unit, scale in rows:
        report(f"{work} / Pagefind", unit, figure(name) / scale, figure(f"peer_{name}") / scale)


def scaling(folder: Path) -> None:
    """The real bills repeated under new ids."""
    estimate_once(folder)
    real = build(REAL, folder / "real")
    bills = sum(1 for _ in lines())
    for count in (1_000_000, 10 * bills):
        copies = (line.replace('{"id": ', f'{{"id": {copy}', 1) for copy in range(11, 99) for line in lines())
        with (folder / "many.jsonl").open("w") as file:
            file.writelines(line for _, line in zip(range(count), copies, strict=False))
        built = build(folder / "many.jsonl", folder / str(count))
        sizes = [path.stat().st_size for path in (folder / str(count)).rglob("*") if path.is_file()]
        must(f"site, {count:,} bills: files", len(sizes), "", 20_000)
        must("site: largest file", max(sizes) / 2**20, "MiB", 25)
        must("site: build, peak memory", built.peak_megabytes, "MB", 12_000)
        ratio = built.seconds / count / (real.seconds / bills)
        print(f"site: built in {built.seconds:.0f} s, {ratio:.2f} times the real set's time for each bill")
