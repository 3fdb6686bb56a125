"""The fast path against the stock model on a padded batch."""

import copy

import numpy as np
import pytest
import torch

from labelnoise import Batch, Learner, Network, Recipe, Tokens
from labelnoise.backbones.attention import similar_lengths
from labelnoise.backbones.devices import Compute
from labelnoise.backbones.finetune import MiniLM
from labelnoise.backbones.layers import Dropout
from labelnoise.backbones.packed import PackedEncoder, StockEncoder, text_encoder
from labelnoise.backbones.pooling import Pooler, Pooling
from labelnoise.backbones.pretrained import load_encoder
from tests.tiny_models import NO_DROPOUT, save_tiny_model, tiny_model


def pooler(mode):
    return Pooler(Pooling((mode,)))


def random_tokens(lengths, top=100):
    rng = np.random.default_rng(0)
    return Tokens.of([rng.integers(5, top, length) for length in lengths])


@pytest.mark.parametrize("lengths", [[1], [7, 3, 12, 7, 2], [200, 5, 130, 200, 64, 61, 9]])
@pytest.mark.parametrize("pooling", ["first", "mean"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_logits_and_gradients_match_the_stock_model(kind, pooling, lengths):
    model, tokens = tiny_model(kind, **NO_DROPOUT).train(), random_tokens(lengths)
    head = torch.randn(32, 3)
    weights = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    packed, stock = (encoder(model, pooler(pooling))(tokens) @ head for encoder in (PackedEncoder, StockEncoder))
    torch.testing.assert_close(packed, stock, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(logits.logsumexp(1).mean(), weights) for logits in (packed, stock)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_attention_written_out_for_dropout_matches_too():
    model, tokens = tiny_model(**NO_DROPOUT), random_tokens([90, 5, 30, 31])
    packed = PackedEncoder(model, pooler("mean")).train()
    packed.attention_dropout.p = 1e-9  # takes the dropout route, and drops nothing
    torch.testing.assert_close(packed(tokens), StockEncoder(model, pooler("mean"))(tokens), atol=1e-4, rtol=1e-4)


def test_other_architectures_take_the_stock_path_and_ignore_padding():
    encoder, tokens = text_encoder(tiny_model("distilbert").eval(), pooler("mean")), random_tokens([4, 20])
    assert isinstance(encoder, StockEncoder)
    torch.testing.assert_close(encoder(tokens)[:1], encoder(tokens[np.array([0])]), atol=1e-5, rtol=1e-4)


def test_short_texts_share_a_block_and_long_ones_do_not():
    blocks = similar_lengths(np.array([8, 256, 16, 250, 17]))
    assert [(rows.tolist(), length) for rows, length in blocks] == [([0, 2], 16), ([4], 32), ([1], 256), ([3], 256)]


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_bf16_stays_close_to_the_stock_model_in_fp32(pooling):
    model, tokens = tiny_model(**NO_DROPOUT).train(), random_tokens([70, 5, 30, 31, 1])
    weights = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    head, packed = torch.randn(32, 3), PackedEncoder(model, pooler(pooling))

    def gradient(vectors):
        return torch.cat([part.flatten() for part in torch.autograd.grad((vectors @ head).square().sum(), weights)])

    exact = StockEncoder(model, pooler(pooling))(tokens)
    with Compute("cpu", "bf16").autocast():
        trained = packed(tokens)
        with torch.no_grad():
            scored = packed(tokens)
    for ours, stock in ((trained, exact), (scored, exact), (gradient(trained), gradient(exact))):
        assert (ours - stock).norm() < 0.02 * stock.norm()


@pytest.mark.parametrize(
    ("optimizer", "decay"),
    [(name, 0.0) for name in ("adam", "sgd", "momentum", "adagrad", "rmsprop")] + [("adamw", 20.0), ("adam", 0.1)],
)
def test_training_only_the_used_embeddings_gives_the_whole_tables_model(tmp_path, optimizer, decay):
    recipe = Recipe(epochs=1, lr=1e-3, batch_size=4, optimizer=optimizer, weight_decay=decay)
    backbone = MiniLM(model=save_tiny_model(tmp_path, **NO_DROPOUT), recipe=recipe)
    train, unseen = random_tokens([6, 9, 4, 7], top=30), random_tokens([8, 5])
    cut = backbone.network(train, 3)
    whole = Network(
        StockEncoder(copy.deepcopy(load_encoder(backbone.model)), pooler("first")), copy.deepcopy(cut.head), 32
    )
    results = []
    for network in (cut, whole):
        learner, batch = Learner(network, recipe, Compute()), Batch(torch.arange(4), torch.tensor([0, 1, 2, 0]), train)
        before = learner.logits(unseen)
        for _ in range(3):
            learner.step(torch.nn.functional.cross_entropy(learner(batch), batch.labels))
        results.append(learner.logits(unseen))
        assert (results[-1] - before).abs().max() > 1e-3
    torch.testing.assert_close(*results, atol=2e-4, rtol=0)
    assert decay or len(cut.encoder.embeddings.word_embeddings.trained) == len(set(train.ids))


def test_dropout_drops_its_share_keeps_the_mean_and_rests_in_evaluation():
    dropout, ones = Dropout(0.3), torch.ones(301, 333)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)
