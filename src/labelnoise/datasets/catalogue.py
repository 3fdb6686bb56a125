"""From a name to a dataset: built in, the user's own, or derived from a built-in one."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from labelnoise.datasets.dataset import Dataset
from labelnoise.datasets.sources import african_news, agnews, chnsenticorp, demo, imdb, polarity, trec
from labelnoise.datasets.sources.built_in import BuiltIn
from labelnoise.datasets.splits import stratified_sample, take
from labelnoise.datasets.summary import occurs_in
from labelnoise.datasets.user import DatasetFiles
from labelnoise.errors import UserError, unknown_name
from labelnoise.hashing import random_stream

log = logging.getLogger(__name__)

BUILT_IN: dict[str, BuiltIn] = {
    entry.name: entry
    for entry in (
        demo.DEMO,
        trec.TREC,
        agnews.AGNEWS,
        agnews.AGNEWS_16K,
        imdb.IMDB,
        chnsenticorp.CHNSENTICORP,
        chnsenticorp.HOTEL,
        chnsenticorp.REBUILT,
        agnews.NOISYAG_10K,
        polarity.POLARITY,
        african_news.HAUSA,
        african_news.YORUBA,
        trec.TREC_RULES,
        trec.TREC_SELFMIX,
    )
}

RESERVED = "g-chnsenticorp"
"""The name of Liu's golden set, which has no public release."""

NOTABLE_OVERLAP = 0.01
LARGE_OVERLAP = 0.05


def load_dataset(name: str, user: Mapping[str, DatasetFiles]) -> Dataset:
    """`user` holds the `[datasets.*]` tables of bench.toml."""
    files = user.get(name, DatasetFiles())
    dataset = _source(name, files, user)
    if files.language:
        dataset = replace(dataset, language=files.language.lower())
    if files.drop_overlap:
        dataset = _without_overlap(dataset)
    if files.train_rows:
        dataset = _subset(dataset, files.train_rows)
    _warn_of_untrained_classes(dataset)
    return _with_overlap_caveat(dataset)


def _source(name: str, files: DatasetFiles, user: Mapping[str, DatasetFiles]) -> Dataset:
    base = files.base or name
    if files.train:
        from labelnoise.datasets.from_files import read_dataset  # Brings pandas, which listings do without.

        dataset = read_dataset(name, files)
    elif base in BUILT_IN:
        dataset = replace(BUILT_IN[base].load(), name=name)
    elif base == RESERVED:
        raise UserError(
            f"'{RESERVED}' is kept for the golden set of Liu et al., of which no public release is known. If you have "
            f'the authors\' file, add [datasets.{RESERVED}] to bench.toml with train = "FILE" (and other keys '
            f"as needed). Otherwise use '{chnsenticorp.REBUILT.name}', a model-labelled rebuild."
        )
    elif files.base:
        raise unknown_name("base dataset", base, BUILT_IN)
    elif name in user:
        raise UserError(f'[datasets.{name}] needs train = "FILE", or base = "NAME" to start from a built-in dataset.')
    else:
        raise unknown_name("dataset", name, {*BUILT_IN, *user})
    if name in BUILT_IN and (files.train or base != name):
        return _with_caveat(dataset, "substitute for the built-in set")
    return dataset


def _with_caveat(dataset: Dataset, caveat: str) -> Dataset:
    return replace(dataset, caveats=(*dataset.caveats, caveat))


def _without_overlap(dataset: Dataset) -> Dataset:
    """Training rows go and the test set stays, so scores with and without the overlap can be compared."""
    leaked = occurs_in(dataset.train, dataset.test)
    if leaked.all():
        raise UserError(
            f"drop_overlap leaves '{dataset.name}' no training rows, as all of them are in its test set. "
            "Check that `train` and `test` name different data."
        )
    if dataset.disputed:
        dataset = replace(dataset, disputed=take(dataset.disputed, ~occurs_in(dataset.disputed, dataset.test)))
    if not leaked.any():
        return dataset
    dataset = replace(dataset, train=take(dataset.train, ~leaked))
    return _with_caveat(dataset, f"subset (without {leaked.sum():,} training rows that are in the test set)")


def _subset(dataset: Dataset, count: int) -> Dataset:
    available = len(dataset.train)
    if count > available:
        raise UserError(f"train_rows is {count:,}, but '{dataset.name}' has {available:,} training rows. Lower it.")
    if count == available:
        return dataset
    kept = stratified_sample(dataset.train.labels, count, random_stream(0, "train_rows"))
    dataset = replace(dataset, train=take(dataset.train, kept))
    return _with_caveat(dataset, f"subset ({count:,} of {available:,} training rows)")


def _warn_of_untrained_classes(dataset: Dataset) -> None:
    trained = set(dataset.train.labels.tolist())
    if absent := [repr(name) for label, name in enumerate(dataset.classes) if label not in trained]:
        log.warning("%s has no training row labelled %s, so no model can learn that.", dataset.name, ", ".join(absent))


def _with_overlap_caveat(dataset: Dataset) -> Dataset:
    share = occurs_in(dataset.test, dataset.train).mean()
    if share >= LARGE_OVERLAP:
        log.warning(
            "%.0f%% of the test rows of %s are also training rows, which rewards memorising. "
            "To remove them from training, set drop_overlap = true under [datasets.%s] in bench.toml.",
            100 * share,
            dataset.name,
            dataset.name,
        )
    return _with_caveat(dataset, f"train/test overlap ({share:.0%})") if share >= NOTABLE_OVERLAP else dataset
