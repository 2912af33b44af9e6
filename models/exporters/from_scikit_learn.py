"""Models from skl2onnx, with its default options. A classifier thus ends in a ZipMap."""

import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator, is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from models.exporters import Exports
from tests.harness.arrays import Array
from tests.harness.cases import DataSet


def export(estimator: BaseEstimator, x: Array, y: Array) -> tuple[onnx.ModelProto, list[DataSet]]:
    """Fits all rows but the first 20, which it checks."""
    estimator.fit(x[20:], y[20:])

    def data_set(rows: Array) -> DataSet:
        if is_classifier(estimator):
            return DataSet([rows], [estimator.predict(rows), estimator.predict_proba(rows).astype(np.float32)])
        return DataSet([rows], [estimator.predict(rows).astype(np.float32)[:, None]])

    return to_onnx(estimator, x[:1]), [data_set(x[:1]), data_set(x[:20])]


def exports() -> Exports:
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 4)).astype(np.float32)
    value = np.sin(x[:, 0] * x[:, 1]) + x[:, 2]
    label = np.digitize(value, [-0.5, 0.5]) * 10
    with_gaps = np.where(random.random(x.shape) < 0.1, np.nan, x)

    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), PCA(3), LogisticRegression())
    yield "sklearn_pipeline", *export(pipeline, with_gaps, label)
    boosted = GradientBoostingClassifier(n_estimators=6, random_state=0)
    yield "sklearn_boosted_trees", *export(boosted, x, (value > 0).astype(np.int64))
    yield "sklearn_forest", *export(RandomForestRegressor(4, max_depth=4, random_state=0), x, value)
    yield "sklearn_network", *export(MLPClassifier((6,), solver="lbfgs", alpha=1, tol=1e-2, random_state=0), x, label)
    yield "sklearn_support_vectors", *export(SVR(), x, value)
    yield "sklearn_neighbours", *export(KNeighborsRegressor(3), x, value)
