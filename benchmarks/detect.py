"""`automark detect` on 10,000 texts with `vllm-gumbel`, beside a loop over vLLM's own detector.

Both read the same file and tokenise it. Ours is the whole command, start-up included; the peer's imports are left out.
Times are processor time. Needs VLLM_PYTHON.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import automark, passages, write_texts
from benchmarks.peer import vllm_python
from evaluator.models import locate
from evaluator.protocol import SMALL_MODEL

TEXTS, KEY = 10_000, 42
_PEER = f"""
import json, sys, time, tokenizers, torch
from vllm.v1.watermarking.gumbel import GumbelWatermarkDetector
torch.set_num_threads(1)
tokenizer, detector = tokenizers.Tokenizer.from_file(sys.argv[1]), GumbelWatermarkDetector({KEY})
began = time.process_time()
texts = (json.loads(line)["text"] for line in open(sys.argv[2]))
p_values = [detector.detect(tokenizer.encode(text, add_special_tokens=False).ids).p_value for text in texts]
print(json.dumps([time.process_time() - began, p_values]))
"""


def ours(folder: Path, texts: list[str]) -> tuple[float, float, list[dict]]:
    """Seconds, peak megabytes and the findings."""
    write_texts(folder / "texts.jsonl", texts)
    used = automark(
        "detect", "--key-file", folder / "key", "--scheme", "vllm-gumbel", "--whole", "--json", folder / "texts.jsonl"
    )
    return used.processor_seconds, used.megabytes, json.loads(used.output)["texts"]


def main() -> None:
    command = [vllm_python(), "-c", _PEER, locate(SMALL_MODEL).path / "tokenizer.json"]
    texts = passages(TEXTS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "key").write_text(str(KEY))
        ours(folder, texts[:1])  # Compiles the kernels, if this is their first use.
        start_up, _, _ = ours(folder, texts[:1])
        _, tenth_memory, _ = ours(folder, texts[: TEXTS // 10])
        seconds, memory, found = ours(folder, texts)
        done = subprocess.run([*command, folder / "texts.jsonl"], stdout=subprocess.PIPE, check=True)
    peer_seconds, p_values = json.loads(done.stdout.splitlines()[-1])
    np.testing.assert_allclose([text["p_value"] for text in found], p_values, rtol=1e-9)
    print(f"{len(texts):,} texts of {np.mean([text['tokens'] for text in found]):.0f} tokens, with the same p-values")
    print(f"vLLM's detector  {peer_seconds:5.1f} s")
    print(f"automark detect  {seconds:5.1f} s, of which {start_up:.1f} s is start-up: {peer_seconds / seconds:.1f}×")
    print(f"Peak memory: {tenth_memory:.0f} MB for a tenth of the texts, {memory:.0f} MB for all")


if __name__ == "__main__":
    main()
