"""Times whole fine-tuning runs against plain_finetune.py, one after the other on an otherwise idle machine.

    python benchmarks/finetune_speed.py [trec agnews-16k imdb]

Both sides get the same rows, batch size and threads in a fresh process. Both clocks start after the imports, and
include loading the model, tokenising and a test pass after each epoch. Ours also scores every training row after each
epoch, which the baseline does not.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch

from labelnoise.backbones.devices import Compute, choose_device, fastest_precision
from labelnoise.backbones.finetune import MiniLM
from labelnoise.backbones.kernels import Linear
from labelnoise.backbones.learner import Learner
from labelnoise.backbones.pretrained import MINILM, load_encoder
from labelnoise.backbones.recipe import Precision
from labelnoise.datasets.catalogue import load_dataset
from labelnoise.training.environment import keep_freed_memory

# Training rows and epochs. Every case has 500 test rows.
CASES = {"trec": (5452, 2), "agnews-16k": (2000, 1), "imdb": (1000, 1)}
SETTINGS = '[datasets.timed]\ntrain = "train.csv"\ntest = "test.csv"\nlanguage = "en"\ndrop_overlap = false\n'
OURS = """
import json, sys, time
from transformers import AutoModel, AutoTokenizer
import labelnoise.bench.grid_run, sklearn.metrics
from labelnoise import load_results, run_grid

labelnoise.training.environment.keep_freed_memory()  # as in a worker
start = time.perf_counter()
keys = {"epochs": int(sys.argv[1]), "precision": sys.argv[2], "validation": 0}
run_grid(datasets="timed", backbones="minilm", db=f"{sys.argv[2]}.db", debug=True, **keys)
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "accuracies": list(load_results("curves", db=f"{sys.argv[2]}.db").test_acc)}))
"""


def peak_flops(precision: Precision) -> float:
    """The best rate of large matrix products, by torch's kernel or ours."""
    device, rates = choose_device(), []
    a, layer = torch.randn(2048, 2048, device=device), Linear(2048, 2048, device=device)
    with torch.no_grad(), Compute(device, precision).autocast():
        for product in [layer, a.matmul] * 12:
            start = time.perf_counter()
            product(a)
            if device.type == "cuda":
                torch.cuda.synchronize()
            rates.append(2 * len(a) ** 3 / (time.perf_counter() - start))
    return max(rates)


def forward_flops(texts: list[str]) -> float:
    """Of the products that we carry out on real tokens: in the last layer, just the keys and values."""
    config, lengths = load_encoder(MINILM["en"]).config, MiniLM().encode(texts).lengths
    width, tokens = config.hidden_size, int(lengths.sum())
    layer = tokens * (4 * width**2 + 2 * width * config.intermediate_size) + 2 * width * int((lengths**2).sum())
    return 2 * ((config.num_hidden_layers - 1) * layer + tokens * 2 * width**2)


def scoring_flops(texts: list[str], precision: Precision) -> float:
    """The best rate of three passes over all the texts, as most methods make one in every epoch."""
    backbone = MiniLM()
    inputs = backbone.encode(texts)
    learner = Learner(backbone.network(inputs, classes=2), backbone.recipe, Compute(choose_device(), precision))
    times = []
    for _ in range(3):
        start = time.perf_counter()
        learner.logits(inputs).cpu()
        times.append(time.perf_counter() - start)
    return forward_flops(texts) / min(times)


def timed(folder: Path, *arguments: object) -> tuple[float, float]:
    command = [sys.executable, *map(str, arguments)]
    result = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return result["seconds"], result["accuracies"][-1]


def measure(name: str, folder: Path, peaks: dict[Precision, float]) -> None:
    dataset, (count, epochs), texts = load_dataset(name, {}, drop_overlap=False), CASES[name], {}
    for part, rows, size in (("train", dataset.train, count), ("test", dataset.test, 500)):
        frame = pd.DataFrame({"text": rows.texts, "label": rows.labels}).sample(size, random_state=0)
        frame.to_csv(folder / f"{part}.csv", index=False)
        texts[part] = list(frame.text)
    (folder / "bench.toml").write_text(SETTINGS, encoding="utf-8")

    baseline = Path(__file__).absolute().with_name("plain_finetune.py")
    plain, plain_accuracy = timed(folder, baseline, "train.csv", "test.csv", "--epochs", epochs)
    # A training step costs three forward passes, and scoring the rows a fourth.
    flops = epochs * (4 * forward_flops(texts["train"]) + forward_flops(texts["test"]))
    for precision, peak in peaks.items():
        seconds, accuracy = timed(folder, "-c", OURS, epochs, precision)
        print(
            f"{name} {precision}: {plain / seconds:.2f}x ({plain:.0f} s against {seconds:.0f} s), "
            f"{flops / seconds / peak:.0%} of its peak, accuracy {accuracy:.1%} (baseline {plain_accuracy:.1%}), "
            f"scoring at {scoring_flops(texts['train'], precision) / 1e9:.0f} GFLOP/s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    cases = parser.parse_args().cases
    keep_freed_memory()  # as in a worker
    peaks = {precision: peak_flops(precision) for precision in ("fp32", fastest_precision(choose_device()))}
    rates = ", ".join(f"{precision} {peak / 1e9:.0f}" for precision, peak in peaks.items())
    print(f"{choose_device()}, {torch.get_num_threads()} threads, peak GFLOP/s: {rates}", flush=True)
    for name in cases:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), peaks)


if __name__ == "__main__":
    main()
