"""The generator's encoder and attention decoder (equations 6 and 7)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from programs.catalogue import PAD, START, Catalogue
from programs.generator.constraints import Constraints, Progress
from programs.generator.inputs import PLAIN, Inputs
from programs.generator.lstm import LSTM
from programs.generator.settings import GeneratorSettings

NEVER = -1e9  # a finite stand-in for the logarithm of zero
_REACH = 4  # attention treats all distances of more phrases than this alike

Memory = tuple[Tensor, Tensor]  # the decoder's h and c, each [layers, batch × programs, hidden]


class Encoded(NamedTuple):
    """The encoder's output for a batch of questions."""

    inputs: Inputs
    states: Tensor  # e_i, [batch, length, 2 × encoder_width]
    echoes: Tensor  # [batch, length, word_width]: what the decoder reads after pointing at a position
    summary: Tensor  # [batch, decoder_width]

    def select(self, rows: Tensor) -> "Encoded":
        inputs = self.inputs.select(rows)
        length = inputs.roles.shape[1]
        return Encoded(inputs, self.states[rows, :length], self.echoes[rows, :length], self.summary[rows])

    def for_decoding(self, rows: Tensor) -> "Encoded":
        """Like `select`, but it keeps the length, and leaves out the inputs that only the encoder reads."""
        symbols, roles, required, states, echoes, summary = (
            field.index_select(0, rows) for field in (*self.inputs[:3], *self[1:])
        )
        return Encoded(Inputs(symbols, roles, required), states, echoes, summary)


