"""IMDB film reviews, from Stanford's archive or from a mirror that holds them as JSON Lines."""

import json
import re
import tarfile
from pathlib import Path

from labelnoise.datasets.dataset import Rows
from labelnoise.datasets.downloads import Remote, fetch, local_copy
from labelnoise.datasets.sources.built_in import BuiltIn, Parts, as_labels, shuffled

ARCHIVE = Remote(
    "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
    "imdb/aclImdb_v1.tar.gz",
)
REPACKED = {
    "imdb/train.jsonl": "269e4f8df590ea172f985d82122cb5722d02e69b7839e61d7721f90eea240142",
    "imdb/test.jsonl": "d5f87c243b57305ef1b217a05a492a5e1381afb1f015bc82d036d5fa89968849",
}

_REVIEW = re.compile(r"(?P<split>train|test)/(?P<label>neg|pos)/(?P<number>\d+)_\d+\.txt$")


def _from_archive(path: Path) -> dict[str, str]:
    with tarfile.open(path, "r|gz") as archive:
        return {
            member.name: file.read().decode()
            for member in archive
            if _REVIEW.search(member.name) and (file := archive.extractfile(member))
        }


def _from_json_lines(paths: list[Path]) -> dict[str, str]:
    reviews = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    return {review["id"]: review["text"] for review in reviews}


def _split(texts_by_file: dict[str, str], split: str) -> Rows:
    """Sorted by label and number, so that both sources give one order."""
    reviews = sorted(
        (name["label"] == "pos", int(name["number"]), text)
        for file, text in texts_by_file.items()
        if (name := _REVIEW.search(file)) and name["split"] == split
    )
    return Rows([text for _, _, text in reviews], as_labels(positive for positive, _, _ in reviews))


def _read() -> Parts:
    repacked = [file for path, sha256 in REPACKED.items() if (file := local_copy(path, sha256))]
    texts = _from_json_lines(repacked) if len(repacked) == len(REPACKED) else _from_archive(fetch(ARCHIVE))
    return Parts(shuffled(_split(texts, "train")), _split(texts, "test"))


IMDB = BuiltIn(
    name="imdb",
    description="Long film reviews, by sentiment",
    language="en",
    classes=("negative", "positive"),
    licence="none stated; the authors ask for a citation",
    citation="Labelled by the reviewers' own ratings; collected by Maas, Daly, Pham, Huang, Ng and Potts: "
    '"Learning Word Vectors for Sentiment Analysis", ACL 2011.',
    read=_read,
)
