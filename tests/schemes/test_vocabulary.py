import pytest
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer

from schemes.vocabulary import read_vocabulary

SENTENCE = "a doctor and a doctorate, in a garden"


@pytest.mark.parametrize("kind", [ByteLevelBPETokenizer, SentencePieceBPETokenizer])
def test_a_words_first_token_keeps_its_space(kind, tmp_path):
    tokenizer = kind()
    tokenizer.train_from_iterator([SENTENCE, "doctor garden"] * 3, vocab_size=280, show_progress=False)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    vocabulary = read_vocabulary(str(tmp_path))
    assert "".join(vocabulary[token] for token in tokenizer.encode(SENTENCE).ids).strip() == SENTENCE
