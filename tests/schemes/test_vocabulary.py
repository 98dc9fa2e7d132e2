import pytest
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer

from schemes.vocabulary import read_tokenizer, read_vocabulary

SENTENCE = "a doctor and a doctorate, in a garden"


@pytest.mark.parametrize("kind", [ByteLevelBPETokenizer, SentencePieceBPETokenizer])
def test_a_words_first_token_keeps_its_space(kind, tmp_path):
    tokenizer = kind()
    tokenizer.train_from_iterator([SENTENCE, "doctor garden"] * 3, vocab_size=280, show_progress=False)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    vocabulary = read_vocabulary(str(tmp_path))
    assert "".join(vocabulary[token] for token in tokenizer.encode(SENTENCE).ids).strip() == SENTENCE


def test_a_saved_length_limit_padding_or_control_token_does_not_change_a_text(tmp_path):
    text = "a few words, then <end> and more words"
    saved = ByteLevelBPETokenizer()
    saved.train_from_iterator([text], special_tokens=["<end>"], show_progress=False)
    saved.enable_truncation(4)
    saved.enable_padding(length=64)
    saved.save(str(tmp_path / "tokenizer.json"))
    tokenizer = read_tokenizer(str(tmp_path))
    tokens = tokenizer.encode(text).ids
    assert tokenizer.decode(tokens) == text and tokenizer.token_to_id("<end>") not in tokens
