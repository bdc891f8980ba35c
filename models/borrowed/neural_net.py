"""A multilayer perceptron with rectified units. Scoring needs only numpy."""

from math import ceil
from types import ModuleType
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from pilah import limits
from pilah.arrays import Floats, Record, StoredFloats
from pilah.models.borrowed.base import Borrowed, DesignClassifier, Examples
from pilah.models.borrowed.design import Design
from pilah.models.products import transform
from pilah.notices import progress
from pilah.rows import Rows

_BATCH = 200
_UPDATES = 3_000
_LEAST_EPOCHS, _MOST_EPOCHS = 5, 300
_MOST_PRODUCTS = 10**11
"""Rows times weights in an epoch."""
_MOST_ROWS = 5_000_000


class Layer(Record):
    weights: StoredFloats
    """Shape (inputs, units)."""
    biases: StoredFloats


class NeuralNetModel(DesignClassifier):
    """The last layer has a unit for each class."""

    form: ClassVar[str] = "neural_net"

    layers: tuple[Layer, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        inputs = self.design.width
        for layer in self.layers:
            units = layer.biases.size
            if (layer.weights.shape, layer.biases.shape) != ((inputs, units), (units,)):
                raise ValueError("the network's layers do not fit together")
            inputs = units
        if inputs != len(self.spec.classes):
            raise ValueError("the network needs an output for each class")
        return self

    @property
    def cells_per_row(self) -> int:
        return max(layer.biases.size for layer in self.layers)

    def score_matrix(self, matrix: Floats) -> Floats:
        units = matrix.T
        for layer in self.layers:
            sums = transform(layer.weights.T, units) + layer.biases[:, None]
            units = np.maximum(sums, 0)
        return np.asarray(sums.T)

    def views(self) -> tuple[object, ...]:
        sizes = [self.design.width, *(layer.biases.size for layer in self.layers)]
        weights = sum(layer.weights.size + layer.biases.size for layer in self.layers)
        units = " → ".join(map(str, sizes))
        return (self.design.summary("Neural network", {"units": units, "weights": weights}),)


class NeuralNet(Borrowed):
    """A multilayer perceptron, trained by Adam. Needs scikit-learn."""

    kind: ClassVar[str] = "neural_net"
    module: ClassVar[str] = "neural_network"

    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field(
        (64,), max_length=limits.NESTING, description="The units in each hidden layer, as in 64,32."
    )
    alpha: float = Field(0.1, ge=0, description="The L2 penalty on the weights.")
    learning_rate: float = Field(0.001, gt=0, le=1, description="Adam's step size.")
    epochs: int | None = Field(
        None,
        ge=1,
        description=f"Passes over the rows. Unset: enough for {_UPDATES:,} updates, from "
        f"{_LEAST_EPOCHS} to {_MOST_EPOCHS}.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Chooses the first weights and the batches.")

    @field_validator("hidden", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return str(value).split(",") if isinstance(value, int | str) else value

    def most_rows(self, width: int, classes: int) -> int:
        sizes = np.array([width, *self.hidden, classes])
        return min(_MOST_ROWS, _MOST_PRODUCTS // int(sizes[:-1] @ sizes[1:]))

    def train(self, library: ModuleType, rows: Rows, design: Design) -> NeuralNetModel:
        examples, classes = Examples.of(rows, design), np.arange(len(rows.spec.classes))
        enough = ceil(_UPDATES / ceil(rows.height / _BATCH))
        epochs = self.epochs or min(max(enough, _LEAST_EPOCHS), _MOST_EPOCHS)
        network = library.MLPClassifier(
            self.hidden,
            alpha=self.alpha,
            learning_rate_init=self.learning_rate,
            random_state=np.random.RandomState(self.seed),
        )
        progress(f"Training the network up to epoch {epochs:,}")
        # Not `fit`, whose only way to run a set number of epochs ends in a warning.
        for _ in range(epochs):
            network.partial_fit(examples.matrix, examples.labels, examples.weights, classes)
        arrays = list(zip(network.coefs_, network.intercepts_, strict=True))
        if len(classes) == 2:
            # scikit-learn has one output then: the second class's score, the first's being 0.
            weights, biases = arrays[-1]
            arrays[-1] = np.insert(weights, 0, 0.0, axis=1), np.insert(biases, 0, 0.0)
        layers = tuple(Layer(weights=weights, biases=biases) for weights, biases in arrays)
        return NeuralNetModel(spec=rows.spec, design=design, layers=layers)
