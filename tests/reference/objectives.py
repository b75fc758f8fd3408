"""Each objective's loss and gradients in PyTorch, on the tiny BERT. make.py runs it."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.nn import functional
from transformers import BertForMaskedLM

HERE = Path(__file__).parent
SUBJECTS = 3
MASK = 4
PROGRESS, TEMPERATURE, CONFIDENCE, WEIGHT, LABEL_SHARE = 0.25, 0.6, 0.7, 1.5, 0.3
BOOSTS = [1.0, 2.5, 4.0]
# The gradients of these reach through the whole network.
KEPT = ("classifier.", "cls.", "embeddings.word_embeddings.", "embeddings.LayerNorm.")


def padded(sequences: list[list[int]]) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(sequence) for sequence in sequences], batch_first=True)


def indicators(subjects: list[list[int]]) -> torch.Tensor:
    return torch.tensor([[float(subject in own) for subject in range(SUBJECTS)] for own in subjects])


def masked_lm(model: Any, sequences: list[list[int]]) -> tuple[torch.Tensor, dict[str, object]]:
    """The loss is transformers' own."""
    blanks = [
        [{"position": at, "token": ids[at]} for at in range(1 + n % 3, len(ids) - 1, 4)]
        for n, ids in enumerate(sequences)
    ]
    ids = padded(sequences)
    labels = torch.full_like(ids, -100)
    for text, own in enumerate(blanks):
        for blank in own:
            labels[text, blank["position"]] = blank["token"]
            ids[text, blank["position"]] = MASK
    shown = [row[: len(sequence)] for row, sequence in zip(ids.tolist(), sequences, strict=True)]
    return model(ids, attention_mask=ids != 0, labels=labels).loss, {"sequences": shown, "blanks": blanks}


def weighted(logits: torch.Tensor, truth: torch.Tensor, multi: bool) -> torch.Tensor:
    if multi:
        return functional.binary_cross_entropy_with_logits(logits, truth, pos_weight=torch.tensor(BOOSTS))
    return functional.cross_entropy(logits, truth.argmax(1), weight=torch.tensor(BOOSTS), reduction="none").mean()


def annealed(logits: torch.Tensor, truth: torch.Tensor, multi: bool, schedule: str) -> torch.Tensor:
    released = {"linear": PROGRESS, "log": 1 - math.exp(-5 * PROGRESS), "exp": math.exp(5 * (PROGRESS - 1))}[schedule]
    if multi:
        losses = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    else:
        losses = functional.cross_entropy(logits, truth.argmax(1), reduction="none").unsqueeze(1)
    chance = 1 / 2 if multi else 1 / SUBJECTS
    kept = torch.exp(-losses) <= chance + released * (1 - chance)
    assert kept.any() and not kept.all(), "the case must show the schedule at work"
    return losses[kept].sum() / kept.any(1).sum()


def consistency(original: torch.Tensor, augmented: torch.Tensor, multi: bool) -> torch.Tensor:
    original = original.detach()
    if multi:
        probabilities = original.sigmoid()
        sure = torch.maximum(probabilities, 1 - probabilities) >= CONFIDENCE
        kept = sure & (probabilities.amax(1, keepdim=True) >= CONFIDENCE)
        distribution: Any = torch.distributions.Bernoulli
    else:
        kept = original.softmax(1).amax(1) >= CONFIDENCE
        distribution = torch.distributions.Categorical
    assert kept.any() and not kept.all(), "the case must show the mask at work"
    divergences = torch.distributions.kl_divergence(
        distribution(logits=original / TEMPERATURE), distribution(logits=augmented)
    )
    return divergences[kept].sum() / len(original)


def distilled(logits: torch.Tensor, taught: torch.Tensor, truth: torch.Tensor, multi: bool) -> torch.Tensor:
    def loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if multi:
            return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(1)
        return functional.cross_entropy(logits, targets, reduction="none")

    softened = (taught / TEMPERATURE).sigmoid() if multi else (taught / TEMPERATURE).softmax(1)
    share = LABEL_SHARE * truth.any(1)
    return (share * loss(logits, truth) + (1 - share) * TEMPERATURE**2 * loss(logits / TEMPERATURE, softened)).mean()