class Generator(nn.Module):
    r"""A bidirectional LSTM over [word; h_st], and an LSTM decoder that attends to it:

    .. math:: o_t = \mathrm{LSTM}(\psi_D(y_{t-1})), \quad \alpha_{ti} \propto \exp(o_t^\top W_A e_i),
        \quad c_t = \sum_i \alpha_{ti} e_i, \quad y_t \sim \mathrm{softmax}(W_o [o_t, c_t])

    Args:
        symbols: the size of the input vocabulary, in which 0 is padding.
        joint_width, node_width, vector_width: the widths of those fields of `Inputs`, or 0 to omit one.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        symbols: int,
        settings: GeneratorSettings,
        joint_width: int = 0,
        node_width: int = 0,
        vector_width: int = 0,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.tokens = len(catalogue.tokens)
        self.constraints = Constraints(
            catalogue, settings.typed, settings.coverage, settings.pointers, settings.reuse
        )
        word, state, hidden = settings.word_width, 2 * settings.encoder_width, settings.decoder_width
        self.dropout = nn.Dropout(settings.dropout)

        self.embed_symbol = nn.Embedding(symbols, word, padding_idx=0)
        self.read_joint, self.read_node, self.read_vector = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, word)) if width else None
            for width in (joint_width, node_width, vector_width)
        )
        widths = [word, *[state] * (settings.layers - 1)]
        self.forwards, self.backwards = (
            nn.ModuleList(LSTM(width, settings.encoder_width, batch_first=True) for width in widths)
            for _ in range(2)
        )
        self.summarize = nn.Linear(state, hidden)

        self.embed_action = nn.Embedding(self.constraints.kinds, word)
        self.embed_hole = nn.Embedding(self.constraints.hole_count, word) if settings.typed else None
        self.decoder = LSTM(word, hidden, settings.layers, batch_first=True)
        self.attend = nn.Linear(hidden, state, bias=False)
        self.choose_token = nn.Linear(hidden + state, self.tokens)
        self.echo = nn.Linear(state, word) if settings.pointers else None
        self.point = nn.Linear(hidden + state, state) if settings.pointers else None
        # One set of weights by distance for the attention, and one for the pointer.
        local = settings.pointers and settings.locality
        self.weigh_distance = nn.Linear(hidden, 2 * (2 * _REACH + 1)) if local else None
        self.weigh_reuse = nn.Linear(hidden, 2) if settings.reuse else None

    def encode(self, inputs: Inputs) -> Encoded:
        """Encode the questions (equation 6). ψ_E is linear, so ψ_E([q_i; h_st]) is a sum of embeddings."""
        states = self.embed_symbol(inputs.symbols).sum(dim=2)
        if self.read_joint is not None:
            states = states + self.read_joint(inputs.joint)[:, None]
        if self.read_node is not None:
            states = states + self.read_node(inputs.nodes)
        if self.read_vector is not None:
            states = states + self.read_vector(inputs.vectors)

        # Mirroring each question within its own length keeps padding out of the backward pass, and
        # is several times faster on a CPU than a packed sequence.
        lengths = inputs.mask.sum(dim=1, keepdim=True)
        rows = torch.arange(len(states), device=states.device)[:, None]
        mirror = (lengths - 1 - torch.arange(states.shape[1], device=states.device)) % states.shape[1]
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            states = self.dropout(states)
            ahead, behind = forward(states)[0], backward(states[rows, mirror])[0]
            states = torch.cat([ahead, behind[rows, mirror]], dim=2)
        ends = torch.cat([ahead[rows, lengths - 1], behind[rows, lengths - 1]], dim=2).squeeze(1)
        return Encoded(
            inputs, states, states if self.echo is None else self.echo(states), self.summarize(ends).tanh()
        )

    def first_memory(self, encoded: Encoded, programs: int) -> Memory:
        hidden = encoded.summary.repeat_interleave(programs, dim=0).repeat(self.settings.layers, 1, 1)
        return hidden, torch.zeros_like(hidden)

    def step(
        self, encoded: Encoded, previous: Tensor, progress: Progress, memory: Memory
    ) -> tuple[Tensor, Memory]:
        """Decode one step of several programs for each question.

        Maps the previous actions [batch, programs] to log-probabilities [batch, programs, actions].
        """
        read = self._read(encoded, previous, progress).flatten(0, 1)
        outputs, memory = self.decoder(read[:, None], memory)
        return self._choose(encoded, outputs.view(*previous.shape, -1), progress), memory

    def log_likelihood(self, encoded: Encoded, actions: Tensor) -> Tensor:
        """Return the log-likelihood [batch] of each question's program, given as actions [batch, steps]."""
        inputs = encoded.inputs
        actions = actions[:, : int((actions != PAD).sum(dim=1).max())]
        trail = [self.constraints.start(inputs, 1)]
        for step in range(actions.shape[1] - 1):
            trail.append(self.constraints.advance(trail[-1], actions[:, step : step + 1], inputs))
        # The steps take the place of the programs, so that all are scored at once.
        progress = Progress._make(torch.cat(field, dim=1) for field in zip(*trail, strict=True))
        previous = torch.cat([torch.full_like(actions[:, :1], START), actions[:, :-1]], dim=1)
        outputs, _ = self.decoder(self._read(encoded, previous, progress), self.first_memory(encoded, 1))
        chosen = self._choose(encoded, outputs, progress).gather(2, actions[:, :, None]).squeeze(2)
        return chosen.masked_fill(actions == PAD, 0.0).sum(dim=1)

    def _read(self, encoded: Encoded, previous: Tensor, progress: Progress) -> Tensor:
        """Embed the previous action, ψ_D(y_{t-1}): [batch, programs, word_width]."""
        read = self.embed_action(self.constraints.kind_of(previous, encoded.inputs))
        if self.echo is not None:
            position = (previous - self.tokens)[:, :, None]
            read = read + encoded.echoes.gather(1, position.clamp(min=0).expand_as(read)) * (position >= 0)
        if self.embed_hole is not None:
            read = read + self.embed_hole(progress.holes[:, :, 0])
        return self.dropout(read)

    def _choose(self, encoded: Encoded, outputs: Tensor, progress: Progress) -> Tensor:
        """Equation 7, from o_t [batch, programs, hidden] to log-probabilities [batch, programs, actions]."""
        inputs, keys = encoded.inputs, encoded.states.mT
        attention = self.attend(outputs) @ keys  # [batch, programs, length]
        pointing = torch.zeros_like(attention)
        if self.weigh_distance is not None:
            # Distance is counted in phrases, so that it is the same however wordy the question is.
            rank = (inputs.roles != PLAIN).cumsum(dim=1)
            here = rank.gather(1, progress.cursor.clamp(min=0)) * (progress.cursor >= 0)
            distance = (rank[:, None] - here[:, :, None]).clamp(-_REACH, _REACH) + _REACH
            for_attention, for_pointing = self.weigh_distance(outputs).chunk(2, dim=2)
            attention, pointing = (
                attention + for_attention.gather(2, distance),
                for_pointing.gather(2, distance),
            )
        if self.weigh_reuse is not None:
            for_attention, for_pointing = (4 * self.weigh_reuse(outputs)).chunk(2, dim=2)
            attention, pointing = (
                attention + for_attention * progress.used,
                pointing + for_pointing * progress.used,
            )
        context = attention.masked_fill(~inputs.mask[:, None], NEVER).softmax(dim=2) @ encoded.states
        both = torch.cat([outputs, context], dim=2)
        if self.point is not None:
            pointing = pointing + self.point(both) @ keys
        logits = torch.cat([self.choose_token(both), pointing], dim=2)
        return logits.masked_fill(~self.constraints.allowed(progress, inputs), NEVER).log_softmax(dim=2)
