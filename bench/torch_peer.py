"""Times PyTorch with transformers on the network and batches that `temario bench --export` wrote.

usage: torch_peer.py WORK.json [--device cuda] [--bf16] [--pad-to 75]
"""

import argparse
import json
import time
from pathlib import Path

import torch
from transformers import BertConfig, BertModel


class Classifier(torch.nn.Module):
    """The same network as Temário's: no dropout, and a head on the mean and maximum."""

    def __init__(self, network: dict[str, int]) -> None:
        super().__init__()
        settings = {
            "vocab_size": network["vocabulary"],
            "hidden_size": network["width"],
            "intermediate_size": network["intermediate"],
            "num_hidden_layers": network["layers"],
            "num_attention_heads": network["heads"],
            "max_position_embeddings": network["positions"],
            "hidden_dropout_prob": 0.0,
            "attention_probs_dropout_prob": 0.0,
        }
        self.encoder = BertModel(BertConfig.from_dict(settings), add_pooling_layer=False)
        self.head = torch.nn.Linear(2 * network["width"], network["subjects"])

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        hidden = self.encoder(ids, attention_mask=mask).last_hidden_state
        mask = mask.unsqueeze(-1)
        pooled = [(hidden * mask).sum(1) / mask.sum(1), hidden.masked_fill(~mask, -1e9).amax(1)]
        logits: torch.Tensor = self.head(torch.cat(pooled, 1))
        return logits


def padded(batch: list[list[int]], length: int) -> tuple[torch.Tensor, torch.Tensor]:
    ids = torch.tensor([(sequence + [-1] * length)[:length] for sequence in batch])
    return ids.clamp(min=0), ids >= 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bf16", action="store_true", help="use autocast")
    parser.add_argument("--pad-to", type=int, help="pad or cut every text to this many tokens, as the paper does")
    parser.add_argument("--seconds", type=float, default=5)
    arguments = parser.parse_args()
    work, device = json.loads(arguments.work.read_text()), torch.device(arguments.device)
    batches = [padded(batch, arguments.pad_to or max(map(len, batch))) for batch in work["batches"]]
    model = Classifier(work["network"]).to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def train(batches: list[tuple[torch.Tensor, torch.Tensor]]) -> int:
        for ids, mask in batches:
            with torch.autocast(device.type, torch.bfloat16, enabled=arguments.bf16):
                logits = model(ids.to(device), mask.to(device)).float()
            targets = torch.eye(logits.shape[1], device=device)[torch.arange(len(ids)) % logits.shape[1]]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        loss.item()  # Waits for a GPU to finish.
        return sum(len(ids) for ids, _ in batches)

    train(batches[:2] if device.type == "cpu" else batches)
    started, samples = time.perf_counter(), 0
    while samples == 0 or time.perf_counter() - started < arguments.seconds:
        samples += train(batches)
    print(json.dumps({"training_samples_per_second": samples / (time.perf_counter() - started)}))


if __name__ == "__main__":
    main()
