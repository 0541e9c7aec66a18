"""How often the 95% intervals hold the true value, on simulated studies.

    python -m benchmarks.interval_coverage [STUDIES]

Studies are drawn from a large population, whose own scores are the true values. Patients differ in
how many lesions they have and how hard those are to see, so the images of one patient are alike.
"""

import sys

import numpy as np

from benchmarks.simulated_raters import CLASSES, random_findings, rate
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.scores import score

METRICS = ("ap", "f1", "fnr", "precision", "fp_per_image")
THRESHOLDS = dict.fromkeys(CLASSES, 0.4)


def population(patients, images_each, seed=0):
    random = np.random.default_rng(seed)
    truth, predictions = [], []
    for _ in range(patients):
        lesions, sensitivity = random.gamma(4, 0.75), random.beta(4, 1.5)
        false_alarms = random.gamma(3, 1)
        for _ in range(images_each):
            truth.append(random_findings(random, random.poisson(lesions)))
            predictions.append(
                rate(
                    random,
                    truth[-1],
                    sensitivity=sensitivity,
                    false_alarms=false_alarms,
                    scored=True,
                )
            )
    return truth, predictions


def coverage(scene, images_each, patients, studies, *, by_patient=True, resamples=1000):
    """The share of studies, drawn from the population, whose interval holds its value."""
    true = score(match(*scene, Protocol()), thresholds=THRESHOLDS).mean
    random = np.random.default_rng(1)
    units = np.repeat(np.arange(patients), images_each).astype(str) if by_patient else None
    held = []
    for seed in range(studies):
        drawn = random.integers(len(scene[0]) // images_each, size=patients)
        images = (drawn[:, None] * images_each + np.arange(images_each)).ravel()
        table = match(*([side[i] for i in images] for side in scene), Protocol())
        mean = score(table, thresholds=THRESHOLDS, units=units, resamples=resamples, seed=seed).mean
        held.append([mean[name].low <= true[name].value <= mean[name].high for name in METRICS])
    return dict(zip(METRICS, np.mean(held, axis=0), strict=True))


def main(studies=500):
    print(f"{studies} studies a row", *METRICS, sep="\t")
    single, fourfold = population(20_000, 1), population(10_000, 4)
    for scene, images_each, patients, by_patient in [
        (single, 1, 10, False),
        (single, 1, 40, False),
        (single, 1, 197, False),
        (fourfold, 4, 50, True),
        (fourfold, 4, 50, False),
    ]:
        shares = coverage(scene, images_each, patients, studies, by_patient=by_patient)
        title = f"{patients} x {images_each} images, by {'patient' if by_patient else 'image'}"
        print(title, *(f"{share:.3f}" for share in shares.values()), sep="\t", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
