#!/usr/bin/env python3
"""Trains a small Keras 3 LSTM and GRU on digits, and writes them as .tflite files with samples.

Needs TensorFlow. DIGITS is a CSV file, plain or gzipped, with 784 pixels (0..255) and then the label on each line.
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

HELD_OUT, CALIBRATION, UNITS, EPOCHS = 500, 100, 32, 8


def train(layer: Any, images: Any, labels: Any) -> bytes:
    keras.utils.set_random_seed(0)
    rows = keras.Input((28, 28), name="x")
    model = keras.Model(rows, keras.layers.Dense(10, activation="softmax")(layer(UNITS)(rows)))
    model.compile(keras.optimizers.Adam(1e-2), "sparse_categorical_crossentropy")
    model.fit(images, labels, batch_size=64, epochs=EPOCHS, verbose=0)
    # With a dynamic batch the converter needs Flex ops for the loop's tensor lists.
    one = keras.Input((28, 28), batch_size=1, name="x")
    return bytes(tf.lite.TFLiteConverter.from_keras_model(keras.Model(one, model(one))).convert())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    table = np.loadtxt(args.digits, np.int64, delimiter=",")
    table = table[np.random.default_rng(0).permutation(len(table))]
    images, labels = (table[:, :-1].reshape(-1, 28, 28) / 255).astype(np.float32), table[:, -1]
    args.out.mkdir(parents=True, exist_ok=True)
    np.savez(args.out / "calibration.npz", x=images[:CALIBRATION])
    np.savez(args.out / "evaluation.npz", x=images[-HELD_OUT:])
    for name, layer in [("lstm", keras.layers.LSTM), ("gru", keras.layers.GRU)]:
        (args.out / f"{name}.tflite").write_bytes(train(layer, images[:-HELD_OUT], labels[:-HELD_OUT]))


if __name__ == "__main__":
    main()
