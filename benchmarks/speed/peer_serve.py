"""Runs in a peer's own environment: serves the weights of ./theta.json as a scikit-learn model, on loopback."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression


def mlserver(model: LogisticRegression, port: int, grpc_port: int) -> None:
    import joblib

    (folder := Path("mlserver")).mkdir()
    joblib.dump(model, folder / "model.joblib")
    served = {"name": "live", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    quickest = {"debug": False, "parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "model-settings.json").write_text(json.dumps(served))
    (folder / "settings.json").write_text(
        json.dumps({"host": "127.0.0.1", "http_port": port, "grpc_port": grpc_port, **quickest})
    )
    program = Path(sys.executable).with_name("mlserver")
    os.execv(program, [program, "start", folder])


def mlflow(model: LogisticRegression, port: int, _: int) -> None:
    """The application that `mlflow models serve` runs, less its access log."""
    import uvicorn
    from mlflow import pyfunc, sklearn
    from mlflow.pyfunc import scoring_server

    sklearn.save_model(model, "mlflow-model", pyfunc_predict_fn="predict_proba", pip_requirements=[])
    uvicorn.run(scoring_server.init(pyfunc.load_model("mlflow-model")), host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    theta, model = json.loads(Path("theta.json").read_text()), LogisticRegression()
    model.coef_, model.intercept_ = np.array([theta["theta"]]), np.array([theta["intercept"]])
    model.classes_, model.n_features_in_ = np.array(theta["classes"]), len(theta["theta"])
    {"mlserver": mlserver, "mlflow": mlflow}[sys.argv[1]](model, *map(int, sys.argv[2:]))
