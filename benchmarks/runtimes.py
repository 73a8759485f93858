"""The runtime of `local:` against Transformers on PyTorch: tokens a second of CPU time, on one thread.

python -m benchmarks.runtimes --peer PYTHON    (an environment with transformers and a CPU build of torch)
"""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_TOKENS, REPLY_TOKENS, ROUNDS = 500, 64, 2

Write = Callable[[int], object]


def ours(tokens: list[int]) -> Iterator[tuple[str, Write, float]]:
    from truegreen.models.local.engine import Engine
    from truegreen.models.local.model_cache import prepared
    from truegreen.settings import Settings

    names = [[*map(str, tokens)]]
    for precision in ("int8", "float32"):
        generator = Engine(prepared(MODEL, Settings(), print), 0, precision).generator

        def write(count: int, generator=generator) -> object:
            return generator.generate_batch(
                names, min_length=count, max_length=count, include_prompt_in_result=False
            )

        logs = generator.score_batch(names)[0].log_probs
        yield f"CTranslate2, {precision}", write, -sum(logs) / len(logs)


def theirs(tokens: list[int]) -> Iterator[tuple[str, Write, float]]:
    import torch
    from transformers import AutoModelForCausalLM

    prompt = torch.tensor([tokens])
    for precision in ("bfloat16", "float32"):
        model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=precision).requires_grad_(False)

        def write(count: int, model=model) -> object:
            return model.generate(prompt, min_new_tokens=count, max_new_tokens=count, do_sample=False)

        yield f"Transformers, {precision}", write, float(model(prompt, labels=prompt).loss)


def seconds(write: Write, count: int) -> float:
    began = time.process_time()
    write(count)
    return time.process_time() - began


def report(runtimes: Iterator[tuple[str, Write, float]]) -> None:
    for name, write, loss in runtimes:
        reading, both = (min(seconds(write, count) for _ in range(ROUNDS)) for count in (1, 1 + REPLY_TOKENS))
        cells = (
            f"{PROMPT_TOKENS / reading:.0f} | {REPLY_TOKENS / (both - reading):.0f} | {math.exp(loss):.2f}"
        )
        print(f"| {name} | {cells} |", flush=True)


def prompt() -> list[int]:
    from truegreen.models import Message, Request
    from truegreen.models.local.model_cache import open_chat, prepared
    from truegreen.settings import Settings

    code = Message(speaker="user", text=Path(json.decoder.__file__).read_text())
    request = Request(role="coder", system="", messages=(code,))
    return open_chat(prepared(MODEL, Settings(), print)).encode(request)[:PROMPT_TOKENS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--tokens", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if options.tokens:
        report((ours if options.peer == "-" else theirs)(json.loads(options.tokens)))
        return
    tokens = json.dumps(prompt())
    print("| Runtime | Prompt tokens/s | Reply tokens/s | Perplexity |\n|---|---|---|---|", flush=True)
    for python, peer in ((sys.executable, "-"), (options.peer, options.peer)):
        subprocess.run([python, "-m", "benchmarks.runtimes", "--peer", peer, "--tokens", tokens], check=True)


if __name__ == "__main__":
    main()
