"""Reads a tokenizer without loading a model library."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from schemes.errors import BadInput


@cache
def read_tokenizer(name: str) -> Any:
    """Load the `tokenizers.Tokenizer` of a model on the hub, or in a folder. Callers share it, and must not change it.

    It encodes a whole text as it stands: nothing is cut off or padded, and a control token that is spelt out is text.
    """
    # Workers get their vocabulary from the host, and need neither library.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    try:
        if (folder := Path(name).expanduser()).is_dir():
            file = str(folder / "tokenizer.json")
        else:
            cached = try_to_load_from_cache(name, "tokenizer.json")
            file = cached if isinstance(cached, str) else hf_hub_download(name, "tokenizer.json")
        tokenizer = Tokenizer.from_file(file)
    except Exception as error:  # `tokenizers` raises nothing narrower.
        raise BadInput(
            f"Cannot load the tokenizer of {name}: {error}. Give a model's hub name, or a folder with tokenizer.json."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


@cache
def read_vocabulary(name: str) -> list[str]:
    """List the text that each token id adds, for a model on the hub or in a folder.

    Each is decoded after a letter, as some tokenizers drop a text's first space.
    """
    tokenizer = read_tokenizer(name)
    letter = tokenizer.encode("a", add_special_tokens=False).ids
    pairs = [letter, *([*letter, token] for token in range(tokenizer.get_vocab_size()))]
    before, *texts = tokenizer.decode_batch(pairs, skip_special_tokens=False)
    return [text.removeprefix(before) for text in texts]


class NoVocabulary(Sequence[str]):
    """Stands in when no tokenizer was named, so that only a scheme that looks at it fails."""

    def __len__(self) -> NoReturn:
        raise BadInput("This scheme reads the vocabulary. Name a tokenizer: schemes.load(SCHEME, tokenizer=NAME).")

    def __getitem__(self, index: Any) -> Any:
        len(self)
