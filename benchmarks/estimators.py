"""The scikit-learn estimators that are nearest to Pilah's kinds."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

_PRUNING_VALUES = [0.0, 0.0001, 0.0003, 0.001, 0.01]
_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def tree(max_depth: int | None = None, min_leaf: int = 1, criterion: str = "gini"):
    return DecisionTreeClassifier(
        criterion=criterion, max_depth=max_depth, min_samples_leaf=min_leaf, random_state=0
    )


def tuned_tree():
    return GridSearchCV(tree(), {"ccp_alpha": _PRUNING_VALUES}, cv=_FOLDS)


def best_depth(depths: tuple[int, ...], min_leaf: int):
    return GridSearchCV(tree(min_leaf=min_leaf), {"max_depth": depths}, cv=_FOLDS)


def lda():
    return LinearDiscriminantAnalysis(solver="lsqr")


def qda():
    return QuadraticDiscriminantAnalysis(solver="eigen")


def scorecard():
    return make_pipeline(KBinsDiscretizer(10), LogisticRegression())


def ensemble(max_depth: int, min_leaf: int):
    members = {"tree": tree(max_depth, min_leaf), "bayes": GaussianNB(), "lda": lda()}
    return VotingClassifier(list(members.items()), voting="soft")


def knn():
    return make_pipeline(StandardScaler(), KNeighborsClassifier())


def neural_net(epochs: int):
    network = MLPClassifier((64,), alpha=0.1, max_iter=epochs, random_state=0)
    return make_pipeline(StandardScaler(), network)


def svm():
    return make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), cv=3, ensemble=False))


def components(count: int):
    return make_pipeline(StandardScaler(), PCA(count), GaussianNB())


def best_features(count: int):
    return make_pipeline(SelectKBest(k=count), GaussianNB())


def forward_search(count: int):
    search = SequentialFeatureSelector(GaussianNB(), n_features_to_select=count)
    return make_pipeline(search, GaussianNB())
