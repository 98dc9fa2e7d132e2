"""A profile's corpus and prompts, and the materials that the verifier gets from them."""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from evaluator.attacks.mixing import MOST_HUMAN_TEXTS
from evaluator.attacks.words import Deletion
from evaluator.attacks.writers import Rewrite
from evaluator.cache import Cache
from evaluator.corpora import Passage, read_texts
from evaluator.pipeline import Evaluator
from harness.grading.distributed import Machines
from harness.grading.passages import Passages, cut_passages, fingerprint
from harness.grading.profile import Profile
from schemes.errors import BadInput
from schemes.paths import cache_folder
from schemes.progress import Progress
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.odd_texts import odd_texts
from verifier.stand_in import StandIn

LEAST_PASSAGES = 20
OPEN_MATERIALS = Secret.from_seed("materials")  # Outside a campaign, all runs share their materials.
_SEED_PASSAGES = 16
_LEAST_FRESH_PROMPTS = 32


class Sources:
    """The data that a grader works on. With `split`, half is set aside for agents, and never graded on."""

    def __init__(
        self,
        profile: Profile,
        secret: Secret,
        split: bool,
        progress: Progress,
        rewrite: Rewrite | None,
        machines: Machines,
    ) -> None:
        self._profile, self._secret, self._split = profile, secret, split
        self._progress, self._rewrite, self._machines = progress, rewrite, machines
        self._cache_folder = profile.cache or cache_folder()
        self._materials: dict[bool, Materials] = {}
        self._building = threading.Lock()

    @cached_property
    def evaluator(self) -> Evaluator:
        profile, secret = self._profile, evaluator_secret(self._secret)
        return Evaluator(
            profile.evaluation,
            self._prompts[0],
            secret,
            self._cache_folder,
            self._progress,
            self._rewrite,
            sample_prompts=self.public_prompts if self._split else (),
            engines=self._machines.engines,
            shared_cache=profile.shared_cache,
            human_texts=self._human_texts,
        )

    @cached_property
    def public_evaluator(self) -> Evaluator:
        """The same models and attacks, on the prompts that agents may see. An agent's own runs find its replies."""
        secret, tools = evaluator_secret(OPEN_MATERIALS), (self.public_cache, self._progress, self._rewrite)
        protocol, engines = self._profile.evaluation.for_agents(), self._machines.engines
        return Evaluator(protocol, self.public_prompts, secret, *tools, engines=engines, human_texts=self._human_texts)

    @property
    def public_cache(self) -> Path:
        """Holds only what `public_evaluator` made."""
        return self._cache_folder / "public" / self._secret.fingerprint

    def fresh_evaluator(self) -> tuple[Evaluator, int]:
        """An evaluator for a bank on the private prompts that no grading uses, and how many those are.

        If they are too few, used ones make up the number.
        """
        profile, every = self._profile, self.evaluator.workload.all_prompts
        unused = max(len(every) - max(profile.evaluation.prompts_needed, profile.bank_replies), 0)
        protocol, prompts = profile.for_a_bank_alone().evaluation, every[-max(unused, _LEAST_FRESH_PROMPTS) :]
        tools = self._secret.child("fresh evaluator"), self._cache_folder, self._progress, self._rewrite
        return Evaluator(
            protocol, prompts, *tools, engines=self._machines.engines, human_texts=self._human_texts
        ), unused

    @property
    def corpus(self) -> Passages:
        return self._corpora[0]

    @property
    def public_corpus(self) -> Passages:
        return self._corpora[1]

    @property
    def corpus_fingerprint(self) -> str:
        return self._corpora[2]

    @property
    def public_prompts(self) -> list[str]:
        return self._prompts[1]

    @cached_property
    def stand_in(self) -> StandIn:
        evaluator, protocol = self.evaluator, self._profile.evaluation
        return StandIn(
            evaluator.unmarked().traces, evaluator.engine.end_tokens, protocol.min_tokens, protocol.max_tokens
        )

    def materials(self, needs_model: bool) -> Materials:
        """The texts that verification tests on, with the model's signals if the scheme needs them."""
        with self._building:
            if needs_model not in self._materials:
                self._materials[needs_model] = self._build(needs_model)
            return self._materials[needs_model]

    def _human_texts(self) -> list[str]:
        passages, _ = self.public_corpus.split(MOST_HUMAN_TEXTS, OPEN_MATERIALS)
        return self._machines.engines.generator.decode([text.tokens for text in passages])

    def _build(self, needs_model: bool) -> Materials:
        evaluator, sizes = self.evaluator, self._profile.verification
        as_texts = partial(evaluator.texts, needs_model=needs_model)
        corpus, _ = self.corpus.split(sizes.pool(needs_model), self._secret.child("pool"))
        seeds = [text.tokens for text in corpus.split(_SEED_PASSAGES, self._secret.child("seeds"))[0]]
        odd = odd_texts(seeds, sizes.text_tokens, self._secret.child("odd").rng())
        halved = Deletion(0.5)(evaluator.engine.decode(seeds), self._secret.child("deletion")).texts
        odd["half-deleted"] = evaluator.engine.encode([text for text in halved if text])
        unmarked = evaluator.unmarked()
        known = evaluator.protocol.for_agents().conditions  # No author could fit a multiplier to the others.
        return Materials(
            as_texts([text.tokens for text in corpus]) if needs_model else corpus,
            corpus.domains,
            {condition: as_texts(unmarked.tokens[condition]) for condition in known},
            {kind: as_texts(texts) for kind, texts in odd.items()},
            self.stand_in,
        )

    @cached_property
    def _prompts(self) -> tuple[list[str], list[str]]:
        prompts = sorted(passage.text for passage in _read(self._profile.prompts))
        if not self._split:
            return prompts, prompts
        needed = 2 * self._profile.evaluation.prompts_needed
        if len(prompts) < needed:
            raise BadInput(
                f"This profile needs {needed:,} distinct prompts in a campaign, half of them for the agents, and has "
                f"{len(prompts):,}. Give more under `grader.prompts`, or choose a smaller profile."
            )
        shuffled = [prompts[index] for index in np.argsort(self._secret.child("prompts").keys(len(prompts)))]
        return shuffled[::2], shuffled[1::2]

    @cached_property
    def _corpora(self) -> tuple[Passages, Passages, str]:
        private, mark = self._cut(self._profile.corpus)
        public = private
        if self._split and self._profile.public_corpus:
            public, _ = self._cut(self._profile.public_corpus)
        elif self._split:
            public, private = private.split(len(private) // 2, self._secret.child("corpus"))
        if len(private) < LEAST_PASSAGES:
            raise BadInput(
                f"The corpus gives {len(private)} distinct passages to verify on, and at least {LEAST_PASSAGES} are "
                "needed. Give more text: it takes 500 passages to see most violations."
            )
        return private, public, mark

    def _cut(self, sources: Sequence[str]) -> tuple[Passages, str]:
        texts, length = _read(sources), self._profile.verification.text_tokens
        return cut_passages(texts, self.evaluator.engine, length, Cache(self._cache_folder)), fingerprint(texts)


def evaluator_secret(materials: Secret) -> Secret:
    """Fixes the order of the prompts, the unwatermarked replies and the bank."""
    return materials.child("evaluator")


def _read(sources: Sequence[str]) -> list[Passage]:
    return list({passage.text: passage for source in sources for passage in read_texts(source)}.values())
