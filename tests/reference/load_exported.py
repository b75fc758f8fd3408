"""Prints what transformers makes of an exported encoder's folder, laid out like make.py's references."""

import json
import sys
from typing import Any

import torch
from make import TEXTS, encodings
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer


def main(folder: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    has_head = AutoConfig.from_pretrained(folder).architectures == ["BertForMaskedLM"]
    loader: Any = AutoModelForMaskedLM if has_head else AutoModel
    model, report = loader.from_pretrained(folder, output_loading_info=True)
    found = {
        "cases": encodings(model.base_model.eval(), tokenizer.encode),
        "missing": sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")),
        "unexpected": sorted(report["unexpected_keys"]),
    }
    if has_head:
        ids = torch.tensor([tokenizer.encode(TEXTS[0])])
        found["loss"] = model(ids, labels=ids).loss.item()
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
