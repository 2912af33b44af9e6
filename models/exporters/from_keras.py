"""Models from Keras's `export(format="onnx")`, which goes through TensorFlow and tf2onnx."""

import tempfile
from pathlib import Path

import keras
import numpy as np
import onnx
from keras import layers

from models.exporters import Exports
from tests.harness.cases import DataSet


def image_classifier() -> keras.Model:
    image = keras.Input((9, 10, 2))
    x = layers.Conv2D(4, 3, strides=2, padding="same")(image)
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    x = layers.Add()([x, layers.SeparableConv2D(4, 3, padding="same", activation="swish")(x)])
    x = layers.Flatten()(layers.MaxPooling2D()(x))
    return keras.Model(image, layers.Dense(3, activation="softmax")(layers.Dropout(0.5)(x)))


def sequence_tagger() -> keras.Model:
    tracks = keras.Input((4, 3))
    x = layers.Conv1D(4, 2, padding="causal", activation="elu")(tracks)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3)(x, x))
    x = layers.LSTM(5)(layers.Bidirectional(layers.GRU(3, return_sequences=True))(x))
    return keras.Model(tracks, layers.Dense(1, activation="sigmoid")(x))


def export(model: keras.Model) -> tuple[onnx.ModelProto, list[DataSet]]:
    random = np.random.default_rng(0)
    # Fresh biases are zero and fresh scales one, which would hide their loss.
    model.set_weights([w + random.uniform(0, 0.2, w.shape).astype(w.dtype) for w in model.get_weights()])
    batches = [random.normal(size=(rows, *model.input_shape[1:])).astype(np.float32) for rows in (1, 5)]
    data_sets = [DataSet([x], [model.predict(x, verbose=0)]) for x in batches]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "model.onnx")
        model.export(str(file), format="onnx", verbose=False)
        return onnx.load(file), data_sets


def exports() -> Exports:
    keras.utils.set_random_seed(0)
    yield "keras_image_classifier", *export(image_classifier())
    yield "keras_sequence_tagger", *export(sequence_tagger())
