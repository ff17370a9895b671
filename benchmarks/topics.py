"""How well topics recover the 77 intents of Banking77 (Casanueva et al. 2020, CC BY 4.0).

python -m benchmarks.topics PATH/TO/banking77/test.csv [--model Xenova/all-MiniLM-L6-v2]
"""

import argparse
import csv
import time
from pathlib import Path
from statistics import fmean

from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from evalhouse.enrich.topics.clustering import find_centres, nearest
from evalhouse.enrich.topics.embedding import by_letters, by_model, weights_of


def measure(path: Path, model: str | None, seeds: int) -> dict[str, float]:
    """Means over the seeds. Requests that get no topic count as one more cluster."""
    with path.open(encoding="utf-8", newline="") as stream:
        texts, intents = zip(
            *((row["text"], row["category"]) for row in csv.DictReader(stream)), strict=True
        )
    started = time.process_time()
    vectors = (by_model(model, Path()) if model else by_letters(weights_of(texts)))(texts)
    embedded = time.process_time()
    count = len(set(intents))
    found = [nearest(vectors, find_centres(vectors, count, seed=seed)) for seed in range(seeds)]
    return {
        "nmi": fmean(normalized_mutual_info_score(intents, each) for each in found),
        "ari": fmean(adjusted_rand_score(intents, each) for each in found),
        "topics": fmean(each.max() for each in found),
        "share_without_topic": fmean((each == 0).mean() for each in found),
        "cpu_seconds_to_embed": embedded - started,
        "cpu_seconds_to_cluster": (time.process_time() - embedded) / seeds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--seeds", type=int, default=3)
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{name}: {value:.3f}")
