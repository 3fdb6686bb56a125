import gzip
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from filelock import FileLock

from labelnoise import Learner, Recipe, Tokens, UserError
from labelnoise.backbones import features, hub, pretrained
from labelnoise.backbones.catalogue import BUILT_IN
from labelnoise.backbones.devices import Compute, torch_threads
from labelnoise.backbones.inputs import take
from labelnoise.backbones.words import CNN, FNN, LSTM
from labelnoise.backbones.wordvectors import read_vectors, split_words
from labelnoise.bench.conformance import toy_dataset, toy_run
from labelnoise.hashing import fingerprint
from labelnoise.methods.ce import CrossEntropy
from tests.tiny_models import save_tiny_model

TEXTS = ["1 2 3", "", "酒店很好", "4 " * 700, "5", "1 2 9 9 9 9 9 9 7"]


def with_model(name, model, **recipe):
    backbone = BUILT_IN[name]
    changes = {"recipe": backbone.recipe.model_copy(update={"precision": "fp32"} | recipe)}
    return backbone.model_copy(update=changes | ({} if name == "bow" else {"model": model}))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_texts_logits_do_not_depend_on_its_neighbours(name, tiny_bert):
    backbone = with_model(name, tiny_bert, max_length=10_000)
    inputs = backbone.encode(TEXTS)
    network = backbone.network(inputs, 4).eval()
    alone = torch.cat([network(take(inputs, np.array([row]))) for row in range(len(TEXTS))])
    assert alone.isfinite().all()
    torch.testing.assert_close(network(inputs), alone, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(Learner(network, backbone.recipe, Compute()).logits(inputs), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["bow", "fnn", "cnn", "lstm", "frozen", "minilm"])
def test_each_learns_and_repeats_exactly_whether_or_not_its_model_was_loaded_before(name, tiny_bert):
    backbone = with_model(name, tiny_bert, epochs=5, batch_size=32, lr=3e-3, validation=0)
    pretrained._encoder.cache_clear()
    first, second = (toy_run(CrossEntropy(), toy_dataset(240), backbone) for _ in range(2))
    assert first.curve == second.curve
    assert first.scores.last_acc > 0.6  # chance is a third, and the tiny model's weights are random


def fnn_after(batches):
    """With its accuracy. The inputs share a large mean, as mean word vectors do, and 20% of the labels are wrong."""
    torch.manual_seed(0)
    truth = torch.arange(256) % 2
    vectors = 1 + 0.1 * (torch.randn(256, 32) + truth[:, None] * torch.randn(32))
    labels = torch.where(torch.arange(256) % 5 == 0, 1 - truth, truth)
    network = FNN().network(vectors, 2)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3)
    for rows in batches:
        torch.nn.functional.cross_entropy(network(vectors[rows]), labels[rows]).backward()
        optimizer.step()
        optimizer.zero_grad()
    return network, (network.eval()(vectors).argmax(1) == truth).float().mean().item()


def test_a_last_batch_of_one_row_does_not_undo_what_fnn_has_learnt():
    whole_batches = torch.arange(256).repeat(10).split(64)
    _, before = fnn_after(whole_batches)
    _, after = fnn_after([*whole_batches, torch.tensor([0])])
    assert before > 0.8  # chance is a half
    assert after == pytest.approx(before, abs=0.05)


def test_fnn_trains_every_layer_when_all_its_batches_are_of_one_row():
    untrained, _ = fnn_after([])
    trained, _ = fnn_after(torch.arange(2).split(1))
    assert not any(map(torch.equal, untrained.parameters(), trained.parameters()))


