"""Times training on a GPU beside PyTorch on the same card. Needs a Vulkan driver, and torch with CUDA and transformers.

usage: gpu.py [TEMARIO BILLS.jsonl]    (by default, the two beside this file)
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import HERE, TRAINING, peer, report, run


def compare(temario: Path, bills: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder) / "work.json"
        for shape in ("12x384", "12x768"):
            bench = [str(temario), "bench", "--input", str(bills), "--shape", shape]
            ours = run(*bench, "--device", "gpu", "--json")
            print(json.dumps(json.loads(ours.output)))
            settings = {"the paper's recipe": ("8", ["--pad-to", "75"]), "tuned, bf16": ("32", ["--bf16"])}
            for name, (batch_size, options) in settings.items():
                run(*bench, "--batch-size", batch_size, "--export", work)
                theirs = peer("torch_peer.py", work, "--device", "cuda", *options)
                report(
                    f"GPU training {shape} / PyTorch, {name}",
                    "samples/s",
                    ours.figure(TRAINING),
                    theirs.figure(TRAINING),
                )


if __name__ == "__main__":
    compare(*[Path(name) for name in sys.argv[1:]] or [HERE / "temario", HERE / "bills.jsonl"])
