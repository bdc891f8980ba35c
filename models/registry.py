"""Every kind of model by name. Modules load on first use, so naming a kind imports nothing."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from pydantic import ValidationError

from pilah.errors import InputError, unknown

if TYPE_CHECKING:
    from pilah.columns import Spec
    from pilah.models.base import Classifier, Learner

KINDS = {
    "auto": "auto:Auto",
    "naive_bayes": "bayes.naive:NaiveBayes",
    "hunt": "trees.presets:Hunt",
    "id3": "trees.presets:Id3",
    "c45": "trees.presets:C45",
    "cart": "trees.presets:Cart",
    "sliq": "trees.presets:Sliq",
    "sprint": "trees.presets:Sprint",
    "rules": "rules:Rules",
    "bayes_net": "bayes.network:BayesNet",
    "lda": "bayes.discriminant:Lda",
    "qda": "bayes.discriminant:Qda",
    "knn": "borrowed.knn:Knn",
    "neural_net": "borrowed.neural_net:NeuralNet",
    "svm": "borrowed.svm:Svm",
    "ensemble": "ensemble:Ensemble",
}

FORMS = {
    "tree": "trees.tree:Tree",
    "naive_bayes": "bayes.naive:NaiveBayesModel",
    "rules": "rules:RulesModel",
    "bayes_net": "bayes.network:BayesNetModel",
    "discriminant": "bayes.discriminant:DiscriminantModel",
    "knn": "borrowed.knn:KnnModel",
    "neural_net": "borrowed.neural_net:NeuralNetModel",
    "svm": "borrowed.svm:SvmModel",
    "ensemble": "ensemble:EnsembleModel",
}


def learner_type(kind: str) -> "type[Learner]":
    if kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    return cast("type[Learner]", _load(KINDS[kind]))


def make_learner(kind: str, settings: Mapping[str, Any]) -> "Learner":
    learner = learner_type(kind)
    for name in settings:
        if name not in learner.model_fields:
            raise unknown("setting", name, learner.model_fields, kind)
    try:
        return learner.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f"{problem['loc'][0]}={problem['input']!r}" if problem["loc"] else "these settings"
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{kind} cannot use {where}: {reason}.") from error


def dump_classifier(classifier: "Classifier") -> dict[str, Any]:
    return {"form": classifier.form, **classifier.model_dump(mode="json")}


def load_classifier(document: Mapping[str, Any], spec: "Spec") -> "Classifier":
    """Rebuild a classifier. A file can name only the forms listed here, never code."""
    fields = dict(document)
    form = str(fields.pop("form", None))
    if form not in FORMS:
        raise unknown("form of model", form, FORMS)
    return cast("type[Classifier]", _load(FORMS[form])).model_validate(fields | {"spec": spec})


def _load(path: str) -> type:
    module, name = path.split(":")
    return cast(type, getattr(import_module(f"pilah.models.{module}"), name))
