"""Transfer from English to German, and self-training beside gold alone, through `sterling simulate`.

    python benchmarks/transfer.py DATA OUT [EXPERIMENT ...] [--seeds 1]

DATA and OUT are as for learning_curves.py. In OUT/EXPERIMENT/runs, each point's `training.stages` has the test score of
the model before self-training.
"""

from learning_curves import main

ANCHORED = ["--self-training", "anchored"]
SOURCE = ["--source", "DATA/tweeteval_offensive/train.jsonl", "--source-map", "offensive=OFFENSE,not-offensive=OTHER"]
EXPERIMENTS = {
    "source": ("germeval2018", [*SOURCE, "--budget", "1000", "--at", "0,50,100,250"]),
    "source-rare": ("germeval2018", [*SOURCE, "--budget", "0"]),
    "no-source": ("germeval2018", ["--budget", "100", "--at", "50"]),
    "silver-germeval": ("germeval2018", [*ANCHORED, "--budget", "500"]),
    "silver-tweeteval": ("tweeteval_offensive", [*ANCHORED, "--budget", "500"]),
    "silver-goemotions": ("goemotions", [*ANCHORED, "--budget", "500"]),
}

if __name__ == "__main__":
    main(EXPERIMENTS, __doc__)
