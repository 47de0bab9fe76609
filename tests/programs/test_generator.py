from collections import Counter

import pytest
import torch

from mgn.migrations.format_1 import first_tokens
from programs.catalogue import END
from programs.clevr import CLEVR
from programs.generator.decoding import beam, sample
from programs.generator.inputs import FILTERS, PLAIN, RELATION, Inputs
from programs.generator.network import NEVER, Generator
from programs.generator.settings import GeneratorSettings
from programs.notation import from_tokens

CATALOGUE = CLEVR.catalogue_of(first_tokens(CLEVR.attributes, CLEVR.relations))
SMALL = {"word_width": 8, "encoder_width": 6, "decoder_width": 10}
PAPER = {"pointers": False, "typed": False, "coverage": False, "locality": False}


def make(**settings):
    torch.manual_seed(0)
    generator = Generator(CATALOGUE, 9, GeneratorSettings(**SMALL, **settings), joint_width=4, node_width=4)
    with torch.no_grad():  # an untrained decoder would rarely come to an end
        generator.choose_token.bias[[CATALOGUE.ids["scene"], CATALOGUE.ids["count"]]] += 3
        generator.choose_token.bias[[CATALOGUE.ids["union"], CATALOGUE.ids["intersect"]]] -= 2
        generator.choose_token.bias[END] += 4
    return generator.eval()


@pytest.fixture
def inputs():
    """A word, a mention, a relation and a mention; and a word and a mention."""
    roles = torch.tensor([[PLAIN, FILTERS, RELATION, FILTERS], [PLAIN, FILTERS, PLAIN, PLAIN]])
    symbols = torch.tensor([[3, 4, 5, 4], [6, 4, 0, 0]])
    torch.manual_seed(1)
    return Inputs(
        torch.stack([symbols, 0 * symbols], 2),
        roles,
        roles != PLAIN,
        joint=torch.randn(2, 4),
        nodes=torch.randn(2, 4, 4),
    )


def names(actions):
    """The tokens that are written, with those that the first question's positions stand for."""
    pointed = [], ["filter_color[red]"], ["relate[left]"], ["filter_shape[cube]", "filter_color[red]"]
    written = [*([token] for token in CATALOGUE.tokens), *pointed]
    return [token for action in actions.tolist() if action > END for token in written[action]]


def test_the_encoder_is_a_bidirectional_lstm_over_words_and_the_joint_vector(inputs):
    generator = make(**PAPER)
    generator.read_node = None
    reference = torch.nn.LSTM(8, 6, batch_first=True, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in generator.backwards[0].state_dict().items()}
    reference.load_state_dict(generator.forwards[0].state_dict() | backward)
    words, joint = generator.embed_symbol(inputs.symbols[1, :2, 0]), generator.read_joint(inputs.joint[1])
    expected, _ = reference((words + joint)[None])
    torch.testing.assert_close(generator.encode(inputs).states[1, :2], expected[0])


def test_the_first_step_follows_equation_7(inputs):
    generator = make(**PAPER)
    encoded = generator.encode(inputs._replace(roles=0 * inputs.roles))
    start = generator.embed_action.weight[CATALOGUE.ids["<START>"]]
    hidden = encoded.summary[1][None, None]
    output = generator.decoder(start[None, None], (hidden, 0 * hidden))[0][0, 0]
    states = encoded.states[1, :2]
    context = (states @ generator.attend.weight @ output).softmax(0) @ states
    expected = generator.choose_token(torch.cat([output, context]))[END:].log_softmax(0)[0]
    torch.testing.assert_close(generator.log_likelihood(encoded, torch.tensor([[END], [END]]))[1], expected)


@pytest.mark.parametrize("settings", [{}, PAPER, {"layers": 2}])
@pytest.mark.parametrize("decode", [lambda *a: beam(*a, 1), lambda *a: beam(*a, 4), lambda *a: sample(*a, 4)])
def test_decoding_scores_agree_with_teacher_forcing(inputs, settings, decode):
    generator = make(**settings)
    encoded = generator.encode(inputs)
    decoded = decode(generator, encoded)
    questions, programs = (decoded.log_probability > NEVER / 2).nonzero(as_tuple=True)
    assert len(questions)
    forced = generator.log_likelihood(encoded.select(questions), decoded.actions[questions, programs])
    torch.testing.assert_close(forced, decoded.log_probability[questions, programs])


def test_samples_are_well_typed_and_use_each_phrase_once(inputs):
    generator = make()
    drawn = sample(generator, generator.encode(inputs), 200)
    ended = drawn.actions[0][drawn.log_probability[0] > NEVER / 2]
    assert len(ended) > 20
    for tokens in map(names, ended):
        assert from_tokens(tokens).steps[-1].output in CATALOGUE.answer_types
        said = sorted(token for token in tokens if "[" in token)
        assert said == ["filter_color[red]", "filter_color[red]", "filter_shape[cube]", "relate[left]"]


def test_the_beam_finds_what_sampling_finds_most_often(inputs):
    generator = make()
    encoded = generator.encode(inputs.select(torch.tensor([1])))
    ranked = beam(generator, encoded, 20)
    assert ranked.log_probability[0].tolist() == sorted(ranked.log_probability[0].tolist(), reverse=True)
    counts = Counter(tuple(names(actions)) for actions in sample(generator, encoded, 2000).actions[0])
    commonest, count = counts.most_common(1)[0]
    assert tuple(names(ranked.actions[0, 0])) == commonest
    assert count / 2000 == pytest.approx(ranked.log_probability[0, 0].exp().item(), abs=0.04)


def test_padding_changes_nothing(inputs):
    generator = make()
    together, alone = (
        beam(generator, generator.encode(batch), 3) for batch in (inputs, inputs.select(torch.tensor([1])))
    )
    assert list(map(names, together.actions[1])) == list(map(names, alone.actions[0]))
    torch.testing.assert_close(together.log_probability[1], alone.log_probability[0])


def test_a_known_program_lets_the_beam_give_up_early_without_losing_a_likely_one(inputs):
    generator, floor = make(), -2.0
    encoded = generator.encode(inputs)
    greedy = beam(generator, encoded, 1).log_probability[:, 0]
    plain, bounded = beam(generator, encoded, 8), beam(generator, encoded, 8, floor, greedy)
    likely = plain.log_probability > plain.log_probability[:, :1].maximum(greedy[:, None]) + floor
    assert likely.any() and not likely.all()
    torch.testing.assert_close(bounded.log_probability[likely], plain.log_probability[likely])
    assert (bounded.log_probability[~likely] < -1e6).all()


def test_log_probabilities_are_summed_in_float32_under_autocast(inputs):
    generator = make()
    with torch.autocast("cpu", torch.bfloat16):
        assert sample(generator, generator.encode(inputs), 2).log_probability.dtype == torch.float32
