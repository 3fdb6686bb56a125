"""Writes the lower-case word vectors of spaCy's en_core_web_lg 3.8 as the text file that `fnn.toml` names.

python benchmarks/paper_gaps/spacy_vectors.py    # needs spaCy and that model, but not labelnoise
"""

from pathlib import Path

import spacy

WORDS = 100_000


def main() -> None:
    vocabulary = spacy.load("en_core_web_lg").vocab
    words = [vocabulary.strings[key] for key in vocabulary.vectors.key2row]
    frequent = [word for word in words if word == word.lower() and word.split() == [word]][:WORDS]
    with Path(__file__).with_name("spacy-vectors.txt").open("w", encoding="utf-8") as file:
        for word in frequent:
            print(word, *(f"{value:.4f}" for value in vocabulary.get_vector(word).tolist()), file=file)


if __name__ == "__main__":
    main()
