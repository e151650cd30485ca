"""What `fairgan-keras fit` does on Adult, as a fairlearn user would write it: TABLE MODEL."""

import sys
from pathlib import Path

import cloudpickle
import pandas as pd
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split

from fairgan_keras.experiments.peers.classifiers import Problem, exponentiated_gradient, lightgbm


def main(table: str, out: str) -> None:
    X = pd.read_csv(table)
    y, s = X.pop("income"), X.pop("sex")
    X, X_test, y, y_test, s, s_test = train_test_split(X, y, s, test_size=0.2, random_state=0)
    problem = Problem(X, y.to_numpy(), s)
    for predict in (lightgbm(problem, None), exponentiated_gradient(problem, 0.01)):
        measures = {"accuracy": accuracy_score, "selection rate": selection_rate}
        found = MetricFrame(
            metrics=measures, y_true=y_test, y_pred=predict(X_test), sensitive_features=s_test
        )
        print(found.overall, found.difference())
    Path(out).write_bytes(cloudpickle.dumps(predict))


if __name__ == "__main__":
    main(*sys.argv[1:])
