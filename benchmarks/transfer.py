"""Transfer from English to German, and self-training beside gold alone, through `sterling simulate`.

    python benchmarks/transfer.py DATA OUT [EXPERIMENT ...] [--seeds 3]

DATA and OUT are as for learning_curves.py.
"""

from learning_curves import main

SOURCE = ["--source", "DATA/tweeteval_offensive/train.jsonl", "--source-map", "offensive=OFFENSE,not-offensive=OTHER"]
EXPERIMENTS = {
    "source": ("germeval2018", [*SOURCE, "--budget", "1000", "--at", "0,50,100,250"]),
    "source-rare": ("germeval2018", [*SOURCE, "--budget", "0"]),
    "no-source": ("germeval2018", ["--budget", "100", "--at", "50"]),
    "silver-goemotions": ("goemotions", ["--self-training", "anchored", "--budget", "500"]),
}

if __name__ == "__main__":
    main(EXPERIMENTS, __doc__)
