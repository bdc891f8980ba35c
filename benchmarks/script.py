"""The pandas and scikit-learn script that a whole `pilah train` or `pilah score` is timed against.

python -m benchmarks.script train|score TABLE MODEL
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

from benchmarks.names import TARGET
from benchmarks.peers import MixedBayes, write_scores

if __name__ == "__main__":
    job, table, saved = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if job == "train":
        train, test = train_test_split(pd.read_parquet(table), random_state=0)
        model = MixedBayes(train)
        decided = model.encoder.classes[model.probabilities(test).argmax(axis=1)]
        print(classification_report(test[TARGET], decided))
        saved.write_bytes(pickle.dumps(model))
    else:
        model = pickle.loads(saved.read_bytes())
        write_scores(table, model.encoder, model.probabilities)