def write_objectives(pretrained: Any) -> None:
    torch.manual_seed(2)
    model = BertForMaskedLM(pretrained.config).eval()
    with torch.no_grad():
        for name, parameter in model.cls.named_parameters():
            parameter.normal_(float(name.endswith("LayerNorm.weight")), 0.15)
    model.bert.load_state_dict(pretrained.state_dict())
    head = torch.nn.Linear(2 * model.config.hidden_size, SUBJECTS)
    texts = [[2, *torch.randint(5, 100, (3 + n % 9,)).tolist(), 3] for n in range(48)]
    sequences, originals, augmented = texts[:16], texts[16:32], texts[32:]

    def pooled(sequences: list[list[int]]) -> torch.Tensor:
        mask = (padded(sequences) != 0).unsqueeze(-1)
        hidden = model.bert(padded(sequences), attention_mask=mask.squeeze(-1)).last_hidden_state
        return torch.cat([(hidden * mask).sum(1) / mask.sum(1), hidden.masked_fill(~mask, -1e9).amax(1)], 1)

    def logits(sequences: list[list[int]]) -> torch.Tensor:
        return head.forward(pooled(sequences))

    # A head whose answers range from sure to unsure.
    with torch.no_grad():
        head.weight.normal_(0, 1.2)
        head.bias.copy_(-pooled(texts).mean(0) @ head.weight.T)

    taught = torch.randn(16, SUBJECTS)
    inputs: dict[str, Any] = {}
    losses: dict[str, torch.Tensor] = {}
    losses["masked-lm"], inputs["masked-lm"] = masked_lm(model, sequences)
    for task, multi in (("multi-label", True), ("single-label", False)):
        subjects = [[n % 3, (n + 1) % 3][: 1 + (multi and n % 4 == 0)] for n in range(16)]
        some = [own if n % 2 else [] for n, own in enumerate(subjects)]
        inputs[task] = {
            "subjects": subjects,
            "taught": [{"logits": row, "subjects": own} for row, own in zip(taught.tolist(), some, strict=True)],
        }
        losses[f"weighted-{task}"] = weighted(logits(sequences), indicators(subjects), multi)
        losses[f"distillation-{task}"] = distilled(logits(sequences), taught, indicators(some), multi)
        for schedule in ("linear", "log", "exp"):
            supervised = annealed(logits(sequences), indicators(subjects), multi, schedule)
            losses[f"uda-{task}-{schedule}"] = supervised + WEIGHT * consistency(
                logits(originals), logits(augmented), multi
            )

    parameters = {name.removeprefix("bert."): value for name, value in model.named_parameters()}
    parameters |= {f"classifier.{name}": value for name, value in head.named_parameters()}
    parameters = {name: value for name, value in parameters.items() if name.startswith(KEPT)}
    tensors = {
        f"start.{name}": value.detach() for name, value in parameters.items() if not name.startswith("embeddings.")
    }
    for case, loss in losses.items():
        gradients = torch.autograd.grad(loss, list(parameters.values()), allow_unused=True)
        tensors |= {
            f"{case}.{name}": value for name, value in zip(parameters, gradients, strict=True) if value is not None
        }
    save_file(tensors, HERE / "objectives.safetensors")
    inputs |= {
        "sequences": sequences,
        "originals": originals,
        "augmented": augmented,
        "boosts": BOOSTS,
        "progress": PROGRESS,
    }
    inputs["uda"] = {"temperature": TEMPERATURE, "confidence": CONFIDENCE, "weight": WEIGHT}
    inputs["distillation"] = {"temperature": TEMPERATURE, "label_share": LABEL_SHARE}
    inputs["losses"] = {case: loss.item() for case, loss in losses.items()}
    (HERE / "objectives.json").write_text(json.dumps(inputs, separators=(",", ":")) + "\n")
