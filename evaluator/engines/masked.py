"""A masked language model, such as BERT, which fills gaps in a text. It is small, so it runs in this process."""

from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import Any

from evaluator.models import ModelFolder
from schemes.errors import BadInput
from schemes.progress import Progress

Gapped = tuple[list[str], list[int]]  # The parts of a text, and the places of those to replace.
_TEXTS_AT_ONCE = 16


class MaskedModel:
    def __init__(self, folder: ModelFolder, progress: Progress, gpu: int | None = None) -> None:
        self.folder, self._progress, self._gpu = folder, progress, gpu

    def fill(self, texts: Sequence[Gapped]) -> list[list[str]]:
        """For each gap of each text, the likeliest whole word that differs from the one that was there."""
        order = sorted(range(len(texts)), key=lambda index: len(texts[index][0]))
        filled: dict[int, list[str]] = {}
        for indices in batched(order, _TEXTS_AT_ONCE, strict=False):
            filled.update(zip(indices, self._fill([texts[index] for index in indices]), strict=True))
            self._progress("Replacing words", len(filled), len(texts))
        return [filled[index] for index in range(len(texts))]

    def _fill(self, texts: list[Gapped]) -> list[list[str]]:
        tokenizer, model, (ids, words) = self._tokenizer, self._model, self._words
        mask = tokenizer.mask_token
        masked = [
            "".join(mask if place in gaps else part.replace(mask, "") for place, part in enumerate(parts))
            for parts, gaps in texts
        ]
        inputs = tokenizer(masked, padding=True, truncation=True, return_tensors="pt").to(model.device)
        filled = []
        for (parts, gaps), tokens, logits in zip(texts, inputs["input_ids"], model(**inputs).logits, strict=True):
            best = logits[tokens == tokenizer.mask_token_id][:, ids].topk(4).indices.tolist()  # Some differ in case.
            filled.append(
                [
                    next(words[place] for place in places if words[place].lower() != parts[gap].lower())
                    for gap, places in zip(gaps, best, strict=False)
                ]
            )
        return filled

    @cached_property
    def _words(self) -> tuple[list[int], list[str]]:
        """The ids and spellings of the tokens that are whole words."""
        tokenizer = self._tokenizer
        spellings = [text.strip() for text in tokenizer.batch_decode([[token] for token in range(len(tokenizer))])]
        again = tokenizer([f" {word}" for word in spellings], add_special_tokens=False)["input_ids"]
        ids = [token for token, word in enumerate(spellings) if word.isalpha() and again[token] == [token]]
        return ids, [spellings[token] for token in ids]

    @cached_property
    def _tokenizer(self) -> Any:
        import transformers

        tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder.path)
        if not tokenizer.mask_token:
            raise BadInput(f"The model in {self.folder.path} fills no gaps. Give one like BERT as `masked_model`.")
        return tokenizer

    @cached_property
    def _model(self) -> Any:
        import transformers

        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForMaskedLM.from_pretrained(self.folder.path, trust_remote_code=False)
        return model.requires_grad_(False).to("cpu" if self._gpu is None else f"cuda:{self._gpu}")