def test_the_lstm_is_a_bidirectional_one_on_unpadded_texts(tiny_bert):
    backbone = LSTM(model=tiny_bert)
    tokens = backbone.encode(["1 2 3", "4 5 6 7 8 9"])
    ours = backbone.network(tokens, 2).encoder.eval()
    stock = torch.nn.LSTM(32, 150, num_layers=2, bidirectional=True)
    stock.load_state_dict(
        {
            key.replace("l0", f"l{layer}{suffix}"): weight
            for suffix, layers in (("", ours.onward), ("_reverse", ours.reverse))
            for layer in range(2)
            for key, weight in layers[layer].state_dict().items()
        }
    )
    expected = stock(backbone.table()[tokens.ids[:3]])[0].amax(0)
    torch.testing.assert_close(ours(tokens)[0], expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("kind", "millions"), [(FNN, 0.7), (CNN, 1.1), (LSTM, 1.1)])
def test_networks_have_the_papers_sizes_on_300_dimensions(tmp_path, kind, millions):
    (tmp_path / "glove.txt").write_text("word" + " 0.5" * 300, encoding="utf-8")
    backbone = kind(vectors=tmp_path / "glove.txt")
    network = backbone.network(backbone.encode(["word"]), 6)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 1) == millions


def test_bow_weights_match_scikit_learns_tf_idf():
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = ["red fox runs", "red fox sleeps", "blue fox runs far", "blue bird"]
    tokens = BUILT_IN["bow"].encode(texts)
    bag = BUILT_IN["bow"].network(tokens, 2).encoder[0]
    bag.weight.data = torch.eye(len(bag.weight), 64)
    ours = bag(tokens).detach()
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, binary=True).fit_transform(texts).toarray()
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-6)


def test_words_are_split_in_any_script():
    assert split_words("Don't 酒店OK! Ｗi-Fi") == ["don", "'", "t", "酒", "店", "ok", "!", "wi", "-", "fi"]
    assert len(split_words("gbẹ̀san हिन्दी")) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", b"good 3 4\n. . . 1 1\nGood 9 9\nbad 0 -2\n"),
        ("word2vec.vec", b"\xef\xbb\xbf3 2\r\ngood 3 4 \r\n\r\nbad 0 -2 \r\n"),
        ("glove.txt.gz", gzip.compress(b"good\t3\t4\nbad\t0\t-2", mtime=0)),
    ],
    ids=["glove", "word2vec", "gzip"],
)
def test_word_vectors_come_from_a_text_file_at_unit_length(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    means = FNN(vectors=tmp_path / name).encode(["GOOD", "good unheard-of bad", "nothing known"])
    np.testing.assert_allclose(means, [[0.6, 0.8], [0.3, -0.1], [0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "line"),
    [(b"a 1 2\nb 1\n", 2), (b"a 1 2\nb 1 x\n", 2), (b"a nan 2\n", 1), (b"", 1), (b"2 3\n\xff\x00", 1)],
)
def test_a_bad_vector_file_is_refused_with_its_line(tmp_path, content, line):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(UserError, match=f"near line {line}"):
        read_vectors(tmp_path / "vectors.txt")


def test_each_language_gets_a_model_that_reads_it():
    def source(name, language):
        return BUILT_IN[name].model_copy(update={"language": language}).source

    assert source("frozen", "en").endswith("all-MiniLM-L6-v2")
    assert "multilingual" in source("lstm", "zh") and "multilingual" in source("bert", "yo")
    assert source("bert-features", "zh").endswith("bert-base-chinese")


def test_a_model_is_known_by_its_content_and_not_its_place(tmp_path, tiny_bert):
    moved = str(shutil.copytree(tiny_bert, tmp_path / "moved"))
    other = save_tiny_model(tmp_path / "other", num_hidden_layers=1)
    original, same, different = (with_model("frozen", model).parameters() for model in (tiny_bert, moved, other))
    assert original == same != different


def test_files_that_change_in_place_are_read_again(tmp_path):
    backbone = with_model("frozen", save_tiny_model(tmp_path))
    before = backbone.parameters(), backbone.encode(["1 2"]).tolist()
    save_tiny_model(tmp_path, num_hidden_layers=1)
    assert backbone.parameters() != before[0] and backbone.encode(["1 2"]).tolist() != before[1]
    for text, expected in (("a 1 0", [1, 0]), ("a 0 20", [0, 1])):
        (tmp_path / "glove.txt").write_text(text)
        assert FNN(vectors=tmp_path / "glove.txt").encode(["a"]).tolist() == [expected]


def test_only_an_encoder_is_bound_by_its_models_length_limit(tiny_bert):
    lengths = [
        with_model(name, tiny_bert, max_length=600).encode(["4 " * 700]).lengths[0] for name in ("cnn", "minilm")
    ]
    assert lengths == [600, 510]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: shutil.rmtree(folder), "does not exist"),
        (lambda folder: (folder / "model.safetensors").unlink(), "has no weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "damaged"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "distilbert"}'), "model"),
    ],
)
def test_a_broken_model_is_refused_before_training(tmp_path, tiny_bert, damage, message):
    damage(shutil.copytree(tiny_bert, tmp_path / "model"))
    with pytest.raises(UserError, match=message):
        with_model("minilm", str(tmp_path / "model")).prepare()


