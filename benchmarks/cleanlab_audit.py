#!/usr/bin/env python3
"""The label-error baseline: cleanlab on sentence vectors and logistic regression, as its text tutorial advises.

Takes a CSV with `text`, `label` and `gold` columns and prints one line of JSON: the average precision of
cleanlab's default ranking, the best of six rankings (chosen with the gold labels, so generous to cleanlab),
and the F1 of its flags.
"""

import argparse
import json
import time

import numpy as np
import pandas as pd
import torch
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from transformers import AutoModel, AutoTokenizer


@torch.no_grad()
def embed(texts: list[str], model: str) -> np.ndarray:
    tokenizer, encoder = AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model).eval()
    vectors = torch.zeros(len(texts), encoder.config.hidden_size)
    for rows in torch.tensor([len(text) for text in texts]).argsort().split(32):
        batch = tokenizer([texts[i] for i in rows], padding=True, truncation=True, max_length=256, return_tensors="pt")
        vectors[rows] = (encoder(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(vectors).numpy()


def score(vectors: np.ndarray, labels: np.ndarray, wrong: np.ndarray) -> dict[str, float]:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    probs = {
        c: cross_val_predict(LogisticRegression(C=c, max_iter=400), vectors, labels, cv=folds, method="predict_proba")
        for c in (0.3, 1, 10)
    }
    ap = {
        (c, rule): average_precision_score(wrong, -get_label_quality_scores(labels, p, method=rule))
        for c, p in probs.items()
        for rule in ("self_confidence", "normalized_margin")
    }
    return {
        "wrong": wrong.mean(),
        "default_ap": ap[1, "self_confidence"],
        "best_ap": max(ap.values()),
        "flag_f1": f1_score(wrong, find_label_issues(labels, probs[1], n_jobs=1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()

    start = time.perf_counter()
    frame = pd.read_csv(args.file, dtype=str, keep_default_na=False)
    wrong = (frame.label != frame.gold).to_numpy()
    labels = pd.factorize(frame.label, sort=True)[0]
    result = score(embed(list(frame.text), args.model), labels, wrong)
    result["seconds"] = time.perf_counter() - start
    print(json.dumps({key: round(float(value), 3) for key, value in result.items()}))


if __name__ == "__main__":
    main()
