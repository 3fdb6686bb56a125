"""Runs the scripts of SelfMix's authors on `selfmix_case`, and stores their numbers for `test_selfmix_authors.py`.

    python -m tests.methods.record_selfmix FOLDER [--model NAME]

FOLDER holds two checkouts of github.com/noise-learning/SelfMix: `first` at fdb62a9 and `latest` at be5d813. With
`--model`, it stores nothing, and prints how far our logits are from theirs on 1,024 rows of `trec-selfmix`.
"""

import argparse
import io
import json
import runpy
import sys
import tempfile
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import numpy as np
import pandas as pd
import torch
from sklearn.mixture import GaussianMixture
from torch.utils.data import default_collate
from transformers import AutoModel, AutoTokenizer

from labelnoise.datasets.catalogue import load_dataset
from tests.methods.selfmix_case import (
    MIXUP_DRAW,
    NOISE_RATE,
    Case,
    draw_weights,
    one_step_inputs,
    seeded_mixture,
    tiny_case,
)
from tests.methods.test_selfmix_authors import STORED, run_as_the_authors
from tests.tiny_models import NO_DROPOUT

SCRIPTS = {
    "ce": "latest/baselines/train_base.py",
    "elr": "latest/baselines/train_elr.py",
    "co-teaching": "latest/baselines/train_coteaching.py",
    "selfmix": "first/main.py",
}
UNUSED_IMPORTS = ("progressbar", "torchvision", "torchvision.transforms")


class InOrder(list):
    """In the place of a DataLoader. Its iterator has the method `next`, as torch's had in 2022."""

    def __init__(self, dataset, batch_size, **ignored):
        items = [dataset[row] for row in range(len(dataset))]
        super().__init__(default_collate(items[at : at + batch_size]) for at in range(0, len(items), batch_size))
        self.dataset = dataset

    def __iter__(self):
        return _OldIterator(super().__iter__())


class _OldIterator:
    def __init__(self, batches):
        self.batches = batches

    def __next__(self):
        return next(self.batches)

    next = __next__


@contextmanager
def on_the_processor_without_chance(script, flags):
    def stay(self, **ignored):
        return self

    sys.modules.update({name: MagicMock(__spec__=None) for name in UNUSED_IMPORTS})
    with ExitStack() as stack:
        for context in (
            patch("sys.argv", [str(script), *map(str, flags)]),
            patch("sys.path", [str(script.parent), *sys.path]),
            patch("sys.dont_write_bytecode", True),
            patch.dict("os.environ", CUDA_VISIBLE_DEVICES=""),
            patch("torch.Tensor.cuda", stay),
            patch("torch.nn.Module.cuda", stay),
            patch("torch.save"),
            patch("torch.utils.data.DataLoader", InOrder),
            patch("torch.randperm", lambda rows: torch.arange(rows).flip(0)),
            patch("numpy.random.beta", lambda a, b: MIXUP_DRAW),
            seeded_mixture(),
            redirect_stdout(io.StringIO()),
        ):
            stack.enter_context(context)
        yield
    for name in list(sys.modules):  # the two checkouts use the same names
        if name.partition(".")[0] in ("model", "utils", "preprocess", "dataloader", "read_data"):
            del sys.modules[name]


def run_theirs(script, case, folder):
    """As `run_ours`. The training rows are also the test rows, so that the script scores them after each epoch."""
    table = folder / "rows.csv"
    pd.DataFrame({"label": case.labels, "text": case.texts}).to_csv(table, header=False, index=False)
    flags = ["--train_path", table, "--test_path", table, "--noise_type", "sym", "--bert_type", case.model]
    flags += ["--learning_rate", case.lr, "--dropout_rate", 0, "--sentence_len", 64]
    if script.name != "main.py":
        flags += ["--fix_data", 0, "--pretrain_model_dir", ""]
    if "coteaching" in script.name:
        flags += ["--forget_rate", NOISE_RATE]
    networks, logits, clean = [], [], []

    def record_scoring(network, inputs, output):
        if called_from("evaluate"):
            logits.extend(output.tolist())

    def with_our_head(network):
        """Their head has BERT-base's width whatever the model."""
        width = network.encoder.config.hidden_size
        network.classifier1, network.classifier2 = torch.nn.Linear(width, width), torch.nn.Linear(width, case.classes)
        draw_weights(network.classifier1, network.classifier2)
        if not networks:
            network.register_forward_hook(record_scoring)
        networks.append(network)
        return parallel(network)

    def record_split(mixture, losses):
        posterior = predict_proba(mixture, losses)
        clean.append(posterior[:, mixture.means_.argmin()].tolist())
        return posterior

    parallel, predict_proba = torch.nn.DataParallel, GaussianMixture.predict_proba
    with (
        on_the_processor_without_chance(script, flags),
        patch("torch.nn.DataParallel", with_our_head),
        patch.object(GaussianMixture, "predict_proba", record_split),
    ):
        runpy.run_path(str(script), run_name="__main__")
    return {"logits": np.reshape(logits, (-1, len(case.texts), case.classes)).tolist(), "clean": clean}


def called_from(function):
    frame = sys._getframe()
    while frame and frame.f_code.co_name != function:
        frame = frame.f_back
    return frame is not None


def their_step(script):
    """The loss of one SelfMix step, and its gradients, where the two dropout masks differ."""
    head, labels, unlabelled_logits, vectors = one_step_inputs()
    labelled, first, second = vectors
    model = MagicMock(return_value=unlabelled_logits)
    model.module = SimpleNamespace(
        emb=MagicMock(side_effect=[labelled, second, first]), classify=lambda x, **_: head(x)
    )
    three, two = torch.zeros(3), torch.zeros(2)
    loaders = [
        InOrder(list(zip(*parts, strict=True)), 8) for parts in ((three, three, labels, *[three] * 3), [two] * 4)
    ]
    backward = patch("torch.Tensor.backward", autospec=True, side_effect=torch.Tensor.backward)
    with on_the_processor_without_chance(script, ["--num_class", 3]), backward as calls:
        runpy.run_path(str(script))["train"](*loaders, model, MagicMock(), 0)
    [loss] = calls.call_args.args
    return {"loss": loss.item(), "gradients": [part.grad.tolist() for part in vectors]}


def trec_case(model, folder):
    AutoModel.from_pretrained(model, **NO_DROPOUT).save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)
    rows = load_dataset("trec-selfmix", {}).train
    return Case(str(folder), rows.texts[:1024], rows.labels[:1024].tolist(), lr=1e-4)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case = trec_case(arguments.model, folder) if arguments.model else tiny_case(folder)
        stored = {"step": their_step(arguments.checkouts / SCRIPTS["selfmix"])}
        for method, script in SCRIPTS.items():
            theirs, ours = run_theirs(arguments.checkouts / script, case, folder), run_as_the_authors(method, case)
            gaps = np.abs(np.subtract(ours["logits"], theirs["logits"])).max(axis=(1, 2))
            print(f"{method}: the largest gap between logits, by epoch:", *(f"{gap:.0e}" for gap in gaps))
            stored[method] = {"logits": [epoch[:12] for epoch in theirs["logits"]], "clean": theirs["clean"]}
    if not arguments.model:
        rounded = json.loads(json.dumps(stored), parse_float=lambda text: round(float(text), 5))
        STORED.write_text(json.dumps(rounded) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