def test_a_failed_model_download_names_the_model_and_the_ways_round_it(monkeypatch):
    def refuse(*arguments, **keywords):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(UserError, match=r"nobody/nothing.*no route.*bench fetch.*bow"):
        hub.model_folder("nobody/nothing")


class TestFeatureCache:
    @pytest.fixture(autouse=True)
    def small_chunks(self, monkeypatch, tmp_path):
        monkeypatch.setattr(features, "CHUNK", 4)
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
        self.embedded = []

    def vectors(self, count=10):
        def embed(chunk):
            self.embedded += chunk
            return torch.tensor([[float(text)] for text in chunk])

        return features.cached_vectors([str(number) for number in range(count)], "key", embed)[:, 0].tolist()

    def test_callers_at_once_encode_each_text_once(self):
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(self.vectors, [10] * 3)) == [list(range(10))] * 3
        assert len(self.embedded) == 10

    def test_a_chunk_that_another_process_holds_is_left_until_last(self, tmp_path):
        folder = tmp_path / "features/key"
        folder.mkdir(parents=True)
        with ThreadPoolExecutor(1) as pool:
            with FileLock(folder / f"{fingerprint(['0', '1', '2', '3'])}.lock"):
                result, deadline = pool.submit(self.vectors), time.monotonic() + 30
                while len(self.embedded) < 6 and time.monotonic() < deadline:
                    time.sleep(0.01)
                assert sorted(self.embedded) == list("456789")
            assert result.result() == list(range(10))

    @pytest.mark.parametrize("damage", [lambda data: data[:20], lambda data: b"", lambda data: data[:-1] + b"\x55"])
    def test_a_damaged_chunk_alone_is_computed_again(self, tmp_path, damage):
        self.vectors(8)
        file = next(tmp_path.rglob("*.safetensors"))
        file.write_bytes(damage(file.read_bytes()))
        assert self.vectors(8) == list(range(8))
        assert len(self.embedded) == 12

    def test_features_do_not_depend_on_the_number_of_threads(self, tmp_path, tiny_bert):
        results = []
        for threads in (1, 3):
            shutil.rmtree(tmp_path / "features", ignore_errors=True)
            with torch_threads(threads):
                results.append(with_model("frozen", tiny_bert).encode(TEXTS))
                assert torch.get_num_threads() == threads
        assert torch.equal(*results)


def test_rows_of_tokens_can_repeat_and_be_empty():
    tokens = Tokens.of([[1, 2], [], [3, 4, 5]])[np.array([2, 1, 0, 2])]
    assert tokens.padded(torch.device("cpu"), pad=9)[0].tolist() == [[3, 4, 5], [9, 9, 9], [1, 2, 9], [3, 4, 5]]


def test_a_recipe_refuses_what_cannot_train():
    with pytest.raises(ValueError, match="validation"):
        Recipe(epochs=1, lr=0.1, batch_size=1, validation=1)
