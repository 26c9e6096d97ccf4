"""Times one peer on one workload in the peers' own environment. bench.speed runs this.

python bench/peer.py markitdown|xberg together|singles|cold BASE_URL CHUNK_CHARS FILE...
"""

import asyncio
import json
import logging
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import langextract
import xberg
from langextract.providers.openai import OpenAILanguageModel
from markitdown import MarkItDown

WORKERS = 32
EXAMPLE = langextract.data.ExampleData(
    text="| Bolts | 10.50 |",
    extractions=[langextract.data.Extraction("row", "Bolts", attributes={"amount": "10.50"})],
)


class Peer:
    def __init__(self, converter: str, base_url: str, chunk_chars: int) -> None:
        self._markitdown = MarkItDown() if converter == "markitdown" else None
        self._model = OpenAILanguageModel("langextract", "key", base_url, max_workers=WORKERS)
        self._chunk_chars = chunk_chars

    def _texts(self, paths: list[str]) -> list[str]:
        if self._markitdown:
            return [self._markitdown.convert(path).markdown for path in paths]
        config = xberg.ExtractionConfig(use_cache=False, disable_ocr=True, output_format="markdown")
        inputs = [xberg.ExtractInput(kind="uri", uri=path) for path in paths]
        return [each.content for each in asyncio.run(xberg.extract_batch(inputs, config)).results]

    def extract(self, paths: list[str]) -> int:
        texts = self._texts(paths)
        assert len(texts) == len(paths)
        documents = langextract.extract(
            [langextract.data.Document(text) for text in texts],
            prompt_description="List the rows.",
            examples=[EXAMPLE],
            model=self._model,
            use_schema_constraints=False,
            fence_output=False,
            max_char_buffer=self._chunk_chars,
            batch_length=WORKERS,
            max_workers=WORKERS,
            resolver_params={"enable_fuzzy_alignment": False},
            show_progress=False,
        )
        return sum(len(document.extractions) for document in documents)


def main() -> None:
    converter, workload, base_url, chunk_chars, *paths = sys.argv[1:]
    logging.disable(logging.WARNING)
    peer = Peer(converter, base_url, int(chunk_chars))
    if workload != "cold":
        peer.extract(paths[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    if workload == "singles":
        with ThreadPoolExecutor(WORKERS) as threads:
            records = sum(threads.map(peer.extract, ([path] for path in paths)))
    else:
        records = peer.extract(paths)
    print(
        json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "records": records})
    )


if __name__ == "__main__":
    main()
