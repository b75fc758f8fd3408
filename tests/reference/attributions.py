"""Captum's integrated gradients for the tiny BERT, under the multi-label training reference's first head."""

import json
from pathlib import Path
from typing import Any

import torch
from captum.attr import IntegratedGradients
from safetensors.torch import load_file

HERE = Path(__file__).parent


def write_attributions(model: Any) -> None:
    head = load_file(HERE / "training-multi-label.safetensors")

    def logits(words: torch.Tensor) -> torch.Tensor:
        hidden = model(inputs_embeds=words).last_hidden_state
        pooled = torch.cat([hidden.mean(1), hidden.amax(1)], 1)
        return torch.nn.functional.linear(pooled, head["start.classifier.weight"], head["start.classifier.bias"])

    cases = []
    for subject, ids in enumerate(json.loads((HERE / "training-multi-label.json").read_text())["sequences"]):
        words = model.embeddings.word_embeddings(torch.tensor([ids])).detach()
        baseline = words.clone()
        baseline[0, 1:-1] = 0
        scores = IntegratedGradients(logits).attribute(words, baseline, target=subject, n_steps=2000)
        cases.append({"ids": ids, "subject": subject, "scores": [round(x, 6) for x in scores[0].sum(1).tolist()]})
    (HERE / "attributions.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
