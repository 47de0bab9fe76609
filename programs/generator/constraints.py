"""Which actions may come next in a partly written program."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from programs.catalogue import END, SPECIAL_TOKENS, Catalogue
from programs.generator.inputs import FILTERS, PLAIN, RELATION, Inputs
from programs.operations import OBJECT, SET

# A hole is an argument slot that is not yet filled. Other holes are numbered by their parent and argument.
NO_HOLE, ROOT = range(2)
_MAX_OPEN_HOLES = 32


class Progress(NamedTuple):
    """The decoding state of several programs for each question. All fields are [batch, programs, ...]."""

    holes: Tensor  # [.., _MAX_OPEN_HOLES]: a stack, with the next hole to fill first
    used: Tensor  # [.., length]: the positions that were pointed at
    cursor: Tensor  # [..]: the position that was pointed at last, or -1


class Constraints(nn.Module):
    """Tracks programs as they are written in prefix order, and masks the actions that are not allowed.

    Args:
        typed: allow only what keeps a program well-typed, with an answer at its root.
        coverage: allow pointing at a position only once, and forbid ending while a required one is
            unused.
        pointers: write filters and relations only by pointing, except for the tokens given to `permit`.
        reuse: allow pointing again, whatever ``coverage`` says.
    """

    opens: Tensor
    fits: Tensor
    outputs: Tensor
    leaves: Tensor
    permitted: Tensor

    def __init__(
        self, catalogue: Catalogue, typed: bool, coverage: bool, pointers: bool, reuse: bool = False
    ) -> None:
        super().__init__()
        self.typed, self.coverage, self.reuse = typed, coverage, reuse
        self.tokens = len(catalogue.tokens)
        self.scene = catalogue.ids["scene"]
        # The kinds of action are the tokens, then the pointers' roles; each has its inputs and output.
        signatures: list[tuple[tuple[str, ...], str | None]] = [((), None)] * len(SPECIAL_TOKENS)
        signatures += [(function.inputs, function.output) for function in catalogue.functions]
        roles = {PLAIN: ((), None), FILTERS: ((SET,), SET), RELATION: ((OBJECT,), SET)}
        signatures += [roles[role] for role in sorted(roles)]

        wanted: list[tuple[str, ...]] = [(), catalogue.answer_types]
        opens = torch.full((len(signatures), max(len(inputs) for inputs, _ in signatures)), NO_HOLE)
        for kind, (inputs, _) in enumerate(signatures):
            for argument, type_name in enumerate(inputs):
                opens[kind, argument] = len(wanted)
                wanted.append((type_name,))
        fits = torch.tensor([[output in types for _, output in signatures] for types in wanted])
        fits[NO_HOLE, END] = True
        self.kinds, self.hole_count = len(signatures), len(wanted)
        self.register_buffer("opens", opens, persistent=False)  # [kinds, most inputs]
        self.register_buffer("fits", fits, persistent=False)  # [holes, kinds]
        outputs = [catalogue.types.index(output) if output else -1 for _, output in signatures]
        self.register_buffer("outputs", torch.tensor(outputs), persistent=False)

        leaves = [output is not None and not inputs for inputs, output in signatures[: self.tokens]]
        self.register_buffer("leaves", torch.tensor(leaves), persistent=False)  # [tokens]
        said = ("filter", "relate", "same") if pointers else ()
        permitted = [token == END for token in range(len(SPECIAL_TOKENS))]
        permitted += [function.operation not in said for function in catalogue.functions]
        self.register_buffer("permitted", torch.tensor(permitted))

    def permit(self, tokens: Tensor) -> None:
        """Allow tokens that occur in training programs where no phrase stood for them."""
        self.permitted[tokens] = True

    def start(self, inputs: Inputs, programs: int) -> Progress:
        batch, length = inputs.roles.shape
        holes = inputs.roles.new_full((batch, programs, _MAX_OPEN_HOLES), NO_HOLE)
        holes[:, :, 0] = ROOT
        used = inputs.required.new_zeros((batch, programs, length))
        return Progress(holes, used, inputs.roles.new_full((batch, programs), -1))

    def kind_of(self, actions: Tensor, inputs: Inputs) -> Tensor:
        """Return each action's kind, [batch, programs]: a token's is itself, and a pointer's its role."""
        roles = inputs.roles.gather(1, (actions - self.tokens).clamp(min=0))
        return torch.where(actions < self.tokens, actions, self.tokens + roles)

    def output_of(self, actions: Tensor) -> Tensor:
        """Return each action's output type, as an index into the catalogue's types."""
        return self.outputs[actions.where(actions < self.tokens, self.scene)]  # every pointer gives a set

    def advance(self, progress: Progress, actions: Tensor, inputs: Inputs) -> Progress:
        """Take one action [batch, programs] in each program."""
        opened = self.opens[self.kind_of(actions, inputs)]  # [batch, programs, most inputs]
        below = progress.holes[:, :, 1:]
        stack = torch.cat([opened, below, torch.full_like(opened, NO_HOLE)], dim=2)
        # Close the gap in the stack that is left by an action with fewer than the most inputs.
        arity = (opened != NO_HOLE).sum(dim=2, keepdim=True)
        places = torch.arange(_MAX_OPEN_HOLES, device=actions.device)
        holes = stack.gather(2, places + (places >= arity) * (opened.shape[2] - arity))
        position = actions - self.tokens
        pointed = position[:, :, None] == torch.arange(inputs.roles.shape[1], device=actions.device)
        return Progress(holes, progress.used | pointed, torch.where(position >= 0, position, progress.cursor))

    def allowed(self, progress: Progress, inputs: Inputs) -> Tensor:
        """Return a mask of the actions that may come next: [batch, programs, tokens + length]."""
        batch, programs, _ = progress.used.shape
        tokens = self.permitted.repeat(batch, programs, 1)
        pointers = (inputs.roles != PLAIN)[:, None].expand_as(progress.used)
        if self.typed:
            fits = self.fits[progress.holes[:, :, 0]]
            tokens &= fits[:, :, : self.tokens]
            pointers = pointers & fits.gather(2, self.tokens + inputs.roles[:, None].expand_as(pointers))
        if self.coverage:
            pointers = pointers if self.reuse else pointers & ~progress.used
            unfinished = (inputs.required[:, None] & ~progress.used).any(dim=2)
            last_hole = progress.holes[:, :, 1] == NO_HOLE
            tokens &= ~(self.leaves & (unfinished & last_hole)[:, :, None])
        return torch.cat([tokens, pointers], dim=2)
